//! The asynchronous runtime under the synchronous run loop.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Runtime};
use tokio::task::yield_now;

use crate::Error;

/// How often a background thread drives the network, so that heartbeats do not depend on the run loop.
const PUMP_PERIOD: Duration = Duration::from_millis(50);

pub(crate) struct Reactor {
    pub runtime: Arc<Runtime>,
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
        let pumped = runtime.clone();
        std::thread::spawn(move || {
            while dropped.recv_timeout(PUMP_PERIOD) == Err(RecvTimeoutError::Timeout) {
                pumped.block_on(turn());
            }
        });
        Ok(Self { runtime, _pump_runs_while_held: held })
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
