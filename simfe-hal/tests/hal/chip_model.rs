//! The model does what the data sheet's own examples show, traps included.

use std::cell::RefCell;

use embedded_hal::delay::DelayNs;
use embedded_hal::digital::OutputPin;
use embedded_hal::spi::SpiDevice;
use flatsat_simfe_hal::chip_model::{Pins, Wire};

fn select<const L: usize>(pins: &mut Pins<'_, 1>, mut bytes: [u8; L]) -> [u8; L] {
    pins.transfer_in_place(&mut bytes).unwrap();
    bytes
}

fn ready(wire: &RefCell<Wire<1>>) -> Pins<'_, 1> {
    let mut pins = Pins { wire, chip: 0 };
    pins.set_high().unwrap();
    assert_eq!(select(&mut pins, [0x04, 0, 0]), [0, 0, 0]);
    pins.delay_us(737);
    assert_eq!(select(&mut pins, [0x04, 0, 0]), [0, 0x80, 0]);
    pins
}

#[test]
fn the_identity_is_read_in_three_selects() {
    let wire = RefCell::default();
    let pins = &mut ready(&wire);
    select(pins, [0xD8]);
    select(pins, [0x8B, 0x00, 0x4E]);
    assert_eq!(select(pins, [0x40, 0, 0]), [0, 0x31, 0x00]);
    assert_eq!(wire.borrow_mut().misuse(), None);
}

#[test]
fn the_pointer_sticks_before_a_control_word_which_reading_clears() {
    let wire = RefCell::default();
    let pins = &mut ready(&wire);
    (0..6).for_each(|at| *wire.borrow_mut().word(0, 0x400 + at) = 0x0800 + at);
    select(pins, [0x8B, 0x04, 0x00]);
    assert_eq!(select(pins, [0x40; 13]), [0, 8, 0, 8, 1, 8, 2, 8, 3, 8, 3, 8, 3]);
    select(pins, [0xD0]);
    assert_eq!(select(pins, [0x40; 5]), [0, 8, 4, 8, 5]);
    assert_eq!(*wire.borrow_mut().word(0, 0x400), 0);
}

#[test]
fn an_instruction_with_bad_parity_halts_the_controller() {
    for (jump, status) in [(0x094F, 0x81), (0x894F, 0x80)] {
        let wire = RefCell::default();
        let pins = &mut ready(&wire);
        *wire.borrow_mut().word(0, 0x600) = jump;
        *wire.borrow_mut().word(0, 0x601) = 0x600;
        select(pins, [0xB3, 0x06, 0x00]);
        select(pins, [0x80, 0x30, 0x00]);
        assert_eq!(select(pins, [0x04, 0, 0]), [0, status, 0]);
    }
}

#[test]
fn a_write_before_ready_is_lost_and_reported() {
    let wire = RefCell::new(Wire::default());
    select(&mut Pins { wire: &wire, chip: 0 }, [0x80, 0xC0, 0x00]);
    assert_eq!(select(&mut ready(&wire), [0x00, 0, 0]), [0, 0, 0]);
    assert_eq!(wire.borrow_mut().misuse(), Some("a write came before READY"));
}
