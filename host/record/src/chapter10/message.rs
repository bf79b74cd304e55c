//! MIL-STD-1553 messages as a packet holds them.

use flatsat_core::mil1553::{Command, Errors, Record};
use flatsat_core::time::Time;

use super::clock::{Clock, NANOS_PER_TICK, StampFormat};
use super::packet::field;

/// Time stamp, block status, gaps and length.
pub(super) const MESSAGE_HEADER_BYTES: usize = 14;
const WORD_TICKS: u64 = 200;
/// A response time runs from mid-parity to mid-sync, so 2 µs of it lie within the words.
const RESPONSE_OVERLAP_TICKS: u8 = 20;

/// The bit of a message that its stamp is taken to mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stamped {
    First,
    LastOfCommand,
    Last,
}

impl Stamped {
    /// From a packet's channel-specific word. The fourth code is reserved.
    pub fn of(csdw: u32) -> Self {
        [Self::Last, Self::First, Self::LastOfCommand, Self::First][csdw as usize >> 30]
    }
}

/// What a packet's messages have in common.
#[derive(Clone, Copy, Debug)]
pub(super) struct Context {
    pub channel: u16,
    pub clock: Option<Clock>,
    /// The packet's time, and the stamp that stands for it.
    pub time: i64,
    pub stamp: u64,
    pub format: StampFormat,
    pub stamped: Stamped,
    /// Bits for each block status, so that no word of a packet with a wrong checksum passes for sound.
    pub added_flags: u16,
}

/// One message as recorded, but flagged as having an invalid word if its packet's checksum is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message<'a> {
    pub channel: u16,
    /// Ticks of 100 ns since the recording's start.
    pub time: i64,
    /// What the latest time packet before it said.
    pub clock: Option<Clock>,
    /// The raw time stamp.
    pub stamp: u64,
    pub block_status: u16,
    pub gap_word: u16,
    /// Command, status and data words in bus order, little-endian.
    pub words: &'a [[u8; 2]],
}

impl Message<'_> {
    /// The message as the bus model knows it, its words copied to `storage`.
    ///
    /// A record cannot start before zero, so take the time of such a message from [`time`](Self::time).
    #[inline]
    pub fn record<'s>(&self, storage: &'s mut Vec<u16>) -> Record<'s> {
        storage.clear();
        storage.extend(self.words.iter().map(|&word| u16::from_le_bytes(word)));
        Record { words: storage, ..self.record_without_words() }
    }

    /// [`record`](Self::record) for those who need only the time, bus, flags and gaps.
    #[inline]
    pub fn record_without_words(&self) -> Record<'static> {
        let start = Time::from_nanos(NANOS_PER_TICK) * self.time.max(0) as u64;
        Record::from_block_status(start, self.block_status, self.gap_word, &[])
    }

    /// The recorded response times, with zero for one that cannot have been measured.
    #[inline]
    pub fn response_ticks(&self) -> [u8; 2] {
        let record = self.record_without_words();
        let addressed =
            self.words.first().is_some_and(|&word| !Command(u16::from_le_bytes(word)).is_broadcast());
        let answered = addressed && !record.errors.contains(Errors::TIMEOUT);
        let [first, second] = self.gap_word.to_le_bytes();
        let has_first = if record.rt_to_rt { self.words.len() > 2 } else { answered };
        [first * u8::from(has_first), second * u8::from(record.rt_to_rt && answered)]
    }

    /// How long it took the bus: its words, and the silence before each status word.
    #[inline]
    pub fn busy_ticks(&self) -> u64 {
        let [first, second] =
            self.response_ticks().map(|ticks| u64::from(ticks.saturating_sub(RESPONSE_OVERLAP_TICKS)));
        WORD_TICKS * self.words.len() as u64 + first + second
    }
}

/// The messages of one packet.
#[derive(Clone, Debug)]
pub struct Messages<'a> {
    pub(super) context: Context,
    pub(super) bytes: &'a [u8],
}

impl<'a> Messages<'a> {
    /// The next message's header and words, if it is whole.
    #[inline]
    pub(super) fn split_off_first(&mut self) -> Option<(&'a [u8; MESSAGE_HEADER_BYTES], &'a [[u8; 2]])> {
        let (header, rest) = self.bytes.split_first_chunk()?;
        let (words, rest) = rest.split_at_checked(u16::from_le_bytes(field(header, 12)).into())?;
        let (words, []) = words.as_chunks() else { return None };
        self.bytes = rest;
        Some((header, words))
    }
}

impl<'a> Iterator for Messages<'a> {
    type Item = Message<'a>;

    #[inline]
    fn next(&mut self) -> Option<Message<'a>> {
        let (header, words) = self.split_off_first()?;
        let stamp = u64::from_le_bytes(field(header, 0));
        let mut message = Message {
            channel: self.context.channel,
            time: self.context.time + self.context.format.difference(stamp, self.context.stamp),
            clock: self.context.clock,
            stamp,
            block_status: u16::from_le_bytes(field(header, 8)) | self.context.added_flags,
            gap_word: u16::from_le_bytes(field(header, 10)),
            words,
        };
        match self.context.stamped {
            Stamped::First => {}
            Stamped::LastOfCommand => message.time -= WORD_TICKS as i64,
            Stamped::Last => message.time -= message.busy_ticks() as i64,
        }
        Some(message)
    }
}
