//! IEEE 754 arithmetic in integers, with SPARC's choices: its NaNs, and tininess before rounding.

use super::operation::{Format, Kind, Operation};

pub const INVALID: u32 = 16;
pub const OVERFLOW: u32 = 8;
pub const UNDERFLOW: u32 = 4;
pub const DIVISION_BY_ZERO: u32 = 2;
pub const INEXACT: u32 = 1;
/// Beyond the FSR's five: the result is tiny, which is an underflow if that trap is enabled.
pub const TINY: u32 = 32;

const SIGN: u64 = 1 << 63;
/// In a NaN's payload, which is kept in the highest bits.
const QUIET: u64 = 1 << 63;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Zero,
    Up,
    Down,
}

#[derive(Clone, Copy)]
enum Magnitude {
    /// Digits times two to a power. The lowest digit may stand for more that were dropped.
    Finite(u128, i32),
    Infinite,
    Nan(u64),
}

use Magnitude::{Finite, Infinite, Nan};

#[derive(Clone, Copy)]
struct Number {
    negative: bool,
    magnitude: Magnitude,
}

/// Bits of exponent and of fraction.
fn widths(format: Format) -> (i32, i32) {
    if format == Format::Double { (11, 52) } else { (8, 23) }
}

/// Digits that are not zero are shifted up to bit 63.
fn unpack(format: Format, bits: u64) -> Number {
    let (exponent_bits, fraction_bits) = widths(format);
    let (biased, top) = ((bits << 1 >> (64 - exponent_bits)) as i32, (1 << exponent_bits) - 1);
    let fraction = bits << (1 + exponent_bits) & !0 << (64 - fraction_bits);
    let normalised = |digits: u64, power: i32| {
        let shift = digits.leading_zeros() % 64;
        Finite((digits << shift).into(), power - shift as i32)
    };
    let magnitude = match biased {
        _ if format == Format::Integer => normalised(((bits >> 32) as i32).unsigned_abs().into(), 0),
        _ if biased == top && fraction == 0 => Infinite,
        _ if biased == top => Nan(fraction),
        _ => normalised(u64::from(biased != 0) << 63 | fraction >> 1, biased.max(1) - top / 2 - 63),
    };
    Number { negative: bits & SIGN != 0, magnitude }
}

fn shift_sticky(digits: u128, count: u32) -> u128 {
    let kept = digits.checked_shr(count).unwrap_or(0);
    kept | u128::from(kept.checked_shl(count).unwrap_or(0) != digits)
}

struct Unit {
    rounding: Rounding,
    flags: u32,
}

/// The result, and the exceptions.
pub fn compute(operation: Operation, rounding: Rounding, a: u64, b: u64) -> (u64, u32) {
    let mut unit = Unit { rounding, flags: 0 };
    let (x, y) =
        (unpack(operation.from, if operation.is_unary() { b } else { a }), unpack(operation.from, b));
    let signals = |number: Number| matches!(number.magnitude, Nan(payload) if payload & QUIET == 0);
    // A signalling NaN wins, and otherwise the second operand.
    let nan =
        [y, x].into_iter().filter(|number| matches!(number.magnitude, Nan(_))).min_by_key(|&n| !signals(n));
    unit.raise_if(nan.is_some_and(signals), INVALID);
    let result = match operation.kind {
        Kind::Compare { signals } => {
            unit.raise_if(signals && nan.is_some(), INVALID);
            operation.on_host(a, b)
        }
        _ if operation.to == Format::Integer => u64::from(unit.truncate(y)) << 32,
        kind => {
            let exact = nan.or_else(|| unit.calculate(kind, x, y));
            unit.raise_if(exact.is_none(), INVALID);
            unit.pack(operation.to, exact.unwrap_or(Number { negative: false, magnitude: Nan(!0) }))
        }
    };
    (result, unit.flags)
}

impl Unit {
    fn raise_if(&mut self, condition: bool, flags: u32) {
        self.flags |= if condition { flags } else { 0 };
    }

    /// `None` if the operation is invalid. Neither operand is a NaN.
    fn calculate(&mut self, kind: Kind, x: Number, y: Number) -> Option<Number> {
        let magnitude = match (kind, x.magnitude, y.magnitude) {
            (Kind::Add, ..) => return self.add(x, y),
            (Kind::Subtract, ..) => return self.add(x, Number { negative: !y.negative, ..y }),
            (Kind::Convert | Kind::Compare { .. }, ..) | (Kind::Root, Finite(0, _), _) => return Some(y),

            (Kind::Multiply, Finite(a, p), Finite(b, q)) => Finite(a * b, p + q),
            (Kind::Multiply, Finite(0, _), _) | (Kind::Multiply, _, Finite(0, _)) => return None,
            (Kind::Multiply, ..) => Infinite,

            (Kind::Divide, Finite(0, _), Finite(0, _)) | (Kind::Divide, Infinite, Infinite) => return None,
            (Kind::Divide, Finite(..), Finite(0, _)) => {
                self.flags |= DIVISION_BY_ZERO;
                Infinite
            }
            (Kind::Divide, Finite(a, p), Finite(b, q)) => {
                Finite(((a << 63) / b) | u128::from(!(a << 63).is_multiple_of(b)), p - q - 63)
            }
            (Kind::Divide, Finite(..), _) => Finite(0, 0),
            (Kind::Divide, ..) => Infinite,

            (Kind::Root, ..) if y.negative => return None,
            (Kind::Root, Finite(digits, power), _) => {
                let shift = 62 + (power & 1);
                let (square, root) = (digits << shift, (digits << shift).isqrt());
                Finite(root | u128::from(root * root != square), (power - shift) / 2)
            }
            (Kind::Root, ..) => Infinite,
        };
        Some(Number { negative: x.negative != y.negative, magnitude })
    }

    fn add(&self, x: Number, y: Number) -> Option<Number> {
        let (Finite(a, p), Finite(b, q)) = (x.magnitude, y.magnitude) else {
            return match (x.magnitude, y.magnitude) {
                (Infinite, Infinite) => (x.negative == y.negative).then_some(x),
                (Infinite, _) => Some(x),
                _ => Some(y),
            };
        };
        let power = if a == 0 {
            q
        } else if b == 0 {
            p
        } else {
            p.max(q)
        };
        let term = |number: Number, digits: u128, own: i32| {
            let aligned = shift_sticky(digits << 60, power.abs_diff(own)) as i128;
            if number.negative { -aligned } else { aligned }
        };
        let sum = term(x, a, p) + term(y, b, q);
        let zero_is_negative =
            if x.negative == y.negative { x.negative } else { self.rounding == Rounding::Down };
        let negative = sum < 0 || sum == 0 && zero_is_negative;
        Some(Number { negative, magnitude: Finite(sum.unsigned_abs(), power - 60) })
    }

    /// What does not fit, a NaN included, gives the extreme of its sign.
    fn truncate(&mut self, Number { negative, magnitude }: Number) -> u32 {
        let extreme = 0x7FFF_FFFF + u32::from(negative);
        let halves = match magnitude {
            Finite(digits, power) if power < 0 => shift_sticky(digits, power.unsigned_abs() - 1),
            _ => u128::MAX,
        };
        let Some(whole) = u32::try_from(halves / 2).ok().filter(|&whole| whole <= extreme) else {
            self.flags |= INVALID;
            return extreme;
        };
        self.raise_if(halves & 1 != 0, INEXACT);
        if negative { whole.wrapping_neg() } else { whole }
    }

    fn pack(&mut self, format: Format, Number { negative, magnitude }: Number) -> u64 {
        let (exponent_bits, fraction_bits) = widths(format);
        let infinity = ((1 << exponent_bits) - 1) << fraction_bits;
        let unsigned = match magnitude {
            Infinite => infinity,
            Nan(payload) => infinity | (payload | QUIET) >> (64 - fraction_bits),
            Finite(0, _) => 0,
            Finite(digits, power) => {
                let (least, shift) = (2 - (1 << (exponent_bits - 1)), digits.leading_zeros());
                let exponent = power + 127 - shift as i32;
                let kept_exponent = exponent.max(least);
                // With two more digits: a half, and whether anything follows it.
                let quarters =
                    shift_sticky(digits << shift, (125 - fraction_bits + kept_exponent - exponent) as u32)
                        as u64;
                let away = self.rounding == if negative { Rounding::Down } else { Rounding::Up };
                let up = match self.rounding {
                    Rounding::Nearest => quarters & 2 != 0 && quarters & 5 != 0,
                    _ => away && quarters & 3 != 0,
                };
                self.raise_if(quarters & 3 != 0, INEXACT);
                self.raise_if(exponent < least, if quarters & 3 != 0 { UNDERFLOW | TINY } else { TINY });
                // The leading digit adds one to the exponent, as does a carry out of the fraction.
                let bits =
                    (((kept_exponent - least) as u64) << fraction_bits) + (quarters >> 2) + u64::from(up);
                self.raise_if(bits >= infinity, OVERFLOW | INEXACT);
                bits.min(infinity - u64::from(self.rounding != Rounding::Nearest && !away))
            }
        };
        u64::from(negative) << 63 | unsigned << (63 - exponent_bits - fraction_bits)
    }
}

#[cfg(test)]
mod tests;
