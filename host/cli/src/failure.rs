//! How a command ends badly.

use std::process::ExitCode;

use flatsat_bench::BenchError;
use flatsat_simnet::Error;

use crate::terminal::say;

const UNDECIDED: u8 = 3;

#[derive(Debug)]
pub struct Failure {
    status: u8,
    error: anyhow::Error,
}

impl Failure {
    /// The work was begun, and went wrong.
    pub fn run(error: impl Into<anyhow::Error>) -> Self {
        Self { status: 1, error: error.into() }
    }

    /// The user must change a file or an argument.
    pub fn input(error: impl Into<anyhow::Error>) -> Self {
        Self { status: 2, error: error.into() }
    }

    /// The work gave no answer either way.
    pub fn undecided(error: impl Into<anyhow::Error>) -> Self {
        Self { status: UNDECIDED, error: error.into() }
    }

    pub fn report(self) -> ExitCode {
        say(format_args!("{}: {self}", if self.status == UNDECIDED { "undecided" } else { "error" }));
        ExitCode::from(self.status)
    }

    /// What to tell the other side of a link.
    pub fn for_peers(&self) -> Error {
        Error::Failed(self.to_string())
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:#}", self.error)
    }
}

impl From<flatsat_campaign::Error> for Failure {
    fn from(error: flatsat_campaign::Error) -> Self {
        match error {
            flatsat_campaign::Error::Input(_) => Self::input(error),
            flatsat_campaign::Error::Failed(_) => Self::run(error),
        }
    }
}

impl From<BenchError> for Failure {
    fn from(error: BenchError) -> Self {
        Self::input(error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(_) => Self::input(error),
            Error::Failed(_) => Self::run(error),
        }
    }
}
