//! Campaigns: a bench run many times with other seeds, until statistics answer how likely its properties are.
//!
//! [`Campaign::check`] refuses bad input, and [`Campaign::conduct`] does the rest. [`Executor`]s carry runs out
//! in any order, but trials are counted in the order of their indices, so a result depends on the files and
//! the seed alone: not on the number of jobs, where they ran, or how often the campaign was interrupted.

mod campaign;
mod crew;
pub mod evidence;
mod in_process;
mod journal;
pub mod report;
pub mod results;
mod settings;
mod sitting;
mod standing;
pub mod statistics;
mod survey;
pub mod trial;
pub mod workers;

pub use campaign::Campaign;
pub use crew::{Hire, Staffing};
pub use in_process::InProcess;
pub use journal::JOURNAL;
pub use sitting::Sitting;
pub use standing::{History, Standing};
pub use trial::{Executor, Job, Mark, Trial};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The user must change a file or an argument.
    #[error("{0}")]
    Input(String),
    #[error("{0}")]
    Failed(String),
}
