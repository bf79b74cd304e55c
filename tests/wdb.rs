//! The demo `wdb`: a host reaches the flight software's agent through a forwarded port and the Ethernet chip.

mod client;

use std::process::Command;

use client::*;
use object::{Object, ObjectSection, ObjectSymbol};
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

use crate::support::*;

const RAM: u32 = 0x4000_0000;
const RAM_END: u32 = RAM + (64 << 20);
const SP: usize = 14;
const PSR: usize = 33;
const PC: usize = 36;
const DONE: Answer = Ok(Vec::new());

struct Target {
    desk: Desk,
    run: Process,
    port: u16,
}

/// A copy of the demo on a free port, with a watchdog that a short suspension outlasts.
fn copy_of_demo() -> Desk {
    let desk = Desk::new();
    desk.run("new . --from wdb").succeeds();
    let bench = desk.text("bench.toml").replace("127.0.0.1:17185", "127.0.0.1:0");
    desk.write("bench.toml", bench.replace("watchdog = \"1s\"", "watchdog = \"50ms\""));
    desk
}

impl Target {
    fn start(desk: Desk) -> (Self, Client) {
        let mut run = desk.start("run bench.toml --local --out out --json");
        let port =
            run.word_after("127.0.0.1:").trim_end_matches(|c: char| !c.is_ascii_digit()).parse().unwrap();
        let mut client = Client::new(port, 1);
        client.call(CONNECT, &[]).unwrap();
        (Self { desk, run, port }, client)
    }

    fn symbol(&self, name: &str) -> std::ops::Range<u32> {
        let elf = self.desk.read("obsw-wdb.elf");
        let file = object::File::parse(&*elf).unwrap();
        let symbol = file.symbol_by_name(name).unwrap();
        symbol.address() as u32..(symbol.address() + symbol.size()) as u32
    }

    /// Requires that the software never halted or started again.
    fn end(self) -> Desk {
        self.run.signal("INT");
        let summary: serde_json::Value = serde_json::from_str(&self.run.finish().stdout).unwrap();
        assert_eq!(summary["ending"], "interrupted");
        assert_eq!(summary["values"]["obc.resets"].as_i64(), Some(0));
        self.desk
    }
}

/// When this field changed, in seconds, and to what.
fn changes(desk: &Desk, field: &str) -> Vec<(f64, String)> {
    let text = desk.text("out/values.csv");
    let mut rows = text.lines().map(|row| row.split(',').collect::<Vec<_>>());
    let column = rows.next().unwrap().iter().position(|name| *name == field).unwrap();
    let mut changes: Vec<(f64, String)> =
        rows.map(|row| (row[0].parse().unwrap(), row[column].into())).collect();
    changes.dedup_by(|later, earlier| later.1 == earlier.1);
    changes
}

#[test]
fn memory_is_read_and_written_and_the_run_replays() {
    let (target, mut client) = Target::start(copy_of_demo());
    let elf = target.desk.read("obsw-wdb.elf");
    let file = object::File::parse(&*elf).unwrap();
    let code = file.section_by_name(".text").unwrap().data().unwrap();
    for (address, part) in (RAM..).step_by(1424).zip(code[..code.len() & !3].chunks(1424)) {
        assert_eq!(client.read(address, part.len() as u32), Ok(words(part)));
    }
    assert_eq!(client.read(RAM + 1, 2), Ok(words(&[code[1], code[2], 0, 0])));
    assert_eq!(client.read(RAM, 1425), Err(0x501));
    assert_eq!(client.write(RAM_END - 4, 0x1234_5678), DONE);
    assert_eq!(client.word(RAM_END - 4), 0x1234_5678);
    for address in [0x3000_0000, RAM - 1, RAM_END - 3, 0x2000_0000, u32::MAX] {
        assert_eq!([client.read(address, 4), client.write(address, 0)], [Err(0x502), Err(0x502)]);
    }

    assert_eq!(client.write(target.symbol("selector").start, 9), DONE);
    let abandoned = target.symbol("abandoned").start;
    wait_until("the software has seen it", || client.word(abandoned) == 9);
    let desk = target.end();
    assert!(desk.text("out/log.jsonl").contains("there is no camera 9"));
    assert_eq!(changes(&desk, "obc.selector").last().unwrap().1, "9");
    desk.run("run bench.toml --local --speed max --replay out --out again").succeeds();
    for file in ["bus.c10", "values.csv"] {
        assert!(desk.read(&format!("out/{file}")) == desk.read(&format!("again/{file}")), "{file}");
    }
}

#[test]
fn suspending_silences_the_bus_and_resuming_restarts_it() {
    let (target, mut client) = Target::start(copy_of_demo());
    let [blocks, selector] = ["blocks_received", "selector"].map(|name| target.symbol(name).start);
    wait_until("a picture comes", || client.word(blocks) > 0);
    assert_eq!([client.call(STATUS, &SYSTEM), client.call(SUSPEND, &SYSTEM)], [Ok(vec![0]), DONE]);
    let (before, registers) = (client.word(blocks), client.registers());
    // Each exchange takes simulated time, however busy the host is.
    for _ in 0..30 {
        assert_eq!(client.call(STATUS, &SYSTEM), Ok(vec![1]));
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    assert_eq!((client.word(blocks), client.registers()), (before, registers));
    assert_eq!([client.write(selector, 2), client.call(RESUME, &SYSTEM)], [DONE, DONE]);
    wait_until("the next picture comes", || ![0, before].contains(&client.word(blocks)));

    let desk = target.end();
    let states = changes(&desk, "obc.is_suspended");
    let (from, until) = (states[states.len() - 2].0, states[states.len() - 1].0);
    assert!(until - from > 0.05, "{states:?}");
    let table = desk.run("bus dump out/bus.c10 --format csv").succeeds().stdout;
    let starts: Vec<f64> =
        table.lines().skip(1).map(|row| row.split(',').next().unwrap().parse().unwrap()).collect();
    let has_traffic = |span: std::ops::Range<f64>| starts.iter().any(|start| span.contains(start));
    // The ACE finishes its frame by itself.
    assert!(has_traffic(0.0..from) && !has_traffic(from + 0.01..until) && has_traffic(until..f64::MAX));
}

#[test]
fn the_application_goes_on_with_the_registers_that_were_set() {
    let (target, mut client) = Target::start(copy_of_demo());
    let [spare, result] = [RAM_END - 256, RAM_END - 128];
    assert_eq!(client.call(SUSPEND, &SYSTEM), DONE);
    let before = client.registers();
    let stack_top = target.symbol("stack_top").start;
    assert!((RAM..target.symbol("selector").start).contains(&before[PC]), "{before:x?}");
    assert!((stack_top - 1024..stack_top).contains(&before[SP]) && before[PSR] & 0xFA0 == 0xA0);
    assert_eq!(
        [client.set_register(SP, before[SP] - 8), client.set_register(PC, 2)],
        [Err(0x501), Err(0x501)]
    );

    // Stores a global, an out, a local and an in at %g1, and then loops.
    let chosen = [5, 9, 18, 27];
    let stores = (0..).zip(chosen).map(|(slot, register)| 0xC020_6000 | register << 25 | (4 * slot));
    for (address, instruction) in (spare..).step_by(4).zip(stores.chain([0x3080_0000])) {
        assert_eq!(client.write(address, instruction), DONE);
    }
    let values = chosen.map(|register| (register as usize, 0xAB00 + register));
    let changed = [&values[..], &[(1, result), (PC, spare), (PC + 1, spare + 4)]].concat();
    changed.iter().for_each(|&(register, value)| assert_eq!(client.set_register(register, value), DONE));
    assert_eq!(client.call(RESUME, &SYSTEM), DONE);
    // That loop does not feed the watchdog, but a reset keeps this part of RAM.
    wait_until("the code has run", || {
        client.call(CONNECT, &[]).is_ok() && {
            client.read(result, 16) == Ok(values.map(|(_, value)| value).into())
        }
    });
}

#[test]
fn repeated_foreign_and_malformed_calls_do_no_harm() {
    let (target, mut client) = Target::start(copy_of_demo());
    let spare = RAM_END - 4;
    let first = client.prepare(WRITE, &[4, spare, 4, 1]);
    assert_eq!([client.ask(&first), client.write(spare, 2)], [DONE, DONE]);
    client.send(&first);
    assert_eq!(client.word(spare), 2);
    // A repeat gets the old answer, though the counter has moved on.
    let count = client.prepare(READ, &[target.symbol("frames_received").start, 4, 0]);
    assert_eq!(client.ask(&count), client.ask(&count));

    assert_eq!([client.call(GET_MODE, &[]), client.call(SET_MODE, &[2])], [Ok(vec![2]), DONE]);
    for (procedure, body, status) in [
        (SET_MODE, &[1][..], 0x503),
        (SUSPEND, &[3, 1], 0x505),
        (SUSPEND, &[], 0x501),
        (READ, &[RAM], 0x501),
        (READ, &[RAM, u32::MAX, 0], 0x502),
        (WRITE, &[8, spare - 4, 8, 0], 0x501),
        (WRITE, &[4, spare, 0, 0], 0x501),
        (GET_REGISTERS, &[0, 0, 0, 150, 4, 0], 0x501),
        (GET_REGISTERS, &[1, 0, 0, 0, 4, 0], 0x501),
        (60, &[], 0x50C),
    ] {
        assert_eq!(client.call(procedure, body), Err(status), "{procedure} {body:?}");
    }
    for (word, refusal) in [(3, &[1][..]), (4, &[2, 1, 1])] {
        let mut call = client.prepare(PING, &[]);
        call[word] += 1;
        assert_eq!(client.exchange(&call)[5..], *refusal);
    }

    let mut random = Random::seed_from_u64(1);
    for length in [0, 1, 39, 40, 51, 52, 53, 1471, 1472, 1473, 9000] {
        client.send_bytes(&(0..length).map(|_| random.random()).collect::<Vec<u8>>());
        let mut spoilt = client.prepare(WRITE, &[4, spare, 4, 3]);
        spoilt[random.random_range(5..17)] ^= 1 << random.random_range(0..32);
        client.send(&spoilt);
        assert_eq!(client.word(spare), 2);
    }

    let mut other = Client::new(target.port, 2);
    assert_eq!([other.call(PING, &[]), other.write(spare, 4)], [DONE, Err(0x601)]);
    assert_eq!([client.call(DISCONNECT, &[]), client.write(spare, 4)], [DONE, Err(0x600)]);
    other.call(CONNECT, &[]).unwrap();
    assert_eq!(other.word(spare), 2);
    target.end();
}

#[test]
fn nmap_identifies_the_agent() {
    let says = |program, argument| Command::new(program).arg(argument).output().map(|output| output.stdout);
    if says("nmap", "--version").is_err() || says("id", "-u").unwrap() != b"0\n" {
        return eprintln!("skipped: this needs nmap, which needs root for UDP");
    }
    let (target, _) = Target::start(copy_of_demo());
    // The plus runs the script on a port other than WDB's own.
    let arguments = format!("-n -Pn -sU -p {} --script +wdb-version 127.0.0.1", target.port);
    let report =
        target.desk.spawn(Command::new("nmap").args(arguments.split(' '))).finish().succeeds().stdout;
    for line in ["udp open  wdb", "Agent version: 2.0", "Board Support Package: flatsat LEON3"] {
        assert!(report.contains(line), "{report}");
    }
    target.end();
}

#[test]
fn a_copy_of_the_demo_builds_its_own_program() {
    if Command::new("sparc64-linux-gnu-gcc").arg("--version").output().is_err() {
        return eprintln!("skipped: there is no SPARC compiler; run `cargo xtask test`");
    }
    let desk = copy_of_demo();
    std::fs::remove_file(desk.path("obsw-wdb.elf")).unwrap();
    desk.spawn(Command::new("make").args(["-C", "source/wdb"])).finish().succeeds();
    Target::start(desk).0.end();
}
