//! The Holt HI-6138, over SPI.

use flatsat_core::time::Time;

use crate::port::Capabilities;

/// What a port of this many chips can do.
pub const fn capabilities(chips: u8) -> Capabilities {
    Capabilities {
        real: true,
        terminals: chips,
        buffers: 16,
        queue: 16,
        controller_with_terminals: true,
        retries: 2,
        faults: false,
        lead: Time::from_micros(500),
        tolerance: Time::from_micros(20),
    }
}
