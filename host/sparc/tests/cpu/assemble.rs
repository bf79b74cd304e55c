//! Just enough of an assembler, and a processor with a trap table.

use flatsat_sparc::{Cpu, Engine};

pub const TABLE: u32 = 0x4000_0000;
pub const CODE: u32 = 0x4000_1000;
pub const DATA: u32 = 0x4000_4000;
pub const RAM_BYTES: usize = 0x6000;
/// The FPU, supervisor mode and traps are on.
pub const PSR: u32 = 0x10A0;
pub const NOP: u32 = 0x0100_0000;
pub const ARITHMETIC: u32 = 2;
pub const MEMORY: u32 = 3;

/// A second operand that is not a register's number.
pub fn immediate(value: i32) -> u32 {
    1 << 13 | value as u32 & 0x1FFF
}

pub fn instruction(kind: u32, op3: u32, rd: u32, rs1: u32, operand: u32) -> u32 {
    kind << 30 | rd << 25 | op3 << 19 | rs1 << 14 | operand
}

pub fn branch(op2: u32, condition_and_annul: u32, words: i32) -> u32 {
    condition_and_annul << 25 | op2 << 22 | words as u32 & 0x3F_FFFF
}

pub fn fpop(opf: u32, rd: u32, rs1: u32, rs2: u32) -> u32 {
    instruction(ARITHMETIC, if opf & 0x1F0 == 0x50 { 0x35 } else { 0x34 }, rd, rs1, opf << 5 | rs2)
}

pub fn write(cpu: &mut Cpu, address: u32, words: &[u32]) {
    cpu.memory.write(address, &words.iter().flat_map(|word| word.to_be_bytes()).collect::<Vec<_>>()).unwrap();
}

/// `%g6` points at the data and `%g7` at the code. `handler` gives each trap's four instructions.
pub fn processor(engine: Engine, code: &[u32], handler: impl Fn(u32) -> [u32; 4]) -> Cpu {
    let mut cpu = Cpu::new(engine).unwrap();
    cpu.memory.map(TABLE, RAM_BYTES as u64, true).unwrap();
    write(&mut cpu, TABLE, &(0..256).flat_map(handler).collect::<Vec<_>>());
    write(&mut cpu, CODE, code);
    cpu.state.set_psr(PSR);
    cpu.state.set_tbr(TABLE);
    cpu.state.set_register(6, DATA);
    cpu.state.set_register(7, CODE);
    cpu.state.jump(CODE);
    cpu
}
