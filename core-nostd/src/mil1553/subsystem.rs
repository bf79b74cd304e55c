//! What a terminal's protocol engine asks of the unit behind it.

use serde::{Deserialize, Serialize};

use super::word::{BusId, Command};

/// The memory and status lines behind a [`Terminal`](super::Terminal): [`Buffers`](super::Buffers), or a
/// chip's RAM. It answers at once, from what was put there earlier.
pub trait Subsystem {
    /// Asked first at each command to the terminal.
    #[inline]
    fn supply(&mut self) -> Supply {
        Supply::On
    }

    /// Whether the unit has what `command` asks for.
    fn is_legal(&self, command: Command) -> bool;

    /// Which of service request, busy, subsystem flag and terminal flag stand, as status bits.
    fn conditions(&self) -> u16;

    /// Fills all of `data` for a legal transmit command, or for mode code 16 or 19.
    fn load(&mut self, command: Command, data: &mut [u16]);

    /// A message to this terminal has ended, well or not.
    fn finish(&mut self, message: &Handled<'_>);
}

/// A terminal's power.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Supply {
    On,
    /// The terminal hears no command.
    Off,
    /// On, but it has been off since the last command, so the terminal starts afresh.
    Returned,
}

/// How a message ended for a terminal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    /// Valid, legal and carried out.
    #[default]
    Done,
    /// The terminal was busy, so no data moved.
    Busy,
    Illegal,
    /// A word was invalid, or had the wrong sync.
    InvalidWord,
    /// Too many words, too few, or a gap among them.
    WordCount,
    /// The transmitter of an RT-to-RT transfer was late, or its status was wrong.
    RtToRt,
    /// A command on the other bus came first.
    Superseded,
}

/// A message as one terminal saw it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handled<'a> {
    pub command: Command,
    pub bus: BusId,
    /// Whether the terminal was the receiver of an RT-to-RT transfer.
    pub rt_to_rt: bool,
    pub verdict: Verdict,
    /// The words received; empty unless the verdict is [`Verdict::Done`].
    pub data: &'a [u16],
}
