//! Chooses messages of a recording.

use flatsat_core::mil1553::Command;
use flatsat_core::time::Time;

use crate::chapter10::{Message, NANOS_PER_TICK};

/// A message must meet every condition. An empty list allows all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    pub channels: Vec<u16>,
    /// Terminal and subaddress must fit the same command word; an RT-to-RT transfer has two.
    pub terminals: Vec<u8>,
    pub subaddresses: Vec<u8>,
    /// Only messages that the recorder flagged.
    pub errors_only: bool,
    /// Since the recording's start: `from` is included, `to` is not.
    pub from: Option<Time>,
    pub to: Option<Time>,
}

fn allows<T: PartialEq>(list: &[T], item: T) -> bool {
    list.is_empty() || list.contains(&item)
}

impl Filter {
    pub fn accepts_all(&self) -> bool {
        *self == Self::default()
    }

    /// [`accepts`](Self::accepts), but with `skip_faulty` no message that the recorder flagged.
    #[inline]
    pub fn chooses(&self, message: &Message<'_>, skip_faulty: bool) -> bool {
        self.accepts(message) && !(skip_faulty && message.record_without_words().errors.any())
    }

    #[inline]
    pub fn accepts(&self, message: &Message<'_>) -> bool {
        let record = message.record_without_words();
        let ticks = |time: Time| time.as_nanos().div_ceil(NANOS_PER_TICK) as i64;
        let commands = message.words.iter().take(1 + usize::from(record.rt_to_rt));
        let addressed = commands.map(|&word| Command(u16::from_le_bytes(word))).any(|command| {
            allows(&self.terminals, command.address()) && allows(&self.subaddresses, command.subaddress())
        });
        (addressed || self.terminals.is_empty() && self.subaddresses.is_empty())
            && allows(&self.channels, message.channel)
            && (record.errors.any() || !self.errors_only)
            && self.from.is_none_or(|from| message.time >= ticks(from))
            && self.to.is_none_or(|to| message.time < ticks(to))
    }
}
