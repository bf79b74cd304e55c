//! An Ethernet port that hears what it sends.

use heapless::Deque;

use crate::port::{Ethernet, EthernetError, Frame};

/// Holds up to four frames.
#[derive(Debug, Default)]
pub struct LoopbackEthernet {
    frames: Deque<Frame, 4>,
}

impl Ethernet for LoopbackEthernet {
    fn send(&mut self, frame: &[u8]) -> Result<(), EthernetError> {
        EthernetError::check(frame)?;
        self.frames.push_back(frame.iter().copied().collect()).map_err(|_| EthernetError::Full)
    }

    fn receive(&mut self) -> Option<Frame> {
        self.frames.pop_front()
    }
}
