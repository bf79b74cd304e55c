//! What a back end implements: a [`Port1553`] for the bus, an [`Ethernet`] for a network, and an [`Io`]
//! for everything else.

mod error;
mod ethernet;
mod io;
mod mil1553;

pub use error::{Feature, PortError};
pub use ethernet::{Ethernet, EthernetError, FRAME_LENGTHS, Frame};
pub use io::{AnalogInputs, Channels, Io, Peripherals};
pub(crate) use mil1553::buffers_needed;
pub use mil1553::{Capabilities, Event, Port1553, PortCounts, TerminalState};
