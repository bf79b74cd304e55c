//! `cargo xtask stress`: tries to break distributed runs. A group of trials is one line of [`GROUPS`].
//!
//! Every trial must end in the reference result or a named failure, with readable files and no process left.

mod disk;
mod hosts;
mod judge;
mod kills;
mod process;
mod team;
mod week;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::bench::lab::{Lab, OUT};
use crate::workspace::Workspace;

type Group = fn(&Lab, &mut Trials) -> Result<()>;

/// Each with whether it needs root.
const GROUPS: [(&str, Group, bool); 6] = [
    ("judge", judge::try_forgeries, false),
    ("hosts", hosts::stress, true),
    ("nodes", kills::among_many_nodes, false),
    ("kills", kills::stress, false),
    ("disk", disk::stress, true),
    ("week", week::stress, false),
];

#[derive(clap::Args)]
pub struct Options {
    /// The groups to run; all, if none is named
    #[arg(value_name = "GROUP", value_parser = GROUPS.map(|(name, ..)| name))]
    groups: Vec<String>,
    /// The seed of the first trial; each further one takes the next
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u32,
    /// How many trials `kills` makes
    #[arg(long, value_name = "N", default_value_t = 1000)]
    trials: u32,
    /// The flatsat to try, instead of a fresh debug build
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

pub struct Trials {
    seed: u64,
    count: u64,
    outcomes: BTreeMap<String, u32>,
    faults: u32,
}

impl Trials {
    /// Counts the outcome that `trial` names. If it fails or leaves a process, that is a fault.
    fn make(&mut self, lab: &Lab, kind: &str, trial: impl FnOnce() -> Result<String>) -> Result<()> {
        lab.workspace.shell.remove_path(OUT)?;
        let (outcome, is_clean) = (trial(), process::require_none_left(lab));
        let outcome = outcome.and_then(|outcome| is_clean.map(|()| outcome)).unwrap_or_else(|fault| {
            eprintln!("FAULT in {kind}: {fault:#}");
            self.faults += 1;
            "FAULT".into()
        });
        *self.outcomes.entry(format!("{kind}: {outcome}")).or_default() += 1;
        Ok(())
    }
}

pub fn run(workspace: &Workspace, Options { groups, seed, trials, binary }: Options) -> Result<()> {
    if binary.is_none() {
        workspace.cargo("build --locked --package flatsat").run()?;
    }
    // Only our own processes run this copy, which is how those that are left over are found.
    let folder = tempfile::tempdir_in(&workspace.target)?;
    let copy = folder.path().canonicalize()?.join("flatsat");
    std::fs::copy(binary.unwrap_or_else(|| workspace.target.join("debug/flatsat")), &copy)?;
    let lab = Lab::with_binary(workspace, copy);
    let mut faults = 0;
    for (name, group, needs_root) in GROUPS {
        if !groups.is_empty() && !groups.iter().any(|choice| choice == name) {
            continue;
        }
        if needs_root && !rustix::process::geteuid().is_root() {
            println!("{name}: skipped, since it needs root");
            continue;
        }
        println!("{name}");
        let mut made = Trials { seed: seed.into(), count: trials.into(), outcomes: BTreeMap::new(), faults };
        if let Err(error) = lab.in_scratch_folder(|lab| group(lab, &mut made)) {
            eprintln!("{name} could not go on: {error:#}");
            made.faults += 1;
        }
        made.outcomes.iter().for_each(|(outcome, count)| println!("{count:>6}  {outcome}"));
        faults = made.faults;
    }
    ensure!(faults == 0, "faults found: {faults}");
    Ok(())
}
