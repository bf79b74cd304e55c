//! Storing a bench and restoring it, in another process and in mid-run.

use std::fs;

use serde_json::Value;

use crate::support::*;

/// A controller polls a terminal on node IO1, which sends the count of a counter there.
const POLLED: &str = r#"
[models.bc]
kind = "mil1553.controller"
minor_frame = "10ms"
messages = [{ name = "poll", from = { terminal = 5, subaddress = 2 }, word_names = ["count"] }]

[models.rt]
kind = "mil1553.terminal"
at = "IO1"
address = 5
subaddresses = [{ number = 2, direction = "transmit", word_names = ["count"] }]

[models.tick]
kind = "signal.counter"
at = "IO1"
period = "7ms"

[models.noise]
kind = "signal.noise"
at = "IO1"
period = "30ms"

[[connections]]
from = "tick.count"
to = "rt.tx2.count"

[record]
fields = ["bc.poll.count", "noise.value"]
"#;

fn rows(table: &str) -> Vec<String> {
    table.lines().skip(1).map(String::from).collect()
}

fn traffic(desk: &Desk, file: &str) -> Vec<String> {
    rows(&desk.run(&format!("bus dump {file} --format csv")).succeeds().stdout)
}

/// Requires that the second table starts at `start`, and is from then on the end of the first.
#[track_caller]
fn assert_same_values(desk: &Desk, whole: &str, rest: &str, start: f64) {
    let time = |row: &String| row.split(',').next().unwrap().parse::<f64>().unwrap();
    let [mut whole, rest] = [whole, rest].map(|file| rows(&desk.text(file)));
    whole.retain(|row| time(row) > time(&rest[0]));
    assert!((0.0..1e-6).contains(&(time(&rest[0]) - start)), "{} for {start}", rest[0]);
    assert_eq!(rest[1..], whole);
}

/// Stores under one set of options, and goes on in another process under a second.
fn assert_resumes(desk: &Desk, bench: &str, end: &str, cuts: &[(u64, &str, &str)]) {
    let whole = desk.run(&format!("{bench} {end} --local --out whole --json")).json();
    let expected = traffic(desk, "whole/bus.c10");
    for &(nanos, storing, restoring) in cuts {
        let state = format!("{nanos}.state");
        desk.run(&format!("{bench} --for {nanos}ns {storing} --store {state} --out {nanos}/a")).succeeds();
        let rest =
            desk.run(&format!("{bench} {end} {restoring} --restore {state} --out {nanos}/b --json")).json();
        let parts = ["a", "b"].map(|part| traffic(desk, &format!("{nanos}/{part}/bus.c10")));
        assert!(parts.concat() == expected, "the traffic differs after {nanos} ns");
        assert_eq!((&rest["values"], &rest["sim_s"]), (&whole["values"], &whole["sim_s"]));
        assert_same_values(desk, "whole/values.csv", &format!("{nanos}/b/values.csv"), nanos as f64 / 1e9);
        assert!(!desk.path(&format!("{nanos}/b/bus-2.c10")).exists());
    }
}

#[test]
fn a_state_moves_between_a_node_and_the_server() {
    let cuts = [(130_030_000, "--spawn", "--local"), (612_345_678, "--local", "--spawn")];
    assert_resumes(&Desk::with_bench(POLLED), "run bench.toml", "--for 1s", &cuts);
}

#[test]
fn the_flight_software_goes_on_under_another_engine_and_on_a_node() {
    let cuts = [
        (143_217_771, "--spawn", "--local --set models.obc.engine=interpreter"),
        (250_400_003, "--local", "--spawn --set models.obc.at=IO2"),
    ];
    assert_resumes(&Desk::new(), "demo obsw", "--for 400ms", &cuts);
}

#[test]
fn going_back_in_mid_run_begins_new_files_and_leaves_the_earlier_whole() {
    let desk = Desk::with_bench(POLLED);
    let script = r#"wait("2s"); let state = store(); wait("3s"); restore(state); wait("5s");"#;
    desk.write("back.rhai", format!("{script} expect_eq(now_ns(), 7_000_000_000);"));
    desk.run("test back.rhai --spawn --out out").succeeds();
    desk.run("run bench.toml --local --for 5s --out five").succeeds();
    desk.run("run bench.toml --local --for 7s --out seven").succeeds();
    for file in ["bus.c10", "values.csv"] {
        assert!(desk.read(&format!("out/back/{file}")) == desk.read(&format!("five/{file}")), "{file}");
    }
    assert_eq!(traffic(&desk, "out/back/bus-2.c10"), traffic(&desk, "seven/bus.c10")[200..]);
    assert_same_values(&desk, "seven/values.csv", "out/back/values-2.csv", 2.0);
    assert!(desk.text("out/back/log.jsonl").contains("restored from 5s to 2s"));
    let again = desk.run("run bench.toml --local --replay out/back --json").json();
    assert_eq!(["sim_s", "passed_s", "restores"].map(|key| again[key].as_f64().unwrap()), [7.0, 10.0, 1.0]);
}

#[test]
fn a_picture_that_is_saved_again_gets_a_number() {
    let desk = Desk::with_bench(
        "[models.fetcher]\nkind = 'camera.fetcher'\n[models.payload]\nkind = 'camera.payload'\nimages.earth = 'e.png'\n",
    );
    image::RgbImage::from_pixel(30, 30, image::Rgb([1, 2, 3])).save(desk.path("e.png")).unwrap();
    let script = r#"wait("15ms"); let state = store(); wait("1s"); restore(state); wait("1s");"#;
    desk.write("twice.rhai", format!(r#"{script} expect("payload.selected == 2");"#));
    desk.run("test twice.rhai --out out").succeeds();
    assert!(desk.read("out/twice/images/earth.png") == desk.read("out/twice/images/earth-2.png"));
}

#[test]
fn a_state_that_lacks_a_recorded_field_or_is_of_another_bench_is_refused() {
    let desk = Desk::new();
    desk.run("demo obsw --local --for 20ms --store state --no-record").succeeds();
    let restore = |more: &str| desk.run(&format!("demo obsw --for 40ms --restore state {more}"));
    let watching = "--local --set record.fields=['obc.is_busy'] --out watching";
    restore(watching).fails(2, "the field obc.is_busy");
    desk.run("bus stats watching/bus.c10").succeeds();
    restore("--local --seed 3").fails(2, "of another bench: bench.seed is 0 there, but 3 here");
    image::RgbImage::new(2, 2).save(desk.path("moon.png")).unwrap();
    restore("--spawn --set models.payload.images.moon=moon.png").fails(2, "but a file with the SHA-256");
    desk.write("state", &desk.read("state")[..999]);
    restore("--local").fails(2, "state: the stored state is cut off");
}

#[test]
fn a_bench_with_a_board_refuses_and_leaves_no_file() {
    let desk = Desk::new();
    desk.run("demo mixed --local --for 20ms --store state").fails(1, "model io cannot be stored: a loopback");
    assert!(!desk.path("state").exists());
}

/// An executable that counts in the word at 0x40001000.
fn counting_program() -> Vec<u8> {
    let header =
        [0x7F45_4C46, 0x0102_0100, 0, 0, 0x0002_0002, 1, 0x4000_0000, 52, 0, 0, 0x0034_0020, 0x0001_0028, 0];
    let segment = [1, 84, 0x4000_0000, 0x4000_0000, 16, 16, 5, 4];
    // sethi %hi(0x40001000), %g2; 1: st %g1, [%g2]; ba 1b; inc %g1
    let code = [0x0510_0004, 0xC220_8000, 0x10BF_FFFF, 0x8200_6001];
    header.into_iter().chain(segment).chain(code).flat_map(u32::to_be_bytes).collect()
}

#[test]
fn a_state_of_format_1_still_opens() {
    let desk = Desk::new();
    for file in ["bench.toml", "format-1.state"] {
        desk.write(file, fs::read(checkout().join("tests/stored_states").join(file)).unwrap());
    }
    desk.write("count.elf", counting_program());
    let whole = desk.run("run bench.toml --out whole --json").json();
    let rest = desk.run("run bench.toml --restore format-1.state --out rest --json").json();
    assert_eq!(rest["values"], whole["values"]);
    let later = traffic(&desk, "rest/bus.c10");
    assert!(later.len() > 5 && traffic(&desk, "whole/bus.c10").ends_with(&later));
    assert_same_values(&desk, "whole/values.csv", "rest/values.csv", 0.00403);
    let counted = |out: &str| -> Value {
        let log = desk.text(&format!("{out}/log.jsonl"));
        serde_json::from_str(log.lines().find(|line| line.contains("the reply is")).unwrap()).unwrap()
    };
    assert_eq!(counted("rest"), counted("whole"));
}
