//! `flatsat bus stats` and `flatsat bus dump`, on real, generated and damaged recordings.

use std::path::Path;
use std::process::{Command, Stdio};

use flatsat_core::mil1553::{self, Errors, Record};
use flatsat_core::time::Time;
use flatsat_record::chapter10::Writer;
use serde_json::Value;
use tempfile::NamedTempFile;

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
