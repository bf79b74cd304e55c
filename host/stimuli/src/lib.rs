//! Fault injection: the `[stimuli.NAME]` tables of a bench, and those given while it runs.
//!
//! A stimulus is read and checked once, into handles. It says when it occurs (`timing`), whom it
//! strikes (`aim`) and how (`technique`). The [`Injector`] holds all that changes during a run.

mod aim;
mod apply;
mod bus_fault;
mod draw;
mod injector;
mod keys;
mod knob;
mod shape;
mod stimulus;
mod technique;
mod text;
mod timing;

pub use injector::{Injector, attach, check};
pub use shape::shape;
pub use text::{MAX_TEXT_BYTES, from_json, from_toml};

type Checked<T> = Result<T, flatsat_bench::SettingError>;
