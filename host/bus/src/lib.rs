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

pub use controller::{ControllerPort, ControllerSpec, MAX_MESSAGES, MAX_MINOR_FRAMES};
pub use port::PORT_NAMES;
pub use raw::{Cue, RawNotice, RawPort, RawSpec};
pub use terminal::{MAX_QUEUE_DEPTH, SubaddressSpec, TerminalPort, TerminalSpec};
pub use trace::record_from_trace;

use flatsat_bench::{Services, SettingError};

/// The bench file's `[buses.NAME]` tables.
pub const BUSES: Services = Services { section: "buses", singular: "bus", build: model::BusModel::build };

/// Refuses a setting that lies outside `range`.
pub fn check_range<T: PartialOrd + std::fmt::Display>(
    key: &str,
    value: T,
    range: std::ops::RangeInclusive<T>,
) -> Result<T, SettingError> {
    if range.contains(&value) {
        Ok(value)
    } else {
        Err(SettingError::new(key, format!("{value} is not from {} to {}", range.start(), range.end())))
    }
}
