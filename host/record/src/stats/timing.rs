//! How often each kind of message comes, how evenly, and how soon it is answered.

use std::fmt;

use flatsat_core::mil1553::{Errors, Record};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::chapter10::Message;
use crate::dump::describe;

/// Further kinds are only counted.
const MAX_KINDS: usize = 16 * 1024;
const TICKS_PER_MICROSECOND: f64 = 10.0;

/// Times in microseconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Range {
    pub min: f64,
    pub mean: f64,
    pub max: f64,
}

/// Times in ticks, summed as distances from the first so that a small spread is not lost in rounding.
#[derive(Clone, Copy, Default)]
struct Samples {
    count: u64,
    first: i64,
    min: i64,
    max: i64,
    sum: f64,
    squares: f64,
}

impl Samples {
    #[inline]
    fn add(&mut self, ticks: i64) {
        if self.count == 0 {
            (self.first, self.min, self.max) = (ticks, ticks, ticks);
        }
        let distance = (ticks - self.first) as f64;
        self.count += 1;
        (self.min, self.max) = (self.min.min(ticks), self.max.max(ticks));
        self.sum += distance;
        self.squares += distance * distance;
    }

    fn range(&self) -> Option<Range> {
        let mean = self.first as f64 + self.sum / self.count as f64;
        let [min, mean, max] = [self.min as f64, mean, self.max as f64].map(|it| it / TICKS_PER_MICROSECOND);
        (self.count > 0).then_some(Range { min, mean, max })
    }

    fn deviation(&self) -> Option<f64> {
        let count = self.count as f64;
        let variance = self.squares / count - (self.sum / count).powi(2);
        (self.count > 1).then(|| variance.max(0.0).sqrt() / TICKS_PER_MICROSECOND)
    }
}

/// The messages of one channel that have the same command words.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MessageStats {
    pub channel: u16,
    /// As `bus dump` shows it, such as `RT-BC 09-T-03-26`.
    pub name: String,
    /// In hexadecimal.
    pub commands: String,
    pub messages: u64,
    pub errors: u64,
    pub rate_hz: Option<f64>,
    pub interval_us: Option<Range>,
    /// The standard deviation of the intervals.
    pub jitter_us: Option<f64>,
    pub response_us: Option<Range>,
    pub receiver_response_us: Option<Range>,
}

#[derive(Default)]
struct Series {
    messages: u64,
    errors: u64,
    last: i64,
    intervals: Samples,
    responses: [Samples; 2],
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Key {
    channel: u16,
    command: u16,
    transmit_command: Option<u16>,
}

#[derive(Default)]
pub(super) struct Timing {
    series: FxHashMap<Key, Series>,
    pub unlisted: u64,
}

impl Timing {
    #[inline]
    pub fn add(&mut self, message: &Message<'_>, record: &Record<'_>) {
        let word = |index: usize| message.words.get(index).map(|&word| u16::from_le_bytes(word));
        let Some(command) = word(0) else { return self.unlisted += 1 };
        let key =
            Key { channel: message.channel, command, transmit_command: word(1).filter(|_| record.rt_to_rt) };
        if self.series.len() >= MAX_KINDS && !self.series.contains_key(&key) {
            return self.unlisted += 1;
        }
        let series = self.series.entry(key).or_default();
        // Time goes back where two recordings were joined.
        if series.messages > 0 && message.time >= series.last {
            series.intervals.add(message.time.saturating_sub(series.last));
        }
        series.messages += 1;
        series.last = message.time;
        series.errors += u64::from(record.errors.any());
        if record.errors == Errors::NONE {
            for (samples, gap) in series.responses.iter_mut().zip(message.response_ticks()) {
                if gap > 0 {
                    samples.add(gap.into());
                }
            }
        }
    }

    pub fn list(&self) -> Vec<MessageStats> {
        let mut all: Vec<_> = self.series.iter().collect();
        all.sort_unstable_by_key(|(key, _)| **key);
        let summarise = |(key, series): (&Key, &Series)| {
            let words: Vec<_> = [key.command].into_iter().chain(key.transmit_command).collect();
            let record = Record { words: &words, rt_to_rt: words.len() > 1, ..Record::default() };
            let (name, [(_, commands), _]) = describe(&record);
            let interval_us = series.intervals.range();
            MessageStats {
                channel: key.channel,
                name,
                commands,
                messages: series.messages,
                errors: series.errors,
                rate_hz: interval_us.filter(|it| it.mean > 0.0).map(|it| 1e6 / it.mean),
                interval_us,
                jitter_us: series.intervals.deviation(),
                response_us: series.responses[0].range(),
                receiver_response_us: series.responses[1].range(),
            }
        };
        all.into_iter().map(summarise).collect()
    }
}

impl MessageStats {
    pub(super) const HEADING: &str = "channel  message                          messages   errors     rate_hz   \
        jitter_us  response_us (min mean max)";
}

impl fmt::Display for MessageStats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { channel, name, messages, errors, .. } = self;
        let [rate, jitter] = [(self.rate_hz, 3), (self.jitter_us, 1)]
            .map(|(value, decimals)| value.map_or("-".into(), |value| format!("{value:.decimals$}")));
        write!(f, "{channel:>7}  {name:<29} {messages:>11} {errors:>8} {rate:>11} {jitter:>11}")?;
        let mut responses = self.response_us.iter().chain(&self.receiver_response_us);
        responses.try_for_each(|Range { min, mean, max }| write!(f, "  {min:>4.1} {mean:>4.1} {max:>4.1}"))
    }
}
