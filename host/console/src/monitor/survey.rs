//! Counts, and the load over time, in bounded memory.

use std::collections::{BTreeSet, VecDeque};

use flatsat_core::mil1553::BusId;
use flatsat_record::chapter10::{Message, seconds};
use serde::Serialize;
use serde_json::{Value, json};

/// Past this many, neighbours are joined.
const MAX_BINS: i64 = 512;
/// The narrowest bin is 2^13 ticks, or 0.8 ms: more than the longest legal message.
const MIN_SHIFT: u32 = 13;

#[derive(Clone, Copy, Default, Serialize)]
pub struct Counts {
    pub messages: u64,
    pub errors: u64,
    pub bus_b: u64,
    pub retries: u64,
}

#[derive(Clone, Copy, Default)]
struct Bin {
    /// Ticks: on bus A, on bus B, and those whose messages were not shown.
    busy: [u64; 2],
    unseen: u64,
    errors: u64,
    /// The first row at or after its start.
    row: u64,
}

#[derive(Clone, Default)]
pub struct Survey {
    pub counts: Counts,
    channels: BTreeSet<u16>,
    bins: VecDeque<Bin>,
    /// The time of the first bin, in bins.
    first: i64,
    doublings: u32,
    /// When the latest message ended.
    end: i64,
}

impl Survey {
    /// `row` is the number of the next row. A time before the first message's counts as that.
    #[inline]
    pub fn add(&mut self, message: &Message<'_>, time: i64, is_retry: bool, row: u64) {
        let (record, ticks) = (message.record_without_words(), message.busy_ticks());
        let (errors, on_b) = (u64::from(record.errors.any()), record.bus == BusId::B);
        self.counts.messages += 1;
        self.counts.errors += errors;
        self.counts.bus_b += u64::from(on_b);
        self.counts.retries += u64::from(is_retry);
        self.channels.insert(message.channel);
        self.bin(time, row).errors += errors;
        self.cover(time, time + ticks as i64, row + 1, |bin| &mut bin.busy[usize::from(on_b)]);
    }

    /// Notes that the messages from the latest one up to `time` were not shown.
    pub fn skip_to(&mut self, time: i64, errors: u64, row: u64) {
        if !self.bins.is_empty() {
            self.cover(self.end, time, row, |bin| &mut bin.unseen);
        }
        self.bin(time, row).errors += errors;
    }

    /// Begins the timeline anew, as when time has gone back.
    pub fn restart(&mut self) {
        (self.bins, self.doublings) = Default::default();
    }

    pub fn forget_before_row(&mut self, row: u64) {
        while self.bins.get(1).is_some_and(|second| second.row < row) {
            self.bins.pop_front();
            self.first += 1;
        }
    }

    pub fn channels(&self) -> impl Iterator<Item = u16> {
        self.channels.iter().copied()
    }

    fn shift(&self) -> u32 {
        MIN_SHIFT + self.doublings
    }

    /// Shares a stretch of time out among its bins.
    #[inline]
    fn cover(&mut self, mut from: i64, to: i64, row: u64, sum: impl Fn(&mut Bin) -> &mut u64) {
        self.bin(to, row);
        self.end = self.end.max(to);
        while from < to {
            let next = to.min(((from >> self.shift()) + 1) << self.shift());
            *sum(self.bin(from, row)) += (next - from) as u64;
            from = next.max(to.min(self.first << self.shift()));
        }
    }

    #[inline]
    fn bin(&mut self, time: i64, row: u64) -> &mut Bin {
        if self.bins.is_empty() {
            (self.first, self.end) = (time >> self.shift(), time);
        }
        while (time >> self.shift()) - self.first >= MAX_BINS {
            self.widen();
        }
        let index = ((time >> self.shift()) - self.first).max(0) as usize;
        if index >= self.bins.len() {
            self.bins.resize(index + 1, Bin { row, ..Bin::default() });
        }
        &mut self.bins[index]
    }

    #[cold]
    fn widen(&mut self) {
        for (place, bin) in (self.first..).zip(std::mem::take(&mut self.bins)) {
            match self.bins.back_mut().filter(|_| place & 1 == 1) {
                Some(left) => {
                    left.busy = [0, 1].map(|side| left.busy[side] + bin.busy[side]);
                    left.unseen += bin.unseen;
                    left.errors += bin.errors;
                }
                None => self.bins.push_back(bin),
            }
        }
        self.first >>= 1;
        self.doublings += 1;
    }

    /// Each bin is `[load of A, load of B, errors, row]`. A load is the mean of the channels, over the time
    /// that was seen, and null where none was.
    pub fn timeline(&self) -> Value {
        let width = 1 << self.shift();
        let bins = (self.first..).zip(&self.bins).map(|(place, bin)| {
            let seen = (self.end - place * width).clamp(0, width) as u64;
            let seen = seen.saturating_sub(bin.unseen) as f64 * self.channels.len() as f64;
            let [a, b] = bin.busy.map(|busy| (seen > 0.0).then(|| (1e4 * busy as f64 / seen).round() / 1e4));
            json!([a, b, bin.errors, bin.row])
        });
        json!({"start": seconds(self.first * width), "width": seconds(width), "bins": bins.collect::<Value>()})
    }
}
