//! What a bus tells its owner, and asks of it.

use super::burst::Burst;
use super::controller::Outcome;
use super::message::Message;
use super::record::Record;
use super::subsystem::Handled;
use crate::time::Time;

/// What a terminal whose engine runs elsewhere is to do: the [`Terminal`](super::Terminal) method of that name.
#[derive(Debug)]
pub enum Errand<'a> {
    Hear {
        burst: &'a Burst,
        reply: &'a mut Burst,
        /// Whether the burst holds a command to it, so that its buffers must be up to date.
        is_addressed: bool,
    },
    Advance(Time),
    ReplyEnds(Time),
}

/// How such a terminal stands after an [`Errand`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Standing {
    /// Whether it has written a reply.
    pub replies: bool,
    /// Its [`Terminal::deadline`](super::Terminal::deadline).
    pub deadline: Option<Time>,
}

/// Whoever runs a [`Bus`](super::Bus). Each method is called at the simulated instant that it is about.
pub trait Observer<B> {
    /// A command to this terminal has just ended: the last moment to bring its buffers up to date.
    fn before_command(&mut self, _address: u8, _subsystem: &mut B) {}

    /// A message has ended for this terminal.
    fn terminal_finished(&mut self, _address: u8, _subsystem: &mut B, _message: &Handled<'_>) {}

    /// The controller has finished with a message.
    fn controller_finished(&mut self, _outcome: &Outcome<'_>) {}

    /// The monitor has recorded a message.
    fn record(&mut self, _record: &Record<'_>) {}

    /// Runs the engine of a terminal that was [attached as distant](super::Terminals::attach_distant).
    fn distant_terminal(&mut self, _address: u8, _errand: Errand<'_>) -> Standing {
        Standing::default()
    }

    /// Takes a message for [another wire](super::Bus::elsewhere), which starts now. Its bus is given.
    fn hand_off(&mut self, _message: &Message) {}
}
