//! The 16-bit time tag counter, computed from the time.

use flatsat_kernel::Time;
use serde::{Deserialize, Serialize};

/// The code of the step at which only the test clock counts.
pub const TEST_STEP: u16 = 6;
pub const EXTERNAL_STEP: u16 = 7;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct TimeTag {
    /// Its value at `since`.
    value: u16,
    since: Time,
    /// From 0 for 64 µs to 5 for 2 µs, or [`TEST_STEP`].
    pub step: u16,
}

impl TimeTag {
    pub fn new(value: u16, since: Time, step: u16) -> Self {
        Self { value, since, step }
    }

    fn period(self) -> Option<Time> {
        (self.step < TEST_STEP).then(|| Time::from_micros(64 >> self.step))
    }

    pub fn at(self, now: Time) -> u16 {
        let steps = self.period().map_or(0, |period| (now - self.since).as_nanos() / period.as_nanos());
        self.value.wrapping_add(steps as u16)
    }

    /// When it first returns to zero.
    pub fn rollover(self) -> Time {
        self.period().map_or(Time::MAX, |period| self.since + period * (0x1_0000 - u64::from(self.value)))
    }
}
