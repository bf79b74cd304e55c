//! A transmit subaddress's buffers, in the chip's RAM.
//!
//! The chip's own queues pack messages by the word count of commands yet to come. So a queue here is a ring
//! of whole buffers, the oldest two of which stand in the chip's ping-pong pointers.

use embedded_hal::spi::SpiDevice;
use flatsat_core::mil1553::{Buffering, DataWords};

use super::chip::Chip;
use super::map::{self, BUFFER_WORDS, COPIES, ZEROS};
use crate::port::PortError;

const SECOND_IS_NEXT: u16 = 1 << 10;
/// Message error, busy and illegal. The driver sets them in a buffer's information word, and the chip
/// clears them by sending the buffer.
const NOT_SENT: u16 = 0b111 << 8;

pub struct Transmit {
    descriptor: u16,
    first: u16,
    buffering: Buffering,
    oldest: u16,
    len: u16,
    /// The chip's two pointers.
    staged: [u16; 2],
    /// A pointer that changed just as a message began. Until that ends, nothing may be staged behind it.
    in_doubt: Option<usize>,
    /// Buffers that the chip has sent, whose records are yet to be read.
    unaccounted: u16,
}

impl Transmit {
    pub fn new(descriptor: u16, first: u16, buffering: Buffering) -> Self {
        Self {
            descriptor,
            first,
            buffering,
            oldest: 0,
            len: 0,
            staged: [ZEROS; 2],
            in_doubt: None,
            unaccounted: 0,
        }
    }

    fn buffer(&self, place: u16) -> u16 {
        let places = match self.buffering {
            Buffering::Single => COPIES,
            Buffering::Queued(depth) => depth,
        };
        self.first + BUFFER_WORDS * ((self.oldest + place) % places)
    }

    pub fn write(
        &mut self,
        chip: &mut Chip<impl SpiDevice>,
        subaddress: u8,
        data: &DataWords,
    ) -> Result<(), PortError> {
        let mut words = [NOT_SENT; BUFFER_WORDS as usize];
        data.copy_padded(&mut words[2..]);
        let Buffering::Queued(depth) = self.buffering else {
            self.oldest = (self.oldest + 1) % COPIES;
            chip.write_all(self.buffer(0), &words)?;
            return chip.write(self.descriptor + 1, self.buffer(0));
        };
        if self.len == depth {
            self.restage(chip)?;
        }
        if self.len == depth {
            return Err(PortError::QueueFull { subaddress, depth });
        }
        chip.write_all(self.buffer(self.len), &words)?;
        self.len += 1;
        if self.len <= 2 { self.restage(chip) } else { Ok(()) }
    }

    pub fn discard(&mut self, chip: &mut Chip<impl SpiDevice>) -> Result<(), PortError> {
        self.restage(chip)?;
        self.drop_oldest(self.len);
        self.restage(chip)
    }

    /// Accounts for a message that the monitor saw go out. Returns whether the queue had one for it.
    pub fn account(&mut self) -> bool {
        let had_one = self.buffering == Buffering::Single || self.unaccounted > 0;
        self.unaccounted = self.unaccounted.saturating_sub(1);
        had_one
    }

    fn drop_oldest(&mut self, count: u16) {
        if let Buffering::Queued(depth) = self.buffering {
            (self.oldest, self.len) = ((self.oldest + count) % depth, self.len - count);
        }
    }

    /// Drops what the chip has sent, and points it at the next two buffers.
    pub fn restage(&mut self, chip: &mut Chip<impl SpiDevice>) -> Result<(), PortError> {
        if self.buffering == Buffering::Single {
            return Ok(());
        }
        let (next, sending) = self.catch_up(chip)?;
        let buffer = |place| if place < self.len { self.buffer(place) } else { ZEROS };
        let (first, second) = (buffer(0), buffer(1));
        self.in_doubt = self.in_doubt.filter(|&side| sending && side == next);
        if sending && self.staged[next] != first {
            // The message in progress has used up this turn.
            self.point(chip, next, ZEROS)?;
            return self.point(chip, 1 - next, first);
        }
        if self.staged[next] != first {
            self.point(chip, next, first)?;
            self.in_doubt = self.is_sending(chip)?.then_some(next);
        }
        self.point(chip, 1 - next, if self.in_doubt.is_some() { ZEROS } else { second })
    }

    fn point(&mut self, chip: &mut Chip<impl SpiDevice>, side: usize, buffer: u16) -> Result<(), PortError> {
        let is_new = core::mem::replace(&mut self.staged[side], buffer) != buffer;
        if is_new { chip.write(self.descriptor + 1 + side as u16, buffer) } else { Ok(()) }
    }

    fn is_sending(&self, chip: &mut Chip<impl SpiDevice>) -> Result<bool, PortError> {
        Ok(chip.read(map::STATUS)? & map::TERMINAL_IN_MESSAGE != 0
            && chip.read(map::CURRENT_DESCRIPTOR)? == self.descriptor)
    }

    /// Returns which pointer is next and whether it is in use, from a reading during which no message ended.
    fn catch_up(&mut self, chip: &mut Chip<impl SpiDevice>) -> Result<(usize, bool), PortError> {
        let mut before = chip.read(self.descriptor)? & SECOND_IS_NEXT;
        for _ in 0..8 {
            while self.len > 0 && chip.read(self.buffer(0))? & NOT_SENT == 0 {
                self.drop_oldest(1);
                self.unaccounted = self.unaccounted.saturating_add(1);
            }
            let sending = self.is_sending(chip)?;
            let after = chip.read(self.descriptor)? & SECOND_IS_NEXT;
            if core::mem::replace(&mut before, after) == after {
                return Ok((usize::from(after != 0), sending));
            }
        }
        Err(chip.fault())
    }
}
