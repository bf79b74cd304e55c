//! `cargo xtask bench`: flatsat beside its peers. A group of benchmarks is one file and one line of [`GROUPS`].
//!
//! A wrong result fails the command. A missed target only shows in the table, since timings vary.

mod busload;
mod campaign;
mod check;
mod console;
mod cores;
mod coverage;
mod gdb;
mod icd;
pub mod lab;
mod latency;
mod leon3;
mod link;
mod memory;
mod opm;
mod pacing;
mod plugins;
mod python;
mod recording;
mod relay;
mod scheduler;
mod script;
mod store;
mod table;
pub mod usage;
mod validation;

use anyhow::{Result, ensure};

use self::lab::Lab;
use self::table::Row;
use crate::workspace::Workspace;

type Group = fn(&Lab) -> Result<Vec<Row>>;

pub const GROUPS: [(&str, Group); 21] = [
    ("scheduler", scheduler::measure),
    ("plugins", plugins::measure),
    ("link", link::measure),
    ("latency", latency::measure),
    ("cores", cores::measure),
    ("pacing", pacing::measure),
    ("busload", busload::measure),
    ("recording", recording::measure),
    ("icd", icd::measure),
    ("validation", validation::measure),
    ("leon3", leon3::measure),
    ("gdb", gdb::measure),
    ("coverage", coverage::measure),
    ("script", script::measure),
    ("store", store::measure),
    ("check", check::measure),
    ("campaign", campaign::measure),
    ("opm", opm::measure),
    ("memory", memory::measure),
    ("python", python::measure),
    ("console", console::measure),
];

pub fn run(workspace: &Workspace, chosen: &[String], runs: u8) -> Result<()> {
    let lab = Lab::build(workspace, runs)?;
    let (mut rows, mut failed) = (Vec::new(), Vec::new());
    for (name, measure) in GROUPS {
        if chosen.is_empty() || chosen.iter().any(|choice| choice == name) {
            eprintln!("Measuring {name}");
            match lab.in_scratch_folder(measure) {
                Ok(measured) => rows.extend(measured),
                Err(error) => {
                    eprintln!("{name} failed: {error:#}");
                    failed.push(name);
                }
            }
        }
    }
    print!("{}", table::markdown(&rows));
    ensure!(failed.is_empty(), "these groups failed: {}", failed.join(", "));
    Ok(())
}
