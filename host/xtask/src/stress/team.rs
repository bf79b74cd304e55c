//! A server and its nodes, and how each may end.

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::process::Signal;

use super::judge::{BENCH, Reference};
use super::process::{Process, within};
use crate::bench::lab::{Lab, OUT};

pub const SERVER: &str = "server";

pub struct Team {
    pub server: Process,
    /// Those that were joined by hand.
    pub nodes: Vec<Process>,
}

/// What was done to a run.
#[derive(Default)]
pub struct Harm<'a> {
    /// The server's error must hold one of these. Without any, the run must not fail.
    pub causes: &'a [&'a str],
    pub signalled: Option<(&'a str, Signal)>,
    /// A node whose board may be gone before it opens the port, which is then bad input.
    pub unplugged: Option<&'a str>,
}

impl Harm<'_> {
    fn signal_to(&self, process: &Process) -> Option<Signal> {
        self.signalled.filter(|(name, _)| *name == process.name).map(|(_, signal)| signal)
    }
}

fn died_of(process: &mut Process, signal: Option<Signal>) -> Result<bool> {
    Ok(process.finish()?.signal().is_some_and(|number| Some(number) == signal.map(Signal::as_raw)))
}

impl Team {
    pub fn serve(lab: &Lab, launcher: &[&str], options: &str) -> Result<Self> {
        let command = lab.launch(launcher, &format!("run {BENCH} --out {OUT} {options}"));
        Ok(Self { server: Process::start(lab, SERVER, command)?, nodes: Vec::new() })
    }

    pub fn join(&mut self, lab: &Lab, launcher: &[&str], node: usize, options: &str) -> Result<()> {
        let command = lab.launch(launcher, &format!("join {BENCH} --as IO{node} {options}"));
        self.nodes.push(Process::start(lab, &format!("IO{node}"), command)?);
        Ok(())
    }

    /// Waits for all to end, and names the outcome if it is one that `harm` allows.
    pub fn judge(mut self, reference: &Reference, harm: &Harm) -> Result<String> {
        self.outcome(reference, harm).map(Into::into).with_context(|| {
            let last_words = |process: &Process| {
                format!("{}: {}\n", process.name, process.said().lines().last().unwrap_or_default())
            };
            "\n".to_owned() + &self.nodes.iter().chain([&self.server]).map(last_words).collect::<String>()
        })
    }

    fn outcome(&mut self, reference: &Reference, harm: &Harm) -> Result<&'static str> {
        let (status, signal) = (self.server.finish()?, harm.signal_to(&self.server));
        let ending = reference.judge()?;
        let is_killed = died_of(&mut self.server, signal)?;
        let outcome = match ending.as_deref() {
            Some("duration") if status.success() || is_killed => "the reference result",
            Some("interrupted") if status.success() && signal.is_some() => "interrupted, with whole files",
            None if is_killed => "no summary, and a readable start of the reference",
            None => self.server.require_failure(harm.causes).map(|()| "a named failure, with no summary")?,
            Some(ending) => {
                ensure!(ending == "failed", "the summary says {ending}, but the server has {status}");
                self.server.require_failure(harm.causes).map(|()| "a named failure")?
            }
        };
        for node in &mut self.nodes {
            let mut signal = harm.signal_to(node);
            // A node that has not met its server rightly looks for it for ever.
            if !within(Duration::from_millis(150), || node.has_ended() || node.said().contains("announcing"))
            {
                ensure!(!status.success(), "the run ended well without {}", node.name);
                node.signal(Signal::TERM)?;
                signal = signal.or(Some(Signal::TERM));
            }
            let status = node.finish()?;
            if status.success() {
                let has_ended_well = matches!(ending.as_deref(), Some("duration" | "interrupted"));
                ensure!(has_ended_well, "{} reports success for a run that had none", node.name);
            } else if harm.unplugged == Some(&node.name) && status.code() == Some(2) {
                ensure!(node.said().contains("serial port"), "{} is refused without cause", node.name);
            } else if !died_of(node, signal)? {
                ensure!(!harm.causes.is_empty(), "{} has {status}", node.name);
                let own: &[&str] = if signal.is_some() { &["interrupted"] } else { &[] };
                node.require_failure(&[harm.causes, own, &["the server"]].concat())?;
            }
        }
        Ok(outcome)
    }
}
