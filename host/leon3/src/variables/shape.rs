//! How a variable's big-endian bytes become a field's value, and back.

use flatsat_kernel::{Value, ValueRef};
use flatsat_sparc::Memory;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// So many bits, after skipping some at the high end. Both are within 64.
    Integer {
        is_signed: bool,
        skipped: u32,
        bits: u32,
    },
    Bool,
    Float,
    Double,
    Bytes,
    Words,
}

pub struct Place {
    pub address: u32,
    pub bytes: u32,
    pub shape: Shape,
}

impl Place {
    pub fn content<'m>(&self, memory: &'m Memory) -> &'m [u8] {
        memory.read(self.address, self.bytes as usize).expect("a watched place is mapped")
    }
}

/// Up to 8 bytes, at the high end.
fn left_aligned(bytes: &[u8]) -> u64 {
    let mut all = [0; 8];
    all[..bytes.len()].copy_from_slice(bytes);
    u64::from_be_bytes(all)
}

impl Shape {
    /// For what has no type, or none that a field has.
    pub fn by_size(bytes: u32) -> Self {
        Self::integer(bytes, false)
    }

    pub fn integer(bytes: u32, is_signed: bool) -> Self {
        match bytes {
            1 | 2 | 4 | 8 => Self::Integer { is_signed, skipped: 0, bits: 8 * bytes },
            _ => Self::Bytes,
        }
    }

    pub fn decode(self, bytes: &[u8]) -> Value {
        match self {
            Self::Integer { is_signed, skipped, bits } => {
                let (high, rest) = (left_aligned(bytes) << skipped, 64 - bits);
                Value::Int(if is_signed { high as i64 >> rest } else { (high >> rest) as i64 })
            }
            Self::Bool => Value::Bool(bytes.iter().any(|&byte| byte != 0)),
            Self::Float => Value::Float(f32::from_bits((left_aligned(bytes) >> 32) as u32).into()),
            Self::Double => Value::Float(f64::from_bits(left_aligned(bytes))),
            Self::Bytes => Value::Bytes(bytes.into()),
            Self::Words => {
                Value::Words(bytes.as_chunks().0.iter().copied().map(u16::from_be_bytes).collect())
            }
        }
    }

    /// Whether two contents that differ do so only outside a bit field.
    pub fn is_same(self, one: &[u8], other: &[u8]) -> bool {
        matches!(self, Self::Integer { .. }) && self.decode(one) == self.decode(other)
    }

    /// Converts as C would, and says whether the value fits. A short list changes only the first elements.
    pub fn encode(self, value: ValueRef, bytes: &mut [u8]) -> bool {
        let size = bytes.len();
        let new: Vec<u8> = match (self, value) {
            (Self::Integer { skipped, bits, .. }, ValueRef::Int(value)) => {
                let placed = |value: u64| value << (64 - bits) >> skipped;
                (left_aligned(bytes) & !placed(u64::MAX) | placed(value as u64)).to_be_bytes()[..size].into()
            }
            (_, ValueRef::Bool(value)) => u64::from(value).to_be_bytes()[8 - size..].into(),
            (Self::Float, ValueRef::Float(value)) => (value as f32).to_be_bytes().into(),
            (_, ValueRef::Float(value)) => value.to_be_bytes().into(),
            (_, ValueRef::Bytes(value)) => value.into(),
            (_, ValueRef::Words(value)) => value.iter().flat_map(|word| word.to_be_bytes()).collect(),
            _ => return false,
        };
        bytes.iter_mut().zip(&new).for_each(|(byte, new)| *byte = *new);
        new.len() <= size && (!matches!(value, ValueRef::Int(_)) || self.decode(bytes).view() == value)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn a_bit_field_holds_its_range_and_spares_its_neighbours(
            is_signed: bool, skipped in 0..8u32, bits in 1..12u32, value in -3000..3000i64, old: [u8; 3],
        ) {
            let (shape, mut bytes) = (Shape::Integer { is_signed, skipped, bits }, old);
            let range = if is_signed { -(1 << (bits - 1))..1 << (bits - 1) } else { 0..1 << bits };
            prop_assert_eq!(shape.encode(ValueRef::Int(value), &mut bytes), range.contains(&value));
            prop_assert!(shape.encode(shape.decode(&old).view(), &mut bytes));
            prop_assert_eq!(bytes, old);
        }
    }
}
