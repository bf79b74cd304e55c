//! `flatsat link`: keys, and what a link can carry.

use std::path::PathBuf;

use anyhow::anyhow;
use flatsat_kernel::Interruption;
use flatsat_simnet::probe::{self, Figures, MESSAGE_BYTES, Responder};
use flatsat_simnet::{DEFAULT_ADDRESS, Keys};
use serde::Serialize;

use crate::child::{Child, Job};
use crate::process::{catch_interruption, read_keys};
use crate::{Failure, terminal};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make the TLS certificate and token that any address but loopback needs
    #[command(after_help = "Example:\n  flatsat link keys keys")]
    Keys { dir: PathBuf },
    /// Measure a link's latency and bandwidth, and say what it can hold in real time
    #[command(after_help = "Examples:\n  flatsat link test\n  flatsat link test desk:15530 --keys node.keys")]
    Test {
        /// Where `flatsat link serve` listens; without it, a child process on loopback
        #[arg(value_name = "ADDR")]
        address: Option<String>,
        /// node.keys from `flatsat link keys`
        #[arg(long, value_name = "FILE", requires = "address")]
        keys: Option<PathBuf>,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Answer link tests from another machine, until Ctrl-C
    #[command(after_help = "Example:\n  flatsat link serve --listen 0.0.0.0:15530 --keys keys/server.keys")]
    Serve {
        #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
        listen: String,
        /// server.keys from `flatsat link keys`
        #[arg(long, value_name = "FILE")]
        keys: Option<PathBuf>,
    },
}

pub fn run(command: Command) -> Result<(), Failure> {
    match command {
        Command::Keys { dir } => {
            let [server, node] = Keys::create(&dir)?;
            terminal::print(format_args!(
                "Wrote {}, for the server's --keys. It stays on that machine.\n\
                 Wrote {}, for each node's --keys. Whoever has it can join.",
                server.display(),
                node.display()
            ))
        }
        Command::Test { address, keys, json } => {
            let analysis = Analysis::of(measure(address, keys)?);
            match json {
                true => terminal::print(serde_json::to_string(&analysis).map_err(Failure::run)?),
                false => terminal::print(analysis),
            }
        }
        Command::Serve { listen, keys } => {
            let (keys, interruption) = (read_keys(keys.as_deref())?, catch_interruption()?);
            let mut responder = Responder::listen(&listen, &keys, terminal::network_notices())?;
            terminal::say(format_args!("listening on {} for link tests", responder.address()));
            while let Some(outcome) = responder.serve_one(&interruption) {
                terminal::say(
                    outcome.map_or_else(|error| format!("warning: {error}"), |()| "answered a test".into()),
                );
            }
            Ok(())
        }
    }
}

fn measure(address: Option<String>, keys: Option<PathBuf>) -> Result<Figures, Failure> {
    let interruption = Interruption::default();
    if let Some(address) = address {
        return Ok(probe::measure(&address, &read_keys(keys.as_deref())?, &interruption)?);
    }
    let keys = Keys::token_only()?;
    let mut child = Child::start(&Job::Responder { keys: keys.clone() })?;
    let address =
        child.first_line().ok_or_else(|| Failure::run(anyhow!("the second process did not start")))?;
    Ok(probe::measure(&address, &keys, &interruption)?)
}

/// What the figures mean for a 1553 bench in real time.
#[derive(Serialize)]
struct Analysis {
    #[serde(flatten)]
    figures: Figures,
    /// With one round trip in each frame.
    frame_rate_hz: f64,
    /// With a round trip for each message of 32 words, and of 1 word.
    bus_load_waiting: [f64; 2],
    /// With a pipelined call for each such message.
    bus_load_pipelined: [f64; 2],
}

/// The share of real time that the link may use; the rest is for the models.
const BUDGET: f64 = 0.5;
/// Messages of 32 data words and of 1, with the shortest response time and gap.
const MESSAGE_US: [f64; 2] = [684.0, 64.0];

impl Analysis {
    fn of(figures: Figures) -> Self {
        let round_trip_us = figures.p99_us.max(figures.idle_p99_us);
        let load = |cost_us: f64| MESSAGE_US.map(|lasts_us| (BUDGET * lasts_us / cost_us).min(1.0));
        Self {
            figures,
            frame_rate_hz: BUDGET * 1e6 / round_trip_us,
            bus_load_waiting: load(round_trip_us),
            bus_load_pipelined: load(1e6 / figures.calls_per_s),
        }
    }
}

impl std::fmt::Display for Analysis {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Figures { p50_us, p99_us, idle_p50_us, idle_p99_us, calls_per_s, megabytes_per_s } = self.figures;
        let loads = |[long, short]: [f64; 2]| {
            format!("{:.0}% with 32-word messages, {:.0}% with 1-word", 100.0 * long, 100.0 * short)
        };
        writeln!(f, "Remote routine calls, {MESSAGE_BYTES} bytes each way")?;
        writeln!(f, "  one after another   median {p50_us:.1} µs, p99 {p99_us:.1} µs")?;
        writeln!(f, "  after a pause       median {idle_p50_us:.1} µs, p99 {idle_p99_us:.1} µs")?;
        writeln!(f, "  pipelined           {calls_per_s:.0} calls/s")?;
        writeln!(f, "  bandwidth           {megabytes_per_s:.1} MB/s each way, in large calls\n")?;
        writeln!(f, "In real time, at p99 and with half of the time left for the models, this link holds")?;
        writeln!(f, "  frame rate          {:.0} Hz, with one round trip a frame", self.frame_rate_hz)?;
        writeln!(f, "  bus load            {}, with a round trip for each", loads(self.bus_load_waiting))?;
        write!(f, "                      {}, pipelined", loads(self.bus_load_pipelined))
    }
}
