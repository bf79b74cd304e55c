//! The dual-redundant bus: a controller, terminals, a monitor and faults, stepped by the caller's clock.

use serde::{Deserialize, Serialize};

use super::burst::Burst;
use super::controller::Controller;
use super::fault::{Fault, FaultRule, Place};
use super::monitor::Monitor;
use super::observer::{Errand, Observer};
use super::record::Record;
use super::subsystem::Subsystem;
use super::terminals::{Terminals, each_address};
use super::word::{BROADCAST, Command, Flaw, SyncKind};
use crate::storage::{Full, List, Storage};
use crate::time::Time;

/// A message has at most three senders: the controller, a transmitter and a receiver.
const MAX_TURNS: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BusCounts {
    /// Records, so each retry counts.
    pub messages: u64,
    /// Records with an error flag.
    pub errors: u64,
    /// Times that a fault rule has struck.
    pub faults: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Phase {
    Quiet,
    /// The newest burst has yet to reach these terminals, of which it addresses some.
    Sending {
        audience: u32,
        addressed: u32,
    },
    /// No more bursts will come.
    Ending,
    /// The monitor waits out its time-out.
    TimingOut,
}

/// A bus with everything on it. `S` holds terminals and fault rules, `C` the controller's tables, and each
/// terminal has a `B` behind it.
///
/// A plain message takes three steps: its start, the end of its command word, and its end. One message is
/// on the wire at a time, so the controller holds its next command until even a late reply is over.
#[derive(Serialize, Deserialize)]
#[serde(bound(
    serialize = "Terminals<S, B>: Serialize, Controller<C>: Serialize, S::List<FaultRule>: Serialize",
    deserialize = "Terminals<S, B>: Deserialize<'de>, Controller<C>: Deserialize<'de>, \
                   S::List<FaultRule>: Deserialize<'de>"
))]
pub struct Bus<S: Storage, C: Storage, B> {
    pub controller: Controller<C>,
    pub terminals: Terminals<S, B>,
    /// By [`BusId`](super::BusId). No terminal hears a command that ends while its bus is cut. The monitor
    /// sits beside the controller, and still records it.
    pub cut: [bool; 2],
    /// A bit for each address on another wire. The controller's messages to these are
    /// [handed off](Observer::hand_off), and their time is left free. With the bit for broadcasts, those are
    /// handed off too; the terminals here still hear them, but only the other wire records them.
    pub elsewhere: u32,
    monitor: Monitor,
    faults: S::List<FaultRule>,
    counts: BusCounts,
    phase: Phase,
    /// When the phase ends, unless it is `Quiet`.
    phase_ends: Time,
    /// The bursts of the message so far, and a last place for replies that cannot be told apart.
    wire: [Burst; MAX_TURNS + 1],
    turns: usize,
    /// Whether the controller has yet to judge this message.
    awaited: bool,
    /// Whether this message is the copy of a broadcast that was handed off.
    is_copy: bool,
}

impl<S: Storage, C: Storage, B: Subsystem> Bus<S, C, B> {
    /// The monitor's time-out is also the controller's, which judges each try by its record.
    pub fn new(controller: Controller<C>, monitor: Monitor) -> Self {
        Self {
            controller,
            terminals: Terminals::default(),
            cut: [false; 2],
            elsewhere: 0,
            monitor,
            faults: Default::default(),
            counts: BusCounts::default(),
            phase: Phase::Quiet,
            phase_ends: Time::ZERO,
            wire: Default::default(),
            turns: 0,
            awaited: false,
            is_copy: false,
        }
    }

    #[inline]
    pub fn counts(&self) -> &BusCounts {
        &self.counts
    }

    pub fn add_fault(&mut self, rule: FaultRule) -> Result<(), Full> {
        self.faults.try_push(rule)
    }

    pub fn faults(&self) -> &[FaultRule] {
        &self.faults
    }

    /// Whether its controller and its wire hold together. Ask this of one that was deserialised.
    pub fn is_sound(&self) -> bool {
        let least_turns = usize::from(matches!(self.phase, Phase::Sending { .. }));
        self.controller.is_sound()
            && (least_turns..=MAX_TURNS).contains(&self.turns)
            && self.wire.iter().all(Burst::is_sound)
    }

    /// Whether no message is on the wire, so that the next step may start one.
    #[inline]
    pub fn is_quiet(&self) -> bool {
        self.phase == Phase::Quiet
    }

    /// When to call [`Self::step`]; [`Time::MAX`] if nothing will happen.
    #[inline]
    pub fn due(&self) -> Time {
        if !self.is_quiet() {
            return self.phase_ends;
        }
        self.controller.due().min(self.terminals.deadline().unwrap_or(Time::MAX))
    }

    /// Does what is due at `now`. A call before [`Self::due`] does nothing.
    #[inline]
    pub fn step(&mut self, now: Time, observer: &mut impl Observer<B>) {
        match self.phase {
            Phase::Quiet => {
                self.settle_terminals(now, observer);
                if self.controller.begin(now, &mut self.wire[0])
                    && (self.elsewhere == 0 || !self.hand_off(now, observer))
                {
                    self.open(true);
                }
            }
            _ if now < self.phase_ends => {}
            Phase::Sending { audience, addressed } => self.deliver(audience, addressed, observer),
            Phase::Ending | Phase::TimingOut => self.end(now, observer),
        }
    }

    /// Opens a message with a burst from outside, such as a recording's or another controller's.
    /// Returns false, and does nothing, unless the bus is quiet.
    pub fn inject(&mut self, burst: &Burst) -> bool {
        let quiet = self.is_quiet();
        if quiet {
            self.wire[0].clone_from(burst);
            self.open(false);
        }
        quiet
    }

    /// Hands the message just begun to the other wire, if it belongs there. Returns whether it does.
    #[cold]
    fn hand_off(&mut self, now: Time, observer: &mut impl Observer<B>) -> bool {
        let (addresses, _) = self.wire[0].addresses();
        if addresses & self.elsewhere == 0 {
            return false;
        }
        if let Some(message) = self.controller.hand_off(now) {
            observer.hand_off(&message);
        }
        if addresses == 1 << BROADCAST {
            (self.turns, self.awaited, self.is_copy) = (0, false, true);
            self.faults.iter_mut().for_each(FaultRule::disarm);
            self.send(0);
        }
        true
    }

    #[inline]
    fn open(&mut self, by_controller: bool) {
        (self.turns, self.awaited, self.is_copy) = (0, by_controller, false);
        if !self.faults.is_empty() {
            self.faults.iter_mut().for_each(|rule| rule.arm(&self.wire[0]));
            self.spoil();
        }
        self.send(0);
    }

    /// Puts the next burst on the wire. It takes a step only if it can affect a terminal.
    #[inline]
    fn send(&mut self, senders: u32) {
        let (addresses, commands_end) = self.wire[self.turns].addresses();
        let addressed = self.terminals.addressed(addresses) & !senders;
        let audience = addressed | self.terminals.in_message() & !senders;
        self.turns += 1;
        if audience == 0 {
            self.fall_silent();
        } else {
            (self.phase, self.phase_ends) = (Phase::Sending { audience, addressed }, commands_end);
        }
    }

    #[inline]
    fn fall_silent(&mut self) {
        let end = self.wire[self.turns - 1].end();
        (self.phase, self.phase_ends) = (Phase::Ending, end.max(self.phase_ends));
    }

    #[inline]
    fn deliver(&mut self, audience: u32, addressed: u32, observer: &mut impl Observer<B>) {
        if self.turns == 1 && (self.cut[self.wire[0].bus as usize] || self.strike(Fault::DeadBus)) {
            return self.fall_silent();
        }
        let mut senders = 0u32;
        for address in each_address(audience) {
            let is_addressed = addressed & 1 << address != 0;
            let (sent, free) = self.wire.split_at_mut(self.turns);
            let reply = &mut free[if senders == 0 { 0 } else { free.len() - 1 }];
            let errand = Errand::Hear { burst: &sent[self.turns - 1], reply, is_addressed };
            senders |= u32::from(self.terminals.run(address, errand, observer)) << address;
        }
        if senders == 0 {
            return self.fall_silent();
        }
        let plain = self.faults.is_empty() && senders.is_power_of_two() && self.turns < MAX_TURNS;
        if plain || self.disturb_reply(senders, observer) {
            self.send(senders);
        } else {
            self.fall_silent();
        }
    }

    /// Applies faults and collisions to the reply just planned. Returns whether any of it is left.
    #[cold]
    fn disturb_reply(&mut self, senders: u32, observer: &mut impl Observer<B>) -> bool {
        if self.turns == MAX_TURNS {
            self.wire[MAX_TURNS].truncate(0);
        } else {
            self.spoil();
        }
        let reply = &mut self.wire[self.turns];
        if !senders.is_power_of_two() {
            reply.edit(0, |word| word.with_flaw(Flaw::Manchester { bit: 0, high: true }));
        }
        let is_left = !reply.bits().is_empty();
        for address in each_address(senders) {
            let end = if is_left { reply.end() } else { Time::ZERO };
            self.terminals.run(address, Errand::ReplyEnds(end), observer);
        }
        is_left
    }

    /// Applies the armed faults to the next burst.
    #[cold]
    fn spoil(&mut self) {
        let (turn, opening) = (self.turns, &self.wire[0]);
        let controller_sends_data = opening.bits().first().is_some_and(|&bits| !Command(bits).is_transmit())
            && opening.word(1).is_none_or(|word| word.sync == SyncKind::Data);
        let place = Place {
            turn,
            words_before: self.wire[..turn].iter().map(|burst| burst.bits().len()).sum(),
            after: self.wire[..turn].last().map_or(Time::ZERO, Burst::end),
            carries_data: turn == usize::from(!controller_sends_data),
        };
        for rule in self.faults.iter_mut() {
            self.counts.faults +=
                u64::from(rule.strike(|fault, reply| fault.spoil(&mut self.wire[turn], place, reply)));
        }
    }

    #[inline]
    fn strike(&mut self, wanted: Fault) -> bool {
        let struck = self.faults.iter_mut().any(|rule| rule.strike(|fault, _| fault == wanted));
        self.counts.faults += u64::from(struck);
        struck
    }

    #[inline]
    fn end(&mut self, now: Time, observer: &mut impl Observer<B>) {
        self.settle_terminals(now, observer);
        let Self { monitor, controller, counts, awaited, is_copy, .. } = self;
        let emit = &mut |record: &Record<'_>| {
            if *is_copy {
                return;
            }
            counts.messages += 1;
            counts.errors += u64::from(record.errors.any());
            observer.record(record);
            if core::mem::take(awaited)
                && let Some(outcome) = controller.judge(record)
            {
                observer.controller_finished(&outcome);
            }
        };
        for burst in &self.wire[..core::mem::take(&mut self.turns)] {
            monitor.hear(burst, emit);
        }
        monitor.advance(now, emit);
        if let Some(deadline) = monitor.deadline() {
            (self.phase, self.phase_ends) = (Phase::TimingOut, deadline);
        } else {
            controller.release(now);
            self.phase = Phase::Quiet;
        }
    }

    #[inline]
    fn settle_terminals(&mut self, now: Time, observer: &mut impl Observer<B>) {
        for address in each_address(self.terminals.in_message()) {
            self.terminals.run(address, Errand::Advance(now), observer);
        }
    }
}
