//! Benches with a 1553 bus, run in this process.

mod camera;
mod faults;
mod generic;
mod lock_step;
mod power;
mod real_port;
mod real_time;
mod refusals;
mod run;
mod stored;
