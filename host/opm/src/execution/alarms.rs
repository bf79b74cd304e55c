//! The ends and time-outs that are yet to come.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use serde::{Deserialize, Serialize};

use crate::model::ThingId;

/// At one instant, processes end before anything times out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reason {
    End,
    ProcessLimit,
    /// With its place among the state's limits.
    StateLimit(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Alarm {
    pub due: u64,
    pub reason: Reason,
    pub thing: ThingId,
    /// The round or version that it was set in.
    pub stamp: u64,
}

/// A priority queue. Sorting many alarms at once costs far less than taking each from a large heap.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Alarm>", into = "Vec<Alarm>")]
pub struct Alarms {
    /// The earliest last.
    sorted: Vec<Reverse<Alarm>>,
    recent: BinaryHeap<Reverse<Alarm>>,
}

impl Alarms {
    pub fn len(&self) -> usize {
        self.sorted.len() + self.recent.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Alarm> {
        self.sorted.iter().chain(&self.recent).map(|alarm| &alarm.0)
    }

    pub fn retain(&mut self, keeps: impl Fn(&Alarm) -> bool) {
        self.sorted.retain(|alarm| keeps(&alarm.0));
        self.recent.retain(|alarm| keeps(&alarm.0));
    }

    pub fn push(&mut self, alarm: Alarm) {
        self.recent.push(Reverse(alarm));
    }

    pub fn first(&self) -> Option<Alarm> {
        self.sorted.last().max(self.recent.peek()).map(|alarm| alarm.0)
    }

    pub fn remove_first(&mut self) {
        if self.sorted.last() >= self.recent.peek() {
            self.sorted.pop();
        } else {
            self.recent.pop();
            // Merging passes over all alarms, so it waits for a share of them to be recent.
            if self.recent.len() > 32 + self.sorted.len() / 16 {
                self.sorted.extend(self.recent.drain());
                self.sorted.sort();
            }
        }
    }
}

impl From<Vec<Alarm>> for Alarms {
    fn from(alarms: Vec<Alarm>) -> Self {
        Self { sorted: Vec::new(), recent: alarms.into_iter().map(Reverse).collect() }
    }
}

impl From<Alarms> for Vec<Alarm> {
    fn from(alarms: Alarms) -> Self {
        let mut all: Self = alarms.iter().copied().collect();
        all.sort();
        all
    }
}

#[cfg(test)]
mod tests {
    use flatsat_kernel::{pack, unpack};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn alarms_come_out_as_from_a_heap_whose_stored_form_they_share(
            steps in prop::collection::vec((0..100_u8, 0..50_u64, 0..20_usize), 0..1000),
        ) {
            let (mut alarms, mut heap) = (Alarms::default(), BinaryHeap::new());
            for (step, due, thing) in steps {
                match step {
                    0 => alarms = unpack(&pack(&heap).unwrap()).unwrap(),
                    1 => heap = unpack(&pack(&alarms).unwrap()).unwrap(),
                    2 => {
                        alarms.retain(|alarm| alarm.thing != thing);
                        heap.retain(|alarm: &Reverse<Alarm>| alarm.0.thing != thing);
                    }
                    3..40 => {
                        alarms.remove_first();
                        heap.pop();
                    }
                    _ => {
                        let alarm = Alarm { due, reason: Reason::End, thing, stamp: 0 };
                        alarms.push(alarm);
                        heap.push(Reverse(alarm));
                    }
                }
                prop_assert_eq!((alarms.first(), alarms.len()), (heap.peek().map(|it| it.0), heap.len()));
            }
        }
    }
}
