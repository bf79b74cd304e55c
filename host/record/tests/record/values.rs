//! `values.csv`.

use flatsat_core::time::Time;
use flatsat_record::values::{Value, Writer};
use proptest::prelude::*;

use crate::support::config;

fn table(names: &[&str], changes: &[(u64, usize, Value<'_>)], end: u64) -> String {
    let mut writer = Writer::new(Vec::new(), names).unwrap();
    for &(nanos, column, value) in changes {
        writer.set(Time::from_nanos(nanos), column, value).unwrap();
    }
    String::from_utf8(writer.finish(Time::from_nanos(end)).unwrap()).unwrap()
}

fn cell(value: Value<'_>) -> String {
    let table = table(&["a"], &[(0, 0, value)], 0);
    csv::Reader::from_reader(table.as_bytes()).records().next().unwrap().unwrap()[1].to_owned()
}

#[test]
fn a_row_is_written_only_where_an_instant_changed_something() {
    let changes = [
        (0, 0, Value::Int(1)),
        (1, 0, Value::Int(2)),
        (1, 1, Value::Bool(true)),
        (1, 0, Value::Int(-3)),
        (500, 1, Value::Bool(true)),
        (700, 0, Value::Int(9)),
        (700, 0, Value::Int(-3)),
        (10_000_000_000, 1, Value::Bool(false)),
    ];
    let rows = "time_s,a,b\n0,1,\n0.000000001,-3,true\n10,-3,false\n";
    assert_eq!(table(&["a", "b"], &changes, 10_000_000_000), rows);
    assert_eq!(table(&["a", "b"], &changes, 10_250_000_000), format!("{rows}10.25,-3,false\n"));
    assert_eq!(table(&[], &[], u64::MAX), "time_s\n0\n18446744073.709551615\n");
}

#[test]
fn bytes_and_words_are_hexadecimal() {
    assert_eq!(cell(Value::Bytes(&[0, 0xAB])), "00 AB");
    assert_eq!(cell(Value::Words(&[1, 0xCAFE])), "0001 CAFE");
    assert_eq!(cell(Value::Words(&[])), "");
}

#[test]
fn text_stays_text() {
    for (text, stored) in
        [("=1+1", "'=1+1"), (" \t@x", " \t'@x"), ("a;-1", "a;'-1"), ("'a", "''a"), ("a-b,\"\n", "a-b,\"\n")]
    {
        assert_eq!(cell(Value::Text(text)), stored);
    }
    assert_eq!(table(&["+a"], &[], 0), "time_s,'+a\n0,\n");
}

#[test]
fn misuse_is_an_error() {
    let mut writer = Writer::new(Vec::new(), ["a"]).unwrap();
    assert!(writer.set(Time::from_secs(1), 1, Value::Int(0)).is_err());
    assert!(writer.set(Time::ZERO, 0, Value::Int(0)).is_err());
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn floats_come_back_exactly(number in prop::num::f64::ANY) {
        let read: f64 = cell(Value::Float(number)).parse().unwrap();
        prop_assert!(read.to_bits() == number.to_bits() || read.is_nan() && number.is_nan());
    }
}
