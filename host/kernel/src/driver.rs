//! Takes a kernel through a run, free or paced, and lets other threads get a word in.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::Thread;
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

/// Makes a [`Runner`] return [`Pause::Woken`] after its current instant, from any thread.
#[derive(Clone, Debug)]
pub struct Waker {
    woken: Arc<AtomicBool>,
    attention: Arc<AtomicBool>,
    runner: Thread,
}

impl Waker {
    pub fn wake(&self) {
        self.woken.store(true, Ordering::Release);
        self.nudge();
    }

    fn nudge(&self) {
        self.attention.store(true, Ordering::Release);
        self.runner.unpark();
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The clock reached the end time.
    Duration,
    /// A model, or whoever drove the run, ended it for this reason.
    Stopped(String),
    /// Ended before its time for this reason, like an interruption that a person or a log has made.
    Abandoned(String),
    /// No end time was set, and no event is left. A paced run waits instead.
    Idle,
    Interrupted,
    Failed(Failure),
}

impl Ending {
    /// Whether the run has gone as far as it was meant to, so that it can be judged.
    pub fn is_whole(&self) -> bool {
        matches!(self, Self::Duration | Self::Stopped(_) | Self::Idle)
    }
}

impl std::fmt::Display for Ending {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Duration => f.write_str("the duration is over"),
            Self::Stopped(reason) | Self::Abandoned(reason) => write!(f, "stopped by {reason}"),
            Self::Idle => f.write_str("no event is left"),
            Self::Interrupted => f.write_str("interrupted"),
            Self::Failed(failure) => f.write_str(&failure.cause),
        }
    }
}

/// Why a [`Runner`] has returned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pause {
    Reached,
    Condition,
    Woken,
    /// It cannot go on.
    Ended(Ending),
}

/// Asked after each instant whether to pause.
pub type Condition<'a> = &'a mut dyn FnMut(&mut Kernel) -> Result<bool, Failure>;

#[derive(Clone, Debug)]
pub struct Report {
    pub ending: Ending,
    /// Where the clock ends.
    pub simulated: Time,
    /// The simulated time that was run, which is another after restores.
    pub passed: Time,
    pub restores: u64,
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

/// A run in progress, on the thread that started it. Commands go to its kernel between calls.
pub struct Runner<'k> {
    pub kernel: &'k mut Kernel,
    driver: Driver,
    look: Box<dyn FnMut(&Kernel) + 'k>,
    pacer: Pacer,
    waker: Waker,
    started: Instant,
    looked: Instant,
    _ticks_while_held: mpsc::Sender<()>,
}

impl Driver {
    /// Initialises, runs and exits. `look` is called about 20 times a second, between instants.
    pub fn run(&self, kernel: &mut Kernel, look: impl FnMut(&Kernel)) -> Report {
        let mut runner = self.start(kernel, look);
        loop {
            if let Pause::Ended(ending) = runner.advance(Time::MAX, None) {
                return runner.finish(ending);
            }
        }
    }

    /// Initialises the kernel. If that fails, the runner's first call says so.
    pub fn start<'k>(&self, kernel: &'k mut Kernel, look: impl FnMut(&Kernel) + 'k) -> Runner<'k> {
        let waker = Waker {
            woken: Arc::default(),
            attention: kernel.attention.clone(),
            runner: std::thread::current(),
        };
        let ((held, dropped), ticker) = (mpsc::channel(), waker.clone());
        std::thread::spawn(move || {
            while dropped.recv_timeout(ATTENTION_PERIOD) == Err(RecvTimeoutError::Timeout) {
                ticker.nudge();
            }
        });
        let started = Instant::now();
        // The kernel keeps the failure.
        let _ = kernel.initialise();
        let pacer = Pacer::new(self.tolerance);
        let mut runner = Runner {
            kernel,
            driver: self.clone(),
            look: Box::new(look),
            pacer,
            waker,
            started,
            looked: started,
            _ticks_while_held: held,
        };
        runner.set_speed(self.speed);
        runner
    }
}

impl Runner<'_> {
    pub fn waker(&self) -> Waker {
        self.waker.clone()
    }

    pub fn speed(&self) -> Speed {
        self.driver.speed
    }

    /// Paces from the present instant and wall time. Call it after a restore too.
    pub fn set_speed(&mut self, speed: Speed) {
        self.driver.speed = speed;
        self.pacer.anchor(speed, self.kernel);
    }

    /// `None` unless the run has been paced.
    pub fn lateness(&self) -> Option<Lateness> {
        self.pacer.lateness()
    }

    /// Why the run cannot go on, if it cannot.
    pub fn ending(&self) -> Option<Ending> {
        match (self.kernel.failure(), self.kernel.stop_reason()) {
            (Some(failure), _) => Some(Ending::Failed(failure.clone())),
            (_, Some(reason)) => Some(Ending::Stopped(reason.into())),
            _ if self.kernel.now() >= self.driver.end.unwrap_or(Time::MAX) => Some(Ending::Duration),
            _ => self.driver.interruption.is_requested().then_some(Ending::Interrupted),
        }
    }

    /// Runs the events due before `to` and leaves the clock there, unless it pauses earlier. The
    /// condition is not asked before the first instant.
    pub fn advance(&mut self, to: Time, condition: Option<Condition>) -> Pause {
        self.try_advance(to, condition).unwrap_or_else(|failure| Pause::Ended(Ending::Failed(failure)))
    }

    /// Waits, without running, for up to 50 ms or until woken. Meanwhile links and recordings are
    /// looked after. Gives [`Pause::Reached`] if nothing has happened.
    pub fn hold(&mut self) -> Pause {
        if !self.kernel.attention.load(Ordering::Acquire) {
            std::thread::park_timeout(ATTENTION_PERIOD);
        }
        let attended = if self.kernel.failure().is_none() { self.attend() } else { Ok(false) };
        self.set_speed(self.driver.speed);
        match (attended, self.kernel.failure()) {
            (Err(failure), _) => Pause::Ended(Ending::Failed(failure)),
            (_, Some(failure)) => Pause::Ended(Ending::Failed(failure.clone())),
            _ if self.driver.interruption.is_requested() => Pause::Ended(Ending::Interrupted),
            (Ok(woken), _) => {
                if woken {
                    Pause::Woken
                } else {
                    Pause::Reached
                }
            }
        }
    }

    /// Finishes the models and closes the recorder, unless the run has failed.
    pub fn finish(self, ending: Ending) -> Report {
        let failure = self.kernel.failure().cloned().or_else(|| self.kernel.exit().err());
        let simulated = failure.as_ref().map_or(self.kernel.now(), |failure| failure.time);
        let ending = failure.map_or(ending, Ending::Failed);
        let (passed, restores) = (self.kernel.restores.passed(simulated), self.kernel.restores.count);
        Report {
            ending,
            simulated,
            passed,
            restores,
            wall: self.started.elapsed(),
            lateness: self.lateness(),
        }
    }

    /// Says whether it was woken.
    fn attend(&mut self) -> Result<bool, Failure> {
        let attention = &self.kernel.attention;
        if !attention.load(Ordering::Relaxed) || !attention.swap(false, Ordering::Acquire) {
            return Ok(false);
        }
        let woken = self.waker.woken.swap(false, Ordering::Acquire);
        if self.looked.elapsed() >= ATTENTION_PERIOD / 2 {
            self.looked = Instant::now();
            self.kernel.poll()?;
            self.kernel.flush()?;
            (self.look)(self.kernel);
        }
        Ok(woken)
    }

    fn try_advance(&mut self, to: Time, mut condition: Option<Condition>) -> Result<Pause, Failure> {
        let to = to.min(self.driver.end.unwrap_or(Time::MAX));
        self.kernel.run_end = to;
        loop {
            if let Some(ending) = self.ending() {
                return Ok(Pause::Ended(ending));
            }
            if self.kernel.now() >= to {
                return Ok(Pause::Reached);
            }
            if self.attend()? {
                return Ok(Pause::Woken);
            }
            let activity = |kernel: &Kernel| kernel.events() + kernel.overseers.rounds;
            let (due, before) = (self.kernel.next_due().min(to), activity(self.kernel));
            match self.driver.speed {
                Speed::Factor(_) => self.pacer.step(self.kernel, to)?,
                Speed::Max if due == Time::MAX => return Ok(Pause::Ended(Ending::Idle)),
                Speed::Max if condition.is_some() => {
                    self.kernel.run((due + Time::from_nanos(1)).min(to), due)?
                }
                Speed::Max => self.kernel.run(to, if to == Time::MAX { Time::ZERO } else { to })?,
            }
            if let Some(holds) = condition.as_mut().filter(|_| activity(self.kernel) != before)
                && holds(self.kernel)?
            {
                return Ok(Pause::Condition);
            }
        }
    }
}
