//! Where a terminal stands in a message.

use serde::{Deserialize, Serialize};

use super::Cut;
use crate::mil1553::timing::{self, MIN_GAP};
use crate::mil1553::{BusId, Command, DataWords, Verdict};
use crate::time::Time;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Phase {
    #[default]
    Idle,
    /// More data words are due.
    Receiving,
    /// In an RT-to-RT transfer, this terminal's status is due.
    AwaitingStatus { transmitter: u8 },
    /// All words have come. Lasts only until the end of the burst.
    Complete,
    /// The message is good, and ends when the reply does, if there is one.
    Answering,
    /// The message is bad, and the terminal listens for the next.
    Failed,
}

/// The message in progress.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Exchange {
    pub phase: Phase,
    pub command: Command,
    pub bus: BusId,
    pub rt_to_rt: bool,
    pub verdict: Verdict,
    /// The end of the last word that belongs to it.
    pub heard_until: Time,
    /// When the phase ends, if nothing more is heard.
    pub deadline: Time,
    pub data: DataWords,
}

impl Exchange {
    #[inline]
    pub fn expect_data(&mut self, heard_until: Time) {
        let complete = self.command.is_transmit() || self.data.len() == self.command.data_words();
        self.phase = if complete { Phase::Complete } else { Phase::Receiving };
        self.heard_until = heard_until;
        self.deadline = heard_until + timing::idle(MIN_GAP);
    }

    /// Where the planned reply stops if the terminal turns away at `at`.
    pub fn cut_at(&self, at: Time) -> Option<Cut> {
        let Self { phase, heard_until, deadline, bus, .. } = *self;
        (phase == Phase::Answering && heard_until < deadline && at < deadline).then_some(Cut { bus, at })
    }
}
