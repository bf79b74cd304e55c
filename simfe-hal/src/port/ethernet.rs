//! A port that carries whole Ethernet frames.

use core::ops::RangeInclusive;

/// From a bare header to a full frame with a VLAN tag.
pub const FRAME_LENGTHS: RangeInclusive<usize> = 14..=1518;

/// From the destination address to the end of the data, with no preamble or CRC.
pub type Frame = heapless::Vec<u8, { *FRAME_LENGTHS.end() }>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EthernetError {
    #[error("a frame has 14 to 1518 bytes, not {0}")]
    Length(usize),
    #[error("the port has no room for another frame")]
    Full,
}

impl EthernetError {
    /// Refuses a frame whose length is not among [`FRAME_LENGTHS`].
    pub fn check(frame: &[u8]) -> Result<(), Self> {
        FRAME_LENGTHS.contains(&frame.len()).then_some(()).ok_or(Self::Length(frame.len()))
    }
}

/// Neither method waits.
pub trait Ethernet {
    /// Queues a frame. Call [`EthernetError::check`] first. A short frame may arrive padded to 60 bytes.
    fn send(&mut self, frame: &[u8]) -> Result<(), EthernetError>;

    /// Takes the oldest good frame that has arrived.
    fn receive(&mut self) -> Option<Frame>;
}
