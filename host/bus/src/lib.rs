//! The MIL-STD-1553B bus as part of a bench.
//!
//! A bus is a model on the server that holds every protocol engine that is not on a board.
//! A model that is a terminal or a
//! controller holds only a [`TerminalPort`] or a [`ControllerPort`]. Through it the model fills buffers
//! ahead, and hears afterwards of the messages that it asked for. It never runs inside a response time,
//! so it works the same on any node.

mod assembly;
mod board;
mod controller;
mod direct;
mod faults;
mod injected;
pub mod injection;
mod memory;
mod model;
mod orders;
mod port;
pub mod probe;
mod raw;
mod stations;
mod terminal;
mod trace;

pub use board::interface as board_interface;
pub use controller::{ControllerPort, ControllerSpec, MAX_MESSAGES, MAX_MINOR_FRAMES};
pub use port::PORT_NAMES;
pub use raw::{Cue, RawPort};
pub use terminal::{MAX_QUEUE_DEPTH, SubaddressSpec, TerminalPort, TerminalSpec};
pub use trace::record_from_trace;

use flatsat_bench::Services;

/// The bench file's `[buses.NAME]` tables.
pub const BUSES: Services = Services { section: "buses", singular: "bus", build: model::BusModel::build };
