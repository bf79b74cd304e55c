//! Chooses the code that is translated together with a hot address.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::coverage::{Counters, Layout};
use crate::decode::{Instruction, Op};
use crate::memory::Memory;
use crate::probes::Watchpoint;

/// Cranelift's time for each instruction grows with the size of a function.
pub const MAX_INSTRUCTIONS: usize = 200;

/// Up to this size, translating code again costs less than passing to its translation on every call.
const SMALL_INSTRUCTIONS: usize = 32;

/// What x86-64 has to spare.
const MAX_LOOP_REGISTERS: usize = 6;

/// A copy of what can be reached from `entry` by branches, and has run before.
pub struct Region {
    pub entry: u32,
    /// Delay slots included.
    pub code: FxHashMap<u32, Instruction>,
    /// The addresses at which execution may stay in the region, outside a delay slot.
    pub inside: FxHashSet<u32>,
    /// Those of them that are reached in more than one way.
    pub joins: FxHashSet<u32>,
    /// The instructions at which translated code is likely to return.
    pub troublesome: FxHashSet<u32>,
    /// Where there is memory. None is ever taken away.
    pub readable: Vec<Range<u64>>,
    pub watchpoints: Vec<Watchpoint>,
    pub counters: Option<Layout>,
}

impl Region {
    /// Leaves out code that is translated already, as `is_entry` tells, unless all is small or it leads back
    /// to `entry`: a loop in two translations is several times slower than in one.
    pub fn around(entry: u32, memory: &mut Memory, mut is_entry: impl FnMut(u32) -> bool) -> Self {
        let wide = Self::gather(entry, memory, |_| false);
        if wide.code.len() <= SMALL_INSTRUCTIONS {
            return wide;
        }
        let (mut returning, mut waiting) = (FxHashSet::default(), vec![entry]);
        let mut edges: Vec<_> = wide
            .inside
            .iter()
            .flat_map(|&pc| successors(pc, wide.code[&pc]).map(move |to| (to, pc)))
            .collect();
        edges.sort_unstable();
        while let Some(pc) = waiting.pop() {
            if returning.insert(pc) {
                let first = edges.partition_point(|edge| edge.0 < pc);
                waiting.extend(edges[first..].iter().take_while(|edge| edge.0 == pc).map(|edge| edge.1));
            }
        }
        Self::gather(entry, memory, |pc| !returning.contains(&pc) && is_entry(pc))
    }

    fn gather(entry: u32, memory: &mut Memory, mut is_left_out: impl FnMut(u32) -> bool) -> Self {
        let (code, inside, joins) = (Default::default(), Default::default(), [entry].into_iter().collect());
        let counters = memory.counters.as_mut().map(Counters::layout);
        let watchpoints = memory.probes.watchpoints.clone();
        let (readable, troublesome) = (memory.readable.clone(), Default::default());
        let mut region = Self { watchpoints, entry, code, inside, joins, counters, readable, troublesome };
        let mut waiting = VecDeque::from([entry]);
        while let Some(pc) = waiting.pop_front() {
            let instruction = memory.decoded(pc);
            if region.inside.contains(&pc) {
                region.joins.insert(pc);
            } else if instruction.op != Op::Undecoded
                && region.code.len() < MAX_INSTRUCTIONS
                && !is_left_out(pc)
            {
                region.inside.insert(pc);
                region.code.insert(pc, instruction);
                let next = pc.wrapping_add(4);
                if has_delay_slot(instruction) && !memory.probes.breakpoints.contains_key(&next) {
                    region.code.extend(memory.fetch(next).map(|delayed| (next, delayed)));
                }
                match instruction.op {
                    Op::Branch | Op::FBranch => waiting.extend(successors(pc, instruction)),
                    _ => successors(pc, instruction).for_each(|next| waiting.push_front(next)),
                }
            }
        }
        // Any save or restore meets the invalid window sooner or later.
        let troublesome = region.code.iter().filter(|(pc, instruction)| {
            matches!(instruction.op, Op::Save | Op::Restore) || memory.troublesome.contains(pc)
        });
        region.troublesome = troublesome.map(|(&pc, _)| pc).collect();
        region
    }

    /// The registers that the innermost loop around `pc` reads most, which are worth keeping in host registers.
    pub fn loop_registers(&self, pc: u32) -> Vec<u8> {
        let is_branch = |op| matches!(op, Op::Branch | Op::FBranch | Op::BranchAlways);
        let backward =
            self.code.iter().filter(|(_, i)| is_branch(i.op) && self.inside.contains(&i.immediate));
        let loops =
            backward.map(|(&at, i)| i.immediate..=at.wrapping_add(4)).filter(|range| range.contains(&pc));
        let Some(innermost) = loops.min_by_key(|range| (range.end() - range.start(), *range.start())) else {
            return Vec::new();
        };
        let mut body: Vec<_> = self.code.iter().filter(|(at, _)| innermost.contains(at)).collect();
        if body.iter().any(|(_, i)| matches!(i.op, Op::Call | Op::Save)) {
            return Vec::new();
        }
        // Once round the loop from `pc`, to skip registers that are written before they are read.
        body.sort_unstable_by_key(|(at, _)| at.wrapping_sub(pc));
        let (mut reads, mut is_temporary) = ([0u32; 32], [false; 32]);
        for (_, instruction) in body.into_iter().filter(|(_, i)| i.op < Op::FMovs && !is_branch(i.op)) {
            reads[usize::from(instruction.rs1)] += 1;
            reads[usize::from(instruction.rs2)] += 1;
            let rd = usize::from(instruction.rd);
            match instruction.op {
                Op::St | Op::Stb | Op::Sth | Op::Std => reads[rd] += 1,
                Op::Ldf | Op::Lddf | Op::Stf | Op::Stdf => {}
                _ if reads[rd] == 0 => is_temporary[rd] = true,
                // What the loop carries round lies on its critical path.
                _ => reads[rd] += 100,
            }
        }
        let mut registers: Vec<u8> =
            (1..32).filter(|&r| reads[usize::from(r)] > 0 && !is_temporary[usize::from(r)]).collect();
        registers.sort_by_key(|&register| Reverse(reads[usize::from(register)]));
        registers.truncate(MAX_LOOP_REGISTERS);
        registers
    }
}

/// What follows an annulled `ba` never runs, and may well be data.
fn has_delay_slot(Instruction { op, rd, .. }: Instruction) -> bool {
    matches!(op, Op::Branch | Op::FBranch | Op::Call | Op::Jmpl | Op::Rett)
        || op == Op::BranchAlways && rd & 16 == 0
}

/// Where execution may go on within a region. The delay slot of a branch not taken is ordinary code.
fn successors(
    pc: u32,
    Instruction { op, rd, immediate: target, .. }: Instruction,
) -> impl Iterator<Item = u32> {
    let both = match op {
        Op::System | Op::Call | Op::Jmpl | Op::Rett => [None; 2],
        Op::Branch | Op::FBranch => [Some(pc.wrapping_add(if rd & 16 == 0 { 4 } else { 8 })), Some(target)],
        Op::BranchAlways => [Some(target), None],
        _ => [Some(pc.wrapping_add(4)), None],
    };
    both.into_iter().flatten()
}
