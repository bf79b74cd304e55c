//! Holding simulated time to the wall clock.

use std::str::FromStr;
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;

use crate::Time;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Speed {
    #[default]
    Max,
    /// Simulated seconds per second of wall time.
    Factor(f64),
}

impl FromStr for Speed {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "max" => Ok(Self::Max),
            factor => match factor.parse() {
                Ok(factor) if (1e-6..=1e9).contains(&factor) => Ok(Self::Factor(factor)),
                _ => Err(format!(
                    "{text:?} is not a speed: write \"max\" or a factor from 1e-6 to 1e9, such as 1"
                )),
            },
        }
    }
}

/// How long after their wall-clock time the instants of a paced run began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lateness {
    pub p50: Duration,
    pub p99: Duration,
    pub max: Duration,
}

/// Sleeps end late, so the last stretch before a deadline is spent polling the clock.
const POLLED: Duration = Duration::from_micros(180);

pub(crate) struct Pacer {
    start: Instant,
    factor: f64,
    lateness: Histogram<u64>,
}

impl Pacer {
    pub fn new(factor: f64) -> Self {
        let day = Time::from_secs(86_400).as_nanos();
        let lateness = Histogram::new_with_bounds(1, day, 3).expect("the bounds are constants");
        Self { start: Instant::now(), factor, lateness }
    }

    fn wall_time(&self, time: Time) -> Duration {
        Duration::from_secs_f64(time.as_secs_f64() / self.factor)
    }

    /// The simulated time that the wall clock has reached.
    pub fn reached(&self) -> Time {
        Time::from_nanos((self.start.elapsed().as_nanos() as f64 * self.factor) as u64)
    }

    /// Whether there is time to sleep before `time`.
    pub fn is_ahead_of(&self, time: Time) -> bool {
        self.wall_time(time) > self.start.elapsed() + POLLED
    }

    /// Waits until `time` is due and says so, or returns false earlier, when the thread is unparked.
    pub fn wait_for(&mut self, time: Time) -> bool {
        let due = self.wall_time(time);
        if let Some(sleep) = due.checked_sub(self.start.elapsed() + POLLED) {
            std::thread::park_timeout(sleep);
            if self.is_ahead_of(time) {
                return false;
            }
        }
        loop {
            if let Some(late) = self.start.elapsed().checked_sub(due) {
                self.lateness.saturating_record(late.as_nanos() as u64);
                return true;
            }
            std::hint::spin_loop();
        }
    }

    pub fn lateness(&self) -> Lateness {
        let at = |quantile| Duration::from_nanos(self.lateness.value_at_quantile(quantile));
        Lateness { p50: at(0.5), p99: at(0.99), max: at(1.0) }
    }
}
