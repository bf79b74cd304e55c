//! One sender's transmission.

use serde::{Deserialize, Serialize};

use super::timing::{BIT, FAIL_SAFE, WORD};
use super::word::{BusId, Flaw, SyncKind, Word};
use super::words::Words;
use crate::time::Time;

/// The longest burst: 960 µs, well past any fail-safe. Longer traffic is several contiguous bursts.
pub const MAX_BURST_WORDS: usize = 48;

/// What sets a word apart from valid, contiguous data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Mark {
    index: u8,
    sync: SyncKind,
    flaw: Option<Flaw>,
    idle_nanos: u16,
}

impl Mark {
    #[inline]
    fn idle(self) -> Time {
        Time::from_nanos(self.idle_nanos.into())
    }

    #[inline]
    fn word(self, bits: u16) -> Word {
        Word { bits, sync: self.sync, flaw: self.flaw }
    }

    #[inline]
    fn duration(self) -> Time {
        match self.flaw {
            Some(Flaw::BitCount(extra)) => BIT * (20 + i64::from(extra)).max(1) as u64,
            _ => WORD,
        }
    }
}

/// The words that one sender puts on one bus, from `start` on.
///
/// Nearly all words are valid data, so only the others are marked, and listeners take the runs between
/// them whole. Words past [`MAX_BURST_WORDS`] are cut off, as a transmitter's fail-safe would.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Burst {
    pub bus: BusId,
    pub start: Time,
    duration: Time,
    bits: Words<MAX_BURST_WORDS>,
    /// In word order.
    marks: heapless::Vec<Mark, MAX_BURST_WORDS>,
}

/// A stretch of a burst, with its time on the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece<'a> {
    pub start: Time,
    pub end: Time,
    /// The first word. If `bits` holds more, all are valid, contiguous data.
    pub word: Word,
    pub bits: &'a [u16],
}

impl Burst {
    /// The longest that the wire can be idle within a burst.
    pub const MAX_IDLE: Time = Time::from_nanos(u16::MAX as u64);

    pub fn new(bus: BusId, start: Time) -> Self {
        Self { bus, start, ..Self::default() }
    }

    /// Empties the burst for reuse.
    #[inline]
    pub fn restart(&mut self, bus: BusId, start: Time) {
        (self.bus, self.start, self.duration) = (bus, start, Time::ZERO);
        self.bits.clear();
        self.marks.clear();
    }

    #[inline]
    pub fn end(&self) -> Time {
        self.start + self.duration
    }

    /// Whether its marks and its duration fit its words. Ask this of one that was deserialised.
    pub fn is_sound(&self) -> bool {
        self.marks.is_sorted_by(|a, b| a.index < b.index)
            && self.marks.last().is_none_or(|mark| usize::from(mark.index) < self.bits.len())
            && self.duration == self.measured()
    }

    /// Every word's 16 bits.
    #[inline]
    pub fn bits(&self) -> &[u16] {
        &self.bits
    }

    pub fn word(&self, index: usize) -> Option<Word> {
        let bits = *self.bits.get(index)?;
        Some(self.mark_of(index).map_or(Word::data(bits), |at| self.marks[at].word(bits)))
    }

    #[inline]
    pub fn push(&mut self, word: impl Into<Word>) {
        let word = word.into();
        let mark = Mark { index: self.bits.len() as u8, sync: word.sync, flaw: word.flaw, idle_nanos: 0 };
        let [bits] = self.bits.grow(1) else { return };
        *bits = word.bits;
        self.duration += mark.duration();
        if !word.is_valid_data() {
            self.marks.push(mark).expect("there is room for a mark on every word");
        }
    }

    #[inline]
    pub fn push_data(&mut self, data: &[u16]) {
        self.duration += WORD * self.bits.extend(data) as u64;
    }

    /// Appends `count` data words, which the caller must overwrite.
    #[inline]
    pub(super) fn grow(&mut self, count: usize) -> &mut [u16] {
        let room = self.bits.grow(count);
        self.duration += WORD * room.len() as u64;
        room
    }

    /// Changes word `index`. Returns whether there is one.
    pub fn edit(&mut self, index: usize, change: impl FnOnce(Word) -> Word) -> bool {
        let Some(word) = self.word(index).map(change) else { return false };
        self.bits[index] = word.bits;
        self.edit_mark(index, |mark| (mark.sync, mark.flaw) = (word.sync, word.flaw));
        true
    }

    /// Leaves the wire idle before word `index`, for at most [`Self::MAX_IDLE`]. Returns whether there is
    /// such a word.
    pub fn delay(&mut self, index: usize, idle: Time) -> bool {
        let exists = index < self.bits.len();
        if exists {
            self.edit_mark(index, |mark| mark.idle_nanos = idle.min(Self::MAX_IDLE).as_nanos() as u16);
        }
        exists
    }

    pub fn truncate(&mut self, words: usize) {
        self.bits.truncate(words);
        self.marks.retain(|mark| usize::from(mark.index) < words);
        self.measure();
    }

    /// Ends the burst at `at`. A word that is then under way is left short of bits.
    pub fn cut(&mut self, at: Time) {
        let (mut whole, mut partial_bits) = (0, 0);
        for piece in self.pieces() {
            if piece.end <= at {
                whole += piece.bits.len();
                continue;
            }
            let sent = (at - piece.start).as_nanos() / BIT.as_nanos();
            let words = (sent / 20).min(piece.bits.len() as u64 - 1);
            whole += words as usize;
            partial_bits = (sent - words * 20) as i16;
            break;
        }
        self.truncate(whole + usize::from(partial_bits > 0));
        self.edit(whole, |word| word.with_flaw(Flaw::BitCount((partial_bits - 20) as i8)));
    }

    /// Adds zeros until the transmitter's fail-safe cuts them off.
    pub(super) fn run_on(&mut self) {
        self.grow(MAX_BURST_WORDS).fill(0);
        self.cut(self.start + FAIL_SAFE);
    }

    /// The burst in order: each marked word alone, and each run of plain data whole.
    #[inline]
    pub fn pieces(&self) -> impl Iterator<Item = Piece<'_>> {
        let (mut index, mut end, mut marks, all) = (0, self.start, self.marks.as_slice(), self.bits());
        core::iter::from_fn(move || {
            let first = *all.get(index)?;
            let (word, start, count, duration) = match marks.first() {
                Some(&mark) if usize::from(mark.index) == index => {
                    marks = &marks[1..];
                    (mark.word(first), end + mark.idle(), 1, mark.duration())
                }
                next => {
                    let count = next.map_or(all.len(), |mark| mark.index.into()) - index;
                    (Word::data(first), end, count, WORD * count as u64)
                }
            };
            let bits = &all[index..index + count];
            (index, end) = (index + count, start + duration);
            Some(Piece { start, end, word, bits })
        })
    }

    /// A bit for each address that a valid command or status word here carries, and when the last such
    /// word ends (the first word, if there is none).
    #[inline]
    pub(super) fn addresses(&self) -> (u32, Time) {
        let (mut addresses, mut end, mut excess) = (0, self.start + WORD, self.start);
        for (marked, mark) in self.marks.iter().enumerate() {
            excess += mark.idle() + mark.duration();
            if mark.word(0).is_valid_command() {
                let index = usize::from(mark.index);
                addresses |= 1 << (self.bits[index] >> 11);
                end = excess + WORD * (index - marked) as u64;
            }
        }
        (addresses, end)
    }

    fn mark_of(&self, index: usize) -> Result<usize, usize> {
        self.marks.binary_search_by_key(&index, |mark| mark.index.into())
    }

    fn edit_mark(&mut self, index: usize, change: impl FnOnce(&mut Mark)) {
        let at = self.mark_of(index).unwrap_or_else(|at| {
            let plain = Mark { index: index as u8, sync: SyncKind::Data, flaw: None, idle_nanos: 0 };
            self.marks.insert(at, plain).expect("there is room for a mark on every word");
            at
        });
        change(&mut self.marks[at]);
        self.measure();
    }

    fn measure(&mut self) {
        self.duration = self.measured();
    }

    fn measured(&self) -> Time {
        let plain = WORD * (self.bits.len() - self.marks.len()) as u64;
        self.marks.iter().fold(plain, |sum, mark| sum + mark.idle() + mark.duration())
    }
}
