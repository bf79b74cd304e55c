//! How a run goes wrong.

use std::fmt;

use crate::Time;

/// A cause that ends the run. Any error converts to one with `?`.
#[derive(Debug)]
#[expect(clippy::box_collection, reason = "one pointer wide, so that a handler's result fits a register")]
pub struct Fault(Box<String>);

impl Fault {
    #[cold]
    pub fn new(cause: impl fmt::Display) -> Self {
        Self(Box::new(cause.to_string()))
    }
}

impl<E: std::error::Error> From<E> for Fault {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Why and when a run was aborted. The cause names the model, node or file to blame.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("at {time}: {cause}")]
pub struct Failure {
    pub time: Time,
    pub cause: String,
}
