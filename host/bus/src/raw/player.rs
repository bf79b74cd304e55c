//! The bus's side of a [`RawPort`](super::RawPort).

use std::collections::VecDeque;

use flatsat_core::mil1553::{Burst, Errand, Message, Record, Standing, timing};
use flatsat_kernel::{Context, Fault, Publisher, Time, ValueRef};

use super::{Cue, decode, wake_event};
use crate::board::{Reach, message_in};
use crate::port::Link;
use crate::stations::Engines;

const MAX_WAITING: usize = 1 << 16;
/// How long before the bus fell quiet a cue may start. A controller need not wait out the monitor's
/// time-out, and some recorders' stamps make a faulty message overlap the next.
const MAX_OVERLAP: Time = Time::from_micros(100);

pub(crate) struct Player {
    link: Link,
    reach: Option<Reach>,
    waiting: VecDeque<Cue>,
    /// The replies of the message on the wire, each after its idle time.
    replies: [Option<(u8, Time, Burst)>; 2],
    opened_at: Time,
    /// When that message would end if it went by its cue.
    cued_end: Time,
    not_before: Time,
    owes_notice: bool,
    scratch: Vec<u16>,
}

impl Player {
    pub fn new(model: &str, reach: Option<Reach>, publisher: &mut Publisher) -> Self {
        publisher.subscribes(&wake_event(model));
        Self {
            link: Link::new(model, publisher),
            reach,
            waiting: VecDeque::new(),
            replies: Default::default(),
            opened_at: Time::ZERO,
            cued_end: Time::ZERO,
            not_before: Time::ZERO,
            owes_notice: false,
            scratch: Vec::new(),
        }
    }

    pub fn model(&self) -> &str {
        &self.link.model
    }

    pub fn take_cues(&mut self, cx: &mut Context) -> Result<(), Fault> {
        self.owes_notice = true;
        self.link.obey(cx, &mut self.scratch, |order| {
            if self.waiting.len() == MAX_WAITING {
                return Err(Fault::new(format_args!("more than {MAX_WAITING} cues are waiting")));
            }
            self.waiting.push_back(decode(&order)?);
            Ok(())
        })
    }

    /// When to call [`Self::step`]. Messages for a board's wire go through the controller, and keep their turn.
    pub fn due(&self, engines: &Engines) -> Time {
        match self.waiting.front() {
            _ if !engines.is_quiet() || engines.controller.due() != Time::MAX => Time::MAX,
            Some(cue) => cue.opening.start.max(self.not_before),
            None if self.owes_notice => Time::ZERO,
            None => Time::MAX,
        }
    }

    /// Opens the next message, or tells the model that there is none.
    pub fn step(&mut self, engines: &mut Engines, cx: &mut Context) -> Result<(), Fault> {
        let (now, due) = (cx.now(), self.due(engines));
        if now < due {
            return Ok(());
        }
        self.replies = Default::default();
        let Some(Cue { mut opening, replies }) = self.waiting.pop_front() else {
            self.owes_notice = false;
            cx.raise(self.link.service, ValueRef::Words(&[]));
            return Ok(());
        };
        self.cued_end = opening.end();
        if let Some(message) = self.message_for_board(&opening)? {
            return Ok(engines.controller.send(now, message)?);
        }
        self.replies = replies.map(|reply| {
            let (address, burst) = reply?;
            Some((address, burst.start - std::mem::replace(&mut self.cued_end, burst.end()), burst))
        });
        self.opened_at = due.max(now - MAX_OVERLAP);
        opening.start = self.opened_at;
        engines.inject(&opening);
        Ok(())
    }

    /// A board sends whole messages, not bursts. None if `opening` is not for its wire.
    fn message_for_board(&self, opening: &Burst) -> Result<Option<Message>, Fault> {
        let Some(reach) = &self.reach else { return Ok(None) };
        let (message, is_whole) = message_in(opening);
        if !reach.carries(&message) {
            return Ok(None);
        }
        let checked = match is_whole {
            true => reach.check(&message),
            false => Err("a board cannot send a spoilt word, a gap or a wrong number of words".into()),
        };
        let (model, start) = (self.model(), opening.start);
        checked.map_err(|cause| Fault::new(format_args!("{model}: the message at {start}: {cause}")))?;
        Ok(Some(message))
    }

    /// Does the errand of a terminal that is not on the bus.
    pub fn stand_in(&mut self, address: u8, errand: Errand) -> Standing {
        let Errand::Hear { burst, reply, .. } = errand else { return Standing::default() };
        let turn = usize::from(burst.start != self.opened_at);
        let is_mine = |reply: &(u8, Time, Burst)| reply.0 == address;
        if let Some((_, idle, cued)) = self.replies[turn].take_if(|reply| is_mine(reply)) {
            *reply = cued;
            reply.start = burst.end() + idle;
            return Standing { replies: true, deadline: None };
        }
        // The receiver of a transfer stays in the message, to hear the transmitter.
        let listens = turn == 0 && self.replies[1].as_ref().is_some_and(is_mine);
        Standing { replies: false, deadline: listens.then(|| burst.end()) }
    }

    pub fn overhear(&mut self, record: &Record) {
        let [first, second] = record.gaps.map(timing::idle);
        let end = record.start + timing::WORD * record.words.len() as u64 + first + second;
        if end > self.cued_end {
            self.not_before = end + timing::idle(timing::MIN_GAP);
        }
    }
}
