//! The tasks of the program's operating system. Nothing here changes the guest.

mod follower;
mod guest;
mod overflow;
mod rtems;
mod switch;
mod system;
mod task;
mod vxworks;

use std::cell::OnceCell;

use flatsat_kernel::{Context, Entry, Level, Publisher, Type, ValueRef};
use flatsat_sparc::Stop;
use serde::Deserialize;
use serde_json::json;

use crate::debug::StopReason;
use crate::model::Leon3;
use crate::program::Program;
use follower::Follower;
use guest::Guest;
use overflow::{Occasion, Overflow};
pub use switch::Switch;
use system::{Identity, System};
pub use task::{SavedRegisters, Task};

/// The table `tasks` of the bench file.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskSettings {
    watch: Option<bool>,
    #[serde(default)]
    vxworks: vxworks::Offsets,
}

pub(crate) struct Rtos {
    pub routine: Entry,
    settings: TaskSettings,
    system: OnceCell<Result<Box<dyn System>, String>>,
    /// Whether tasks are followed; `None` until the processor first runs.
    is_followed: Option<bool>,
    follower: Follower,
    /// Why the processor last paused, unless that was only the end of a slice.
    occasion: Option<Occasion>,
}

fn detect(program: &Program, offsets: vxworks::Offsets) -> Result<Box<dyn System>, String> {
    let symbols = program.symbols();
    let find = |name| symbols.iter().find(|symbol| symbol.name == name);
    let unreadable = |name| move |cause| format!("the tasks of this {name} program cannot be read: {cause}");
    if let Some(table) = find(rtems::TABLE) {
        Ok(Box::new(rtems::Rtems::read(program, &symbols, table).map_err(unreadable("RTEMS"))?))
    } else if let Some(running) = find(vxworks::RUNNING) {
        let system = vxworks::VxWorks::read(program, &symbols, running.address, offsets);
        Ok(Box::new(system.map_err(unreadable("VxWorks"))?))
    } else if symbols.is_empty() {
        Err("the program has no symbols, so its tasks cannot be found; use the file before it is stripped"
            .into())
    } else {
        Err("the program has no symbols of RTEMS or VxWorks".into())
    }
}

impl Rtos {
    /// Call this after the older entry points: stored states know them by their numbers.
    pub fn publish(settings: TaskSettings, publisher: &mut Publisher) -> Self {
        Self {
            routine: publisher.routine("tasks", Type::Nothing, Type::Text),
            settings,
            system: OnceCell::new(),
            is_followed: None,
            follower: Follower::default(),
            occasion: None,
        }
    }

    fn system(&self, program: &Program) -> Result<&dyn System, &String> {
        self.system.get_or_init(|| detect(program, self.settings.vxworks)).as_deref()
    }

    pub fn note(&mut self, stop: Stop) {
        self.occasion = match stop {
            Stop::Watched { .. } => Some(Occasion::Store),
            Stop::Device => Some(Occasion::DeviceOrInterrupt),
            _ => None,
        };
    }
}

impl Leon3 {
    /// In the operating system's order.
    pub fn tasks(&self) -> Result<Vec<Task>, String> {
        let (system, guest) = (self.rtos.system(&self.program)?, Guest(&self.cpu.memory));
        let running = guest.word(system.running_pointer(), 0)?;
        let read = |task| self.task(system, task, task == running);
        let tasks = system.list(guest).and_then(|tasks| tasks.into_iter().map(read).collect());
        tasks.map_err(|cause| format!("the task list is corrupt: {cause}"))
    }

    fn task(&self, system: &dyn System, task: u32, is_running: bool) -> Result<Task, String> {
        let guest = Guest(&self.cpu.memory);
        let (identity, state) = (system.identity(guest, task)?, system.state(guest, task)?);
        let unblocked = if is_running { "running" } else { "ready" };
        Ok(Task {
            id: identity.id,
            name: system.name(guest, task)?,
            state: if state.is_empty() { unblocked.into() } else { state },
            priority: system.priority(guest, task),
            stack_used: self.stack_used(system, task, &identity, is_running),
            stack: identity.stack,
            is_running,
            registers: system.registers(guest, task).filter(|_| !is_running),
        })
    }

    /// Down to the lowest word that is not the system's fill, or else not what it was at the task's start.
    fn stack_used(
        &self,
        system: &dyn System,
        task: u32,
        identity: &Identity,
        is_running: bool,
    ) -> Option<u32> {
        let guest = Guest(&self.cpu.memory);
        let (stack, fill) = (guest.bytes(&identity.stack)?, system.fill());
        let is_new = !is_running && system.is_new(guest, task);
        let history = self.rtos.follower.histories.get(&task);
        let history = history.filter(|history| history.identity == *identity && !is_new);
        let reserved = system.reserved(stack);
        let untouched = if history.is_some_and(|history| history.has_overflowed) {
            0
        } else if stack[reserved..].starts_with(&[fill; 4]) {
            reserved + stack[reserved..].iter().take_while(|&&byte| byte == fill).count()
        } else if is_new {
            return Some(0);
        } else {
            let before = history?.unused.as_ref()?.iter().chain(std::iter::repeat(&0));
            stack.iter().zip(before).take_while(|(now, before)| now == before).count()
        };
        Some((stack.len() - (untouched & !3)) as u32)
    }

    pub(crate) fn reply_with_tasks(&self, cx: &mut Context) {
        cx.reply(ValueRef::Text(&self.task_report().to_string()));
    }

    /// The routine `tasks`. A list that cannot be read is an answer too, so that the run goes on.
    pub fn task_report(&self) -> serde_json::Value {
        let describe = |task: &Task| {
            let state = &self.cpu.state;
            let saved = task.registers.as_ref().map(|registers| (registers.pc, registers.general[14]));
            let (pc, sp) = task.is_running.then(|| (state.pc, state.register(14))).or(saved).unzip();
            json!({
                "id": task.id, "name": task.name, "state": task.state, "priority": task.priority,
                "running": task.is_running, "pc": pc, "sp": sp,
                "stack_start": task.stack.start, "stack_size": task.stack.len(), "stack_used": task.stack_used,
            })
        };
        let (tasks, error) = match self.tasks() {
            Ok(tasks) => (tasks.iter().map(describe).collect(), None),
            Err(cause) => (Vec::new(), Some(cause)),
        };
        json!({"version": 1, "tasks": tasks, "error": error})
    }

    /// Memory has been loaded, cleared or restored.
    pub(crate) fn forget_tasks(&mut self) {
        self.rtos.follower.forget(&mut self.cpu.memory);
        self.rtos.occasion = None;
    }

    pub(crate) fn trace_no_task(&self, cx: &mut Context) {
        if self.rtos.is_followed == Some(true) && cx.is_traced() {
            cx.trace(&Switch::default().to_trace());
        }
    }

    fn begin_following(&mut self) -> bool {
        let is_wanted = self.rtos.settings.watch != Some(false);
        let system = is_wanted.then(|| self.rtos.system(&self.program).ok()).flatten();
        let is_followed =
            system.is_some_and(|system| self.cpu.memory.watch(system.running_pointer(), 4).is_ok());
        *self.rtos.is_followed.insert(is_followed)
    }

    /// Looks at what the last instruction has done, before the one at `cycle`. Says whether that ends the slice.
    #[inline]
    pub(crate) fn follow_tasks(&mut self, cycle: u64, cx: &mut Context) -> bool {
        if !self.rtos.is_followed.unwrap_or_else(|| self.begin_following()) {
            return false;
        }
        let Rtos { system, follower, occasion, .. } = &mut self.rtos;
        let Some(Ok(system)) = system.get() else { return false };
        let overflow = occasion.take().and_then(|occasion| follower.check(occasion, &mut self.cpu));
        let is_traced = follower.follow(&**system, &mut self.cpu) && cx.is_traced();
        if overflow.is_none() && !is_traced {
            return false;
        }
        let guest = Guest(&self.cpu.memory);
        let known = |task| Some((system.identity(guest, task).ok()?, system.name(guest, task).ok()?));
        let report = overflow.and_then(|(task, Overflow { pc, excess })| {
            let ((Identity { id, stack }, name), place) = (known(task)?, self.program.describe(pc));
            Some(format!(
                "stack overflow in task {name:?} ({id:#010x}) before PC {place}: a frame ends {excess} bytes \
                 past the limit of its stack of {} bytes at {:#010x}",
                stack.len(),
                stack.start
            ))
        });
        let running = follower.running.filter(|&task| task != 0).and_then(known);
        let switch = running.map_or_else(Switch::default, |(Identity { id, .. }, name)| Switch { id, name });
        self.meet_bench(cycle, cx);
        if let Some(report) = report {
            cx.log(Level::Error, &report);
            self.stop_for(StopReason::StackOverflow(report));
        }
        if is_traced {
            cx.trace(&switch.to_trace());
        }
        true
    }
}
