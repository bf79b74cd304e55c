//! Campaigns on real hardware: one paced and recorded run at a time, each after a reset.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use flatsat_campaign::{Campaign, Executor, Hire, Job, Staffing, Trial};
use flatsat_kernel::{Ending, Interruption, Speed};

use super::Options;
use crate::{Failure, run};

/// Refuses options that do not go with the bench's having real hardware, or none.
pub fn check(campaign: &Campaign, options: &Options) -> Result<(), Failure> {
    let cause = match &campaign.real_unit {
        Some(unit) if !options.arm => format!("{unit} is real hardware, so the campaign needs --arm"),
        Some(unit) if options.dask.is_some() || options.jobs.is_some_and(|jobs| jobs > 1) => {
            format!("{unit} is real hardware, so the campaign runs one job, on this machine")
        }
        _ => return Ok(()),
    };
    Err(Failure::input(anyhow!(cause)))
}

pub fn staffing(
    campaign: &Campaign,
    options: &Options,
    folder: &Path,
    interruption: &Interruption,
) -> Staffing {
    let rig = Rig {
        job: campaign.job.clone(),
        reset: campaign.reset.clone(),
        placement: options.placement.clone(),
        recordings: folder.join("runs"),
        interruption: interruption.clone(),
    };
    let hire: Hire = Arc::new(move || Ok(Box::new(rig.clone())));
    Staffing { jobs: 1, hire, batch_time: Duration::ZERO, is_real: true }
}

#[derive(Clone)]
struct Rig {
    job: Job,
    reset: Vec<String>,
    placement: run::Placement,
    recordings: PathBuf,
    interruption: Interruption,
}

impl Rig {
    fn reset(&self) -> Result<(), String> {
        let (program, arguments) = self.reset.split_first().ok_or("the campaign has no reset")?;
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(&self.job.source.folder)
            .stdin(Stdio::null())
            .stdout(io::stderr());
        match command.status() {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => Err(format!("the reset, {program}, ended with {status}")),
            Err(error) => Err(format!("cannot start the reset, {program}: {error}")),
        }
    }

    fn run_once(&self, variant: usize, run: u64) -> Result<Trial, String> {
        self.reset()?;
        let options = run::Options {
            seed: Some(self.job.seed_of(run)),
            speed: Some(Speed::Factor(1.0)),
            out: Some(super::next_attempt(&self.recordings, variant, run)),
            overrides: self.job.variants[variant].clone(),
            arm: true,
            placement: self.placement.clone(),
            ..run::Options::default()
        };
        let interrupted = || "the campaign was interrupted".to_owned();
        if self.interruption.is_requested() {
            return Err(interrupted());
        }
        let outcome = run::conduct(self.job.source.clone(), "", &options, &self.interruption, None);
        let outcome = outcome.map_err(|failure| failure.to_string())?;
        match outcome.report.ending {
            Ending::Interrupted => Err(interrupted()),
            Ending::Failed(failure) => Ok(Trial::Crashed(failure.to_string())),
            _ => Ok(outcome.trial),
        }
    }
}

impl Executor for Rig {
    fn run(&mut self, variant: usize, runs: Range<u64>) -> Result<Vec<Trial>, String> {
        runs.map(|run| self.run_once(variant, run)).collect()
    }
}
