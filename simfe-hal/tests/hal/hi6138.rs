//! What the driver must do beyond the conformance suite.

use std::cell::RefCell;
use std::convert::Infallible;

use embedded_hal::spi::{ErrorType, Operation, SpiDevice};
use flatsat_core::mil1553::{
    Buffering, Command, ControllerConfig, DataWords, Direction, Legality, Message, TerminalConfig,
};
use flatsat_core::time::Time;
use flatsat_simfe_hal::chip_model::{Pins, Wire};
use flatsat_simfe_hal::conformance::{ChipRig, Rig};
use flatsat_simfe_hal::hi6138::Hi6138;
use flatsat_simfe_hal::port::{Event, Port1553, PortError};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// No chip, and a data line that rests at one level.
struct Unplugged(u8);

impl ErrorType for Unplugged {
    type Error = Infallible;
}

impl SpiDevice for Unplugged {
    fn transaction(&mut self, operations: &mut [Operation<'_, u8>]) -> Result<(), Infallible> {
        if let [Operation::TransferInPlace(bytes)] = operations {
            bytes.fill(self.0);
        }
        Ok(())
    }
}

fn released<const N: usize>(wire: &RefCell<Wire<N>>) -> ChipRig<'_, N> {
    let mut rig = ChipRig::new(wire);
    rig.port.reset().unwrap();
    rig.port.inhibit(false).unwrap();
    rig
}

fn poll_when_due<const N: usize>(rig: &mut ChipRig<'_, N>, mut report: impl FnMut(Event<'_>)) {
    rig.wait_until(rig.port.due());
    rig.port.poll(rig.now(), &mut report).unwrap();
}

#[test]
fn a_missing_or_foreign_chip_is_named() {
    let wire = RefCell::new(Wire::<1>::default());
    let pins = Pins { wire: &wire, chip: 0 };
    let reset = |level| Hi6138::new([Unplugged(level)], pins, pins).reset();
    assert_eq!(reset(0), Err(PortError::NotReady { chip: 0 }));
    assert_eq!(reset(0xFF), Err(PortError::WrongChip { chip: 0, id: 0xFFFF }));
    assert_eq!(reset(0x80), Err(PortError::WrongChip { chip: 0, id: 0x8080 }));
    assert_eq!(ChipRig::new(&wire).port.inhibit(false), Err(PortError::NotReset));
}

#[test]
fn a_terminal_goes_to_the_chip_that_is_locked_to_its_address() {
    let wire = RefCell::new(Wire::<2>::default());
    wire.borrow_mut().address_pins = [7 << 11 | 1 << 9, 3 << 11 | 1 << 10 | 1 << 9];
    let port = &mut released(&wire).port;
    port.add_terminal(TerminalConfig::new(3)).unwrap();
    assert_eq!(*wire.borrow_mut().word(1, 0), 0x50);
    assert_eq!(
        port.add_terminal(TerminalConfig::new(4)),
        Err(PortError::AddressLocked { wired: 7, wanted: 4 })
    );
    port.add_terminal(TerminalConfig::new(7)).unwrap();
}

#[test]
fn a_chip_that_resets_itself_is_reported_and_all_are_silenced() {
    let wire = RefCell::new(Wire::<2>::default());
    let mut rig = released(&wire);
    rig.port.add_terminal(TerminalConfig::new(1)).unwrap();
    rig.port.add_terminal(TerminalConfig::new(2)).unwrap();
    let now = rig.now();
    wire.borrow_mut().reset_chip(1, now);
    rig.wait_until(now + Time::from_millis(1));
    assert_eq!(rig.port.poll(rig.now(), &mut |_| {}), Err(PortError::ChipFault { chip: 1 }));
    assert_eq!(rig.port.inhibit(true), Err(PortError::ChipFault { chip: 1 }));
    assert_eq!(*wire.borrow_mut().word(0, 0), 0);
    assert_eq!(rig.port.inhibit(false), Err(PortError::NotReset));
}

/// Fills the bus with messages of `words` words. Returns the SPI bytes for each, the share of the time that
/// SPI was busy, and the largest error of a start.
fn load(words: u8, to_own_terminal: bool) -> (u64, f64, Time) {
    const COUNT: u64 = 300;
    let wire = RefCell::new(Wire::<1>::default());
    let mut rig = released(&wire);
    if to_own_terminal {
        rig.port.add_terminal(TerminalConfig::new(9)).unwrap();
        rig.port.declare(9, 1, Direction::Transmit, Buffering::Single, Legality::ANY).unwrap();
    } else {
        rig.add_unit(TerminalConfig::new(9)).unwrap();
    }
    let message = Message::new(Command::transmit(9, 1, words));
    let (first, period) = (rig.now() + Time::from_millis(2), ControllerConfig::default().allowance(&message));
    rig.wait_until(first - Time::from_micros(500));
    wire.borrow_mut().spi_bytes = 0;
    wire.borrow_mut().spi_selects = 0;
    let (mut sent, mut heard, mut worst) = (0, 0, Time::ZERO);
    while heard < COUNT {
        while sent < COUNT && rig.port.send(first + period * sent, &message).is_ok() {
            sent += 1;
        }
        let before = heard;
        poll_when_due(&mut rig, |event| {
            if let Event::Recorded(record) = event {
                let wanted = first + period * heard;
                worst = worst.max(record.start.max(wanted) - record.start.min(wanted));
                heard += 1;
            }
        });
        if to_own_terminal {
            (before..heard).for_each(|_| rig.port.write(9, 1, &[1; 32][..words.into()]).unwrap());
        }
    }
    let wire = wire.borrow();
    let busy = wire.byte_time * wire.spi_bytes + wire.select_time * wire.spi_selects;
    (wire.spi_bytes / COUNT, busy.as_secs_f64() / (wire.now() - first).as_secs_f64(), worst)
}

#[test]
fn spi_at_21_mhz_holds_a_full_bus() {
    for to_own_terminal in [false, true] {
        for words in [1, 2, 4, 8, 32] {
            let (bytes, busy, worst) = load(words, to_own_terminal);
            println!(
                "{words} words, own terminal {to_own_terminal}: {bytes} bytes, {busy:.2} busy, {worst} out"
            );
            assert!(
                to_own_terminal && words < 4 || worst <= Time::from_micros(30),
                "{words} words start {worst} out"
            );
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128, failure_persistence: None, rng_seed: RngSeed::Fixed(1553), ..ProptestConfig::default()
    })]

    /// Writes fall at any point of the messages that drain the queue, which often runs dry.
    #[test]
    fn a_queue_neither_loses_nor_repeats(pauses in prop::collection::vec(0..600u64, 40), words in 12..=32u8) {
        let wire = RefCell::new(Wire::<1>::default());
        let mut rig = released(&wire);
        rig.port.add_terminal(TerminalConfig::new(5)).unwrap();
        rig.port.declare(5, 2, Direction::Transmit, Buffering::Queued(3), Legality::ANY).unwrap();
        let (mut written, mut fetched, mut next_write) = (0, Vec::<DataWords>::new(), Time::ZERO);
        for _ in 0..1000 {
            while rig.port.send(Time::ZERO, &Message::new(Command::transmit(5, 2, words))).is_ok() {}
            if let Some(&pause) = pauses.get(usize::from(written)).filter(|_| rig.now() >= next_write) {
                rig.wait_until(rig.now() + Time::from_micros(pause % 100));
                written += u16::from(rig.port.write(5, 2, &[written + 1; 32]).is_ok());
                next_write = rig.now() + Time::from_micros(pause.pow(2) / 300);
            }
            poll_when_due(&mut rig, |event| {
                if let Event::Recorded(record) = event {
                    fetched.extend(DataWords::from_slice(&record.words[2..]));
                }
            });
        }
        let sent: Vec<_> = fetched.iter().map(|data| data[0]).filter(|&word| word != 0).collect();
        prop_assert_eq!(sent, (1..=40).collect::<Vec<_>>());
        prop_assert_eq!(rig.port.counts().underruns as usize, fetched.len() - 40);
        prop_assert_eq!(wire.borrow_mut().misuse(), None);
    }
}
