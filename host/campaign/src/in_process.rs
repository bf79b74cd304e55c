//! Runs on the calling thread, with every model in this process wherever the bench places it.

use std::ops::Range;
use std::sync::Arc;

use flatsat_bench::{Plan, Registry};
use flatsat_kernel::{Failure, Kernel, Position, Time};
use flatsat_properties::{Judge, Verdict};
use flatsat_stimuli::Injector;

use crate::trial::{Executor, Job, Mark, Pulse, Trial};

pub struct InProcess {
    job: Job,
    registry: Registry,
    /// The latest variant, with its plan.
    plan: Option<(usize, Plan)>,
    /// That of the latest run, which may serve the next.
    kernel: Option<Kernel>,
    pulse: Arc<Pulse>,
}

impl InProcess {
    pub fn new(job: &Job, registry: &Registry) -> Self {
        Self { job: job.clone(), registry: registry.clone(), plan: None, kernel: None, pulse: Arc::default() }
    }
}

impl Executor for InProcess {
    fn run(&mut self, variant: usize, runs: Range<u64>) -> Result<Vec<Trial>, String> {
        let plan = match &mut self.plan {
            Some((latest, plan)) if *latest == variant => plan,
            other => {
                self.kernel = None;
                let plan = self.job.plan(variant, &self.registry).map_err(|error| error.to_string())?;
                &mut other.insert((variant, plan)).1
            }
        };
        let one = |run| {
            self.pulse.set(Some(run));
            plan.setup.seed = self.job.seed_of(run);
            try_once(plan, &mut self.kernel)
        };
        let trials = runs.map(one).collect();
        self.pulse.set(None);
        trials
    }

    fn pulse(&self) -> Option<Arc<Pulse>> {
        Some(self.pulse.clone())
    }
}

fn try_once(plan: &Plan, kept: &mut Option<Kernel>) -> Result<Trial, String> {
    kept.take_if(|kernel| !kernel.renew(plan.setup.seed));
    let kernel = match kept {
        Some(kernel) => kernel,
        // The bench has been checked, so a file has gone or the machine is short of something.
        None => kept.insert(build(plan)?),
    };
    Ok(match run_to_end(kernel, plan.duration) {
        Ok(()) => Trial::judged(kernel),
        Err(failure) => {
            *kept = None;
            Trial::Crashed(failure.to_string())
        }
    })
}

/// A kernel that stops once all of its properties are decided.
pub(crate) fn build(plan: &Plan) -> Result<Kernel, String> {
    let mut kernel = plan.build_local().map_err(|error| error.to_string())?.kernel;
    let told = kernel.with_overseer(|judge: &mut Judge, _| judge.stop_when_decided(true));
    told.map(|_| kernel).map_err(|failure| failure.to_string())
}

/// What a `Driver` does at full speed, without its thread.
pub(crate) fn run_to_end(kernel: &mut Kernel, duration: Option<Time>) -> Result<(), Failure> {
    kernel.initialise()?;
    match duration {
        Some(end) => kernel.run_until(end)?,
        None => {
            while kernel.stop_reason().is_none() && kernel.next_due() < Time::MAX {
                kernel.run_to(Position { time: kernel.next_due(), is_after_events: true })?;
            }
        }
    }
    kernel.exit()
}

impl Trial {
    /// The trial of a kernel whose run has ended well.
    pub fn judged(kernel: &Kernel) -> Self {
        let mark = |verdict: &Verdict| match verdict {
            Verdict { holds: false, .. } => Mark::Violated,
            Verdict { is_vacuous: true, .. } => Mark::HeldVacuously,
            Verdict { is_cut_short: true, .. } => Mark::HeldCutShort,
            _ => Mark::Held,
        };
        let verdicts = kernel.overseer::<Judge>().map_or(&[][..], Judge::verdicts);
        let idle = kernel.overseer::<Injector>().into_iter().flat_map(Injector::idle);
        Self::Judged { marks: verdicts.iter().map(mark).collect(), idle: idle.map(str::to_owned).collect() }
    }
}
