//! The processes of a trial: what they say, how they end, and that none is left.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use xshell::Cmd;

use crate::bench::lab::Lab;

/// Anything that takes longer hangs.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Whether `condition` came true in time.
pub fn within(limit: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > limit {
            return false;
        }
        sleep((start.elapsed() / 200).max(Duration::from_millis(1)));
    }
    true
}

/// Killed when dropped.
pub struct Process {
    pub name: String,
    child: Child,
    output: PathBuf,
}

impl Process {
    pub fn start(lab: &Lab, name: &str, command: Cmd) -> Result<Self> {
        let output = lab.path(&format!("{name}.txt"));
        let file = File::create(&output)?;
        let child =
            Command::from(command).stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file).spawn();
        Ok(Self { name: name.into(), child: child.with_context(|| format!("cannot start {name}"))?, output })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn said(&self) -> String {
        fs::read_to_string(&self.output).unwrap_or_default()
    }

    /// Waits for a line that holds `text`, and gives the word after that.
    pub fn word_after(&mut self, text: &str) -> Result<String> {
        within(PATIENCE, || self.said().contains(text) || self.has_ended());
        let said = self.said();
        let (_, rest) = said.split_once(text).with_context(|| format!("{text:?} is not in:\n{said}"))?;
        Ok(rest.split_whitespace().next().unwrap_or_default().into())
    }

    pub fn has_ended(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    pub fn signal(&mut self, signal: Signal) -> Result<()> {
        if !self.has_ended() {
            kill_process(Pid::from_child(&self.child), signal)?;
        }
        Ok(())
    }

    pub fn finish(&mut self) -> Result<ExitStatus> {
        ensure!(within(PATIENCE, || self.has_ended()), "{} hangs", self.name);
        Ok(self.child.wait()?)
    }

    /// Requires the exit status 1, and an error that holds one of these causes.
    pub fn require_failure(&mut self, causes: &[&str]) -> Result<()> {
        let (status, said) = (self.finish()?, self.said());
        let error = said.lines().rfind(|line| line.starts_with("error: ")).unwrap_or_default();
        let is_named = status.code() == Some(1) && causes.iter().any(|cause| error.contains(cause));
        ensure!(is_named, "{} should fail with one of {causes:?}, but has {status}, {error:?}", self.name);
        Ok(())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn runs(id: i32, binary: &Path) -> bool {
    fs::read_link(format!("/proc/{id}/exe")).is_ok_and(|program| program == binary)
}

/// Signals a process that our flatsat has started, unless that is gone.
pub fn signal_descendant(lab: &Lab, id: i32, signal: Signal) {
    if let Some(pid) = Pid::from_raw(id).filter(|_| runs(id, &lab.binary)) {
        let _ = kill_process(pid, signal);
    }
}

pub fn require_none_left(lab: &Lab) -> Result<()> {
    let mut left = Vec::new();
    let is_clean = within(Duration::from_secs(3), || {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        left = ids.filter(|&id| runs(id, &lab.binary)).collect();
        left.is_empty()
    });
    left.iter().for_each(|&id| signal_descendant(lab, id, Signal::KILL));
    ensure!(is_clean, "these processes were left over: {left:?}");
    Ok(())
}
