//! Counts how often each instruction runs, and how often each branch is taken.
//!
//! A straight run of instructions adds one at its start and takes one away after its end, so an
//! instruction's count is the sum of the table up to it. Translated code therefore counts only where it
//! jumps, and may return anywhere.

use std::ops::Range;
use std::sync::Arc;

use crate::cpu::Cpu;
use crate::interpreter::{Detour, Done};
use crate::machine::Flow;
use crate::trap;
use crate::word::Word;

/// Ranges nearer than this are joined, since translated code pays for each at an indirect jump.
const GAP_BYTES: u32 = 1 << 16;

/// Numbers the counted instructions. Any other address gets the number of the next that is counted.
#[derive(Clone)]
pub(crate) struct Slots(pub Arc<[Range<u32>]>);

impl Slots {
    fn new(code: impl IntoIterator<Item = Range<u32>>) -> Self {
        let mut code: Vec<_> = code.into_iter().map(|range| range.start & !3..range.end & !3).collect();
        code.retain(|range| !range.is_empty());
        code.sort_unstable_by_key(|range| range.start);
        code.dedup_by(|next, kept| {
            let is_near = next.start.saturating_sub(kept.end) < GAP_BYTES;
            kept.end = if is_near { kept.end.max(next.end) } else { kept.end };
            is_near
        });
        Self(code.into())
    }

    pub fn of(&self, address: u32) -> usize {
        self.0.iter().map(|range| (address.clamp(range.start, range.end) - range.start) as usize / 4).sum()
    }

    pub fn counted(&self, address: u32) -> Option<usize> {
        self.0.iter().any(|range| range.contains(&address)).then(|| self.of(address))
    }
}

/// What one instruction has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Count {
    /// An instruction that is annulled or traps has not run, but a trap instruction has.
    pub runs: u64,
    /// How many of those were a conditional branch that was taken.
    pub taken: u64,
}

/// Translated code holds the table's address, so it is never replaced.
pub(crate) struct Counters {
    slots: Slots,
    /// `runs` is the difference from the slot before.
    table: Vec<Count>,
}

/// What the translator needs to write code that counts.
pub(crate) struct Layout {
    pub slots: Slots,
    pub table: usize,
}

impl Counters {
    pub fn layout(&mut self) -> Layout {
        Layout { slots: self.slots.clone(), table: self.table.as_mut_ptr() as usize }
    }

    /// Counts the straight run from `start` to just before `end`; or, for translated code, its two ends.
    pub fn count_run(&mut self, start: u32, end: u32) {
        for (address, change) in [(start, 1), (end, -1)] {
            let runs = &mut self.table[self.slots.of(address)].runs;
            *runs = runs.wrapping_add_signed(change);
        }
    }

    pub fn count_instruction(&mut self, pc: u32, done: &Done) {
        let is_taken = match done {
            Ok((flow, _)) => matches!(flow, Flow::Branch { taken: Word(1..), .. }),
            Err(Detour::Trap(trap::SOFTWARE..)) => false,
            Err(_) => return,
        };
        if let Some(slot) = self.slots.counted(pc) {
            self.table[slot].taken += u64::from(is_taken);
            self.count_run(pc, pc + 4);
        }
    }
}

/// The counts of all instructions.
pub struct Counts(Slots, Vec<Count>);

impl Counts {
    pub fn at(&self, address: u32) -> Count {
        self.0.counted(address).map(|slot| self.1[slot]).unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.1.iter().all(|count| count.runs == 0)
    }
}

impl Cpu {
    /// Has the instructions in these ranges counted.
    ///
    /// # Panics
    /// If the processor has run or counts already, since its translations would not count.
    pub fn count(&mut self, code: impl IntoIterator<Item = Range<u32>>) {
        assert!(self.state.cycles == 0 && self.memory.counters.is_none(), "counting starts once, at first");
        let slots = Slots::new(code);
        let table = vec![Count::default(); slots.of(u32::MAX) + 1];
        self.memory.counters = Some(Counters { slots, table });
    }

    /// What has been counted since the last call, if the processor counts.
    pub fn take_counts(&mut self) -> Option<Counts> {
        let (Counters { slots, table }, mut runs) = (self.memory.counters.as_mut()?, 0u64);
        let counts = table.iter_mut().map(std::mem::take).map(|count| {
            runs = runs.wrapping_add(count.runs);
            Count { runs, ..count }
        });
        Some(Counts(slots.clone(), counts.collect()))
    }
}
