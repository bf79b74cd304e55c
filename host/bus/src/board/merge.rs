//! Puts the wire's records, which come late, in order with the simulated ones.

use std::collections::BTreeMap;

use flatsat_core::mil1553::Record;
use flatsat_kernel::{Context, Time};

use crate::trace::append_record;

#[derive(Default)]
pub(crate) struct Merge {
    /// Traces, by start and then by arrival.
    held: BTreeMap<(Time, u64), Vec<u16>>,
    arrivals: u64,
}

impl Merge {
    pub fn hold(&mut self, record: &Record) {
        let mut trace = Vec::new();
        append_record(&mut trace, record);
        self.held.insert((record.start, self.arrivals), trace);
        self.arrivals += 1;
    }

    /// Hands the recorder what started before `complete`.
    pub fn release(&mut self, cx: &mut Context, complete: Time) {
        while let Some(first) = self.held.first_entry().filter(|first| first.key().0 < complete) {
            cx.trace(&first.remove());
        }
    }
}
