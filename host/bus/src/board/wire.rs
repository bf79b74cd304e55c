//! The wire that a board owns in real time: batches go to it on a tick, and its traffic comes back.

use flatsat_core::mil1553::{
    Command, Controller, FaultRule, Handled, Message, Outcome, Record, Status, Subsystem, Terminal, Verdict,
};
use flatsat_core::storage::Growing;
use flatsat_kernel::{Context, Entry, Fault, Level, Publisher, RUN_ENDING, Time};
use flatsat_simfe_hal::messages::{Report, Request, Traffic};

use super::Board;
use super::feed::Feed;
use super::interface::{BoardHandle, BoardSpec, LONGEST_MESSAGE};
use super::merge::Merge;
use super::outcomes::{Finished, Outcomes};
use crate::TerminalSpec;
use crate::memory::Memory;
use crate::stations::Members;

/// A terminal on the wire.
struct Unit {
    /// Never run: it only tells which commands the terminal takes.
    twin: Terminal<Memory>,
    /// None for a real unit, which takes no orders.
    feed: Option<Feed>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct WireCounts {
    pub messages: u64,
    pub errors: u64,
    /// Outcomes that came after the board's latency.
    pub overruns: u64,
}

pub(crate) struct Wire {
    pub name: String,
    pub counts: WireCounts,
    /// The entry point from which to call [`Self::drain`].
    pub ending: Entry,
    /// The last message that the board's controller has finished, for a probe to take.
    pub latest: Option<Traffic>,
    spec: BoardSpec,
    handle: BoardHandle,
    units: Vec<Unit>,
    /// The table of a real controller, by which its model is told of the messages that the monitor hears.
    overheard: Option<Vec<Message>>,
    set_up: Vec<Request>,
    batch: Vec<Request>,
    next_tick: Time,
    outcomes: Outcomes,
    merge: Merge,
}

impl Wire {
    pub fn new(board: &Board, publisher: &mut Publisher) -> Self {
        Self {
            name: board.name.into(),
            counts: WireCounts::default(),
            ending: publisher.subscribes(RUN_ENDING),
            latest: None,
            spec: board.spec,
            handle: BoardHandle::new(board.name, publisher),
            units: Vec::new(),
            overheard: None,
            set_up: Vec::new(),
            batch: Vec::new(),
            next_tick: Time::ZERO,
            outcomes: Outcomes::default(),
            merge: Merge::default(),
        }
    }

    pub fn attach(&mut self, spec: &TerminalSpec, twin: Terminal<Memory>, real: bool) {
        let is_played = !(real && self.spec.offer.port.real);
        self.units.push(Unit { twin, feed: is_played.then(|| Feed::new(spec, real, &mut self.set_up)) });
    }

    pub fn overhear(&mut self, table: Vec<Message>) {
        self.overheard = Some(table);
    }

    pub fn has(&self, address: u8) -> bool {
        self.units.iter().any(|unit| unit.twin.config().address == address)
    }

    pub fn is_real(&self) -> bool {
        self.spec.offer.port.real
    }

    pub fn has_real_controller(&self) -> bool {
        self.overheard.is_some()
    }

    /// The rule opens the first batch: until the set-up is over, its times cannot be put on the board's clock.
    pub fn add_fault(&mut self, rule: FaultRule) {
        self.batch.push(Request::AddFault(rule));
    }

    /// Sets the board up, with its buffers as the models have filled them at their start.
    pub fn start(&mut self, members: &mut Members, cx: &mut Context) -> Result<(), Fault> {
        let orders = self.take_orders(members, cx)?;
        self.set_up.extend(orders.into_iter().chain([Request::Start]));
        let reports = self.handle.exchange(cx, &std::mem::take(&mut self.set_up))?;
        self.read(reports, Time::MAX, members, cx)?;
        Ok(())
    }

    pub fn hand_off(&mut self, start: Time, message: &Message) {
        self.batch.push(Request::Send { start, message: *message });
        self.outcomes.expect(start + self.spec.latency, message.tag);
    }

    /// Keeps a record of simulated traffic until the wire has caught up with it.
    pub fn hold(&mut self, record: &Record) {
        self.merge.hold(record);
    }

    /// When to call [`Self::step`].
    pub fn due(&self) -> Time {
        self.next_tick.min(self.outcomes.due())
    }

    pub fn step(
        &mut self,
        controller: &mut Controller<Growing>,
        members: &mut Members,
        cx: &mut Context,
    ) -> Result<(), Fault> {
        let now = cx.now();
        if now >= self.next_tick || self.outcomes.is_missing(now) {
            let reports = self.handle.collect(cx)?;
            self.read(reports, Time::MAX, members, cx)?;
        }
        if now >= self.next_tick {
            self.next_tick = now + self.spec.tick;
            let batch = self.close_batch(members, cx)?;
            self.handle.deliver(cx, &batch)?;
        }
        self.pass_on_outcomes(controller, members, cx);
        let late = self.outcomes.count_late(now);
        if late > 0 && self.counts.overruns == 0 {
            let (name, latency) = (&self.name, self.spec.latency);
            cx.log(Level::Warning, format_args!("the board {name} has overrun its latency of {latency}; `overruns` counts each late message"));
        }
        self.counts.overruns += late;
        Ok(())
    }

    /// Waits for the wire to reach the end of the run, and records all that started before it.
    pub fn drain(&mut self, members: &mut Members, cx: &mut Context) -> Result<(), Fault> {
        let end = cx.now();
        // These are read first, so that they are kept if the board has failed since.
        let reports = self.handle.collect(cx)?;
        self.read(reports, end, members, cx)?;
        let mut batch = self.close_batch(members, cx)?;
        batch.push(Request::At(end + LONGEST_MESSAGE + self.spec.offer.port.lead));
        let reports = self.handle.exchange(cx, &batch)?;
        self.read(reports, end, members, cx)?;
        self.merge.release(cx, Time::MAX);
        Ok(())
    }

    /// Records what is held, although the wire may not have caught up with it.
    pub fn salvage(&mut self, cx: &mut Context) {
        self.merge.release(cx, Time::MAX);
    }

    fn close_batch(&mut self, members: &Members, cx: &mut Context) -> Result<Vec<Request>, Fault> {
        let (orders, mut batch) = (self.take_orders(members, cx)?, std::mem::take(&mut self.batch));
        if !orders.is_empty() {
            // The wire is behind the bench, so without this the data would appear before it was written.
            batch.push(Request::At(cx.now()));
            batch.extend(orders);
        }
        Ok(batch)
    }

    fn take_orders(&mut self, members: &Members, cx: &mut Context) -> Result<Vec<Request>, Fault> {
        let mut requests = Vec::new();
        for Unit { twin, feed } in &mut self.units {
            match (feed, members.terminal(twin.config().address)) {
                (Some(feed), Some(link)) => feed.take_orders(link, cx, &mut requests)?,
                (None, Some(link)) => link.discard_orders(cx),
                (_, None) => {}
            }
        }
        Ok(requests)
    }

    fn pass_on_outcomes(
        &mut self,
        controller: &mut Controller<Growing>,
        members: &mut Members,
        cx: &mut Context,
    ) {
        while let Some(finished) = self.outcomes.pop(cx.now()) {
            controller.take_back(&finished.outcome());
            members.tell_controller(cx, &finished.outcome());
            self.latest = Some(finished.record);
        }
    }

    /// Takes in the board's reports, apart from traffic that started at `end` or later.
    fn read(
        &mut self,
        reports: Vec<Report>,
        end: Time,
        members: &mut Members,
        cx: &mut Context,
    ) -> Result<(), Fault> {
        for report in reports {
            match report {
                Report::Recorded(traffic) if traffic.start < end => self.hear(&traffic.record(), members, cx),
                Report::Finished { tag, succeeded, retries, record } => {
                    let is_expected = self.outcomes.arrive(Finished { tag, succeeded, retries, record });
                    if !is_expected {
                        let name = &self.name;
                        return Err(Fault::new(format_args!(
                            "the board {name} has finished messages.{tag} out of turn"
                        )));
                    }
                }
                Report::Clock(time) => self.merge.release(cx, time.min(cx.now()) - LONGEST_MESSAGE),
                Report::Underruns(count) => members.underruns += u64::from(count),
                _ => {}
            }
        }
        Ok(())
    }

    fn hear(&mut self, record: &Record, members: &mut Members, cx: &mut Context) {
        self.counts.messages += 1;
        self.counts.errors += u64::from(record.errors.any());
        if cx.is_traced() {
            self.merge.hold(record);
        }
        for unit in &self.units {
            if let Some(handled) = unit.carried_out(record) {
                members.tell_terminal(cx, unit.twin.config().address, &handled);
            }
        }
        if let Some(outcome) = self.overheard.as_ref().and_then(|table| as_outcome(table, record)) {
            members.tell_controller(cx, &outcome);
        }
    }
}

impl Unit {
    /// The message as this terminal carried it out, if the record shows that it did.
    fn carried_out<'a>(&self, record: &Record<'a>) -> Option<Handled<'a>> {
        let (parts, config) = (record.parts().filter(|_| !record.errors.any())?, self.twin.config());
        let (command, status) = match parts.transmit_command {
            Some(second) if second.address() == config.address => (second, parts.status),
            Some(_) if parts.data.is_empty() => return None,
            Some(_) => (parts.command, parts.receiver_status),
            None => (parts.command, parts.status),
        };
        let is_mine =
            command.address() == config.address || command.is_broadcast() && config.accepts_broadcast;
        // A broadcast gets no status word, so go by what the terminal was told to say.
        let status = status.unwrap_or(Status(self.feed.as_ref().map_or(0, |feed| feed.state.conditions)));
        let is_taken = is_mine && self.takes(command) && !status.has(Message::new(command).refusal_bits());
        let (data, rt_to_rt) =
            if command.is_transmit() { (&[][..], false) } else { (parts.data, record.rt_to_rt) };
        is_taken.then_some(Handled { command, bus: record.bus, rt_to_rt, verdict: Verdict::Done, data })
    }

    fn takes(&self, command: Command) -> bool {
        command.is_defined() && self.twin.subsystem.is_legal(command)
    }
}

/// A record as one try of the first message in `table` that has its commands.
fn as_outcome<'a>(table: &[Message], record: &Record<'a>) -> Option<Outcome<'a>> {
    let parts = record.parts()?;
    let commands = (parts.command, parts.transmit_command);
    let tag = table.iter().position(|message| (message.command, message.transmit_command) == commands)?;
    Some(Outcome { tag: tag as u32, succeeded: table[tag].succeeded(record), retries: 0, record: *record })
}
