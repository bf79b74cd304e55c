//! The event queue.
//!
//! - Time is integer and never goes back.
//! - Events of one instant come out in the order in which they were posted. A cyclic event keeps
//!   that rank on every cycle, and its cycles do not drift.
//! - The capacity is the storage's. A request that does not fit is refused, and changes nothing.
//!
//! ```
//! use flatsat_core::{scheduler::Scheduler, storage::Fixed, time::Time};
//!
//! let mut queue = Scheduler::<&str, Fixed<4>>::new();
//! queue.post_cyclic(Time::ZERO, Time::from_millis(2), "frame")?;
//! queue.post(Time::from_millis(2), "once")?;
//! let end = Time::from_millis(3);
//! assert_eq!([(); 4].map(|()| queue.pop_before(end)), [Some("frame"), Some("frame"), Some("once"), None]);
//! # Ok::<(), flatsat_core::scheduler::Refused>(())
//! ```

mod tournament;

use crate::storage::{Full, List, Storage};
use crate::time::Time;
use tournament::{EMPTY, Tournament};

// A key sorts by due time (64 bits), then by rank, and ends with its slot's index.
const SLOT_BITS: u32 = 24;
const RANKS: u64 = 1 << (64 - SLOT_BITS);
const SLOTS: usize = 1 << SLOT_BITS;
const NONE: u32 = u32::MAX;

fn key(due: Time, rank: u64, slot: usize) -> u128 {
    u128::from(due.as_nanos()) << 64 | u128::from(rank << SLOT_BITS | slot as u64)
}

fn due_of(key: u128) -> Time {
    Time::from_nanos((key >> 64) as u64)
}

fn rank_of(key: u128) -> u64 {
    key as u64 >> SLOT_BITS
}

fn slot_of(key: u128) -> usize {
    key as usize % SLOTS
}

/// Why an event was not posted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refused {
    #[error("the event is due at {due}, but the time is already {now}")]
    Past { due: Time, now: Time },
    #[error("a cyclic event needs a period of at least 1ns")]
    ZeroPeriod,
    #[error("the event queue is full: {0}")]
    Full(#[from] Full),
}

/// Names a posted event until it has run or was cancelled; after that it names nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventId {
    slot: u32,
    posting: u64,
}

/// An event that has yet to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pending<E> {
    pub event: E,
    pub due: Time,
    /// Zero for an event that runs once.
    pub period: Time,
    /// Among events of one rank, the one listed first runs first.
    pub rank: u64,
}

/// Cyclic events that were posted one after another with the same times can never have another
/// event between them. They form a group: a chain of slots of which only the first is in the tree.
struct Slot<E> {
    event: E,
    /// Zero for an event that runs once.
    period: Time,
    /// Which posting holds the slot, counted from 1; 0 while it is free.
    posting: u64,
    /// The next slot of the group, or the next free one.
    next: u32,
    previous: u32,
}

/// Pending events of type `E`, and the clock.
pub struct Scheduler<E, S: Storage> {
    slots: S::List<Slot<E>>,
    tree: Tournament<S>,
    now: Time,
    free: u32,
    /// The rest of the group that is coming out.
    cursor: u32,
    /// The latest posting and its due time, while another may still join its group.
    joinable: Option<(u32, Time)>,
    next_rank: u64,
    postings: u64,
}

impl<E: Copy, S: Storage> Default for Scheduler<E, S> {
    fn default() -> Self {
        Self::new()
    }
}

impl<E: Copy, S: Storage> Scheduler<E, S> {
    pub fn new() -> Self {
        Self {
            slots: Default::default(),
            tree: Tournament::new(),
            now: Time::ZERO,
            free: NONE,
            cursor: NONE,
            joinable: None,
            next_rank: 0,
            postings: 0,
        }
    }

    #[inline]
    pub fn now(&self) -> Time {
        self.now
    }

    /// When the next event is due: [`Time::MAX`] if there is none.
    #[inline]
    pub fn next_due(&self) -> Time {
        if self.cursor == NONE { due_of(self.tree.least()) } else { self.now }
    }

    /// Posts an event that runs once.
    #[inline]
    pub fn post(&mut self, due: Time, event: E) -> Result<EventId, Refused> {
        self.insert(due, Time::ZERO, event)
    }

    /// Posts an event that runs at `first`, `first + period` and so on, until it is cancelled.
    pub fn post_cyclic(&mut self, first: Time, period: Time, event: E) -> Result<EventId, Refused> {
        if period == Time::ZERO {
            return Err(Refused::ZeroPeriod);
        }
        self.insert(first, period, event)
    }

    /// Removes an event, and says whether it was still pending.
    #[inline]
    pub fn cancel(&mut self, id: EventId) -> bool {
        let index = id.slot as usize;
        let Some(&Slot { next, previous, .. }) = self.slots.get(index).filter(|s| s.posting == id.posting)
        else {
            return false;
        };
        if next != NONE {
            self.slots[next as usize].previous = previous;
        }
        if previous != NONE {
            self.slots[previous as usize].next = next;
        } else {
            let first = self.tree.get(index);
            self.tree.set(index, EMPTY);
            if next != NONE {
                self.tree.set(next as usize, key(due_of(first), rank_of(first), next as usize));
            }
        }
        if self.cursor == id.slot {
            self.cursor = next;
        }
        self.joinable = None;
        self.release(index);
        true
    }

    /// Takes the next event if it is due before `end`, and moves the clock to it.
    #[inline(always)]
    pub fn pop_before(&mut self, end: Time) -> Option<E> {
        let due = self.next_due();
        if due >= end {
            return None;
        }
        if let Some(slot) = self.slots.get(self.cursor as usize) {
            self.cursor = slot.next;
            return Some(slot.event);
        }
        let first = self.tree.least();
        let index = slot_of(first);
        let Slot { event, period, next, .. } = self.slots[index];
        (self.now, self.cursor, self.joinable) = (due, next, None);
        if period == Time::ZERO {
            self.tree.set(index, EMPTY);
            self.release(index);
        } else {
            self.tree.set(index, key(due + period, rank_of(first), index));
        }
        Some(event)
    }

    /// All events, between instants. Posting them in the order of their ranks makes an equal queue.
    pub fn pending(&self) -> impl Iterator<Item = Pending<E>> {
        let firsts = (0..self.slots.len()).map(|slot| self.tree.get(slot)).filter(|&key| key != EMPTY);
        firsts.flat_map(move |key| {
            self.group(slot_of(key)).map(move |slot| Pending {
                event: slot.event,
                due: due_of(key),
                period: slot.period,
                rank: rank_of(key),
            })
        })
    }

    /// Visits the events that have yet to run at this instant. A stable sort by the number that comes
    /// with each puts them in their order.
    pub fn for_each_left(&self, mut visit: impl FnMut(u64, E)) {
        self.group(self.cursor as usize).for_each(|slot| visit(0, slot.event));
        self.tree.for_each_below(1, key(self.now + Time::from_nanos(1), 0, 0), &mut |key| {
            self.group(slot_of(key)).for_each(|slot| visit(rank_of(key), slot.event));
        });
    }

    fn group(&self, first: usize) -> impl Iterator<Item = &Slot<E>> {
        core::iter::successors(self.slots.get(first), |slot| self.slots.get(slot.next as usize))
    }

    /// Moves the clock forward to `time`, or as far as the next event allows.
    pub fn advance_to(&mut self, time: Time) {
        self.now = time.clamp(self.now, self.next_due());
    }

    #[inline]
    fn insert(&mut self, due: Time, period: Time, event: E) -> Result<EventId, Refused> {
        if due < self.now {
            return Err(Refused::Past { due, now: self.now });
        }
        let posting = self.postings + 1;
        let index = self.occupy(Slot { event, period, posting, next: NONE, previous: NONE })?;
        self.postings = posting;
        match self.joinable {
            Some((last, last_due)) if last_due == due && self.slots[last as usize].period == period => {
                self.slots[last as usize].next = index as u32;
                self.slots[index].previous = last;
            }
            _ => {
                if self.next_rank == RANKS {
                    self.renumber();
                }
                self.tree.set(index, key(due, self.next_rank, index));
                self.next_rank += 1;
            }
        }
        self.joinable = (period != Time::ZERO).then_some((index as u32, due));
        Ok(EventId { slot: index as u32, posting })
    }

    #[inline]
    fn occupy(&mut self, slot: Slot<E>) -> Result<usize, Full> {
        let index = self.free as usize;
        if let Some(free) = self.slots.get_mut(index) {
            self.free = core::mem::replace(free, slot).next;
            return Ok(index);
        }
        let index = self.slots.len();
        if index == SLOTS - 1 {
            return Err(Full { capacity: index });
        }
        if index == self.tree.leaves() {
            self.tree.grow()?;
        }
        self.slots.try_push(slot).map(|()| index)
    }

    #[inline]
    fn release(&mut self, index: usize) {
        let slot = &mut self.slots[index];
        (slot.posting, slot.next) = (0, self.free);
        self.free = index as u32;
    }

    /// Gives the pending events the lowest ranks, in their present order.
    #[cold]
    fn renumber(&mut self) {
        self.tree.rewrite(|leaves, by_rank| {
            by_rank.copy_from_slice(leaves);
            by_rank.sort_unstable_by_key(|&key| key as u64);
            self.next_rank = 0;
            for &old in by_rank.iter().take_while(|&&key| key != EMPTY) {
                leaves[slot_of(old)] = key(due_of(old), self.next_rank, slot_of(old));
                self.next_rank += 1;
            }
        });
    }
}

#[cfg(test)]
mod tests;
