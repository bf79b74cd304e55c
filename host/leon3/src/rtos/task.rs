//! A task, as any operating system's is shown.

use std::ops::Range;

/// Where a task that is not running will go on. What its operating system does not keep is 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SavedRegisters {
    /// `%g0` to `%i7`. The older windows are on the task's stack.
    pub general: [u32; 32],
    pub pc: u32,
    pub npc: u32,
    pub psr: u32,
    pub y: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Task {
    /// Never 0.
    pub id: u32,
    pub name: String,
    /// Such as `running`, `ready` or `suspended, waiting for a semaphore`.
    pub state: String,
    pub priority: Option<u64>,
    pub stack: Range<u32>,
    /// The most bytes of its stack that it has used, if that can be told.
    pub stack_used: Option<u32>,
    /// Then its registers are the processor's.
    pub is_running: bool,
    /// `None` if it is running, or if their layout is unknown.
    pub registers: Option<SavedRegisters>,
}
