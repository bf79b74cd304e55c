//! What a controller is asked to send.

use serde::{Deserialize, Serialize};

use super::burst::Burst;
use super::record::Record;
use super::timing::{self, WORD};
use super::word::{BusId, Command, ModeCode, Status};
use super::words::DataWords;
use crate::time::Time;

/// What a controller does when a message fails.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retry {
    /// How many more times it tries.
    pub count: u8,
    /// Bit n sends retry n + 1 on the other bus than the first try.
    pub on_other_bus: u8,
    /// Status bits that count as a failure.
    pub on_status: u16,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    /// The caller's name for it, handed back in the [`Outcome`](super::Outcome).
    pub tag: u32,
    /// In an RT-to-RT transfer, the receive command.
    pub command: Command,
    /// The second command of an RT-to-RT transfer.
    pub transmit_command: Option<Command>,
    /// What the controller sends. It adds zeros or stops early, to send as many as the command says.
    pub data: DataWords,
    /// The bus of the first try; none for the one that the controller is using for that terminal.
    pub bus: Option<BusId>,
    pub retry: Retry,
    /// A periodic message starts no sooner than this after its frame does.
    pub offset: Time,
    /// Frames pass over it while this is set.
    pub suspended: bool,
}

impl Message {
    pub fn new(command: Command) -> Self {
        Self { command, ..Self::default() }
    }

    pub fn rt_to_rt(receive: Command, transmit: Command) -> Self {
        Self { transmit_command: Some(transmit), ..Self::new(receive) }
    }

    /// The status bits by which a terminal says that it has not carried this message out.
    pub fn refusal_bits(&self) -> u16 {
        match self.command.mode_code() {
            // These repeat the status of an earlier message.
            Some(ModeCode::TransmitStatus | ModeCode::TransmitLastCommand) => 0,
            None | Some(ModeCode::TransmitVector | ModeCode::TransmitBuiltInTest) => {
                Status::MESSAGE_ERROR | Status::BUSY
            }
            Some(_) => Status::MESSAGE_ERROR,
        }
    }

    /// Whether `record` shows a good try of it.
    #[inline]
    pub fn succeeded(&self, record: &Record<'_>) -> bool {
        let fails = |status: Option<Status>| status.is_some_and(|status| status.has(self.retry.on_status));
        !record.errors.any()
            && (self.retry.on_status == 0
                || !record.parts().is_some_and(|parts| fails(parts.status) || fails(parts.receiver_status)))
    }

    /// How long one good try lasts if terminals answer after `response_time`.
    pub fn duration(&self, response_time: Time) -> Time {
        let commands = 1 + u64::from(self.transmit_command.is_some());
        let statuses = commands - u64::from(self.command.is_broadcast());
        let data = self.transmit_command.unwrap_or(self.command).data_words() as u64;
        WORD * (commands + statuses + data) + timing::idle(response_time) * statuses
    }

    /// Appends the controller's own words.
    #[inline]
    pub fn write_to(&self, burst: &mut Burst) {
        burst.push(self.command);
        if let Some(second) = self.transmit_command {
            burst.push(second);
        } else if !self.command.is_transmit() {
            self.data.copy_padded(burst.grow(self.command.data_words()));
        }
    }
}
