//! Takes a kernel through a whole run, free or paced, and lets another thread end it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::pacing::Pacer;
use crate::{Failure, Kernel, Lateness, Speed, Time, Tolerance};

/// How often a run looks up from its events.
const ATTENTION_PERIOD: Duration = Duration::from_millis(50);

/// A request to end the run early, as Ctrl-C makes it. Clones share the request.
#[derive(Clone, Debug, Default)]
pub struct Interruption(Arc<AtomicBool>);

impl Interruption {
    pub fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_requested(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The clock reached the end time.
    Duration,
    /// A model ended the run, for this reason.
    Stopped(String),
    /// No end time was set, and no event is left. A paced run waits instead.
    Idle,
    Interrupted,
    Failed(Failure),
}

#[derive(Clone, Debug)]
pub struct Report {
    pub ending: Ending,
    pub simulated: Time,
    pub wall: Duration,
    pub lateness: Option<Lateness>,
}

#[derive(Clone, Debug, Default)]
pub struct Driver {
    pub end: Option<Time>,
    pub speed: Speed,
    pub tolerance: Tolerance,
    pub interruption: Interruption,
}

impl Driver {
    /// Initialises, runs and exits. `look` is called about 20 times a second, between instants.
    pub fn run(&self, kernel: &mut Kernel, mut look: impl FnMut(&Kernel)) -> Report {
        let (attention, runner) = (kernel.attention.clone(), std::thread::current());
        let (running, ended) = mpsc::channel::<()>();
        std::thread::spawn(move || {
            while ended.recv_timeout(ATTENTION_PERIOD) == Err(RecvTimeoutError::Timeout) {
                attention.store(true, Ordering::Relaxed);
                runner.unpark();
            }
        });
        let start = Instant::now();
        let initialised = kernel.initialise();
        let mut pacer = match self.speed {
            Speed::Max => None,
            Speed::Factor(factor) => Some(Pacer::new(factor, self.tolerance, kernel)),
        };
        let outcome = initialised
            .and_then(|()| self.execute(kernel, pacer.as_mut(), &mut look))
            .and_then(|ending| kernel.exit().map(|()| ending));
        let wall = start.elapsed();
        drop(running);
        let simulated = outcome.as_ref().map_or_else(|failure| failure.time, |_| kernel.now());
        let ending = outcome.unwrap_or_else(Ending::Failed);
        Report { ending, simulated, wall, lateness: pacer.map(Pacer::lateness) }
    }

    fn execute(
        &self,
        kernel: &mut Kernel,
        mut pacer: Option<&mut Pacer>,
        look: &mut impl FnMut(&Kernel),
    ) -> Result<Ending, Failure> {
        let end = self.end.unwrap_or(Time::MAX);
        kernel.run_end = end;
        loop {
            if let Some(reason) = kernel.stop_reason() {
                return Ok(Ending::Stopped(reason.into()));
            }
            if kernel.now() >= end {
                return Ok(Ending::Duration);
            }
            if kernel.attention.swap(false, Ordering::Relaxed) {
                if self.interruption.is_requested() {
                    return Ok(Ending::Interrupted);
                }
                kernel.poll()?;
                kernel.flush()?;
                look(kernel);
            }
            match &mut pacer {
                Some(pacer) => pacer.step(kernel, end)?,
                None if kernel.next_due().min(end) == Time::MAX => return Ok(Ending::Idle),
                None => kernel.run(end, self.end.unwrap_or_default())?,
            }
        }
    }
}
