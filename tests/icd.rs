//! Recordings decoded to engineering units by an interface table.

use flatsat_core::mil1553::{Command, Errors, Record, Status};
use flatsat_core::time::Time;
use flatsat_record::chapter10::Writer;

use crate::support::{Desk, checkout, python};

const TABLE: &str = "\
device,name,terminal,subaddress,direction,word (from 1),bits (lsb 0),type,scale,unit,max,states
gyro,rate,1,1,T,1,,signed,0.1,deg/s,0.3,
gyro,mode,1,1,T,2,0..1,enum,,,,0=off|1=run
gyro,hot,1,1,T,2,2,flag,,,,
wheel,demand,2,1,R,1,,unsigned,,,,
wheel,spare,2,9,R,1,,unsigned,,,,
,clock,31,1,R,1,,bcd,,,,
";

/// One message a millisecond, each with its channel and the bits of its block status.
fn desk_with(messages: &[(usize, u16, &[u16])]) -> Desk {
    let mut writer = Writer::new(Vec::new(), "2024-01-01T00:00:00Z".parse().unwrap(), ["a", "b"]).unwrap();
    for (&(channel, block_status, words), millis) in messages.iter().zip(1..) {
        let record = Record::from_block_status(Time::from_millis(millis), block_status, 0, words);
        writer.write(channel, &record).unwrap();
    }
    let desk = Desk::new();
    desk.write("bus.c10", writer.finish(Time::from_secs(1)).unwrap());
    desk.write("icd.csv", TABLE);
    desk
}

const GYRO: u16 = Command::transmit(1, 1, 2).0;
const GYRO_STATUS: u16 = Status::new(1, 0).0;
const RT_TO_RT: u16 = 1 << 11;

fn traffic() -> Desk {
    desk_with(&[
        (0, 0, &[GYRO, GYRO_STATUS, 3, 1]),
        (0, Errors::INVALID_WORD.bits(), &[GYRO, GYRO_STATUS, 99, 0]),
        (0, 0, &[GYRO, GYRO_STATUS | Status::BUSY, 99, 0]),
        (0, 0, &[GYRO, GYRO_STATUS, 99]),
        (0, 0, &[Command::receive(31, 1, 1).0, 0x1259]),
        (0, RT_TO_RT, &[Command::receive(2, 1, 2).0, GYRO, GYRO_STATUS, 4, 7, Status::new(2, 0).0]),
        (0, 0, &[Command::transmit(1, 1, 1).0, GYRO_STATUS, 0xFFFF]),
        (0, RT_TO_RT, &[Command::receive(31, 1, 2).0, GYRO, GYRO_STATUS, 10, 0]),
    ])
}

#[test]
fn every_kind_of_transfer_is_decoded_and_no_faulty_one() {
    let done = traffic().run("bus dump bus.c10 --icd icd.csv").succeeds();
    let expected = "\
time,gyro.rate,gyro.mode,gyro.hot,wheel.demand,clock
0.0010000,0.3,run,0,,
0.0050000,,,,,1259
0.0060000,0.4,3,1,4,
0.0070000,-0.1,,,,
0.0080000,1.0,off,0,,NaN
";
    assert_eq!(done.stdout, expected);
    for said in [
        "no message carries wheel.spare",
        "gyro.rate is out of limits in 2 of its messages, first at 0.0060000 s: 0.4 deg/s",
        "gyro.mode is out of limits in 1 ",
        "clock is out of limits in 1 ",
        "Decoded 13 values from 5 messages; left out 3 faulty",
    ] {
        assert!(done.stderr.contains(said), "{}", done.stderr);
    }
}

#[test]
fn check_reads_the_decoded_values() {
    let desk = traffic();
    desk.write("values.csv", desk.run("bus dump bus.c10 --icd icd.csv --to 6ms").succeeds().stdout);
    desk.write("all.csv", desk.run("bus dump bus.c10 --icd icd.csv").succeeds().stdout);
    let p = r#"gyro.mode == "run" && !gyro.hot && gyro.rate <= 0.3 && clock == 1259"#;
    desk.write("p.toml", format!("[[properties]]\nname = 'calm'\npattern = 'universality'\np = '{p}'\n"));
    desk.run("check values.csv --properties p.toml").succeeds();
    let done = desk.run("check all.csv --properties p.toml");
    assert!(done.status == Some(1) && done.stdout.contains("0.006"), "{done:?}");
}

#[test]
fn a_unit_that_answers_late_misses_its_deadline() {
    let silent = (0, (Errors::MESSAGE | Errors::TIMEOUT).bits(), &[GYRO][..]);
    let desk = desk_with(&[silent, silent, silent, (0, 0, &[GYRO, GYRO_STATUS, 1, 4])]);
    let values = desk.run("bus dump bus.c10 --icd icd.csv").succeeds().stdout;
    assert!(values.ends_with("gyro.hot\n0.0010000,,,\n0.0040000,0.1,off,1\n"), "{values}");
    desk.write("values.csv", values);
    desk.write(
        "p.toml",
        "[[properties]]\nname = 'up'\npattern = 'deadline'\np = 'gyro.hot'\nwithin = '2ms'\n",
    );
    desk.run("check values.csv --properties p.toml").fails(1, "gyro.hot has no value until 0.004 s");
}

#[test]
fn names_cannot_become_formulas() {
    let desk = traffic();
    desk.write("icd.csv", TABLE.replace(",clock,", ",\"=SUM(1,2);@x\",").replace("1=run", "1=+A1"));
    let values = desk.run("bus dump bus.c10 --icd icd.csv").succeeds().stdout;
    assert!(values.contains(",\"'=SUM(1,2);'@x\"\n0.0010000,0.3,'+A1,"), "{values}");
}

#[test]
fn channels_are_merged_only_on_request() {
    let desk = desk_with(&[(0, 0, &[GYRO, GYRO_STATUS, 1, 0]), (1, 0, &[GYRO, GYRO_STATUS, 2, 0])]);
    let refused = desk.run("bus dump bus.c10 --icd icd.csv").fails(2, "on channels 2 and 3; choose one");
    assert_eq!(refused.stdout, "");
    let rows = |channels| {
        desk.run(&format!("bus dump bus.c10 --icd icd.csv --channel {channels}")).succeeds().stdout
    };
    assert!(!rows("3").contains(",0.1,") && rows("3").contains(",0.2,"));
    assert!(rows("2,3").contains(",0.1,") && rows("2,3").contains(",0.2,"));
}

#[test]
fn bad_tables_and_options_are_refused() {
    let desk = traffic();
    desk.run("bus dump bus.c10 --icd icd.csv --terminal 9").fails(2, "no message is both in the table");
    desk.run("bus dump bus.c10 --icd icd.csv --format jsonl").fails(2, "only CSV");
    desk.run("bus dump bus.c10 --icd none.csv").fails(2, "none.csv");
    desk.write("icd.csv", TABLE.replace("2,2,flag", "2,1,flag"));
    desk.run("bus dump bus.c10 --icd icd.csv").fails(2, "icd.csv: row 4, column G (bits): hot overlaps mode");
}

const PYCHAPTER10: &str = "
import struct, sys
from chapter10 import C10
for packet in C10(sys.argv[1]):
    if packet.data_type == 0x19 and packet.channel_id == 3:
        for message in packet:
            if message.data[:2] == b'\\x8e\\x6c' and not message.me:
                print(struct.unpack_from('<i', message.data, 4)[0])
";

#[test]
fn a_real_recording_gives_the_values_that_pychapter10_reads() {
    let recording = checkout().join("../shared/data/chapter10/pychapter10-sample.c10");
    let Ok(bytes) = std::fs::read(&recording) else {
        return eprintln!("skipped: {} is missing", recording.display());
    };
    let Some(python) = python() else { return };
    let desk = Desk::new();
    desk.write("real.c10", bytes);
    let header = "name,terminal,subaddress,direction,word (from 1),bits (lsb 0),type,order";
    desk.write("icd.csv", format!("{header}\nx,13,4,T,1..2,,signed,low first\n"));
    let ours = desk.run("bus dump real.c10 --icd icd.csv --channel 3").succeeds().stdout;
    let ours: Vec<_> = ours.lines().skip(1).map(|row| row.split_once(',').unwrap().1).collect();
    let theirs = desk.spawn(std::process::Command::new(python).args(["-c", PYCHAPTER10, "real.c10"]));
    assert_eq!(ours, theirs.finish().succeeds().stdout.lines().collect::<Vec<_>>());
}
