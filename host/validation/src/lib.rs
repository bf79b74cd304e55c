//! The protocol paragraphs of the RT Validation Test Plan against a terminal of a bench, and their reports.
//!
//! The steps and verdicts are those of [`flatsat_core::mil1553::validation`]. This crate gives them a
//! [`Subject`], watches what passes between the two, and says what could not be run.

mod bench_terminal;
mod catalogue;
mod claims;
mod exchange;
mod html;
mod junit;
mod report;
mod session;
mod tally;

pub use bench_terminal::BenchTerminal;
pub use catalogue::Need;
pub use claims::{Claims, Subaddress};
pub use report::{Finding, Report, Verdict};
pub use session::{Subject, is_selected, validate};
pub use tally::Observation;
