//! Recordings played through the simulated bus, and benches inferred from them.

use std::collections::BTreeMap;
use std::path::Path;

use flatsat_core::mil1553::{Command, Errors};
use flatsat_record::chapter10::Reader;

use crate::support::{Desk, checkout};

#[derive(Clone, Debug, PartialEq)]
struct Seen {
    time: i64,
    flags: u16,
    gaps: u16,
    words: Vec<u16>,
}

impl Seen {
    fn is_faulty(&self) -> bool {
        Errors::from_block_status(self.flags).any()
    }
}

/// Each channel's messages, in the order of the channels' numbers.
fn read(file: &Path) -> Vec<Vec<Seen>> {
    let (mut reader, mut channels) = (Reader::new(std::fs::File::open(file).unwrap()), BTreeMap::new());
    while let Some(packet) = reader.next_packet().unwrap() {
        for message in packet.messages {
            let words = message.words.iter().map(|&word| u16::from_le_bytes(word)).collect();
            let seen =
                Seen { time: message.time, flags: message.block_status, gaps: message.gap_word, words };
            channels.entry(message.channel).or_insert_with(Vec::new).push(seen);
        }
    }
    channels.into_values().collect()
}

/// A desk with each real recording as `real.c10`.
fn real_recordings() -> impl Iterator<Item = (&'static str, Desk)> {
    let names =
        ["libirig106-python-1553", "libirig106-python-sample", "pychapter10-pcm", "pychapter10-sample"];
    names.into_iter().filter_map(|name| {
        let file = checkout().join(format!("../shared/data/chapter10/{name}.c10"));
        let bytes = std::fs::read(file).inspect_err(|_| println!("skipped: {name} is missing")).ok()?;
        let desk = Desk::new();
        desk.write("real.c10", bytes);
        Some((name, desk))
    })
}

fn replay(desk: &Desk, file: &str, options: &str, addition: &str) -> Vec<Vec<Seen>> {
    let bench = desk.run(&format!("bus infer {file} --replay {options}")).succeeds().stdout;
    desk.write("replay.toml", bench + addition);
    assert_eq!(desk.run("run replay.toml --out again --json").json()["ending"], "stopped");
    read(&desk.path("again/bus.c10"))
}

#[test]
fn every_real_recording_replays() {
    for (name, desk) in real_recordings() {
        let (before, after) = (read(&desk.path("real.c10")), replay(&desk, "real.c10", "", ""));
        let lengths = |channels: &[Vec<Seen>]| channels.iter().map(Vec::len).collect::<Vec<_>>();
        assert_eq!(lengths(&before), lengths(&after), "{name}");
        let origin = before.iter().map(|channel| channel[0].time).min().unwrap().min(0);
        let mut differences = BTreeMap::new();
        for (before, after) in before.iter().flatten().zip(after.iter().flatten()) {
            let before = Seen { time: before.time - origin, ..before.clone() };
            if before != *after {
                assert!(before.is_faulty(), "{name}: {before:x?} became {after:x?}");
                let unflagged = |seen: &Seen| (seen.time, seen.flags & BUS_B, seen.words.clone());
                assert_eq!(unflagged(&before), unflagged(after), "{name}");
                let (first, last) = (Command(before.words[0]), Command(*before.words.last().unwrap()));
                if before.flags & RT_TO_RT != 0 {
                    assert!(!first.pairs_with(Command(before.words[1])), "{before:x?}");
                } else {
                    assert!(last.address() != first.address() && before.gaps == after.gaps, "{before:x?}");
                }
                *differences.entry((before.flags & !BUS_B, after.flags & !BUS_B)).or_insert(0) += 1;
            }
        }
        let expected = if name == "libirig106-python-1553" { OTHER_FLAGS.as_slice() } else { &[] };
        assert_eq!(format!("{:x?}", Vec::from_iter(differences)), format!("{expected:x?}"), "{name}");

        // Two of the files are damaged, which `bus diff` reports in its status whatever it finds.
        let diff = |options: &str| -> [u64; 2] {
            let done = desk.run(&format!("bus diff real.c10 again/bus.c10 --align --json {options}"));
            let report: serde_json::Value = serde_json::from_str(&done.stdout).unwrap();
            ["equal_messages", "differences"].map(|key| report[key].as_u64().unwrap())
        };
        let sound = before.iter().flatten().filter(|seen| !seen.is_faulty()).count() as u64;
        assert_eq!(diff("--skip-faulty"), [sound, 0], "{name}");
        assert_eq!(diff("")[1], expected.iter().map(|&(_, count)| u64::from(count)).sum::<u64>(), "{name}");
    }
}

/// Moves each 1553 stamp of a recording of ours by `later(words)` ticks, and says so with the time-tag bits.
fn restamped(mut file: Vec<u8>, code: u8, later: fn(u64) -> u64) -> Vec<u8> {
    let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
    let mut rest = file.as_mut_slice();
    while !rest.is_empty() {
        let length = number(&rest[4..8]) as usize;
        let packet = rest.split_off_mut(..length).unwrap();
        if packet[15] != 0x19 {
            continue;
        }
        packet[27] = code << 6;
        let mut at = 28;
        for _ in 0..number(&packet[24..27]) {
            let bytes = number(&packet[at + 12..at + 14]);
            let stamp = number(&packet[at..at + 8]) + later(bytes / 2);
            packet[at..at + 8].copy_from_slice(&stamp.to_le_bytes());
            at += 14 + bytes as usize;
        }
        let sum = packet[24..length - 4].chunks(4).map(number).sum::<u64>() as u32;
        packet[length - 4..].copy_from_slice(&sum.to_le_bytes());
    }
    file
}

#[test]
fn stamps_at_a_commands_or_a_messages_end_replay_and_compare_as_its_start() {
    for code in [0, 2] {
        let desk = Desk::new();
        desk.run("demo camera --local --for 300ms --out first").succeeds();
        let first = read(&desk.path("first/bus.c10"));
        assert!(first[0].iter().all(|seen| seen.gaps == 60 && !seen.is_faulty()));
        assert!(first[0].iter().any(|seen| seen.words.len() != first[0][0].words.len()));
        // A word takes 20 µs, and a response time of 6 µs leaves 4 µs of silence.
        let later = if code == 0 { |words| 200 * words + 40 } else { |_| 200 };
        desk.write("late.c10", restamped(desk.read("first/bus.c10"), code, later));
        assert_ne!(read(&desk.path("late.c10")), first);
        assert_eq!(replay(&desk, "late.c10", "", ""), first);
        desk.run("bus diff first/bus.c10 late.c10").succeeds();
    }
}

const BUS_B: u16 = 1 << 13;
const RT_TO_RT: u16 = 1 << 11;
/// Block status as recorded and as replayed, and how often. docs/replay.md explains each.
const OTHER_FLAGS: [((u16, u16), u32); 5] = [
    ((0x1000, 0x1400), 37),
    ((0x1020, 0x1420), 88),
    ((0x1028, 0x1428), 5),
    ((0x1C00, 0x1420), 90),
    ((0x1E00, 0x1420), 106),
];

#[test]
fn a_bench_inferred_from_a_real_recording_runs_at_its_rates() {
    for (name, desk) in real_recordings() {
        desk.run("bus infer real.c10 --out bench.toml").succeeds();
        desk.run("run bench.toml --out out").succeeds();
        let (before, after) = (read(&desk.path("real.c10")), read(&desk.path("out/bus.c10")));
        assert_eq!(before.len(), after.len(), "{name}");
        for (before, after) in before.iter().zip(&after) {
            let times = |channel: &[Seen], command| -> Vec<i64> {
                channel.iter().filter(|seen| seen.words[0] == command).map(|seen| seen.time).collect()
            };
            let period =
                |times: Vec<i64>| (times[times.len() - 1] - times[0]) as f64 / (times.len() - 1) as f64;
            let sound = before.iter().take(200).filter(|seen| !seen.is_faulty());
            let commonest =
                sound.map(|seen| seen.words[0]).max_by_key(|&it| times(before, it).len()).unwrap();
            let ratio = period(times(after, commonest)) / period(times(before, commonest));
            assert!((0.8..1.25).contains(&ratio), "{name}: {commonest:04X} at {ratio} times its period");
        }
    }
}

const BENCH: &str = r#"
[bench]
duration = "200ms"
seed = 1553

[models.bc]
kind = "mil1553.controller"
minor_frame = "10ms"
messages = [
    { to = { terminal = 5, subaddress = 1 }, data = [1, 2, 3] },
    { from = { terminal = 5, subaddress = 2 }, words = 3, channel = "B" },
    { from = { terminal = 5, subaddress = 2 }, to = { terminal = 6, subaddress = 1 }, words = 3 },
    { from = { terminal = 6, subaddress = 2 }, to = { terminal = 5, subaddress = 1 }, words = 3 },
    { from = { terminal = 6, subaddress = 2 }, to = { terminal = 31, subaddress = 1 }, words = 3 },
    { to = { terminal = 31, subaddress = 1 }, data = [4, 5, 6] },
    { terminal = 6, mode = "transmit_vector" },
]

[models.wheel]
kind = "mil1553.terminal"
address = 5
subaddresses = [{ number = 1, direction = "receive" }, { number = 2, direction = "transmit", data = [7, 8, 9] }]

[models.gyro]
kind = "mil1553.terminal"
address = 6
response_time = "9.3us"
subaddresses = [{ number = 1, direction = "receive" }, { number = 2, direction = "transmit", data = [10, 11, 12] }]
"#;

fn recorded(bench: &str) -> (Desk, Vec<Seen>) {
    let desk = Desk::new();
    desk.write("bench.toml", bench);
    desk.run("run bench.toml --out out").succeeds();
    let messages = read(&desk.path("out/bus.c10")).remove(0);
    (desk, messages)
}

#[test]
fn a_run_with_every_kind_of_fault_replays_the_same() {
    let mut faults =
        ["no_response'", "babble'", "dead_bus'", "wrong_address'\naddress = 9"].map(String::from).to_vec();
    faults.extend([-2, 3].map(|by| format!("word_count'\nby = {by}")));
    faults.extend([11, 40].map(|delay| format!("late_response'\ndelay = '{delay}us'")));
    for word in 0..7 {
        let kinds = ["parity'", "manchester'", "sync'", "bit_count'\nby = -3", "corrupt'\nmask = 4"];
        let gaps = ["gap'\ndelay = '5us'", "gap'\ndelay = '30us'"];
        faults.extend(
            kinds.iter().chain(&gaps[..2 * word.min(1)]).map(|kind| format!("{kind}\nword = {word}")),
        );
    }
    // Each has its turn, in which it strikes at random.
    let mut bench = BENCH.replace("200ms", &format!("{}ms", 50 * faults.len()));
    for (index, fault) in faults.iter().enumerate() {
        let order = format!("id = 'it'\nprobability = 0.6\nkind = '{fault}");
        bench +=
            &format!("[[timeline]]\nat = '{}ms'\ncall = 'bus.inject'\nargument = {order:?}\n", 50 * index);
    }
    let (desk, before) = recorded(&bench);
    assert_eq!(before.iter().fold(0, |all, seen| all | seen.flags), 0x3E38, "every flag occurs");
    let after = replay(&desk, "out/bus.c10", "", "").remove(0);
    let differences: Vec<_> =
        before.iter().zip(&after).filter(|(before, after)| before != after).take(8).collect();
    assert!(differences.is_empty() && before.len() == after.len(), "{differences:x?}");
}

fn model_of_the_wheel(placement: &str) -> String {
    format!(
        "[models.mine]\nkind = 'mil1553.terminal'\naddress = 5\n{placement}\nsubaddresses = [\n\
         {{ number = 1, direction = 'receive' }}, {{ number = 2, direction = 'transmit', data = [70, 80, 90] }}]\n\
         [record]\nfields = ['mine.rx1']\n"
    )
}

#[test]
fn a_model_takes_a_terminals_place_here_or_on_a_node() {
    for placement in ["", "at = 'N1'"] {
        let (desk, mut expected) = recorded(BENCH);
        for seen in &mut expected {
            if let Some(at) = seen.words.windows(3).position(|data| data == [7, 8, 9]) {
                seen.words[at..at + 3].copy_from_slice(&[70, 80, 90]);
            }
        }
        let bench = desk.run("bus infer out/bus.c10 --replay").succeeds().stdout;
        desk.write("replay.toml", bench + &model_of_the_wheel(placement));
        let nodes = if placement.is_empty() { "" } else { "--spawn" };
        desk.run(&format!("run replay.toml --out again {nodes}")).succeeds();
        assert_eq!(read(&desk.path("again/bus.c10")), [expected]);
        let received = desk.text("again/values.csv");
        assert!(received.contains("0001 0002 0003") && received.contains("000A 000B 000C"), "{received}");
    }
}

#[test]
fn inferred_models_answer_as_the_recorded_terminals_did() {
    let (desk, before) = recorded(BENCH);
    assert_eq!(replay(&desk, "out/bus.c10", "--model 5,6", ""), [before]);
    assert!(desk.text("replay.toml").contains("[models.ch2_rt6]"));
}

#[test]
fn a_slower_model_delays_the_next_message_and_the_replay_catches_up() {
    let (desk, before) = recorded(BENCH);
    let after = replay(&desk, "out/bus.c10", "", &model_of_the_wheel("response_time = '12us'")).remove(0);
    let delays: Vec<i64> =
        before.iter().zip(&after).map(|(before, after)| after.time - before.time).collect();
    assert_eq!(delays[..8], [0, 60, 120, 180, 240, 240, 240, 0]);
    assert!(!after.iter().any(Seen::is_faulty));
}

#[test]
fn a_board_gets_the_messages_of_a_real_terminal() {
    let board = model_of_the_wheel("real = true") + "[models.io]\nkind = 'board'\nmode = 'real-time'\n";
    let transfers = |line: &&str| line.contains("from =") && line.contains("to =");
    let (desk, before) =
        recorded(&BENCH.lines().filter(|line| !transfers(line)).collect::<Vec<_>>().join("\n"));
    let after = replay(&desk, "out/bus.c10", "", &board).remove(0);
    let commands =
        |all: &[Seen]| all.iter().map(|seen| (Command(seen.words[0]), seen.flags)).collect::<Vec<_>>();
    assert_eq!(commands(&before), commands(&after));
    assert_eq!(after[1].words[2..], [70, 80, 90]);
    assert_eq!([after[4].time, after[5].time - before[5].time], [before[4].time, 60]);

    let (desk, _) = recorded(BENCH);
    desk.write("replay.toml", desk.run("bus infer out/bus.c10 --replay").succeeds().stdout + &board);
    desk.run("run replay.toml --out again").fails(1, "a transfer between terminals cannot leave the wire");
}

#[test]
fn an_inferred_replay_moves_with_its_recording_and_reports_its_hash() {
    let (desk, _) = recorded(BENCH);
    desk.write("old/data/bus.c10", desk.read("out/bus.c10"));
    std::fs::create_dir(desk.path("old/benches")).unwrap();
    desk.run("bus infer old/data/bus.c10 --replay --out old/benches/replay.toml").succeeds();
    std::fs::rename(desk.path("old"), desk.path("new")).unwrap();
    desk.run("run new/benches/replay.toml --out again").succeeds();
    let summary = desk.text("again/summary.json");
    assert!(summary.contains(&flatsat_bench::sha256(&desk.read("out/bus.c10"))), "{summary}");
}

#[test]
fn the_words_of_a_packet_with_a_wrong_checksum_never_pass_for_sound() {
    let (desk, _) = recorded(BENCH);
    let mut bytes = desk.read("out/bus.c10");
    let mut reader = Reader::new(bytes.as_slice());
    let (word, doubted) = loop {
        let packet = reader.next_packet().unwrap().unwrap();
        if let Some(last) = packet.messages.clone().last() {
            let within = last.words.as_ptr().addr() - packet.bytes.as_ptr().addr();
            break (packet.offset as usize + within + 2, packet.messages.count());
        }
    };
    bytes[word] ^= 1;
    desk.write("flip.c10", bytes);
    for command in ["stats", "dump", "cut --out cut.c10"] {
        desk.run(&format!("bus {command} flip.c10")).fails(2, "1 of its 1553 packets failed the checksum");
    }
    let replayed = replay(&desk, "flip.c10", "", "");
    for channels in [read(&desk.path("cut.c10")), replayed] {
        assert!(channels[0][..doubted].iter().all(Seen::is_faulty));
    }
    assert!(desk.text("again/log.jsonl").contains("wrong data checksum"));
}

#[test]
fn bad_input_is_refused() {
    let (desk, _) = recorded(BENCH);
    let bench = desk.run("bus infer out/bus.c10 --replay").succeeds().stdout;
    for (bench, cause) in [
        (bench.replace("channel = 2", "channel = 7"), "channels {2}, not on 7"),
        (bench.replace("bus.c10", "log.jsonl"), "cannot read"),
        (bench.replace("/bus.c10", ""), "not a plain file"),
        (bench + "[models.bc]\nkind = 'mil1553.controller'\n", "already the controller"),
    ] {
        desk.write("replay.toml", bench);
        desk.run("run replay.toml --no-record").fails(2, cause);
    }
    desk.run("bus infer out/bus.c10 --replay --model 9").fails(2, "terminal 9 never answers");
    desk.run("bus infer out/bus.c10 --out bench.toml").fails(2, "cannot write bench.toml");
    assert_eq!(desk.text("bench.toml"), BENCH);
}

#[test]
fn the_minor_frame_follows_the_steady_messages() {
    // Its fastest messages come in pairs, at a mean of 204 Hz.
    for (_, desk) in real_recordings().filter(|(name, _)| *name == "libirig106-python-sample") {
        let bench = desk.run("bus infer real.c10").succeeds().stdout;
        let frames =
            bench.lines().filter_map(|line| line.strip_prefix("minor_frame = \"")?.strip_suffix("us\""));
        let errors: Vec<_> = frames.map(|micros| micros.parse::<u64>().unwrap().abs_diff(10_000)).collect();
        assert!(errors.len() == 4 && errors.iter().all(|&error| error <= 1), "{errors:?}");
    }
}
