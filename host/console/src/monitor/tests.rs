use std::fs::{self, File};
use std::path::Path;

use flatsat_core::mil1553::{BusId, Command, Errors, Record};
use flatsat_core::time::Time;
use flatsat_icd::Icd;
use flatsat_kernel::{Observation, Observer, Subject, ValueRef};
use flatsat_record::chapter10::{InTimeOrder, Reader, Writer};
use flatsat_record::dump::{Layout, dump};
use flatsat_record::filter::Filter;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::tap::{AFTER_TRIGGER, ALLOWANCE, BATCH_MESSAGES, Tap};
use super::{Live, Recording};
use crate::{Backend, lock};

/// Message `n` starts at n × 100 µs, with `n` as its data. Every 97th times out, and is retried on bus B.
fn with_message<T>(n: u64, may_fail: bool, take: impl FnOnce(&Record<'_>) -> T) -> T {
    let (fails, is_retry) = (may_fail && n % 97 == 5, may_fail && n % 97 == 6);
    let terminal = (1 + (n - u64::from(is_retry)) % 7) as u8;
    let words = [Command::transmit(terminal, 2, 1).0, u16::from(terminal) << 11, n as u16];
    take(&Record {
        start: Time::from_micros(100 * n),
        bus: if is_retry { BusId::B } else { BusId::A },
        errors: if fails { Errors::MESSAGE | Errors::TIMEOUT } else { Errors::NONE },
        words: if fails { &words[..1] } else { &words },
        ..Record::default()
    })
}

fn recording_bytes(messages: u64, buses: usize) -> Vec<u8> {
    let names = ["one", "two", "three"].into_iter().take(buses);
    let mut writer = Writer::new(Vec::new(), "2024-02-29T12:00:00Z".parse().unwrap(), names).unwrap();
    for (n, bus) in (0..messages).flat_map(|n| (0..buses).map(move |bus| (n, bus))) {
        with_message(n, true, |record| writer.write(bus, record)).unwrap();
    }
    writer.finish(Time::from_micros(100 * messages)).unwrap()
}

fn surveyed(recording: &Recording, filter: &Value) -> Value {
    loop {
        let survey = recording.answer("bus_survey", json!({"filter": filter})).unwrap();
        if survey["file"]["is_complete"] == true {
            return survey;
        }
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
}

/// Compares screens from all over a file with the lines of `bus dump`.
fn assert_shows_what_dump_lists(path: &Path, choice: &Value, filter: &Filter) -> Value {
    let (mut listing, recording) = (Vec::new(), Recording::open(path, None).unwrap());
    let mut messages = InTimeOrder::new(Reader::new(File::open(path).unwrap()));
    dump(&mut messages, filter, Layout::JsonLines, &mut listing).unwrap();
    let lines: Vec<_> = str::from_utf8(&listing).unwrap().lines().collect();
    let survey = surveyed(&recording, choice);
    for from in (0..=12).rev().map(|part| lines.len() * part / 12) {
        let window =
            recording.answer("bus_rows", json!({"filter": choice, "from": from, "count": 150})).unwrap();
        let (rows, from) = (window["rows"].as_array().unwrap(), window["from"].as_u64().unwrap() as usize);
        assert_eq!((&window["end"], rows.len()), (&json!(lines.len()), lines.len().min(150)));
        for (row, line) in rows.iter().zip(&lines[from..]) {
            for (key, value) in serde_json::from_str::<Value>(line).unwrap().as_object().unwrap() {
                assert_eq!(&row[key], value, "{key} of {line}");
            }
        }
    }
    survey
}

#[test]
fn real_recordings_show_what_dump_lists() {
    let Ok(files) = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/data/chapter10"))
    else {
        return println!("skipped: ../shared/data/chapter10 is missing");
    };
    let paths =
        files.map(|file| file.unwrap().path()).filter(|path| path.extension() == Some("c10".as_ref()));
    let counted = paths.map(|path| assert_shows_what_dump_lists(&path, &json!({}), &Filter::default()));
    assert!(counted.map(|survey| survey["counts"]["messages"].as_u64().unwrap()).sum::<u64>() > 1000);
}

proptest! {
    #![proptest_config(Config { cases: 8, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_screen_of_a_damaged_file_is_what_dump_lists(
        buses in 1usize..=3,
        flips in prop::collection::vec((0.01..1.0, 1u8..), 0..30),
        kept in 0.5..1.0,
        terminals in prop::collection::vec(1u8..8, 0..3),
        errors_only: bool,
    ) {
        let mut bytes = recording_bytes(35_000, buses);
        let length = bytes.len() as f64;
        flips.iter().for_each(|(at, bits): &(f64, u8)| bytes[(at * length) as usize] ^= bits);
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, &bytes[..(kept * length) as usize]).unwrap();
        let choice = json!({"terminals": terminals, "show": if errors_only { "errors" } else { "all" }});
        let filter = Filter { terminals, errors_only, ..Filter::default() };
        let survey = assert_shows_what_dump_lists(file.path(), &choice, &filter);
        prop_assert!(survey["file"]["damage"][0].as_str().unwrap().starts_with("at byte "));
    }
}

#[test]
fn a_recording_gives_retries_load_and_values() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, recording_bytes(9700, 2)).unwrap();
    let table = "name,terminal,subaddress,direction,word (from 1),bits (msb 0),type,scale,unit\nvolts,6,2,transmit,1,,unsigned,0.25,V\n";
    let recording =
        Recording::open(file.path(), Some(Icd::parse("a.csv", table.as_bytes()).unwrap())).unwrap();
    let filter = json!({"channels": [3], "show": "errors_and_retries"});
    let survey = surveyed(&recording, &filter);
    assert_eq!(survey["counts"], json!({"messages": 9700, "errors": 100, "bus_b": 100, "retries": 100}));
    // Three words take 60 of each 100 µs, and an unanswered command 20.
    let bins = survey["timeline"]["bins"].as_array().unwrap();
    let [a, b] =
        [0, 1].map(|side| bins.iter().filter_map(|bin| bin[side].as_f64()).sum::<f64>() / bins.len() as f64);
    assert!((a - (95.0 * 0.6 + 0.2) / 97.0).abs() < 0.002 && (b - 0.6 / 97.0).abs() < 0.0002, "{a} {b}");

    let window = recording.answer("bus_rows", json!({"filter": filter, "from": 0, "count": 2})).unwrap();
    let [failed, retry] = [&window["rows"][0], &window["rows"][1]];
    assert_eq!(
        (&window["end"], &failed["retry"], &failed["signals"]),
        (&json!(200), &Value::Null, &json!([]))
    );
    assert_eq!([&retry["bus"], &retry["retry"], &retry["roles"]], ["B", "other", "CSD"]);
    assert_eq!([&retry["signals"][0]["value"], &retry["signals"][0]["unit"]], ["1.5", "V"]);
    assert!(
        recording.answer("bus_rows", json!({"filter": {"terminal": 1}})).unwrap_err().contains("terminal")
    );
}

fn live(may_rest: bool) -> (Live, Tap) {
    let live = Live::new(vec!["bus".into()], Vec::new());
    let tap = Tap::new(live.shared.clone(), vec![Some(2)], may_rest);
    (live, tap)
}

fn feed(tap: &mut Tap, numbers: std::ops::Range<u64>, may_fail: bool) {
    let mut trace = Vec::new();
    for n in numbers {
        trace.clear();
        with_message(n, may_fail, |record| {
            trace.push(record.block_status());
            trace.extend([0, 16, 32, 48].map(|shift| (record.start.as_nanos() >> shift) as u16));
            trace.extend([0; 4].iter().chain(record.words));
            assert_eq!(flatsat_bus::record_from_trace(&trace), *record);
        });
        let (subject, value) = (&Subject::Trace, ValueRef::Words(&trace));
        tap.observe(Observation { time: Time::ZERO, model: 0, model_name: "bus", subject, value }).unwrap();
    }
    tap.pass_on();
}

#[test]
fn a_free_run_is_traced_in_bursts_unless_a_trigger_is_armed() {
    let (live, mut tap) = live(true);
    feed(&mut tap, 0..100_000, false);
    assert!(!tap.wants_traces());
    tap.flush(Time::ZERO).unwrap();
    assert!(tap.wants_traces());
    feed(&mut tap, 100_000..100_001, false);
    let rows = &live.answer("bus_rows", json!({"count": 2})).unwrap()["rows"];
    assert_eq!((&rows[0]["unwatched"], rows[1]["time_s"].as_f64()), (&json!(true), Some(10.0)));

    feed(&mut tap, 100_001..200_000, false);
    assert!(!tap.wants_traces());
    assert_eq!(live.answer("bus_survey", json!({})).unwrap()["capture"]["unwatched"], 2);
    live.answer("bus_capture", json!({"freeze": false, "trigger": {}})).unwrap();
    assert!(tap.wants_traces());
    feed(&mut tap, 200_000..300_000, false);
    assert!(tap.wants_traces());
}

#[test]
fn a_tap_that_never_rests_counts_what_it_does_not_show() {
    let (live, mut tap) = live(false);
    feed(&mut tap, 0..970_000, true);
    let survey = live.answer("bus_survey", json!({})).unwrap();
    let sum = |shown: &str, other: &str| {
        survey["counts"][shown].as_u64().unwrap() + survey["capture"][other].as_u64().unwrap()
    };
    assert_eq!((sum("messages", "not_shown"), sum("errors", "errors_not_shown")), (970_000, 10_000));
    assert!(survey["counts"]["messages"].as_u64().unwrap() <= ALLOWANCE + 2 * BATCH_MESSAGES);
    let window = live.answer("bus_rows", json!({"count": 500})).unwrap();
    let gap = window["rows"].as_array().unwrap().iter().find(|row| row["skipped"].is_number()).unwrap();
    assert_eq!(gap["skipped"], survey["capture"]["not_shown"]);
    assert_eq!(window["rows"][499]["time_s"].as_f64(), Some(96.9999));
}

#[test]
fn the_trigger_keeps_what_led_up_to_an_error_in_a_free_run() {
    let (live, mut tap) = live(true);
    live.answer("bus_capture", json!({"freeze": false, "trigger": {"terminals": [1]}})).unwrap();
    feed(&mut tap, 0..200_000, false);
    feed(&mut tap, 200_000..300_000, true);
    let culprit = (200_000..).find(|n| n % 97 == 5 && n % 7 == 0).unwrap();
    let capture = &live.answer("bus_survey", json!({})).unwrap()["capture"];
    assert_eq!((&capture["is_frozen"], &capture["is_armed"]), (&json!(true), &json!(false)));
    let window = live.answer("bus_rows", json!({"count": BATCH_MESSAGES + 1 + AFTER_TRIGGER})).unwrap();
    let rows = window["rows"].as_array().unwrap();
    let numbers: Vec<_> =
        rows.iter().map(|row| (row["time_s"].as_f64().unwrap() * 1e4).round() as u64).collect();
    assert_eq!(numbers, Vec::from_iter(culprit - BATCH_MESSAGES..=culprit + AFTER_TRIGGER));
    let at = BATCH_MESSAGES as usize;
    assert_eq!((&rows[at]["is_trigger"], &rows[at + 1]["retry"]), (&json!(true), &json!("other")));
    assert_eq!(capture["hit"]["row"], window["from"].as_u64().unwrap() + BATCH_MESSAGES);
}

#[test]
fn a_long_run_forgets_its_oldest_messages_and_shows_a_restore() {
    let (live, mut tap) = live(false);
    for start in (0..600_000).step_by(100) {
        feed(&mut tap, start..start + 100, false);
        if start % 50_000 == 0 {
            live.answer("bus_survey", json!({})).unwrap();
        }
    }
    let window = live.answer("bus_rows", json!({"from": 0, "count": 1})).unwrap();
    let first = window["first"].as_u64().unwrap();
    assert!(first > 250_000 && window["end"] == 600_000 && window["from"] == first, "{window}");
    assert_eq!(window["rows"][0]["data"], format!("{:04X}", first as u16));
    assert_eq!(lock(&live.shared.capture).not_shown.messages, 0);

    tap.restart(Time::from_secs(60), Time::ZERO).unwrap();
    feed(&mut tap, 0..1, false);
    assert_eq!(live.answer("bus_rows", json!({"count": 2})).unwrap()["rows"][0]["restored"], true);
    assert_eq!(live.answer("bus_survey", json!({})).unwrap()["timeline"]["start"], 0.0);
}
