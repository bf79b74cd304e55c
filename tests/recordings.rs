//! `flatsat bus stats`, `dump`, `diff` and `cut`, on real, generated and damaged recordings.

use std::path::Path;
use std::process::{Command, Stdio};

use flatsat_core::mil1553::{self, Errors, Record};
use flatsat_core::time::Time;
use flatsat_record::chapter10::Writer;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::support::{Desk, checkout, python};

fn bus(arguments: &str, file: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_flatsat"));
    command.arg("bus").args(arguments.split(' ')).arg(file);
    command
}

/// Standard output and standard error of a command that must end with `status`.
fn expect_exit(status: i32, arguments: &str, file: &Path) -> (String, String) {
    let output = bus(arguments, file).output().unwrap();
    let [out, error] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "bus {arguments}: {error}");
    (out, error)
}

/// Ten seconds of a message each millisecond, to terminals 0 to 9 in turn. Every hundredth times out.
fn recording() -> NamedTempFile {
    let epoch = "2030-01-01T00:00:00Z".parse().unwrap();
    let mut writer = Writer::new(NamedTempFile::new().unwrap(), epoch, ["main"]).unwrap();
    for index in 0..10_000 {
        let words = [mil1553::Command::receive((index % 10) as u8, 5, 1).0, 0xCAFE, 0];
        let errors = if index % 100 == 0 { Errors::TIMEOUT } else { Errors::NONE };
        let start = Time::from_millis(index);
        writer.write(0, &Record { start, errors, words: &words, ..Record::default() }).unwrap();
    }
    writer.finish(Time::from_secs(10)).unwrap()
}

#[test]
fn real_recordings_give_the_counts_of_another_reader() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/chapter10");
    let Ok(reference) = std::fs::read_to_string(folder.join("expected.json")) else {
        return println!("skipped: {} is missing", folder.display());
    };
    for (name, expected) in serde_json::from_str::<Value>(&reference).unwrap()["files"].as_object().unwrap() {
        let file = folder.join(name);
        let stats: Value = serde_json::from_str(&expect_exit(0, "stats --json", &file).0).unwrap();
        assert_eq!(
            ["packets", "messages", "rt_to_rt", "errors", "bus_b"].map(|key| &stats[key]),
            ["packets", "messages_1553", "rt_to_rt", "error_flagged", "bus_b"].map(|key| &expected[key]),
            "{name}"
        );
        let errors = expect_exit(0, "dump --errors --format jsonl", &file).0;
        assert_eq!(errors.lines().count(), expected["error_flagged"], "{name}");
    }
}

#[test]
fn options_choose_the_messages() {
    let file = recording();
    for (options, rows) in [
        ("--terminal 1,2", 2000),
        ("--subaddress 6", 0),
        ("--channel 2 --subaddress 5 --errors", 100),
        ("--channel 3", 0),
        ("--from 500ms --to 750ms", 250),
    ] {
        let (table, warnings) = expect_exit(0, &format!("dump --format csv {options}"), file.path());
        assert_eq!((table.lines().count() - 1, warnings.as_str()), (rows, ""), "{options}");
    }
    expect_exit(2, "dump --terminal 32", file.path());
    expect_exit(2, "dump --from 2ms --to 1ms", file.path());
}

#[test]
fn a_cut_recording_is_read_with_a_warning() {
    let file = recording();
    // Halfway through the fiftieth packet of messages: each holds 100 ms in 2,032 bytes.
    file.as_file().set_len(101_301).unwrap();
    for command in ["stats", "dump"] {
        let (out, warning) = expect_exit(0, command, file.path());
        assert!(out.contains("4.899"), "{command}");
        assert!(warning.contains("at byte") && warning.contains("cut short; skipped"), "{warning}");
    }
}

#[test]
fn what_is_no_recording_is_refused_by_name() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    for command in ["stats --json", "dump --format csv"] {
        for name in ["Cargo.toml", "missing.c10", "src"] {
            let (out, error) = expect_exit(2, command, &folder.join(name));
            assert!(out.is_empty() && error.contains(name), "{error}");
        }
    }
}

#[test]
fn a_closed_pipe_ends_a_dump_quietly() {
    let file = recording();
    let mut child = bus("dump", file.path()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

/// Requires all that `expected` has, with numbers equal but for rounding.
fn assert_includes(found: &Value, expected: &Value, place: &str) {
    match expected {
        Value::Object(keys) => keys
            .iter()
            .for_each(|(key, value)| assert_includes(&found[key], value, &format!("{place}.{key}"))),
        Value::Array(items) => {
            assert_eq!(found.as_array().unwrap().len(), items.len(), "{place}");
            for (index, item) in items.iter().enumerate() {
                assert_includes(&found[index], item, &format!("{place}[{index}]"));
            }
        }
        Value::Number(number) => {
            let (found, number) = (found.as_f64().expect(place), number.as_f64().unwrap());
            assert!((found - number).abs() <= 1e-8 * number.abs(), "{place}: {found}, not {number}");
        }
        _ => assert_eq!(found, expected, "{place}"),
    }
}

#[test]
fn statistics_and_cuts_of_real_recordings_agree_with_pychapter10() {
    let (Some(python), Ok(folder)) = (python(), checkout().join("../shared/data/chapter10").read_dir())
    else {
        return println!("skipped: needs pychapter10 and the real recordings");
    };
    let files = folder.map(|entry| entry.unwrap().path());
    for file in files.filter(|file| file.extension().is_some_and(|end| end == "c10")) {
        let desk = Desk::new();
        let pychapter10 = |script: &str, name: &str| {
            desk.spawn(Command::new(&python).arg(checkout().join("tests").join(script)).arg(name))
                .finish()
                .json()
        };
        desk.write("real.c10", std::fs::read(&file).unwrap());
        let stats = desk.run("bus stats real.c10 --json").json();
        let expected = pychapter10("statistics_with_pychapter10.py", "real.c10");
        assert_includes(&stats, &expected, &file.to_string_lossy());

        let command = stats["by_message"][0]["commands"].as_str().unwrap();
        let terminal = u64::from_str_radix(&command[..4], 16).unwrap() >> 11;
        desk.run(&format!("bus cut real.c10 --terminal {terminal} --out part.c10")).succeeds();
        let [whole, part] =
            ["real.c10", "part.c10"].map(|name| pychapter10("read_with_pychapter10.py", name));
        let chosen = whole.as_array().unwrap().iter().filter(|message| {
            let commands = 1 + (message["block_status"].as_u64().unwrap() >> 11 & 1) as usize;
            (0..commands).any(|index| message["words"][index].as_u64().unwrap() >> 11 == terminal)
        });
        assert!(part[0].is_object() && chosen.eq(part.as_array().unwrap()), "{}", file.display());
        let dump =
            |arguments: &str| desk.run(&format!("bus dump --format csv {arguments}")).succeeds().stdout;
        assert!(dump("part.c10") == dump(&format!("real.c10 --terminal {terminal}")), "{}", file.display());
    }
}

#[test]
fn a_cut_differs_by_what_it_left_out_and_overwrites_nothing() {
    let desk = Desk::new();
    desk.write("a.c10", std::fs::read(recording()).unwrap());
    assert!(desk.run("bus cut a.c10 --skip-faulty --out b.c10").succeeds().stdout.contains("9900 of 10000"));
    let text = desk.run("bus diff a.c10 b.c10").fails(1, "part at 0 s").stdout;
    assert!(text.contains("at 0.1000000 s: missing") && text.contains("9900 equal, 100 different"), "{text}");
    for options in ["--skip-faulty", "--terminal 1", "--from 1ms --to 100ms"] {
        desk.run(&format!("bus diff a.c10 b.c10 {options}")).succeeds();
    }
    let json = desk.run("bus diff b.c10 a.c10 --json --show 1").fails(1, "part").stdout;
    let expected = json!({"equal": false, "counts": {"extra": 100, "missing": 0}, "first": [{"a": null}]});
    assert_includes(&serde_json::from_str(&json).unwrap(), &expected, "report");

    let before = desk.read("b.c10");
    desk.run("bus cut a.c10 --out b.c10").fails(2, "b.c10: it exists");
    assert!(desk.read("b.c10") == before);
    desk.write("junk", "junk");
    desk.run("bus cut junk --out c.c10").fails(2, "junk: not a Chapter 10");
    assert!(!desk.path("c.c10").exists());
    desk.run("bus diff a.c10 b.c10 --from 1000s").fails(2, "no message to compare");
    desk.run("bus diff a.c10 junk").fails(2, "junk: not a Chapter 10");
    // Only the closing time packet is hurt, so every message is still equal.
    desk.write("short.c10", &before[..before.len() - 1]);
    desk.run("bus diff b.c10 short.c10").fails(2, "short.c10: it is damaged");
}

#[test]
fn a_tolerance_covers_its_own_signal_only() {
    let desk = Desk::new();
    desk.write(
        "power.csv",
        "name,terminal,subaddress,direction,word (from 1),bits (lsb 0),type,scale,unit\n\
         volts,5,1,transmit,1,15..4,unsigned,0.01,V\non,5,1,transmit,1,3,flag,,\n",
    );
    for (name, word) in
        [("a", 2800 << 4), ("higher", 2801 << 4), ("on", 2800 << 4 | 8), ("spare", 2801 << 4 | 1)]
    {
        let mut writer = Writer::new(Vec::new(), "2030-01-01T00:00:00Z".parse().unwrap(), ["main"]).unwrap();
        writer.write(0, &Record { words: &[0x2C21, 0x2800, word], ..Record::default() }).unwrap();
        desk.write(name, writer.finish(Time::from_secs(1)).unwrap());
    }
    let diff =
        |name, tolerance| desk.run(&format!("bus diff a {name} --icd power.csv --tolerance {tolerance}"));
    diff("higher", "volts=0.01").succeeds();
    let text = diff("higher", "volts=0.009").fails(1, "part").stdout;
    assert!(text.contains("-> 28.01 V (tolerance 0.009)"), "{text}");
    assert!(diff("on", "volts=1").fails(1, "part").stdout.contains("on: false -> true"));
    diff("on", "on=inf").succeeds();
    diff("spare", "volts=inf").fails(1, "part");
    diff("a", "on=1").fails(2, "not a number");
    diff("a", "amps=1").fails(2, "no signal \"amps\"");
    diff("a", "volts=-1").fails(2, "zero or more");
}
