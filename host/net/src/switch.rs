//! A learning switch that stores and forwards.

use std::collections::{BTreeMap, VecDeque};

use flatsat_kernel::Time;
use serde::{Deserialize, Serialize};
use smoltcp::wire::EthernetFrame;

use crate::MAX_FRAME_BYTES;

/// How many frames may wait for each port.
pub(crate) const QUEUE_FRAMES: usize = 256;
/// Frames for further addresses go to every port.
const MAX_ADDRESSES: usize = 1024;
/// A shorter frame takes as long as this one.
pub(crate) const MIN_FRAME_BYTES: usize = 60;
/// The preamble, the check sequence and the gap between frames.
const FRAMING_BYTES: usize = 8 + 4 + 12;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Switch {
    megabits: u64,
    /// For each port, its frames with the times at which they will have arrived.
    queues: Vec<VecDeque<(Time, Vec<u8>)>>,
    learnt: BTreeMap<[u8; 6], usize>,
}

/// Gives the frame a form whose header can be read, or says what is wrong with it.
pub(crate) fn check(frame: &[u8]) -> Result<EthernetFrame<&[u8]>, String> {
    match EthernetFrame::new_checked(frame) {
        Ok(checked) if checked.src_addr().is_multicast() => Err("a frame from a group address".into()),
        Ok(checked) if frame.len() <= MAX_FRAME_BYTES => Ok(checked),
        _ => Err(format!("a frame of {} bytes, not 14 to {MAX_FRAME_BYTES}", frame.len())),
    }
}

impl Switch {
    pub fn new(ports: usize, megabits: u64) -> Self {
        Self { megabits, queues: vec![VecDeque::new(); ports], learnt: BTreeMap::new() }
    }

    /// Whether a stored switch can take this one's place.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.megabits, self.queues.len()) == (other.megabits, other.queues.len())
    }

    /// Gives the number of ports whose queues had no room for the frame.
    pub fn accept(&mut self, now: Time, from: usize, frame: &EthernetFrame<&[u8]>) -> usize {
        let (source, bytes) = (frame.src_addr().0, frame.as_ref());
        if self.learnt.len() < MAX_ADDRESSES || self.learnt.contains_key(&source) {
            self.learnt.insert(source, from);
        }
        let known = self.learnt.get(&frame.dst_addr().0).copied();
        let bits = 8 * (bytes.len().max(MIN_FRAME_BYTES) + FRAMING_BYTES) as u64;
        let passage = Time::from_nanos(bits * 1000 / self.megabits);
        let mut overflows = 0;
        for (port, queue) in self.queues.iter_mut().enumerate() {
            if port == from || known.is_some_and(|known| known != port) {
                continue;
            }
            if queue.len() >= QUEUE_FRAMES {
                overflows += 1;
            } else {
                let start = queue.back().map_or(now, |&(busy_until, _)| busy_until.max(now));
                queue.push_back((start + passage, bytes.to_vec()));
            }
        }
        overflows
    }

    /// When the next frame arrives, and at which port.
    pub fn next(&self) -> Option<(Time, usize)> {
        self.queues.iter().enumerate().filter_map(|(port, queue)| Some((queue.front()?.0, port))).min()
    }

    /// A frame that has arrived by now, and its port.
    pub fn arrival(&mut self, now: Time) -> Option<(usize, Vec<u8>)> {
        let (_, port) = self.next().filter(|&(due, _)| due <= now)?;
        Some((port, self.queues[port].pop_front()?.1))
    }

    pub fn longest_queue(&self) -> usize {
        self.queues.iter().map(VecDeque::len).max().unwrap_or(0)
    }
}
