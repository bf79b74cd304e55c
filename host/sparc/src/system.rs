//! Instructions that are too rare to translate: ancillary registers, alternate address spaces, the
//! FSR, large stack frames, FPops beyond the common case, and all that is illegal.

use crate::board::{Board, check_alignment};
use crate::cpu::Stop;
use crate::decode::{self, Fields, Instruction, Op};
use crate::fpu::{self, Exception, Operation};
use crate::interpreter::{Detour, Done, Interpreter};
use crate::machine::{Flow, Machine, Size};
use crate::semantics::{require, require_supervisor};
use crate::state::{Cell, WINDOWS, psr};
use crate::trap;
use crate::word::Word;

/// CASA, a GRFPU, multiply and divide, and the count of windows.
const CONFIGURATION: u32 = 1 << 26 | 1 << 10 | 1 << 8 | (WINDOWS - 1);
const SINGLE_VECTOR: u32 = 1 << 13;
/// Snooping, burst fetch, and the state of both caches. The flush bits read as zero.
const CACHE_CONTROL: u32 = 0x0081_003F;
const USER_DATA: u32 = 0xA;
const STDCQ: u32 = 0x36;

fn took(op: Op) -> Done {
    Ok((Flow::Next, op.cycles()))
}

/// With no cache and no MMU, these all reach memory: uncached, instruction, data and MMU bypass.
fn is_memory(asi: u32) -> bool {
    matches!(asi, 0x1 | 0x8..=0xB | 0x1C)
}

/// Of a load or a store.
fn access_size(op: Op) -> Size {
    match op {
        Op::Ldub | Op::Ldsb | Op::Stb | Op::Ldstub => Size::Byte,
        Op::Lduh | Op::Ldsh | Op::Sth => Size::Half,
        Op::Ldd | Op::Std | Op::Lddf | Op::Stdf => Size::Double,
        _ => Size::Word,
    }
}

impl Interpreter<'_, Board<'_>> {
    pub(crate) fn execute_uncommon(&mut self, instruction: Instruction, pc: u32) -> Done {
        if instruction.op != Op::System {
            return self.execute_floating(instruction, pc);
        }
        let word = instruction.immediate;
        let Fields { op3, has_immediate, asi, operands } = Fields::of(word);
        let (a, b) = (self.register(operands.rs1), self.register(operands.rs2) + operands.immediate);
        let alternate = |m: &mut Self, is_privileged: bool| {
            if is_privileged {
                require_supervisor(m)?;
            }
            if has_immediate { Err(Detour::Trap(trap::ILLEGAL)) } else { Ok(()) }
        };
        if let Some(op) = decode::large_frame(op3, operands).filter(|_| word >> 30 == 2) {
            return self.make_large_frame(Instruction { op, ..operands }, pc);
        }
        match (word >> 30, op3) {
            (2, 0x28) => {
                let value = self.read_ancillary(operands.rs1);
                self.set_register(operands.rd, Word(value));
                took(Op::RdY)
            }
            (2, 0x30) => self.write_ancillary(operands.rd, (a ^ b).0),
            (2, 0x34 | 0x35) => {
                fpu::admit(self.state, false).map_err(Detour::Trap)?;
                fpu::defer(self.state, Exception::Unimplemented, pc, word);
                took(Op::FMovs)
            }
            (3, 0x10..=0x1F) if decode::memory(op3 - 0x10, 0).is_some() => {
                alternate(self, true)?;
                let op = decode::memory(op3 - 0x10, operands.rd).ok_or(Detour::Trap(trap::ILLEGAL))?;
                match is_memory(asi) {
                    true => self.execute(Instruction { op, ..operands }, pc),
                    false => self.access_control(asi, op, operands.rd, (a + b).0),
                }
            }
            (3, 0x3C) => {
                alternate(self, has_immediate || asi != USER_DATA)?;
                check_alignment(Size::Word, a.0)?;
                self.require(Word(is_memory(asi).into()), Word(trap::DATA_ACCESS.into()))?;
                let ([old, _], new) = (self.load(Size::Word, a)?, self.register(operands.rd));
                if old.0 == b.0 {
                    self.store(Size::Word, a, [new; 2])?;
                }
                self.set_register(operands.rd, old);
                took(Op::Swap)
            }
            (3, 0x21 | 0x25 | 0x26) => self.access_fpu_state(op3, a + b),
            (0, _) if word >> 22 & 7 == 7 => Err(Detour::Trap(trap::COPROCESSOR_DISABLED)),
            (3, STDCQ) => require_supervisor(self).and(Err(Detour::Trap(trap::COPROCESSOR_DISABLED))),
            (2, 0x36 | 0x37) | (3, 0x30 | 0x31 | 0x33..=0x37) => {
                Err(Detour::Trap(trap::COPROCESSOR_DISABLED))
            }
            _ => Err(Detour::Trap(trap::ILLEGAL)),
        }
    }

    fn make_large_frame(&mut self, instruction: Instruction, pc: u32) -> Done {
        let (before, limit) = (self.register(instruction.rd).0, self.reach.memory.stack_limit);
        let done = self.execute(instruction, pc)?;
        if before >= limit && self.register(instruction.rd).0 < limit {
            self.reach.report(Stop::Watched { cycle: self.state.cycles });
        }
        Ok(done)
    }

    fn execute_floating(&mut self, instruction: Instruction, pc: u32) -> Done {
        let Instruction { op, rs1, rs2, immediate, .. } = instruction;
        let address = self.register(rs1) + self.register(rs2) + immediate;
        match op {
            Op::Ldf | Op::Lddf | Op::Stf | Op::Stdf => self.admit_access(op, address)?,
            _ => fpu::admit(self.state, false).map_err(Detour::Trap)?,
        }
        let Some(operation) = Operation::of(op) else {
            return Ok((fpu::execute_ready(self, instruction, address)?, op.cycles()));
        };
        if fpu::compute_in_full(self, operation, instruction) {
            let [word, _] = self.load(Size::Word, Word(pc))?;
            fpu::defer(self.state, Exception::Ieee, pc, word.0);
        }
        took(op)
    }

    /// An unaligned address ranks below a disabled FPU, and above a waiting exception.
    fn admit_access(&mut self, op: Op, address: Word<u32>) -> Result<(), Detour> {
        require(self, Word(self.state[Cell::PSR] & psr::EF), trap::FP_DISABLED)?;
        check_alignment(access_size(op), address.0)?;
        fpu::admit(self.state, matches!(op, Op::Stf | Op::Stdf)).map_err(Detour::Trap)
    }

    /// LDFSR, STFSR and STDFQ.
    fn access_fpu_state(&mut self, op3: u32, address: Word<u32>) -> Done {
        let op = match op3 {
            0x21 => Op::Ldf,
            0x25 => Op::Stf,
            _ => require_supervisor(self).map(|()| Op::Stdf)?,
        };
        self.admit_access(op, address)?;
        match op {
            Op::Ldf => {
                let [value, _] = self.load(Size::Word, address)?;
                self.state.set_fsr(value.0);
            }
            Op::Stf => {
                self.store(Size::Word, address, [Word(self.state.fsr()); 2])?;
                fpu::clear_trap_type(self.state);
            }
            _ => {
                let entry = fpu::queued(self.state).map_err(Detour::Trap)?;
                self.store(Size::Double, address, entry.map(Word))?;
                fpu::empty_queue(self.state);
            }
        }
        took(op)
    }

    fn read_ancillary(&self, number: u8) -> u32 {
        match number {
            17 => CONFIGURATION | if self.state.single_vector { SINGLE_VECTOR } else { 0 },
            22 => (self.state.cycles >> 32) as u32 & 0x00FF_FFFF,
            23 => self.state.cycles as u32,
            _ => 0,
        }
    }

    fn write_ancillary(&mut self, number: u8, value: u32) -> Done {
        if number >= 16 && number != 18 {
            require_supervisor(self)?;
        }
        match number {
            17 => self.state.single_vector = value & SINGLE_VECTOR != 0,
            19 => {
                self.state.asleep = true;
                self.reach.is_paused = true;
            }
            _ => {}
        }
        took(Op::WrY)
    }

    /// The cache's and the MMU's address spaces. All but the cache control register reads as zero.
    fn access_control(&mut self, asi: u32, op: Op, rd: u8, address: u32) -> Done {
        check_alignment(access_size(op), address)?;
        self.require(Word((asi < 0x20).into()), Word(trap::DATA_ACCESS.into()))?;
        let (is_cache_control, value) = (asi == 2 && address == 0, self.register(rd).0);
        match op {
            Op::St if is_cache_control => self.state.cache_control = value & CACHE_CONTROL,
            Op::St if asi == 0x19 && address == 0 && value & 1 != 0 => {
                self.reach.report(Stop::NeedsMmu { cycle: self.state.cycles })
            }
            Op::St | Op::Stb | Op::Sth | Op::Std => {}
            _ => {
                self.set_register(rd | u8::from(op == Op::Ldd), Word(0));
                self.set_register(rd, Word(if is_cache_control { self.state.cache_control } else { 0 }));
            }
        }
        took(op)
    }
}
