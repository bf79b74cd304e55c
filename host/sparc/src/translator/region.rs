//! Chooses the code that is translated together with a hot address.

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::decode::{Instruction, Op};
use crate::memory::Memory;

/// Cranelift's time for each instruction grows with the size of a function.
pub const MAX_INSTRUCTIONS: usize = 200;

/// A copy of what can be reached from `entry` by branches, and has run before.
pub struct Region {
    pub entry: u32,
    /// Delay slots included.
    pub code: FxHashMap<u32, Instruction>,
    /// The addresses at which execution may stay in the region, outside a delay slot.
    pub inside: FxHashSet<u32>,
    /// Those of them that are reached in more than one way.
    pub joins: FxHashSet<u32>,
    /// Where there is memory. None is ever taken away.
    pub readable: Vec<Range<u64>>,
}

impl Region {
    /// Leaves out code that is translated already, as `is_entry` tells.
    pub fn around(entry: u32, memory: &mut Memory, mut is_entry: impl FnMut(u32) -> bool) -> Self {
        let mut region = Self {
            entry,
            code: Default::default(),
            inside: Default::default(),
            joins: Default::default(),
            readable: memory.readable.clone(),
        };
        region.joins.insert(entry);
        let mut waiting = VecDeque::from([entry]);
        while let Some(pc) = waiting.pop_front() {
            let instruction = memory.decoded(pc);
            if region.inside.contains(&pc) {
                region.joins.insert(pc);
            } else if instruction.op != Op::Undecoded
                && region.code.len() < MAX_INSTRUCTIONS
                && (pc == entry || !is_entry(pc))
            {
                region.add(pc, instruction, memory, &mut waiting);
            }
        }
        region
    }

    fn add(&mut self, pc: u32, instruction: Instruction, memory: &mut Memory, waiting: &mut VecDeque<u32>) {
        let (next, target) = (pc.wrapping_add(4), instruction.immediate);
        self.inside.insert(pc);
        self.code.insert(pc, instruction);
        match instruction.op {
            Op::System => return,
            Op::Branch | Op::FBranch => waiting.extend([next.wrapping_add(4), target]),
            Op::BranchAlways => waiting.push_front(target),
            Op::Call | Op::Jmpl | Op::Rett => {}
            _ => return waiting.push_front(next),
        }
        // What follows an annulled `ba` never runs, and may well be data.
        if instruction.op != Op::BranchAlways || instruction.rd & 16 == 0 {
            self.code.extend(memory.fetch(next).map(|delayed| (next, delayed)));
        }
    }
}
