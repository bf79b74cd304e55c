//! Executors whose runs take place in other processes, on this machine or on a Dask cluster.

mod cluster;
mod files;
mod isolated;
mod process;
mod serve;

pub use cluster::Cluster;
pub use isolated::{Isolated, loads_code};
pub use serve::{COMMAND, serve};

/// What an executor gives when Ctrl-C has cut its runs short, which are then no trials.
const INTERRUPTED: &str = "the campaign was interrupted";
