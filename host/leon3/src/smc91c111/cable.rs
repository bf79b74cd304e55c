//! The cable between the chip and the network, on which incoming frames take their turns.

use std::collections::VecDeque;

use flatsat_kernel::Time;
use flatsat_simfe_hal::port::{Ethernet, EthernetError, Frame};
use flatsat_simfe_hal::smc91c111::{SHORTEST_FRAME, wire_time};
use serde::{Deserialize, Serialize};

/// How many frames may wait, as they would in a switch.
const MAX_WAITING: usize = 256;

#[derive(Default, Serialize, Deserialize)]
pub struct Cable {
    pub now: Time,
    pub outgoing: Vec<Vec<u8>>,
    /// Each with the time at which it will have arrived.
    incoming: VecDeque<(Time, Vec<u8>)>,
    pub dropped: u64,
}

impl Cable {
    /// Pads a short frame, as its sender's hardware would have.
    pub fn bring(&mut self, frame: &[u8], now: Time) {
        if EthernetError::check(frame).is_err() || self.incoming.len() >= MAX_WAITING {
            self.dropped += 1;
            return;
        }
        let mut frame = frame.to_vec();
        frame.resize(frame.len().max(SHORTEST_FRAME), 0);
        let start = self.incoming.back().map_or(now, |&(end, _)| end.max(now));
        self.incoming.push_back((start + wire_time(frame.len()), frame));
    }

    pub fn lose_incoming(&mut self) {
        self.dropped += self.incoming.drain(..).count() as u64;
    }

    pub fn due(&self) -> Option<Time> {
        self.incoming.front().map(|&(end, _)| end)
    }
}

impl Ethernet for Cable {
    fn send(&mut self, frame: &[u8]) -> Result<(), EthernetError> {
        EthernetError::check(frame).map(|()| self.outgoing.push(frame.to_vec()))
    }

    fn receive(&mut self) -> Option<Frame> {
        let (_, frame) = self.incoming.pop_front_if(|(end, _)| *end <= self.now)?;
        Frame::from_slice(&frame).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_of_one_instant_arrive_in_turn_and_padded() {
        let mut cable = Cable::default();
        cable.bring(&[1; 42], Time::ZERO);
        cable.bring(&[2; 1514], Time::ZERO);
        assert_eq!(cable.receive(), None);
        cable.now = Time::from_nanos(6720);
        assert_eq!(cable.receive().unwrap()[..], [&[1; 42][..], &[0; 18]].concat());
        assert_eq!((cable.receive(), cable.due()), (None, Some(Time::from_nanos(6720 + 123_040))));
    }

    #[test]
    fn impossible_frames_and_floods_are_counted() {
        let mut cable = Cable::default();
        for length in [0, 13, 1519].into_iter().chain([60; MAX_WAITING + 1]) {
            cable.bring(&vec![0; length], Time::ZERO);
        }
        assert_eq!((cable.dropped, cable.incoming.len()), (4, MAX_WAITING));
    }
}
