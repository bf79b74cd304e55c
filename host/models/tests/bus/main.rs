//! Benches with a 1553 bus, run in this process.

mod camera;
mod faults;
mod generic;
mod refusals;
mod run;
