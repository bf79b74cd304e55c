//! A run's recordings: bus traffic as IRIG 106 Chapter 10, and chosen fields as CSV.
//!
//! Everything here streams, so memory does not grow with a recording, and nothing reads a clock.

pub mod chapter10;
mod text;
pub mod values;
