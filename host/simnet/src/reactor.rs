//! The asynchronous runtime under the synchronous run loop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Runtime};
use tokio::task::yield_now;

use crate::Error;

/// A heartbeat's period, and the shorter one that keeps a board's outputs on.
const HEARTBEATS: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(20)];

/// Whether this process has to do with a board. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct Pulse(Arc<AtomicBool>);

impl Pulse {
    pub fn quicken(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn period(&self) -> Duration {
        HEARTBEATS[usize::from(self.0.load(Ordering::Relaxed))]
    }
}

/// A background thread also drives it, so that heartbeats do not depend on the run loop.
pub(crate) struct Reactor {
    pub runtime: Arc<Runtime>,
    pub pulse: Pulse,
    _pump_runs_while_held: mpsc::Sender<()>,
}

/// Lets the tasks write what is queued, and then read what has arrived.
async fn turn() {
    yield_now().await;
    yield_now().await;
}

impl Reactor {
    pub fn new() -> Result<Self, Error> {
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime =
            Arc::new(runtime.map_err(|error| Error::Failed(format!("cannot start networking: {error}")))?);
        let (held, dropped) = mpsc::channel();
        let pulse = Pulse::default();
        let (pumped, pace) = (runtime.clone(), pulse.clone());
        std::thread::spawn(move || {
            while dropped.recv_timeout(pace.period() / 2) == Err(RecvTimeoutError::Timeout) {
                pumped.block_on(turn());
            }
        });
        Ok(Self { runtime, pulse, _pump_runs_while_held: held })
    }

    pub fn turn(&self) {
        self.runtime.block_on(turn());
    }
}

/// Longer than a sleeping peer on this machine takes to wake and answer.
const POLL_LIMIT: Duration = Duration::from_micros(150);
const MAX_BACKOFF: u32 = 256;

/// Decides whether a wait starts by polling. Polling in vain means an idle or distant peer, or one
/// that needs this very core, so each time it happens twice as many waits sleep at once.
#[derive(Default)]
pub(crate) struct Polling {
    backoff: u32,
    sleeps_left: u32,
}

impl Polling {
    pub async fn try_for<T>(&mut self, mut take: impl FnMut() -> Option<T>) -> Option<T> {
        if self.sleeps_left > 0 {
            self.sleeps_left -= 1;
            return None;
        }
        let start = Instant::now();
        loop {
            yield_now().await;
            let (taken, in_time) = (take(), start.elapsed() < POLL_LIMIT);
            if !in_time {
                self.sleeps_left = self.backoff;
                self.backoff = (2 * self.backoff + 1).min(MAX_BACKOFF);
                return taken;
            }
            if taken.is_some() {
                self.backoff /= 2;
                return taken;
            }
        }
    }
}
