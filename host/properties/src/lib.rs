//! Timed properties of a trace: 22 patterns in five scopes.
//!
//! The monitors run online, in constant memory, and decide as early as the trace allows. The same
//! ones serve a running bench, through its [`Judge`], and a recorded table, through [`check_trace`].

mod judge;
mod monitor;
mod parts;
mod patterns;
mod property;
mod trace;
mod untyped;

pub use judge::{Judge, attach};
pub use monitor::Verdict;
pub use property::Property;
pub use trace::{Checked, TraceError, check_trace};
