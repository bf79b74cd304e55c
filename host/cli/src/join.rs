//! `flatsat join`.

use std::path::PathBuf;

use flatsat_bench::{Override, Plan, Source};
use flatsat_simnet::{DEFAULT_ADDRESS, Node};

use crate::process::{catch_interruption, program_hash, read_keys, start_hashing};
use crate::{Failure, terminal};

#[derive(clap::Args)]
pub struct Options {
    #[arg(value_name = "BENCH.toml")]
    bench: PathBuf,
    /// The node's name, as the models' `at` gives it
    #[arg(long = "as", value_name = "NODE")]
    name: String,
    /// Where the server listens, now or later
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
    server: String,
    /// node.keys from `flatsat link keys`; needed unless the server is on loopback without keys
    #[arg(long, value_name = "FILE")]
    keys: Option<PathBuf>,
    /// Change a dotted key of the bench file, as the server does; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE")]
    overrides: Vec<Override>,
    /// Bridge to the board on this serial port; `flatsat node list` names the ports
    #[arg(long, value_name = "PORT")]
    serial: Option<PathBuf>,
}

pub fn run(Options { bench, name, server, keys, overrides, serial }: Options) -> Result<(), Failure> {
    start_hashing();
    let mut plan = Plan::parse(Source::read(&bench)?, overrides, &flatsat_models::registry())?;
    plan.site.serial_port = serial;
    let (keys, program, interruption) = (read_keys(keys.as_deref())?, program_hash, catch_interruption()?);
    let node = Node { name, server, keys, program, interruption, notify: terminal::network_notices() };
    flatsat_simnet::join(plan, &node)?;
    terminal::say(format_args!("{}  the run is over", node.name));
    Ok(())
}
