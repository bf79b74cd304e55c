//! flatsat's built-in models.

pub mod pictures;
mod signal;

use flatsat_bench::Registry;

/// Every built-in kind of model.
pub fn registry() -> Registry {
    let mut registry = Registry::default();
    registry.add_kind("signal.clock", signal::Clock::build);
    registry.add_kind("signal.counter", signal::Counter::build);
    registry.add_kind("signal.gain", signal::Gain::build);
    registry.add_kind("signal.noise", signal::Noise::build);
    registry
}
