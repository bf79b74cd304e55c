//! A guest program that runs a case for each record in a list: it loads every register from the
//! record, logs and skips the case's traps, and stores every register back.
//!
//! A case ends at a word of zeros. It must leave alone `%g6`, which points at its record, and `%g7`,
//! which points at the case, and must keep traps enabled.

use crate::assemble::*;

/// There are two trap tables, a page apart.
pub const TABLES: u32 = TABLE;
pub const START: u32 = TABLES + 0x2000;
/// Stored to just before and just after each case.
pub const MARK: u32 = TABLES + 0x8000;
pub const CASES: u32 = TABLES + 0x1_0000;
pub const CASE_WORDS: usize = 16;
pub const RECORDS: u32 = TABLES + 0x10_0000;

/// Where a record has what, in words.
pub mod at {
    /// For the case's own loads and stores.
    pub const DATA: usize = 0;
    /// `%g0` to `%g5`.
    pub const GLOBALS: usize = 16;
    /// As in a trap handler, so for the window below the case's.
    pub const PSR: usize = 22;
    pub const WIM: usize = 23;
    pub const Y: usize = 24;
    pub const TBR: usize = 25;
    /// Zero ends the list.
    pub const CASE: usize = 26;
    pub const LOG_LENGTH: usize = 27;
    pub const FSR: usize = 28;
    /// For the case's own LDFSR and STFSR.
    pub const MORE_FSRS: usize = 29;
    pub const FLOATS: usize = 32;
    /// Each window's locals and ins.
    pub const WINDOWS: usize = 64;
    /// For each trap: TBR, PSR, PC, and nPC or, for a floating-point exception, the FSR.
    pub const LOG: usize = 192;
    pub const END: usize = 256;
}

pub type Record = [u32; at::END];

const G1: u32 = 1;
const G6: u32 = 6;
const G7: u32 = 7;
const L0: u32 = 16;
const L1: u32 = 17;
const L2: u32 = 18;
const L3: u32 = 19;
const L4: u32 = 20;
const L5: u32 = 21;
const TRAPS_OFF: i32 = 0x80;
const EQUAL: u32 = 1;
const UNEQUAL: u32 = 9;
const ALWAYS: u32 = 8;

#[derive(Default)]
struct Code(Vec<u32>);

impl Code {
    fn alu(&mut self, op3: u32, rd: u32, rs1: u32, operand: u32) {
        self.0.push(instruction(ARITHMETIC, op3, rd, rs1, operand));
    }

    fn access(&mut self, op3: u32, rd: u32, base: u32, word: usize) {
        self.0.push(instruction(MEMORY, op3, rd, base, immediate(4 * word as i32)));
    }

    fn set(&mut self, rd: u32, value: u32) {
        self.0.push(rd << 25 | NOP | value >> 10);
        self.alu(OR, rd, rd, immediate(value as i32 & 0x3FF));
    }

    fn load_special(&mut self, write: u32, word: usize) {
        self.access(LD, G1, G6, word);
        self.alu(write, 0, G1, 0);
    }

    fn store_special(&mut self, read: u32, word: usize) {
        self.alu(read, L3, 0, 0);
        self.access(ST, L3, G6, word);
    }

    fn unless(&mut self, condition: u32, write: impl FnOnce(&mut Self)) {
        let start = self.0.len();
        self.0.extend([0, NOP]);
        write(self);
        self.0[start] = branch(2, condition, (self.0.len() - start) as i32);
    }

    fn mark(&mut self) {
        self.set(G1, MARK);
        self.access(ST, G6, G1, 0);
    }

    /// Loads or stores all windows and the FPU's registers, and ends in window 0.
    fn move_registers(&mut self, [integers, floats, fsr]: [u32; 3]) {
        self.set(G1, 0x1000);
        self.alu(WRPSR, 0, G1, immediate(TRAPS_OFF));
        self.alu(WRWIM, 0, 0, 0);
        self.access(fsr, 0, G6, at::FSR);
        (0..32).step_by(2).for_each(|n| self.access(floats, n, G6, at::FLOATS + n as usize));
        for window in (at::WINDOWS..at::LOG).step_by(16) {
            (0..16).step_by(2).for_each(|n| self.access(integers, L0 + n, G6, window + n as usize));
            self.alu(RESTORE, 0, 0, 0);
        }
    }

    fn enter_case(&mut self) {
        self.alu(ADD, G6, G6, immediate(size_of::<Record>() as i32));
        self.access(LD, G7, G6, at::CASE);
        self.alu(SUBCC, 0, G7, 0);
        self.alu(TICC, EQUAL, 0, immediate(0));
        self.move_registers([LDD, LDDF, LDFSR]);
        self.mark();
        for (write, word) in [(WRTBR, at::TBR), (WRY, at::Y), (WRPSR, at::PSR), (WRWIM, at::WIM)] {
            self.load_special(write, word);
        }
        (1..6).for_each(|n| self.access(LD, n, G6, at::GLOBALS + n as usize));
        self.alu(JMPL, 0, G7, 0);
        self.alu(RETT, 0, G7, immediate(4));
    }

    fn leave_case(&mut self) {
        self.access(ST, L0, G6, at::PSR);
        for (read, word) in [(RDTBR, at::TBR), (RDY, at::Y), (RDWIM, at::WIM)] {
            self.store_special(read, word);
        }
        (0..6).for_each(|n| self.access(ST, n, G6, at::GLOBALS + n as usize));
        self.mark();
        self.move_registers([STD, STDF, STFSR]);
    }

    /// Leaves the entry's address, less [`at::LOG`], in `%l4`, and the TBR in `%l5`.
    fn log_trap(&mut self) {
        self.access(LD, L4, G6, at::LOG_LENGTH);
        self.alu(ADD, L5, L4, immediate(16));
        self.access(ST, L5, G6, at::LOG_LENGTH);
        self.alu(AND, L4, L4, immediate(0xF0));
        self.alu(ADD, L4, L4, G6);
        self.alu(RDTBR, L5, 0, 0);
        for (word, register) in (at::LOG..).zip([L5, L0, L1, L2]) {
            self.access(ST, register, L4, word);
        }
    }

    /// The architecture lets an FPop trap at once, as in QEMU, or at the next floating-point
    /// instruction, as in a LEON3. Either way this logs the FPop's address and goes on after it.
    fn log_exception(&mut self) {
        self.access(STFSR, 0, L4, at::LOG + 3);
        self.access(LD, L3, L4, at::LOG + 3);
        self.alu(SRL, L5, L3, immediate(13));
        self.alu(ANDCC, 0, L5, immediate(1));
        self.unless(EQUAL, |code| {
            code.access(STDFQ, 0, L4, at::LOG + 2);
            code.access(ST, L3, L4, at::LOG + 3);
            code.0.push(fpop(0x01, 0, 0, 0));
            code.resume(L1, L2, 0);
        });
        self.0.push(fpop(0x01, 0, 0, 0));
    }

    fn resume(&mut self, pc: u32, npc: u32, offset: i32) {
        // RETT must not find the case's window invalid.
        self.alu(ADD, L3, L0, immediate(1));
        self.alu(AND, L3, L3, immediate(7));
        self.alu(OR, L4, 0, immediate(1));
        self.alu(SLL, L4, L4, L3);
        self.alu(RDWIM, L5, 0, 0);
        self.alu(ANDN, L5, L5, L4);
        self.alu(WRWIM, 0, L5, 0);
        self.alu(WRPSR, 0, L0, 0);
        self.alu(JMPL, 0, pc, 0);
        self.alu(RETT, 0, npc, immediate(offset));
    }
}

/// The words from [`TABLES`] on.
pub fn program() -> Vec<u32> {
    let start = (START - TABLES) as usize / 4;
    let mut code = Code(vec![0; start]);
    code.set(G6, RECORDS - size_of::<Record>() as u32);
    let next_case = code.0.len() as i32;
    code.enter_case();

    let handler = code.0.len();
    (0..start)
        .step_by(4)
        .for_each(|vector| code.0[vector] = branch(2, 16 | ALWAYS, (handler - vector) as i32));
    code.alu(RDPSR, L0, 0, 0);
    code.access(LD, L3, L1, 0);
    code.alu(SUBCC, 0, L3, 0);
    code.unless(UNEQUAL, |code| {
        code.leave_case();
        code.0.push(branch(2, 16 | ALWAYS, next_case - code.0.len() as i32));
    });
    code.log_trap();
    code.alu(AND, L5, L5, immediate(0xFF0));
    code.alu(SUBCC, 0, L5, immediate(0x80));
    code.unless(UNEQUAL, Code::log_exception);
    code.resume(L2, L2, 4);
    code.0
}

/// A boot ROM that jumps to [`START`].
pub fn rom() -> Vec<u32> {
    vec![1 << 30 | START >> 2, NOP]
}
