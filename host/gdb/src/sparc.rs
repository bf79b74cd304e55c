//! 32-bit SPARC as gdb knows it.

use flatsat_leon3::REGISTERS;
use gdbstub::arch::{Arch, Registers};
use gdbstub::common::Signal;

pub const Y: usize = 64;
pub const PSR: usize = 65;
const TBR: usize = 67;
pub const PC: usize = 68;
pub const NPC: usize = 69;
const FIRST_SOFTWARE_TRAP: u8 = 0x80;

/// What gdb calls a crash by this trap. Trap tables answer a fault with a `ta`, and then TBR still has the fault.
pub fn signal_of(trap: u8, registers: &RegisterFile) -> Signal {
    let fault = registers.0[TBR].filter(|_| trap >= FIRST_SOFTWARE_TRAP).map_or(trap, |tbr| (tbr >> 4) as u8);
    match fault {
        0x01 | 0x09 | 0x2B => Signal::SIGSEGV,
        0x07 => Signal::SIGBUS,
        0x08 | 0x2A => Signal::SIGFPE,
        _ => Signal::SIGILL,
    }
}

pub enum Sparc {}

impl Arch for Sparc {
    type Usize = u32;
    type Registers = RegisterFile;
    type BreakpointKind = usize;
    type RegId = ();

    fn target_description_xml() -> Option<&'static str> {
        Some(r#"<target version="1.0"><architecture>sparc</architecture></target>"#)
    }
}

/// gdb shows a register that is `None` as unavailable.
#[derive(Clone, Debug, PartialEq)]
pub struct RegisterFile(pub [Option<u32>; REGISTERS]);

impl Default for RegisterFile {
    fn default() -> Self {
        Self([None; REGISTERS])
    }
}

impl Registers for RegisterFile {
    type ProgramCounter = u32;

    fn pc(&self) -> u32 {
        self.0[PC].unwrap_or_default()
    }

    fn gdb_serialize(&self, mut write_byte: impl FnMut(Option<u8>)) {
        for register in self.0 {
            (0..4).for_each(|byte| write_byte(register.map(|value| value.to_be_bytes()[byte])));
        }
    }

    fn gdb_deserialize(&mut self, bytes: &[u8]) -> Result<(), ()> {
        let (words, []) = bytes.as_chunks() else { return Err(()) };
        let words: [[u8; 4]; REGISTERS] = words.try_into().map_err(drop)?;
        self.0 = words.map(|word| Some(u32::from_be_bytes(word)));
        Ok(())
    }
}
