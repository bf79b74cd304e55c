//! A polling driver, which puts the chip behind the [`Ethernet`] trait.

use super::Registers;
use super::map::*;
use crate::port::{Ethernet, EthernetError, FRAME_LENGTHS, Frame};

/// It takes the chip's own address and broadcasts, and leaves the PHY as it is.
pub struct Driver<R> {
    pub registers: R,
    /// An allocation was asked for, which the chip grants when a page is free.
    is_allocating: bool,
}

impl<R: Registers> Driver<R> {
    /// Resets the chip, and turns on its transmitter and receiver.
    pub fn new(registers: R) -> Self {
        let mut driver = Self { registers, is_allocating: false };
        driver.set(RECEIVE_CONTROL, receive::SOFT_RESET);
        driver.set(RECEIVE_CONTROL, receive::ENABLE | receive::STRIP_CRC);
        driver.set(TRANSMIT_CONTROL, transmit::ENABLE | transmit::PAD);
        let control = driver.get(CONTROL);
        driver.set(CONTROL, control | control::AUTO_RELEASE);
        driver
    }

    /// Reads a register of the [map](super::map).
    pub fn get(&mut self, register: u8) -> u16 {
        let (offset, mut bytes) = (self.select(register), [0; 2]);
        self.registers.read(offset, &mut bytes);
        u16::from_le_bytes(bytes)
    }

    pub fn set(&mut self, register: u8, value: u16) {
        let offset = self.select(register);
        self.registers.write(offset, &value.to_le_bytes());
    }

    fn select(&mut self, register: u8) -> u8 {
        self.registers.write(BANK_SELECT, &[register >> 4, 0]);
        register & 0xF
    }

    fn read_packet(&mut self) -> Option<Frame> {
        self.set(POINTER, pointer::RECEIVED | pointer::INCREMENT | pointer::READ);
        let (status, count) = (self.get(DATA), self.get(DATA));
        let length =
            usize::from(count).checked_sub(packet::OVERHEAD)? + usize::from(status & received::ODD != 0);
        if status & (received::SHORT | received::BAD_CRC) != 0 || !FRAME_LENGTHS.contains(&length) {
            return None;
        }
        let mut frame: Frame = (0..length).map(|_| 0).collect();
        frame.chunks_mut(2).for_each(|word| self.registers.read(DATA & 0xF, word));
        Some(frame)
    }
}

impl<R: Registers> Ethernet for Driver<R> {
    fn send(&mut self, frame: &[u8]) -> Result<(), EthernetError> {
        EthernetError::check(frame)?;
        if !self.is_allocating {
            self.set(MMU_COMMAND, command::ALLOCATE.into());
        }
        let [_, number] = self.get(PACKET_NUMBER).to_le_bytes();
        self.is_allocating = number & NO_PACKET != 0;
        if self.is_allocating {
            return Err(EthernetError::Full);
        }
        let (words, odd) = frame.as_chunks::<2>();
        self.set(PACKET_NUMBER, number.into());
        self.set(POINTER, pointer::INCREMENT);
        let count = (2 * words.len() + packet::OVERHEAD) as u16;
        let last = odd.first().map_or([0, 0], |&byte| [byte, packet::ODD]);
        for word in [[0, 0], count.to_le_bytes()].iter().chain(words).chain([&last]) {
            self.registers.write(DATA & 0xF, word);
        }
        self.set(MMU_COMMAND, command::ENQUEUE.into());
        Ok(())
    }

    fn receive(&mut self) -> Option<Frame> {
        while self.get(FIFOS).to_le_bytes()[1] & NO_PACKET == 0 {
            let frame = self.read_packet();
            self.set(MMU_COMMAND, command::REMOVE_AND_RELEASE.into());
            if frame.is_some() {
                return frame;
            }
        }
        None
    }
}
