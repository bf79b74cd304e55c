//! Object-Process Methodology: read a model, map it to a BOM and an HLA FOM, and run it on a bench.

pub mod bom;
mod check;
pub mod execution;
pub mod fom;
mod index;
mod merge;
pub mod model;
mod opcat;
pub mod opl;
mod read;
pub mod report;

pub use index::{Change, Index};
pub use merge::{Conflict, merge};
pub use model::Model;
pub use read::{MAX_BYTES, read};

/// Why a model is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct Error {
    pub place: String,
    pub cause: String,
}
