//! The models on a bus, and what passes between them and the protocol engines.

use flatsat_core::mil1553::{Bus, Errand, Handled, Message, Observer, Outcome, Record, Standing};
use flatsat_core::storage::Growing;
use flatsat_kernel::{Context, Fault, ValueRef};

use crate::board::{LockStep, Wire};
use crate::controller;
use crate::direct::Direct;
use crate::memory::Memory;
use crate::port::Link;
use crate::raw::Player;
use crate::terminal::Interest;
use crate::trace::append_record;

pub(crate) type Engines = Bus<Growing, Growing, Memory>;

/// The models behind the engines, wherever those run.
#[derive(Default)]
pub(crate) struct Members {
    /// With whether it hears of the success of each message of its table.
    pub controller: Option<(Link, Vec<bool>)>,
    /// By address.
    pub terminals: [Option<(Link, Interest)>; 31],
    pub underruns: u64,
    scratch: Vec<u16>,
}

impl Members {
    pub fn controller_name(&self) -> &str {
        self.controller.as_ref().map_or("", |(link, _)| &link.model)
    }

    pub fn terminal(&self, address: u8) -> Option<&Link> {
        self.terminals[usize::from(address)].as_ref().map(|(link, _)| link)
    }

    #[inline]
    pub fn tell_terminal(&mut self, cx: &mut Context, address: u8, message: &Handled) {
        if let Some((link, interest)) = &self.terminals[usize::from(address)]
            && interest.notice(message, &mut self.scratch)
        {
            cx.raise(link.service, ValueRef::Words(&self.scratch));
        }
    }

    #[inline]
    pub fn tell_controller(&mut self, cx: &mut Context, outcome: &Outcome) {
        if let Some((link, heard)) = &self.controller
            && (!outcome.succeeded || heard.get(outcome.tag as usize).is_none_or(|&heard| heard))
        {
            controller::notice(outcome, &mut self.scratch);
            cx.raise(link.service, ValueRef::Words(&self.scratch));
        }
    }

    #[inline]
    fn update_terminal(&mut self, address: u8, memory: &mut Memory, cx: &mut Context) -> Result<(), Fault> {
        let Some((link, _)) = &self.terminals[usize::from(address)] else { return Ok(()) };
        link.obey(cx, &mut self.scratch, |order| memory.obey(order))
    }
}

#[derive(Default)]
pub(crate) struct Stations {
    pub members: Members,
    pub lock_step: Vec<LockStep>,
    pub wire: Option<Box<Wire>>,
    pub direct: Option<Box<Direct>>,
    pub player: Option<Box<Player>>,
}

impl Stations {
    pub fn start(&mut self, cx: &mut Context) -> Result<(), Fault> {
        self.lock_step.iter_mut().try_for_each(|board| board.start(cx))?;
        self.wire.iter_mut().try_for_each(|wire| wire.start(&mut self.members, cx))
    }

    /// The name of a board on this bus.
    pub fn board(&self) -> Option<&str> {
        let wired = self.wire.as_ref().map(|wire| wire.name.as_str());
        wired.or(self.lock_step.first().map(|board| board.name.as_str()))
    }

    /// Carries out the controller's orders, unless a message is under way. Returns whether it did.
    #[inline]
    pub fn update_controller(&mut self, engines: &mut Engines, cx: &mut Context) -> Result<bool, Fault> {
        let Members { controller, scratch, .. } = &mut self.members;
        match controller {
            Some((link, _)) if self.wire.as_ref().is_some_and(|wire| wire.has_real_controller()) => {
                link.discard_orders(cx);
                Ok(true)
            }
            Some((link, _)) if engines.is_quiet() && !engines.controller.is_retrying() => {
                let now = cx.now();
                if let Some(direct) = &mut self.direct {
                    link.obey(cx, scratch, |order| direct.obey(&mut engines.controller, now, order))?;
                    direct.warn(&link.model, cx);
                } else {
                    link.obey(cx, scratch, |order| controller::obey(&mut engines.controller, now, order))?;
                }
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    /// Carries out every terminal's orders, so that those of one that is never addressed do not pile up.
    pub fn update_terminals(&mut self, engines: &mut Engines, cx: &mut Context) -> Result<(), Fault> {
        (0..31).try_for_each(|address| match engines.terminals.subsystem(address) {
            Some(memory) => self.members.update_terminal(address, memory, cx),
            None => Ok(()),
        })?;
        self.lock_step.iter_mut().try_for_each(|board| board.sweep(&self.members, cx))
    }
}

/// The stations during one step of the engines.
pub(crate) struct Relay<'a, 'k> {
    pub stations: &'a mut Stations,
    pub cx: &'a mut Context<'k>,
    pub outcome: Result<(), Fault>,
}

impl Observer<Memory> for Relay<'_, '_> {
    #[inline]
    fn before_command(&mut self, address: u8, memory: &mut Memory) {
        if let Err(fault) = self.stations.members.update_terminal(address, memory, self.cx) {
            self.outcome = Err(fault);
        }
    }

    #[inline]
    fn terminal_finished(&mut self, address: u8, memory: &mut Memory, message: &Handled) {
        self.stations.members.underruns += u64::from(std::mem::take(&mut memory.buffers.underruns));
        self.stations.members.tell_terminal(self.cx, address, message);
    }

    #[inline]
    fn controller_finished(&mut self, outcome: &Outcome) {
        self.stations.members.tell_controller(self.cx, outcome);
    }

    #[inline]
    fn record(&mut self, record: &Record) {
        if let Some(player) = &mut self.stations.player {
            player.overhear(record);
        }
        if !self.cx.is_traced() {
            return;
        }
        if let Some(wire) = &mut self.stations.wire {
            return wire.hold(record);
        }
        let trace = &mut self.stations.members.scratch;
        trace.clear();
        append_record(trace, record);
        self.cx.trace(trace);
    }

    fn distant_terminal(&mut self, address: u8, errand: Errand) -> Standing {
        let Stations { members, lock_step, player, .. } = self.stations;
        if let Some(player) = player.as_mut().filter(|_| members.terminal(address).is_none()) {
            return player.stand_in(address, errand);
        }
        let board = lock_step.iter_mut().find(|board| board.has(address)).filter(|_| self.outcome.is_ok());
        let standing =
            board.map_or(Ok(Standing::default()), |board| board.run(address, errand, members, self.cx));
        standing.unwrap_or_else(|fault| {
            self.outcome = Err(fault);
            Standing::default()
        })
    }

    fn hand_off(&mut self, message: &Message) {
        if let Some(wire) = &mut self.stations.wire {
            wire.hand_off(self.cx.now(), message);
        }
        if let (Some((link, _)), Some(_)) = (&self.stations.members.controller, &self.stations.direct) {
            self.cx.raise(link.service, ValueRef::Words(&[message.tag as u16]));
        }
    }
}
