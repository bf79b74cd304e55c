//! The board's end of the link: reports out, and a count of those that had no room.

use flatsat_core::time::Time;

use crate::link::Link;
use crate::messages::{Codec, Report};

/// 15 ms of a fully loaded bus.
const REPORT_BYTES: usize = 3072;
/// 10 ms of a fully loaded bus.
const REQUEST_BYTES: usize = 2048;
/// Kept for the reports that say what has gone wrong.
const RESERVE: usize = 96;

#[derive(Default)]
pub(super) struct Reporter {
    pub link: Link<REPORT_BYTES, REQUEST_BYTES>,
    codec: Codec,
    /// Successes that have yet to be reported.
    pub succeeded: u16,
    pub lost: u32,
    /// Room that a waiting request needs for its answer, and that samples may not take.
    pub promised: usize,
    pub clock_due: Time,
}

impl Reporter {
    pub fn open(&mut self, key: u32) {
        self.link.open(key);
        (self.codec, self.succeeded, self.lost) = (Codec::default(), 0, 0);
    }

    /// Whether reports of so many bytes would fit.
    pub fn has_room(&self, bytes: usize) -> bool {
        self.link.room() >= bytes + RESERVE
    }

    pub fn send(&mut self, report: &Report) {
        let fits = self.try_send(report);
        self.lost = self.lost.saturating_add(u32::from(!fits));
    }

    /// For a report that can wait. Returns whether it was sent.
    pub fn try_send(&mut self, report: &Report) -> bool {
        let reserve = match report {
            Report::Safe(_) | Report::Refused(_) => 0,
            Report::Counts(_) | Report::Transmitted(_) => RESERVE / 3,
            Report::Sample { .. } => RESERVE + self.promised,
            _ => RESERVE,
        };
        self.link.write(&mut |room| {
            let length = room.len().checked_sub(reserve)?;
            self.codec.encode_report(report, &mut room[..length])
        })
    }

    pub fn send_successes(&mut self) {
        if self.succeeded > 0 {
            let count = core::mem::take(&mut self.succeeded);
            self.send(&Report::Succeeded(count));
        }
    }
}
