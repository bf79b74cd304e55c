//! An operating system's tasks as gdb's threads.

use flatsat_leon3::Task;
use gdbstub::common::Tid;

use crate::sparc::{NPC, PC, PSR, RegisterFile, Y};

/// The one thread of a processor on which no task is known to run.
const PROCESSOR: Tid = Tid::MIN;

/// The threads at one stop.
pub struct Threads {
    /// The one whose registers are the processor's.
    pub current: Tid,
    tasks: Vec<Task>,
}

fn id_of(task: &Task) -> Option<Tid> {
    Tid::new(task.id as usize)
}

impl Threads {
    pub fn new(tasks: Vec<Task>) -> Self {
        let current = tasks.iter().find(|task| task.is_running).and_then(id_of).unwrap_or(PROCESSOR);
        Self { current, tasks }
    }

    /// The current one is first, which makes gdb choose it on attaching.
    pub fn ids(&self) -> impl Iterator<Item = Tid> {
        let others = self.tasks.iter().filter_map(id_of).filter(|&id| id != self.current);
        std::iter::once(self.current).chain(others)
    }

    /// Whether it is a task that does not have the processor.
    pub fn is_waiting(&self, thread: Tid) -> bool {
        thread != self.current && self.task(thread).is_some()
    }

    fn task(&self, thread: Tid) -> Option<&Task> {
        self.tasks.iter().find(|task| id_of(task) == Some(thread))
    }

    pub fn describe(&self, thread: Tid) -> Option<String> {
        let Task { name, state, priority, .. } = self.task(thread)?;
        let priority = priority.map(|priority| format!(", priority {priority}")).unwrap_or_default();
        Some(format!("{name}: {state}{priority}"))
    }

    /// Of a thread that is not the current one.
    pub fn saved_registers(&self, thread: Tid) -> RegisterFile {
        let mut file = RegisterFile::default();
        if let Some(saved) = self.task(thread).and_then(|task| task.registers.as_ref()) {
            let special = [(Y, saved.y), (PSR, saved.psr), (PC, saved.pc), (NPC, saved.npc)];
            for (number, value) in saved.general.into_iter().enumerate().chain(special) {
                file.0[number] = Some(value);
            }
        }
        file
    }
}
