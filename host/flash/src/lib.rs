//! Puts the node firmware on a board, and reads the board's log.

mod devices;
mod image;
mod log;
mod program;

pub use devices::{ProbeEntry, SerialPortEntry, probes, serial_ports};
pub use image::{Image, ImageError};
pub use log::{Entry, LogError, LogPort, Reader};
pub use program::{FlashError, Step, Through, flash};

/// The part that the firmware is for, as probe-rs names it.
pub const CHIP: &str = "STM32F405RG";
