//! A MIL-STD-1553B port: a controller, terminals and a monitor on one dual-redundant wire.

use flatsat_core::mil1553::{
    Buffering, Direction, FaultRule, Handled, Legality, Message, Outcome, Record, TerminalConfig,
};
use flatsat_core::time::Time;
use serde::{Deserialize, Serialize};

use super::{Feature, PortError};

/// What a port can do. Every port has a monitor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Capabilities {
    /// Whether it drives a physical wire.
    pub real: bool,
    /// How many terminals it can be. Stand-ins do not count.
    pub terminals: u8,
    /// The buffers of each terminal. A subaddress takes one, and a transmit queue one for each place.
    pub buffers: u16,
    /// How many messages its controller can hold; zero if it has no controller.
    pub queue: u16,
    /// Whether it can be the controller and terminals at once.
    pub controller_with_terminals: bool,
    /// The most retries of a message.
    pub retries: u8,
    pub faults: bool,
    /// Whether its terminals can have a reset or self-test time, accept bus control and answer in form.
    pub terminal_options: bool,
    /// How long before its start a message must be queued, to start on time.
    pub lead: Time,
    /// How far a start time or a time stamp may be out.
    pub tolerance: Time,
}

impl Capabilities {
    /// Checks that the port can be a terminal with these options.
    pub fn admit_terminal(&self, config: &TerminalConfig) -> Result<(), PortError> {
        if self.terminal_options {
            Ok(())
        } else if config.reset_time > Time::ZERO || config.self_test_time > Time::ZERO {
            Err(PortError::Unsupported(Feature::TerminalDelays))
        } else if config.accepts_bus_control || !config.detects_illegal {
            Err(PortError::Unsupported(Feature::TerminalOptions))
        } else {
            Ok(())
        }
    }

    /// Checks that the controller can take `message`, with `waiting` others in its queue.
    pub fn admit(&self, message: &Message, waiting: usize) -> Result<(), PortError> {
        if self.queue == 0 {
            Err(PortError::Unsupported(Feature::Controller))
        } else if message.retry.count > self.retries {
            Err(PortError::Unsupported(Feature::Retries))
        } else if waiting >= usize::from(self.queue) {
            Err(PortError::ControllerFull { capacity: self.queue })
        } else {
            Ok(())
        }
    }
}

/// How many of [`Capabilities::buffers`] a subaddress takes.
pub(crate) fn buffers_needed(direction: Direction, buffering: Buffering) -> Result<u16, PortError> {
    match (direction, buffering) {
        (Direction::Transmit, Buffering::Queued(depth)) => Ok(depth),
        (Direction::WrapAround, Buffering::Queued(_)) => {
            Err(PortError::Unsupported(Feature::QueuedWrapAround))
        }
        _ => Ok(1),
    }
}

/// What the unit behind a terminal says of itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TerminalState {
    /// Status bits: service request, busy, subsystem flag, terminal flag.
    pub conditions: u16,
    /// The answer to mode code 16.
    pub vector_word: u16,
    /// The answer to mode code 19.
    pub built_in_test_word: u16,
    /// Bit n makes mode code n illegal.
    pub illegal_mode_codes: u32,
}

/// Something that happened on the wire. Events of one kind come in order; the kinds may overtake each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event<'a> {
    /// The controller has finished with a message, retries included. Its record's gaps may be zero.
    Finished(Outcome<'a>),
    /// A message has ended for one of the port's terminals or stand-ins. It brings any data received.
    Handled { address: u8, message: Handled<'a> },
    /// The monitor has heard a message, whoever sent it.
    Recorded(Record<'a>),
}

/// What a port has lost since its reset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PortCounts {
    /// Records that were overwritten before a poll fetched them.
    pub lost_records: u32,
    /// [`Event::Handled`]s lost in the same way.
    pub lost_handled: u32,
    /// Transmit commands that found their queue empty, and got zeros.
    pub underruns: u32,
    /// Queued messages that were dropped because the transmitters were inhibited.
    pub cancelled: u32,
}

/// A 1553 port. Only [`reset`](Self::reset) waits for anything. All times are on the caller's clock, which
/// never goes back between resets. A refused call changes nothing.
pub trait Port1553 {
    fn capabilities(&self) -> Capabilities;

    /// Starts afresh: transmitters inhibited, monitor listening, and no terminals, messages, faults or
    /// counts. Call it first. It may take a few milliseconds.
    fn reset(&mut self) -> Result<(), PortError>;

    /// Inhibits or releases all transmitters. Inhibiting also drops the controller's queue, without events.
    fn inhibit(&mut self, inhibited: bool) -> Result<(), PortError>;

    /// Queues a message, to start at `start` or as soon after as those before it allow. Without a bus of
    /// its own it goes on bus A; its `offset` and `suspended` are ignored.
    fn send(&mut self, start: Time, message: &Message) -> Result<(), PortError>;

    /// Becomes a terminal, with no legal subaddress yet. A chip keeps its own response time.
    fn add_terminal(&mut self, config: TerminalConfig) -> Result<(), PortError>;

    /// Puts a terminal on a simulated wire in place of a real unit. Inhibiting does not silence it.
    fn add_stand_in(&mut self, _config: TerminalConfig) -> Result<(), PortError> {
        Err(PortError::Unsupported(Feature::StandIns))
    }

    /// Makes a subaddress legal. Received data comes in events, so only transmitting heeds `buffering`.
    fn declare(
        &mut self,
        address: u8,
        subaddress: u8,
        direction: Direction,
        buffering: Buffering,
        legality: Legality,
    ) -> Result<(), PortError>;

    /// Replaces a transmit subaddress's buffer, or adds to its queue. Zeros follow `data`.
    fn write(&mut self, address: u8, subaddress: u8, data: &[u16]) -> Result<(), PortError>;

    /// Empties a transmit subaddress's queue.
    fn discard(&mut self, address: u8, subaddress: u8) -> Result<(), PortError>;

    fn set_state(&mut self, address: u8, state: TerminalState) -> Result<(), PortError>;

    fn add_fault(&mut self, _rule: FaultRule) -> Result<(), PortError> {
        Err(PortError::Unsupported(Feature::Faults))
    }

    /// Does the port's work up to `now`, and reports what has happened since the last poll.
    fn poll(&mut self, now: Time, report: &mut dyn FnMut(Event<'_>)) -> Result<(), PortError>;

    /// When to poll at the latest; [`Time::MAX`] if nothing can happen.
    fn due(&self) -> Time;

    fn counts(&self) -> PortCounts;
}
