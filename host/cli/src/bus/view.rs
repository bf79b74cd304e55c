//! `flatsat bus view`: opens a recording in the console's bus monitor.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use flatsat_console::Server;
use flatsat_console::monitor::Recording;

use super::dump::read_table;
use super::unreadable;
use crate::process::catch_interruption;
use crate::{Failure, console};

#[derive(clap::Args)]
pub struct Options {
    #[arg(value_name = "FILE.c10")]
    file: PathBuf,
    /// Show the signals of this interface table (CSV or TOML), in engineering units
    #[arg(long, value_name = "TABLE")]
    icd: Option<PathBuf>,
    /// Serve the page on this loopback address or port [default: any free port]
    #[arg(long, value_name = "ADDR", num_args = 0..=1, require_equals = true, hide_default_value = true)]
    #[arg(default_value = "127.0.0.1:0", default_missing_value = "127.0.0.1:0")]
    console: String,
}

pub fn run(Options { file, icd, console }: Options) -> Result<(), Failure> {
    let table = icd.as_deref().map(read_table).transpose()?;
    let recording = Recording::open(&file, table).map_err(|cause| unreadable(&file, cause))?;
    let server = Server::bind(&console).map_err(|cause| Failure::input(anyhow!(cause)))?;
    let interruption = catch_interruption()?;
    let serving = server.serve(Arc::new(recording));
    console::announce(serving.url());
    while !interruption.is_requested() {
        std::thread::sleep(Duration::from_millis(50));
    }
    Ok(())
}
