//! What a recording holds, gathered in one pass.

use std::collections::BTreeMap;
use std::io::Read;

use flatsat_core::mil1553::{Command, Errors, Record, Status, timing};
use flatsat_core::time::Time;

use crate::chapter10::{NANOS_PER_TICK, ReadError, Reader};

const MAX_CHANNELS: usize = 256;
/// On one channel. Messages of further kinds are left out of the schedule.
const MAX_KINDS: usize = 2048;
/// The most jitter of a steady message, as a share of its period.
const STEADY_JITTER: f64 = 0.05;

#[derive(Debug, thiserror::Error)]
pub enum InferError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("it holds no 1553 message")]
    Empty,
    #[error("it has more than {MAX_CHANNELS} channels of 1553 messages")]
    TooManyChannels,
}

pub struct Survey {
    pub(super) channels: BTreeMap<u16, Channel>,
}

#[derive(Default)]
pub(super) struct Channel {
    pub name: Option<String>,
    pub messages: u64,
    pub left_out: u64,
    pub slowest_response: Time,
    /// By their one or two command words.
    pub kinds: BTreeMap<(u16, Option<u16>), Kind>,
    /// Those that have answered.
    pub terminals: BTreeMap<u8, Terminal>,
}

/// The messages with the same commands.
pub(super) struct Kind {
    pub count: u64,
    pub on_bus_b: u64,
    /// In ticks.
    pub first: i64,
    pub last: i64,
    /// The sum of the squares of the intervals, in seconds.
    squares: f64,
    /// What the controller sent in the first.
    pub data: Vec<u16>,
}

#[derive(Default)]
pub(super) struct Terminal {
    responses: u64,
    response_nanos: u64,
    /// By number and whether it transmits, with the first of its longest data.
    pub subaddresses: BTreeMap<(u8, bool), Vec<u16>>,
}

fn between(first: i64, last: i64) -> Time {
    Time::from_nanos(NANOS_PER_TICK) * last.abs_diff(first)
}

impl Survey {
    pub fn gather(reader: &mut Reader<impl Read>) -> Result<Self, InferError> {
        let (mut channels, mut words) = (BTreeMap::<u16, Channel>::new(), Vec::new());
        while let Some(packet) = reader.next_packet()? {
            for message in packet.messages {
                channels.entry(message.channel).or_default().add(message.time, &message.record(&mut words));
            }
            if channels.len() > MAX_CHANNELS {
                return Err(InferError::TooManyChannels);
            }
        }
        for (&number, channel) in &mut channels {
            channel.name = reader.channel_name(number).map(String::from);
            channel.share_broadcasts();
        }
        if channels.is_empty() { Err(InferError::Empty) } else { Ok(Self { channels }) }
    }

    /// Whether a terminal has answered at this address, on any channel.
    pub fn has_terminal(&self, address: u8) -> bool {
        self.channels.values().any(|channel| channel.terminals.contains_key(&address))
    }
}

impl Channel {
    pub fn span(&self) -> Time {
        let first = self.kinds.values().map(|kind| kind.first).min();
        let last = self.kinds.values().map(|kind| kind.last).max();
        between(first.unwrap_or(0), last.unwrap_or(0))
    }

    fn add(&mut self, time: i64, record: &Record) {
        self.messages += 1;
        self.slowest_response = self.slowest_response.max(record.gaps[0]).max(record.gaps[1]);
        // A command that nobody answers is still part of the schedule. After any other error it is in doubt.
        let is_sound = (Errors::MESSAGE | Errors::TIMEOUT).contains(record.errors);
        let parts = record.parts().filter(|parts| {
            is_sound && parts.transmit_command.is_none_or(|second| parts.command.pairs_with(second))
        });
        let Some(parts) = parts else { return self.left_out += 1 };
        let (command, second) = (parts.command, parts.transmit_command);
        self.add_answer(second.unwrap_or(command), parts.status, record.gaps[0], parts.data);
        self.add_answer(command, parts.receiver_status, record.gaps[1], parts.data);
        let key = (command.0, second.map(|second| second.0));
        if self.kinds.len() == MAX_KINDS && !self.kinds.contains_key(&key) {
            return self.left_out += 1;
        }
        let kind = self.kinds.entry(key).or_insert_with(|| {
            let sent = if second.is_none() && !command.is_transmit() { command.data_words() } else { 0 };
            let data = parts.data.iter().take(sent).copied().collect();
            Kind { count: 0, on_bus_b: 0, first: time, last: time, squares: 0.0, data }
        });
        kind.count += 1;
        kind.squares += between(kind.last, time).as_secs_f64().powi(2);
        kind.on_bus_b += record.bus as u64;
        (kind.first, kind.last) = (kind.first.min(time), kind.last.max(time));
    }

    fn add_answer(&mut self, command: Command, status: Option<Status>, gap: Time, data: &[u16]) {
        let Some(status) = status.filter(|status| status.address() == command.address()) else { return };
        if command.is_broadcast() {
            return;
        }
        let terminal = self.terminals.entry(command.address()).or_default();
        terminal.responses += u64::from(gap > Time::ZERO);
        terminal.response_nanos += gap.as_nanos();
        if !command.is_mode() && !status.has(Status::MESSAGE_ERROR) {
            let known =
                terminal.subaddresses.entry((command.subaddress(), command.is_transmit())).or_default();
            let data = &data[..data.len().min(command.data_words())];
            if data.len() > known.len() {
                *known = data.into();
            }
        }
    }

    /// A recording does not show who took a broadcast, so every terminal does.
    fn share_broadcasts(&mut self) {
        let commands = self.kinds.keys().map(|&(first, _)| Command(first));
        for command in commands.filter(|it| it.is_broadcast() && !it.is_mode() && !it.is_transmit()) {
            for terminal in self.terminals.values_mut() {
                terminal.subaddresses.entry((command.subaddress(), false)).or_default();
            }
        }
    }
}

impl Kind {
    /// The mean period, if these messages go on for most of `span`.
    pub fn period(&self, span: Time) -> Option<Time> {
        let lasted = between(self.first, self.last);
        let period = Time::from_nanos(lasted.as_nanos().checked_div(self.count - 1)?);
        (period > Time::ZERO && (lasted + period * 2) * 4 >= span * 3).then_some(period)
    }

    /// Whether the intervals keep close to their mean, `period`. One interval cannot show that.
    pub fn is_steady(&self, period: Time) -> bool {
        let period = period.as_secs_f64();
        self.count > 2
            && self.squares / (self.count - 1) as f64 - period.powi(2) <= (STEADY_JITTER * period).powi(2)
    }
}

impl Terminal {
    /// The mean, to the 0.1 µs of a recording.
    pub fn response_time(&self) -> Time {
        let mean = self.response_nanos.checked_div(self.responses).unwrap_or(6_000);
        Time::from_nanos((mean + 50) / 100 * 100).max(timing::MIN_RESPONSE)
    }
}
