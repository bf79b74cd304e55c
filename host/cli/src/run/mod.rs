//! `flatsat run`.

mod clients;
mod gateways;
mod log;
mod pilot;
mod placement;
mod recorder;
mod summary;

use std::fmt::Display;
use std::io::{IsTerminal, stderr};
use std::path::{Path, PathBuf};

use anyhow::anyhow;
use flatsat_bench::{Bench, Override, Plan, Source};
use flatsat_campaign::Trial;
use flatsat_control::{Debugger, Replay, Session};
use flatsat_kernel::{Driver, Ending, FieldType, Interruption, Kernel, Report, Speed, Time, parse_duration};
use flatsat_properties::Judge;

use crate::console::Console;
use crate::coverage::Coverage;
use crate::perfetto::Perfetto;
use crate::process::{catch_interruption, start_hashing};
use crate::terminal::{self, Progress};
use crate::{Failure, folder, verdicts};
use clients::Clients;
use pilot::Steering;
pub use pilot::{Pilot, debugger};
use placement::Nodes;
pub use placement::Placement;
use recorder::Recorder;
pub use recorder::TRAFFIC;
use summary::Summary;

#[derive(clap::Args, Clone, Default)]
#[command(group = clap::ArgGroup::new("clients").args(["control", "console"]).multiple(true))]
pub struct Options {
    /// How much simulated time to run, instead of the bench's duration
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_duration)]
    pub duration: Option<Time>,
    /// The duration of a bench that has none.
    #[arg(skip)]
    pub longest: Option<Time>,
    /// The seed of all random streams, instead of the bench's
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Simulated seconds per second, such as 1 for real time
    #[arg(long, value_name = "max|FACTOR")]
    pub speed: Option<Speed>,
    /// A new or empty folder for the results [default: runs/NAME-N]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Change a dotted key of the bench file; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub overrides: Vec<Override>,
    /// Record no traffic or fields; without --out, write nothing at all
    #[arg(long)]
    pub no_record: bool,
    /// Allow real outputs: boards and serial ports stay silent and safe without this
    #[arg(long)]
    pub arm: bool,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub coverage: Coverage,
    #[command(flatten)]
    pub perfetto: Perfetto,
    #[command(flatten)]
    pub placement: Placement,
    #[command(flatten)]
    pub steering: Steering,
    #[command(flatten)]
    pub console: Console,
}

/// What a run came to. It may have failed.
pub struct Outcome {
    pub report: Report,
    /// The summary, as `run` prints it with and without `--json`.
    pub json: serde_json::Value,
    pub text: String,
    /// What a campaign counts of it.
    pub trial: Trial,
    /// The names of the properties that did not hold.
    pub violated: Vec<String>,
    /// The names of those that an interruption left open.
    left_open: Vec<String>,
}

impl Outcome {
    /// How the command that made the run ends.
    pub fn status(self) -> Result<(), Failure> {
        if let Ending::Failed(failure) = self.report.ending {
            return Err(Failure::run(failure));
        }
        verdicts::require_none(&self.violated)?;
        match self.report.ending {
            Ending::Abandoned(reason) if reason.starts_with(Replay::PARTIAL) => {
                Err(Failure::undecided(anyhow!("the replay has come only to {reason}")))
            }
            _ if self.left_open.is_empty() => Ok(()),
            _ => Err(Failure::undecided(anyhow!(
                "the run was ended before it had decided {}",
                self.left_open.join(", ")
            ))),
        }
    }
}

/// What the default folders of a bench file's runs are called.
pub fn name_of(bench: &Path) -> String {
    let folder = || Some(bench.canonicalize().ok()?.parent()?.file_name()?.to_owned());
    let stem = bench.file_stem().filter(|stem| *stem != "bench").map(ToOwned::to_owned);
    stem.or_else(folder).map_or("bench".into(), |name| name.to_string_lossy().into_owned())
}

pub fn run(source: Source, name: &str, mut options: Options) -> Result<(), Failure> {
    // Else a short run would be over before a person has opened its page.
    options.steering.stays |= options.console.is_wanted() && stderr().is_terminal();
    let outcome = conduct(source, name, &options, &catch_interruption()?, None)?;
    terminal::print(if options.json { &outcome.json as &dyn Display } else { &outcome.text })?;
    outcome.status()
}

/// Sets a bench up, has `pilot` (or else whoever the options name) drive it, and writes its folder.
pub fn conduct(
    source: Source,
    name: &str,
    options: &Options,
    interruption: &Interruption,
    pilot: Option<Pilot>,
) -> Result<Outcome, Failure> {
    if options.out.is_some() || !options.no_record {
        start_hashing();
    }
    let plan = Plan::parse(source, options.overrides.clone(), &flatsat_models::registry())?;
    let mut plan = options.coverage.apply(plan)?;
    plan.setup.seed = options.seed.unwrap_or(plan.setup.seed);
    plan.duration = options.duration.or(plan.duration).or(options.longest);
    plan.speed = options.speed.unwrap_or(plan.speed);
    plan.site.armed = options.arm;
    plan.site.is_continued = options.steering.stores();
    options.out.as_deref().map_or(Ok(()), folder::check_unused)?;
    options.perfetto.check_unused()?;
    let replay = options.steering.open_replay(&mut plan)?;
    // Dropped last, so that the recordings do not wait for clients.
    let mut clients = Clients::bind(options, &plan)?;
    let debugger = Steering::debugger(options, &plan)?;
    let notices = clients.as_ref().map_or_else(terminal::network_notices, Clients::notices);
    let (bench, nodes) =
        options.placement.build(&mut plan, interruption, notices, options.steering.control.is_some())?;
    let checked = clients.as_mut().map_or(Ok(()), |clients| clients.read_layout(&plan, &bench.kernel));
    let checked = checked.and_then(|()| options.steering.check_files(&bench));
    let crew = Crew { pilot, debugger, replay, clients: clients.as_ref() };
    let outcome = checked.and_then(|()| run_bench(&plan, bench, &nodes, interruption, name, options, crew));
    nodes.dismiss(outcome.as_ref().map(|outcome| Some(&outcome.report.ending)));
    outcome
}

/// Who drives a run. Without any of them, the bench runs by itself.
struct Crew<'a> {
    pilot: Option<Pilot<'a>>,
    debugger: Option<Debugger<'a>>,
    replay: Option<Replay>,
    clients: Option<&'a Clients>,
}

fn run_bench(
    plan: &Plan,
    mut bench: Bench,
    nodes: &Nodes,
    interruption: &Interruption,
    name: &str,
    options: &Options,
    Crew { pilot, debugger, replay, clients }: Crew,
) -> Result<Outcome, Failure> {
    let folder = match &options.out {
        Some(out) => Some(out.clone()),
        None if options.no_record => None,
        None => Some(folder::create_next(name)?),
    };
    let recorder =
        Recorder::new(folder.as_deref(), !options.no_record, plan, &bench).map_err(Failure::run)?;
    let log = recorder.log();
    bench.kernel.add_observer(Box::new(recorder));
    options.perfetto.observe(&mut bench)?;
    options.coverage.clear()?;
    // A debugger, or a page that only looks on, lets the run end as it would by itself.
    let ends_by_itself =
        pilot.is_none() && replay.is_none() && options.steering.control.is_none() && !options.steering.hold;
    let pilot = match (clients, debugger) {
        (Some(clients), debugger) => Some(clients.pilot(plan, &mut bench.kernel, nodes, debugger)),
        (None, Some(debugger)) => Some(Box::new(|mut session: &mut Session| debugger(&mut session)) as Pilot),
        (None, None) => pilot.map(|pilot| pilot as Pilot),
    };
    if ends_by_itself && plan.duration.is_none() {
        let judged = bench.kernel.with_overseer(|judge: &mut Judge, _| judge.stop_when_decided(true));
        match judged.map_err(Failure::run)? {
            _ if bench.kernel.shop().iter().any(|model| model.stops) => {}
            Some(()) => terminal::say(
                "the bench has no duration, so it runs until all properties are decided, or Ctrl-C",
            ),
            None => terminal::say("the bench has no duration, so end the run with Ctrl-C"),
        }
    }
    let driver = Driver {
        end: plan.duration,
        speed: plan.speed,
        tolerance: plan.tolerance,
        interruption: interruption.clone(),
    };
    let is_commanded = pilot.is_some()
        || replay.is_some()
        || options.steering.restores()
        || !gateways::of(&bench.kernel).is_empty();
    let log_folder = folder.as_deref().filter(|_| is_commanded);
    let (report, steered) = with_progress(plan, &mut bench.kernel, |kernel, show| {
        let session = Session::new(driver.start(kernel, show), plan, &bench.files, log_folder);
        options.steering.drive(session, replay, pilot)
    });

    let mut log = log.borrow_mut();
    let (logged, has_failed) = (log.end(&report), matches!(report.ending, Ending::Failed(_)));
    let summary =
        Summary { plan, bench: &bench, nodes, report: &report, folder: folder.as_deref(), saved: &log.saved };
    let (json, text) = (summary.to_json(), summary.to_string());
    let (violated, left_open) = (summary.violated(), summary.left_open());
    // Written last, so a summary that tells of a good end vouches for the other files.
    if !has_failed {
        logged.map_err(Failure::run)?;
    }
    let stored = summary.store(&json);
    if !has_failed {
        steered.and(stored)?;
    }
    Ok(Outcome { report, trial: Trial::judged(&bench.kernel), json, text, violated, left_open })
}

fn with_progress<T>(
    plan: &Plan,
    kernel: &mut Kernel,
    run: impl FnOnce(&mut Kernel, &dyn Fn(&Kernel)) -> T,
) -> T {
    let progress = Progress::new(plan.duration.is_some() || plan.progress.is_some());
    let show = |kernel: &Kernel| {
        let now = kernel.now().as_secs_f64();
        let by_time = plan.duration.map_or(0.0, |end| now / end.as_secs_f64());
        let by_field = plan.progress.as_ref().and_then(|path| kernel.read(path)).map_or(0.0, f64::of);
        progress.show(by_time.max(by_field), format!("{now:.3} s simulated"));
    };
    let outcome = run(kernel, &show);
    show(kernel);
    progress.end();
    outcome
}
