//! The board as a model: how it is built, reset and powered, and what others can ask of it.

use flatsat_bench::{Built, SettingError, Settings};
use flatsat_kernel::{Context, Entry, Fault, Field, FieldType, Level, Model, Publisher, Stopper};
use flatsat_kernel::{Time, Timer, Type, ValueRef, pack, unpack};
use flatsat_sparc::Cpu;
use serde::{Deserialize, Serialize};

use crate::amba::{Amba, Moment};
use crate::config::{Config, Reaction, Region, RegionKind};
use crate::coverage::{Build, Coverage};
use crate::debug::{self, Attachment};
use crate::plug_and_play;
use crate::program::{self, Program};
use crate::rtos::Rtos;
use crate::upsets::Upsets;
use crate::variables::{self, Variables};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Activity {
    Off,
    Running,
    Asleep,
    Halted,
}

/// What the board itself publishes.
pub(crate) struct Panel {
    pub step: Timer,
    reset: Entry,
    power_on: Entry,
    power_off: Entry,
    power_written: Entry,
    read_memory: Entry,
    power: Field<bool>,
    resets: Field<i64>,
    pub watchdog_enabled: Field<bool>,
    pub watchdog_expiries: Field<i64>,
    pub halted: Field<bool>,
    pub exit_code: Field<i64>,
    /// If a halt ends the run.
    pub stopper: Option<Stopper>,
}

impl Panel {
    fn publish(config: &Config, publisher: &mut Publisher) -> Self {
        let [reset, power_on, power_off] = ["reset", "power_on", "power_off"]
            .map(|name| publisher.routine(name, Type::Nothing, Type::Nothing));
        publisher.works_ahead();
        let panel = Self {
            step: publisher.timer("step"),
            reset,
            power_on,
            power_off,
            power_written: publisher.interrupt("power_written", Type::Nothing),
            read_memory: publisher.routine("read_memory", Type::Text, Type::Bytes),
            power: publisher.field::<bool>("power", "", config.power.unwrap_or(true)),
            resets: publisher.field::<i64>("resets", "", 0),
            watchdog_enabled: publisher.field::<bool>("watchdog_enabled", "", true),
            watchdog_expiries: publisher.field::<i64>("watchdog_expiries", "", 0),
            halted: publisher.field::<bool>("halted", "", false),
            exit_code: publisher.field::<i64>("exit_code", "", 0),
            stopper: (config.on_halt != Some(Reaction::Wait)).then(|| publisher.stops()),
        };
        publisher.on_write(panel.power, panel.power_written);
        panel
    }
}

/// The model of the kind `leon3`.
pub struct Leon3 {
    pub(crate) cpu: Cpu,
    pub(crate) amba: Amba,
    pub(crate) program: Program,
    pub(crate) variables: Variables,
    pub(crate) coverage: Option<Coverage>,
    pub(crate) rtos: Rtos,
    pub(crate) panel: Panel,
    pub(crate) activity: Activity,
    pub(crate) refuses_endless_sleep: bool,
    /// The instant at which it last let other models go first.
    pub(crate) yielded_at: Option<Time>,
    pub(crate) debugger: Option<Attachment>,
    pub(crate) debug_writes: debug::Routines,
    halts_on_unmodelled: bool,
    upsets: Upsets,
    ram: Vec<Region>,
}

impl Leon3 {
    pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
        let config = Config::read(settings)?;
        let halts_on_unmodelled = config.on_unmodelled == Some(Reaction::Wait);
        if halts_on_unmodelled && config.on_halt != Some(Reaction::Wait) {
            return Err(SettingError::new("on_unmodelled", "\"wait\" needs on_halt = \"wait\" too"));
        }
        let refuse = |cause| SettingError::new("program", format!("{}: {cause}", config.program.display()));
        let (bytes, hash) = settings.read_with_hash("program", &config.program)?;
        let program = Program::parse(bytes).map_err(refuse)?;
        let mut cpu = Cpu::new(config.engine).map_err(|error| {
            SettingError::new("", format!("cannot reserve addresses for the processor: {error}"))
        })?;
        let (memory, mut ram) = (&mut cpu.memory, Vec::new());
        for (name, region) in config.regions()? {
            let is_ram = region.kind == RegionKind::Ram;
            let mapped = memory.map(region.address, region.size.0, is_ram);
            mapped.map_err(|error| SettingError::new(format!("memory.{name}"), error))?;
            ram.extend(is_ram.then_some(region));
        }
        let (panel, mut amba) = (Panel::publish(&config, publisher), Amba::new(config.clock));
        for (name, table) in config.devices()? {
            let plugged = amba.plug(&name, table, settings, publisher, memory);
            plugged.map_err(|error| error.within(&format!("devices.{name}")))?;
        }
        plug_and_play::install(&amba.slots, memory)?;
        amba.check_addresses(memory)?;
        program.load(memory).map_err(refuse)?;
        memory.keep_as_origin();
        let variables = Variables::publish(&config.variables, settings, &program, memory, publisher)?;
        let coverage = config.coverage.as_ref().map(|file| {
            let build = Build::new(&settings.locate(&config.program), &hash);
            Coverage::start(file, settings, &program, build, &mut cpu)
        });
        let (activity, refuses_endless_sleep) =
            (Activity::Off, config.on_endless_sleep == Some(Reaction::End));
        Ok(Box::new(Self {
            cpu,
            amba,
            program,
            variables,
            coverage: coverage.transpose()?,
            panel,
            activity,
            refuses_endless_sleep,
            yielded_at: None,
            halts_on_unmodelled,
            upsets: Upsets::publish(publisher),
            debug_writes: debug::Routines::publish(publisher),
            rtos: Rtos::publish(config.tasks, publisher),
            debugger: None,
            ram,
        }))
    }

    /// The bench's present. A processor that runs has begun every instruction before it.
    pub(crate) fn present(&mut self, cx: &Context) -> Moment {
        let cycles = &mut self.cpu.state.cycles;
        *cycles = self.amba.shared.clock.cycle_at(cx.now()).max(*cycles);
        Moment { cycle: *cycles, time: Some(cx.now()) }
    }

    /// Leaves the board as a boot loader would, at the program's entry point.
    fn boot(&mut self, cx: &mut Context) -> Result<(), Fault> {
        let (moment, entry) = (self.present(cx), self.program.entry);
        let around_entry =
            self.ram.iter().find(|ram| (ram.address.into()..ram.end()).contains(&entry.into()));
        let state = &mut self.cpu.state;
        state.reset();
        state.jump(entry);
        // RTEMS learns the size of RAM from %sp.
        state.set_register(14, around_entry.or(self.ram.first()).map_or(0, |ram| ram.end() as u32));
        self.forget_tasks();
        self.activity = Activity::Running;
        self.amba.reset(moment, cx)
    }

    /// RAM keeps what the program's segments do not cover.
    pub(crate) fn reset(&mut self, cx: &mut Context) -> Result<(), Fault> {
        self.program.load(&mut self.cpu.memory).map_err(Fault::new)?;
        let resets = cx.get(self.panel.resets) + 1;
        cx.set(self.panel.resets, resets);
        self.clear_halt(cx);
        self.forget_crash();
        self.boot(cx)
    }

    pub(crate) fn clear_halt(&mut self, cx: &mut Context) {
        if cx.get(self.panel.halted) {
            cx.set(self.panel.halted, false);
            cx.set(self.panel.exit_code, 0);
        }
    }

    fn switch(&mut self, is_on: bool, cx: &mut Context) -> Result<(), Fault> {
        if cx.get(self.panel.power) != is_on {
            cx.set(self.panel.power, is_on);
        }
        if is_on == (self.activity != Activity::Off) {
            return Ok(());
        }
        cx.log(Level::Information, if is_on { "power on" } else { "power off" });
        if is_on {
            return self.reset(cx);
        }
        self.trace_no_task(cx);
        self.cut_power();
        let moment = self.present(cx);
        self.amba.reset(moment, cx)
    }

    fn cut_power(&mut self) {
        self.activity = Activity::Off;
        self.forget_tasks();
        for ram in self.cpu.memory.writable().to_vec() {
            program::clear(&mut self.cpu.memory, ram);
        }
    }

    fn serve(&mut self, entry: Entry, argument: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        let moment = self.present(cx);
        let (panel, memory) = (&self.panel, &mut self.cpu.memory);
        match self.amba.owner_of(entry) {
            Some(slot) => self
                .amba
                .with(slot, moment, cx, |device, board| device.handle(entry, argument, board, memory)),
            None if entry == self.variables.written => self.variables.store(memory, cx),
            None if entry == panel.read_memory => {
                let range = str::of(argument);
                let content = variables::read_memory(range, &self.program, memory);
                cx.reply(
                    content.map_err(|cause| Fault::new(format_args!("read_memory({range:?}): {cause}")))?,
                );
                Ok(())
            }
            None if self.debug_writes.has(entry) => {
                self.write_for_debugger(entry, <[u8]>::of(argument), cx);
                Ok(())
            }
            None if entry == self.rtos.routine => {
                self.reply_with_tasks(cx);
                Ok(())
            }
            None if entry == self.upsets.memory => self.flip_in_memory(i64::of(argument), cx),
            None if entry == self.upsets.register => {
                self.flip_in_register(i64::of(argument), cx);
                Ok(())
            }
            None if entry == panel.reset && self.activity == Activity::Off => Ok(()),
            None if entry == panel.reset => self.reset(cx),
            None => {
                let is_on = entry == panel.power_on || (entry != panel.power_off && cx.get(panel.power));
                self.switch(is_on, cx)
            }
        }
    }
}

impl Model for Leon3 {
    fn start(&mut self, cx: &mut Context) -> Result<(), Fault> {
        self.amba.shared.was_seen = true;
        self.boot(cx)?;
        if !cx.get(self.panel.power) {
            self.cut_power();
            self.variables.show(&self.cpu.memory, cx);
        }
        self.schedule(cx);
        Ok(())
    }

    fn handle(&mut self, entry: Entry, argument: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        let is_step = entry == self.panel.step.entry();
        self.amba.shared.was_seen = !is_step;
        let mut outcome = if is_step { self.run_slice(cx) } else { self.serve(entry, argument, cx) };
        if self.halts_on_unmodelled && (is_step || self.amba.owner_of(entry).is_some()) {
            outcome = outcome.or_else(|fault| self.give_up(fault, cx));
        }
        if outcome.is_err() {
            // The kernel does this only for a model on the server.
            self.salvage(cx);
        } else if self.amba.shared.was_seen {
            self.variables.show(&self.cpu.memory, cx);
        }
        outcome.map(|()| self.schedule(cx))
    }

    fn finish(&mut self, cx: &mut Context) -> Result<(), Fault> {
        self.amba.shared.was_seen = true;
        let moment = self.present(cx);
        self.amba.flush(moment, cx)?;
        self.write_coverage()
    }

    fn salvage(&mut self, cx: &mut Context) {
        // The first fault is the one to report.
        let _ = self.finish(cx);
    }

    fn store(&mut self) -> Result<Vec<u8>, Fault> {
        pack(&self.to_stored()?)
    }

    fn restore(&mut self, state: &[u8]) -> Result<(), Fault> {
        self.take_stored(unpack(state)?)
    }
}
