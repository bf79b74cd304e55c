//! Everything that a port can refuse or suffer.

use flatsat_core::mil1553::{AttachError, BufferError};
use serde::{Deserialize, Serialize};

/// Something that not every port has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Feature {
    #[error("a bus controller")]
    Controller,
    #[error("a controller and terminals at once")]
    ControllerWithTerminals,
    #[error("stand-in terminals")]
    StandIns,
    #[error("fault injection")]
    Faults,
    #[error("that many retries")]
    Retries,
    #[error("retries on those status bits")]
    RetryOnStatus,
    #[error("a queue on a wrap-around subaddress")]
    QueuedWrapAround,
    #[error("a terminal's reset or self-test time")]
    TerminalDelays,
    #[error("a terminal that accepts bus control or answers illegal commands in form")]
    TerminalOptions,
}

/// The set is closed, so that it can cross a serial link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum PortError {
    #[error("the port does not offer {0}")]
    Unsupported(Feature),
    #[error("the transmitters are inhibited")]
    Inhibited,
    #[error("the controller's queue is full, with {capacity} messages")]
    ControllerFull { capacity: u16 },
    #[error("the port has room for only {capacity} terminals")]
    TooManyTerminals { capacity: u8 },
    #[error("the port has no room for another fault")]
    TooManyFaults,
    #[error("terminal address {0} is not from 0 to 30")]
    BadAddress(u8),
    #[error("terminal address {0} is taken")]
    AddressTaken(u8),
    #[error("the chip's pins lock its terminal address to {wired}, not {wanted}")]
    AddressLocked { wired: u8, wanted: u8 },
    #[error("the port has no terminal {0}")]
    NoTerminal(u8),
    #[error("subaddress {0} is not from 1 to 30")]
    BadSubaddress(u8),
    #[error("subaddress {0} is declared twice in one direction")]
    DeclaredTwice(u8),
    #[error("subaddress {0} is not declared for transmitting")]
    Undeclared(u8),
    #[error("the queue of subaddress {0} has no places")]
    EmptyQueue(u8),
    #[error("the queue of subaddress {subaddress} is full, with {depth} messages")]
    QueueFull { subaddress: u8, depth: u16 },
    #[error("a message holds at most 32 words")]
    TooLong,
    #[error("the terminal has no room for more buffers")]
    OutOfBuffers,
    #[error("the port has not been reset")]
    NotReset,
    #[error("an SPI transfer or the reset line of chip {chip} failed")]
    Spi { chip: u8 },
    #[error("chip {chip} is not ready after its reset; check its power, clock and wiring")]
    NotReady { chip: u8 },
    #[error("chip {chip} identifies itself as {id:#06X}, which is not the expected part; check its wiring")]
    WrongChip { chip: u8, id: u16 },
    #[error("chip {chip} has stopped, or lost its set-up")]
    ChipFault { chip: u8 },
    #[error("the board has no channel {0} of that kind")]
    NoChannel(u8),
    #[error("the peripheral of channel {0} failed")]
    ChannelFailed(u8),
}

impl From<BufferError> for PortError {
    fn from(error: BufferError) -> Self {
        match error {
            BufferError::OutOfRange(subaddress) => Self::BadSubaddress(subaddress),
            BufferError::DeclaredTwice(subaddress) => Self::DeclaredTwice(subaddress),
            BufferError::Undeclared(subaddress) => Self::Undeclared(subaddress),
            BufferError::EmptyQueue(subaddress) => Self::EmptyQueue(subaddress),
            BufferError::QueueFull { subaddress, depth } => Self::QueueFull { subaddress, depth },
            BufferError::TooLong(_) => Self::TooLong,
            BufferError::Storage(_) => Self::OutOfBuffers,
        }
    }
}

impl From<AttachError> for PortError {
    fn from(error: AttachError) -> Self {
        match error {
            AttachError::OutOfRange(address) => Self::BadAddress(address),
            AttachError::Taken(address) => Self::AddressTaken(address),
            AttachError::Storage(full) => Self::TooManyTerminals { capacity: full.capacity as u8 },
        }
    }
}
