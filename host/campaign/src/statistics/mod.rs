//! From a stream of runs to verdicts: Wald's test for every threshold, and a confidence sequence.
//!
//! Feed a [`Sweep`] in the order of the runs' indices, never in the order in which they finish. Its state is
//! a function of that stream alone, so a campaign resumes by feeding the same outcomes again.

mod interval;
mod parameters;
mod sweep;
mod wald;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use interval::confidence_sequence;
pub use parameters::{ParameterError, Parameters};
pub use sweep::Sweep;
pub use wald::Wald;

/// The answer to "does it hold with at least this probability?", ordered from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    False,
    Undecided,
    True,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::False => "false",
            Self::Undecided => "undecided",
            Self::True => "true",
        })
    }
}

/// One threshold's test, with the runs that it took until it stopped.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub theta: f64,
    pub samples: u64,
    pub true_samples: u64,
    pub verdict: Verdict,
}

/// The verdict on a required probability.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Requirement {
    pub probability: f64,
    pub verdict: Verdict,
    /// The test passed on all runs but not on those that put the property to the proof, hence "undecided".
    /// Runs that were cut short count as vacuous here.
    pub rests_on_vacuous_runs: bool,
}

/// The runs of one property, by outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Without the vacuous ones.
    pub held: u64,
    pub vacuous: u64,
    pub violated: u64,
    pub crashed: u64,
}

impl Counts {
    pub fn runs(&self) -> u64 {
        self.successes() + self.failures()
    }

    pub fn successes(&self) -> u64 {
        self.held + self.vacuous
    }

    pub fn failures(&self) -> u64 {
        self.violated + self.crashed
    }
}
