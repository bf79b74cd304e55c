//! What every benchmark works with: the binary, the peers and a scratch folder.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use xshell::{Cmd, cmd};

use crate::setup::{self, Purpose};
use crate::workspace::Workspace;

/// Where [`Lab::run`] puts a run's files.
pub const OUT: &str = "out";
pub const RECORDING: &str = "out/bus.c10";

pub struct Lab<'a> {
    pub workspace: &'a Workspace,
    pub binary: PathBuf,
    peers: Option<PathBuf>,
    runs: u8,
}

/// What `flatsat run --json` prints.
#[derive(Deserialize)]
pub struct Summary {
    pub sim_s: f64,
    pub wall_s: f64,
    pub events: u64,
    pub bus_messages: u64,
    pub lateness_us: Option<Lateness>,
    values: BTreeMap<String, serde_json::Value>,
}

#[derive(Deserialize)]
pub struct Lateness {
    pub p99: f64,
}

impl Summary {
    /// The total of all counters.
    pub fn counted(&self) -> u64 {
        self.values
            .iter()
            .filter(|(path, _)| path.ends_with(".count"))
            .filter_map(|(_, count)| count.as_u64())
            .sum()
    }
}

/// What `flatsat bus stats --json` prints.
#[derive(Deserialize)]
pub struct Stats {
    pub messages: u64,
    pub errors: u64,
}

#[derive(Deserialize)]
pub struct PyChapter10 {
    pub messages: u64,
    pub messages_per_s: f64,
}

impl<'a> Lab<'a> {
    pub fn build(workspace: &'a Workspace, runs: u8) -> Result<Self> {
        setup::system_packages(workspace, Purpose::Measuring)?;
        workspace.cargo("build --release --locked --package flatsat").run()?;
        let binary = workspace.target.join("release/flatsat");
        Ok(Self { workspace, binary, peers: build_peers(workspace)?, runs })
    }

    /// Builds nothing, and has no peers.
    pub fn with_binary(workspace: &'a Workspace, binary: PathBuf) -> Self {
        Self { workspace, binary, peers: None, runs: 1 }
    }

    /// Does `work` in an empty folder, and deletes it afterwards.
    pub fn in_scratch_folder<T>(&self, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        // On the build's disk, since the system's temporary folder may be in memory.
        let folder = tempfile::tempdir_in(&self.workspace.target)?;
        let _inside = self.workspace.shell.push_dir(folder.path());
        work(self)
    }

    /// The full name of a file in the scratch folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.workspace.shell.current_dir().join(name)
    }

    /// flatsat with these space-separated arguments, started through `launcher` unless that is empty.
    pub fn launch(&self, launcher: &[&str], arguments: &str) -> Cmd<'a> {
        let binary = &self.binary;
        cmd!(self.workspace.shell, "env {launcher...} {binary}").args(arguments.split(' '))
    }

    pub fn flatsat(&self, arguments: &str) -> Cmd<'a> {
        self.launch(&[], arguments)
    }

    /// `flatsat run`, writing to [`OUT`] in place of the run before.
    pub fn run(&self, launcher: &[&str], arguments: &str) -> Result<Summary> {
        self.workspace.shell.remove_path(OUT)?;
        json(self.launch(launcher, &format!("run {arguments} --out {OUT} --json")))
    }

    /// Copies out a bundled bench, and returns the name of its bench file.
    pub fn demo(&self, name: &str) -> Result<String> {
        output(self.flatsat(&format!("new {name} --from {name}")))?;
        Ok(format!("{name}/bench.toml"))
    }

    /// Requires the pictures of a camera demo in [`OUT`].
    pub fn require_pictures(&self) -> Result<()> {
        for picture in ["earth", "moon", "mars"] {
            let file = self.path(&format!("{OUT}/images/{picture}.png"));
            anyhow::ensure!(file.exists(), "{picture}.png did not arrive");
        }
        Ok(())
    }

    /// What a peer prints, or `None` where the peers are missing.
    pub fn peer<T: DeserializeOwned>(&self, program: &str, arguments: &str) -> Result<Option<T>> {
        let command =
            |folder: &PathBuf| self.workspace.shell.cmd(folder.join(program)).args(arguments.split(' '));
        self.peers.as_ref().map(command).map(json).transpose()
    }

    /// Has pychapter10 read a recording.
    pub fn pychapter10(&self, recording: &str) -> Result<PyChapter10> {
        let script = self.workspace.root.join("host/xtask/python/count_messages.py");
        json(self.workspace.shell.cmd(setup::python(self.workspace)?).arg(script).arg(recording))
    }

    /// The median of each figure over several rounds. A round runs ours and the peer, so they alternate.
    pub fn medians<const N: usize>(&self, mut round: impl FnMut() -> Result<[f64; N]>) -> Result<[f64; N]> {
        let rounds = (0..self.runs).map(|_| round()).collect::<Result<Vec<_>>>()?;
        Ok(std::array::from_fn(|figure| median(rounds.iter().map(|round| round[figure]).collect())))
    }
}

fn build_peers(workspace: &Workspace) -> Result<Option<PathBuf>> {
    let script = workspace.root.join("../shared/peers/build.sh");
    if !script.exists() {
        eprintln!("SystemC and omniORB are skipped: {} is missing", script.display());
        return Ok(None);
    }
    setup::system_packages(workspace, Purpose::Peers)?;
    let folder = workspace.target.join("peers");
    cmd!(workspace.shell, "bash {script} {folder}").run()?;
    Ok(Some(folder))
}

fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[(figures.len() - 1) / 2].midpoint(figures[figures.len() / 2])
}

/// Also gives the seconds that the work took.
pub fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed().as_secs_f64()))
}

/// A command's standard output. Its standard error shows only if it fails.
pub fn output(command: Cmd) -> Result<Vec<u8>> {
    let command = command.ignore_status();
    let output = command.output()?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    anyhow::ensure!(output.status.success(), "`{command}` ended with {}:\n{complaint}", output.status);
    Ok(output.stdout)
}

pub fn json<T: DeserializeOwned>(command: Cmd) -> Result<T> {
    let context = format!("cannot read what `{command}` printed");
    serde_json::from_slice(&output(command)?).context(context)
}

#[test]
fn median_is_the_middle_figure_or_between_the_middle_two() {
    assert_eq!(median(vec![9.0, 1.0, 2.0]), 2.0);
    assert_eq!(median(vec![9.0, 1.0, 2.0, 4.0]), 3.0);
}
