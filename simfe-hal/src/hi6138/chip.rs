//! One chip's registers and RAM, over SPI.

use embedded_hal::delay::DelayNs;
use embedded_hal::spi::SpiDevice;

use super::map::{self, MASTER, POINTER, READY, STATUS};
use crate::port::PortError;

const WRITE_REGISTER: u8 = 0x80;
const READ_AT_POINTER: u8 = 0x40;
const WRITE_AT_POINTER: u8 = 0xC0;
const LONGEST_TRANSFER: usize = 36;
/// Twice what the chip needs after a reset with its RAM test.
const READY_WITHIN_MICROS: u32 = 1500;
const READY_STEP_MICROS: u32 = 10;

pub struct Chip<S> {
    spi: S,
    pub index: u8,
    /// What the master configuration register should hold.
    master: u16,
}

impl<S: SpiDevice> Chip<S> {
    pub fn new(spi: S, index: u8) -> Self {
        Self { spi, index, master: 0 }
    }

    /// One op-code, and the words that follow it both ways.
    fn exchange(&mut self, op_code: u8, sent: &[u16], received: &mut [u16]) -> Result<(), PortError> {
        let mut frame = [0; 1 + 2 * LONGEST_TRANSFER];
        let frame = &mut frame[..1 + 2 * sent.len().max(received.len())];
        frame[0] = op_code;
        for (bytes, word) in frame[1..].as_chunks_mut().0.iter_mut().zip(sent) {
            *bytes = word.to_be_bytes();
        }
        self.spi.transfer_in_place(frame).map_err(|_| PortError::Spi { chip: self.index })?;
        for (bytes, word) in frame[1..].as_chunks().0.iter().zip(received) {
            *word = u16::from_be_bytes(*bytes);
        }
        Ok(())
    }

    /// The pointer will not advance onto a descriptor's control word, so this must not run into one.
    pub fn read_all(&mut self, address: u16, words: &mut [u16]) -> Result<(), PortError> {
        if words.is_empty() {
            return Ok(());
        }
        self.write(POINTER, address)?;
        self.exchange(READ_AT_POINTER, &[], words)
    }

    /// Has the same limit as [`Self::read_all`].
    pub fn write_all(&mut self, address: u16, words: &[u16]) -> Result<(), PortError> {
        if words.is_empty() {
            return Ok(());
        }
        self.write(POINTER, address)?;
        self.exchange(WRITE_AT_POINTER, words, &mut [])
    }

    pub fn read(&mut self, address: u16) -> Result<u16, PortError> {
        let mut word = [0];
        match address {
            0..16 => self.exchange((address as u8) << 2, &[], &mut word)?,
            _ => self.read_all(address, &mut word)?,
        }
        Ok(word[0])
    }

    pub fn write(&mut self, address: u16, word: u16) -> Result<(), PortError> {
        match address {
            0..64 => self.exchange(WRITE_REGISTER + address as u8, &[word], &mut []),
            _ => self.write_all(address, &[word]),
        }
    }

    /// Fills whole blocks of 32 words.
    pub fn fill(&mut self, address: u16, blocks: u16, word: u16) -> Result<(), PortError> {
        (0..blocks).try_for_each(|block| self.write_all(address + 32 * block, &[word; 32]))
    }

    /// Sets or clears bits of the master configuration.
    pub fn switch(&mut self, bits: u16, on: bool) -> Result<(), PortError> {
        let master = self.master & !bits | map::flag(on, bits);
        self.master = master & !map::CONTROLLER_START;
        self.write(MASTER, master)
    }

    fn wait_until_ready(&mut self, delay: &mut impl DelayNs) -> Result<(), PortError> {
        for _ in 0..READY_WITHIN_MICROS / READY_STEP_MICROS {
            if self.read(STATUS)? & READY != 0 {
                return Ok(());
            }
            delay.delay_us(READY_STEP_MICROS);
        }
        Err(PortError::NotReady { chip: self.index })
    }

    /// Takes over a chip that has just been reset, and inhibits its transmitters.
    pub fn start(&mut self, delay: &mut impl DelayNs) -> Result<(), PortError> {
        self.wait_until_ready(delay)?;
        let id = self.read(map::IDENTITY)?;
        // A data line that is stuck high would pass for device 3 alone.
        if id >> 12 & 3 != 3 || id == u16::MAX {
            return Err(PortError::WrongChip { chip: self.index, id });
        }
        self.master = 0;
        self.switch(map::INHIBIT_BOTH, true)?;
        self.write(map::HARDWARE_INTERRUPTS, 0)
    }

    /// Notices a chip that has been reset or unplugged.
    pub fn check(&mut self) -> Result<(), PortError> {
        if self.read(MASTER)? == self.master { Ok(()) } else { Err(self.fault()) }
    }

    pub fn fault(&self) -> PortError {
        PortError::ChipFault { chip: self.index }
    }
}
