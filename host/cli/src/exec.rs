//! `flatsat exec`: a bench of one LEON3, with its UART on the terminal.

use std::path::PathBuf;

use anyhow::anyhow;
use flatsat_bench::{BenchError, Override, Plan, Source};
use flatsat_control::Session;
use flatsat_kernel::{
    Driver, Ending, Fault, FieldType, Observation, Observer, Speed, Subject, Time, parse_duration,
};

use crate::Failure;
use crate::coverage::Coverage;
use crate::perfetto::Perfetto;
use crate::process::catch_interruption;
use crate::terminal::say;

const MODEL: &str = "leon3";
const BENCH: &str = r#"
[models.leon3]
kind = "leon3"
on_endless_sleep = "end"
devices.uart.to = "terminal"
"#;
/// As a shell reports Ctrl-C.
const INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
pub struct Options {
    #[arg(value_name = "FILE.elf")]
    program: PathBuf,
    /// End after this much simulated time, if the program has not ended
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_duration)]
    duration: Option<Time>,
    /// Simulated seconds per second, such as 1 for real time
    #[arg(long, value_name = "max|FACTOR", default_value = "max")]
    speed: Speed,
    /// Change a dotted key of the board, such as clock=50MHz or memory.ram.size=4MiB; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE")]
    overrides: Vec<Override>,
    /// Interpret every instruction: slower, with the same results
    #[arg(long)]
    interpret: bool,
    /// Wait at the first instruction for gdb, on this loopback address or port
    #[arg(long, value_name = "ADDR")]
    gdb: Option<String>,
    #[command(flatten)]
    coverage: Coverage,
    #[command(flatten)]
    perfetto: Perfetto,
}

/// Shows what the board logs.
struct Log;

impl Observer for Log {
    fn observe(&mut self, Observation { time, subject, value, .. }: Observation) -> Result<(), Fault> {
        if let Subject::Log(_) = subject {
            say(format_args!("at {time}: {}", str::of(value)));
        }
        Ok(())
    }
}

/// The user has seen no bench file, so only the key is worth naming.
fn refusal(BenchError { place, cause }: BenchError) -> Failure {
    Failure::input(match place.split_once(&format!("models.{MODEL}.")) {
        Some((_, key)) if key != "program" => anyhow!("{key}: {cause}"),
        _ => anyhow!(cause),
    })
}

/// Gives the exit status.
pub fn run(
    Options { program, duration, speed, overrides, interpret, gdb, coverage, perfetto }: Options,
) -> Result<u8, Failure> {
    let own =
        [("program", Some(program.to_string_lossy())), ("engine", interpret.then(|| "interpreter".into()))];
    let own =
        own.into_iter().filter_map(|(key, text)| Some((key.into(), toml::Value::from(&*text?).to_string())));
    let overrides = own.chain(overrides.into_iter().map(|set| (set.key, set.value)));
    let prefix = format!("models.{MODEL}.");
    let overrides = overrides.map(|(key, value): (String, _)| Override {
        key: format!("{prefix}{}", key.trim_start_matches(&prefix)),
        value,
    });
    let source = Source { text: BENCH.into(), ..Default::default() };
    let plan = Plan::parse(source, overrides.collect(), &flatsat_models::registry()).map_err(refusal)?;
    let plan = coverage.apply(plan)?;
    perfetto.check_unused()?;
    let mut bench = plan.build_local().map_err(refusal)?;
    let wishes = gdb.as_deref().map(|address| flatsat_gdb::Options {
        address,
        awaits_exit: true,
        ..Default::default()
    });
    let server = wishes.map(|wishes| crate::run::debugger(wishes, &plan)).transpose()?;
    bench.kernel.add_observer(Box::new(Log));
    perfetto.observe(&mut bench)?;
    coverage.clear()?;
    let mut kernel = bench.kernel;
    let driver = Driver { end: duration, speed, interruption: catch_interruption()?, ..Default::default() };
    let report = match server {
        None => driver.run(&mut kernel, |_| {}),
        Some(server) => {
            let mut session = Session::new(driver.start(&mut kernel, |_| {}), &plan, &bench.files, None);
            let ending = server.serve(&mut &mut session);
            session.finish(ending)
        }
    };
    match (report.ending, flatsat_gdb::exit_status(&kernel, MODEL)) {
        (_, status @ 1..) => Ok(status),
        (Ending::Failed(failure), _) => Err(Failure::run(failure)),
        (Ending::Interrupted, _) => Ok(INTERRUPTED),
        (Ending::Stopped(_) | Ending::Abandoned(_), _) => Ok(0),
        (Ending::Idle, _) => {
            Err(Failure::run(anyhow!("at {}: the board has nothing left to do", report.simulated)))
        }
        (Ending::Duration, _) => {
            Err(Failure::undecided(anyhow!("the program has not ended after {}", report.simulated)))
        }
    }
}
