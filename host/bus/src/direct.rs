//! A controller without a table, such as a chip that software drives: it gives each message whole.

use flatsat_core::mil1553::{BusId, Command, Controller, DataWords, Message, Retry};
use flatsat_core::storage::Growing;
use flatsat_kernel::{Context, Fault, Level, Time};

use crate::board::Reach;
use crate::controller::{SEND_WHOLE, TIMEOUT};
use crate::orders::{Order, not_understood};

const HEADER_WORDS: usize = 5;
const HAS_SECOND_COMMAND: u16 = 1 << 0;
const HAS_BUS: u16 = 1 << 1;
const ON_BUS_B: u16 = 1 << 2;

/// The words of a [`SEND_WHOLE`] order, in `room`.
pub(crate) fn encode<'a>(message: &Message, room: &'a mut [u16; HEADER_WORDS + 32]) -> &'a [u16] {
    let Message { command, transmit_command, data, bus, retry, .. } = message;
    let flag = |is_set: bool, flag: u16| if is_set { flag } else { 0 };
    room[..HEADER_WORDS].copy_from_slice(&[
        flag(transmit_command.is_some(), HAS_SECOND_COMMAND)
            | flag(bus.is_some(), HAS_BUS)
            | flag(*bus == Some(BusId::B), ON_BUS_B),
        command.0,
        transmit_command.unwrap_or_default().0,
        u16::from_be_bytes([retry.count, retry.on_other_bus]),
        retry.on_status,
    ]);
    room[HEADER_WORDS..][..data.len()].copy_from_slice(data);
    &room[..HEADER_WORDS + data.len()]
}

fn decode(tag: u16, words: &[u16]) -> Option<Message> {
    let (&[flags, command, second, retries, on_status], data) = words.split_first_chunk()?;
    let [count, on_other_bus] = retries.to_be_bytes();
    Some(Message {
        tag: tag.into(),
        transmit_command: (flags & HAS_SECOND_COMMAND != 0).then_some(Command(second)),
        data: DataWords::from_slice(data)?,
        bus: (flags & HAS_BUS != 0).then_some(if flags & ON_BUS_B != 0 { BusId::B } else { BusId::A }),
        retry: Retry { count, on_other_bus, on_status },
        ..Message::new(Command(command))
    })
}

/// The bus's side of such a controller.
pub(crate) struct Direct {
    /// The bus's own.
    timeout: Time,
    /// Another that the controller has asked for, until that is logged.
    other_timeout: Option<Time>,
    pub has_warned: bool,
    reach: Option<Reach>,
}

impl Direct {
    pub fn new(timeout: Time, reach: Option<Reach>) -> Self {
        Self { timeout, other_timeout: None, has_warned: false, reach }
    }

    pub fn obey(
        &mut self,
        controller: &mut Controller<Growing>,
        now: Time,
        order: Order,
    ) -> Result<(), Fault> {
        match (order.code, order.words) {
            (SEND_WHOLE, words) => {
                let message = decode(order.target, words).ok_or_else(not_understood)?;
                self.reach.iter().try_for_each(|reach| reach.check(&message)).map_err(Fault::new)?;
                controller.send(now, message)?;
            }
            (TIMEOUT, &[high, low]) => {
                let asked = Time::from_nanos(u64::from(high) << 16 | u64::from(low));
                if asked != self.timeout && !std::mem::replace(&mut self.has_warned, true) {
                    self.other_timeout = Some(asked);
                }
            }
            _ => return Err(not_understood()),
        }
        Ok(())
    }

    pub fn warn(&mut self, model: &str, cx: &mut Context) {
        if let Some(asked) = self.other_timeout.take() {
            let used = self.timeout;
            let warning = format_args!(
                "{model} has chosen a time-out of {asked}, but {used} applies; set the bus's `timeout`"
            );
            cx.log(Level::Warning, warning);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_survives_its_order() {
        let plain = Message { tag: 7, ..Message::new(Command(0x0821)) };
        let full = Message {
            transmit_command: Some(Command(0)),
            data: DataWords::from_slice(&[9; 32]).unwrap(),
            bus: Some(BusId::B),
            retry: Retry { count: 2, on_other_bus: 1, on_status: 0x408 },
            ..plain
        };
        for message in [plain, full, Message { bus: Some(BusId::A), ..plain }] {
            assert_eq!(decode(7, encode(&message, &mut [0; _])), Some(message));
        }
        assert_eq!([decode(7, &[0; 4]), decode(7, &[0; 38])], [None, None]);
    }
}
