//! The integer condition codes, kept as three words: they are those of subtracting the second from
//! the first, with the bits of the third inverted. Comparisons and logic leave the third zero, so a
//! branch after them is one host comparison, and no flag is ever computed.

use crate::machine::Machine;
use crate::state::{Cell, WINDOWS, psr};
use crate::word::{Alu, Bits, Word};

/// Which of N, Z, V and C (bits 3 to 0) the third word is known not to invert.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Known {
    #[default]
    Nothing,
    SignAndZero,
    All,
}

#[inline(always)]
pub fn nzvc<T: Bits>([a, b, inverted]: [Word<T>; 3]) -> Word<T> {
    let difference = a - b;
    let overflow = ((a ^ b) & (a ^ difference)) >> 31;
    ((difference >> 31) << 3 | a.equals(b) << 2 | overflow << 1 | a.below(b)) ^ inverted
}

pub fn compose_psr<T: Bits>(stored: Word<T>, flags: [Word<T>; 3], cwp: Word<T>) -> Word<T> {
    stored | nzvc(flags) << 20 | cwp | psr::LEON3
}

pub fn decompose_psr<T: Bits>(value: Word<T>) -> [(Cell, Word<T>); 5] {
    let [a, b, inverted] = Cell::FLAGS;
    // 1 - 0 sets no flag.
    [
        (Cell::PSR, value & psr::STORED),
        (a, 1.into()),
        (b, 0.into()),
        (inverted, value >> 20 & 15),
        (Cell::CWP, value & (WINDOWS - 1)),
    ]
}

#[inline(always)]
pub fn get<M: Machine>(m: &mut M) -> [Word<M::Bits>; 3] {
    let [a, b, inverted] = Cell::FLAGS;
    [m.get(a), m.get(b), m.get(inverted)]
}

#[inline(always)]
fn set<M: Machine>(m: &mut M, words: [Word<M::Bits>; 3], known: Known) {
    m.set(Cell::FLAGS[0], words[0]);
    m.set(Cell::FLAGS[1], words[1]);
    m.set(Cell::FLAGS[2], words[2]);
    m.know_flags(known);
}

#[inline(always)]
pub fn set_compared<M: Machine>(m: &mut M, a: Word<M::Bits>, b: Word<M::Bits>) {
    set(m, [a, b, 0.into()], Known::All);
}

/// `overflow` and `carry` are 0 or 1.
#[inline(always)]
pub fn set_result<M: Machine>(
    m: &mut M,
    result: Word<M::Bits>,
    overflow: Word<M::Bits>,
    carry: Word<M::Bits>,
) {
    set(m, [result, 0.into(), overflow << 1 | carry], Known::SignAndZero);
}

#[inline(always)]
pub fn carry<M: Machine>(m: &mut M) -> Word<M::Bits> {
    let [a, b, inverted] = get(m);
    a.below(b) ^ (inverted & 1)
}

/// For each of a branch's conditions, a bit for each value of NZVC under which it holds.
const TRUTH: [u16; 16] = {
    let (n, z, v, c) = (0xFF00, 0xF0F0, 0xCCCC, 0xAAAA);
    let [never, equal, less_or_equal, less, not_above] = [0, z, z | (n ^ v), n ^ v, c | z];
    [
        never,
        equal,
        less_or_equal,
        less,
        not_above,
        c,
        n,
        v,
        !never,
        !equal,
        !less_or_equal,
        !less,
        !not_above,
        !c,
        !n,
        !v,
    ]
};

/// 1 if the condition of a Bicc or Ticc holds.
#[inline(always)]
pub fn holds<M: Machine>(m: &mut M, condition: u8) -> Word<M::Bits> {
    let condition = condition & 15;
    let ([a, b, inverted], known) = (get(m), m.known_flags());
    match (condition, known) {
        (_, Known::Nothing) => {}
        (1, _) => return a.equals(b),
        (9, _) => return a.differs(b),
        (6, _) => return (a - b).alu(Alu::Less, 0),
        (14, _) => return (a - b).alu(Alu::NotLess, 0),
        (2, Known::All) => return b.alu(Alu::NotLess, a),
        (10, Known::All) => return b.alu(Alu::Less, a),
        (3, Known::All) => return a.alu(Alu::Less, b),
        (11, Known::All) => return a.alu(Alu::NotLess, b),
        (4, Known::All) => return b.alu(Alu::NotBelow, a),
        (12, Known::All) => return b.below(a),
        (5, Known::All) => return a.below(b),
        (13, Known::All) => return a.alu(Alu::NotBelow, b),
        _ => {}
    }
    Word::from(u32::from(TRUTH[usize::from(condition)])) >> nzvc([a, b, inverted]) & 1
}
