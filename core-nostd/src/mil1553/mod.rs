//! MIL-STD-1553B.

mod record;
mod word;

pub use record::{Errors, Parts, Record, split};
pub use word::{BROADCAST, BusId, Command, Flaw, Format, MAX_DATA_WORDS, ModeCode, Status, SyncKind, Word};
