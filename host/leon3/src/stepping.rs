//! Runs the processor in slices of the bench's time. How it is sliced changes nothing.

use flatsat_kernel::{Context, Fault, Level, Time};
use flatsat_sparc::Stop;

use crate::amba::{Master, Moment};
use crate::halt;
use crate::model::{Activity, Leon3};

impl Leon3 {
    /// The cycle at which there is next something to do, or `u64::MAX`.
    fn next_cycle(&mut self) -> u64 {
        if self.activity == Activity::Asleep && self.amba.offered() != 0 {
            self.activity = Activity::Running;
        }
        match self.activity {
            Activity::Off => u64::MAX,
            Activity::Running => self.cpu.state.cycles,
            Activity::Asleep | Activity::Halted => self.amba.next_alarm().0.max(self.cpu.state.cycles),
        }
    }

    pub(crate) fn schedule(&mut self, cx: &mut Context) {
        let cycle = if self.is_parked() { u64::MAX } else { self.next_cycle() };
        match self.amba.shared.clock.time_of(cycle) {
            Time::MAX => cx.disarm(self.panel.step),
            time => cx.arm(self.panel.step, time - cx.now()),
        }
    }

    /// Runs what begins before the horizon, up to the first thing that others can see.
    pub(crate) fn run_slice(&mut self, cx: &mut Context) -> Result<(), Fault> {
        if self.park_if_stopped() {
            return Ok(());
        }
        let (now, horizon) = (cx.now(), cx.horizon());
        // Others go first, but only once, or two processors would wait for each other for ever.
        if horizon <= now && self.yielded_at.replace(now) != Some(now) {
            return Ok(());
        }
        let limit = self.amba.shared.clock.cycle_at(horizon.max(now + Time::from_nanos(1)));
        while !self.amba.shared.was_seen {
            let (cycle, (alarm, slot)) = (self.next_cycle(), self.amba.next_alarm());
            if cycle >= limit {
                break;
            }
            self.cpu.state.cycles = cycle;
            if self.follow_tasks(cycle, cx) {
                break;
            }
            if alarm <= cycle {
                let memory = &mut self.cpu.memory;
                self.amba.with(slot, Moment::at(cycle), cx, |device, board| device.ring(board, memory))?;
                self.notice_changes(cycle, cx);
            } else {
                self.execute(limit.min(alarm), cx)?;
            }
            // The last cycle that has been run, which must not depend on where the slice ends.
            let last = self.cpu.state.cycles.saturating_sub(1).clamp(cycle, limit - 1);
            if std::mem::take(&mut self.amba.shared.watchdog_expired) {
                self.meet_bench(last, cx);
                self.expire(cx)?;
            }
            self.check_sleep(last, cx)?;
            if self.notice_hit() {
                self.meet_bench_before(horizon, cx);
            }
        }
        Ok(())
    }

    fn execute(&mut self, until: u64, cx: &mut Context) -> Result<(), Fault> {
        self.cpu.state.offer_interrupt(self.amba.offered());
        let mut master = Master { amba: &mut self.amba, cx, fault: None };
        let stop = self.cpu.run(until, &mut master);
        master.fault.map_or(Ok(()), Err)?;
        self.rtos.note(stop);
        match stop {
            Stop::Deadline | Stop::Debugger => {}
            Stop::Device => self.amba.deliver_stores(&mut self.cpu.memory, cx)?,
            Stop::Watched { cycle } => self.notice_changes(cycle, cx),
            Stop::Asleep => self.activity = Activity::Asleep,
            Stop::Halted { trap } if self.stop_at_crash(trap) => {}
            Stop::Halted { trap } => {
                self.meet_bench(self.cpu.state.cycles, cx);
                self.halt(trap, cx)?;
            }
            Stop::NeedsMmu { cycle } => {
                self.meet_bench(cycle, cx);
                let place = self.program.describe(self.cpu.state.pc);
                return Err(Fault::new(format_args!(
                    "the program turns on the MMU before {place}, and this LEON3 has none"
                )));
            }
        }
        Ok(())
    }

    /// Ends the slice at this cycle, unless it has been ended.
    pub(crate) fn meet_bench(&mut self, cycle: u64, cx: &mut Context) {
        if !std::mem::replace(&mut self.amba.shared.was_seen, true) {
            cx.advance_to(self.amba.shared.clock.time_of(cycle));
        }
    }

    /// Ends the slice just before the next instruction, so that a replay has run the same ones by then.
    fn meet_bench_before(&mut self, horizon: Time, cx: &mut Context) {
        if !std::mem::replace(&mut self.amba.shared.was_seen, true) {
            let next = self.amba.shared.clock.time_of(self.cpu.state.cycles).min(horizon);
            cx.advance_to(Time::from_nanos(next.as_nanos().saturating_sub(1)).max(cx.now()));
        }
    }

    fn notice_changes(&mut self, cycle: u64, cx: &mut Context) {
        if self.variables.have_changed(&self.cpu.memory) {
            self.meet_bench(cycle, cx);
        }
    }

    fn check_sleep(&mut self, cycle: u64, cx: &mut Context) -> Result<(), Fault> {
        let is_waiting =
            self.refuses_endless_sleep && self.activity == Activity::Asleep && self.amba.offered() == 0;
        let wakers = is_waiting.then(|| self.amba.wakers());
        self.amba.shared.has_one_waker = wakers == Some(1);
        if wakers != Some(0) {
            return Ok(());
        }
        self.meet_bench(cycle, cx);
        let place = self.program.describe(self.cpu.state.pc);
        Err(Fault::new(format_args!("the program sleeps at {place}, and nothing is left that could wake it")))
    }

    fn expire(&mut self, cx: &mut Context) -> Result<(), Fault> {
        let (expiries, is_enabled) =
            (cx.get(self.panel.watchdog_expiries) + 1, cx.get(self.panel.watchdog_enabled));
        cx.set(self.panel.watchdog_expiries, expiries);
        let place = self.program.describe(self.cpu.state.pc);
        let outcome = if is_enabled { "resets the board" } else { "is disabled" };
        cx.log(Level::Warning, format_args!("the watchdog has run out at PC {place}, and {outcome}"));
        if is_enabled { self.reset(cx) } else { Ok(()) }
    }

    /// Halts a program that has asked the board for what it cannot do. The devices are reset, since one of
    /// them may be in the middle of that.
    pub(crate) fn give_up(&mut self, fault: Fault, cx: &mut Context) -> Result<(), Fault> {
        (self.activity, self.amba.shared.was_seen) = (Activity::Halted, true);
        let moment = self.present(cx);
        self.amba.flush(moment, cx)?;
        cx.set(self.panel.halted, true);
        cx.log(Level::Error, fault);
        self.amba.reset(moment, cx)
    }

    fn halt(&mut self, trap: u8, cx: &mut Context) -> Result<(), Fault> {
        self.activity = Activity::Halted;
        let moment = self.present(cx);
        self.amba.flush(moment, cx)?;
        cx.set(self.panel.halted, true);
        let (is_well, report) = match halt::explain(trap, &self.cpu.state, &self.program) {
            Ok(code) => {
                cx.set(self.panel.exit_code, code.into());
                (code == 0, format!("the program has exited with code {code}"))
            }
            Err(report) => (false, report),
        };
        match (self.panel.stopper, is_well) {
            (Some(stopper), true) => cx.stop(stopper, &report),
            (Some(_), false) => return Err(Fault::new(report)),
            (None, _) => cx.log(if is_well { Level::Information } else { Level::Error }, report),
        }
        Ok(())
    }
}
