//! Runs that each have a process to themselves.

use std::io::ErrorKind::{TimedOut, WouldBlock};
use std::io::{self, BufRead, BufReader};
use std::ops::Range;
use std::process::Command;
use std::time::Duration;

use flatsat_bench::Plan;
use flatsat_kernel::Interruption;
use serde::de::DeserializeOwned;

use super::INTERRUPTED;
use super::process::{GLANCE, Process, send};
use super::serve::{Answer, COMMAND, Order};
use crate::evidence::Summons;
use crate::results::FailingRun;
use crate::survey::Survey;
use crate::{Executor, Job, Trial};

/// Time for the process to start, beyond the run's own limit.
const GRACE: Duration = Duration::from_secs(1);
/// A witness may run twice, and records as it goes.
const RUNS_OF_A_WITNESS: u32 = 4;

/// Whether the bench has models that may keep global state, or take the process down.
pub fn loads_code(plan: &Plan) -> bool {
    plan.models.iter().any(|model| model.kind == "plugin")
}

/// Starts this program anew for every run. A library cannot be unloaded reliably, so nothing less keeps
/// its global state from reaching the next run, whose result would then depend on who ran it.
pub struct Isolated {
    job: Job,
    interruption: Interruption,
}

impl Isolated {
    pub fn new(job: &Job, interruption: &Interruption) -> Self {
        Self { job: job.clone(), interruption: interruption.clone() }
    }

    pub(crate) fn survey(&self, variant: usize) -> Result<Survey, String> {
        self.ask(&Order::Survey { variant }, self.job.run_limit, |cause| {
            Err(format!("{}: a loaded model kept the bench from being built: {cause}", self.job.source.name))
        })
    }

    pub(crate) fn witness(&self, summons: Summons) -> Result<FailingRun, String> {
        self.ask(&Order::Witness(summons), self.job.run_limit.saturating_mul(RUNS_OF_A_WITNESS), Err)
    }

    /// Gives a new worker's answer or, if there is none within `limit`, what `crashed` makes of the cause.
    fn ask<T: DeserializeOwned>(
        &self,
        order: &Order,
        limit: Duration,
        crashed: impl Fn(String) -> Result<T, String>,
    ) -> Result<T, String> {
        let start = || -> io::Result<_> {
            let (process, socket) = Process::start(Command::new(std::env::current_exe()?).arg(COMMAND))?;
            send(&socket, &self.job)?;
            send(&socket, order)?;
            socket.set_read_timeout(Some(GLANCE))?;
            Ok((process, socket))
        };
        let (mut process, socket) =
            start().map_err(|error| format!("cannot start a worker process: {error}"))?;
        // Unlike the clock, this count stands still while the campaign is suspended.
        let (mut reader, mut line, mut waited) = (BufReader::new(socket), Vec::new(), Duration::ZERO);
        while reader.read_until(b'\n', &mut line).is_err_and(|e| matches!(e.kind(), WouldBlock | TimedOut)) {
            if self.interruption.is_requested() {
                return Err(INTERRUPTED.into());
            }
            waited += GLANCE;
            if waited > limit.saturating_add(GRACE) {
                return crashed(format!("it was stuck, and was ended after {limit:?} of wall time"));
            }
        }
        serde_json::from_slice(&line)
            .unwrap_or_else(|_| crashed(format!("its process ended with {}", process.last_words())))
    }
}

impl Executor for Isolated {
    fn run(&mut self, variant: usize, runs: Range<u64>) -> Answer {
        let mut trials = Vec::new();
        for run in runs {
            if self.interruption.is_requested() {
                return Err(INTERRUPTED.into());
            }
            let order = Order::Runs { variant, runs: run..run + 1, is_from_afar: false };
            trials.extend(self.ask(&order, self.job.run_limit, |cause| Ok(vec![Trial::Crashed(cause)]))?);
        }
        Ok(trials)
    }
}
