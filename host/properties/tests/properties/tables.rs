//! Traces as spreadsheets and instruments save them.

use flatsat_properties::TraceError;
use flatsat_record::values::{Value, Writer};

use crate::check;

const LOW: &str = "pattern = 'absence'\np = 'on && volts < 26.5'";

fn failed_at(keys: &str, table: impl AsRef<[u8]>) -> Option<String> {
    let checked = check(keys, table).unwrap();
    checked.verdicts[0].at.map(|at| checked.seconds(at))
}

#[test]
fn a_table_means_the_same_however_it_was_saved() {
    let plain = "t,on,volts\n0,true,28\n0.1,false,26.25\n0.3,true,26.25\n1,true,27\n";
    for table in [
        plain,
        "\u{FEFF}t,on,volts\r\n0,TRUE,28\r\n0.1,FALSE,26.25\r\n0.3,TRUE,26.25\r\n1,TRUE,27",
        "t,on,volts\r0,1,28\r0.1,0,26.25\r0.3,1,26.25\r1,1,27\r",
        "sep=;\nTest 7, cold;;\n;;\nt;on;volts\n0;1;28\n0,1;0;26,25\n\n;;\n0,3;1;26,250\n1;1;27\n",
        "t\ton\tvolts\n0\tTrue\t28\n1E-01\tFalse\t2,625e1\n0,30000000000000004\tTrue\t26,25\n",
        "\"t [s]\", \"on\", volts ,,\n0, 1, 28,,\n\"0,1\",0,\"26,25\",,\n0.3,1.0,26.25,,\n",
        ",t,on,volts,note\n,0,1,28,\"two\nlines\"\n,0.1,0,\n,0.2,,26.25\n,0.3,1\n",
        "t,on,volts\n0,1,\n0,,28\n0.1,1,0\n0.1,0,26.25\n0.3,0,30\n0.3,1,26.25\n",
    ] {
        assert_eq!(failed_at(LOW, table).as_deref(), Some("0.3"), "{table}");
    }
    let utf16: Vec<_> = ["\u{FEFF}", plain].concat().encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(failed_at(LOW, utf16).as_deref(), Some("0.3"));
}

#[test]
fn times_are_exact_wherever_they_start() {
    let deadline = "pattern = 'deadline'\np = 'on'\nwithin = '0.2s'";
    assert_eq!(failed_at(deadline, "t,on\n0.1,0\n0.3,1\n"), None);
    assert_eq!(failed_at(deadline, "t,on\n-0.5,0\n0,1\n").as_deref(), Some("-0.3"));
    assert_eq!(failed_at(deadline, "t,on\n1800000000.000000001,0\n1800000000.200000001,1\n"), None);
    let late = "t,on\n1800000000.000000001,0\n1800000000.200000002,1\n";
    assert_eq!(failed_at(deadline, late).as_deref(), Some("1800000000.200000001"));
}

#[test]
fn a_column_is_read_as_its_condition_needs() {
    let table = "t,Bus A (V),status,mode,ok\n0,0,0x10,1,TRUE\n1,0.5,9007199254740993,safe,FALSE\n";
    for p in ["`Bus A (V)` > 0.25", "status & 1 == 1", "mode == 'safe' && !ok", "ok == 0", "mode != '1'"] {
        assert_eq!(
            failed_at(&format!("pattern = 'absence'\np = \"{p}\""), table).as_deref(),
            Some("1"),
            "{p}"
        );
    }
    let long = format!("pattern = 'absence'\np = '!ok && ({})'", ["t > 0"; 60].join(" && "));
    assert_eq!(failed_at(&long, table).as_deref(), Some("1"));
    let long = format!("pattern = 'universality'\np = 'ok || ({})'", ["t < 0"; 60].join(" && "));
    assert_eq!(failed_at(&long, table).as_deref(), Some("1"));
}

#[test]
fn text_in_our_own_recordings_is_read_back_as_it_was() {
    for text in ["", "-1", "'x", "a;=b", " @c, 'd'"] {
        let mut writer = Writer::new(Vec::new(), ["unit.mode"]).unwrap();
        writer.set(flatsat_kernel::Time::ZERO, 0, Value::Text("other")).unwrap();
        writer.set(flatsat_kernel::Time::from_secs(2), 0, Value::Text(text)).unwrap();
        let table = writer.finish(flatsat_kernel::Time::from_secs(3)).unwrap();
        let keys = format!("pattern = 'absence'\np = '''unit.mode == \"{text}\"'''");
        assert_eq!(failed_at(&keys, table).as_deref(), Some("2"), "{text}");
    }
}

#[test]
fn a_bad_table_is_refused_with_its_line() {
    let endless = format!("t,on,volts\n0,1,\"{}", "x".repeat(3 << 20));
    for (table, line, cause) in [
        ("t,on,volts\n0,1,28\n\n2,1,28\n1.5,1,28\n", 5, "time goes back from 2 s to 1.5 s"),
        ("t,on,volts\r\n0,1,20\r\n\r\n2,1,28\r\n1.5,1,28\r\n", 5, "time goes back"),
        ("t,on,volts\n0,1,28\n1,2,28", 3, "on: \"2\" is not true or false"),
        ("t,on,volts\n0,1,#N/A\n", 2, "volts: \"#N/A\" is not a number"),
        ("t,on,volts\n0,1,28,5\n", 2, "4 cells"),
        ("t,on,volts\n0.5,1,\"1,234\"\n", 2, "thousands separator"),
        ("t;on;volts\n0,5;1;1.234\n", 2, "thousands separator"),
        ("t,on,volts\n0,1,\n1,1,\n", 1, "volts has no value in any row"),
        ("t,on,volts\n12:00:01,1,28\n", 2, "not a time in seconds"),
        ("t,on,volts\n1e30,1,28\n", 2, "not a time in seconds"),
        ("t,on,volts\n0,1,28\n,1,28\n", 3, "no time"),
        ("t,on,volts,note\n0,1,28,\"oops\n1,1,20,\n", 2, "never closed"),
        (&endless, 2, "longer than 1 MiB"),
        ("t,on,volts\n", 1, "no row"),
        ("", 1, "empty"),
        ("PK\u{3}\u{4}\0\0", 1, "not a text file"),
    ] {
        let Err(TraceError::Table(error)) = check(LOW, table) else { panic!("{cause} was not refused") };
        assert!(error.line == line && error.cause.contains(cause), "{cause}: {error}");
    }
}

#[test]
fn a_value_that_has_not_come_yet_meets_no_demand_and_breaks_no_invariant() {
    let table = "t,a,b,mode\n0,1,,\n1,0,,\n2,1,1,run\n3,1,0,\n";
    for (pattern, keys, expected) in [
        ("deadline", "p = 'b'\nwithin = '1s'", Some("1")),
        ("deadline", "p = '!b'\nwithin = '1s'", Some("1")),
        ("deadline", "p = 'mode != \"safe\"'\nwithin = '1s'", Some("1")),
        ("deadline", "p = 'b'\nwithin = '2s'", None),
        ("stabilization", "p = 'b'\nwithin = '0.5s'", Some("0.5")),
        ("absence", "p = '!b'", Some("3")),
        ("absence", "p = '!a || !b'", Some("1")),
        ("universality", "p = 'b'", Some("3")),
        ("universality", "p = 'a && b'", Some("1")),
        ("universality", "p = 'mode == \"run\"'", None),
        ("weak_until", "p = 'b'\nq = 't > 5'", Some("3")),
        ("response_invariance", "p = 'a'\nq = 'b'", Some("3")),
    ] {
        let keys = format!("pattern = '{pattern}'\n{keys}");
        assert_eq!(failed_at(&keys, table).as_deref(), expected, "{keys}");
    }
}
