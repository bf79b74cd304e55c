//! An I/O board as a model, and the host's end of its serial link.

pub mod interface;

pub use flatsat_simfe_hal::{messages, port};
