//! Decides which messages of two paired channels belong together.

use std::collections::VecDeque;

use super::entry::{Entry, Kind, Rules};
use super::report::{Difference, Report};
use crate::chapter10::Message;

/// How many messages of a channel are searched for a partner.
const WINDOW: usize = 64;

#[derive(Default)]
pub(super) struct Lane {
    /// Each recording's messages that have no verdict yet.
    waiting: [VecDeque<Entry>; 2],
    pub bytes: usize,
    /// The last two messages that were equal, if nothing has differed since.
    context: [Entry; 2],
    equal_run: usize,
    /// How much later the second recording was at the last pair.
    skew: i64,
}

impl Lane {
    pub fn is_idle(&self) -> bool {
        self.bytes == 0
    }

    /// Notes a message that both recordings have.
    #[inline]
    pub fn pass(&mut self, message: &Message<'_>) {
        self.context[self.equal_run % 2].set(message);
        self.equal_run += 1;
        self.skew = 0;
    }

    pub fn push(&mut self, side: usize, entry: Entry) {
        self.bytes += entry.bytes();
        self.waiting[side].push_back(entry);
    }

    /// Gives every verdict that is certain, and more until at most `keep` bytes are waiting.
    pub fn settle(&mut self, keep: usize, rules: &Rules<'_>, report: &mut Report) {
        loop {
            let [a, b] = &self.waiting;
            let alone = match (a.front(), b.front()) {
                (Some(x), Some(y)) if rules.equal(x, y) => None,
                _ if self.bytes <= keep && a.len().min(b.len()) <= WINDOW => return,
                (Some(_), Some(_)) => self.side_without_partner(rules),
                (x, _) => Some(usize::from(x.is_none())),
            };
            let [x, y] = [0, 1]
                .map(|side| (alone != Some(1 - side)).then(|| self.waiting[side].pop_front()).flatten());
            self.bytes -= x.iter().chain(&y).map(Entry::bytes).sum::<usize>();
            self.judge(x, y, rules, report);
        }
    }

    /// Which of two unequal first messages has no partner, unless they belong together.
    fn side_without_partner(&self, rules: &Rules<'_>) -> Option<usize> {
        let [a, b] = &self.waiting;
        let (x, y) = (&a[0], &b[0]);
        let lag = y.time.saturating_sub(x.time).saturating_sub(self.skew);
        let on_time = lag.unsigned_abs().min(x.time.abs_diff(y.time)) <= rules.time_tolerance;
        let equal = |i: usize, j: usize| a.get(i).zip(b.get(j)).is_some_and(|(x, y)| rules.equal(x, y));
        if equal(1, 1) && (on_time || x.has_command_of(y)) {
            return None;
        }
        let skipped = |count| [equal(count, 0), equal(0, count)].iter().position(|&found| found);
        if let Some(side) = (1..=WINDOW).find_map(skipped) {
            return Some(side);
        }
        if on_time {
            return None;
        }
        // Nothing nearby is equal, so time decides: the earlier one is alone if a later one fits better.
        let earlier = usize::from(lag < 0);
        let (own, other) = (&self.waiting[earlier], &self.waiting[1 - earlier][0]);
        let same_content = |entry| rules.differences(entry, other) & !Kind::Time.bit() == 0;
        let after = |entry: &Entry| entry.time.abs_diff(own[0].time);
        let nearer = own.iter().take(WINDOW + 1).skip(1).take_while(|it| after(it) / 2 < lag.unsigned_abs());
        let mut rivals = nearer.filter(|entry| entry.has_command_of(other));
        let outside_window = own.get(WINDOW).is_some_and(|last| after(last) < lag.unsigned_abs());
        let alone = !x.has_command_of(y)
            || outside_window
            || rivals.any(|rival| same_content(rival) || !same_content(&own[0]));
        alone.then_some(earlier)
    }

    fn judge(&mut self, a: Option<Entry>, b: Option<Entry>, rules: &Rules<'_>, report: &mut Report) {
        let (kinds, time) = match (&a, &b) {
            (Some(x), Some(y)) => {
                self.skew = y.time.saturating_sub(x.time);
                (rules.differences(x, y), x.time)
            }
            (Some(x), None) => (Kind::Missing.bit() & rules.heeded, x.time),
            (None, Some(y)) => (Kind::Extra.bit() & rules.heeded, y.time),
            (None, None) => return,
        };
        if kinds == 0 {
            if let Some((x, _)) = a.zip(b) {
                self.context[self.equal_run % 2] = x;
                self.equal_run += 1;
                report.equal_messages += 1;
            }
            return;
        }
        let run = std::mem::take(&mut self.equal_run);
        report.note(kinds, time, |kinds, time_s| Difference {
            kinds,
            time_s,
            before: (run.saturating_sub(2)..run).map(|index| self.context[index % 2].shown()).collect(),
            a: a.as_ref().map(Entry::shown),
            b: b.as_ref().map(Entry::shown),
            signals: a.as_ref().zip(b.as_ref()).map_or_else(Vec::new, |(x, y)| rules.explain(x, y)),
        });
    }
}
