//! Benches with a 1553 bus, run in this process.

mod camera;
mod faults;
mod generic;
mod injection;
mod lock_step;
mod power;
mod real_port;
mod real_time;
mod refusals;
mod renewed;
mod run;
mod states;
mod stored;
