//! Transmit queues that are deeper than the board's memory: the host keeps their tails.

use std::collections::{BTreeMap, VecDeque};

use flatsat_bus::board_interface::BoardSpec;
use flatsat_core::mil1553::{BufferError, Buffering};
use flatsat_kernel::Fault;
use flatsat_simfe_hal::messages::{Packed, Request};

struct Queue {
    /// As the bench gives it.
    depth: u16,
    /// How many messages the board may hold, and holds as far as the host knows.
    places: u16,
    held: u16,
    /// How many of those have been discarded.
    discarded: u16,
    tail: VecDeque<Packed<32>>,
}

/// By address and subaddress.
#[derive(Default)]
pub(super) struct Feeder(BTreeMap<(u8, u8), Queue>);

impl Feeder {
    /// Shares each terminal's buffers among its queues, and changes their `Declare`s to suit.
    pub fn share(&mut self, requests: &mut [Request], spec: &BoardSpec) {
        let mut census = BTreeMap::<u8, [usize; 2]>::new();
        for request in &*requests {
            if let Request::Declare { address, buffering, .. } = request {
                census.entry(*address).or_default()[usize::from(*buffering != Buffering::Single)] += 1;
            }
        }
        for request in requests {
            let Request::Declare { address, subaddress, buffering: Buffering::Queued(depth), .. } = request
            else {
                continue;
            };
            let [singles, queues] = census[address];
            let share = (spec.buffers().saturating_sub(singles) / queues) as u16;
            // A port tells of a message only after it has ended, so its count can be one short.
            let spare = u16::from(spec.real_time);
            let places = share.saturating_sub(spare).max(1).min(*depth);
            self.0.insert(
                (*address, *subaddress),
                Queue { depth: *depth, places, held: 0, discarded: 0, tail: VecDeque::new() },
            );
            *depth = places + spare;
        }
    }

    pub fn has_queues(&self, address: u8) -> bool {
        self.0.range((address, 0)..=(address, u8::MAX)).next().is_some()
    }

    /// Adds `request` to `out`, unless it is a write that has to wait.
    pub fn pass(&mut self, request: Request, out: &mut Vec<Request>) -> Result<(), Fault> {
        match request {
            Request::Write { address, subaddress, data }
                if let Some(queue) = self.0.get_mut(&(address, subaddress)) =>
            {
                if queue.tail.len() + usize::from(queue.held - queue.discarded) >= usize::from(queue.depth) {
                    let full = BufferError::QueueFull { subaddress, depth: queue.depth };
                    return Err(Fault::new(format_args!("terminal {address}: {full}")));
                }
                queue.tail.push_back(data);
                self.refill(address, subaddress, 0, out);
                return Ok(());
            }
            Request::Discard { address, subaddress }
                if let Some(queue) = self.0.get_mut(&(address, subaddress)) =>
            {
                queue.tail.clear();
                queue.discarded = queue.held;
            }
            _ => {}
        }
        out.push(request);
        Ok(())
    }

    /// The board has freed so many places.
    pub fn refill(&mut self, address: u8, subaddress: u8, freed: u16, out: &mut Vec<Request>) {
        let Some(queue) = self.0.get_mut(&(address, subaddress)) else { return };
        (queue.held, queue.discarded) =
            (queue.held.saturating_sub(freed), queue.discarded.saturating_sub(freed));
        while queue.held < queue.places
            && let Some(data) = queue.tail.pop_front()
        {
            queue.held += 1;
            out.push(Request::Write { address, subaddress, data });
        }
    }
}
