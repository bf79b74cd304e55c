//! `flatsat test`: runs each script on a bench of its own.

mod find;

use std::collections::HashSet;
use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use flatsat_bench::{Override, Source};
use flatsat_kernel::{Ending, Speed, Time, parse_duration};
use flatsat_script::{Case, Outcome, Problem, Script, Surroundings, Verdict, write_junit};
use serde_json::json;

use crate::coverage::Coverage;
use crate::process::catch_interruption;
use crate::run::{self, Pilot, Placement};
use crate::{Failure, folder, terminal};

/// The duration of a bench that has none, so that a script that waits for ever comes to an end.
const LONGEST: Time = Time::from_secs(24 * 3600);
/// Rhai copies and drops nested values by recursion, and its limits allow a great depth.
const STACK_BYTES: usize = 512 << 20;

#[derive(clap::Args)]
pub struct Options {
    /// Scripts, or folders with *.rhai files in or beneath them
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
    options.placement.spawn_by_default(false);
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || options.test_all());
    let thread = thread.context("cannot start a thread for the scripts").map_err(Failure::run)?;
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl Options {
    fn test_all(&self) -> Result<(), Failure> {
        let files = find::scripts(&self.scripts).map_err(Failure::input)?;
        self.out.as_deref().map_or(Ok(()), folder::check_unused)?;
        let junit = self
            .junit
            .as_deref()
            .map(|path| folder::create_report(path, folder::JUNIT))
            .transpose()
            .map_err(Failure::input)?;
        self.coverage.check()?;
        let interruption = catch_interruption()?;
        let results = Arc::new(Results {
            files: files.iter().map(|path| path.display().to_string()).collect(),
            cases: Mutex::default(),
            junit: junit.zip(self.junit.clone()),
            json: self.json,
        });
        let (mut names, mut first_trouble) = (HashSet::new(), None);
        for path in files {
            let (file, start) = (path.display().to_string(), Instant::now());
            let out = self.out.as_ref().map(|out| out.join(unused_name(&path, &mut names)));
            let so_far = results.clone();
            let surroundings = Surroundings {
                interruption: interruption.clone(),
                timeout: Duration::from(self.timeout),
                give_up: Arc::new(move |cause| so_far.give_up(cause, start.elapsed())),
            };
            let outcome = match Source::read(&path).map(Script::compile) {
                _ if interruption.is_requested() => Ok(not_run(&file, "not run: interrupted".into())),
                Err(error) => Err((not_run(&file, error.cause.clone()), error.into())),
                Ok(Err(problem)) => {
                    Err((unfinished(problem), Failure::input(anyhow!("{file} does not compile"))))
                }
                Ok(Ok(script)) => (self.test(&script, &path, out, surroundings))
                    .map_err(|failure| (not_run(&file, failure.for_peers().to_string()), failure)),
            };
            let outcome = outcome.unwrap_or_else(|(outcome, failure)| {
                first_trouble.get_or_insert(failure);
                outcome
            });
            results.add(Case { file, outcome, wall: start.elapsed() })?;
        }
        let verdict = results.conclude()?;
        first_trouble.or(verdict).map_or(Ok(()), Err)
    }

    fn test(
        &self,
        script: &Script,
        path: &Path,
        out: Option<PathBuf>,
        surroundings: Surroundings,
    ) -> Result<Outcome, Failure> {
        let bench = self.bench.clone().map_or_else(|| find::bench_near(path), Ok)?;
        let source = Source::read(&bench)?;
        let options = run::Options {
            duration: self.duration,
            longest: Some(LONGEST),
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
        let interruption = surroundings.interruption.clone();
        let mut outcome = None;
        let pilot: Pilot = Box::new(|session| {
            outcome = Some(script.run(session, surroundings));
            session.ending().unwrap_or_else(|| Ending::Stopped("the end of the script".into()))
        });
        let run::Outcome { report, violated, .. } =
            run::conduct(source, &run::name_of(&bench), &options, &interruption, Some(pilot))?;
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

/// Shared with the thread that watches the clock, since the scripts' own may be stuck in a model.
struct Results {
    files: Vec<String>,
    cases: Mutex<Vec<Case>>,
    junit: Option<(File, PathBuf)>,
    json: bool,
}

impl Results {
    fn cases(&self) -> MutexGuard<'_, Vec<Case>> {
        self.cases.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add(&self, case: Case) -> Result<(), Failure> {
        let printed = if self.json { Ok(()) } else { terminal::print(shown(&case)) };
        self.cases().push(case);
        printed
    }

    /// Writes the reports, and gives the failure if a script did not pass.
    fn conclude(&self) -> Result<Option<Failure>, Failure> {
        let cases = self.cases();
        if let Some((file, path)) = &self.junit {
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
        Ok((failed > 0).then(|| Failure::run(anyhow!("{failed} of {} scripts did not pass", cases.len()))))
    }

    /// Reports the present script as hung and the rest as not run, and ends the process.
    fn give_up(&self, cause: String, wall: Duration) {
        let (done, mut hung) = (self.cases().len(), Some((cause, wall)));
        for file in &self.files[done..] {
            let (cause, wall) =
                hung.take().unwrap_or(("not run: an earlier script hung".into(), Duration::ZERO));
            // Without a terminal, the JUnit report must still be written.
            let _ = self.add(Case { file: file.clone(), outcome: not_run(file, cause), wall });
        }
        self.conclude().unwrap_or_else(Some).map(Failure::report);
        std::process::exit(1)
    }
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
