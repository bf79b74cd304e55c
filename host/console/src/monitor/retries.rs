//! Recognises retries. Nothing on the wire marks one, so this is an inference.

use std::collections::BTreeMap;

use flatsat_core::mil1553::BusId;
use flatsat_record::chapter10::Message;

/// 250 µs: room for a controller's time-out and its gap, and less than a schedule's period.
const PATIENCE_TICKS: i64 = 2500;

/// A message with the commands of the faulty one just before it on its channel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Retry {
    SameBus,
    OtherBus,
}

#[derive(Clone, Copy)]
struct Failure {
    commands: [Option<[u8; 2]>; 2],
    bus: BusId,
    end: i64,
}

/// The channels whose latest message was faulty.
#[derive(Clone, Default)]
pub struct Retries(BTreeMap<u16, Failure>);

impl Retries {
    /// Takes every message, in order.
    #[inline]
    pub fn follow(&mut self, message: &Message<'_>) -> Option<Retry> {
        let record = message.record_without_words();
        if self.0.is_empty() && !record.errors.any() {
            return None;
        }
        let commands =
            [message.words.first().copied(), message.words.get(1).copied().filter(|_| record.rt_to_rt)];
        let before = if record.errors.any() {
            let end = message.time + message.busy_ticks() as i64;
            self.0.insert(message.channel, Failure { commands, bus: record.bus, end })
        } else {
            self.0.remove(&message.channel)
        }?;
        let is_retry = before.commands == commands && (message.time - before.end).abs() <= PATIENCE_TICKS;
        is_retry.then_some(if before.bus == record.bus { Retry::SameBus } else { Retry::OtherBus })
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        self.0.len() * 2 * size_of::<Failure>()
    }
}
