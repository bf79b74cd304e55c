use flatsat_kernel::{Setup, Wiring};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

struct Still;

impl flatsat_kernel::Model for Still {
    fn handle(
        &mut self,
        _: flatsat_kernel::Entry,
        _: ValueRef,
        _: &mut flatsat_kernel::Context,
    ) -> Result<(), flatsat_kernel::Fault> {
        Ok(())
    }
}

fn judge(text: &str, count: i64, volts: f64) -> Result<bool, Error> {
    let setup = Setup::default();
    let mut publisher = flatsat_kernel::Publisher::new("unit-1", "still", &setup);
    publisher.field::<i64>("count", "", count);
    publisher.field::<f64>("volts", "V", volts);
    publisher.field::<bool>("on", "", true);
    let mode = publisher.field::<str>("mode", "", "safe");
    publisher.states(mode, ["safe", "busy"]);
    publisher.field::<[u16]>("words", "", &[]);
    let units = vec![publisher.finish(Box::new(Still))];
    let mut kernel = Kernel::connect(setup, units, &Wiring::default()).unwrap();
    Ok(Condition::new(text, &kernel)?.holds(&mut kernel).unwrap())
}

#[test]
fn operators_bind_and_compute_as_documented() {
    for text in [
        "unit-1.count == 6 && unit-1.volts > 26.5",
        "true || false && false",
        "1 + 2 * 3 == 7 && 10 - 3 - 2 == 5 && 7 / 2 == 3.5 && 7 % 4 == 3 && 7 % 0 == 7",
        "unit-1.count & 0x4 == 4 && 1 | 2 & 0 == 1",
        "unit-1.mode == 'safe' && \"busy\" != `unit-1.mode` && unit-1.mode != '7'",
        "!!unit-1.on == true && abs(unit-1.volts - 28) <= 1e-0 && -unit-1.count < -5",
        "9007199254740993 != 9007199254740992 && 9223372036854775807 + 1 > 0",
        "0 / 0 != 0 / 0 && !(0 / 0 <= 1)",
    ] {
        assert_eq!(judge(text, 6, 27.0), Ok(true), "{text}");
        assert_eq!(judge(&format!("!({text})"), 6, 27.0), Ok(false), "{text}");
    }
}

#[test]
fn errors_give_the_column_and_the_cause() {
    for (text, expected) in [
        ("'é' == unit-1.mood", "column 8: there is no field unit-1.mood; the nearest is unit-1.mode"),
        ("unit-1.mode != 'Safe'", "column 13: unit-1.mode has no state \"Safe\"; the nearest is \"safe\""),
        ("unit-1.count = 1", "column 14: write =="),
        ("unit-1.count", "column 1: this is an integer, not true or false"),
        ("1 < 2 < 3", "column 7: < cannot take a boolean and an integer"),
        ("unit-1.words == 1", "column 1: unit-1.words holds a list"),
        ("(true", "column 6: the bracket in column 1"),
        ("true true", "column 6: an operator is missing"),
        ("", "column 1: a field or a value is missing"),
        ("1 < 10ms", "column 5: 10ms is not a number"),
        (&"(".repeat(4000), "column 34: this is nested"),
        (&"1+".repeat(2000), "column 514: a condition has at most 256"),
        (&" ".repeat(5000), "column 1: a condition has at most 4096"),
    ] {
        let error = judge(text, 0, 0.0).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn it_agrees_with_rust(count in -9..9i64, volts in -9.0..9.0f64, a in -9..9i64, b in -9..9i64) {
        let text = format!("unit-1.count * {a} - {b} >= unit-1.volts || unit-1.count & 3 == {a} && {b} < 0");
        let expected = (count * a - b) as f64 >= volts || count & 3 == a && b < 0;
        prop_assert_eq!(judge(&text, count, volts), Ok(expected));
    }

    #[test]
    fn any_error_points_into_the_text(text in "([-+*/%!&|<>=() '`é.]|0x|1|e|abs|true|unit-1.count){0,12}") {
        if let Err(error) = judge(&text, 1, 1.0) {
            prop_assert!((1..=text.chars().count() + 1).contains(&error.column));
        }
    }
}
