//! The host's own floating point is the reference.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::decode::Op;

fn operation(op: Op) -> Operation {
    Operation::of(op).unwrap()
}

fn value(format: Format, bits: u64) -> f64 {
    let widen = Operation { kind: Kind::Convert, from: format, to: Format::Double };
    f64::from_bits(widen.on_host(0, bits))
}

/// Exponents near the ends and near each other, and fractions with few digits, find the corners.
fn operand() -> impl Strategy<Value = u64> {
    let top = prop::sample::select(vec![
        0, 1, 2, 0x1FF, 0x200, 0x380, 0x3F8, 0x3FE, 0x3FF, 0x400, 0x41D, 0x41E, 0x47E, 0x4EF, 0x7F0, 0x7F8,
        0x7FE, 0x7FF,
    ]);
    (any::<bool>(), prop_oneof![top, 0..0x800u64], any::<u64>(), 0..54u32, any::<bool>()).prop_map(
        |(negative, top, digits, kept, ones)| {
            let dropped = ((1 << 52) - 1) >> kept;
            let fraction = if ones { digits | dropped } else { digits & !dropped } & ((1 << 52) - 1);
            u64::from(negative) << 63 | top << 52 | fraction
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 20_000,
        rng_seed: RngSeed::Fixed(754),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn every_operation_agrees_with_the_host(a in operand(), b in operand()) {
        for operation in (0..=255).filter_map(|number| Operation::of(Op::numbered(number))) {
            let [nearest, zero, up, down] =
                [Rounding::Nearest, Rounding::Zero, Rounding::Up, Rounding::Down].map(|mode| compute(operation, mode, a, b));
            let (host, number) = (operation.on_host(a, b), |bits| value(operation.to, bits));
            if number(host).is_nan() {
                prop_assert!(number(nearest.0).is_nan());
            } else if nearest.1 & INVALID == 0 {
                prop_assert_eq!(nearest.0, host, "{:?}", operation);
                if operation.to != Format::Integer {
                    // The directed results are neighbours that enclose it, or all are equal.
                    let is_inexact = nearest.1 & INEXACT != 0;
                    prop_assert!(number(down.0) <= number(host) && number(host) <= number(up.0));
                    let steps = (up.0 & !SIGN).abs_diff(down.0 & !SIGN) >> if operation.to == Format::Single { 32 } else { 0 };
                    prop_assert_eq!(steps, u64::from(is_inexact), "{:?}", operation);
                    prop_assert_eq!(number(zero.0).abs(), number(up.0).abs().min(number(down.0).abs()));
                }
            }
        }
    }

    /// A product of singles is exact as a double, which shows what rounding did.
    #[test]
    fn a_product_raises_what_its_exact_value_calls_for(a in operand(), b in operand()) {
        let exact = value(Format::Single, a) * value(Format::Single, b);
        if !exact.is_finite() {
            return Ok(());
        }
        let (result, flags) = compute(operation(Op::FMuls), Rounding::Nearest, a, b);
        let (rounded, is_tiny) = (value(Format::Single, result), exact != 0.0 && exact.abs() < f32::MIN_POSITIVE.into());
        let expected = [(rounded != exact, INEXACT), (rounded.is_infinite(), OVERFLOW), (is_tiny, TINY), (is_tiny && rounded != exact, UNDERFLOW)];
        prop_assert_eq!(flags, expected.iter().filter(|flag| flag.0).map(|flag| flag.1).sum::<u32>());
    }
}

#[test]
fn nans_and_conversions_follow_sparc() {
    let single = |op, a: u32, b: u32| {
        let (result, flags) =
            compute(operation(op), Rounding::Nearest, u64::from(a) << 32, u64::from(b) << 32);
        ((result >> 32) as u32, flags)
    };
    assert_eq!(single(Op::FDivs, 0, 0), (0x7FFF_FFFF, INVALID));
    assert_eq!(single(Op::FDivs, 0xBF80_0000, 0), (0xFF80_0000, DIVISION_BY_ZERO));
    assert_eq!(single(Op::FAdds, 0x7F80_0001, 0x7FC0_0002), (0x7FC0_0001, INVALID));
    assert_eq!(single(Op::FAdds, 0x7FC0_0001, 0xFFC0_0002), (0xFFC0_0002, 0));
    assert_eq!(single(Op::FsToi, 0, 0xFFC0_0000), (0x8000_0000, INVALID));
    assert_eq!(single(Op::FsToi, 0, 0x4F00_0000), (0x7FFF_FFFF, INVALID));
    assert_eq!(single(Op::FsToi, 0, 0xCF00_0000), (0x8000_0000, 0));
    assert_eq!(single(Op::FsToi, 0, 0xBFC0_0000), (!0, INEXACT));
    assert_eq!([Op::FCmps, Op::FCmpEs].map(|op| single(op, 0x7FC0_0000, 0)), [(3, 0), (3, INVALID)]);
    assert_eq!(compute(operation(Op::FSqrtd), Rounding::Nearest, 0, (-1f64).to_bits()), (!0 >> 1, INVALID));
}
