//! The chip's monitor: a ring of entries, and a ring of words.

use embedded_hal::spi::SpiDevice;
use flatsat_core::mil1553::{Errors, Record, Status, Words};
use flatsat_core::time::Time;

use super::chip::Chip;
use super::clock::Clock;
use super::map::{self, ENTRIES, ENTRY_RING, RAM_END, WORD_RING, flag};
use crate::port::PortError;

/// Stamp the first bit; start on any sync; go on after an invalid word; extended flags; 48-bit stamps.
const CONFIG: u16 = 1 << 11 | 1 << 8 | 0b11 << 5 | 1 << 4 | 1 << 2 | 1 << 1 | 1;
const END_OF_MESSAGE_INTERRUPT: u16 = 1 << 3;
const BAD_RT_TO_RT_STATUS: u16 = 1 << 2;
/// From the start of the sync to the middle of the first bit.
const STAMP_DELAY: Time = Time::from_nanos(3500);
/// The chip's interrupt count stops here.
const COUNT_LIMIT: u16 = 127;
/// Older entries are given up, since the chip could overwrite them while they are read.
const SAFE_BACKLOG: u16 = ENTRIES - 8;

pub type RecordWords = Words<36>;

#[derive(Default)]
pub struct Monitor {
    next_entry: u16,
    latest_start: Time,
    /// Exact, unless more than 126 messages come between two polls.
    pub lost: u32,
}

/// Messages since the last call. The end of a message is the only interrupt that is enabled.
fn take_count(chip: &mut Chip<impl SpiDevice>) -> Result<u16, PortError> {
    Ok(chip.read(map::INTERRUPT_COUNT)? >> 9)
}

impl Monitor {
    pub fn start(chip: &mut Chip<impl SpiDevice>) -> Result<Self, PortError> {
        let rings = [ENTRY_RING, ENTRY_RING, WORD_RING - 1, 0, WORD_RING, WORD_RING, RAM_END - 1, 0];
        chip.write_all(map::MONITOR_RINGS, &rings)?;
        chip.fill(map::MONITOR_FILTER, 4, 0)?;
        chip.write(map::MONITOR_CONFIG, CONFIG)?;
        chip.write(map::MONITOR_INTERRUPTS, END_OF_MESSAGE_INTERRUPT)?;
        take_count(chip)?;
        chip.switch(map::MONITOR_ENABLE, true)?;
        Ok(Self::default())
    }

    /// How many records to [`read`](Self::read), after skipping any that have been overrun.
    pub fn backlog(&mut self, chip: &mut Chip<impl SpiDevice>) -> Result<u16, PortError> {
        let mut count = take_count(chip)?;
        if count == COUNT_LIMIT {
            count += self.find_place(chip, count)?;
        }
        let skipped = count.saturating_sub(SAFE_BACKLOG);
        self.lost = self.lost.saturating_add(skipped.into());
        self.next_entry = (self.next_entry + skipped) % ENTRIES;
        Ok(count - skipped)
    }

    /// Sets the place from the chip's own, once the count no longer tells it. Returns the messages that
    /// ended meanwhile.
    fn find_place(&mut self, chip: &mut Chip<impl SpiDevice>, counted: u16) -> Result<u16, PortError> {
        let mut more = 0;
        for _ in 0..8 {
            let next = chip.read(map::MONITOR_RINGS + 1)?.wrapping_sub(ENTRY_RING) / 8;
            match take_count(chip)? {
                0 => {
                    self.next_entry = next.wrapping_sub(counted + more) % ENTRIES;
                    return Ok(more);
                }
                count => more += count,
            }
        }
        Err(chip.fault())
    }

    pub fn read<'a>(
        &mut self,
        chip: &mut Chip<impl SpiDevice>,
        clock: &Clock,
        words: &'a mut RecordWords,
    ) -> Result<Record<'a>, PortError> {
        let mut entry = [0; 8];
        chip.read_all(ENTRY_RING + 8 * self.next_entry, &mut entry)?;
        self.next_entry = (self.next_entry + 1) % ENTRIES;
        let [low, middle, high, status, gaps, bytes, address, command] = entry;
        if bytes < 2 || !(WORD_RING..RAM_END).contains(&address) {
            return Err(chip.fault());
        }
        words.clear();
        words.extend(&[command; 36][..usize::from(bytes / 2).min(36)]);
        let before_end = usize::from(RAM_END - address).min(words.len() - 1);
        let (head, wrapped) = words[1..].split_at_mut(before_end);
        chip.read_all(address, head)?;
        chip.read_all(WORD_RING, wrapped)?;

        self.latest_start = self.latest_start.max(clock.at([low, middle, high]) - STAMP_DELAY);
        let status = status | flag(status & BAD_RT_TO_RT_STATUS != 0, Errors::FORMAT.bits());
        let record = Record::from_block_status(self.latest_start, status, gaps, words);
        Ok(Record { errors: summarise(&record), ..record })
    }
}

/// The chip's summary flag leaves out illegal gaps, and takes in a status word's message error bit.
fn summarise(record: &Record<'_>) -> Errors {
    let refused = record.parts().is_some_and(|parts| {
        [parts.status, parts.receiver_status].iter().flatten().any(|status| status.has(Status::MESSAGE_ERROR))
    });
    match record.errors {
        Errors::NONE => Errors::NONE,
        Errors::MESSAGE if refused => Errors::NONE,
        errors => errors | Errors::MESSAGE,
    }
}
