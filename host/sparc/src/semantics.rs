//! What each integer instruction means, for the interpreter and the translator alike.

use crate::decode::{Instruction, Op};
use crate::flags::{self, Known};
use crate::machine::{Flow, Machine, Size};
use crate::state::{Cell, WINDOWS, psr};
use crate::word::{Bits, Word};
use crate::{fpu, trap};

pub type W<M> = Word<<M as Machine>::Bits>;
pub type Outcome<M, T = ()> = Result<T, <M as Machine>::Stop>;

#[inline(always)]
pub fn require<M: Machine>(m: &mut M, condition: W<M>, trap: u8) -> Outcome<M> {
    m.require(condition, u32::from(trap).into())
}

#[inline(always)]
pub fn require_supervisor<M: Machine>(m: &mut M) -> Outcome<M> {
    let status = m.get(Cell::PSR);
    require(m, status & psr::S, trap::PRIVILEGED)
}

#[inline(always)]
pub fn execute<M: Machine>(m: &mut M, instruction: Instruction, pc: u32) -> Outcome<M, Flow<M::Bits>> {
    use Op::*;
    let Instruction { op, rd, rs1, rs2, immediate } = instruction;
    let (a, b) = (m.register(rs1), m.register(rs2) + immediate);
    let (none, annul) = (W::<M>::from(0), rd & 16 != 0);
    let result = match op {
        Add => a + b,
        Sub => a - b,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        AndN => a & !b,
        OrN => a | !b,
        XNor => a ^ !b,
        Sll => a << b,
        Srl => a >> b,
        Sra => a.shift_signed(b),
        AddX => a + b + flags::carry(m),
        SubX => a - b - flags::carry(m),
        AndCc => tested(m, a & b),
        OrCc => tested(m, a | b),
        XorCc => tested(m, a ^ b),
        AndNCc => tested(m, a & !b),
        OrNCc => tested(m, a | !b),
        XNorCc => tested(m, a ^ !b),
        SubCc => {
            flags::set_compared(m, a, b);
            a - b
        }
        AddCc => Sum::of(a, b, none).set(m),
        AddXCc => Sum::of(a, b, flags::carry(m)).set(m),
        SubXCc => Sum::difference(a, b, flags::carry(m)).set(m),
        TAddCc | TAddCcTv => tagged(m, Sum::of(a, b, none), a | b, op == TAddCcTv)?,
        TSubCc | TSubCcTv => tagged(m, Sum::difference(a, b, none), a | b, op == TSubCcTv)?,
        MulSCc => multiply_step(m, a, b),
        UMul | SMul => multiply(m, op == SMul, a, b),
        UMulCc | SMulCc => {
            let product = multiply(m, op == SMulCc, a, b);
            tested(m, product)
        }
        UDiv | SDiv => divide(m, op == SDiv, a, b)?.result,
        UDivCc | SDivCc => divide(m, op == SDivCc, a, b)?.set(m),
        Save | Restore => {
            let window = turn_window(m, op == Save)?;
            m.turn_to(window, op == Save);
            a + b
        }

        Ld => m.load(Size::Word, a + b)?[0],
        Ldub => m.load(Size::Byte, a + b)?[0],
        Lduh => m.load(Size::Half, a + b)?[0],
        Ldsb => (m.load(Size::Byte, a + b)?[0] << 24).shift_signed(24),
        Ldsh => (m.load(Size::Half, a + b)?[0] << 16).shift_signed(16),
        Ldd => {
            let [high, low] = m.load(Size::Double, a + b)?;
            m.set_register(rd | 1, low);
            high
        }
        Ldstub => exchange(m, Size::Byte, a + b, 0xFF.into())?,
        Swap => {
            let new = m.register(rd);
            exchange(m, Size::Word, a + b, new)?
        }
        St => return store(m, Size::Word, a + b, rd),
        Stb => return store(m, Size::Byte, a + b, rd),
        Sth => return store(m, Size::Half, a + b, rd),
        Std => return store(m, Size::Double, a + b, rd),

        Branch => return Ok(Flow::Branch { taken: flags::holds(m, rd), target: immediate, annul }),
        BranchAlways => return Ok(if annul { Flow::Skip(immediate) } else { Flow::Jump(immediate.into()) }),
        Call => {
            m.set_register(15, pc.into());
            return Ok(Flow::Jump(immediate.into()));
        }
        Jmpl => {
            let target = a + b;
            require_aligned(m, target)?;
            m.set_register(rd, pc.into());
            return Ok(Flow::Jump(target));
        }
        Rett => return return_from_trap(m, a + b),
        Ticc => {
            let taken = flags::holds(m, rd);
            m.require(taken.equals(0), (a + b) & 0x7F | u32::from(trap::SOFTWARE))?;
            return Ok(Flow::Next);
        }

        RdY => m.get(Cell::Y),
        RdPsr | RdWim | RdTbr => read_privileged(m, op)?,
        WrY => {
            m.set(Cell::Y, a ^ b);
            return Ok(Flow::Next);
        }
        WrPsr | WrWim | WrTbr => return write_privileged(m, op, a ^ b).map(|()| Flow::Next),

        Undecoded | System => return m.assume(none).map(|()| Flow::Next),
        _ => return fpu::execute(m, instruction, a + b),
    };
    m.set_register(rd, result);
    Ok(Flow::Next)
}

/// Sets the flags as logic does.
#[inline(always)]
fn tested<M: Machine>(m: &mut M, result: W<M>) -> W<M> {
    flags::set_compared(m, result, 0.into());
    result
}

/// A result with its V and C.
struct Sum<T> {
    result: Word<T>,
    overflow: Word<T>,
    carry: Word<T>,
}

impl<T: Bits> Sum<T> {
    #[inline(always)]
    fn of(a: Word<T>, b: Word<T>, carry: Word<T>) -> Self {
        let (plain, result) = (a + b, a + b + carry);
        Self {
            result,
            overflow: ((a ^ result) & (b ^ result)) >> 31,
            carry: plain.below(a) | carry & result.equals(0),
        }
    }

    #[inline(always)]
    fn difference(a: Word<T>, b: Word<T>, borrow: Word<T>) -> Self {
        let result = a - b - borrow;
        Self { result, overflow: ((a ^ b) & (a ^ result)) >> 31, carry: a.below(b) | borrow & a.equals(b) }
    }

    #[inline(always)]
    fn set(self, m: &mut impl Machine<Bits = T>) -> Word<T> {
        flags::set_result(m, self.result, self.overflow, self.carry);
        self.result
    }
}

#[inline(always)]
fn tagged<M: Machine>(m: &mut M, sum: Sum<M::Bits>, tags: W<M>, traps: bool) -> Outcome<M, W<M>> {
    let overflow = sum.overflow | (tags & 3).differs(0);
    if traps {
        require(m, overflow.equals(0), trap::TAG_OVERFLOW)?;
    }
    Ok(Sum { overflow, ..sum }.set(m))
}

#[inline(always)]
fn multiply_step<M: Machine>(m: &mut M, a: W<M>, b: W<M>) -> W<M> {
    const LESS: u8 = 3;
    let (sign, y) = (flags::holds(m, LESS), m.get(Cell::Y));
    m.set(Cell::Y, a << 31 | y >> 1);
    Sum::of(sign << 31 | a >> 1, (y & 1) * b, 0.into()).set(m)
}

#[inline(always)]
fn multiply<M: Machine>(m: &mut M, signed: bool, a: W<M>, b: W<M>) -> W<M> {
    let [high, low] = Bits::product(signed, a.0, b.0);
    m.set(Cell::Y, Word(high));
    Word(low)
}

/// A quotient that does not fit gives the nearest that does.
#[inline(always)]
fn divide<M: Machine>(m: &mut M, signed: bool, a: W<M>, b: W<M>) -> Outcome<M, Sum<M::Bits>> {
    require(m, b, trap::DIVISION_BY_ZERO)?;
    let y = m.get(Cell::Y);
    // -2^63 / -1 would trap on the host. With this Y every quotient overflows, whatever the last bit.
    let a = if signed { a | m.seldom(y.equals(1 << 31))? } else { a };
    let [high, low] = Bits::quotient(signed, [y.0, a.0], b.0);
    let (high, low) = (Word(high), Word(low));
    let (overflow, nearest) = match signed {
        true => (high.differs(low.shift_signed(31)), high.shift_signed(31) ^ 0x7FFF_FFFF),
        false => (high.differs(0), u32::MAX.into()),
    };
    let overflow = m.seldom(overflow)?;
    Ok(Sum { result: overflow.select(nearest, low), overflow, carry: 0.into() })
}

#[inline(always)]
fn store<M: Machine>(m: &mut M, size: Size, address: W<M>, rd: u8) -> Outcome<M, Flow<M::Bits>> {
    let value = [m.register(rd), if size == Size::Double { m.register(rd | 1) } else { 0.into() }];
    m.store(size, address, value).map(|()| Flow::Next)
}

#[inline(always)]
fn exchange<M: Machine>(m: &mut M, size: Size, address: W<M>, new: W<M>) -> Outcome<M, W<M>> {
    let [old, _] = m.load(size, address)?;
    m.store(size, address, [new, 0.into()]).map(|()| old)
}

#[inline(always)]
fn require_aligned<M: Machine>(m: &mut M, target: W<M>) -> Outcome<M> {
    require(m, (target & 3).equals(0), trap::UNALIGNED)
}

/// The next or the previous window, unless that is the invalid one.
#[inline(always)]
fn turn_window<M: Machine>(m: &mut M, is_save: bool) -> Outcome<M, W<M>> {
    let (step, trap) =
        if is_save { (WINDOWS - 1, trap::WINDOW_OVERFLOW) } else { (1, trap::WINDOW_UNDERFLOW) };
    let (window, invalid) = ((m.get(Cell::CWP) + step) & (WINDOWS - 1), m.get(Cell::WIM));
    require(m, (invalid >> window & 1).equals(0), trap).map(|()| window)
}

#[inline(always)]
fn return_from_trap<M: Machine>(m: &mut M, target: W<M>) -> Outcome<M, Flow<M::Bits>> {
    require_supervisor(m)?;
    let status = m.get(Cell::PSR);
    require(m, (status & psr::ET).equals(0), trap::ILLEGAL)?;
    let window = turn_window(m, false)?;
    require_aligned(m, target)?;
    m.may_unmask()?;
    m.set(Cell::PSR, status & !psr::S | (status & psr::PS) << 1 | psr::ET);
    m.turn_to(window, false);
    Ok(Flow::Jump(target))
}

#[inline(always)]
fn read_privileged<M: Machine>(m: &mut M, op: Op) -> Outcome<M, W<M>> {
    require_supervisor(m)?;
    Ok(match op {
        Op::RdPsr => flags::compose_psr(m.get(Cell::PSR), flags::get(m), m.get(Cell::CWP)),
        Op::RdWim => m.get(Cell::WIM),
        _ => m.get(Cell::TBR),
    })
}

/// These take effect at once; the architecture allows up to three instructions.
#[inline(always)]
fn write_privileged<M: Machine>(m: &mut M, op: Op, value: W<M>) -> Outcome<M> {
    require_supervisor(m)?;
    match op {
        Op::WrPsr => {
            require(m, (value & 31).below(WINDOWS), trap::ILLEGAL)?;
            m.may_unmask()?;
            for (cell, word) in flags::decompose_psr(value) {
                m.set(cell, word);
            }
            m.know_flags(Known::Nothing);
        }
        Op::WrWim => m.set(Cell::WIM, value & ((1 << WINDOWS) - 1)),
        _ => {
            let old = m.get(Cell::TBR);
            m.set(Cell::TBR, value & !0xFFF | old & 0xFF0);
        }
    }
    Ok(())
}
