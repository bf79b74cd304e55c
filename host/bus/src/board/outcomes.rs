//! The messages that a board has been handed, until the controller's model hears how they ended.

use std::collections::VecDeque;

use flatsat_core::mil1553::Outcome;
use flatsat_kernel::Time;
use flatsat_simfe_hal::messages::Traffic;

pub(super) struct Finished {
    pub tag: u32,
    pub succeeded: bool,
    pub retries: u8,
    pub record: Traffic,
}

impl Finished {
    pub fn outcome(&self) -> Outcome<'_> {
        let Self { tag, succeeded, retries, .. } = *self;
        Outcome { tag, succeeded, retries, record: self.record.record() }
    }
}

/// A board finishes messages in the order in which it got them.
#[derive(Default)]
pub(super) struct Outcomes {
    /// When each message's outcome is due, and its tag.
    expected: VecDeque<(Time, u32)>,
    /// Those of the first of them.
    arrived: VecDeque<Finished>,
    /// How many of the first have been counted as late.
    late: usize,
}

impl Outcomes {
    pub fn expect(&mut self, due: Time, tag: u32) {
        self.expected.push_back((due, tag));
    }

    /// Returns false if it is not the outcome of the next message.
    pub fn arrive(&mut self, finished: Finished) -> bool {
        let is_next = self.expected.get(self.arrived.len()).is_some_and(|&(_, tag)| tag == finished.tag);
        self.arrived.extend(is_next.then_some(finished));
        is_next
    }

    /// When the next outcome that is not already late is due.
    pub fn due(&self) -> Time {
        self.expected.get(self.late).map_or(Time::MAX, |&(due, _)| due)
    }

    /// Whether one is due that has neither arrived nor been counted as late.
    pub fn is_missing(&self, now: Time) -> bool {
        self.expected.get(self.late.max(self.arrived.len())).is_some_and(|&(due, _)| due <= now)
    }

    /// The next outcome, if it has arrived and is due.
    pub fn pop(&mut self, now: Time) -> Option<Finished> {
        self.expected.front().filter(|&&(due, _)| due <= now)?;
        let finished = self.arrived.pop_front()?;
        self.expected.pop_front();
        self.late = self.late.saturating_sub(1);
        Some(finished)
    }

    /// After all that are due have been popped: how many more are late.
    pub fn count_late(&mut self, now: Time) -> u64 {
        let more = self.expected.range(self.late..).take_while(|&&(due, _)| due <= now).count();
        self.late += more;
        more as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outcome_waits_for_its_time_and_a_late_one_is_counted_once() {
        let (mut outcomes, ms) = (Outcomes::default(), Time::from_millis);
        let finished = |tag| Finished { tag, succeeded: true, retries: 0, record: Traffic::default() };
        (1..=3).for_each(|tag| outcomes.expect(ms(tag.into()), tag));
        assert!(!outcomes.arrive(finished(2)) && outcomes.arrive(finished(1)));
        assert!(outcomes.pop(ms(0)).is_none() && !outcomes.is_missing(ms(1)));
        assert_eq!(outcomes.pop(ms(1)).map(|first| first.tag), Some(1));
        assert!(outcomes.is_missing(ms(2)));
        assert_eq!([outcomes.count_late(ms(2)), outcomes.count_late(ms(2))], [1, 0]);
        assert_eq!(outcomes.due(), ms(3));
        assert!(outcomes.arrive(finished(2)) && outcomes.pop(ms(2)).is_some());
        assert_eq!(outcomes.due(), ms(3));
    }
}
