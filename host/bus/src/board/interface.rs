//! How a bus works with a board's model, wherever the board is.
//!
//! The model plugs into a bus with a port whose settings are a [`BoardSpec`]. The bus passes it batches of
//! [`Request`]s and gets batches of [`Report`]s back. All times in both are the bench's.
//!
//! 1. **Set-up**, once, from the bus's `start`: `Attach`, `Declare`, then `Start`; `AddFault` needs
//!    the board's clock, so it goes in the first batch. The model
//!    itself opens the session, arms the board and sets up its I/O.
//! 2. **Buffers**: `Write`, `Discard` and `SetState`, as they come. Declare a queue at its whole depth: the
//!    model keeps what the board has no room for, and fails the run if that depth is passed.
//! 3. **Lock-step**: [`BoardHandle::exchange`] with `Hear`, `Advance` and `ReplyEnds`. It gives `Handled`,
//!    `Heard` and `Underruns`.
//! 4. **Real time**: every [`BoardSpec::tick`], [`BoardHandle::collect`] and then [`BoardHandle::deliver`],
//!    even with nothing to say. What is to happen at a time must be delivered within one tick after it, in
//!    order: `Send`, and `At` before buffer orders that should not act early. It gives `Recorded`,
//!    `Finished`, `Clock` and `Underruns`, with times good to about 1 µs in this process. No `Handled`
//!    comes: what a terminal received is in the record. A record that is still to come starts no sooner
//!    than [`LONGEST_MESSAGE`] before the last `Clock`.
//!
//! A board that refuses a request, goes safe, resets or is lost fails the run from within its model.

use flatsat_kernel::{Context, Fault, FieldType, Inbox, Publisher, Routine, Time, Type, ValueRef};
use flatsat_simfe_hal::messages::{Offer, Report, Request};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The routine that carries out requests, waits for the board, and returns its reports.
pub const EXCHANGE: &str = "exchange";
/// The routine that passes requests on, and leaves the reports that have come in [`REPORTS`].
pub const DELIVER: &str = "deliver";
pub const REPORTS: &str = "reports";

/// From the start of a message until a monitor is sure that it has ended, a babbling terminal included.
pub const LONGEST_MESSAGE: Time = Time::from_millis(2);

/// What a bus knows of a board before the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BoardSpec {
    /// If not, lock-step.
    pub real_time: bool,
    /// From a message's start until its outcome is due at the controller.
    pub latency: Time,
    /// How far the wire runs behind simulated time.
    pub lead: Time,
    /// The period of batches.
    pub tick: Time,
    pub offer: Offer,
}

/// The name carries the version of all that passes between bus and board.
#[derive(Serialize, Deserialize)]
enum PortSettings {
    #[serde(rename = "board.1")]
    Board(BoardSpec),
}

impl BoardSpec {
    /// Reads a port's settings; none if they are not a board's.
    pub fn from_port(settings: &str) -> Option<Self> {
        serde_json::from_str(settings).ok().map(|PortSettings::Board(spec)| spec)
    }

    pub fn to_port(self) -> String {
        serde_json::to_string(&PortSettings::Board(self)).expect("a port's settings are plain data")
    }

    /// How many terminals it can be, stand-ins apart.
    pub fn terminals(&self) -> usize {
        usize::from(if self.real_time { self.offer.port.terminals } else { self.offer.lock_step_terminals })
    }

    /// The buffers of each terminal.
    pub fn buffers(&self) -> usize {
        usize::from(if self.real_time { self.offer.port.buffers } else { self.offer.lock_step_buffers })
    }

    /// The fewest buffers that serve so many subaddresses, of which `queues` are queued.
    pub fn buffers_needed(&self, subaddresses: usize, queues: usize) -> usize {
        subaddresses + if self.real_time { queues } else { 0 }
    }
}

/// A batch as the kernel carries it: its length in bytes, low word first, then postcard, two bytes a word.
pub fn pack<T: Serialize>(items: &[T]) -> Vec<u16> {
    let mut bytes = postcard::to_allocvec(items).expect("messages are plain data");
    let length = bytes.len();
    bytes.resize(length.next_multiple_of(2), 0);
    let words = bytes.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair));
    [length as u16, (length >> 16) as u16].into_iter().chain(words).collect()
}

/// Reads any number of batches, one after another.
pub fn unpack<T: DeserializeOwned>(mut words: &[u16]) -> Result<Vec<T>, Fault> {
    let garbled = || Fault::new("a bus and its board do not understand each other");
    let mut items = Vec::new();
    while !words.is_empty() {
        let (&[low, high], rest) = words.split_first_chunk().ok_or_else(garbled)?;
        let length = usize::from(high) << 16 | usize::from(low);
        let (batch, rest) = rest.split_at_checked(length.div_ceil(2)).ok_or_else(garbled)?;
        let bytes: Vec<u8> = batch.iter().flat_map(|word| word.to_le_bytes()).collect();
        items.extend(postcard::from_bytes::<Vec<T>>(&bytes).map_err(|_| garbled())?);
        words = rest;
    }
    Ok(items)
}

/// A bus's handle on a board's model.
#[derive(Clone, Copy, Debug)]
pub struct BoardHandle {
    exchange: Routine,
    deliver: Routine,
    reports: Inbox,
}

impl BoardHandle {
    pub fn new(model: &str, publisher: &mut Publisher) -> Self {
        Self {
            exchange: publisher.calls(&format!("{model}.{EXCHANGE}"), Type::Words, Type::Words),
            deliver: publisher.calls(&format!("{model}.{DELIVER}"), Type::Words, Type::Nothing),
            reports: publisher.takes(&format!("{model}.{REPORTS}")),
        }
    }

    /// Waits until the board has carried out `requests`.
    pub fn exchange(&self, cx: &mut Context, requests: &[Request]) -> Result<Vec<Report>, Fault> {
        unpack(<[u16]>::of(cx.call(self.exchange, ValueRef::Words(&pack(requests)))?))
    }

    /// Does not wait.
    pub fn deliver(&self, cx: &mut Context, requests: &[Request]) -> Result<(), Fault> {
        cx.send(self.deliver, ValueRef::Words(&pack(requests)))
    }

    /// The reports that had come by the last [`Self::deliver`], for which this waits.
    pub fn collect(&self, cx: &mut Context) -> Result<Vec<Report>, Fault> {
        let mut words = Vec::new();
        cx.take(self.reports, &mut words);
        unpack(&words)
    }
}
