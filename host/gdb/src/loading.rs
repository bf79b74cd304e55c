//! Recognises gdb's `load`, which the protocol shows only as blocks of memory and then a PC in one of them.

use flatsat_leon3::DebugWrite;
use gdbstub::arch::Registers;

use crate::sparc::RegisterFile;

/// Anything shorter is a patch, and not a program.
const SHORTEST_CODE: usize = 64;

#[derive(Default)]
pub struct Loading {
    /// Since the processor last ran.
    blocks: Vec<(u32, Vec<u8>)>,
    /// What puts the latest load back after a reset.
    pub program: Vec<DebugWrite>,
}

impl Loading {
    pub fn note_write(&mut self, address: u32, bytes: &[u8]) {
        self.blocks.push((address, bytes.into()));
    }

    /// Says whether this PC completes a load.
    pub fn note_pc(&mut self, pc: u32) -> bool {
        let is_load = self.blocks.iter().any(|(address, bytes)| {
            bytes.len() >= SHORTEST_CODE && (pc.wrapping_sub(*address) as usize) < bytes.len()
        });
        if is_load {
            let blocks = self.blocks.drain(..).map(|(address, bytes)| DebugWrite::memory(address, &bytes));
            self.program = blocks.chain(DebugWrite::jump(pc)).collect();
        }
        is_load
    }

    /// The processor runs on, or is reset. gdb sends no PC for a load that begins where the PC is.
    pub fn close(&mut self, registers: Option<RegisterFile>) {
        if let Some(registers) = registers {
            self.note_pc(registers.pc());
        }
        self.blocks.clear();
    }
}
