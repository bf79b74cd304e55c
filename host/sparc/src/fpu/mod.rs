//! The floating-point unit.
//!
//! In the common case an FPop can raise nothing but "inexact", and the FSR has accrued that already.
//! Then the host computes it, and its operands are kept in case the program asks for `cexc`. All
//! else is done in [`soft`].

mod operation;
mod soft;

pub use operation::{Format, Kind, Operation};

use crate::decode::{Instruction, Op};
use crate::machine::{Fact, Flow, Machine, Size};
use crate::semantics::{Outcome, W, require};
use crate::state::{Cell, State, psr};
use crate::trap;
use crate::word::{Bits, Pair, Word, join, split};
use soft::{INEXACT, OVERFLOW, Rounding, TINY, UNDERFLOW};

const ROUNDING_AT: u32 = 30;
const ENABLES_AT: u32 = 23;
const FTT_AT: u32 = 14;
const FTT: u32 = 7 << FTT_AT;
const QNE: u32 = 1 << 13;
const FCC_AT: u32 = 10;
const AEXC_AT: u32 = 5;
const CEXC: u32 = 31;
/// Rounding, trap enables, `fcc`, `aexc` and `cexc`.
const LOADABLE: u32 = 0xCF80_0FFF;

/// An exception is deferred: the next floating-point instruction traps, and the handler must empty
/// the queue before any FPop.
#[derive(Clone, Copy)]
pub enum Mode {
    Executing,
    Pending,
    Excepted,
}

/// The FSR's `ftt`.
#[derive(Clone, Copy)]
pub enum Exception {
    Ieee = 1,
    Unimplemented = 3,
    Sequence = 4,
}

/// For each condition of FBfcc, a bit for each `fcc` (=, <, >, unordered) under which it holds.
const TRUTH: [u32; 16] = [0, 14, 6, 10, 2, 12, 4, 8, 15, 1, 9, 5, 13, 3, 11, 7];

#[inline(always)]
fn read<M: Machine>(m: &mut M, format: Format, register: u8) -> Pair<M::Bits> {
    match format {
        Format::Double => [m.get(Cell::float(register & !1)), m.get(Cell::float(register | 1))],
        _ => [m.get(Cell::float(register)), 0.into()],
    }
}

#[inline(always)]
fn write<M: Machine>(m: &mut M, format: Format, register: u8, value: Pair<M::Bits>) {
    let first = if format == Format::Double { register & !1 } else { register };
    keep(m, format, [Cell::float(first), Cell::float(register | 1)], value);
}

#[inline(always)]
fn keep<M: Machine>(m: &mut M, format: Format, cells: [Cell; 2], [high, low]: Pair<M::Bits>) {
    m.set(cells[0], high);
    if format == Format::Double {
        m.set(cells[1], low);
    }
}

#[inline(always)]
fn write_result<M: Machine>(m: &mut M, operation: Operation, rd: u8, result: Pair<M::Bits>) {
    if let Kind::Compare { .. } = operation.kind {
        let fsr = m.get(Cell::FSR);
        m.set(Cell::FSR, fsr & !(3 << FCC_AT) | result[0] << FCC_AT);
    } else {
        write(m, operation.to, rd, result);
    }
}

/// Any floating-point instruction that has an [`Op`] of its own, in the common case.
#[inline(always)]
pub fn execute<M: Machine>(m: &mut M, instruction: Instruction, address: W<M>) -> Outcome<M, Flow<M::Bits>> {
    if m.must_check(Fact::FpuIsReady) {
        let (status, mode) = (m.get(Cell::PSR), m.get(Cell::FPU_MODE));
        require(m, status & psr::EF, trap::FP_DISABLED)?;
        m.assume(mode.equals(Mode::Executing as u32))?;
    }
    execute_ready(m, instruction, address)
}

#[inline(always)]
pub fn execute_ready<M: Machine>(
    m: &mut M,
    instruction: Instruction,
    address: W<M>,
) -> Outcome<M, Flow<M::Bits>> {
    let Instruction { op, rd, rs2, immediate: target, .. } = instruction;
    let (format, size) = match op {
        Op::Lddf | Op::Stdf => (Format::Double, Size::Double),
        _ => (Format::Single, Size::Word),
    };
    match op {
        Op::Ldf | Op::Lddf => {
            let value = m.load(size, address)?;
            write(m, format, rd, value);
        }
        Op::Stf | Op::Stdf => {
            let value = read(m, format, rd);
            m.store(size, address, value)?;
        }
        Op::FBranch if rd == 16 | 8 => return Ok(Flow::Skip(target)),
        Op::FBranch => {
            let taken = W::<M>::from(TRUTH[usize::from(rd & 15)]) >> (m.get(Cell::FSR) >> FCC_AT & 3) & 1;
            return Ok(Flow::Branch { taken, target, annul: rd & 16 != 0 });
        }
        _ => {
            if let Some(operation) = Operation::of(op) {
                compute(m, operation, instruction)?;
            } else {
                let (value, sign) = (m.get(Cell::float(rs2)), 1 << 31);
                let moved = if op == Op::FAbss {
                    value & !sign
                } else {
                    value ^ if op == Op::FNegs { sign } else { 0 }
                };
                m.set(Cell::float(rd), moved);
            }
            m.set(Cell::LAST_FPOP, (op as u32).into());
        }
    }
    Ok(Flow::Next)
}

#[inline(always)]
fn compute<M: Machine>(
    m: &mut M,
    operation: Operation,
    Instruction { rd, rs1, rs2, .. }: Instruction,
) -> Outcome<M> {
    let Operation { kind, from, to } = operation;
    let b = read(m, from, rs2);
    let a = if operation.is_unary() { b } else { read(m, from, rs1) };
    let is_exact = operation.is_exact();
    if !is_exact && m.must_check(Fact::FpuIsPlain) {
        let (fsr, accrued) = (m.get(Cell::FSR), INEXACT << AEXC_AT);
        m.assume((fsr & (3 << ROUNDING_AT | (INEXACT | UNDERFLOW) << ENABLES_AT | accrued)).equals(accrued))?;
    }
    let [high, low] = Bits::float(operation, [a[0].0, a[1].0], [b[0].0, b[1].0]);
    let result = [Word(high), Word(low)];
    // An exponent, as it stands in the high word once the sign is shifted out.
    let exponent = |format, biased: u32| biased << if format == Format::Double { 21 } else { 24 };
    let (size, infinite) = (result[0] << 1, exponent(to, !0));
    let is_zero = |[high, low]: Pair<M::Bits>| (high << 1 | low).equals(0);
    m.assume(match kind {
        Kind::Compare { .. } => result[0].differs(3),
        Kind::Convert if to == Format::Integer => {
            (b[0] << 1).below(exponent(from, 31 + if from == Format::Double { 1023 } else { 127 }))
        }
        // None of these can be both tiny and inexact.
        _ if is_exact || from == Format::Integer => size.below(infinite),
        Kind::Add | Kind::Subtract | Kind::Root => size.below(infinite),
        _ => {
            let is_normal = (size - exponent(to, 2)).below(infinite - exponent(to, 2));
            is_normal
                | size.below(infinite)
                    & if kind == Kind::Multiply { is_zero(a) | is_zero(b) } else { is_zero(a) }
        }
    })?;
    write_result(m, operation, rd, result);
    if !is_exact {
        if !operation.is_unary() {
            keep(m, from, Cell::LAST_OPERANDS[0], a);
        }
        keep(m, from, Cell::LAST_OPERANDS[1], b);
    }
    Ok(())
}

/// The FSR with the latest FPop's `cexc`.
pub fn fsr(state: &State) -> u32 {
    let op = Op::numbered(state[Cell::LAST_FPOP] as u8);
    if op == Op::Undecoded {
        return state[Cell::FSR];
    }
    let [a, b] = Cell::LAST_OPERANDS.map(|cells| join(cells.map(|cell| state[cell])));
    let rounds = Operation::of(op).filter(|operation| !operation.is_exact());
    let flags = rounds.map_or(0, |operation| soft::compute(operation, Rounding::Nearest, a, b).1);
    state[Cell::FSR] & !(FTT | CEXC) | flags & INEXACT
}

fn replace_fsr(state: &mut State, mask: u32, bits: u32) {
    state[Cell::FSR] = fsr(state) & !mask | bits;
    state[Cell::LAST_FPOP] = Op::Undecoded as u32;
}

pub fn load_fsr(state: &mut State, value: u32) {
    replace_fsr(state, LOADABLE, value & LOADABLE);
}

/// What follows STFSR.
pub fn clear_trap_type(state: &mut State) {
    replace_fsr(state, FTT, 0);
}

/// Checks that a floating-point instruction may run, and gives the trap if not. While the queue
/// holds an exception, only stores may.
pub fn admit(state: &mut State, is_store: bool) -> Result<(), u8> {
    const PENDING: u32 = Mode::Pending as u32;
    const EXCEPTED: u32 = Mode::Excepted as u32;
    match state[Cell::FPU_MODE] {
        _ if state[Cell::PSR] & psr::EF == 0 => return Err(trap::FP_DISABLED),
        PENDING => state[Cell::FPU_MODE] = EXCEPTED,
        EXCEPTED if !is_store => replace_fsr(state, FTT, (Exception::Sequence as u32) << FTT_AT),
        _ => return Ok(()),
    }
    Err(trap::FP_EXCEPTION)
}

/// Queues the FPop at `pc`, for the next floating-point instruction to trap on.
pub fn defer(state: &mut State, exception: Exception, pc: u32, word: u32) {
    replace_fsr(state, FTT, (exception as u32) << FTT_AT | QNE);
    (state.fp_queue, state[Cell::FPU_MODE]) = ([pc, word], Mode::Pending as u32);
}

/// The queue's entry for STDFQ, or the trap for an empty queue.
pub fn queued(state: &mut State) -> Result<[u32; 2], u8> {
    if state[Cell::FSR] & QNE == 0 {
        replace_fsr(state, FTT, (Exception::Sequence as u32) << FTT_AT);
        return Err(trap::FP_EXCEPTION);
    }
    Ok(state.fp_queue)
}

pub fn empty_queue(state: &mut State) {
    replace_fsr(state, QNE, 0);
    state[Cell::FPU_MODE] = Mode::Executing as u32;
}

/// An FPop in full. Returns whether it raised an enabled exception, and so changed only `cexc`.
pub fn compute_in_full<M: Machine<Bits = u32> + AsMut<State>>(
    m: &mut M,
    operation: Operation,
    instruction: Instruction,
) -> bool {
    let [a, b] = [instruction.rs1, instruction.rs2]
        .map(|register| join(read(m, operation.from, register).map(|word| word.0)));
    let fsr = m.as_mut()[Cell::FSR];
    let rounding =
        [Rounding::Nearest, Rounding::Zero, Rounding::Up, Rounding::Down][(fsr >> ROUNDING_AT) as usize];
    let ((result, flags), enabled) = (soft::compute(operation, rounding, a, b), fsr >> ENABLES_AT & CEXC);
    let flags = flags & CEXC | if flags & TINY != 0 { enabled & UNDERFLOW } else { 0 };
    let trapping = flags & enabled;
    // An overflow or underflow that traps is not also inexact.
    let current = if trapping & (OVERFLOW | UNDERFLOW) != 0 {
        trapping & !INEXACT
    } else if trapping != 0 {
        trapping
    } else {
        flags
    };
    let accrued = if trapping == 0 { flags << AEXC_AT } else { 0 };
    m.set(Cell::FSR, Word(fsr & !(FTT | CEXC) | current | accrued));
    m.set(Cell::LAST_FPOP, Word(Op::Undecoded as u32));
    if trapping == 0 {
        write_result(m, operation, instruction.rd, split(result).map(Word));
    }
    trapping != 0
}
