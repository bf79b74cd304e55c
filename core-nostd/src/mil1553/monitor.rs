//! The bus monitor: bursts in, records out.

use serde::{Deserialize, Serialize};

use super::burst::{Burst, Piece};
use super::record::{Errors, Record};
use super::timing::{self, NO_RESPONSE_TIMEOUT};
use super::word::{BusId, Command, Flaw, Status, SyncKind, Word};
use super::words::Words;
use crate::time::Time;

/// The most words in a record. Further contiguous words are left out, under a word count error.
pub const MAX_RECORD_WORDS: usize = 100;

/// Groups words into messages as a passive listener must, by timing and by the command words alone.
///
/// Every word is recorded: one that fits no message opens a record of its own, as if it were a command. A
/// word on the other bus ends the message, so traffic that overlaps needs a monitor for each bus.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Monitor {
    timeout: Time,
    /// Empty between messages.
    words: Words<MAX_RECORD_WORDS>,
    start: Time,
    heard_until: Time,
    bus: BusId,
    errors: Errors,
    rt_to_rt: bool,
    gaps: [Time; 2],
    statuses_heard: u8,
    statuses_expected: u8,
    /// How many data words the current sender still owes; negative after too many.
    data_due: i32,
    /// Whether the last word was a status that needs no data after it.
    excused: bool,
}

impl Default for Monitor {
    fn default() -> Self {
        Self::new(NO_RESPONSE_TIMEOUT)
    }
}

impl Monitor {
    /// A monitor that waits `timeout` for each status word.
    pub fn new(timeout: Time) -> Self {
        Self {
            timeout,
            words: Words::new(),
            start: Time::ZERO,
            heard_until: Time::ZERO,
            bus: BusId::A,
            errors: Errors::NONE,
            rt_to_rt: false,
            gaps: [Time::ZERO; 2],
            statuses_heard: 0,
            statuses_expected: 0,
            data_due: 0,
            excused: false,
        }
    }

    /// Hears a burst. `emit` gets the earlier messages that it shows to be over.
    #[inline]
    pub fn hear(&mut self, burst: &Burst, emit: &mut impl FnMut(&Record<'_>)) {
        for piece in burst.pieces() {
            if !self.words.is_empty() && (burst.bus != self.bus || !self.continue_message(&piece)) {
                self.close(emit);
            }
            if self.words.is_empty() {
                self.open(burst.bus, &piece);
            }
            // The first word has been given its role, and any others are plain data.
            self.data_due = self.data_due.saturating_sub(piece.bits.len() as i32 - 1);
            self.excused &= piece.bits.len() == 1;
            self.words.extend(piece.bits);
            self.heard_until = piece.end;
        }
    }

    /// When the message in progress ends if nothing more is heard.
    #[inline]
    pub fn deadline(&self) -> Option<Time> {
        let waiting = self.status_due() || self.data_due > 0 && !self.excused;
        let wait = if waiting { timing::idle(self.timeout) } else { Time::ZERO };
        (!self.words.is_empty()).then(|| self.heard_until + wait)
    }

    /// Lets time pass with nothing heard up to and including `now`.
    #[inline]
    pub fn advance(&mut self, now: Time, emit: &mut impl FnMut(&Record<'_>)) {
        if self.deadline().is_some_and(|deadline| deadline <= now) {
            self.close(emit);
        }
    }

    #[inline]
    fn status_due(&self) -> bool {
        self.statuses_heard < self.statuses_expected
    }

    #[inline]
    fn open(&mut self, bus: BusId, piece: &Piece<'_>) {
        let command = Command(piece.word.bits);
        (self.start, self.bus, self.errors) = (piece.start, bus, Errors::NONE);
        (self.rt_to_rt, self.excused, self.gaps) = (false, false, [Time::ZERO; 2]);
        (self.statuses_heard, self.statuses_expected) = (0, u8::from(!command.is_broadcast()));
        self.data_due = if command.is_transmit() { 0 } else { command.data_words() as i32 };
        self.check(piece.word, SyncKind::Command);
    }

    /// Gives the piece's first word its role in the message. Returns false if it has none.
    #[inline]
    fn continue_message(&mut self, piece: &Piece<'_>) -> bool {
        let word = piece.word;
        let gap = timing::gap(self.heard_until, piece.start);
        if timing::is_contiguous(self.heard_until, piece.start) {
            if word.sync == SyncKind::Command
                && matches!(*self.words, [first] if Command(first).pairs_with(Command(word.bits)))
            {
                (self.rt_to_rt, self.data_due) = (true, 0);
                self.statuses_expected += 1;
                self.check(word, SyncKind::Command);
            } else {
                self.take_data(word);
            }
        } else if gap > self.timeout {
            return false;
        } else if self.data_due > 0 && word.sync == SyncKind::Data {
            self.errors |= Errors::FORMAT;
            self.take_data(word);
        } else if self.status_due() {
            self.take_status(word, gap);
        } else {
            return false;
        }
        true
    }

    #[inline]
    fn take_data(&mut self, word: Word) {
        (self.data_due, self.excused) = (self.data_due.saturating_sub(1), false);
        self.check(word, SyncKind::Data);
    }

    #[inline]
    fn take_status(&mut self, word: Word, gap: Time) {
        self.end_transmission();
        let command = Command(self.words[usize::from(self.rt_to_rt && self.statuses_heard == 0)]);
        let status = Status(word.bits);
        if status.address() != command.address() {
            self.errors |= Errors::FORMAT;
        }
        self.gaps[usize::from(self.statuses_heard)] = gap;
        self.statuses_heard += 1;
        self.data_due = if command.is_transmit() { command.data_words() as i32 } else { 0 };
        self.excused = status.has(Status::MESSAGE_ERROR | Status::BUSY);
        self.check(word, SyncKind::Command);
    }

    #[inline]
    fn check(&mut self, word: Word, expected: SyncKind) {
        match word.flaw {
            None => {}
            Some(Flaw::Sync(_)) => self.errors |= Errors::SYNC,
            Some(_) => self.errors |= Errors::INVALID_WORD,
        }
        if word.sync != expected {
            self.errors |= Errors::SYNC;
        }
    }

    #[inline]
    fn end_transmission(&mut self) {
        if self.data_due != 0 && !self.excused {
            self.errors |= Errors::WORD_COUNT;
        }
    }

    #[inline]
    fn close(&mut self, emit: &mut impl FnMut(&Record<'_>)) {
        self.end_transmission();
        if self.status_due() {
            self.errors |= Errors::TIMEOUT;
        }
        if self.errors.any() {
            self.errors |= Errors::MESSAGE;
        }
        let Self { start, bus, errors, rt_to_rt, gaps, .. } = *self;
        emit(&Record { start, bus, errors, rt_to_rt, gaps, words: &self.words });
        self.words.clear();
    }
}
