//! What is written is read back, here and by pychapter10, and depends on nothing else.

use std::io::{self, Write};
use std::path::Path;

use flatsat_core::time::Time;
use flatsat_record::chapter10::{Reader, Writer};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::support::*;

const DAY: i64 = 86_400 * 10_000_000;

proptest! {
    #![proptest_config(config())]

    #[test]
    fn messages_and_dates_come_back(mut traffic in traffic(800 * DAY), epoch in -1i64 << 60..1 << 61) {
        let epoch = jiff::Timestamp::from_nanosecond(i128::from(epoch / 100 * 100)).unwrap();
        let contents = read(record(&epoch.to_string(), &traffic).as_slice()).unwrap();
        traffic.sort_by_key(|sent| sent.time);
        let date = |sent: &Sent| format!("{:.7}", epoch + jiff::SignedDuration::from_nanos(sent.time * 100));
        let dates: Vec<_> = traffic.iter().map(|sent| date(sent).replace('Z', "")).collect();
        prop_assert_eq!(contents, Contents { messages: traffic, dates, ..Contents::default() });
    }

    #[test]
    fn advancing_and_flushing_change_no_byte(traffic in traffic(3 * DAY), calls in any::<[u8; 32]>()) {
        let mut writer = writer(EPOCH);
        for (sent, &call) in traffic.iter().zip(calls.iter().cycle()) {
            for _ in 0..call % 3 {
                writer.advance(sent.end() + Time::from_micros(39) * call.into()).unwrap();
                writer.flush().unwrap();
            }
            writer.write(usize::from(sent.channel - 2), &sent.record()).unwrap();
        }
        let file = writer.finish(traffic.last().map_or(Time::ZERO, Sent::end)).unwrap();
        prop_assert_eq!(file, record(EPOCH, &traffic));
    }
}

/// Holds `room` bytes, fails once, and then has room again.
struct Disk<'a> {
    bytes: &'a mut Vec<u8>,
    room: usize,
}

impl Write for Disk<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = bytes.len().min(self.room - self.bytes.len());
        if count == 0 {
            self.room = usize::MAX;
            return Err(io::ErrorKind::StorageFull.into());
        }
        self.bytes.write(&bytes[..count])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_full_disk_is_an_error_and_leaves_the_whole_packets_readable() {
    let mut bytes = Vec::new();
    let disk = Disk { bytes: &mut bytes, room: 2001 };
    let mut writer = Writer::new(disk, EPOCH.parse().unwrap(), ["main"]).unwrap();
    let sent = |index: u64| Sent::at(Time::from_millis(100 * index), &[0xFC01]);
    let refused = (0..100).position(|index| writer.write(0, &sent(index).record()).is_err()).unwrap();
    assert!(writer.finish(Time::from_secs(10)).is_err());
    let contents = read(bytes.as_slice()).unwrap();
    assert!(contents.messages.len() + 1 >= refused && refused > 20);
    assert_eq!((bytes.len(), contents.damage.warnings.len()), (2001, 1));
}

#[test]
fn a_run_that_is_never_finished_keeps_what_was_due() {
    let mut bytes = Vec::new();
    let mut writer = Writer::new(&mut bytes, EPOCH.parse().unwrap(), ["main"]).unwrap();
    let sent = Sent::at(Time::ZERO, &[0xFC01]);
    writer.write(0, &sent.record()).unwrap();
    writer.advance(Time::from_millis(110)).unwrap();
    let contents = read(bytes.as_slice()).unwrap();
    assert_eq!((contents.messages, contents.damage), (vec![sent], Default::default()));
}

#[test]
fn packets_close_by_size_and_an_overlong_message_is_refused() {
    let traffic = vec![Sent::at(Time::ZERO, &[7; 32_767]); 20];
    assert_eq!(read(record(EPOCH, &traffic).as_slice()).unwrap().messages, traffic);
    assert!(writer(EPOCH).write(0, &Sent::at(Time::ZERO, &[7; 32_768]).record()).is_err());
    assert!(writer(EPOCH).write(3, &Sent::at(Time::ZERO, &[7]).record()).is_err());
}

#[test]
fn bus_names_cannot_break_the_setup_record() {
    let names = ["a;R-1\\N:9;\r\n", "bus é", "bus è", "TIME"];
    let file = Writer::new(Vec::new(), EPOCH.parse().unwrap(), names).unwrap().finish(Time::ZERO).unwrap();
    let mut reader = Reader::new(file.as_slice());
    reader.next_packet().unwrap();
    let read = [2, 3, 4, 5].map(|channel| reader.channel_name(channel).unwrap());
    assert_eq!(read, ["a_R-1_N_9_", "bus _", "bus _#4", "TIME#5"]);
}

#[test]
fn pychapter10_reads_the_same_messages() {
    let Some(python) = std::env::var_os("FLATSAT_TEST_PYTHON") else {
        return println!("skipped: FLATSAT_TEST_PYTHON is not set");
    };
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/read_with_pychapter10.py");
    let (mut runner, folder) = (TestRunner::new(config()), tempfile::tempdir().unwrap());
    let mut compared = 0;
    for epoch in [EPOCH, "2023-12-31T23:59:59.99Z", "2000-01-01T00:00:00Z"].repeat(2) {
        let mut traffic = traffic(20 * DAY).new_tree(&mut runner).unwrap().current();
        let path = folder.path().join("bus.c10");
        std::fs::write(&path, record(epoch, &traffic)).unwrap();
        let output = std::process::Command::new(&python).arg(&script).arg(&path).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let theirs: Vec<serde_json::Value> = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(theirs.len(), traffic.len());
        traffic.sort_by_key(|sent| sent.time);
        for (theirs, sent) in theirs.iter().zip(&traffic) {
            assert_eq!(theirs["channel"], sent.channel);
            assert_eq!(theirs["block_status"], sent.block_status);
            assert_eq!(theirs["gap_word"], sent.gap_word);
            assert_eq!(theirs["words"], serde_json::json!(sent.words));
            let date: jiff::Timestamp = format!("{}Z", theirs["date"].as_str().unwrap()).parse().unwrap();
            // Python rounds to microseconds, once for the packet and once for the message.
            let error = date.duration_since(epoch.parse().unwrap()).as_nanos() - i128::from(sent.time * 100);
            assert!(error.abs() <= 1000, "{theirs} is {error} ns off");
            compared += 1;
        }
    }
    assert!(compared > 50);
}
