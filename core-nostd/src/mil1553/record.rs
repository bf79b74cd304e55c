//! A message as a monitor records it, with the flags of IRIG 106 Chapter 10.

use core::ops::{BitOr, BitOrAssign};

use serde::{Deserialize, Serialize};

use super::word::{BusId, Command, Format, Status};
use crate::time::Time;

const BLOCK_STATUS_BUS_B: u16 = 1 << 13;
const BLOCK_STATUS_RT_TO_RT: u16 = 1 << 11;
const GAP_UNIT_NANOS: u64 = 100;

/// What went wrong in a message. The bits sit where a Chapter 10 block status word has them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Errors(u16);

impl Errors {
    pub const NONE: Self = Self(0);
    /// The recorder's summary of the others, not the terminal's status bit. Some recorders set it alone.
    pub const MESSAGE: Self = Self(1 << 12);
    /// An illegal gap, or a status word from the wrong address.
    pub const FORMAT: Self = Self(1 << 10);
    pub const TIMEOUT: Self = Self(1 << 9);
    pub const WORD_COUNT: Self = Self(1 << 5);
    pub const SYNC: Self = Self(1 << 4);
    pub const INVALID_WORD: Self = Self(1 << 3);

    const NAMED: [(Self, &str); 6] = [
        (Self::MESSAGE, "message"),
        (Self::FORMAT, "format"),
        (Self::TIMEOUT, "timeout"),
        (Self::WORD_COUNT, "word_count"),
        (Self::SYNC, "sync"),
        (Self::INVALID_WORD, "invalid_word"),
    ];

    /// The error bits of a block status word.
    pub const fn from_block_status(block_status: u16) -> Self {
        Self(block_status & 0x1638)
    }

    pub const fn bits(self) -> u16 {
        self.0
    }

    pub const fn any(self) -> bool {
        self.0 != 0
    }

    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// The name of each flag that is set.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        Self::NAMED.into_iter().filter(move |(flag, _)| self.contains(*flag)).map(|(_, name)| name)
    }
}

impl BitOr for Errors {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Errors {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// One message, legal or not. The words are borrowed, so a record costs nothing to pass on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Record<'a> {
    /// The first bit of the first word.
    pub start: Time,
    pub bus: BusId,
    pub errors: Errors,
    pub rt_to_rt: bool,
    /// The response time before each status word, mid-parity to mid-sync; zero where none came.
    pub gaps: [Time; 2],
    /// Command, status and data words in bus order, without sync or parity.
    pub words: &'a [u16],
}

impl<'a> Record<'a> {
    /// Builds a record from the block status and gap words of a Chapter 10 message.
    #[inline]
    pub fn from_block_status(start: Time, block_status: u16, gap_word: u16, words: &'a [u16]) -> Self {
        Self {
            start,
            bus: if block_status & BLOCK_STATUS_BUS_B != 0 { BusId::B } else { BusId::A },
            errors: Errors::from_block_status(block_status),
            rt_to_rt: block_status & BLOCK_STATUS_RT_TO_RT != 0,
            gaps: gap_word.to_le_bytes().map(|gap| Time::from_nanos(u64::from(gap) * GAP_UNIT_NANOS)),
            words,
        }
    }

    #[inline]
    pub fn block_status(&self) -> u16 {
        let bus = if self.bus == BusId::B { BLOCK_STATUS_BUS_B } else { 0 };
        let rt_to_rt = if self.rt_to_rt { BLOCK_STATUS_RT_TO_RT } else { 0 };
        bus | rt_to_rt | self.errors.bits()
    }

    /// Both gaps in tenths of a microsecond, the first in the low byte. A byte holds at most 25.5 µs.
    #[inline]
    pub fn gap_word(&self) -> u16 {
        u16::from_le_bytes(self.gaps.map(|gap| (gap.as_nanos() / GAP_UNIT_NANOS).min(255) as u8))
    }

    /// The words by role; none if there are no words.
    #[inline]
    pub fn parts(&self) -> Option<Parts<'a>> {
        split(self.words, self.rt_to_rt, self.errors.contains(Errors::TIMEOUT))
    }
}

/// The words of a message by role. Each word is in exactly one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parts<'a> {
    /// The first word; in an RT-to-RT transfer, the receive command.
    pub command: Command,
    /// The second command of an RT-to-RT transfer.
    pub transmit_command: Option<Command>,
    /// The addressed terminal's status; in an RT-to-RT transfer, the transmitter's.
    pub status: Option<Status>,
    /// The receiver's status in an RT-to-RT transfer.
    pub receiver_status: Option<Status>,
    /// All other words, which may be more or fewer than the command asks for.
    pub data: &'a [u16],
}

impl Parts<'_> {
    pub fn format(&self) -> Option<Format> {
        Format::of(self.command, self.transmit_command.is_some())
    }
}

/// Splits recorded words by role, trusting their number over the command's word count.
///
/// Any slice is accepted, and only an empty one gives `None`. After a time-out the last word is never
/// taken for a closing status.
#[inline]
pub fn split(words: &[u16], rt_to_rt: bool, timed_out: bool) -> Option<Parts<'_>> {
    let (&first, mut data) = words.split_first()?;
    let command = Command(first);
    let answered = !timed_out && !command.is_broadcast();
    let (mut transmit_command, mut status, mut receiver_status) = (None, None, None);
    if rt_to_rt {
        transmit_command = data.split_off_first().copied().map(Command);
        status = data.split_off_first().copied().map(Status);
        if answered {
            receiver_status = data.split_off_last().copied().map(Status);
        }
    } else if answered {
        let word = if command.is_transmit() { data.split_off_first() } else { data.split_off_last() };
        status = word.copied().map(Status);
    }
    Some(Parts { command, transmit_command, status, receiver_status, data })
}
