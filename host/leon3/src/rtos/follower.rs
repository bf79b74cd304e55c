//! Follows the running task, by watching the pointer to it and the end of its stack.

use std::collections::HashMap;

use flatsat_sparc::{Cpu, Memory};

use super::guest::Guest;
use super::overflow::{Bounds, Occasion, Overflow};
use super::system::{Identity, MAX_TASKS, System};

/// Of all the stacks' contents that are kept.
const MAX_KEPT_BYTES: usize = 64 << 20;

/// What is known of a task that has run.
pub struct History {
    pub identity: Identity,
    /// Its stack before it first ran, without the zeros at the high end.
    pub unused: Option<Vec<u8>>,
    pub has_overflowed: bool,
}

#[derive(Default)]
pub struct Follower {
    /// The running task's control block, or 0. `None` before the first look.
    pub running: Option<u32>,
    /// While there is a stack to guard.
    bounds: Option<Bounds>,
    /// By control block.
    pub histories: HashMap<u32, History>,
    kept_bytes: usize,
}

impl Follower {
    fn drop_guard(&mut self, memory: &mut Memory) {
        if let Some(guard) = self.bounds.take().map(|bounds| bounds.guard()) {
            memory.unwatch(guard.start, guard.len());
            memory.stack_limit = 0;
        }
    }

    /// Memory has been replaced.
    pub fn forget(&mut self, memory: &mut Memory) {
        self.drop_guard(memory);
        *self = Self::default();
    }

    /// Finds each task's first overflow.
    pub fn check(&mut self, occasion: Occasion, cpu: &mut Cpu) -> Option<(u32, Overflow)> {
        let overflow = self.bounds.as_ref()?.check(occasion, &cpu.state, Guest(&cpu.memory))?;
        self.drop_guard(&mut cpu.memory);
        let task = self.running?;
        self.histories.get_mut(&task)?.has_overflowed = true;
        Some((task, overflow))
    }

    /// Says whether another task runs now.
    pub fn follow(&mut self, system: &dyn System, cpu: &mut Cpu) -> bool {
        let task = Guest(&cpu.memory).word(system.running_pointer(), 0).unwrap_or(0);
        if self.running.replace(task) == Some(task) {
            return false;
        }
        self.drop_guard(&mut cpu.memory);
        if let Some(bounds) = self.meet(system, task, cpu) {
            let guard = bounds.guard();
            // A stack at the start of memory has nothing below it to watch.
            let _ = cpu.memory.watch(guard.start, guard.len());
            cpu.memory.stack_limit = guard.end;
            self.bounds = Some(bounds);
        }
        true
    }

    /// `None` if the task has no stack worth guarding.
    fn meet(&mut self, system: &dyn System, task: u32, cpu: &Cpu) -> Option<Bounds> {
        let guest = Guest(&cpu.memory);
        let identity = system.identity(guest, task).ok().filter(|_| task != 0)?;
        let (stack, is_new) = (identity.stack.clone(), system.is_new(guest, task));
        if is_new || self.histories.get(&task).is_none_or(|history| history.identity != identity) {
            let content = guest.bytes(&stack)?;
            let earlier = self.histories.remove(&task).and_then(|history| history.unused);
            self.kept_bytes -= earlier.map_or(0, |unused| unused.len());
            (self.histories.len() < MAX_TASKS).then_some(())?;
            let unused = is_new
                .then(|| &content[..content.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]);
            let unused = unused.filter(|unused| self.kept_bytes + unused.len() <= MAX_KEPT_BYTES);
            self.kept_bytes += unused.map_or(0, <[u8]>::len);
            self.histories
                .insert(task, History { identity, unused: unused.map(Into::into), has_overflowed: false });
        }
        (!self.histories[&task].has_overflowed).then_some(())?;
        let low_end = guest.bytes(&(stack.start..stack.end.min(stack.start.saturating_add(32))))?;
        let [low, high] =
            system.interrupt_stack().map_or([0; 2], |ends| ends.map(|end| guest.word(end, 0).unwrap_or(0)));
        Some(Bounds {
            usable: stack.start + system.reserved(low_end) as u32..stack.end,
            interrupt_stack: low..high.saturating_add(1),
            inherited: cpu.state.register(14),
        })
    }
}
