//! The protocol tests of the RT Validation Test Plan (MIL-HDBK-1553A, section 100, 5.2), for any terminal
//! that can be given bursts. The plan's electrical and noise tests have no meaning at this level.

mod errors;
mod modes;
mod sweep;
mod tester;
mod timed;

pub use tester::{Failure, Seen, Want};

use self::tester::{Outcome, Tester};
use super::burst::Burst;
use super::word::{BusId, Command};
use crate::time::Time;

/// What a terminal sent, in order.
pub type Replies = heapless::Vec<Burst, 4>;

/// What the tests must know about a terminal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Profile {
    pub address: u8,
    pub accepts_broadcast: bool,
    pub detects_illegal: bool,
}

/// A terminal on the test bench. A stimulus that it cannot give makes a paragraph [`Failure::NotRun`].
pub trait TerminalUnderTest {
    fn profile(&self) -> Profile;

    /// Whether the terminal's documents call this command legal.
    fn is_legal(&self, command: Command) -> bool;

    /// Sends the bursts at their times, and returns what came back, as it was on the wire.
    fn exchange(&mut self, bursts: &[Burst]) -> Replies;

    /// Brings about the conditions behind these status bits, and clears the others.
    fn set_conditions(&mut self, _flags: u16) -> bool {
        false
    }

    /// Makes the next transmission run away.
    fn stick_transmitter(&mut self) -> bool {
        false
    }

    /// Wires another address, or one with bad parity, and powers up again.
    fn set_address(&mut self, _address: Option<u8>) -> bool {
        false
    }
}

/// One paragraph of the plan.
#[derive(Clone, Copy)]
pub struct Paragraph {
    pub number: &'static str,
    pub title: &'static str,
    steps: fn(&mut Tester<'_>) -> Outcome,
}

impl Paragraph {
    /// Runs the steps on each bus, with mode commands on subaddress 0 and then 31. They start at `clock`,
    /// which is left where they end.
    pub fn run(&self, terminal: &mut dyn TerminalUnderTest, clock: &mut Time) -> Result<(), Failure> {
        for bus in [BusId::A, BusId::B] {
            for mode_subaddress in [0, 31] {
                (self.steps)(&mut Tester::new(terminal, clock, bus, mode_subaddress)?)?;
            }
        }
        Ok(())
    }
}

const fn paragraph(
    number: &'static str,
    title: &'static str,
    steps: fn(&mut Tester<'_>) -> Outcome,
) -> Paragraph {
    Paragraph { number, title, steps }
}

/// Every paragraph, in the plan's order.
pub const PARAGRAPHS: &[Paragraph] = &[
    paragraph("5.2.1.1.1", "All command words", sweep::command_words),
    paragraph("5.2.1.1.2", "All command words in RT-to-RT transfers", sweep::rt_to_rt_command_words),
    paragraph("5.2.1.2.1", "Minimum intermessage gap", timed::minimum_gap),
    paragraph("5.2.1.2.2", "Transmission rate", timed::transmission_rate),
    paragraph("5.2.1.3.1", "Parity", errors::parity),
    paragraph("5.2.1.3.2", "Word length", errors::word_length),
    paragraph("5.2.1.3.3", "Bi-phase encoding", errors::encoding),
    paragraph("5.2.1.3.4", "Sync encoding", errors::sync),
    paragraph("5.2.1.3.5", "Message length", errors::message_length),
    paragraph("5.2.1.3.6", "Contiguous data", errors::contiguous_data),
    paragraph("5.2.1.3.7", "Terminal fail-safe", timed::fail_safe),
    paragraph("5.2.1.4", "Superseding commands", timed::superseding),
    paragraph("5.2.1.4.1", "Superseding an RT-to-RT transfer", timed::superseding_rt_to_rt),
    paragraph("5.2.1.5.1", "Transmit status", modes::transmit_status),
    paragraph("5.2.1.5.2", "Transmitter shutdown and override", modes::shutdown),
    paragraph("5.2.1.5.3", "Reset", modes::reset),
    paragraph("5.2.1.6", "Data wrap-around", sweep::wrap_around),
    paragraph("5.2.1.7.1", "RT-to-RT time-out", timed::rt_to_rt_timeout),
    paragraph("5.2.1.7.2", "RT-to-RT message format errors", errors::rt_to_rt_format),
    paragraph("5.2.1.7.3", "RT-to-RT transmitter's address", errors::rt_to_rt_address),
    paragraph("5.2.1.8", "Bus switching", timed::bus_switching),
    paragraph("5.2.1.9", "Unique address", sweep::unique_address),
    paragraph("5.2.2.1.1-4,7", "Bus control, synchronize, self-test, BIT and vector words", modes::optional),
    paragraph("5.2.2.1.5", "Selected transmitter shutdown and override", modes::selected_shutdown),
    paragraph("5.2.2.1.6", "Terminal flag inhibit and override", modes::inhibit_flag),
    paragraph("5.2.2.1.8", "Transmit last command", modes::last_command),
    paragraph("5.2.2.2", "Status bits", modes::status_bits),
    paragraph("5.2.2.3", "Illegal commands", errors::illegal_commands),
    paragraph("5.2.2.4", "Broadcast mode commands", modes::broadcast),
    paragraph("5.2.2.5", "Errors in broadcast messages", errors::broadcast),
];
