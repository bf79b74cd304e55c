//! Registers, memory and devices, read without any effect.

use flatsat_kernel::{Context, FieldType};
use flatsat_sparc::WINDOWS;

use crate::device::Glance;
use crate::model::Leon3;
use crate::variables::read_memory;

/// In gdb's order: `%g0` to `%i7`, `%f0` to `%f31`, Y, PSR, WIM, TBR, PC, nPC, FSR and CSR.
pub const REGISTERS: usize = 72;

const STACK_POINTER: usize = 14;
/// A window is spilled as its locals and ins.
const SPILLED: std::ops::Range<usize> = 16..32;

/// Where a register of a caller's window would be, had the window been spilled.
pub(super) struct StackSlot {
    pub address: u32,
    pub window: u32,
    pub register: usize,
}

impl StackSlot {
    /// The bytes that it shares with `length` bytes at `start`, as places in the register and in those.
    pub fn overlap(&self, start: u32, length: usize) -> impl Iterator<Item = (usize, usize)> {
        let places =
            (0..4).map(move |byte| (byte, (self.address + byte as u32).wrapping_sub(start) as usize));
        places.filter(move |&(_, place)| place < length)
    }
}

impl Leon3 {
    /// See [`REGISTERS`].
    pub fn registers(&self) -> [u32; REGISTERS] {
        let state = &self.cpu.state;
        let special = [state.y(), state.psr(), state.wim(), state.tbr(), state.pc, state.npc, state.fsr(), 0];
        std::array::from_fn(|number| match number {
            ..32 => state.register(number),
            32..64 => state.float(number as u8 - 32),
            _ => special[number - 64],
        })
    }

    /// What the routine `read_memory` gives.
    pub fn memory(&self, range: &str) -> Result<&[u8], String> {
        read_memory(range, &self.program, &self.cpu.memory).map(<[u8]>::of)
    }

    /// Fills `bytes` from memory and device registers as far as it can, and says how far that was. The
    /// stack shows the callers' windows as if they had been spilled, which is where a backtrace looks.
    pub fn peek(&self, address: u32, bytes: &mut [u8], cx: &Context) -> usize {
        let cycle = self.amba.shared.clock.cycle_at(cx.now()).max(self.cpu.state.cycles);
        let glance = Glance { cycle, now: cx.now(), interrupts: self.amba.shared.interrupts };
        let byte_at = |at: u32| match self.cpu.memory.read(at, 1) {
            Ok(byte) => Some(byte[0]),
            Err(_) => self.amba.peek(at, &glance),
        };
        let found = (address..=u32::MAX).map_while(byte_at);
        let count = bytes.iter_mut().zip(found).map(|(byte, found)| *byte = found).count();
        for slot in self.stack_slots() {
            let held = self.cpu.state.register_in(slot.window, slot.register).to_be_bytes();
            slot.overlap(address, count).for_each(|(byte, place)| bytes[place] = held[byte]);
        }
        count
    }

    /// Without an invalid window, as during start-up, nothing tells which windows are in use.
    pub(super) fn stack_slots(&self) -> Vec<StackSlot> {
        let state = &self.cpu.state;
        let is_stack = |at: u32| {
            let (start, end) = (u64::from(at), u64::from(at) + 4 * SPILLED.len() as u64);
            at.is_multiple_of(8)
                && self.cpu.memory.writable().iter().any(|ram| ram.start <= start && end <= ram.end)
        };
        (1..WINDOWS)
            .map(|depth| (state.cwp() + depth) % WINDOWS)
            .take_while(|window| state.wim() != 0 && state.wim() >> window & 1 == 0)
            .map(|window| (window, state.register_in(window, STACK_POINTER)))
            .take_while(|&(_, stack)| is_stack(stack))
            .flat_map(|(window, stack)| {
                SPILLED.zip(0..).map(move |(register, index)| StackSlot {
                    address: stack + 4 * index,
                    window,
                    register,
                })
            })
            .collect()
    }
}
