//! The bus as a kernel model.

use flatsat_bench::{Attachment, Built, SettingError, Settings, Span};
use flatsat_core::mil1553::{BusCounts, ControllerCounts, Monitor, timing};
use flatsat_kernel::{Context, Entry, Fault, Field, Level, Model, Publisher, Time, Timer, Type, ValueRef};
use serde::Deserialize;

use crate::check_range;
use crate::faults::FaultSettings;
use crate::stations::{Engines, Relay, Stations};
use crate::terminal::SLOWEST_RESPONSE;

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
    underruns: u64,
    counters: [Field<i64>; COUNTERS.len()],
    published: [u64; COUNTERS.len()],
}

impl BusModel {
    pub fn build(settings: &Settings, attachments: &[Attachment], publisher: &mut Publisher) -> Built {
        let BusSettings { timeout, a_cut, b_cut, faults } = settings.parse()?;
        let timeout = timeout.map_or(timing::NO_RESPONSE_TIMEOUT, |timeout| timeout.0);
        check_range("timeout", timeout, timing::NO_RESPONSE_TIMEOUT..=SLOWEST_RESPONSE)?;
        let (stations, mut engines) = Stations::attach(attachments, Monitor::new(timeout), publisher)?;
        if faults.len() > MAX_FAULTS {
            return Err(SettingError::new("faults", format!("a bus takes at most {MAX_FAULTS} faults")));
        }
        for (index, fault) in faults.into_iter().enumerate() {
            let key = format!("faults.{index}");
            let rule = fault.into_rule().map_err(|error| error.within(&key))?;
            engines.add_fault(rule).map_err(|error| SettingError::new(key, error))?;
        }
        engines.cut = [a_cut, b_cut];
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
            underruns: 0,
            counters: COUNTERS.map(|name| publisher.field(name, "", 0)),
            published: Default::default(),
        }))
    }

    #[inline]
    fn step(&mut self, cx: &mut Context) -> Result<(), Fault> {
        let now = cx.now();
        self.armed_for = Time::MAX;
        self.stations.update_controller(&mut self.engines, cx)?;
        let mut relay =
            Relay { stations: &mut self.stations, cx, underruns: &mut self.underruns, outcome: Ok(()) };
        self.engines.step(now, &mut relay);
        relay.outcome?;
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
        let BusCounts { messages, errors, faults } = *self.engines.counts();
        let ControllerCounts { retries, failures, switch_overs, overruns } =
            *self.engines.controller.counts();
        if overruns > 0 && self.published.last() == Some(&0) {
            let name = self.stations.controller_name();
            cx.log(
                Level::Warning,
                format_args!("a minor frame of {name} has overrun; `overruns` counts them all"),
            );
        }
        let counts = [messages, errors, faults, retries, failures, switch_overs, self.underruns, overruns];
        for ((count, published), &field) in counts.into_iter().zip(&mut self.published).zip(&self.counters) {
            if count != *published {
                *published = count;
                cx.set(field, count as i64);
            }
        }
    }

    #[inline]
    fn schedule(&mut self, cx: &mut Context) {
        let sweep = if self.engines.is_quiet() { self.next_sweep } else { Time::MAX };
        let due = self.engines.due().min(sweep);
        if due < self.armed_for {
            self.armed_for = due;
            cx.arm(self.timer, due - cx.now());
        }
    }
}

impl Model for BusModel {
    fn start(&mut self, cx: &mut Context) -> Result<(), Fault> {
        self.schedule(cx);
        Ok(())
    }

    fn handle(&mut self, entry: Entry, _: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        if entry == self.timer.entry() {
            self.step(cx)?;
        } else if entry == self.cut_written {
            self.engines.cut = self.cut.map(|field| cx.get(field));
        } else {
            self.woken = true;
            self.answer_wake(cx)?;
        }
        self.schedule(cx);
        Ok(())
    }

    fn finish(&mut self, cx: &mut Context) -> Result<(), Fault> {
        // An order that cannot be carried out fails the run, however late it was given.
        self.stations.update_controller(&mut self.engines, cx)?;
        self.stations.update_terminals(&mut self.engines, cx)?;
        self.publish_counts(cx);
        for (index, _) in self.engines.faults().iter().enumerate().filter(|(_, rule)| rule.struck() == 0) {
            cx.log(Level::Warning, format_args!("faults.{index} struck no message"));
        }
        Ok(())
    }
}
