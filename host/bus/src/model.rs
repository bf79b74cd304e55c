//! The bus as a kernel model.

use flatsat_bench::{Attachment, Built, SettingError, Settings, Span};
use flatsat_core::mil1553::{BusCounts, ControllerCounts};
use flatsat_kernel::{
    Context, Entry, Fault, Field, Level, Model, Publisher, Time, Timer, Type, ValueRef, pack, unpack,
};
use serde::Deserialize;

use crate::assembly::Assembly;
use crate::faults::{FaultSettings, Kind};
use crate::stations::{Engines, Relay, Stations};

/// Each rule is looked at for every message.
const MAX_FAULTS: usize = 1024;
/// How often all terminals' outboxes are taken, needed or not.
const SWEEP_PERIOD: Time = Time::from_secs(1);

const COUNTERS: [&str; 8] =
    ["messages", "errors", "faults", "retries", "failures", "switch_overs", "underruns", "overruns"];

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
    has_overrun: bool,
    counters: [Field<i64>; COUNTERS.len()],
    published: [u64; COUNTERS.len()],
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
        let Assembly { engines, stations, seating } = assembly;
        seating.check_run(settings)?;
        let cut_written = publisher.interrupt("cut_written", Type::Nothing);
        let cut = [("a_cut", a_cut), ("b_cut", b_cut)].map(|(name, initial)| {
            let field = publisher.field(name, "", initial);
            publisher.on_write(field, cut_written);
            field
        });
        Ok(Box::new(Self {
            engines,
            stations,
            timer: publisher.timer("step"),
            armed_for: Time::MAX,
            next_sweep: SWEEP_PERIOD,
            woken: false,
            cut,
            cut_written,
            faults_on_wire,
            has_overrun: false,
            counters: COUNTERS.map(|name| publisher.field(name, "", 0)),
            published: Default::default(),
        }))
    }

    #[inline]
    fn step(&mut self, cx: &mut Context) -> Result<(), Fault> {
        let now = cx.now();
        self.armed_for = Time::MAX;
        self.stations.update_controller(&mut self.engines, cx)?;
        let mut relay = Relay { stations: &mut self.stations, cx, outcome: Ok(()) };
        self.engines.step(now, &mut relay);
        relay.outcome?;
        if let Some(wire) = &mut self.stations.wire {
            wire.step(&mut self.engines.controller, &mut self.stations.members, cx)?;
        }
        if self.engines.is_quiet() {
            self.between_messages(cx)?;
        }
        Ok(())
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
        let BusCounts { mut messages, mut errors, faults } = *self.engines.counts();
        let ControllerCounts { retries, failures, switch_overs, mut overruns } =
            *self.engines.controller.counts();
        if overruns > 0 && !std::mem::replace(&mut self.has_overrun, true) {
            let name = self.stations.members.controller_name();
            cx.log(
                Level::Warning,
                format_args!("a minor frame of {name} has overrun; `overruns` counts them all"),
            );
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

    fn handle(&mut self, entry: Entry, _: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        if entry == self.timer.entry() {
            self.step(cx)?;
        } else if entry == self.cut_written {
            self.read_cuts(cx);
        } else if let Some(wire) = self.stations.wire.as_mut().filter(|wire| entry == wire.ending) {
            return wire.drain(&mut self.stations.members, cx);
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
        for (index, _) in self
            .engines
            .faults()
            .iter()
            .enumerate()
            .filter(|&(index, rule)| rule.struck() == 0 && !self.faults_on_wire[index])
        {
            cx.log(Level::Warning, format_args!("faults.{index} struck no message"));
        }
        Ok(())
    }

    fn store(&mut self) -> Result<Vec<u8>, Fault> {
        if let Some(board) = self.stations.board() {
            return Err(Fault::new(format_args!("a part of its state is in the board {board}")));
        }
        let has_warned = self.stations.direct.as_ref().is_some_and(|direct| direct.has_warned);
        let pace = (self.armed_for, self.next_sweep, self.woken);
        pack(&(
            &self.engines,
            pace,
            self.published,
            self.stations.members.underruns,
            self.has_overrun,
            has_warned,
        ))
    }

    fn restore(&mut self, state: &[u8]) -> Result<(), Fault> {
        let (pace, has_warned);
        (self.engines, pace, self.published, self.stations.members.underruns, self.has_overrun, has_warned) =
            unpack(state)?;
        (self.armed_for, self.next_sweep, self.woken) = pace;
        if let Some(direct) = &mut self.stations.direct {
            direct.has_warned = has_warned;
        }
        Ok(())
    }
}
