//! `flatsat run`.

pub mod folder;
mod placement;
mod recorder;
mod summary;

use std::path::{Path, PathBuf};

use flatsat_bench::{Bench, Override, Plan, Source};
use flatsat_kernel::{Driver, Ending, FieldType, Kernel, Report, Speed, Time, parse_duration};

use crate::Failure;
use crate::process::catch_interruption;
use crate::terminal::{self, Progress};
use placement::{Nodes, Placement};
use recorder::Recorder;
pub use recorder::TRAFFIC;
use summary::Summary;

#[derive(clap::Args)]
pub struct Options {
    /// How much simulated time to run, instead of the bench's duration
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_duration)]
    duration: Option<Time>,
    /// The seed of all random streams, instead of the bench's
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Simulated seconds per second, such as 1 for real time
    #[arg(long, value_name = "max|FACTOR")]
    speed: Option<Speed>,
    /// A new or empty folder for the results [default: runs/NAME-N]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Change a dotted key of the bench file; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE")]
    overrides: Vec<Override>,
    /// Record no traffic or fields; without --out, write nothing at all
    #[arg(long)]
    no_record: bool,
    /// Allow real outputs: boards and serial ports stay silent and safe without this
    #[arg(long)]
    arm: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pub placement: Placement,
}

/// What the default folders of a bench file's runs are called.
pub fn name_of(bench: &Path) -> String {
    let folder = || Some(bench.canonicalize().ok()?.parent()?.file_name()?.to_owned());
    let stem = bench.file_stem().filter(|stem| *stem != "bench").map(ToOwned::to_owned);
    stem.or_else(folder).map_or("bench".into(), |name| name.to_string_lossy().into_owned())
}

pub fn run(source: Source, name: &str, options: Options) -> Result<(), Failure> {
    let mut plan = Plan::parse(source, options.overrides.clone(), &flatsat_models::registry())?;
    plan.setup.seed = options.seed.unwrap_or(plan.setup.seed);
    plan.duration = options.duration.or(plan.duration);
    plan.speed = options.speed.unwrap_or(plan.speed);
    plan.site.armed = options.arm;
    options.out.as_deref().map_or(Ok(()), folder::check_unused)?;
    let driver = Driver {
        end: plan.duration,
        speed: plan.speed,
        tolerance: plan.tolerance,
        interruption: catch_interruption()?,
    };
    let (bench, nodes) = options.placement.build(&mut plan, &driver.interruption)?;
    let outcome = run_bench(&plan, bench, &nodes, &driver, name, &options);
    nodes.dismiss(&outcome);
    outcome
}

fn run_bench(
    plan: &Plan,
    mut bench: Bench,
    nodes: &Nodes,
    driver: &Driver,
    name: &str,
    options: &Options,
) -> Result<(), Failure> {
    let folder = match &options.out {
        Some(out) => Some(out.clone()),
        None if options.no_record => None,
        None => Some(folder::create_next(name)?),
    };
    let recorder =
        Recorder::new(folder.as_deref(), !options.no_record, plan, &bench).map_err(Failure::run)?;
    let journal = recorder.journal();
    bench.kernel.set_observer(Box::new(recorder));
    if plan.duration.is_none() && !bench.kernel.shop().iter().any(|model| model.stops) {
        terminal::say("the bench has no duration, so end the run with Ctrl-C");
    }
    let report = drive(plan, driver, &mut bench.kernel);

    let mut journal = journal.borrow_mut();
    let summary = Summary {
        plan,
        bench: &bench,
        nodes,
        report: &report,
        folder: folder.as_deref(),
        saved: &journal.saved,
    };
    let shown = if options.json { summary.to_json().to_string() } else { summary.to_string() };
    let stored = summary.store().and(journal.end(&report).map_err(Failure::run));
    terminal::print(shown)?;
    match report.ending {
        Ending::Failed(failure) => Err(Failure::run(failure)),
        _ => stored,
    }
}

fn drive(plan: &Plan, driver: &Driver, kernel: &mut Kernel) -> Report {
    let progress = Progress::new(plan.duration.is_some() || plan.progress.is_some());
    let show = |kernel: &Kernel| {
        let now = kernel.now().as_secs_f64();
        let by_time = plan.duration.map_or(0.0, |end| now / end.as_secs_f64());
        let by_field = plan.progress.as_ref().and_then(|path| kernel.read(path)).map_or(0.0, f64::of);
        progress.show(by_time.max(by_field), format!("{now:.3} s simulated"));
    };
    let report = driver.run(kernel, show);
    show(kernel);
    progress.end();
    report
}
