//! A terminal on a real-time wire, where the board's controller sends whole messages, one at a time.

use flatsat_core::mil1553::validation::Replies;
use flatsat_core::mil1553::{Burst, Command, Errors, Flaw, Message, Record, Status, Word, timing};
use flatsat_kernel::{Fault, Time};

use super::{Hindrance, Lead};
use crate::board::{Reach, Wire, message_in};

const LOOK_PERIOD: Time = Time::from_micros(250);
const PATIENCE: Time = Time::from_secs(10);

pub(super) struct RealTime {
    /// Why nothing may be sent.
    refusal: Option<String>,
    /// How far the bench's clock is ahead of the tester's, which does not count the board's latency.
    lag: Time,
}

impl RealTime {
    pub fn new(wire: &Wire, reach: &Reach, address: u8, is_armed: bool) -> Self {
        let refusal = if wire.has_real_controller() {
            Some("a real controller owns the wire".into())
        } else if (0..31).any(|other| other != address && wire.has(other)) {
            Some("the tests command every address, so the terminal must be alone on the wire".into())
        } else if wire.is_real() && !is_armed {
            Some("the board would transmit on a real bus: pass --arm to allow that".into())
        } else {
            reach.check(&Message::new(Command::transmit(address, 1, 1))).err()
        };
        Self { refusal, lag: Time::ZERO }
    }

    pub fn exchange(
        &mut self,
        lead: &mut Lead,
        bursts: &[Burst],
        replies: &mut Replies,
    ) -> Result<(), Hindrance> {
        if let Some(refusal) = &self.refusal {
            return Err(Hindrance::Unable(refusal.clone()));
        }
        let Some((burst, message)) = as_message(bursts) else {
            return Err(Hindrance::Unable("a real-time board sends only whole, valid messages".into()));
        };
        lead.run_until(burst.start + self.lag)?;
        let sent = lead.visit(|bus, cx| {
            bus.parts().1.wire.iter_mut().for_each(|wire| wire.hand_off(cx.now(), &message));
            Ok(cx.now())
        })?;
        let mut now = sent;
        while now < sent + PATIENCE {
            now += LOOK_PERIOD;
            lead.run_until(now)?;
            let latest =
                lead.visit(|bus, _| Ok(bus.parts().1.wire.as_mut().and_then(|w| w.latest.take())))?;
            if let Some(traffic) = latest {
                replies.extend(reply_in(&traffic.record(), burst));
                self.lag = now - replies.last().unwrap_or(burst).end();
                return Ok(());
            }
        }
        // Its outcome may still come, and would be taken for the next message's.
        lead.visit(|_, _| {
            Err(Fault::new(format_args!("the board has not finished a message within {PATIENCE}")))
        })
    }
}

/// The message that would put just this on the wire, unless it is a transfer between terminals.
fn as_message(bursts: &[Burst]) -> Option<(&Burst, Message)> {
    let [burst] = bursts else { return None };
    let (message, is_whole) = message_in(burst);
    (is_whole && message.transmit_command.is_none()).then_some((burst, message))
}

/// What the monitor heard after `stimulus`. It does not say which word was invalid, so the first stands for it.
fn reply_in(record: &Record, stimulus: &Burst) -> Option<Burst> {
    let (&status, data) = record.words.get(stimulus.bits().len()..)?.split_first()?;
    let mut reply = Burst::new(record.bus, stimulus.end() + timing::idle(record.gaps[0]));
    let is_spoilt = [Errors::FORMAT, Errors::SYNC, Errors::INVALID_WORD].map(|e| record.errors.contains(e));
    reply.push(Word { flaw: is_spoilt.contains(&true).then_some(Flaw::Parity), ..Status(status).into() });
    reply.push_data(data);
    Some(reply)
}
