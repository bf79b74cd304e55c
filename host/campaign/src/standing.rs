//! How far a campaign has got: a function of its trials alone, taken in order.

use std::ops::Range;
use std::time::Instant;

use crate::campaign::Campaign;
use crate::results::{self, Crash, FailingRun, PropertyResult, Results};
use crate::statistics::{Counts, Sweep};
use crate::trial::{Batch, Mark};

/// How many of each variant's crashes are listed. The journal has them all.
const LISTED_CRASHES: u64 = 100;
const LISTED_VIOLATIONS: usize = 20;

/// How a property's result came about.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// The first runs that violated it.
    pub violations: Vec<u64>,
    /// Its counts each time that the runs had grown by a fifth.
    pub milestones: Vec<Counts>,
}

struct Tally {
    sweep: Sweep,
    history: History,
    next_milestone: u64,
}

struct Stream {
    tallies: Vec<Tally>,
    runs: u64,
    crashed: u64,
    crashes: Vec<Crash>,
    /// The stimuli that have had no effect yet. None until a run has ended well.
    idle: Option<Vec<String>>,
    is_done: bool,
}

pub struct Standing<'a> {
    campaign: &'a Campaign,
    /// One for each variant.
    streams: Vec<Stream>,
    /// The variant whose runs come next; past the last at the end.
    variant: usize,
    started: Instant,
}

impl<'a> Standing<'a> {
    pub(crate) fn new(campaign: &'a Campaign) -> Self {
        let streams = campaign.variants.iter().map(|variant| {
            let sweeps = variant.questions.iter().map(|question| question.sweep.clone());
            let tallies = sweeps.map(|sweep| Tally { sweep, history: History::default(), next_milestone: 1 });
            Stream {
                tallies: tallies.collect(),
                runs: 0,
                crashed: 0,
                crashes: Vec::new(),
                idle: None,
                is_done: false,
            }
        });
        Self { campaign, streams: streams.collect(), variant: 0, started: Instant::now() }
    }

    /// The variant and the runs that may yet be needed of it; none once the campaign is complete.
    pub(crate) fn wanted(&self) -> Option<(usize, Range<u64>)> {
        Some((self.variant, self.streams.get(self.variant)?.runs..self.campaign.parameters.max_runs))
    }

    /// Counts as many of the runs as are needed. False if they are not the ones that come next in their
    /// variant. A journal written under another `max_runs` has variants in any order, and runs to spare.
    pub(crate) fn take(&mut self, batch: &Batch) -> bool {
        let fits = |stream: &&mut Stream| batch.fits(stream.tallies.len());
        let Some(stream) = self.streams.get_mut(batch.variant).filter(fits) else { return false };
        if stream.is_done || batch.runs.start != stream.runs {
            return stream.is_done && batch.runs.start >= stream.runs;
        }
        for (run, trial) in batch.trials(stream.tallies.len()) {
            stream.runs += 1;
            match trial {
                Ok(marks) => {
                    stream.tallies.iter_mut().zip(marks).for_each(|(tally, &mark)| tally.count(run, mark))
                }
                Err(cause) => {
                    stream.tallies.iter_mut().for_each(|tally| tally.record(None));
                    stream.crashed += 1;
                    stream.crashes.extend((stream.crashed <= LISTED_CRASHES).then(|| Crash {
                        variant: self.campaign.variants[batch.variant].name.clone(),
                        run,
                        seed: self.campaign.job.seed_of(run),
                        message: cause.into(),
                        replay: self.campaign.replay(batch.variant, run),
                    }));
                }
            }
            if stream.tallies.iter().all(|tally| tally.sweep.is_done()) {
                stream.is_done = true;
                break;
            }
        }
        if let Some(idle) = batch.idle_before(stream.runs) {
            stream.idle.get_or_insert_with(|| idle.clone()).retain(|name| idle.contains(name));
        }
        self.variant += self.streams[self.variant..].iter().take_while(|stream| stream.is_done).count();
        true
    }

    pub fn runs(&self) -> u64 {
        self.streams.iter().map(|stream| stream.runs).sum()
    }

    /// From 0 to 1. It goes by the logarithm of the tests still open, since the last few take most of the runs.
    pub fn share(&self) -> f64 {
        let within = self.streams.get(self.variant).map_or(0.0, |stream| {
            let open = stream.tallies.iter().map(|tally| tally.sweep.open_tests()).max().unwrap_or(0);
            (1.0 - (open as f64).ln_1p() / 101_f64.ln())
                .max(stream.runs as f64 / self.campaign.parameters.max_runs as f64)
        });
        (self.variant as f64 + within) / self.streams.len() as f64
    }

    pub fn is_complete(&self) -> bool {
        self.wanted().is_none()
    }

    /// One for each of the results' properties, in their order.
    pub fn histories(&self) -> Vec<History> {
        self.streams.iter().flat_map(|stream| &stream.tallies).map(|tally| tally.history.clone()).collect()
    }

    /// The results so far. Failing runs have no trace yet.
    pub fn results(&self) -> Results {
        let Campaign { job, parameters, variants, real_unit, .. } = self.campaign;
        let mut results = Results {
            complete: self.is_complete(),
            replayable: real_unit.is_none(),
            runs: self.runs(),
            wall_s: self.started.elapsed().as_secs_f64(),
            crashes: self.streams.iter().flat_map(|stream| stream.crashes.clone()).collect(),
            ..Results::new(&job.source.name, job.seed, *parameters)
        };
        for (index, (variant, stream)) in variants.iter().zip(&self.streams).enumerate() {
            results.variants.push(results::Variant {
                name: variant.name.clone(),
                overrides: variant.overrides.iter().map(ToString::to_string).collect(),
                runs: stream.runs,
                crashed: stream.crashed,
                idle_stimuli: stream.idle.clone().unwrap_or_default(),
            });
            let failing = |run| FailingRun {
                run,
                seed: job.seed_of(run),
                replay: self.campaign.replay(index, run),
                ..FailingRun::default()
            };
            let properties =
                variant.questions.iter().zip(&stream.tallies).map(|(question, tally)| PropertyResult {
                    failing_run: tally.history.violations.first().copied().map(failing),
                    ..PropertyResult::new(&question.name, &variant.name, &question.description, &tally.sweep)
                });
            results.properties.extend(properties);
        }
        results
    }
}

impl std::fmt::Display for Standing<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} runs", self.runs())?;
        let Some(stream) = self.streams.get(self.variant) else { return Ok(()) };
        write!(
            f,
            ", {} tests open",
            stream.tallies.iter().map(|tally| tally.sweep.open_tests()).sum::<usize>()
        )?;
        match self.streams.len() {
            1 => Ok(()),
            all => write!(f, " in variant {} of {all}", self.variant + 1),
        }
    }
}

impl Tally {
    fn count(&mut self, run: u64, mark: Mark) {
        if mark == Mark::Violated && self.history.violations.len() < LISTED_VIOLATIONS {
            self.history.violations.push(run);
        }
        self.record(Some(mark));
    }

    fn record(&mut self, mark: Option<Mark>) {
        self.sweep.record(mark);
        let counts = self.sweep.counts();
        if counts.runs() == self.next_milestone {
            self.history.milestones.push(counts);
            self.next_milestone += self.next_milestone.div_ceil(5);
        }
    }
}
