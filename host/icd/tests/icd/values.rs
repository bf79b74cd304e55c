//! Bits to values and back.

use flatsat_kernel::{Value, ValueRef};
use proptest::prelude::*;

use crate::{config, signal};

fn assert_both_ways(cells: &str, words: &[u16], value: Value) {
    let (signal, mut encoded) = (signal(cells), vec![0; words.len()]);
    assert_eq!(signal.decode(words), value, "{cells}");
    signal.encode(value.view(), &mut encoded).unwrap();
    assert_eq!(encoded, words, "{cells}: {value:?}");
}

#[test]
fn the_examples_of_mil_std_1750a_decode_and_encode() {
    let step = 2_f64.powi(-23);
    for (words, fraction, exponent) in [
        ([0x7FFF, 0xFF7F], 1.0 - step, 127),
        ([0x4000, 0x007F], 0.5, 127),
        ([0x5000, 0x0004], 0.625, 4),
        ([0x4000, 0x0001], 0.5, 1),
        ([0x4000, 0x0000], 0.5, 0),
        ([0x4000, 0x00FF], 0.5, -1),
        ([0x4000, 0x0080], 0.5, -128),
        ([0x0000, 0x0000], 0.0, 0),
        ([0x8000, 0x0000], -1.0, 0),
        ([0xBFFF, 0xFF80], -0.5 - step, -128),
        ([0x9FFF, 0xFF04], -0.75 - step, 4),
    ] {
        assert_both_ways("1..2,,1750a32,high first", &words, Value::Float(fraction * 2_f64.powi(exponent)));
    }
    for (words, fraction, exponent) in [
        ([0x4000, 0x007F, 0], 0.5, 127),
        ([0x4000, 0x0000, 0], 0.5, 0),
        ([0x4000, 0x00FF, 0], 0.5, -1),
        ([0x4000, 0x0080, 0], 0.5, -128),
        ([0x8000, 0x007F, 0], -1.0, 127),
        ([0x8000, 0x0000, 0], -1.0, 0),
        ([0x8000, 0x00FF, 0], -1.0, -1),
        ([0x8000, 0x0080, 0], -1.0, -128),
        ([0x0000, 0x0000, 0], 0.0, 0),
        ([0xA000, 0x00FF, 0], -0.75, -1),
    ] {
        assert_both_ways("1..3,,1750a48,high first", &words, Value::Float(fraction * 2_f64.powi(exponent)));
    }
}

#[test]
fn each_type_has_its_bits_in_the_stated_place() {
    assert_both_ways("2,4..11,unsigned", &[0, 0x0AB0], Value::Int(0xAB));
    assert_both_ways("1,0..7,two's complement", &[0x00FE], Value::Int(-2));
    assert_both_ways("1..2,,signed,low first", &[0xFFFE, 0xFFFF], Value::Int(-2));
    assert_both_ways("1..2,8..23,unsigned,high first", &[0x0012, 0x3400], Value::Int(0x1234));
    assert_both_ways("1,0..13,bcd", &[0x2359], Value::Int(2359));
    assert_both_ways("1..2,,float32,low first", &[0, 0xC020], Value::Float(-2.5));
    assert_both_ways(
        "1..4,,float64,high first",
        &[0x4009, 0x21FB, 0x5444, 0x2D18],
        Value::Float(std::f64::consts::PI),
    );
    assert_both_ways("1..3,,1750a48,high first", &[0x4000, 0, 1], Value::Float(0.5 + 2_f64.powi(-39)));
    assert_both_ways("1,15,flag", &[0x8000], Value::Bool(true));
    assert_both_ways("1,0..1,enum,,,,,,0=off|2=on", &[2], Value::Text("on".into()));
    assert_both_ways("1,0..1,enum,,,,,,0=off|2=on", &[3], Value::Text("3".into()));
    assert_both_ways("1,,unsigned,,0.1", &[3], Value::Float(0.3));
    assert_both_ways("1,,unsigned,,-0.5,40", &[100], Value::Float(-10.0));
}

#[test]
fn short_messages_and_bad_digits_have_no_value() {
    assert_eq!(signal("2,,unsigned").decode(&[1]), Value::Nothing);
    assert_eq!(signal("1,,bcd").decode(&[0x001A]), Value::Nothing);
}

#[test]
fn a_value_that_does_not_fit_changes_nothing() {
    for (cells, value) in [
        ("1,0..7,unsigned", ValueRef::Int(256)),
        ("1,0..7,unsigned", ValueRef::Int(-1)),
        ("1,0..7,unsigned", ValueRef::Float(1.5)),
        ("1,0..7,signed,,0.5", ValueRef::Float(63.8)),
        ("1,0..7,signed,,0.5", ValueRef::Float(f64::NAN)),
        ("1,0..7,bcd", ValueRef::Int(100)),
        ("1..2,,float32,high first", ValueRef::Float(1e39)),
        ("1..2,,1750a32,high first", ValueRef::Float(2_f64.powi(127))),
        ("1..2,,1750a32,high first", ValueRef::Float(f64::INFINITY)),
        ("1,0,enum,,,,,,0=off", ValueRef::Text("on")),
        ("3,,unsigned", ValueRef::Int(0)),
    ] {
        let mut words = [0x1234, 0x5678];
        assert!(signal(cells).encode(value, &mut words).is_err(), "{cells}: {value:?}");
        assert_eq!(words, [0x1234, 0x5678]);
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_value_moves_to_other_words_with_only_its_own_bits(
        from: [u16; 4], onto: [u16; 4], low in 0..24_u32, width in 2..=40_u32, low_first: bool,
        kind in prop::sample::select(vec!["unsigned", "signed", "bcd"]),
        scaling in prop::sample::select(vec!["1,0", "0.1,-40", "-0.0054931640625,0", "0.3333333333333333,7"]),
    ) {
        let order = if low_first { "low first" } else { "high first" };
        let signal = signal(&format!("1..4,{low}..{},{kind},{order},{scaling}", low + width - 1));
        let from = if kind == "bcd" { from.map(|word| word & 0x5555) } else { from };
        let (value, mut moved) = (signal.decode(&from), onto);
        if value == Value::Nothing {
            prop_assert_eq!(kind, "bcd");
            return Ok(());
        }
        signal.encode(value.view(), &mut moved).unwrap();
        let join = |mut words: [u16; 4]| {
            if low_first {
                words.reverse();
            }
            words.iter().fold(0, |joined, &word| joined << 16 | u64::from(word))
        };
        let own = ((1 << width) - 1) << low;
        prop_assert_eq!(join(moved), join(from) & own | join(onto) & !own);
    }

    #[test]
    fn floats_are_rounded_to_the_nearest(fraction in 0.5..1.0, exponent in -120..120, negative: bool) {
        let scale = 2_f64.powi(exponent);
        let number = if negative { -scale } else { scale } * fraction;
        for (cells, bits) in [("1..2,,1750a32", 23), ("1..3,,1750a48", 39), ("1..2,,float32", 24), ("1..4,,float64", 53)] {
            let (signal, mut words) = (signal(&format!("{cells},high first")), [0; 4]);
            signal.encode(ValueRef::Float(number), &mut words).unwrap();
            let Value::Float(back) = signal.decode(&words) else { panic!("{cells} is no float") };
            prop_assert!((back - number).abs() <= scale * 2_f64.powi(-bits - 1));
            let is_normalised = matches!(words[0] >> 14, 1 | 2);
            prop_assert!(is_normalised || !cells.contains("1750"));
        }
    }
}
