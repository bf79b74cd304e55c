//! A register-level model of the Holt HI-6138, for running a driver without the chip.
//!
//! It is written from the data sheet, on the core's engines, and shares no constant with the driver. It has
//! the chip's traps: the pointer that sticks before a descriptor, registers that reading clears, the locked
//! address, and the terminal that stops at mode code 8. SPI takes simulated time, so a driver meets the
//! chip's races too. It covers only the modes that the driver uses, and reports others as [`Wire::misuse`].

mod chip;
mod memory;
mod monitor;
mod sequencer;
mod terminal;
mod wire;

use core::cell::RefCell;
use core::convert::Infallible;

use embedded_hal::delay::DelayNs;
use embedded_hal::spi::{Operation, SpiDevice};
use embedded_hal::{digital, spi};
use flatsat_core::time::Time;

use self::chip::Access;
pub use self::wire::{Unit, Wire};

/// One chip's SPI pins, the reset line that all share, or a delay on the wire's clock.
#[derive(Clone, Copy)]
pub struct Pins<'a, const N: usize> {
    pub wire: &'a RefCell<Wire<N>>,
    pub chip: usize,
}

/// How far one chip select has got.
#[derive(Default)]
struct Select {
    access: Option<Access>,
    /// After the first byte of a word: where the word goes if it is written, and the word so far.
    half: Option<(Option<u16>, u16)>,
}

impl Select {
    fn clock<const N: usize>(&mut self, wire: &mut Wire<N>, chip: usize, byte: u8) -> u8 {
        wire.spi_bytes += 1;
        wire.run_until(wire.now + wire.byte_time);
        let (chip, now) = (&mut wire.chips[chip], wire.now);
        let Some(access) = &mut self.access else {
            self.access = Some(chip.op_code(byte, now));
            return 0;
        };
        match self.half.take() {
            Some((Some(address), high)) => chip.write(address, high | u16::from(byte), now),
            Some((None, word)) => return word as u8,
            None => match chip.next_word(access) {
                Some((address, true)) => self.half = Some((Some(address), u16::from(byte) << 8)),
                Some((address, false)) => {
                    return (self.half.insert((None, chip.read(address, now))).1 >> 8) as u8;
                }
                None => {}
            },
        }
        0
    }
}

impl<const N: usize> spi::ErrorType for Pins<'_, N> {
    type Error = Infallible;
}

impl<const N: usize> SpiDevice for Pins<'_, N> {
    fn transaction(&mut self, operations: &mut [Operation<'_, u8>]) -> Result<(), Infallible> {
        let (wire, mut select) = (&mut *self.wire.borrow_mut(), Select::default());
        wire.spi_selects += 1;
        wire.run_until(wire.now + wire.select_time);
        for operation in operations {
            let mut clock = |byte| select.clock(wire, self.chip, byte);
            match operation {
                Operation::Read(bytes) => bytes.fill_with(|| clock(0)),
                Operation::Write(bytes) => bytes.iter().for_each(|&byte| _ = clock(byte)),
                Operation::TransferInPlace(bytes) => bytes.iter_mut().for_each(|byte| *byte = clock(*byte)),
                Operation::Transfer(received, sent) => {
                    for at in 0..received.len().max(sent.len()) {
                        let byte = clock(sent.get(at).copied().unwrap_or(0));
                        received.get_mut(at).into_iter().for_each(|place| *place = byte);
                    }
                }
                Operation::DelayNs(nanos) => wire.run_until(wire.now + Time::from_nanos((*nanos).into())),
            }
        }
        wire.chips[self.chip].memory().require(select.half.is_none(), "a chip select ended in mid-word");
        Ok(())
    }
}

impl<const N: usize> digital::ErrorType for Pins<'_, N> {
    type Error = Infallible;
}

impl<const N: usize> digital::OutputPin for Pins<'_, N> {
    fn set_low(&mut self) -> Result<(), Infallible> {
        (0..N).for_each(|chip| self.wire.borrow_mut().reset_chip(chip, Time::MAX));
        Ok(())
    }

    fn set_high(&mut self) -> Result<(), Infallible> {
        let wire = &mut *self.wire.borrow_mut();
        wire.chips.iter_mut().for_each(|chip| chip.leave_reset(wire.now));
        Ok(())
    }
}

impl<const N: usize> DelayNs for Pins<'_, N> {
    fn delay_ns(&mut self, nanos: u32) {
        let wire = &mut *self.wire.borrow_mut();
        wire.run_until(wire.now + Time::from_nanos(nanos.into()));
    }
}
