//! Real gdb on the `obsw` demo and on small programs, and clients that misbehave.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use serde_json::json;

use crate::console::Page;
use crate::leon3::guest::{desk_doing, desk_with};
use crate::support::*;

const GDB: &str = "gdb-multiarch";
const PORT: &str = "--gdb 127.0.0.1:0";
const SHORT_RUN: &str = "run bench.toml --for 300ms";
const COUNTING: &str = "static volatile unsigned count; while (count < 100000) count++; return 7";

fn has_gdb() -> bool {
    let is_there = Command::new(GDB).arg("--version").output().is_ok();
    if !is_there {
        eprintln!("skipped: there is no {GDB}; run `cargo xtask test`");
    }
    is_there
}

fn obsw(more: &str) -> Desk {
    let desk = Desk::new();
    desk.run("new . --from obsw").succeeds();
    desk.write("bench.toml", desk.text("bench.toml") + more);
    desk
}

fn serve(desk: &Desk, arguments: &str) -> (Process, String) {
    let mut bench = desk.start(&format!("{arguments} {PORT}"));
    let address = bench.word_after("gdb on ");
    (bench, address)
}

/// All that gdb prints for these commands, which are separated by semicolons.
fn debug(desk: &Desk, program: &str, address: &str, commands: &str) -> String {
    let mut gdb = Command::new(GDB);
    gdb.args(["-nx", "-batch", program, "-ex", "set remotetimeout 60", "-ex"]);
    gdb.arg(format!("target remote {address}")).args(commands.split("; ").flat_map(|line| ["-ex", line]));
    let done = desk.spawn(&mut gdb).finish();
    done.stdout + &done.stderr
}

#[track_caller]
fn assert_shows(printed: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(printed.contains(piece), "{piece:?} is not in:\n{printed}");
    }
}

/// Speaks the protocol itself, for what gdb in batch mode cannot be made to do.
struct Raw(TcpStream);

impl Raw {
    fn attach(address: &str) -> Self {
        let mut raw = Self(TcpStream::connect(address).unwrap());
        assert!(raw.ask("?").starts_with("T05"));
        raw
    }

    fn send(&mut self, body: &str) {
        let packet = format!("${body}#{:02x}", body.bytes().fold(0, u8::wrapping_add));
        self.0.write_all(packet.as_bytes()).unwrap();
    }

    fn answer(&mut self) -> String {
        let mut packet = Vec::new();
        while !matches!(packet[..], [.., b'#', _, _]) {
            let mut byte = [0];
            self.0.read_exact(&mut byte).unwrap();
            packet.extend(byte);
        }
        String::from_utf8_lossy(&packet).trim_start_matches(['+', '$']).into()
    }

    fn ask(&mut self, body: &str) -> String {
        self.send(body);
        self.answer()
    }
}

#[test]
fn a_stop_in_the_interrupt_handler_outlasts_the_node_time_out_and_changes_nothing() {
    if !has_gdb() {
        return;
    }
    let desk = obsw("[network]\ntimeout = \"2s\"\n");
    desk.run(&format!("{SHORT_RUN} --local --out free")).succeeds();
    let (bench, address) = serve(&desk, &format!("{SHORT_RUN} --spawn --out debugged"));
    let commands = "tbreak put_char; continue; backtrace; \
        break ace_interrupt; continue; continue; backtrace; stepi; next; monitor time; \
        x/8hx 0x20000000; shell sleep 3; monitor time; monitor bus 1; monitor field obc.selector; delete; \
        watch ticks; continue; delete; continue";
    let printed = debug(&desk, "obsw.elf", &address, commands);
    let frames = ["#0  ace_interrupt", " in interrupt () at", "#0  put_char", " in say (", " in main ()"];
    assert_shows(&printed, &frames);
    assert_shows(&printed, &["terminal 1 ", "obc.selector = ", "New value = ", "exited normally"]);
    let times: Vec<_> =
        printed.lines().filter(|line| line.starts_with("0.") && line.ends_with(" s")).collect();
    assert!(matches!(times[..], [before, after] if before == after), "{printed}");
    assert_shows(&bench.finish().succeeds().stderr, &["IO1  started as process"]);
    desk.assert_same_run("free", "debugged");
}

#[test]
fn the_bench_breaks_at_a_silent_terminal_and_at_a_field() {
    if !has_gdb() {
        return;
    }
    let desk = obsw("[[buses.main.faults]]\nkind = \"no_response\"\nfrom = \"100ms\"\ntimes = 1\n");
    desk.run(&format!("{SHORT_RUN} --local --out free")).succeeds();
    let (bench, address) = serve(&desk, &format!("{SHORT_RUN} --spawn --out debugged"));
    let commands = "monitor break bus no-response 2; monitor break bus no-response 1; monitor break bus 7; \
        continue; monitor time; monitor delete; monitor break when obc.blocks_received > 200; continue; \
        monitor fields blocks_rec; monitor tasks; detach";
    let printed = debug(&desk, "obsw.elf", &address, commands);
    assert_shows(&printed, &["terminal 1 did not answer", "is no bus condition", "Bench break 3, when"]);
    let seconds = |text: &str| text.split(' ').next().unwrap().parse::<f64>().ok();
    let started = seconds(printed.split_once("Bench break 2, bus no-response 1: ").unwrap().1).unwrap();
    let stopped = printed.lines().filter(|line| line.ends_with(" s")).find_map(seconds).unwrap();
    // A command word, and then the time-out.
    assert!((20e-6..60e-6).contains(&(stopped - started)), "{printed}");
    assert_shows(&bench.finish().succeeds().stderr, &["gdb has detached"]);
    desk.assert_same_run("free", "debugged");
}

#[test]
fn a_busy_processor_does_not_run_past_a_bench_break() {
    let Some(desk) = desk_doing("for (;;)").filter(|_| has_gdb()) else { return };
    let processor = "[models.obc]\nkind = \"leon3\"\nprogram = \"guest.elf\"\n";
    desk.write("bench.toml", format!("{TWO_COUNTERS}{processor}"));
    let (bench, address) = serve(&desk, "run bench.toml --local --no-record");
    let commands = "monitor break when near.count == 3; continue; monitor time; kill";
    let printed = debug(&desk, "guest.elf", &address, commands);
    let fired = printed.split_once("near.count == 3: at ").unwrap().1.lines().next().unwrap();
    assert!(printed.lines().any(|line| line == fired), "{printed}");
    bench.finish().succeeds();
}

#[test]
fn a_paced_run_does_not_make_up_for_a_stop() {
    let desk = obsw("");
    let strict = "--set bench.max_lateness=1500ms --set bench.on_overrun=stop";
    let (bench, address) = serve(&desk, &format!("{SHORT_RUN} --local --speed 1 {strict}"));
    let mut gdb = Raw::attach(&address);
    std::thread::sleep(std::time::Duration::from_secs(2));
    assert!(gdb.ask("D").starts_with("OK"));
    bench.finish().succeeds();
}

#[test]
fn exec_takes_a_load_and_changes_and_passes_the_exit_code_on() {
    let Some(desk) = desk_doing(COUNTING).filter(|_| has_gdb()) else { return };
    let other = desk_doing("return 9").unwrap();
    desk.write("other.elf", other.read("guest.elf"));
    for (program, commands, status) in [
        ("guest.elf", "hbreak main; continue; continue", 7),
        ("other.elf", "load; compare-sections; continue", 9),
        ("guest.elf", "break *leave; continue; set $o0 = 5; continue", 5),
    ] {
        let (bench, address) = serve(&desk, "exec guest.elf");
        let printed = debug(&desk, program, &address, commands);
        assert_shows(&printed, &[&format!("exited with code 0{status:o}")]);
        assert_eq!(bench.finish().status, Some(status));
    }
}

#[test]
fn the_run_outlives_its_clients_until_one_kills_it() {
    let Some(desk) = desk_doing("for (;;)").filter(|_| has_gdb()) else { return };
    let (mut bench, address) = serve(&desk, "exec guest.elf");
    drop(TcpStream::connect(&address).unwrap());
    let mut first = Raw::attach(&address);
    assert_eq!(TcpStream::connect(&address).unwrap().read(&mut [0]).unwrap(), 0);
    bench.word_after("refused a second gdb");
    assert!(first.ask("m10000000,4").starts_with('E'));
    first.send("c");
    first.0.write_all(b"\x03").unwrap();
    assert!(first.answer().starts_with("T02"));
    drop(first);
    bench.word_after("gdb has gone without detaching");
    let oversized = format!("${}", "m".repeat(20_000));
    for nonsense in ["GET / HTTP/1.1\r\n\r\n", "$g#00", "$m40000000,ffffffff#7d", &oversized] {
        let mut client = TcpStream::connect(&address).unwrap();
        client.write_all(nonsense.as_bytes()).unwrap();
        bench.word_after("dropped the client");
    }
    assert_shows(&debug(&desk, "guest.elf", &address, "backtrace; detach"), &["in main", "detached"]);
    bench.word_after("gdb has detached");
    assert_shows(&debug(&desk, "guest.elf", &address, "kill"), &["killed"]);
    bench.finish().succeeds();
}

#[test]
fn a_crash_stops_for_gdb_before_it_fails_the_run() {
    let Some(desk) = desk_doing("crash()").filter(|_| has_gdb()) else { return };
    let (bench, address) = serve(&desk, "exec guest.elf");
    let printed = debug(&desk, "guest.elf", &address, "continue; backtrace; continue");
    assert_shows(&printed, &["received signal SIGILL", "#0  ", "terminated with signal SIGABRT"]);
    bench.finish().fails(1, "illegal instruction");
}

#[test]
fn a_replayed_crash_stops_for_gdb_too() {
    let Some(desk) = desk_doing("crash()").filter(|_| has_gdb()) else { return };
    let board = "[models.obc]\nkind = 'leon3'\nprogram = 'guest.elf'\non_halt = 'end'\n";
    desk.write("bench.toml", board);
    let page = Page::open(&desk, "run bench.toml --for 1s --out first");
    page.process.finish().fails(1, "illegal instruction");
    let (bench, address) = serve(&desk, "run bench.toml --replay first");
    let printed = debug(&desk, "guest.elf", &address, "continue; backtrace; continue");
    assert_shows(&printed, &["received signal SIGILL", "#0  ", "terminated with signal SIGABRT"]);
    bench.finish().fails(1, "illegal instruction");
}

#[test]
fn a_call_from_gdb_keeps_the_callers_windows_at_every_depth() {
    let Some(desk) = desk_with("windows.S", &[]).filter(|_| has_gdb()) else { return };
    let (bench, address) = serve(&desk, "exec guest.elf");
    // Each round sums the depths 1 to 12 on top of what the deepest frame gives.
    let round = |depth| {
        format!(
            "tbreak *descend if $o0 == {depth}; continue; stepi; call ((int (*)(int)) descend)(9); \
            tbreak *bottom; continue; set $deepest = $o0; tbreak *summing; continue; \
            printf \"sum %d\\n\", $o0 - $deepest; "
        )
    };
    let printed = debug(&desk, "guest.elf", &address, &((5..=12).map(round).collect::<String>() + "kill"));
    assert_eq!((printed.matches("sum 78\n").count(), printed.matches("\n$").count()), (8, 8), "{printed}");
    bench.finish().succeeds();
}

#[test]
fn a_load_in_mid_run_starts_afresh_and_outlasts_a_reset() {
    let Some(desk) = desk_doing(COUNTING).filter(|_| has_gdb()) else { return };
    desk.write("other.elf", desk_doing("return 9").unwrap().read("guest.elf"));
    let (bench, address) = serve(&desk, "exec guest.elf");
    let look = "maintenance flush register-cache; printf \"at %x %x %x\\n\", $pc, $sp, $psr";
    let commands = format!(
        "{look}; stepi 50; load; {look}; stepi 50; monitor reset; {look}; monitor field leon3.resets; continue"
    );
    let printed = debug(&desk, "other.elf", &address, &commands);
    let looks: Vec<_> = printed.lines().filter(|line| line.starts_with("at ")).collect();
    assert!(matches!(looks[..], [a, b, c] if a == b && a == c), "{printed}");
    assert_shows(&printed, &["leon3.resets = 2"]);
    assert_eq!(bench.finish().status, Some(9));
}

#[test]
fn a_stack_overflow_stops_and_a_refused_write_is_explained() {
    let tasks = desk_with("tasks.c", &["-DDEED=descend(blocks[1].base, 4)"]);
    let Some(desk) = tasks.filter(|_| has_gdb()) else { return };
    let (bench, address) = serve(&desk, "exec guest.elf --for 1ms");
    let commands = "set *(int *) 0x10000000 = 1; set $npc = 1; continue; continue";
    let printed = debug(&desk, "guest.elf", &address, commands);
    assert_shows(&printed, &["stack overflow in task \"tSecond\"", "signal SIGSEGV", "signal SIGALRM"]);
    assert_shows(
        &bench.finish().fails(3, "has not ended").stderr,
        &["takes 4 bytes at 0x10000000", "cannot hold 0x1:"],
    );
}

#[test]
fn what_gdb_writes_is_replayed() {
    if !has_gdb() {
        return;
    }
    let desk = obsw("");
    desk.run(&format!("{SHORT_RUN} --local --out free")).succeeds();
    let (bench, address) = serve(&desk, &format!("{SHORT_RUN} --local --out changed"));
    debug(
        &desk,
        "obsw.elf",
        &address,
        "break ace_interrupt; continue; continue 5; set var selector = 3; detach",
    );
    bench.finish().succeeds();
    desk.run("run bench.toml --local --replay changed --out again").succeeds();
    assert!(desk.read("changed/bus.c10") != desk.read("free/bus.c10"));
    assert!(desk.read("changed/bus.c10") == desk.read("again/bus.c10"));
}

#[test]
fn the_console_looks_on_and_writes_during_a_stop_and_gdb_debugs_the_replay() {
    if !has_gdb() {
        return;
    }
    let desk = obsw("");
    let mut page = Page::open(&desk, &format!("{SHORT_RUN} --spawn --hold {PORT} --out first"));
    let address = page.process.word_after("gdb on ");
    let mut gdb = Raw::attach(&address);
    let condition: String =
        "break when obc.blocks_received > 100".bytes().map(|byte| format!("{byte:02x}")).collect();
    gdb.send(&format!("qRcmd,{condition}"));
    while !gdb.answer().starts_with("OK") {}
    gdb.send("c");
    while !gdb.answer().starts_with("T02") {}
    let look = || page.ask("frame", json!({"read": ["obc.blocks_received"]}));
    let stopped = look();
    assert_eq!(stopped["state"], "held");
    assert!((101..130).contains(&stopped["values"]["obc.blocks_received"].as_i64().unwrap()), "{stopped}");
    for verb in ["resume", "hold", "step", "store", "restore"] {
        page.refuses(json!({"do": verb, "name": "noon"}), "gdb steers");
    }
    page.command(json!({"do": "write", "path": "obc.selector", "value": 3}));
    assert_eq!(look()["time"], stopped["time"]);
    gdb.send("c");
    while !gdb.answer().starts_with("W00") {}
    drop(gdb);
    wait_until("the run stays at its end", || look()["state"] == "ended");
    page.command(json!({"do": "store", "name": "end"}));
    page.end();

    let (bench, address) = serve(&desk, "run bench.toml --local --replay first --out again");
    let commands = "monitor break when obc.selector == 3; continue; set var selector = 2; print selector; \
        break ace_interrupt; continue; continue 20; stepi 30; delete; continue";
    assert_shows(&debug(&desk, "obsw.elf", &address, commands), &["$1 = 3", "exited normally"]);
    assert_shows(&bench.finish().succeeds().stderr, &["a replay takes only its log's commands"]);
    desk.assert_same_run("first", "again");
}

#[test]
fn a_breakpoint_outlasts_a_replayed_restore() {
    if !has_gdb() {
        return;
    }
    let desk = obsw("");
    desk.run("run bench.toml --local --for 100ms --store early").succeeds();
    desk.run(&format!("{SHORT_RUN} --local --restore early --out first")).succeeds();
    let (bench, address) = serve(&desk, "run bench.toml --local --replay first --out again");
    let commands = "break ace_interrupt; continue; monitor time; delete; continue";
    assert_shows(
        &debug(&desk, "obsw.elf", &address, commands),
        &["Breakpoint 1, ", "\n0.10", "exited normally"],
    );
    bench.finish().succeeds();
    desk.assert_same_run("first", "again");
}

#[test]
fn a_state_that_is_stored_after_a_kill_runs_on() {
    if !has_gdb() {
        return;
    }
    let desk = obsw("");
    let values = |more: &str| desk.run(&format!("{SHORT_RUN} --local --json {more}")).json()["values"].take();
    let (bench, address) = serve(&desk, &format!("{SHORT_RUN} --local --store killed"));
    debug(&desk, "obsw.elf", &address, "monitor break when obc.blocks_received > 100; continue; kill");
    assert_shows(&bench.finish().succeeds().stdout, &["stopped by gdb"]);
    assert_eq!(values("--restore killed"), values(""));
}

#[test]
fn a_program_without_symbols_can_be_stepped() {
    let stripped = desk_with("deed.c", &["-DDEED=return 0", "-s"]);
    let Some(desk) = stripped.filter(|_| has_gdb()) else { return };
    let (bench, address) = serve(&desk, "exec guest.elf");
    let printed = debug(&desk, "guest.elf", &address, "stepi; monitor tasks; info threads; continue");
    assert_shows(&printed, &["0x40001000 in ??", "symbols", "(leon3)", "exited normally"]);
    bench.finish().succeeds();
}

#[test]
fn an_armed_bench_stops_only_when_allowed() {
    if !has_gdb() {
        return;
    }
    let desk = obsw("");
    let (bench, address) = serve(&desk, "run bench.toml --local --arm --speed 0.1 --no-record");
    let times = "monitor time; shell sleep 0.2; monitor time";
    let commands = format!("{times}; monitor break bus error; monitor allow-stops; {times}; kill");
    let printed = debug(&desk, "obsw.elf", &address, &commands);
    assert_shows(&printed, &["only after `monitor allow-stops`", "A stop halts only the simulation"]);
    let times: Vec<_> = printed.lines().filter(|line| line.ends_with(" s")).collect();
    assert!(matches!(times[..], [a, b, c, d] if a != b && c == d), "{printed}");
    assert_shows(&bench.finish().succeeds().stderr, &["warning: the bench is armed", "which runs"]);
}

#[test]
fn what_cannot_be_debugged_is_refused() {
    let desk = obsw("[models.spare]\nkind = \"leon3\"\nprogram = \"obsw.elf\"\nat = \"IO1\"\n");
    for (options, message) in [
        ("--gdb 0.0.0.0:0", "ssh -L"),
        ("--gdb nonsense", "cannot serve gdb on nonsense"),
        ("--gdb 0", "choose one of the processors obc, spare"),
        ("--gdb 0 --gdb-model payload", "payload is no processor"),
        ("--gdb 0 --gdb-model spare", "spare is on the node IO1"),
    ] {
        desk.run(&format!("run bench.toml {options}")).fails(2, message);
    }
    Desk::with_bench(TWO_COUNTERS).run("run bench.toml --gdb 0").fails(2, "gdb needs a model");
}
