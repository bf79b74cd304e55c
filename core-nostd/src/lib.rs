//! The scheduler and the MIL-STD-1553B model that the host and the firmware share.
//!
//! - The caller supplies time, as integer nanoseconds. Nothing here reads a clock, sleeps or does I/O.
//! - The caller supplies [`storage`]. Nothing here allocates, and a full list is an error, never a loss.
//! - State is plain data, so that it can be stored and sent.

#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;

pub mod mil1553;
pub mod scheduler;
pub mod storage;
pub mod time;
