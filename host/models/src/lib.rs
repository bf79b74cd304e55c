//! flatsat's built-in models.

mod camera;
mod mil1553;
pub mod pictures;
mod signal;

use flatsat_bench::Registry;

/// Every built-in kind of model.
pub fn registry() -> Registry {
    let mut registry = Registry::default();
    registry.add_services(flatsat_bus::BUSES);
    registry.add_kind("board", flatsat_board::Board::build);
    registry.add_kind("camera.fetcher", camera::Fetcher::build);
    registry.add_kind("camera.operator", camera::Operator::build);
    registry.add_kind("camera.payload", camera::Payload::build);
    registry.add_kind("leon3", flatsat_leon3::Leon3::build);
    registry.add_kind("mil1553.controller", mil1553::Controller::build);
    registry.add_kind("mil1553.terminal", mil1553::Terminal::build);
    registry.add_kind("serial.port", flatsat_board::SerialPort::build);
    registry.add_kind("signal.clock", signal::Clock::build);
    registry.add_kind("signal.counter", signal::Counter::build);
    registry.add_kind("signal.gain", signal::Gain::build);
    registry.add_kind("signal.noise", signal::Noise::build);
    registry
}
