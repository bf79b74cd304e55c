//! Test scripts in Rhai, which drive a [`Session`](flatsat_control::Session) in simulated time.
//!
//! A script runs on the bench's own thread: `wait` runs the bench, and returns when the clock has got
//! there. It has no access to files, processes, the network or the wall clock.

mod actions;
mod checks;
mod comparisons;
mod junit;
mod limits;
mod script;
mod stage;
mod values;
mod waiting;

pub use junit::{Case, write_junit};
pub use script::{Outcome, Problem, Script, Surroundings, Verdict};
