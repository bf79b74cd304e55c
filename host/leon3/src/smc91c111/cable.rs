//! What passes between the chip and the network in one instant.

use flatsat_simfe_hal::port::{Ethernet, EthernetError, Frame};
use flatsat_simfe_hal::smc91c111::SHORTEST_FRAME;

#[derive(Default)]
pub struct Cable {
    pub outgoing: Vec<Vec<u8>>,
    incoming: Option<Vec<u8>>,
}

impl Cable {
    /// Pads a short frame, as its sender's hardware would have. The network has already given it its time.
    pub fn bringing(frame: &[u8]) -> Result<Self, EthernetError> {
        EthernetError::check(frame)?;
        let mut frame = frame.to_vec();
        frame.resize(frame.len().max(SHORTEST_FRAME), 0);
        Ok(Self { incoming: Some(frame), ..Self::default() })
    }
}

impl Ethernet for Cable {
    fn send(&mut self, frame: &[u8]) -> Result<(), EthernetError> {
        EthernetError::check(frame).map(|()| self.outgoing.push(frame.to_vec()))
    }

    fn receive(&mut self) -> Option<Frame> {
        Frame::from_slice(&self.incoming.take()?).ok()
    }
}
