//! `flatsat test`: runs each script on a bench of its own.

use std::collections::HashSet;
use std::fs;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use flatsat_bench::{Override, Plan, Source};
use flatsat_kernel::{Ending, Interruption, Speed, Time, parse_duration};
use flatsat_script::{Case, Outcome, Problem, Script, Surroundings, Verdict, write_junit};
use serde_json::json;

use crate::coverage::Coverage;
use crate::process::catch_interruption;
use crate::run::{self, Pilot, Placement, folder};
use crate::{Failure, terminal};

/// The duration of a bench that has none, so that a script that waits for ever comes to an end.
const LONGEST: Time = Time::from_secs(24 * 3600);
/// Rhai copies and drops nested values by recursion, and its limits allow a great depth.
const STACK_BYTES: usize = 512 << 20;

#[derive(clap::Args)]
pub struct Options {
    /// Scripts, or folders with *.rhai files in them or one level down
    #[arg(value_name = "DIR|FILE", default_value = ".")]
    scripts: Vec<PathBuf>,
    /// The bench [default: bench.toml beside each script, or one folder up]
    #[arg(long, value_name = "BENCH.toml")]
    bench: Option<PathBuf>,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// The most simulated time for a script [default: the bench's duration, or 24h]
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_duration)]
    duration: Option<Time>,
    /// The most real time for a script
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "10m")]
    timeout: Time,
    /// The seed of all random streams, instead of the bench's
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Simulated seconds per second, such as 1 for real time
    #[arg(long, value_name = "max|FACTOR")]
    speed: Option<Speed>,
    /// Record each script's run in a folder beneath this new or empty one
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Change a dotted key of the bench file; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE")]
    overrides: Vec<Override>,
    /// Allow real outputs: boards and serial ports stay silent and safe without this
    #[arg(long)]
    arm: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    coverage: Coverage,
    #[command(flatten)]
    placement: Placement,
}

pub fn run(mut options: Options) -> Result<(), Failure> {
    options.placement.spawn_by_default();
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || options.test_all());
    let thread = thread.context("cannot start a thread for the scripts").map_err(Failure::run)?;
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl Options {
    fn test_all(&self) -> Result<(), Failure> {
        let files = find_scripts(&self.scripts).map_err(Failure::input)?;
        self.out.as_deref().map_or(Ok(()), folder::check_unused)?;
        let junit = self
            .junit
            .as_deref()
            .map(|path| run::folder::create_report(path, "<?xml"))
            .transpose()
            .map_err(Failure::input)?;
        self.coverage.clear()?;
        let interruption = catch_interruption()?;
        let (mut cases, mut names, mut first_trouble) = (Vec::new(), HashSet::new(), None);
        for path in files {
            let (file, start) = (path.display().to_string(), Instant::now());
            let out = self.out.as_ref().map(|out| out.join(unused_name(&path, &mut names)));
            let outcome = match Source::read(&path).map(Script::compile) {
                _ if interruption.is_requested() => Ok(not_run(&file, "not run: interrupted".into())),
                Err(error) => Err((not_run(&file, error.cause), None)),
                Ok(Err(problem)) => Err((unfinished(problem), None)),
                Ok(Ok(script)) => (self.test(&script, &path, out, &interruption))
                    .map_err(|failure| (not_run(&file, failure.for_peers().to_string()), Some(failure))),
            };
            let outcome = outcome.unwrap_or_else(|(outcome, failure)| {
                let unreadable = || Failure::input(anyhow!("{file} does not compile"));
                first_trouble.get_or_insert(failure.unwrap_or_else(unreadable));
                outcome
            });
            let case = Case { file, outcome, wall: start.elapsed() };
            if !self.json {
                terminal::print(shown(&case))?;
            }
            cases.push(case);
        }
        if let Some((file, path)) = junit.zip(self.junit.as_ref()) {
            let written = write_junit(BufWriter::new(file), "flatsat", &cases);
            written.with_context(|| format!("cannot write {}", path.display())).map_err(Failure::run)?;
        }
        let failed = cases.iter().filter(|case| result(case).1.is_some()).count();
        let passed = cases.len() - failed;
        terminal::print(match self.json {
            true => {
                let scripts: Vec<_> = cases.iter().map(to_json).collect();
                json!({"passed": passed, "failed": failed, "scripts": scripts}).to_string()
            }
            false => format!("{passed} passed, {failed} failed"),
        })?;
        let verdict = || Failure::run(anyhow!("{failed} of {} scripts did not pass", cases.len()));
        first_trouble.or_else(|| (failed > 0).then(verdict)).map_or(Ok(()), Err)
    }

    fn test(
        &self,
        script: &Script,
        path: &Path,
        out: Option<PathBuf>,
        interruption: &Interruption,
    ) -> Result<Outcome, Failure> {
        let bench = self.bench.clone().map_or_else(|| bench_near(path), Ok)?;
        let source = Source::read(&bench)?;
        let plan = Plan::parse(source.clone(), self.overrides.clone(), &flatsat_models::registry())?;
        let options = run::Options {
            duration: self.duration.or(plan.duration).or(Some(LONGEST)),
            seed: self.seed,
            speed: self.speed,
            no_record: out.is_none(),
            out,
            overrides: self.overrides.clone(),
            arm: self.arm,
            coverage: self.coverage.clone(),
            placement: self.placement.clone(),
            ..run::Options::default()
        };
        let surroundings =
            Surroundings { interruption: interruption.clone(), timeout: Duration::from(self.timeout) };
        let mut outcome = None;
        let pilot: Pilot = Box::new(|session| {
            outcome = Some(script.run(session, surroundings));
            session.ending().unwrap_or_else(|| Ending::Stopped("the end of the script".into()))
        });
        let run::Outcome { report, violated, .. } =
            run::conduct(source, &run::name_of(&bench), &options, interruption, Some(pilot))?;
        let mut outcome = outcome.context("the script was not started").map_err(Failure::run)?;
        // A node's last answers, the closing of the recordings and the last verdicts come after the script's end.
        let cause = match report.ending {
            Ending::Failed(failure) => Some(format!("the run failed: {}", failure.cause)),
            _ => (!violated.is_empty()).then(|| format!("violated: {}", violated.join(", "))),
        };
        if let (Verdict::Passed, Some(cause)) = (&outcome.verdict, cause) {
            let (file, time) = (path.display().to_string(), Some(report.simulated));
            outcome.verdict = Verdict::Failed(Problem { file, cause, time, ..Problem::default() });
        }
        Ok(outcome)
    }
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

fn find_scripts(given: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
    fn beneath(folder: &Path, levels: u8) -> io::Result<Vec<PathBuf>> {
        let mut scripts = Vec::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let (path, is_hidden) = (entry.path(), entry.file_name().as_encoded_bytes().starts_with(b"."));
            match path.is_dir() {
                true if !is_hidden && levels > 0 => scripts.extend(beneath(&path, levels - 1)?),
                false if !is_hidden && has_extension(&path, "rhai") => {
                    scripts.push(path.strip_prefix(".").unwrap_or(&path).into())
                }
                _ => {}
            }
        }
        scripts.sort();
        Ok(scripts)
    }
    let mut scripts = Vec::new();
    for path in given {
        let name = || path.display().to_string();
        let is_folder = fs::metadata(path).with_context(name)?.is_dir();
        let found = if is_folder { beneath(path, 1).with_context(name)? } else { vec![path.clone()] };
        anyhow::ensure!(!found.is_empty(), "{}: no script (*.rhai) is in this folder or one below", name());
        anyhow::ensure!(
            !has_extension(path, "toml"),
            "{}: this is no script; name a bench with --bench",
            name()
        );
        scripts.extend(found);
    }
    Ok(scripts)
}

fn bench_near(script: &Path) -> Result<PathBuf, Failure> {
    let folder = script.parent().unwrap_or(Path::new(""));
    let above = if folder.file_name().is_some() { folder.with_file_name("") } else { folder.join("..") };
    let found =
        [folder, &above].map(|folder| folder.join("bench.toml")).into_iter().find(|bench| bench.is_file());
    found.ok_or_else(|| {
        let script = script.display();
        Failure::input(anyhow!("no bench.toml is beside {script} or one folder up; name one with --bench"))
    })
}

/// The script's name, with a number if another has it too.
fn unused_name(script: &Path, used: &mut HashSet<String>) -> String {
    let stem = script.file_stem().unwrap_or_default().to_string_lossy();
    let mut names = [stem.to_string()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
    names.find(|name| used.insert(name.to_lowercase())).unwrap_or_default()
}

fn unfinished(problem: Problem) -> Outcome {
    Outcome { checks: 0, verdict: Verdict::Error(problem), output: String::new() }
}

fn not_run(file: &str, cause: String) -> Outcome {
    unfinished(Problem { file: file.into(), cause, ..Problem::default() })
}

fn result(case: &Case) -> (&'static str, Option<&Problem>) {
    match &case.outcome.verdict {
        Verdict::Passed => ("passed", None),
        Verdict::Failed(problem) => ("failed", Some(problem)),
        Verdict::Error(problem) => ("error", Some(problem)),
    }
}

fn shown(case: &Case) -> String {
    let Case { file, outcome: Outcome { checks, .. }, wall } = case;
    let plural = if *checks == 1 { "" } else { "s" };
    terminal::harmless(match result(case) {
        (word, None) => format!("{word:<7} {file} ({checks} check{plural}, {wall:.1?})"),
        (word, Some(problem)) => format!("{:<7} {problem}", word.to_uppercase()),
    })
}

fn to_json(case: &Case) -> serde_json::Value {
    let (result, problem) = result(case);
    json!({
        "file": case.file,
        "result": result,
        "checks": case.outcome.checks,
        "wall_s": case.wall.as_secs_f64(),
        "line": problem.and_then(|problem| Some(problem.line.as_ref()?.0)),
        "at_s": problem.and_then(|problem| problem.time).map(Time::as_secs_f64),
        "cause": problem.map(|problem| &problem.cause),
    })
}
