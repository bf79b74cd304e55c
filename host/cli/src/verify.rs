//! `flatsat verify`.

mod console;
mod hardware;

use std::io::IsTerminal;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use flatsat_bench::{Override, Source};
use flatsat_campaign::results::Results;
use flatsat_campaign::statistics::Verdict;
use flatsat_campaign::{Campaign, JOURNAL, Sitting, Standing};

use crate::process::catch_interruption;
use crate::run::{self, Placement};
use crate::terminal::{self, Progress, say};
use crate::{Failure, folder};
use console::Console;
pub use console::{GRACE, Repetition};

/// How often a log, which shows no bar, gets a line of progress.
const LOG_PERIOD: Duration = Duration::from_secs(10);

#[derive(clap::Args, Clone, Default)]
pub struct Options {
    /// The seed from which each run's seed derives, instead of the bench's
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// How many runs go on at once; the result is the same [default: all cores]
    #[arg(long, value_name = "N", value_parser = jobs())]
    pub jobs: Option<u16>,
    /// A new folder for the results, or that of a campaign to resume [default: runs/NAME-N]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Change a dotted key of the campaign or its bench; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub overrides: Vec<Override>,
    /// Hand the runs to the Dask scheduler at this address
    #[arg(long, value_name = "ADDR", conflicts_with = "jobs")]
    pub dask: Option<String>,
    /// Allow real outputs, which a bench with real hardware needs
    #[arg(long)]
    pub arm: bool,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub console: crate::console::Console,
    #[command(flatten)]
    pub placement: Placement,
}

pub fn jobs() -> impl clap::builder::TypedValueParser<Value = u16> {
    clap::value_parser!(u16).range(1..=1024)
}

pub fn run(file: &Path, options: Options) -> Result<(), Failure> {
    if let Some(out) = options.out.as_deref().filter(|out| !out.join(JOURNAL).exists()) {
        folder::check_unused(out)?;
    }
    let name = match file.file_stem().is_some_and(|stem| stem == "campaign") {
        true => run::name_of(&file.with_file_name("bench.toml")),
        false => run::name_of(file),
    };
    conduct(file, &name, options)
}

/// Without asking what else the folder holds.
pub fn conduct(file: &Path, name: &str, options: Options) -> Result<(), Failure> {
    let campaign =
        Campaign::check(Source::read(file)?, &options.overrides, options.seed, &flatsat_models::registry())?;
    hardware::check(&campaign, &options)?;
    let (campaign, server) = (Arc::new(campaign), options.console.bind()?);
    let interruption = catch_interruption()?;
    let cluster =
        options.dask.as_ref().map(|address| campaign.on_cluster(address, &interruption)).transpose()?;
    let folder = options.out.clone().map_or_else(|| folder::create_next(name), Ok)?;
    let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
    let staffing = match cluster {
        Some(cluster) => cluster,
        None if campaign.real_unit.is_some() => {
            hardware::staffing(&campaign, &options, &folder, &interruption)
        }
        None => campaign.on_this_machine(options.jobs.map_or_else(cores, usize::from), &interruption),
    };

    let console = server.map(|server| Console::serve(server, name, &campaign, &folder));
    let (progress, mut logged) = (Progress::new(true), None::<Instant>);
    let is_log = !std::io::stderr().is_terminal();
    let mut show = |standing: &Standing| {
        if let Some(console) = &console {
            console.watch.show(standing);
        }
        match (logged, standing.runs()) {
            (None, 0) => say(format_args!("verifying into {}", folder.display())),
            (None, runs) => say(format_args!("resuming {} after {runs} runs", folder.display())),
            (Some(last), _) if is_log && last.elapsed() >= LOG_PERIOD => say(standing),
            _ => return progress.show(standing.share(), standing.to_string()),
        }
        logged = Some(Instant::now());
    };
    let sitting = campaign.conduct(&folder, &staffing, &interruption, &mut show);
    progress.end();
    let sitting = sitting?;
    let outcome = conclude(&sitting, &folder, options.json);
    if let Some(console) = &console {
        console.watch.finish(&sitting);
        console.stay(&interruption);
    }
    outcome
}

/// A new folder for a run's recording, so that earlier attempts keep theirs.
fn next_attempt(parent: &Path, variant: usize, run: u64) -> PathBuf {
    let mut attempts = (1..).map(|attempt| parent.join(format!("variant{variant}-run{run}-try{attempt}")));
    attempts.find(|folder| !folder.exists()).expect("the attempts have no end")
}

fn conclude(
    Sitting { results, failure, warnings }: &Sitting,
    folder: &Path,
    json: bool,
) -> Result<(), Failure> {
    warnings.iter().for_each(|warning| say(format_args!("warning: {warning}")));
    match json {
        true => terminal::print(serde_json::to_string(results).map_err(Failure::run)?)?,
        false => terminal::print(terminal::harmless(format_args!(
            "{}\n\nThe report is {}",
            results.to_string().trim_end(),
            folder.join("report.html").display()
        )))?,
    }
    let resume = format!("To resume, give the same command with --out {}", folder.display());
    match failure {
        Some(cause) => Err(Failure::run(anyhow!("{cause}\n{resume}"))),
        None if results.complete => judge(results),
        None => Err(Failure::undecided(anyhow!("interrupted after {} runs\n{resume}", results.runs))),
    }
}

fn judge(results: &Results) -> Result<(), Failure> {
    let verdict = results.verdict();
    let culprits = results.properties.iter().filter(|p| p.requirement.is_some_and(|r| r.verdict == verdict));
    let names = culprits.map(|property| results.label(&property.name, &property.variant));
    let names = names.collect::<Vec<_>>().join(", ");
    match (verdict, results.crashes.first()) {
        (Verdict::True, _) => Ok(()),
        (_, Some(first)) => Err(Failure::run(anyhow!(
            "{} of {} runs crashed, the first with the seed {}: {}",
            results.crashed(),
            results.runs,
            first.seed,
            first.message
        ))),
        (Verdict::False, _) => Err(Failure::run(anyhow!("the required probability is not met for {names}"))),
        (Verdict::Undecided, _) => {
            let open = (!names.is_empty()).then(|| format!("the required probability of {names}"));
            let idle = results
                .idle_stimuli()
                .into_iter()
                .map(|name| format!("the stimulus {name} took effect in no run"));
            Err(Failure::undecided(anyhow!(open.into_iter().chain(idle).collect::<Vec<_>>().join("; "))))
        }
    }
}
