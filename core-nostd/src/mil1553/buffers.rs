//! Subaddress buffers: the usual [`Subsystem`].

use serde::{Deserialize, Serialize};

use super::subsystem::{Handled, Subsystem, Verdict};
use super::word::{Command, MAX_DATA_WORDS, ModeCode};
use super::words::DataWords;
use crate::storage::{Full, List, Storage};

const UNDECLARED: u8 = u8::MAX;

/// Which way a subaddress carries data, as the terminal sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Receive,
    Transmit,
    /// Both: it transmits what it received.
    WrapAround,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Buffering {
    /// One buffer, which each write replaces and reading leaves as it is.
    Single,
    /// First in, first out, up to this many messages.
    Queued(u16),
}

/// Which commands to a declared subaddress are legal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Legality {
    /// Bit n allows n words; bit 0 allows 32.
    pub word_counts: u32,
    pub broadcast: bool,
}

impl Legality {
    pub const ANY: Self = Self { word_counts: u32::MAX, broadcast: true };

    /// Allows from 1 to `words` words.
    pub const fn up_to(words: usize) -> Self {
        let word_counts = if words >= MAX_DATA_WORDS { u32::MAX } else { ((1 << words) - 1) << 1 };
        Self { word_counts, broadcast: true }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BufferError {
    #[error("subaddress {0} is not from 1 to 30")]
    OutOfRange(u8),
    #[error("subaddress {0} is declared twice in one direction")]
    DeclaredTwice(u8),
    #[error("subaddress {0} is not declared in that direction")]
    Undeclared(u8),
    #[error("the queue of subaddress {0} has no places")]
    EmptyQueue(u8),
    #[error("the queue of subaddress {subaddress} is full, with {depth} messages")]
    QueueFull { subaddress: u8, depth: u16 },
    #[error("{0} words do not fit in a message, which holds 32")]
    TooLong(usize),
    #[error("no room for more buffers: {0}")]
    Storage(#[from] Full),
}

/// One subaddress: a ring of slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ring {
    legality: Legality,
    buffering: Buffering,
    first_slot: u32,
    oldest: u16,
    len: u16,
}

impl Ring {
    /// The slot to fill next; none if the queue is full.
    #[inline]
    fn push(&mut self) -> Option<usize> {
        let Buffering::Queued(depth) = self.buffering else { return Some(self.first_slot as usize) };
        (self.len < depth).then(|| {
            self.len += 1;
            (self.first_slot + (u32::from(self.oldest) + u32::from(self.len) - 1) % u32::from(depth)) as usize
        })
    }

    /// The slot to read next; none if the queue is empty.
    #[inline]
    fn pop(&mut self) -> Option<usize> {
        let Buffering::Queued(depth) = self.buffering else { return Some(self.first_slot as usize) };
        self.len = self.len.checked_sub(1)?;
        let slot = self.first_slot + u32::from(self.oldest);
        self.oldest = (self.oldest + 1) % depth;
        Some(slot as usize)
    }
}

/// A terminal's memory. Commands to a subaddress that was not declared are illegal.
///
/// Each subaddress takes one place in `S`, and so does each message of a queue.
#[derive(Serialize, Deserialize)]
#[serde(bound(
    serialize = "S::List<Ring>: Serialize, S::List<DataWords>: Serialize",
    deserialize = "S::List<Ring>: Deserialize<'de>, S::List<DataWords>: Deserialize<'de>"
))]
pub struct Buffers<S: Storage> {
    /// The status bits that the unit raises: service request, busy, subsystem flag, terminal flag.
    pub conditions: u16,
    /// The answer to mode code 16.
    pub vector_word: u16,
    /// The answer to mode code 19.
    pub built_in_test_word: u16,
    /// Bit n makes mode code n illegal.
    pub illegal_mode_codes: u32,
    /// Transmit commands that found their queue empty, and got zeros.
    pub underruns: u32,
    /// Received messages that found their queue full, and were dropped.
    pub overflows: u32,
    /// Places in `rings`, by T/R bit and subaddress.
    index: [[u8; 32]; 2],
    rings: S::List<Ring>,
    slots: S::List<DataWords>,
}

impl<S: Storage> Default for Buffers<S> {
    fn default() -> Self {
        Self {
            conditions: 0,
            vector_word: 0,
            built_in_test_word: 0,
            illegal_mode_codes: 0,
            underruns: 0,
            overflows: 0,
            index: [[UNDECLARED; 32]; 2],
            rings: Default::default(),
            slots: Default::default(),
        }
    }
}

impl<S: Storage> Buffers<S> {
    pub fn declare(
        &mut self,
        subaddress: u8,
        direction: Direction,
        buffering: Buffering,
        legality: Legality,
    ) -> Result<(), BufferError> {
        if !(1..=30).contains(&subaddress) {
            return Err(BufferError::OutOfRange(subaddress));
        }
        let sides = match direction {
            Direction::Receive => 0..1,
            Direction::Transmit => 1..2,
            Direction::WrapAround => 0..2,
        };
        if self.index[sides.clone()].iter().any(|side| side[usize::from(subaddress)] != UNDECLARED) {
            return Err(BufferError::DeclaredTwice(subaddress));
        }
        let depth = match buffering {
            Buffering::Single => 1,
            Buffering::Queued(0) => return Err(BufferError::EmptyQueue(subaddress)),
            Buffering::Queued(depth) => depth,
        };
        let first_slot = self.slots.len();
        let ring = Ring { legality, buffering, first_slot: first_slot as u32, oldest: 0, len: 0 };
        (0..depth)
            .try_for_each(|_| self.slots.try_push(DataWords::new()))
            .and_then(|()| self.rings.try_push(ring))
            .inspect_err(|_| self.slots.truncate(first_slot))?;
        for side in &mut self.index[sides] {
            side[usize::from(subaddress)] = self.rings.len() as u8 - 1;
        }
        Ok(())
    }

    /// Replaces a transmit subaddress's buffer, or adds to its queue. A command that asks for more words
    /// gets zeros after these.
    pub fn write(&mut self, subaddress: u8, data: &[u16]) -> Result<(), BufferError> {
        let data = DataWords::from_slice(data).ok_or(BufferError::TooLong(data.len()))?;
        let ring = self.ring(true, subaddress).ok_or(BufferError::Undeclared(subaddress))?;
        let slot = ring.push().ok_or(BufferError::QueueFull { subaddress, depth: ring.len })?;
        self.slots[slot] = data;
        Ok(())
    }

    /// Empties a transmit subaddress's queue.
    pub fn discard(&mut self, subaddress: u8) -> Result<(), BufferError> {
        self.ring(true, subaddress).ok_or(BufferError::Undeclared(subaddress))?.len = 0;
        Ok(())
    }

    /// What a receive subaddress last got, or the oldest message in its queue, which this removes.
    pub fn read(&mut self, subaddress: u8) -> Option<&[u16]> {
        let slot = self.ring(false, subaddress)?.pop()?;
        Some(&self.slots[slot])
    }

    /// Whether every ring lies within the slots. Ask this of buffers that were deserialised.
    pub fn is_sound(&self) -> bool {
        self.rings.iter().all(|&Ring { buffering, first_slot, oldest, len, .. }| {
            let depth = if let Buffering::Queued(depth) = buffering { depth } else { 1 };
            let slots = self.slots.get(first_slot as usize..).map_or(0, <[_]>::len);
            oldest < depth && len <= depth && usize::from(depth) <= slots
        })
    }

    #[inline]
    fn ring(&mut self, transmit: bool, subaddress: u8) -> Option<&mut Ring> {
        let place = *self.index[usize::from(transmit)].get(usize::from(subaddress))?;
        self.rings.get_mut(usize::from(place))
    }
}

impl<S: Storage> Subsystem for Buffers<S> {
    #[inline]
    fn is_legal(&self, command: Command) -> bool {
        let bit = 1 << command.count_or_code();
        if command.is_mode() {
            return self.illegal_mode_codes & bit == 0;
        }
        let place = self.index[usize::from(command.is_transmit())][usize::from(command.subaddress())];
        self.rings.get(usize::from(place)).is_some_and(|ring| {
            ring.legality.word_counts & bit != 0 && (ring.legality.broadcast || !command.is_broadcast())
        })
    }

    #[inline]
    fn conditions(&self) -> u16 {
        self.conditions
    }

    #[inline]
    fn load(&mut self, command: Command, data: &mut [u16]) {
        if let Some(code) = command.mode_code() {
            data.fill(if code == ModeCode::TransmitVector {
                self.vector_word
            } else {
                self.built_in_test_word
            });
        } else if let Some(slot) = self.ring(true, command.subaddress()).and_then(Ring::pop) {
            self.slots[slot].copy_padded(data);
        } else {
            data.fill(0);
            self.underruns = self.underruns.saturating_add(1);
        }
    }

    #[inline]
    fn finish(&mut self, message: &Handled<'_>) {
        if message.verdict != Verdict::Done || message.command.is_transmit() || message.command.is_mode() {
            return;
        }
        if let Some(slot) = self.ring(false, message.command.subaddress()).and_then(Ring::push) {
            let slot = &mut self.slots[slot];
            slot.clear();
            slot.extend(message.data);
        } else {
            self.overflows = self.overflows.saturating_add(1);
        }
    }
}
