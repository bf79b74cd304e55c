//! Random cases, and random states to run them from. A case jumps only forwards, so it ends.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

use super::harness::{CASE_WORDS, Record, TABLES, at};
use crate::assemble::*;

/// `%g4` holds an offset into the data, and `%g5` a PSR with traps enabled.
const OFFSET: u32 = 4;
const STATUS: u32 = 5;
const RECORD: u32 = 6;
const CASE: u32 = 7;
const ACCESSES: [u32; 12] = [0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 13, 15];
/// The floating-point registers start with four doubles, eight singles and four integers.
const SINGLES: u32 = 8;
const INTEGERS: u32 = 16;
/// Written, but never read.
pub const SPARE_DOUBLE: u32 = 30;
pub const TRAP_ENABLES: u32 = 0x0F80_0000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    Arithmetic,
    Control,
    /// Everything but floating-point exceptions, in either mode.
    Mixed,
    /// In user mode, where even what would upset the harness only traps.
    User,
    Float,
    /// Floating-point instructions alone, with exceptions enabled.
    Exceptions,
}

pub const FAMILIES: [Family; 6] =
    [Family::Arithmetic, Family::Control, Family::Mixed, Family::User, Family::Float, Family::Exceptions];

/// 0 for an integer, 1 for a single and 2 for a double, as `opf`'s low bits give it for the operands.
pub fn result_format(opf: u32) -> u32 {
    (if opf >= 0x60 { opf >> 2 } else { opf }) & 3
}

pub struct Generator(Random);

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self(Random::seed_from_u64(seed))
    }

    fn below(&mut self, limit: u32) -> u32 {
        self.0.random_range(0..limit)
    }

    fn pick(&mut self, choices: &[u32]) -> u32 {
        *choices.choose(&mut self.0).unwrap()
    }

    /// Few, so that instructions depend on each other, and at the edges of what a window shares.
    fn register(&mut self) -> u32 {
        self.pick(&[0, 1, 2, 3, 8, 9, 15, 16, 22, 23, 24, 25, 31])
    }

    fn integer(&mut self) -> u32 {
        let near = self.pick(&[0, 0, 0, 32, 1 << 12, 1 << 16, 1 << 30, 1 << 31, 1 << 31]);
        match self.below(5) {
            0 => near,
            1 | 2 => near.wrapping_add(self.below(9)).wrapping_sub(4),
            3 => (self.0.random::<i32>() >> self.below(32)) as u32,
            _ => self.0.random(),
        }
    }

    /// Exponents at the ends of each format's range, and fractions that end in zeros or ones.
    fn float(&mut self, exponent_bits: u32, fraction_bits: u32) -> u64 {
        let (top, all) = ((1 << exponent_bits) - 1, (1u64 << fraction_bits) - 1);
        let one = top / 2;
        let corners = [0, 0, 0, top, top - 1, one / 2, one + one / 2, one + 31, one + 127, one - 126, 24];
        let exponent = match self.below(8) {
            0..3 => one - 4 + self.below(8),
            3 => self.below(top + 1),
            4 => one - 30 + self.below(60),
            _ => (self.pick(&corners) + self.pick(&[0, 1, 1, 1, 2])).saturating_sub(1).min(top),
        };
        let kept = if self.below(3) == 0 { 0 } else { self.below(fraction_bits + 1) };
        let (digits, rest) = (self.0.random::<u64>() & all, all >> kept);
        let fraction = [digits & !rest, digits & !rest, digits | rest, digits][self.below(4) as usize];
        u64::from(self.below(2) << exponent_bits | exponent) << fraction_bits | fraction
    }

    fn operand(&mut self) -> u32 {
        if self.0.random() { self.register() } else { immediate(self.integer() as i32) }
    }

    fn any_operands(&mut self, kind: u32, op3s: &[u32]) -> u32 {
        instruction(kind, self.pick(op3s), self.register(), self.register(), self.operand())
    }

    fn arithmetic(&mut self) -> u32 {
        match self.below(0x2D) {
            op3 @ ..0x28 => self.any_operands(ARITHMETIC, &[op3]),
            0x28 => instruction(ARITHMETIC, RDY, self.register(), 0, 0),
            0x29 => instruction(ARITHMETIC, WRY, 0, self.register(), self.operand()),
            0x2A => self.register() << 25 | NOP | self.integer() >> 10,
            _ => self.any_operands(ARITHMETIC, &[SUBCC]),
        }
    }

    fn offset(&mut self) -> u32 {
        self.below(8) * 8 + self.pick(&[0, 0, 0, 0, 0, 4, 4, 2, 6, 1, 7])
    }

    fn access(&mut self, op3s: &[u32], rd: u32) -> u32 {
        let offset = if self.0.random() { OFFSET } else { immediate(self.offset() as i32) };
        instruction(MEMORY, self.pick(op3s), rd, RECORD, offset)
    }

    /// `ahead` is the most words that it may skip.
    fn transfer(&mut self, index: u32, ahead: u32) -> u32 {
        let words = 1 + self.below(ahead);
        let target = immediate((4 * (index + words) + self.pick(&[0, 0, 0, 0, 0, 0, 1, 2])) as i32);
        match self.below(10) {
            0 => 1 << 30 | words,
            1 => instruction(ARITHMETIC, JMPL, self.register(), CASE, target),
            2 => instruction(ARITHMETIC, TICC, self.below(16), self.register(), self.operand()),
            _ => branch(2, self.below(32), words as i32),
        }
    }

    fn system(&mut self) -> u32 {
        let rd = self.register();
        // User data, supervisor data, and around the MMU.
        let space = self.pick(&[0xA, 0xB, 0x1C]) << 5;
        match self.below(16) {
            0..4 => self.any_operands(ARITHMETIC, &[SAVE, RESTORE]),
            4 => instruction(ARITHMETIC, self.pick(&[RDPSR, RDWIM, RDTBR]), rd, 0, 0),
            5 => instruction(ARITHMETIC, WRWIM, 0, rd, self.operand()),
            6 | 7 => instruction(ARITHMETIC, WRPSR, 0, STATUS, immediate(self.below(0x1000) as i32 & !0x38)),
            8..11 => instruction(MEMORY, ALTERNATE + self.pick(&ACCESSES), rd, RECORD, space | OFFSET),
            11 => instruction(MEMORY, ALTERNATE + self.pick(&ACCESSES), rd, RECORD, immediate(0)),
            12 | 13 => instruction(MEMORY, CASA, rd, RECORD, space | self.register()),
            14 => instruction(ARITHMETIC, self.pick(&[FLUSH, RETT]), 0, CASE, immediate(0)),
            _ => self.refused(),
        }
    }

    /// Illegal, or for the coprocessor.
    fn refused(&mut self) -> u32 {
        match self.below(3) {
            0 => branch(self.pick(&[0, 1, 3, 5, 7]), self.below(32), 1),
            1 => self.any_operands(ARITHMETIC, &[0x2C, 0x2D, 0x2E, 0x2F, 0x36, 0x37, 0x3E, 0x3F]),
            _ => {
                let any = 0x28 + self.below(0x18);
                let op3 = self.pick(&[0x08, 0x0B, 0x0C, 0x0E, 0x18, 0x1B, 0x1C, 0x1E, 0x22, any, any, any]);
                instruction(MEMORY, op3, self.register(), RECORD, immediate(0))
            }
        }
    }

    /// Mostly one that starts with a number of the format in the low two bits.
    fn float_register(&mut self, format: u32) -> u32 {
        match format & 3 {
            _ if self.below(20) == 0 => self.below(SPARE_DOUBLE),
            0 => INTEGERS + self.below(4),
            1 => SINGLES + self.below(8),
            _ => 2 * self.below(4),
        }
    }

    fn fpop(&mut self, opfs: &[u32]) -> u32 {
        let opf = self.pick(opfs);
        fpop(opf, self.float_register(result_format(opf)), self.float_register(opf), self.float_register(opf))
    }

    fn floating(&mut self, ahead: u32) -> u32 {
        let status = immediate(4 * (at::MORE_FSRS as i32 + self.below(3) as i32));
        let (single, double) = (self.float_register(1), self.float_register(2));
        match self.below(16) {
            0 => self.access(&[LDF, STF], single),
            1 => self.access(&[LDDF, STDF], double),
            2 | 3 => instruction(MEMORY, self.pick(&[LDFSR, STFSR, STFSR]), 0, RECORD, status),
            4 | 5 => branch(6, self.below(32), 1 + self.below(ahead) as i32),
            _ => self.fpop(&FPOPS),
        }
    }

    pub fn case(&mut self, family: Family) -> [u32; CASE_WORDS] {
        let (mut case, length) = ([0; CASE_WORDS], self.pick(&[1, 2, 3, 4, 6, 8, 10]));
        for index in 0..length {
            let (ahead, rd) = (length - index, self.register());
            case[index as usize] = match (family, self.below(12)) {
                (Family::Exceptions, 0) if self.below(4) == 0 => self.fpop(&[FADDQ]),
                (Family::Exceptions, 0..6) => self.fpop(&FPOPS) & !(31 << 25) | SPARE_DOUBLE << 25,
                (Family::Exceptions, 6..10) => self.fpop(&FPOPS),
                (Family::Exceptions, _) => branch(6, self.below(32), 1 + self.below(ahead) as i32),
                (Family::Float, _) | (Family::Mixed | Family::User, 0) => self.floating(ahead),
                (Family::Control, 0..5) | (Family::Mixed, 1) => self.transfer(index, ahead),
                (Family::Mixed, 2..5) | (Family::User, 1) => self.access(&ACCESSES, rd),
                (Family::Mixed, 5..10) | (Family::User, 2..7) => self.system(),
                (Family::User, 7..9) => self.any_operands(ARITHMETIC, &[WRPSR, WRTBR, RETT]),
                (Family::User, 9) => self.access(&[STDFQ], 0),
                _ => self.arithmetic(),
            };
        }
        if family == Family::Exceptions {
            // A branch that is never taken, for a deferred exception to trap at.
            case[length as usize] = branch(6, 0, 1);
        }
        case
    }

    fn fsr(&mut self, family: Family) -> u32 {
        let enables = if family == Family::Exceptions { TRAP_ENABLES } else { 0 };
        let any = self.0.random::<u32>() & (0xC000_0FFF | enables);
        // Rounding to nearest with "inexact" accrued is what the host computes itself.
        [any, any & !0x3FF, any & !0xC280_03FF | 0x20, any & !0xC000_0000 | 0x20][self.below(4) as usize]
    }

    pub fn record(&mut self, family: Family, case: u32) -> Record {
        let mut record = [0; at::END];
        for word in (at::DATA..at::PSR).chain(at::FLOATS..at::LOG) {
            record[word] = self.integer();
        }
        for pair in record[at::FLOATS..][..SINGLES as usize].chunks_mut(2) {
            let double = self.float(11, 52);
            pair.copy_from_slice(&[(double >> 32) as u32, double as u32]);
        }
        (SINGLES..INTEGERS).for_each(|n| record[at::FLOATS + n as usize] = self.float(8, 23) as u32);
        (at::FSR..at::FLOATS).for_each(|word| record[word] = self.fsr(family));

        let (fpu, supervisor, was_supervisor, traps) = (0x1000, 0x80, 0x40, 0x20);
        let lacking = match family {
            Family::User => was_supervisor | self.pick(&[0, fpu]),
            Family::Mixed => self.pick(&[0, 0, 0, 0, fpu, was_supervisor]),
            _ => 0,
        };
        let psr = self.0.random::<u32>() & 0x00F0_0F07 | (fpu | supervisor | was_supervisor) & !lacking;
        let windows = self.pick(&[7, 7, 7, 31]);
        record[at::PSR] = psr;
        record[at::GLOBALS + STATUS as usize] = self.0.random::<u32>() & (0xFFFF_FFC0 | windows) | traps;
        record[at::GLOBALS + OFFSET as usize] = self.offset();
        record[at::WIM] = self.0.random::<u32>() & self.0.random::<u32>() & !(1 << ((psr + 1) % 8));
        // A quotient fits only if Y is small.
        record[at::Y] = [0, !0, self.integer(), self.integer()][self.below(4) as usize];
        // WRTBR leaves the trap type alone, but not in QEMU. This is the one that ended the round before.
        record[at::TBR] = TABLES + 0x1000 * self.below(2) + 0x20;
        record[at::CASE] = case;
        record
    }
}
