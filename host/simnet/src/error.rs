//! How a connection goes wrong.

use flatsat_bench::BenchError;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The bench, an address, a name or the keys are wrong: trying again will not help.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Failed(String),
}

impl From<BenchError> for Error {
    fn from(error: BenchError) -> Self {
        Self::Refused(error.to_string())
    }
}

/// The innermost cause of a transport error, which is the only one that says anything.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let root = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    match root
        .downcast_ref::<tonic::Status>()
        .map_or_else(|| root.to_string(), |status| status.message().into())
    {
        cause if cause.contains("close_notify") => "the connection was closed".into(),
        cause => cause,
    }
}
