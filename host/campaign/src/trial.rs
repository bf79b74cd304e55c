//! One run of a campaign: what it is given, and what comes of it.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use flatsat_bench::{BenchError, Override, Plan, Registry, Source};
use serde::{Deserialize, Serialize};

/// All that an [`Executor`] needs, in this process or another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub source: Source,
    /// Each variant's overrides, those of the command line included. There is at least one variant.
    pub variants: Vec<Vec<Override>>,
    pub seed: u64,
    /// The wall time after which a run counts as stuck.
    pub run_limit: Duration,
}

impl Job {
    /// The seed of a run, the same in every variant: SplitMix64's output number `run`, cut to the 53
    /// bits that TOML, JSON and spreadsheets all hold.
    pub fn seed_of(&self, run: u64) -> u64 {
        let mix = |z: u64| {
            let z = (z ^ z >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
            let z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
            z ^ z >> 31
        };
        mix(mix(self.seed).wrapping_add(run.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15))) >> 11
    }

    pub fn plan(&self, variant: usize, registry: &Registry) -> Result<Plan, BenchError> {
        Plan::parse(self.source.clone(), self.variants[variant].clone(), registry)
    }
}

/// What one run says about one property.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mark {
    Held,
    /// It held, but one of its time bounds reached past the end of its scope.
    HeldCutShort,
    /// It held only because its trigger or scope never occurred.
    HeldVacuously,
    Violated,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Trial {
    Judged {
        /// One for each property, in the order of the file.
        marks: Vec<Mark>,
        /// The stimuli that had no effect.
        idle: Vec<String>,
    },
    /// Why the run did not reach its end.
    Crashed(String),
}

/// Something that carries runs out. Each is made on the thread that uses it.
pub trait Executor {
    /// Gives one trial for each of `runs`, in order. An error ends the campaign, which can be resumed.
    fn run(&mut self, variant: usize, runs: Range<u64>) -> Result<Vec<Trial>, String>;

    /// For an executor that cannot end a stuck run itself: where it shows which run it is in.
    fn pulse(&self) -> Option<Arc<Pulse>> {
        None
    }
}

/// The run in progress. It has cache lines of its own, as it is written for every run.
#[derive(Debug, Default)]
#[repr(align(128))]
pub struct Pulse(AtomicU64);

impl Pulse {
    pub(crate) fn set(&self, run: Option<u64>) {
        self.0.store(run.map_or(0, |run| run + 1), Ordering::Relaxed);
    }

    pub(crate) fn get(&self) -> Option<u64> {
        self.0.load(Ordering::Relaxed).checked_sub(1)
    }
}

/// Trials that follow one another, packed so that taking them in costs next to nothing.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Batch {
    pub variant: usize,
    pub runs: Range<u64>,
    /// The marks of the runs that did not crash, one run after another.
    pub marks: Vec<Mark>,
    /// Runs and causes, in order.
    pub crashes: Vec<(u64, String)>,
    /// The stimuli that had no effect in the first run that did not crash, each with the first run in which it
    /// had one, or the end of `runs`.
    pub idle: Vec<(String, u64)>,
}

impl Batch {
    pub fn pack(variant: usize, first: u64, trials: Vec<Trial>) -> Self {
        let mut batch = Self { variant, runs: first..first + trials.len() as u64, ..Self::default() };
        let end = batch.runs.end;
        for (run, trial) in (first..).zip(trials) {
            match trial {
                Trial::Judged { marks, idle } => {
                    if batch.marks.is_empty() {
                        batch.idle = idle.into_iter().map(|name| (name, end)).collect();
                    } else {
                        let woken = batch
                            .idle
                            .iter_mut()
                            .filter(|(name, until)| *until == end && !idle.contains(name));
                        woken.for_each(|(_, until)| *until = run);
                    }
                    batch.marks.extend(marks);
                }
                Trial::Crashed(cause) => batch.crashes.push((run, cause)),
            }
        }
        batch
    }

    /// The stimuli that had no effect before the run `end`. None if all of those runs crashed.
    pub fn idle_before(&self, end: u64) -> Option<Vec<String>> {
        let crashed = self.crashes.partition_point(|crash| crash.0 < end) as u64;
        let idle = self.idle.iter().filter(|(_, until)| *until >= end).map(|(name, _)| name.clone());
        (self.runs.start + crashed < end).then(|| idle.collect())
    }

    /// Whether it has a mark for each of so many properties in each run that did not crash.
    pub fn fits(&self, properties: usize) -> bool {
        let judged = self.runs.end.saturating_sub(self.runs.start).checked_sub(self.crashes.len() as u64);
        judged.and_then(|judged| judged.checked_mul(properties as u64)) == Some(self.marks.len() as u64)
            && self.crashes.is_sorted_by(|one, next| one.0 < next.0)
            && self.crashes.iter().all(|(run, _)| self.runs.contains(run))
    }

    /// Each run with its marks, or why it crashed. The batch must [fit](Self::fits).
    pub fn trials(&self, properties: usize) -> impl Iterator<Item = (u64, Result<&[Mark], &str>)> {
        let (mut marks, mut crashes) = (self.marks.chunks(properties), self.crashes.iter().peekable());
        self.runs.clone().map_while(move |run| match crashes.next_if(|crash| crash.0 == run) {
            Some((_, cause)) => Some((run, Err(cause.as_str()))),
            None => Some((run, Ok(marks.next()?))),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_knows_which_stimuli_were_idle_up_to_any_run() {
        let judged = |idle: &str| Trial::Judged {
            marks: vec![Mark::Held],
            idle: idle.chars().map(String::from).collect(),
        };
        let batch =
            Batch::pack(0, 10, vec![Trial::Crashed(String::new()), judged("ab"), judged("bc"), judged("a")]);
        let idle = [11, 12, 13, 14].map(|end| batch.idle_before(end).map(|names| names.concat()));
        assert_eq!(idle, [None, Some("ab".into()), Some("b".into()), Some(String::new())]);
    }
}
