//! `board`: an I/O board as a model. [`interface`](crate::interface) says how a bus works with it.

mod channels;
mod feeder;
mod outcomes;
mod settings;
mod status;
mod transmitter;

use flatsat_bench::{Built, SettingError, Settings};
use flatsat_bus::board_interface::{BoardSpec, DELIVER, EXCHANGE, REPORTS, pack, unpack};
use flatsat_kernel::{
    Context, Entry, Fault, FieldType, Level, Model, Outbox, Port, Publisher, Time, Type, ValueRef,
};
use flatsat_simfe_hal::messages::{Cause, Counts, Mode, Report, Request, Traffic};
use flatsat_simfe_hal::node::SILENCE;

use self::channels::Channels;
use self::feeder::Feeder;
use self::outcomes::Outcomes;
use self::settings::{BoardSettings, Timing};
use self::status::Status;
use self::transmitter::Transmitter;
use crate::LineError;
use crate::clock::TimeBase;
use crate::line::{Arrived, Line, LocalLine, SerialLine};
use crate::serial_fields::Permission;

/// How often a board without channels is looked at, so that its loss is noticed on a quiet bus.
const IDLE_POLL: Time = Time::from_secs(1);
/// For a board to carry out a batch. An emulated one can be many seconds behind.
const LONGEST_WAIT: Time = Time::from_secs(30);

pub struct Board {
    line: Box<dyn Line>,
    spec: BoardSpec,
    is_local: bool,
    /// Whether simulated time keeps step with the host's clock.
    is_paced: bool,
    permission: Permission,
    time_base: TimeBase,
    channels: Channels,
    feeder: Feeder,
    outcomes: Outcomes,
    status: Status,
    transmitter: Transmitter,
    is_synced: bool,
    /// Requests that wait for the run to begin, because their times cannot be put on the board's clock yet.
    early: Vec<Request>,
    /// Reports for the bus.
    reports: Vec<Report>,
    latest_record: Time,
    /// A failure that waits until the bus has had the reports that came before it.
    failure: Option<Fault>,
    exchange: Entry,
    deliver: Entry,
    outbox: Outbox,
}

impl Board {
    pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
        let table: BoardSettings = settings.parse()?;
        let line: Box<dyn Line> = match settings.serial_port() {
            Some(path) => Box::new(
                SerialLine::open(path, settings.server_contact())
                    .map_err(|error| SettingError::new("", error))?,
            ),
            None => Box::new(LocalLine::open(table.mode == Timing::RealTime)),
        };
        let (spec, is_local) = (table.spec(line.offer())?, settings.serial_port().is_none());
        let channels = Channels::publish(&table, spec.offer.channels, publisher)?;
        if !is_local {
            table.check_limits(spec.offer.channels.full_scale)?;
        }
        publisher.port(Port {
            section: flatsat_bus::BUSES.section.into(),
            target: table.bus,
            settings: spec.to_port(),
        });
        publisher.cyclic("poll", Time::ZERO, channels.poll_period().unwrap_or(IDLE_POLL));

        let permission = Permission::new(is_local || settings.is_armed());
        Ok(Box::new(Self {
            line,
            spec,
            is_local,
            is_paced: is_local || settings.is_real_time(),
            permission,
            time_base: TimeBase { lead: spec.lead, ..TimeBase::default() },
            channels,
            feeder: Feeder::default(),
            outcomes: Outcomes::default(),
            status: Status::publish(spec.offer.port.real, publisher),
            transmitter: Transmitter::default(),
            is_synced: false,
            early: Vec::new(),
            reports: Vec::new(),
            latest_record: Time::ZERO,
            failure: None,
            exchange: publisher.routine(EXCHANGE, Type::Words, Type::Words),
            deliver: publisher.routine(DELIVER, Type::Words, Type::Nothing),
            outbox: publisher.outbox(REPORTS),
        }))
    }

    /// Passes a bus's batch on. If `waits`, until the board has carried it out.
    fn pass(&mut self, mut requests: Vec<Request>, waits: bool, cx: &mut Context) -> Result<(), Fault> {
        let sets_up = requests.contains(&Request::Start);
        self.feeder.share(&mut requests, &self.spec);
        let mut out = Vec::new();
        // In lock-step, the terminals whose queues may have changed without the host knowing yet.
        let mut unsure = Vec::new();
        for request in requests {
            if let Request::Hear { address, .. } | Request::Write { address, .. } = request
                && unsure.contains(&address)
            {
                self.synchronise(std::mem::take(&mut out), cx)?;
                unsure.clear();
            }
            if let Request::Hear { address, .. } | Request::Discard { address, .. } = request
                && !self.spec.real_time
                && self.feeder.has_queues(address)
            {
                unsure.push(address);
            }
            self.feeder.pass(request, &mut out)?;
        }
        let had_faults = self.outcomes.has_faults;
        self.put_on_board_clock(&mut out);
        if self.outcomes.has_faults && !had_faults && !self.spec.offer.port.real {
            let warning =
                "only its loopback port can inject faults; a board with an HI-6138 refuses this bench";
            cx.log(Level::Warning, warning);
        }
        if waits || sets_up || !unsure.is_empty() {
            self.synchronise(out, cx)
        } else {
            Ok(self.line.send(&out)?)
        }
    }

    fn put_on_board_clock(&mut self, requests: &mut Vec<Request>) {
        if !self.time_base.bench.is_known() {
            let is_timed = |request: &mut Request| {
                matches!(request, Request::Send { .. } | Request::At(_) | Request::AddFault(_))
            };
            return self.early.extend(requests.extract_if(.., is_timed));
        }
        requests.splice(..0, self.early.drain(..));
        for request in requests {
            match request {
                Request::Send { start, message } => {
                    *start = self.time_base.to_board(*start);
                    self.outcomes.expect(message);
                }
                Request::At(time) => *time = self.time_base.to_board(*time),
                Request::AddFault(rule) => {
                    // A rule from the very start must not miss a first message by the estimate's error.
                    rule.from =
                        if rule.from == Time::ZERO { rule.from } else { self.time_base.to_board(rule.from) };
                    rule.until = self.time_base.to_board(rule.until);
                    self.outcomes.has_faults = true;
                }
                _ => {}
            }
        }
    }

    fn synchronise(&mut self, mut requests: Vec<Request>, cx: &mut Context) -> Result<(), Fault> {
        requests.push(Request::Sync);
        self.line.send(&requests)?;
        self.is_synced = false;
        self.wait_until(|board| board.is_synced, cx)
    }

    /// A board that is stuck on a request still tells its time, so reports alone are no progress.
    fn wait_until(&mut self, is_done: fn(&Self) -> bool, cx: &mut Context) -> Result<(), Fault> {
        let mut began = None;
        while !is_done(self) {
            let arrived = self.line.wait()?;
            let latest = arrived.last().map_or(Time::ZERO, |&(arrival, _)| arrival);
            self.absorb(arrived, cx)?;
            if !is_done(self) && latest - *began.get_or_insert(latest) > LONGEST_WAIT {
                return Err(LineError::Stalled.into());
            }
        }
        Ok(())
    }

    /// Takes in every report, even those after one that fails the run.
    fn absorb(&mut self, arrived: Vec<Arrived>, cx: &mut Context) -> Result<(), Fault> {
        for (arrival, report) in &arrived {
            if let Report::Clock(time) | Report::Sample { time, .. } | Report::Received { time, .. } = report
            {
                self.time_base.board.observe(*time, *arrival);
            }
        }
        let (mut refills, mut outcome) = (Vec::new(), Ok(()));
        for (_, report) in arrived {
            outcome = outcome.and(self.read(report, &mut refills, cx));
            self.reports.extend(std::iter::from_fn(|| self.outcomes.next()));
        }
        outcome?;
        refills.extend(std::iter::from_fn(|| self.transmitter.next()));
        Ok(self.line.send(&refills)?)
    }

    fn read(&mut self, report: Report, refills: &mut Vec<Request>, cx: &mut Context) -> Result<(), Fault> {
        match report {
            Report::Handled { .. } | Report::Heard { .. } | Report::Underruns(_) => self.reports.push(report),
            Report::Recorded(traffic) => self.record(traffic),
            Report::Clock(time) => self.reports.extend(self.time_base.to_bench(time).map(Report::Clock)),
            Report::Succeeded(count) => self.outcomes.succeed(count),
            Report::Finished { succeeded, retries, record, .. } => {
                let start = self.time_base.to_bench(record.start).unwrap_or_default();
                self.outcomes.finish(succeeded, retries, record.start, Traffic { start, ..record });
            }
            Report::Room { address, subaddress, places } => {
                self.feeder.refill(address, subaddress, places, refills)
            }
            Report::Sample { input, time, value } => {
                self.channels.sample(input, self.stamp(time, cx), value, cx)
            }
            Report::Received { input, time, bytes } => {
                self.channels.receive(input, self.stamp(time, cx), &bytes)
            }
            Report::Counts(counts) => self.count(counts)?,
            Report::Armed => cx.set(self.status.armed, true),
            Report::Transmitted(count) => self.transmitter.release(count),
            Report::Synced => self.is_synced = true,
            Report::Safe(cause) => return Err(self.explain(cause)),
            Report::Refused(error) => return Err(LineError::Refused(error).into()),
        }
        Ok(())
    }

    /// Traffic from before the run is left out.
    fn record(&mut self, traffic: Traffic) {
        let start = self.time_base.to_bench(traffic.start);
        self.latest_record = self.latest_record.max(start.unwrap_or_default());
        let on_bench = Traffic { start: self.latest_record, ..traffic };
        self.outcomes.hear(traffic.start, on_bench);
        self.reports.extend(start.map(|_| Report::Recorded(on_bench)));
    }

    /// Where simulated time does not follow a clock, a sample can only be stamped as it comes.
    fn stamp(&self, on_board: Time, cx: &Context) -> Time {
        if self.is_paced { self.time_base.to_bench(on_board).unwrap_or_default() } else { cx.now() }
    }

    fn count(&mut self, counts: Counts) -> Result<(), Fault> {
        let before = std::mem::replace(&mut self.status.on_board, counts);
        let underruns = counts.port.underruns.saturating_sub(before.port.underruns);
        self.reports.extend((underruns > 0).then_some(Report::Underruns(underruns)));
        let lost = u64::from(counts.port.lost_records)
            + u64::from(counts.port.lost_handled)
            + u64::from(counts.lost_reports);
        if lost > 0 && self.spec.real_time {
            return Err(Fault::new(format!(
                "the board has overflowed, and lost {lost} messages or samples; load the bus less, sample less often, or shorten the serial adapter's latency"
            )));
        }
        Ok(())
    }

    fn explain(&self, cause: Cause) -> Fault {
        let why = match cause {
            Cause::Limit { input, value } => self.channels.excess(input, value),
            Cause::Silence => format!(
                "it had no keep-alive for {SILENCE}; check its cable, the network and the load on both machines"
            ),
            Cause::Disarmed | Cause::Error => "it was disarmed".into(),
        };
        Fault::new(format!("the board has gone safe, until a new run arms it: {why}"))
    }

    fn catch_up(&mut self, cx: &mut Context) -> Result<(), Fault> {
        let host_time = self.line.reach(cx.now());
        // At time zero models may still be starting, and the run's clock with them.
        if self.is_local || cx.now() > Time::ZERO {
            self.time_base.bench.observe(cx.now(), host_time);
        }
        let arrived = self.line.take()?;
        self.absorb(arrived, cx)
    }

    fn serve(&mut self, entry: Entry, argument: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        self.catch_up(cx)?;
        if entry == self.exchange || entry == self.deliver {
            self.pass(unpack(<[u16]>::of(argument))?, entry == self.exchange, cx)?;
        } else if let Some(request) = self.channels.switched(entry, cx)
            && self.permission.allows(cx)
        {
            self.line.send(&[request])?;
        } else if let Some((channel, bytes)) = self.channels.outgoing(entry, argument, cx)
            && self.permission.allows(cx)
        {
            self.transmitter.add(channel, &bytes)?;
            self.line.send(&Vec::from_iter(std::iter::from_fn(|| self.transmitter.next())))?;
        }
        Ok(())
    }

    fn wind_down(&mut self, cx: &mut Context) -> Result<(), Fault> {
        self.catch_up(cx)?;
        self.transmitter.check_handed_over()?;
        // Disarming would cut off what the board has yet to transmit.
        self.wait_until(|board| board.is_local || board.transmitter.is_idle(), cx)
    }

    fn publish(&mut self, outcome: &Result<(), Fault>, cx: &mut Context) {
        self.channels.update(cx);
        self.status.update(self.line.counts(), -self.time_base.board.drift(), cx);
        if outcome.is_err() {
            cx.set(self.status.armed, false);
            self.transmitter = Transmitter::default();
        }
    }
}

impl Model for Board {
    fn start(&mut self, cx: &mut Context) -> Result<(), Fault> {
        if self.spec.real_time && !self.is_paced {
            return Err(Fault::new(
                "a board on a serial port keeps real time, so the run must too: pass --speed 1",
            ));
        }
        let mut requests =
            vec![Request::Open(if self.spec.real_time { Mode::RealTime } else { Mode::LockStep })];
        requests.append(&mut self.channels.set_up);
        requests.extend(self.permission.is_armed.then_some(Request::Arm));
        let outcome = self.catch_up(cx).and_then(|()| self.synchronise(requests, cx));
        self.publish(&outcome, cx);
        outcome
    }

    fn handle(&mut self, entry: Entry, argument: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        if self.failure.is_some() {
            let is_bus = entry == self.exchange || entry == self.deliver;
            return self.failure.take_if(|_| is_bus).map_or(Ok(()), Err);
        }
        let outcome = self.serve(entry, argument, cx);
        self.publish(&outcome, cx);
        if entry == self.exchange {
            cx.reply(ValueRef::Words(&pack(&std::mem::take(&mut self.reports))));
        } else if !self.reports.is_empty() && self.spec.real_time {
            cx.append(self.outbox, &pack(&std::mem::take(&mut self.reports)));
        }
        match outcome {
            Err(failure) if self.spec.real_time => self.failure = Some(failure),
            outcome => outcome?,
        }
        Ok(())
    }

    /// The board stays armed for its bus's last messages, and is disarmed when the model is dropped.
    fn finish(&mut self, cx: &mut Context) -> Result<(), Fault> {
        let outcome = self.failure.take().map_or_else(|| self.wind_down(cx), Err);
        self.publish(&outcome, cx);
        outcome
    }

    fn store(&mut self) -> Result<Vec<u8>, Fault> {
        Err(Fault::new(match self.is_local {
            true => "a loopback board stands for real hardware, and keeps its state to itself",
            false => "a board on a serial port is real hardware, whose state cannot be read or set back",
        }))
    }
}
