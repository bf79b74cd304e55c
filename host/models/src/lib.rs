//! flatsat's built-in models.

mod aocs;
mod camera;
mod icd;
mod mci;
mod mil1553;
pub mod pictures;
mod power;
mod replay;
mod signal;
mod walk;

use flatsat_bench::Registry;

const DESCRIPTIONS: &[(&str, &str)] = &[
    ("aocs.body", "A rigid spacecraft with three reaction wheels"),
    ("aocs.law", "Turns an attitude and its rates into torques that bring both to zero"),
    ("board", "An I/O board: 1553, discrete, analog and serial ports, real or simulated"),
    ("camera.fetcher", "A bus controller that fetches the camera payload's pictures"),
    ("camera.operator", "Asks the flight software for pictures, and saves them"),
    ("camera.payload", "A 1553 terminal with cameras that send pictures from files"),
    ("icd.controller", "A bus controller that sends a table's messages, with their signals as fields"),
    ("icd.terminal", "One terminal of a table, with its signals as fields"),
    ("leon3", "A LEON3 processor with its peripherals, running an ELF program"),
    ("mil1553.controller", "A bus controller that sends a schedule of messages"),
    ("mil1553.replay", "Plays one channel of a Chapter 10 recording onto a bus"),
    ("mil1553.terminal", "A remote terminal whose subaddresses are fields"),
    ("opm", "An OPM model, or a part of one: its objects are fields and its processes routines"),
    ("plugin", "Your own model, in a shared library, which reads further keys of its own"),
    ("serial.port", "A serial port of this machine"),
    ("signal.clock", "Simulation, mission and calendar time, as fields"),
    ("signal.counter", "Adds 1 to `count` at every period"),
    ("signal.gain", "Keeps `output` at gain * input + offset"),
    ("signal.noise", "Draws `value` evenly between min and max at every period"),
    ("walk", "A random walk on 0..10 that starts at 5, with one step a second"),
];

/// Every built-in kind of model.
pub fn registry() -> Registry {
    let mut registry = Registry::default();
    registry.add_services(flatsat_bus::BUSES);
    registry.add_services(flatsat_net::NETWORKS);
    registry.add_kind("aocs.body", aocs::Body::build);
    registry.add_kind("aocs.law", aocs::Law::build);
    registry.add_kind("board", flatsat_board::Board::build);
    registry.add_kind("camera.fetcher", camera::Fetcher::build);
    registry.add_kind("camera.operator", camera::Operator::build);
    registry.add_kind("camera.payload", camera::Payload::build);
    registry.add_kind("icd.controller", icd::controller::build);
    registry.add_kind("icd.terminal", icd::terminal::build);
    registry.add_kind("leon3", flatsat_leon3::Leon3::build);
    mci::register(&mut registry);
    registry.add_kind("mil1553.controller", mil1553::Controller::build);
    registry.add_kind(replay::KIND, replay::Replay::build);
    registry.add_kind("mil1553.terminal", mil1553::Terminal::build);
    registry.add_kind(flatsat_opm::execution::KIND, flatsat_opm::execution::build);
    registry.add_kind("plugin", flatsat_plugin::build);
    registry.add_kind("serial.port", flatsat_board::SerialPort::build);
    registry.add_kind("signal.clock", signal::Clock::build);
    registry.add_kind("signal.counter", signal::Counter::build);
    registry.add_kind("signal.gain", signal::Gain::build);
    registry.add_kind("signal.noise", signal::Noise::build);
    registry.add_kind("walk", walk::Walk::build);
    registry.add_overseer(flatsat_stimuli::attach);
    registry.add_overseer(flatsat_properties::attach);
    DESCRIPTIONS.iter().for_each(|(kind, description)| registry.describe(kind, description));
    registry
}
