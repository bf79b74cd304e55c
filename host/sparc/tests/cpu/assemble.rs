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

// The `op3` of instructions that tests name.
pub const ADD: u32 = 0x00;
pub const AND: u32 = 0x01;
pub const OR: u32 = 0x02;
pub const ANDN: u32 = 0x05;
pub const ANDCC: u32 = 0x11;
pub const SUBCC: u32 = 0x14;
pub const SLL: u32 = 0x25;
pub const SRL: u32 = 0x26;
pub const RDY: u32 = 0x28;
pub const RDPSR: u32 = 0x29;
pub const RDWIM: u32 = 0x2A;
pub const RDTBR: u32 = 0x2B;
pub const WRY: u32 = 0x30;
pub const WRPSR: u32 = 0x31;
pub const WRWIM: u32 = 0x32;
pub const WRTBR: u32 = 0x33;
pub const JMPL: u32 = 0x38;
pub const RETT: u32 = 0x39;
pub const TICC: u32 = 0x3A;
pub const FLUSH: u32 = 0x3B;
pub const SAVE: u32 = 0x3C;
pub const RESTORE: u32 = 0x3D;
pub const LD: u32 = 0x00;
pub const LDD: u32 = 0x03;
pub const ST: u32 = 0x04;
pub const STD: u32 = 0x07;
pub const ALTERNATE: u32 = 0x10;
pub const LDF: u32 = 0x20;
pub const LDFSR: u32 = 0x21;
pub const LDDF: u32 = 0x23;
pub const STF: u32 = 0x24;
pub const STFSR: u32 = 0x25;
pub const STDFQ: u32 = 0x26;
pub const STDF: u32 = 0x27;
pub const STDCQ: u32 = 0x36;
pub const CASA: u32 = 0x3C;

/// The `opf` of every FPop but those of quadruple precision.
pub const FPOPS: [u32; 24] = [
    0x01, 0x05, 0x09, 0x29, 0x2A, 0x41, 0x42, 0x45, 0x46, 0x49, 0x4A, 0x4D, 0x4E, 0x69, 0xC4, 0xC6, 0xC8,
    0xC9, 0xD1, 0xD2, 0x51, 0x52, 0x55, 0x56,
];
pub const FADDQ: u32 = 0x43;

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

pub fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_be_bytes()).collect()
}

pub fn write(cpu: &mut Cpu, address: u32, words: &[u32]) {
    cpu.memory.write(address, &bytes(words)).unwrap();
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
