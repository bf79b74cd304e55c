//! All that a host and a board say to each other: requests, reports and errors.
//!
//! The board carries out requests in order. A session sets up its terminals and channels, and then sends
//! [`Request::Start`]. A request that is refused gets [`Report::Refused`], and sends the board safe.
//! On the serial line, times are on the board's clock.

mod codec;
mod greeting;
#[cfg(test)]
mod tests;
mod traffic;

use flatsat_core::mil1553::{
    Buffering, Burst, BusId, Command, Direction, FaultRule, Legality, Message, TerminalConfig, Verdict,
};
use flatsat_core::time::Time;
use serde::{Deserialize, Serialize};

pub use self::codec::{Codec, Decoded, LONGEST, Malformed};
pub use self::greeting::{Greeting, Hello, Offer, VERSION};
pub use self::traffic::{Packed, Traffic};
use crate::port::{PortCounts, PortError, TerminalState};

/// The most bytes of a serial channel in one request or report.
pub const CHUNK: usize = 64;
/// How many bytes a board holds for its serial channels to transmit.
pub const TRANSMIT_WINDOW: usize = 128;
pub type Chunk = heapless::Vec<u8, CHUNK>;

/// What a session does with 1553.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    /// Terminal engines follow the times in the requests. No wire is driven.
    LockStep,
    /// The port is on the wire, by the board's clock.
    RealTime,
    /// Only the port's monitor runs. The session cannot be armed.
    Listen,
}

/// An input that is sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    Analog(u8),
    Discrete(u8),
    Serial(u8),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "a board has no heap")]
pub enum Request {
    /// The first request of a session.
    Open(Mode),
    /// Adds a terminal. Only a loopback port, in real time, has stand-ins.
    Attach {
        config: TerminalConfig,
        stand_in: bool,
    },
    Declare {
        address: u8,
        subaddress: u8,
        direction: Direction,
        buffering: Buffering,
        legality: Legality,
    },
    /// Real time only.
    AddFault(FaultRule),
    /// Samples an input. A value outside `min..=max` sends the board safe; a discrete is 0 or 1.
    Watch {
        source: Source,
        period: Time,
        min: u16,
        max: u16,
    },
    /// Declares a discrete output, and puts it at its safe level.
    Output {
        channel: u8,
        safe: bool,
    },
    /// Releases the outputs, unless the board has gone safe in this session.
    Arm,
    /// Ends the set-up.
    Start,

    /// Replaces a transmit subaddress's buffer, or adds to its queue.
    Write {
        address: u8,
        subaddress: u8,
        data: Packed<32>,
    },
    Discard {
        address: u8,
        subaddress: u8,
    },
    SetState {
        address: u8,
        state: TerminalState,
    },

    /// Lock-step: `Terminal::hear`. Answered by any [`Report::Handled`]s, then [`Report::Heard`].
    Hear {
        address: u8,
        burst: Burst,
    },
    /// Lock-step: `Terminal::advance` for all. Answered by any [`Report::Handled`]s.
    Advance(Time),
    /// Lock-step: `Terminal::reply_ends`.
    ReplyEnds {
        address: u8,
        at: Time,
    },

    /// Real time: the port's controller starts a message at `start`. Give starts in order, and each
    /// message its bus. Each gets one [`Report::Finished`], in the same order.
    Send {
        start: Time,
        message: Message,
    },
    /// Real time: the requests after this one wait until this time.
    At(Time),

    SetOutput {
        channel: u8,
        high: bool,
    },
    /// Holds the requests after it up if more than [`TRANSMIT_WINDOW`] bytes would not be `Transmitted` yet.
    Transmit {
        channel: u8,
        bytes: Chunk,
    },
    /// Answered by all that the board has yet to tell, its time included, and then [`Report::Synced`].
    Sync,
    /// Goes safe for the rest of the session.
    Disarm,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "a board has no heap")]
pub enum Report {
    /// Lock-step: a message has ended for a terminal. In real time, [`Report::Recorded`] tells of it.
    Handled {
        address: u8,
        command: Command,
        bus: BusId,
        rt_to_rt: bool,
        verdict: Verdict,
        data: Packed<32>,
    },
    /// Lock-step: the reply that a burst made a terminal plan, where its earlier reply was cut, and its
    /// `Terminal::deadline`.
    Heard {
        address: u8,
        reply: Option<Burst>,
        cut: Option<(BusId, Time)>,
        deadline: Option<Time>,
    },

    /// The monitor has heard a message. These come in the order of their starts.
    Recorded(Traffic),
    /// The controller has finished with a message. `record` is its last try, which is also `Recorded`.
    Finished {
        tag: u32,
        succeeded: bool,
        retries: u8,
        record: Traffic,
    },
    /// The board's time. Every message that ended before it has been `Recorded`.
    Clock(Time),
    /// So many more transmit commands found their queue empty.
    Underruns(u32),

    /// So many more messages succeeded at their first try. This stands for their `Finished`.
    Succeeded(u16),
    /// So many places of a transmit queue are free again.
    Room {
        address: u8,
        subaddress: u8,
        places: u16,
    },
    /// `input` counts the session's [`Request::Watch`]es, from 0.
    Sample {
        input: u8,
        time: Time,
        value: u16,
    },
    Received {
        input: u8,
        time: Time,
        bytes: Chunk,
    },
    /// So many more bytes have gone to their serial channels.
    Transmitted(u16),
    /// Sent when they change.
    Counts(Counts),
    Synced,
    Armed,
    Safe(Cause),
    Refused(Error),
}

/// What a board has lost in this session.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub port: PortCounts,
    /// Reports for which the link had no room.
    pub lost_reports: u32,
    /// Samples that were skipped, because their period had passed.
    pub lost_samples: u32,
    /// Frames that arrived damaged.
    pub bad_frames: u32,
    /// Times that the board had to send again.
    pub retransmissions: u32,
}

/// Why a board has gone safe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    Disarmed,
    /// The keep-alive stopped.
    Silence,
    Limit {
        input: u8,
        value: u16,
    },
    /// A [`Report::Refused`] says more.
    Error,
}

/// Everything that a board can refuse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Error {
    #[error("it got a request that it cannot read")]
    Malformed,
    #[error("it got a request that does not belong to its mode")]
    WrongMode,
    #[error("it is not armed")]
    NotArmed,
    #[error("it has gone safe, and only a new run can arm it")]
    StaysSafe,
    #[error("it samples at most {0} inputs")]
    TooManyInputs(u8),
    #[error("it has at most {0} transmit queues")]
    TooManyQueues(u8),
    #[error("output {0} has no safe level")]
    UndeclaredOutput(u8),
    #[error(transparent)]
    Port(#[from] PortError),
}
