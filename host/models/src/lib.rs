//! flatsat's built-in models.

/// A model's `store`, `restore` and `renew`, given the member that holds all that changes apart from its
/// fields, and what makes that anew from a random stream; or given nothing, if there is none.
macro_rules! keeps {
    () => {
        fn store(&mut self) -> Result<Vec<u8>, Fault> {
            Ok(Vec::new())
        }

        fn renew(&mut self, _: flatsat_kernel::Random) -> bool {
            true
        }
    };
    ($member:ident, $fresh:expr) => {
        fn store(&mut self) -> Result<Vec<u8>, Fault> {
            flatsat_kernel::pack(&self.$member)
        }

        fn restore(&mut self, state: &[u8]) -> Result<(), Fault> {
            flatsat_kernel::unpack(state).map(|stored| self.$member = stored)
        }

        fn renew(&mut self, random: flatsat_kernel::Random) -> bool {
            self.$member = $fresh(random);
            true
        }
    };
}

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

use flatsat_bench::{BuildModel, Registry};

/// A kind's name, what it does, and how it is built.
type Kind = (&'static str, &'static str, BuildModel);

#[rustfmt::skip]
const KINDS: &[Kind] = &[
    ("aocs.body", "A rigid spacecraft with three reaction wheels", aocs::Body::build),
    ("aocs.law", "Turns an attitude and its rates into torques that bring both to zero", aocs::Law::build),
    ("board", "An I/O board: 1553, discrete, analog and serial ports, real or simulated",
        flatsat_board::Board::build),
    ("camera.fetcher", "A bus controller that fetches the camera payload's pictures", camera::Fetcher::build),
    ("camera.operator", "Asks the flight software for pictures, and saves them", camera::Operator::build),
    ("camera.payload", "A 1553 terminal with cameras that send pictures from files", camera::Payload::build),
    ("icd.controller", "A bus controller that sends a table's messages, with their signals as fields",
        icd::controller::build),
    ("icd.terminal", "One terminal of a table, with its signals as fields", icd::terminal::build),
    ("leon3", "A LEON3 processor with its peripherals, running an ELF program", flatsat_leon3::Leon3::build),
    ("mil1553.controller", "A bus controller that sends a schedule of messages", mil1553::Controller::build),
    (replay::KIND, "Plays one channel of a Chapter 10 recording onto a bus", replay::Replay::build),
    ("mil1553.terminal", "A remote terminal whose subaddresses are fields", mil1553::Terminal::build),
    (flatsat_opm::execution::KIND, "An OPM model, or a part of one: its objects are fields and its processes routines",
        flatsat_opm::execution::build),
    ("plugin", "Your own model, in a shared library, which reads further keys of its own",
        flatsat_plugin::build),
    ("serial.port", "A serial port of this machine", flatsat_board::SerialPort::build),
    ("signal.clock", "Simulation, mission and calendar time, as fields", signal::Clock::build),
    ("signal.counter", "Adds 1 to `count` at every period", signal::Counter::build),
    ("signal.gain", "Keeps `output` at gain * input + offset", signal::Gain::build),
    ("signal.noise", "Draws `value` evenly between min and max at every period", signal::Noise::build),
    ("walk", "A random walk on 0..10 that starts at 5, with one step a second", walk::Walk::build),
];

/// Every built-in kind of model.
pub fn registry() -> Registry {
    let mut registry = Registry::default();
    registry.add_services(flatsat_bus::BUSES);
    registry.add_services(flatsat_net::NETWORKS);
    for &(kind, description, build) in KINDS.iter().chain(mci::KINDS) {
        registry.add_kind(kind, description, build);
    }
    registry.add_overseer(flatsat_stimuli::attach);
    registry.add_overseer(flatsat_properties::attach);
    registry
}
