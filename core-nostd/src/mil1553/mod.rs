//! MIL-STD-1553B: terminals, a controller and a monitor, and the dual-redundant bus that joins them.
//!
//! Timing is computed, not ticked. A sender puts a whole [`Burst`] on the wire; a [`Terminal`] hears it and
//! plans a reply, which a later burst may cut short. Each engine works alone, so that firmware and chip
//! models can use one without the [`Bus`].

mod buffers;
mod burst;
mod bus;
mod controller;
mod fault;
mod message;
mod monitor;
mod observer;
mod record;
mod subsystem;
mod terminal;
mod terminals;
pub mod timing;
pub mod validation;
mod word;
mod words;

pub use buffers::{BufferError, Buffering, Buffers, Direction, Legality};
pub use burst::{Burst, MAX_BURST_WORDS, Piece};
pub use bus::{Bus, BusCounts};
pub use controller::{Controller, ControllerConfig, ControllerCounts, Outcome, ScheduleError};
pub use fault::{Fault, FaultRule, Selector};
pub use message::{Message, Retry};
pub use monitor::{MAX_RECORD_WORDS, Monitor};
pub use observer::{Errand, Observer, Standing};
pub use record::{Errors, Parts, Record, split};
pub use subsystem::{Handled, Subsystem, Supply, Verdict};
pub use terminal::{Cut, Response, Terminal, TerminalConfig};
pub use terminals::{AttachError, Terminals};
pub use word::{BROADCAST, BusId, Command, Flaw, Format, MAX_DATA_WORDS, ModeCode, Status, SyncKind, Word};
pub use words::{DataWords, Words};
