//! What an operating system has to tell about its tasks.

use std::ops::Range;

use super::SavedRegisters;
use super::guest::Guest;

/// More than this in a list means that it is corrupt.
pub const MAX_TASKS: usize = 1 << 16;

/// What is read at each task switch.
#[derive(Clone, PartialEq, Eq)]
pub struct Identity {
    pub id: u32,
    pub stack: Range<u32>,
}

/// A task is known by the address of its control block.
pub trait System {
    /// The address of the pointer to the running task.
    fn running_pointer(&self) -> u32;
    /// The addresses of the pointers to the low and the high end of the interrupt stack.
    fn interrupt_stack(&self) -> Option<[u32; 2]>;
    fn list(&self, guest: Guest) -> Result<Vec<u32>, String>;
    fn identity(&self, guest: Guest, task: u32) -> Result<Identity, String>;
    fn name(&self, guest: Guest, task: u32) -> Result<String, String>;
    /// Empty if it is ready.
    fn state(&self, guest: Guest, task: u32) -> Result<String, String>;
    fn priority(&self, guest: Guest, task: u32) -> Option<u64>;
    fn registers(&self, guest: Guest, task: u32) -> Option<SavedRegisters>;
    /// Whether it has yet to run its first instruction.
    fn is_new(&self, guest: Guest, task: u32) -> bool;
    /// How many bytes at the low end of this stack are the system's own.
    fn reserved(&self, stack: &[u8]) -> usize;
    /// What the system may have filled stacks with.
    fn fill(&self) -> u8;
}

/// The names of the bits that are set, and then any others as a number.
pub fn name_bits(state: u32, names: &[(u32, &str)]) -> String {
    let unknown = names.iter().fold(state, |left, (bit, _)| left & !bit);
    let named = names.iter().filter(|(bit, name)| state & bit != 0 && !name.is_empty());
    let named = named.map(|(_, name)| name.to_string());
    named.chain((unknown != 0).then(|| format!("{unknown:#x}"))).collect::<Vec<_>>().join(", ")
}
