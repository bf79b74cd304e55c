//! Holding simulated time to the wall clock.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;

use crate::stopwatch::Stopwatch;
use crate::{Failure, Kernel, Time};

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

/// How late an instant of a paced run may begin before that counts as an overrun, and what follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tolerance {
    pub lateness: Duration,
    pub on_overrun: OnOverrun,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnOverrun {
    #[default]
    CatchUp,
    Stop,
}

impl Default for Tolerance {
    fn default() -> Self {
        Self { lateness: Duration::from_millis(1), on_overrun: OnOverrun::CatchUp }
    }
}

/// How long after their wall-clock time the instants of a paced run began.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lateness {
    pub p50: Duration,
    pub p99: Duration,
    pub max: Duration,
    /// How often the run fell behind by more than its tolerance, by who took the most time; worst first.
    pub overruns: Vec<(String, u64)>,
}

/// Sleeps end late, so the last stretch before a deadline is spent polling the clock.
const POLLED: Duration = Duration::from_micros(170);
/// Enough time before a deadline to look after the links.
const SPARE: Duration = Duration::from_micros(15);

pub(crate) struct Pacer {
    /// The moment at which the bench was at `origin`.
    start: Instant,
    origin: Time,
    factor: f64,
    tolerance: Tolerance,
    lateness: Option<Histogram<u64>>,
    is_behind: bool,
    overruns: BTreeMap<String, u64>,
}

impl Pacer {
    pub fn new(tolerance: Tolerance) -> Self {
        let (start, origin, overruns) = (Instant::now(), Time::ZERO, BTreeMap::new());
        Self { start, origin, factor: 1.0, tolerance, lateness: None, is_behind: false, overruns }
    }

    /// Ties the kernel's present time to the present moment.
    pub fn anchor(&mut self, speed: Speed, kernel: &mut Kernel) {
        let Speed::Factor(factor) = speed else { return kernel.stopwatch = None };
        self.lateness.get_or_insert_with(|| {
            // Linux otherwise ends each sleep up to 50 µs later still. Failing costs only that.
            #[cfg(target_os = "linux")]
            let _ = rustix::thread::set_current_timer_slack(std::num::NonZero::new(1));
            Histogram::new_with_bounds(1, Time::from_secs(86_400).as_nanos(), 3)
                .expect("the bounds are constants")
        });
        (self.start, self.origin, self.factor, self.is_behind) =
            (Instant::now(), kernel.now(), factor, false);
        kernel
            .stopwatch
            .get_or_insert_with(|| Box::new(Stopwatch::new(kernel.models.len())))
            .restart(self.start);
    }

    /// Runs the next instant when it is due, or returns earlier if the thread is unparked.
    pub fn step(&mut self, kernel: &mut Kernel, end: Time) -> Result<(), Failure> {
        let time = kernel.next_due().min(end);
        let due = Duration::from_secs_f64((time - self.origin).as_secs_f64() / self.factor);
        if due > self.start.elapsed() + SPARE {
            kernel.poll()?;
        }
        if let Some(ahead) = due.checked_sub(self.start.elapsed()) {
            if let Some(stopwatch) = &mut kernel.stopwatch {
                stopwatch.restart(Instant::now() + ahead.min(Duration::from_secs(1)));
            }
            if let Some(sleep) = ahead.checked_sub(POLLED) {
                std::thread::park_timeout(sleep);
            }
            let reached = self.start.elapsed();
            if due > reached + POLLED {
                let reached = time
                    .min(self.origin + Time::from_nanos((reached.as_nanos() as f64 * self.factor) as u64));
                return kernel.run(reached, reached);
            }
        }
        let late = loop {
            match self.start.elapsed().checked_sub(due) {
                Some(late) => break late,
                None => std::hint::spin_loop(),
            }
        };
        self.judge(late, kernel)?;
        kernel.run((time + Time::from_nanos(1)).min(end), time)
    }

    fn judge(&mut self, late: Duration, kernel: &mut Kernel) -> Result<(), Failure> {
        if let Some(lateness) = &mut self.lateness {
            lateness.saturating_record(late.as_nanos() as u64);
        }
        let was_behind = std::mem::replace(&mut self.is_behind, late > self.tolerance.lateness);
        if was_behind || !self.is_behind {
            return Ok(());
        }
        let culprit = kernel.slowest();
        *self.overruns.entry(culprit.clone()).or_default() += 1;
        match self.tolerance.on_overrun {
            OnOverrun::CatchUp => Ok(()),
            OnOverrun::Stop => {
                kernel.give_up(format!("the run is {late:.1?} late; most time went to {culprit}"))
            }
        }
    }

    pub fn lateness(&self) -> Option<Lateness> {
        let histogram = self.lateness.as_ref()?;
        let at = |quantile| Duration::from_nanos(histogram.value_at_quantile(quantile));
        let mut overruns: Vec<_> = self.overruns.clone().into_iter().collect();
        overruns.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        Some(Lateness { p50: at(0.5), p99: at(0.99), max: at(1.0), overruns })
    }
}
