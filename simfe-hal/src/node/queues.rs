//! How full each transmit queue is, so that the host can keep it topped up.

use super::reporter::Reporter;
use crate::messages::{Error, Report};

const MAX_QUEUES: usize = 32;

struct Queue {
    address: u8,
    subaddress: u8,
    held: u16,
}

#[derive(Default)]
pub(super) struct Queues(heapless::Vec<Queue, MAX_QUEUES>);

impl Queues {
    pub fn declare(&mut self, address: u8, subaddress: u8) -> Result<(), Error> {
        self.0
            .push(Queue { address, subaddress, held: 0 })
            .map_err(|_| Error::TooManyQueues(MAX_QUEUES as u8))
    }

    pub fn add(&mut self, address: u8, subaddress: u8) {
        if let Some(held) = self.held(address, subaddress) {
            *held = held.saturating_add(1);
        }
    }

    /// Reports that up to `most` messages have left the queue, if the subaddress has one.
    pub fn release(&mut self, address: u8, subaddress: u8, most: u16, reporter: &mut Reporter) {
        if let Some(held) = self.held(address, subaddress).filter(|held| **held > 0) {
            let places = most.min(*held);
            *held -= places;
            reporter.send(&Report::Room { address, subaddress, places });
        }
    }

    fn held(&mut self, address: u8, subaddress: u8) -> Option<&mut u16> {
        let queue =
            self.0.iter_mut().find(|queue| (queue.address, queue.subaddress) == (address, subaddress));
        queue.map(|queue| &mut queue.held)
    }
}
