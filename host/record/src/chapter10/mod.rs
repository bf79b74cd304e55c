//! IRIG 106 Chapter 10: a run of little-endian packets, of which we use setup, time and MIL-STD-1553.
//!
//! [`Reader`] gives packets in file order, and [`InTimeOrder`] merges their messages. Their times count
//! ticks of 100 ns from the recording's start, and are negative for what a recorder had buffered before.

mod clock;
mod cut;
mod damage;
mod message;
mod order;
mod packet;
mod reader;
mod scanner;
mod setup;
mod writer;

pub use clock::{Clock, Date, NANOS_PER_TICK, TICKS_PER_SECOND, seconds};
pub use cut::{CutError, Kept, cut};
pub use damage::{Cause, Damage, ReadError, Warning};
pub use message::{Message, Messages};
pub use order::{Bookmark, InTimeOrder};
pub use reader::{Packet, Reader};
pub use setup::FIRST_BUS_CHANNEL;
pub use writer::Writer;
