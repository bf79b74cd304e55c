//! What each FPop computes, on which formats.

use crate::decode::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Integer,
    Single,
    Double,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// These two have only the second operand.
    Root,
    Convert,
    /// Gives `fcc` as an integer. A quiet NaN is invalid only if it `signals`.
    Compare {
        signals: bool,
    },
}

/// Operands and results are 64 bits, of which anything but a double fills the high half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    pub kind: Kind,
    pub from: Format,
    pub to: Format,
}

impl Operation {
    #[inline(always)]
    pub const fn of(op: Op) -> Option<Self> {
        use Format::*;
        let (kind, from, to) = match op {
            Op::FAdds => (Kind::Add, Single, Single),
            Op::FAddd => (Kind::Add, Double, Double),
            Op::FSubs => (Kind::Subtract, Single, Single),
            Op::FSubd => (Kind::Subtract, Double, Double),
            Op::FMuls => (Kind::Multiply, Single, Single),
            Op::FMuld => (Kind::Multiply, Double, Double),
            Op::FsMuld => (Kind::Multiply, Single, Double),
            Op::FDivs => (Kind::Divide, Single, Single),
            Op::FDivd => (Kind::Divide, Double, Double),
            Op::FSqrts => (Kind::Root, Single, Single),
            Op::FSqrtd => (Kind::Root, Double, Double),
            Op::FiTos => (Kind::Convert, Integer, Single),
            Op::FiTod => (Kind::Convert, Integer, Double),
            Op::FsTod => (Kind::Convert, Single, Double),
            Op::FdTos => (Kind::Convert, Double, Single),
            Op::FsToi => (Kind::Convert, Single, Integer),
            Op::FdToi => (Kind::Convert, Double, Integer),
            Op::FCmps => (Kind::Compare { signals: false }, Single, Integer),
            Op::FCmpd => (Kind::Compare { signals: false }, Double, Integer),
            Op::FCmpEs => (Kind::Compare { signals: true }, Single, Integer),
            Op::FCmpEd => (Kind::Compare { signals: true }, Double, Integer),
            _ => return None,
        };
        Some(Self { kind, from, to })
    }

    #[inline(always)]
    pub fn is_unary(self) -> bool {
        matches!(self.kind, Kind::Root | Kind::Convert)
    }

    /// Whether it never rounds.
    #[inline(always)]
    pub fn is_exact(self) -> bool {
        matches!(self.kind, Kind::Compare { .. }) || self.to == Format::Double && self.from != Format::Double
    }

    /// Singles are computed as doubles: with over twice the digits, rounding twice changes nothing.
    #[inline(always)]
    pub fn on_host(self, a: u64, b: u64) -> u64 {
        let read = |bits: u64| match self.from {
            Format::Integer => f64::from((bits >> 32) as i32),
            Format::Single => f32::from_bits((bits >> 32) as u32).into(),
            Format::Double => f64::from_bits(bits),
        };
        let (a, b) = (read(a), read(b));
        let result = match self.kind {
            Kind::Add => a + b,
            Kind::Subtract => a - b,
            Kind::Multiply => a * b,
            Kind::Divide => a / b,
            Kind::Root => b.sqrt(),
            Kind::Convert => b,
            Kind::Compare { .. } => {
                return u64::from(
                    a.partial_cmp(&b).map_or(3, |order| [1u8, 0, 2][(order as i8 + 1) as usize]),
                ) << 32;
            }
        };
        match self.to {
            Format::Integer => u64::from(result as i32 as u32) << 32,
            Format::Single => u64::from((result as f32).to_bits()) << 32,
            Format::Double => result.to_bits(),
        }
    }
}
