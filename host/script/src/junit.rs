//! Results as JUnit XML.

use std::io::{self, Write};
use std::time::Duration;

use flatsat_page::junit::{self, Problem};

use crate::{Outcome, Verdict};

/// One script's result.
pub struct Case {
    pub file: String,
    pub outcome: Outcome,
    pub wall: Duration,
}

impl Case {
    fn to_junit(&self) -> junit::Case<'_> {
        let problem = match &self.outcome.verdict {
            Verdict::Passed => None,
            Verdict::Failed(problem) => Some((Problem::Failure, problem)),
            Verdict::Error(problem) => Some((Problem::Error, problem)),
        };
        junit::Case {
            name: self.file.clone(),
            attributes: vec![("file", self.file.clone()), ("assertions", self.outcome.checks.to_string())],
            wall: self.wall,
            problem: problem.map(|(kind, problem)| (kind, &*problem.cause, problem.to_string())),
            output: self.outcome.output.clone(),
        }
    }
}

pub fn write_junit(file: impl Write, suite: &str, cases: &[Case]) -> io::Result<()> {
    junit::write(file, suite, &cases.iter().map(Case::to_junit).collect::<Vec<_>>())
}
