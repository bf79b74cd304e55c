//! Where QEMU 7.2 is not a LEON3.

use flatsat_sparc::{Cpu, NoDevices, State, trap};

use super::cases::{SPARE_DOUBLE, TRAP_ENABLES, result_format};
use super::harness::{Record, at};
use crate::assemble::*;

const INEXACT: u32 = 1;
const UNDERFLOW: u32 = 4;
const QUEUE: u32 = 1 << 13;
const VERSION: u32 = 7 << 17;
const PRIVILEGE_FIRST: &str = "V8 ranks a privileged instruction above an illegal one and a disabled unit";
const WRITES_DESPITE_TRAP: &str = "QEMU writes the double result of an FPop that traps";

/// Why QEMU's result for the instruction at the PC does not count, if it does not.
pub fn excuse(cpu: &mut Cpu, earlier: &[u32], word: u32) -> Option<&'static str> {
    let (rd, op3, opf) = (word >> 25 & 31, word >> 19 & 63, word >> 5 & 511);
    let previous = earlier.last().copied().unwrap_or(NOP);
    // A Bicc's or FBfcc's annul bit and condition.
    let branch = |word: u32| (word & 0xC0C0_0000 == 2 << 22).then_some((word >> 29 != 0, word >> 25 & 15));
    let follows_jump = previous & 0xC1F8_0000 == instruction(ARITHMETIC, JMPL, 0, 0, 0);
    match (branch(previous), branch(word)) {
        (Some((false, 1..=7 | 9..)), Some(_)) => {
            return Some("V8 leaves a branch undefined in a conditional branch's delay slot");
        }
        (_, Some((_, 0) | (true, 1..=7 | 9..))) if follows_jump => {
            return Some("QEMU loses the nPC at a branch that annuls, or is never taken, after JMPL");
        }
        _ => {}
    }
    let register = |shift: u32| cpu.state.register((word >> shift & 31) as usize);
    let has_immediate = word & 1 << 13 != 0;
    let address = register(14).wrapping_add(if has_immediate { word } else { register(0) });
    let (is_user, lacks_fpu) = (cpu.state.psr() & 0x80 == 0, cpu.state.psr() & 0x1000 == 0);
    let is_odd_pair = matches!(op3 & 15, LDD | STD) && rd % 2 == 1;
    Some(match (word >> 30, op3) {
        (ARITHMETIC, 0x34 | 0x35) if FPOPS[3..].contains(&opf) => return excuse_fpop(cpu, word, opf),
        (ARITHMETIC, JMPL) if address % 4 != 0 && rd != 0 => "QEMU writes rd before an unaligned JMPL traps",
        (ARITHMETIC, RETT) if follows_jump || branch(previous).is_some() => {
            "QEMU sets the nPC before a RETT in a delay slot traps"
        }
        (ARITHMETIC, TICC) if !has_immediate && word >> 14 & 31 != 0 && word & 31 != 0 => {
            "QEMU writes the sum of Ticc's two registers to the first"
        }
        (ARITHMETIC, 0x18 | 0x1C) if carry_is_known_clear(earlier) => {
            "after logic, multiplication or division, QEMU's ADDXcc and SUBXcc set the flags as those do"
        }
        (MEMORY, 0x22) => "QEMU takes this illegal instruction for a floating-point one",
        (MEMORY, LDDF | STDF) if address % 8 == 4 => "QEMU lets LDDF and STDF be aligned to four bytes only",
        (MEMORY, 0x10..0x20 | CASA) if is_user && (has_immediate || is_odd_pair) => PRIVILEGE_FIRST,
        (MEMORY, STDCQ) if is_user => PRIVILEGE_FIRST,
        (MEMORY, STDFQ) if is_user && lacks_fpu => PRIVILEGE_FIRST,
        (MEMORY, 0x10..0x20) if is_user && opf == 0xA => {
            "QEMU opens the user data space to every instruction in user mode, and a LEON3 only to CASA"
        }
        _ => return None,
    })
}

/// Whether the latest instruction that set the flags always clears the carry.
fn carry_is_known_clear(earlier: &[u32]) -> bool {
    let mut op3s = earlier.iter().filter(|&word| word >> 30 == ARITHMETIC).map(|word| word >> 19 & 63);
    let latest = op3s.rfind(|op3| matches!(op3, 0x10..=0x18 | 0x1A..=0x1C | 0x1E..=0x24));
    matches!(latest, Some(0x11..=0x13 | 0x15..=0x17 | 0x1A | 0x1B | 0x1E | 0x1F))
}

fn excuse_fpop(cpu: &mut Cpu, word: u32, opf: u32) -> Option<&'static str> {
    let [first, second] = [word >> 14, word].map(|register| value(&cpu.state, opf & 3, register));
    let (first_is_nan, second_is_nan) = (first.is_nan(), second.is_nan());
    let is_signalling = second_is_nan && cpu.state.float(word as u8 % 32) & 1 << 22 == 0;
    let writes_double = result_format(opf) == 2 && opf & 0x1F0 != 0x50;
    let fsr = cpu.state.fsr();
    let (traps, untrapped) = (after(cpu, fsr).fsr() & QUEUE != 0, after(cpu, fsr & !TRAP_ENABLES));
    let least_normal = if writes_double { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() };
    let result = value(&untrapped, result_format(opf), word >> 25);
    Some(match opf {
        0x41..=0x4E | 0x69 if first_is_nan && second_is_nan => {
            "of two NaNs QEMU takes the x87's choice, and V8 a signalling one, or else the second"
        }
        0xD1 | 0xD2 if second_is_nan && second.is_sign_negative() => {
            "QEMU converts a negative NaN to the largest integer, and V8 to the least"
        }
        0xC9 if is_signalling => "QEMU reports FsTOd of a signalling NaN only at the next FPop",
        _ if untrapped.fsr() & UNDERFLOW != 0 && result.abs() == least_normal => {
            "QEMU detects tininess after rounding, and V8 before"
        }
        _ if !traps => return None,
        _ if writes_double && word >> 25 & 31 != SPARE_DOUBLE => WRITES_DESPITE_TRAP,
        _ if untrapped.fsr() & 31 == 0 => {
            "with its trap enabled, a tiny result underflows even if it is exact, but not in QEMU"
        }
        _ => return None,
    })
}

/// Tries the next instruction with this FSR, and takes it back.
fn after(cpu: &mut Cpu, fsr: u32) -> State {
    let before = cpu.state.clone();
    cpu.state.set_fsr(fsr);
    cpu.run(before.cycles + 1, &mut NoDevices);
    std::mem::replace(&mut cpu.state, before)
}

/// Of the register in the low five bits. Only format 2 is a double.
fn value(state: &State, format: u32, register: u32) -> f64 {
    let float = |register: u32| state.float(register as u8 % 32);
    let single = f32::from_bits(float(register));
    match format {
        2 => f64::from_bits(u64::from(float(register & !1)) << 32 | u64::from(float(register | 1))),
        _ => f64::from(single).copysign(if single.is_sign_negative() { -1.0 } else { 1.0 }),
    }
}

/// Clears the bits of a finished record that QEMU is not asked about.
pub fn mask(mut record: Record) -> Record {
    // Each FPU has its own version, and QEMU's traps at once, without a queue.
    record[at::FSR..at::FLOATS].iter_mut().for_each(|fsr| *fsr &= !VERSION);
    let (registers, log) = record.split_at_mut(at::LOG);
    for [tbr, .., fsr] in log.as_chunks_mut::<4>().0 {
        if (*tbr >> 4) as u8 == trap::FP_EXCEPTION {
            // See `WRITES_DESPITE_TRAP`.
            registers[at::FLOATS + SPARE_DOUBLE as usize..][..2].fill(0);
            // With a trap, V8 has `cexc` show only the exception that trapped, and QEMU shows all. For
            // an unimplemented FPop, V8 leaves `cexc` alone, and QEMU clears it.
            let enabled = *fsr & *fsr >> 23 & 31;
            let trapped = if enabled == INEXACT { enabled } else { enabled & !INEXACT };
            *fsr = *fsr & !(VERSION | QUEUE | 31) | if *fsr >> 14 & 7 == 1 { trapped } else { 0 };
        }
    }
    record
}
