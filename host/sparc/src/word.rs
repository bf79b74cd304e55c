//! 32-bit words that are either numbers or symbols, with one set of operators for both.

use std::ops;

use crate::fpu::Operation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alu {
    Add,
    Sub,
    And,
    Or,
    Xor,
    /// Shifts use the low five bits of their count.
    Left,
    Right,
    RightSigned,
    Multiply,
    /// Comparisons give 0 or 1.
    Equal,
    Unequal,
    Below,
    NotBelow,
    Less,
    NotLess,
}

/// The high and the low half of 64 bits. A single-precision float is the high half alone.
pub type Pair<T> = [Word<T>; 2];

/// What a [`Word`] is made of.
pub trait Bits: Copy {
    fn constant(value: u32) -> Self;
    fn alu(self, operation: Alu, other: Self) -> Self;
    /// `chosen` unless `self` is zero.
    fn select(self, chosen: Self, otherwise: Self) -> Self;
    fn product(signed: bool, a: Self, b: Self) -> [Self; 2];
    /// The divisor is not zero, and the quotient fits 64 bits.
    fn quotient(signed: bool, dividend: [Self; 2], divisor: Self) -> [Self; 2];
    /// The host's result when rounding to nearest. A NaN's bits are not to be relied on.
    fn float(operation: Operation, a: [Self; 2], b: [Self; 2]) -> [Self; 2];
}

pub fn join([high, low]: [u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

pub fn split(bits: u64) -> [u32; 2] {
    [(bits >> 32) as u32, bits as u32]
}

impl Bits for u32 {
    #[inline(always)]
    fn constant(value: u32) -> Self {
        value
    }

    #[inline(always)]
    fn alu(self, operation: Alu, other: Self) -> Self {
        match operation {
            Alu::Add => self.wrapping_add(other),
            Alu::Sub => self.wrapping_sub(other),
            Alu::And => self & other,
            Alu::Or => self | other,
            Alu::Xor => self ^ other,
            Alu::Left => self.wrapping_shl(other),
            Alu::Right => self.wrapping_shr(other),
            Alu::RightSigned => (self as i32).wrapping_shr(other) as u32,
            Alu::Multiply => self.wrapping_mul(other),
            Alu::Equal => (self == other).into(),
            Alu::Unequal => (self != other).into(),
            Alu::Below => (self < other).into(),
            Alu::NotBelow => (self >= other).into(),
            Alu::Less => ((self as i32) < other as i32).into(),
            Alu::NotLess => (self as i32 >= other as i32).into(),
        }
    }

    #[inline(always)]
    fn select(self, chosen: Self, otherwise: Self) -> Self {
        if self != 0 { chosen } else { otherwise }
    }

    #[inline(always)]
    fn product(signed: bool, a: Self, b: Self) -> [Self; 2] {
        split(if signed {
            (i64::from(a as i32) * i64::from(b as i32)) as u64
        } else {
            u64::from(a) * u64::from(b)
        })
    }

    #[inline(always)]
    fn quotient(signed: bool, dividend: [Self; 2], divisor: Self) -> [Self; 2] {
        let dividend = join(dividend);
        split(if signed {
            (dividend as i64 / i64::from(divisor as i32)) as u64
        } else {
            dividend / u64::from(divisor)
        })
    }

    #[inline(always)]
    fn float(operation: Operation, a: [Self; 2], b: [Self; 2]) -> [Self; 2] {
        split(operation.on_host(join(a), join(b)))
    }
}

#[derive(Clone, Copy)]
pub struct Word<T>(pub T);

impl<T: Bits> From<u32> for Word<T> {
    #[inline(always)]
    fn from(value: u32) -> Self {
        Self(T::constant(value))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $alu:ident),*) => {$(
        impl<T: Bits, Other: Into<Self>> ops::$trait<Other> for Word<T> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Other) -> Self {
                self.alu(Alu::$alu, other)
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Sub, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);
operators!(Shl shl Left, Shr shr Right, Mul mul Multiply);

impl<T: Bits> ops::Not for Word<T> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ u32::MAX
    }
}

impl<T: Bits> Word<T> {
    #[inline(always)]
    pub fn alu(self, operation: Alu, other: impl Into<Self>) -> Self {
        Self(self.0.alu(operation, other.into().0))
    }

    #[inline(always)]
    pub fn equals(self, other: impl Into<Self>) -> Self {
        self.alu(Alu::Equal, other)
    }

    #[inline(always)]
    pub fn differs(self, other: impl Into<Self>) -> Self {
        self.alu(Alu::Unequal, other)
    }

    #[inline(always)]
    pub fn below(self, other: impl Into<Self>) -> Self {
        self.alu(Alu::Below, other)
    }

    #[inline(always)]
    pub fn shift_signed(self, count: impl Into<Self>) -> Self {
        self.alu(Alu::RightSigned, count)
    }

    #[inline(always)]
    pub fn select(self, chosen: impl Into<Self>, otherwise: impl Into<Self>) -> Self {
        Self(self.0.select(chosen.into().0, otherwise.into().0))
    }
}
