//! The bus as a kernel model.

mod injecting;
mod stored;

use flatsat_bench::{Attachment, Built, SettingError, Settings, Span};
use flatsat_core::mil1553::{BusCounts, ControllerCounts};
use flatsat_kernel::{
    Context, Entry, Fault, Field, FieldType, Level, Model, Publisher, Random, Time, Timer, Type, ValueRef,
};
use serde::Deserialize;

use crate::assembly::Assembly;
use crate::board::Reach;
use crate::faults::{FaultSettings, Kind, MAX_FAULTS};
use crate::injected::Injected;
use crate::injection::{INJECT, WITHDRAW};
use crate::stations::{Engines, Relay, Stations};

/// How often all terminals' outboxes are taken, needed or not.
const SWEEP_PERIOD: Time = Time::from_secs(1);

const COUNTERS: [&str; 8] =
    ["messages", "errors", "faults", "retries", "failures", "switch_overs", "underruns", "overruns"];
/// Its place among them.
const UNDERRUNS: usize = 6;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct BusSettings {
    timeout: Option<Span>,
    a_cut: bool,
    b_cut: bool,
    faults: Vec<FaultSettings>,
    real_faults: Vec<Kind>,
}

pub(crate) struct BusModel {
    engines: Engines,
    stations: Stations,
    timer: Timer,
    /// When the timer will run; [`Time::MAX`] if it will not.
    armed_for: Time,
    next_sweep: Time,
    /// Whether the controller has queued a message that the engines have yet to learn of.
    woken: bool,
    cut: [Field<bool>; 2],
    cut_written: Entry,
    /// Whether each fault is on a board's wire too.
    faults_on_wire: Vec<bool>,
    real_faults: Vec<Kind>,
    reach: Option<Reach>,
    injected: Injected,
    /// The stream as it was at the start.
    random: Random,
    has_been_injected: bool,
    /// The ids of the injected faults that have gone to a board's wire.
    injected_on_wire: Vec<String>,
    inject: Entry,
    withdraw: Entry,
    has_overrun: bool,
    counters: [Field<i64>; COUNTERS.len()],
    published: [u64; COUNTERS.len()],
    /// Its state before the run; none with a board, which holds a part of that.
    as_built: Option<Vec<u8>>,
}

impl BusModel {
    pub fn build(settings: &Settings, attachments: &[Attachment], publisher: &mut Publisher) -> Built {
        let BusSettings { timeout, a_cut, b_cut, faults, real_faults } = settings.parse()?;
        let mut assembly = Assembly::new(attachments, timeout.map(|timeout| timeout.0), publisher)?;
        if faults.len() > MAX_FAULTS {
            return Err(SettingError::new("faults", format!("a bus takes at most {MAX_FAULTS} faults")));
        }
        let mut faults_on_wire = Vec::new();
        for (index, fault) in faults.into_iter().enumerate() {
            let may_be_real = real_faults.contains(&fault.kind);
            let added = fault.into_rule().and_then(|rule| assembly.add_fault(rule, may_be_real));
            faults_on_wire.push(added.map_err(|error| error.within(&format!("faults.{index}")))?);
        }
        let Assembly { engines, stations, seating, timeout } = assembly;
        seating.check_run(settings)?;
        let cut_written = publisher.interrupt("cut_written", Type::Nothing);
        let cut = [("a_cut", a_cut), ("b_cut", b_cut)].map(|(name, initial)| {
            let field = publisher.field(name, "", initial);
            publisher.on_write(field, cut_written);
            field
        });
        let mut model = Self {
            engines,
            stations,
            timer: publisher.timer("step"),
            armed_for: Time::MAX,
            next_sweep: SWEEP_PERIOD,
            woken: false,
            cut,
            cut_written,
            injected: Injected::new(publisher.random(), faults_on_wire.len(), timeout),
            faults_on_wire,
            real_faults,
            reach: seating.reach(),
            random: publisher.random(),
            has_been_injected: false,
            injected_on_wire: Vec::new(),
            inject: publisher.routine(INJECT, Type::Text, Type::Text),
            withdraw: publisher.routine(WITHDRAW, Type::Text, Type::Nothing),
            has_overrun: false,
            counters: COUNTERS.map(|name| publisher.field(name, "", 0)),
            published: Default::default(),
            as_built: None,
        };
        model.as_built = model.store().ok();
        Ok(Box::new(model))
    }

    #[inline]
    fn step(&mut self, cx: &mut Context) -> Result<(), Fault> {
        let now = cx.now();
        self.armed_for = Time::MAX;
        self.stations.update_controller(&mut self.engines, cx)?;
        let cue_due = self.cue_due();
        self.injected.prepare(&mut self.engines, now, cue_due);
        let mut relay = Relay { stations: &mut self.stations, cx, outcome: Ok(()) };
        self.engines.step(now, &mut relay);
        relay.outcome?;
        if let Some(player) = self.stations.player.as_mut().filter(|_| cue_due <= now) {
            player.step(&mut self.engines, cx)?;
        }
        if let Some(wire) = &mut self.stations.wire {
            wire.step(&mut self.engines.controller, &mut self.stations.members, cx)?;
        }
        if self.engines.is_quiet() {
            self.between_messages(cx)?;
        }
        Ok(())
    }

    /// For a probe, which takes the controller's place.
    pub fn parts(&mut self) -> (&mut Engines, &mut Stations, Option<&Reach>) {
        (&mut self.engines, &mut self.stations, self.reach.as_ref())
    }

    #[inline]
    fn cue_due(&self) -> Time {
        self.stations.player.as_ref().map_or(Time::MAX, |player| player.due(&self.engines))
    }

    #[inline]
    fn between_messages(&mut self, cx: &mut Context) -> Result<(), Fault> {
        self.publish_counts(cx);
        if self.woken {
            self.answer_wake(cx)?;
        }
        if cx.now() >= self.next_sweep {
            self.next_sweep = cx.now() + SWEEP_PERIOD;
            self.stations.update_terminals(&mut self.engines, cx)?;
        }
        Ok(())
    }

    fn answer_wake(&mut self, cx: &mut Context) -> Result<(), Fault> {
        self.woken = !self.stations.update_controller(&mut self.engines, cx)?;
        Ok(())
    }

    #[inline]
    fn publish_counts(&mut self, cx: &mut Context) {
        let BusCounts { mut messages, mut errors, faults } = self.injected.counts(&self.engines);
        let ControllerCounts { retries, failures, switch_overs, mut overruns } =
            *self.engines.controller.counts();
        if overruns > 0 && !std::mem::replace(&mut self.has_overrun, true) {
            let name = self.stations.members.controller_name();
            cx.log(
                Level::Warning,
                format_args!("a minor frame of {name} has overrun; `overruns` counts them all"),
            );
        }
        if self.stations.members.underruns > 0 && self.published[UNDERRUNS] == 0 {
            let warning =
                "a transmit command found a queue empty, and got zeros; `underruns` counts them all";
            cx.log(Level::Warning, warning);
        }
        if let Some(wire) = &self.stations.wire {
            messages += wire.counts.messages;
            errors += wire.counts.errors;
            overruns += wire.counts.overruns;
        }
        let counts = [
            messages,
            errors,
            faults,
            retries,
            failures,
            switch_overs,
            self.stations.members.underruns,
            overruns,
        ];
        for ((count, published), &field) in counts.into_iter().zip(&mut self.published).zip(&self.counters) {
            if count != *published {
                *published = count;
                cx.set(field, count as i64);
            }
        }
    }

    fn read_cuts(&mut self, cx: &mut Context) {
        self.engines.cut = self.cut.map(|field| cx.get(field));
        if let Some(wire) = self.stations.wire.as_ref().filter(|_| self.engines.cut.contains(&true)) {
            cx.log(
                Level::Warning,
                format_args!("the cut does not reach the wire of the board {}", wire.name),
            );
        }
    }

    #[inline]
    fn schedule(&mut self, cx: &mut Context) {
        let sweep = if self.engines.is_quiet() { self.next_sweep } else { Time::MAX };
        let due = self
            .engines
            .due()
            .min(sweep)
            .min(self.cue_due())
            .min(self.stations.wire.as_ref().map_or(Time::MAX, |wire| wire.due()));
        if due < self.armed_for {
            self.armed_for = due;
            cx.arm(self.timer, due - cx.now());
        }
    }
}

impl Model for BusModel {
    fn start(&mut self, cx: &mut Context) -> Result<(), Fault> {
        self.read_cuts(cx);
        self.stations.start(cx)?;
        self.schedule(cx);
        Ok(())
    }

    fn handle(&mut self, entry: Entry, argument: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        if entry == self.timer.entry() {
            self.step(cx)?;
        } else if entry == self.cut_written {
            self.read_cuts(cx);
        } else if entry == self.inject {
            let refusal = self.inject(str::of(argument), cx.now()).err();
            cx.reply(ValueRef::Text(&refusal.unwrap_or_default()));
        } else if entry == self.withdraw {
            self.withdraw(str::of(argument), cx);
        } else if let Some(wire) = self.stations.wire.as_mut().filter(|wire| entry == wire.ending) {
            return wire.drain(&mut self.stations.members, cx);
        } else if let Some(player) = &mut self.stations.player {
            player.take_cues(cx)?;
        } else {
            self.woken = true;
            self.answer_wake(cx)?;
        }
        self.schedule(cx);
        Ok(())
    }

    fn salvage(&mut self, cx: &mut Context) {
        if let Some(wire) = &mut self.stations.wire {
            wire.salvage(cx);
        }
    }

    fn finish(&mut self, cx: &mut Context) -> Result<(), Fault> {
        // An order that cannot be carried out fails the run, however late it was given.
        self.stations.update_controller(&mut self.engines, cx)?;
        self.stations.update_terminals(&mut self.engines, cx)?;
        self.publish_counts(cx);
        let rules = self.engines.faults().iter().zip(&self.faults_on_wire).enumerate();
        for (index, _) in rules.filter(|&(_, (rule, &on_wire))| rule.struck() == 0 && !on_wire) {
            cx.log(Level::Warning, format_args!("faults.{index} struck no message"));
        }
        Ok(())
    }

    fn renew(&mut self, random: Random) -> bool {
        let Some(state) = self.as_built.take() else { return false };
        self.random = random;
        let is_renewed = self.restore(&state).is_ok();
        self.as_built = Some(state);
        is_renewed
    }

    fn store(&mut self) -> Result<Vec<u8>, Fault> {
        self.pack_state()
    }

    fn restore(&mut self, state: &[u8]) -> Result<(), Fault> {
        self.unpack_state(state)
    }
}
