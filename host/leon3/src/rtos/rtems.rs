//! RTEMS 4.10, 5 and 6. Offsets move with build options, so all come from DWARF.

use std::ops::Range;

use super::SavedRegisters;
use super::guest::{Guest, printable};
use super::system::{Identity, MAX_TASKS, System, name_bits};
use crate::program::{Program, Symbol};
use crate::variables::Structures;

pub const TABLE: &str = "_Objects_Information_table";
const OLD_RUNNING: &str = "_Thread_Executing";
const THREAD: &str = "Thread_Control";
const INFORMATION: &str = "Objects_Information";
const PER_CPU: &str = "Per_CPU_Control";
const NODE: &str = "Scheduler_Node";

/// What the stack checker puts at the low end of a stack: at once in 5 and 6, after 8 bytes in 4.10.
const PATTERN: [u32; 4] = [0xFEED_F00D, 0x0BAD_0D06, 0xDEAD_F00D, 0x600D_0D06];
/// Marks a priority of the EDF scheduler that is no deadline.
const BACKGROUND: u64 = 1 << 63;

/// The handler has no size among the symbols, and is shorter than this.
const HANDLER_BYTES: u32 = 0x800;
/// In `CPU_Interrupt_frame`, which assembly code fixes: `psr`, `pc`, `npc`, `g1` to `g7`, the ins, `y`.
const FRAME_PSR: u32 = 0x60;
const FRAME_BYTES: u32 = 0xB0;

const OLD_STATES: &[(u32, &str)] = &[
    (0x1, "dormant"),
    (0x2, "suspended"),
    (0x4, "transient"),
    (0x18, "waiting for time"),
    (0x20, "waiting for a buffer"),
    (0x40, "waiting for a segment"),
    (0x80, "waiting for a message"),
    (0x100, "waiting for an event"),
    (0x200, "waiting for a semaphore"),
    (0x400, "waiting for a mutex"),
    (0x800, "waiting for a condition variable"),
    (0x1000, "waiting to be joined"),
    (0x2000, "waiting for a reply"),
    (0x4000, "waiting for its period"),
    (0x8000, "waiting for a signal"),
    (0x1_0000, "waiting at a barrier"),
    (0x2_0000, "waiting for a read-write lock"),
    (0x1000_0000, ""),
];

const STATES: &[(u32, &str)] = &[
    (0x8000_0000, "dormant"),
    (0x4000_0000, "zombie"),
    (0x8000, "suspended"),
    (0x1, "waiting for a mutex"),
    (0x2, "waiting for a semaphore"),
    (0x4, "waiting for an event"),
    (0x8, "waiting for a system event"),
    (0x10, "waiting for a message"),
    (0x20, "waiting for a condition variable"),
    (0x40, "waiting for a futex"),
    (0x80, "waiting for a wakeup"),
    (0x100, "waiting for time"),
    (0x200, "waiting for its period"),
    (0x400, "waiting for a signal"),
    (0x800, "waiting at a barrier"),
    (0x1000, "waiting for a read-write lock"),
    (0x2000, "waiting to be joined"),
    (0x4000, "waiting to join"),
    (0x1_0000, "waiting for a segment"),
    (0x2_0000, "restarting or ending"),
    (0x0800_0000, "stopped by a debugger"),
    (0x2000_0000, "waiting for a reply"),
    (0x1000_0000, ""),
];

/// What 5 and 6 have, and 4.10 has not.
struct Modern {
    per_cpu: u32,
    long_name: u32,
    scheduler_node: u32,
}

pub struct Rtems {
    modern: Option<Modern>,
    table: Range<u32>,
    running: u32,
    interrupt_stack: Option<[u32; 2]>,
    interrupt_handler: Option<u32>,
    local_table: u32,
    maximum: (u32, u32),
    id: u32,
    name: u32,
    state: u32,
    /// In the scheduler's node, or for 4.10 in the thread.
    priority: (u32, u32),
    stack_area: u32,
    stack_size: u32,
    /// The numbers and offsets of those that a switch saves.
    registers: Vec<(usize, u32)>,
    frame_pointer: u32,
    psr: u32,
}

fn saved_registers(offset: impl Fn(&str) -> Result<u32, String>) -> Vec<(usize, u32)> {
    let find = |number: usize| {
        let name = format!("{}{}", ["g", "o", "l", "i"][number / 8], number % 8);
        let (other, skipped) = match &*name {
            "g1" => ("g0_g1", 4),
            "l0" => ("l0_and_l1", 0),
            "l1" => ("l0_and_l1", 4),
            "o6" => ("o6_sp", 0),
            "i6" => ("i6_fp", 0),
            name => (name, 0),
        };
        let found = offset(&format!("Registers.{other}")).map(|offset| offset.wrapping_add(skipped));
        Some((number, found.or_else(|_| offset(&format!("Registers.{name}"))).ok()?))
    };
    (1..32).filter_map(find).collect()
}

impl Rtems {
    pub fn read(program: &Program, symbols: &[Symbol], table: &Symbol) -> Result<Self, String> {
        let address = |name: &str| Some(symbols.iter().find(|symbol| symbol.name == name)?.address);
        let old_running = address(OLD_RUNNING);
        let names = [THREAD, INFORMATION, PER_CPU, NODE];
        let types = Structures::find(program, &names[..if old_running.is_some() { 2 } else { 4 }])?;
        let thread = |path: &str| types.offset(THREAD, path);
        let id = thread("Object.id")?;
        let (modern, running, interrupt_stack, maximum, priority);
        if let Some(pointer) = old_running {
            let ends = ["_CPU_Interrupt_stack_low", "_CPU_Interrupt_stack_high"].map(address);
            (modern, running, interrupt_stack) = (None, pointer, ends[0].zip(ends[1]).map(Into::into));
            maximum = types.member(INFORMATION, "maximum")?;
            priority = (types.member(THREAD, "Priority_node.current_priority"))
                .or_else(|_| types.member(THREAD, "current_priority"))?;
        } else {
            let per_cpu = address("_Per_CPU_Information").ok_or("it lacks _Per_CPU_Information")?;
            let own = |path| types.offset(PER_CPU, path).map(|offset| per_cpu.wrapping_add(offset));
            let (long_name, scheduler_node) = (thread("Join_queue.Queue.name")?, thread("Scheduler.nodes")?);
            (modern, running) = (Some(Modern { per_cpu, long_name, scheduler_node }), own("executing")?);
            interrupt_stack = Some([own("interrupt_stack_low")?, own("interrupt_stack_high")?]);
            maximum = types.member(INFORMATION, "maximum_id")?;
            priority = types.member(NODE, "Wait.Priority.Node.priority")?;
        }
        Ok(Self {
            modern,
            // There are at most four APIs, numbered from 1.
            table: table.address.saturating_add(4)..table.address.saturating_add(table.bytes.min(20)),
            running,
            interrupt_stack,
            interrupt_handler: address("_ISR_Handler"),
            local_table: types.offset(INFORMATION, "local_table")?,
            maximum,
            id,
            name: thread("Object.name.name_u32")?,
            state: thread("current_state")?,
            priority,
            stack_area: thread("Start.Initial_stack.area")?,
            stack_size: thread("Start.Initial_stack.size")?,
            registers: saved_registers(thread),
            frame_pointer: thread("Registers.i6_fp")?,
            psr: thread("Registers.psr")?,
        })
    }

    /// A task that an interrupt has switched out is shown where it was interrupted, because no
    /// debugger could unwind through the handler.
    fn interrupted(&self, guest: Guest, switched: &SavedRegisters) -> Option<SavedRegisters> {
        (switched.general[31].wrapping_sub(self.interrupt_handler?) < HANDLER_BYTES).then_some(())?;
        let frame = guest.word(switched.general[30], 4 * 14).ok()?;
        let (mut saved, mut general) = ([0; 19], [0; 32]);
        guest.words(frame, FRAME_PSR, &mut saved).ok()?;
        general[1..16].copy_from_slice(&saved[3..18]);
        // The handler has lent the interrupted window this frame to be spilled to.
        guest.words(frame, 0, &mut general[16..]).ok()?;
        let [psr, pc, npc, .., y] = saved;
        (general[14] == frame.wrapping_add(FRAME_BYTES)).then_some(SavedRegisters {
            general,
            pc,
            npc,
            psr,
            y,
        })
    }
}

impl System for Rtems {
    fn running_pointer(&self) -> u32 {
        self.running
    }

    fn interrupt_stack(&self) -> Option<[u32; 2]> {
        self.interrupt_stack
    }

    fn list(&self, guest: Guest) -> Result<Vec<u32>, String> {
        let mut tasks = Vec::new();
        for api in self.table.clone().step_by(4) {
            let classes = guest.word(api, 0)?;
            let information = if classes == 0 { 0 } else { guest.word(classes, 4)? };
            let slots = if information == 0 { 0 } else { guest.word(information, self.local_table)? };
            if slots == 0 {
                continue;
            }
            let first = u32::from(self.modern.is_none());
            for index in first..first + u32::from(guest.number(information, self.maximum)? as u16) {
                let task = guest.word(slots, 4 * index)?;
                if task == 0 {
                    continue;
                }
                let id = guest.word(task, self.id)?;
                if id & 0xFFFF != index + 1 - first || tasks.len() == MAX_TASKS {
                    return Err(format!("slot {index} leads to {task:#010x}, which has the ID {id:#010x}"));
                }
                tasks.push(task);
            }
        }
        Ok(tasks)
    }

    fn identity(&self, guest: Guest, task: u32) -> Result<Identity, String> {
        let (area, size) = (guest.word(task, self.stack_area)?, guest.word(task, self.stack_size)?);
        Ok(Identity { id: guest.word(task, self.id)?, stack: area..area.saturating_add(size) })
    }

    fn name(&self, guest: Guest, task: u32) -> Result<String, String> {
        let long = self.modern.as_ref().map(|modern| guest.word(task, modern.long_name)).transpose()?;
        let long = long.map(|address| guest.text(address)).filter(|name| !name.is_empty());
        Ok(long.unwrap_or(printable(guest.word(task, self.name)?.to_be_bytes())))
    }

    fn state(&self, guest: Guest, task: u32) -> Result<String, String> {
        Ok(name_bits(guest.word(task, self.state)?, if self.modern.is_some() { STATES } else { OLD_STATES }))
    }

    fn priority(&self, guest: Guest, task: u32) -> Option<u64> {
        let Some(modern) = &self.modern else { return guest.number(task, self.priority).ok() };
        let node = guest.word(task, modern.scheduler_node).ok()?;
        Some((guest.number(node, self.priority).ok()? & !BACKGROUND) >> 1)
    }

    fn registers(&self, guest: Guest, task: u32) -> Option<SavedRegisters> {
        let mut general = [0; 32];
        for &(number, offset) in &self.registers {
            general[number] = guest.word(task, offset).ok()?;
        }
        // A task that was never started has none.
        (general[14] != 0).then_some(())?;
        let (pc, psr) = (general[15].wrapping_add(8), guest.word(task, self.psr).ok()?);
        if self.is_new(guest, task) {
            // `%o7` only leads to its entry. Nothing has called it, so it returns to 0, which is `%o7` + 8.
            general[15] = 0u32.wrapping_sub(8);
        }
        let switched = SavedRegisters { general, pc, npc: pc.wrapping_add(4), psr, y: 0 };
        let mut registers = self.interrupted(guest, &switched).unwrap_or(switched);
        if let Some(modern) = &self.modern {
            registers.general[6] = modern.per_cpu;
        }
        Some(registers)
    }

    fn is_new(&self, guest: Guest, task: u32) -> bool {
        guest.word(task, self.frame_pointer) == Ok(0)
    }

    fn reserved(&self, stack: &[u8]) -> usize {
        let start = if self.modern.is_some() { 0 } else { 8 };
        let end = start + size_of_val(&PATTERN);
        if stack.get(start..end) == Some(PATTERN.map(u32::to_be_bytes).as_flattened()) { end } else { 0 }
    }

    fn fill(&self) -> u8 {
        0xA5
    }
}
