//! A message kept for comparison, and the ways in which two can differ.

use flatsat_core::mil1553::{BusId, Record};
use flatsat_core::time::Time;
use serde::Serialize;

use super::{Options, Signals};
use crate::chapter10::{Message, NANOS_PER_TICK, seconds};
use crate::dump::describe;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Time,
    Words,
    Bus,
    Errors,
    ResponseTime,
    /// Only in the first recording.
    Missing,
    /// Only in the second.
    Extra,
}

impl Kind {
    pub const ALL: [Self; 7] =
        [Self::Time, Self::Words, Self::Bus, Self::Errors, Self::ResponseTime, Self::Missing, Self::Extra];

    pub fn name(self) -> &'static str {
        ["time", "words", "bus", "errors", "response time", "missing", "extra"][self as usize]
    }

    pub(super) fn bit(self) -> u8 {
        1 << self as u8
    }
}

#[derive(Clone, Default)]
pub(super) struct Entry {
    pub time: i64,
    channel: u16,
    block_status: u16,
    gap_word: u16,
    words: Vec<u16>,
}

/// A message of a report.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Shown {
    pub time_s: f64,
    pub channel: u16,
    pub bus: BusId,
    pub message: String,
    pub words: String,
    pub errors: String,
    pub gaps_us: [f64; 2],
}

impl Entry {
    pub fn new(message: &Message<'_>) -> Self {
        let mut entry = Self::default();
        entry.set(message);
        entry
    }

    #[inline]
    pub fn set(&mut self, message: &Message<'_>) {
        (self.time, self.channel) = (message.time, message.channel);
        (self.block_status, self.gap_word) = (message.block_status, message.gap_word);
        message.record(&mut self.words);
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>() + 2 * self.words.len()
    }

    #[inline]
    fn record(&self) -> Record<'_> {
        Record::from_block_status(Time::ZERO, self.block_status, self.gap_word, &self.words)
    }

    pub fn has_command_of(&self, other: &Self) -> bool {
        self.words.first() == other.words.first()
    }

    pub fn shown(&self) -> Shown {
        let record = self.record();
        let (message, [(_, words), (_, errors)]) = describe(&record);
        let gaps_us = record.gaps.map(|gap| gap.as_nanos() as f64 / 1e3);
        Shown {
            time_s: seconds(self.time),
            channel: self.channel,
            bus: record.bus,
            message,
            words,
            errors,
            gaps_us,
        }
    }
}

/// What counts as a difference.
pub(super) struct Rules<'a> {
    /// In ticks.
    pub time_tolerance: u64,
    response_tolerance: u64,
    /// A bit for each kind that is not ignored.
    pub heeded: u8,
    signals: Option<&'a dyn Signals>,
}

/// Whether only data words can differ.
fn same_frame(a: &Record<'_>, b: &Record<'_>) -> bool {
    let frame = |record: &Record<'_>| {
        record
            .parts()
            .map(|it| (it.command, it.transmit_command, it.status, it.receiver_status, it.data.len()))
    };
    frame(a) == frame(b)
}

impl<'a> Rules<'a> {
    pub fn new(options: &Options<'a>) -> Self {
        Self {
            time_tolerance: options.time_tolerance.as_nanos() / NANOS_PER_TICK,
            response_tolerance: options.response_tolerance.as_nanos(),
            heeded: options.ignore.iter().fold(u8::MAX, |bits, kind| bits & !kind.bit()),
            signals: options.signals,
        }
    }

    /// The usual case, which needs no copy.
    #[inline]
    pub fn plainly_equal(&self, a: &Message<'_>, b: &Message<'_>) -> bool {
        a.time.abs_diff(b.time) <= self.time_tolerance
            && (a.block_status, a.gap_word) == (b.block_status, b.gap_word)
            && a.words.as_flattened() == b.words.as_flattened()
    }

    #[inline]
    pub fn equal(&self, a: &Entry, b: &Entry) -> bool {
        let in_time = a.time.abs_diff(b.time) <= self.time_tolerance || self.heeded & Kind::Time.bit() == 0;
        in_time && a.has_command_of(b) && self.differences(a, b) == 0
    }

    /// A bit for each kind.
    pub fn differences(&self, a: &Entry, b: &Entry) -> u8 {
        let (x, y) = (a.record(), b.record());
        let tolerated = || self.signals.is_some_and(|signals| same_frame(&x, &y) && signals.agree(&x, &y));
        let late = |index: usize| {
            x.gaps[index].as_nanos().abs_diff(y.gaps[index].as_nanos()) > self.response_tolerance
        };
        let found = [
            (Kind::Time, a.time.abs_diff(b.time) > self.time_tolerance),
            (Kind::Words, x.rt_to_rt != y.rt_to_rt || x.words != y.words && !tolerated()),
            (Kind::Bus, x.bus != y.bus),
            (Kind::Errors, x.errors != y.errors),
            (Kind::ResponseTime, late(0) || late(1)),
        ];
        found.iter().fold(0, |bits, &(kind, differs)| bits | (kind.bit() * u8::from(differs))) & self.heeded
    }

    pub fn explain(&self, a: &Entry, b: &Entry) -> Vec<String> {
        let (x, y) = (a.record(), b.record());
        self.signals.filter(|_| same_frame(&x, &y)).map_or_else(Vec::new, |signals| signals.explain(&x, &y))
    }
}
