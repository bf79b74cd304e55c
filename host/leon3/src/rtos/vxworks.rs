//! VxWorks. An offset comes from the bench file, or else from DWARF, or else is that of 5.5.

use std::collections::HashSet;

use serde::Deserialize;

use super::SavedRegisters;
use super::guest::Guest;
use super::system::{Identity, MAX_TASKS, System, name_bits};
use crate::program::{Program, Symbol};
use crate::variables::Structures;

pub const RUNNING: &str = "taskIdCurrent";
const LIST: &str = "activeQHead";
const TCB: &str = "WIND_TCB";
const STATES: &[(u32, &str)] =
    &[(0x1, "suspended"), (0x2, "pended"), (0x4, "delayed"), (0x8, "dead"), (0x10, "stopped by a debugger")];

/// Into `WIND_TCB`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Offsets {
    active_node: Option<u32>,
    name: Option<u32>,
    status: Option<u32>,
    priority: Option<u32>,
    stack_base: Option<u32>,
    stack_limit: Option<u32>,
    pc: Option<u32>,
    npc: Option<u32>,
    psr: Option<u32>,
    y: Option<u32>,
    globals: Option<u32>,
    outs: Option<u32>,
    locals: Option<u32>,
    ins: Option<u32>,
}

pub struct VxWorks {
    running: u32,
    list: u32,
    interrupt_stack: Option<[u32; 2]>,
    active_node: u32,
    name: u32,
    status: u32,
    priority: u32,
    stack_base: u32,
    stack_limit: u32,
    /// `pc`, `npc`, `psr` and `y`.
    special: [Option<u32>; 4],
    /// The globals, outs, locals and ins.
    banks: [Option<u32>; 4],
}

impl VxWorks {
    pub fn read(program: &Program, symbols: &[Symbol], running: u32, given: Offsets) -> Result<Self, String> {
        let address = |name: &str| Some(symbols.iter().find(|symbol| symbol.name == name)?.address);
        let types = Structures::find(program, &[TCB]).ok();
        let offset =
            |(given, path): (Option<u32>, &str)| given.or_else(|| types.as_ref()?.offset(TCB, path).ok());
        Ok(Self {
            running,
            list: address(LIST).ok_or(format!("it lacks {LIST}"))?,
            interrupt_stack: address("vxIntStackEnd").zip(address("vxIntStackBase")).map(Into::into),
            active_node: offset((given.active_node, "activeNode")).unwrap_or(0x20),
            name: offset((given.name, "name")).or_else(|| offset((None, "objCore.name"))).unwrap_or(0x34),
            status: offset((given.status, "status")).unwrap_or(0x3C),
            priority: offset((given.priority, "priority")).unwrap_or(0x40),
            stack_base: offset((given.stack_base, "pStackBase")).unwrap_or(0x78),
            stack_limit: offset((given.stack_limit, "pStackLimit")).unwrap_or(0x7C),
            special: [
                (given.pc, "regs.pc"),
                (given.npc, "regs.npc"),
                (given.psr, "regs.psr"),
                (given.y, "regs.y"),
            ]
            .map(offset),
            banks: [
                (given.globals, "regs.global"),
                (given.outs, "regs.out"),
                (given.locals, "regs.local"),
                (given.ins, "regs.in"),
            ]
            .map(offset),
        })
    }
}

impl System for VxWorks {
    fn running_pointer(&self) -> u32 {
        self.running
    }

    fn interrupt_stack(&self) -> Option<[u32; 2]> {
        self.interrupt_stack
    }

    fn list(&self, guest: Guest) -> Result<Vec<u32>, String> {
        let (mut tasks, mut seen, mut node) = (Vec::new(), HashSet::new(), guest.word(self.list, 0)?);
        while node != 0 {
            let task = node.wrapping_sub(self.active_node);
            if !seen.insert(task) {
                return Err(format!("it is circular, and comes back to {task:#010x}"));
            } else if tasks.len() == MAX_TASKS {
                return Err(format!("it has more than {MAX_TASKS} tasks"));
            }
            tasks.push(task);
            node = guest.word(node, 0)?;
        }
        Ok(tasks)
    }

    fn identity(&self, guest: Guest, task: u32) -> Result<Identity, String> {
        Ok(Identity {
            id: task,
            stack: guest.word(task, self.stack_limit)?..guest.word(task, self.stack_base)?,
        })
    }

    fn name(&self, guest: Guest, task: u32) -> Result<String, String> {
        Ok(guest.text(guest.word(task, self.name)?))
    }

    fn state(&self, guest: Guest, task: u32) -> Result<String, String> {
        Ok(name_bits(guest.word(task, self.status)?, STATES))
    }

    fn priority(&self, guest: Guest, task: u32) -> Option<u64> {
        guest.number(task, (self.priority, 4)).ok()
    }

    fn registers(&self, guest: Guest, task: u32) -> Option<SavedRegisters> {
        let [pc, npc, psr, y] = self.special.map(|offset| guest.word(task, offset?).ok());
        let (pc, mut general) = (pc?, [0; 32]);
        guest.words(task, self.banks[1]?, &mut general[8..16]).ok()?;
        // Unless the block has them, the locals and ins are where a spill puts them.
        let _ = guest.words(general[14], 0, &mut general[16..]);
        for (bank, offset) in general.chunks_mut(8).zip(self.banks) {
            offset.map_or(Ok(()), |offset| guest.words(task, offset, bank)).ok()?;
        }
        general[0] = 0;
        let npc = npc.unwrap_or(pc.wrapping_add(4));
        Some(SavedRegisters { general, pc, npc, psr: psr.unwrap_or(0), y: y.unwrap_or(0) })
    }

    fn is_new(&self, _: Guest, _: u32) -> bool {
        false
    }

    fn reserved(&self, _: &[u8]) -> usize {
        0
    }

    fn fill(&self) -> u8 {
        0xEE
    }
}
