//! An I/O board as a model, and the host's end of its serial link.
//!
//! A [`Board`] on a serial port and one in this process run the same loop behind the same bytes. A bus
//! works with either through [`flatsat_bus::board_interface`].

mod clock;
mod error;
mod line;
mod listen;
mod model;
mod serial_fields;
mod serial_port;

pub use error::LineError;
pub use line::{LoopbackPort, loopback_port};
pub use listen::Listener;
pub use model::Board;
pub use serial_port::SerialPort;
