//! A protocol engine that follows simulated time, and so can be given any burst.

use flatsat_core::mil1553::validation::Replies;
use flatsat_core::mil1553::{Buffers, Burst, Errand, Handled, Response, Terminal, TerminalConfig, timing};
use flatsat_kernel::{Fault, Time, ValueRef};

use super::{Hindrance, Lead};
use crate::TerminalSpec;
use crate::memory::Memory;
use crate::port::Link;
use crate::stations::Members;
use crate::terminal::Interest;

pub(super) enum Engine {
    Local(Box<Local>),
    /// On the lock-step board of this rank.
    Distant {
        rank: usize,
        address: u8,
        deadline: Option<Time>,
    },
}

impl Engine {
    /// Closes the message in progress, if it ends before `time`.
    pub fn settle(&mut self, lead: &mut Lead, time: Time) -> Result<(), Hindrance> {
        match self {
            Self::Local(local) => match local.terminal.deadline().filter(|&end| end < time) {
                Some(end) => local.tell(lead, end, |terminal, mut notify| terminal.advance(end, &mut notify)),
                None => Ok(()),
            },
            Self::Distant { rank, address, deadline } => {
                let Some(end) = deadline.take_if(|end| *end < time) else { return Ok(()) };
                lead.run_until(end)?;
                lead.visit(|bus, cx| {
                    let (_, stations, _) = bus.parts();
                    let board = &mut stations.lock_step[*rank];
                    board.run(*address, Errand::Advance(end), &mut stations.members, cx).map(drop)
                })
            }
        }
    }

    pub fn give(&mut self, lead: &mut Lead, burst: &Burst, replies: &mut Replies) -> Result<(), Hindrance> {
        self.settle(lead, burst.start)?;
        let (latched, mut reply) = (burst.start + timing::WORD, Burst::default());
        lead.run_until(latched)?;
        let response = match self {
            Self::Local(local) => {
                let Local { link, terminal, scratch, .. } = &mut **local;
                lead.visit(|_, cx| link.obey(cx, scratch, |order| terminal.subsystem.obey(order)))?;
                local.tell(lead, latched, |terminal, mut notify| {
                    terminal.hear(burst, &mut reply, &mut notify)
                })?
            }
            Self::Distant { rank, address, deadline } => lead.visit(|bus, cx| {
                let (_, stations, _) = bus.parts();
                let board = &mut stations.lock_step[*rank];
                let errand = Errand::Hear { burst, reply: &mut reply, is_addressed: true };
                let standing = board.run(*address, errand, &mut stations.members, cx)?;
                *deadline = standing.deadline;
                Ok(Response { cut: board.cut, replies: standing.replies })
            })?,
        };
        if let (Some(cut), Some(planned)) = (response.cut, replies.last_mut()) {
            planned.cut(cut.at);
            replies.retain(|reply| !reply.bits().is_empty());
        }
        if response.replies && replies.push(reply).is_err() {
            return Err(Hindrance::Unable("an exchange has too many bursts".into()));
        }
        Ok(())
    }
}

type Notify<'a> = &'a mut dyn FnMut(&mut Memory, &Handled);

/// An engine on the server, with the link to its model.
pub(super) struct Local {
    terminal: Terminal<Memory>,
    link: Link,
    interest: Interest,
    scratch: Vec<u16>,
    notices: Vec<Vec<u16>>,
}

impl Local {
    /// The bus's own engine is left without a model, and is never addressed.
    pub fn take(spec: &TerminalSpec, members: &mut Members) -> Result<Self, Fault> {
        let member = members.terminals[usize::from(spec.config.address)].take();
        let ((link, interest), terminal) =
            member.zip(spec.build().ok()).ok_or_else(|| Fault::new("the bus has no such terminal"))?;
        Ok(Self { terminal, link, interest, scratch: Vec::new(), notices: Vec::new() })
    }

    pub fn stick_transmitter(&mut self) {
        self.terminal.stick_transmitter();
    }

    pub fn rewire(&mut self, address: Option<u8>) {
        let config = TerminalConfig { address: address.unwrap_or(u8::MAX), ..*self.terminal.config() };
        let nothing = Memory::new(Buffers::default(), Vec::new());
        self.terminal = Terminal::new(config, std::mem::replace(&mut self.terminal.subsystem, nothing));
    }

    /// Has the engine act, and tells the model at `time` of the messages that this ends.
    fn tell<R>(
        &mut self,
        lead: &mut Lead,
        time: Time,
        act: impl FnOnce(&mut Terminal<Memory>, Notify) -> R,
    ) -> Result<R, Hindrance> {
        let Self { terminal, link, interest, scratch, notices } = self;
        let result = act(terminal, &mut |_, message| {
            if interest.notice(message, scratch) {
                notices.push(scratch.clone());
            }
        });
        for notice in notices.drain(..) {
            lead.run_until(time)?;
            lead.visit(|_, cx| {
                cx.raise(link.service, ValueRef::Words(&notice));
                Ok(())
            })?;
        }
        Ok(result)
    }
}
