//! Flight software on the LEON3 drives the ACE: the `obsw` demo, and a program with every message format.

use std::process::Command;

use image::RgbImage;
use serde_json::Value;

use crate::support::*;

const CAMERAS: [&str; 3] = ["earth", "moon", "mars"];
const COMPILER: &str = "sparc64-linux-gnu-gcc";
const BOARD: &str = "[models.io]\nkind = \"board\"\nmode = \"real-time\"\nlatency = \"12ms\"\n";

fn pixels(desk: &Desk, name: &str) -> RgbImage {
    image::open(desk.path(name)).unwrap().into_rgb8()
}

/// A copy of the demo with small pictures, whose sizes end within a block and within a word.
fn small_bench(more: &str) -> Desk {
    let desk = Desk::new();
    desk.run("new . --from obsw").succeeds();
    let mut keys = String::new();
    for (camera, (width, height)) in CAMERAS.into_iter().zip([(53, 31), (1, 1), (20, 28)]) {
        let colour = |x: u32, y: u32| image::Rgb([(x * y + width) as u8, (x ^ y) as u8, (7 * x + y) as u8]);
        RgbImage::from_fn(width, height, colour).save(desk.path(&format!("{camera}.png"))).unwrap();
        keys += &format!("images.{camera} = \"{camera}.png\"\n");
    }
    desk.write(
        "bench.toml",
        desk.text("bench.toml").replace("at = \"IO1\"\n", &format!("at = \"IO1\"\n{keys}")) + more,
    );
    desk
}

fn assert_arrived(desk: &Desk, out: &str) {
    for camera in CAMERAS {
        assert!(
            pixels(desk, &format!("{out}/images/{camera}.png")) == pixels(desk, &format!("{camera}.png")),
            "{camera}"
        );
    }
}

fn count(summary: &Value, path: &str) -> i64 {
    summary["values"][path].as_i64().unwrap()
}

/// When each recorded message started, in µs, if its format has this in its name.
fn starts(desk: &Desk, out: &str, format: &str) -> Vec<u64> {
    let table = desk.run(&format!("bus dump {out}/bus.c10 --format csv")).succeeds().stdout;
    let rows = table.lines().skip(1).map(|row| row.split(',').collect::<Vec<_>>());
    rows.filter(|row| row[4].contains(format))
        .map(|row| (row[0].parse::<f64>().unwrap() * 1e6) as u64)
        .collect()
}

fn has_compiler() -> bool {
    let is_there = Command::new(COMPILER).arg("--version").output().is_ok();
    if !is_there {
        eprintln!("skipped: there is no {COMPILER}; run `cargo xtask test`");
    }
    is_there
}

#[test]
fn the_bare_demo_fetches_the_bundled_pictures_from_a_second_process() {
    let desk = Desk::new();
    let done = desk.run("demo --out spawned").succeeds();
    assert!(done.stderr.contains("4/4 Up&Down") && done.stdout.contains("spawned/images/mars.png"));
    use flatsat_models::pictures::{earth, mars, moon};
    for (camera, picture) in CAMERAS.into_iter().zip([earth(), moon(), mars()]) {
        assert!(pixels(&desk, &format!("spawned/images/{camera}.png")) == picture);
    }
    assert!(desk.text("spawned/log.jsonl").contains("Mars: complete"));
    desk.run("demo obsw --local --out local").succeeds();
    desk.run("demo obsw --local --set models.obc.engine=interpreter --out interpreted").succeeds();
    desk.assert_same_run("spawned", "local");
    desk.assert_same_run("spawned", "interpreted");
}

#[test]
fn neither_the_processors_place_nor_pacing_changes_the_recording() {
    let desk = small_bench("");
    desk.run("run bench.toml --local --out local").succeeds();
    desk.run("run bench.toml --spawn --set models.obc.at=IO2 --out far").succeeds();
    desk.run("run bench.toml --spawn --set models.obc.at=IO1 --speed 2 --out together").succeeds();
    for out in ["local", "far", "together"] {
        desk.assert_same_run("local", out);
        assert_arrived(&desk, out);
    }
}

#[test]
fn the_pictures_arrive_through_bus_faults() {
    let desk = small_bench(
        r#"[buses.bus]
        faults = [
            { kind = "no_response", every = 7 },
            { kind = "parity", word = 2, every = 11 },
            { kind = "word_count", by = 3, every = 17 },
            { kind = "dead_bus", from = "50ms", until = "70ms" },
            { kind = "dead_bus", channel = "A", from = "100ms", until = "130ms" },
            { kind = "corrupt", word = 9, mask = 1, subaddress = 4, times = 8 },
        ]"#,
    );
    let summary = desk.run("run bench.toml --local --out out --json").json();
    assert_arrived(&desk, "out");
    assert!(count(&summary, "bus.retries") > 20 && count(&summary, "bus.failures") > 0);
    assert!(desk.text("out/log.jsonl").contains("Mars: wrong checksum, fetching it again"));
}

#[test]
fn a_picture_that_cannot_be_had_fails_the_run() {
    let spoilt =
        small_bench("[buses.bus]\nfaults = [{ kind = \"corrupt\", word = 4, mask = 1, subaddress = 3 }]");
    spoilt.run("run bench.toml --local").fails(1, "obc has given up moon");
    small_bench("")
        .run("run bench.toml --local --set models.payload.address=2")
        .fails(1, "received nothing of earth for 5s");
}

#[test]
fn the_software_starts_again_after_a_reset_within_a_message() {
    let desk = small_bench("[[timeline]]\nat = \"45ms\"\ncall = \"obc.reset\"");
    desk.run("run bench.toml --local --out out").succeeds();
    assert_arrived(&desk, "out");
    assert_eq!(desk.text("out/log.jsonl").matches("Earth: fetching").count(), 2);
}

#[test]
fn a_real_terminal_is_driven_in_real_time_through_the_loopback_board() {
    let desk = small_bench(BOARD);
    let run = "run bench.toml --spawn --speed 1 --set models.payload.real=true --json --out";
    let summary = desk.run(&format!("{run} out")).json();
    assert_arrived(&desk, "out");
    assert_eq!([count(&summary, "bus.overruns"), count(&summary, "bus.errors")], [0, 0]);
    // A frame takes 10 ms and its last result 12 ms more, so every third tick starts one.
    let requests = starts(&desk, "out", "BC-RT");
    assert_eq!(
        requests[1..4].iter().map(|start| (start - requests[0] + 500) / 1000).collect::<Vec<_>>(),
        [30, 60, 90]
    );

    // Each retry takes wire time that the frame has not planned.
    desk.write(
        "bench.toml",
        desk.text("bench.toml")
            + "[buses.bus]\nfaults = [{ kind = \"parity\", word = 9, subaddress = 2, times = 42 }]",
    );
    let summary = desk.run(&format!("{run} late")).json();
    assert_arrived(&desk, "late");
    assert!(count(&summary, "bus.overruns") > 0);
    assert!(desk.text("late/log.jsonl").contains("the board io has overrun its latency of 12ms"));
}

#[test]
fn a_copy_of_the_demo_builds_its_own_program() {
    if !has_compiler() {
        return;
    }
    let desk = small_bench("");
    std::fs::remove_file(desk.path("obsw.elf")).unwrap();
    desk.spawn(Command::new("make").args(["-C", "source"])).finish().succeeds();
    desk.run("run bench.toml --local --out out").succeeds();
    assert_arrived(&desk, "out");
}

const FORMATS: &str = r#"
[bench]
duration = "1s"
[models.obc]
kind = "leon3"
program = "formats.elf"
devices.ace = { kind = "ace", address = 0x2000_0000, ram = 0x2001_0000, interrupt = 5 }
[models.one]
kind = "mil1553.terminal"
address = 1
vector = 0x7EC7
subaddresses = [{ number = 1, direction = "receive" }, { number = 2, direction = "transmit", data = [0xB1, 0xB2] }]
[models.two]
kind = "mil1553.terminal"
address = 2
subaddresses = [{ number = 1, direction = "receive" }]
"#;

/// Each message's block status, and the words of its block after the first command.
const RESULTS: [&str; 11] = [
    "00008000: 00a100a2 00a20800 00000000",
    "0000a010: 0c420800 00b100b2 00000000",
    "00008010: 0c420c42 080000b1 00b21000",
    "00008000: 0c010800 00000000 00000000",
    "00008010: 0c100800 7ec70000 00000000",
    "00008000: 00a300a3 08000000 00000000",
    "00008000: 00a400a4 00000000 00000000",
    "00008010: 0c420c42 080000b1 00b20000",
    "00008000: fc010000 00000000 00000000",
    "00008000: 00a500a5 00000000 00000000",
    "00009200: 4c410000 00000000 00000000",
];

fn build_formats(desk: &Desk, [word, shift, configuration_1, configuration_5]: [&str; 4]) {
    let source = checkout().join("boards/leon3-obc");
    let flags = format!(
        "-m32 -mcpu=leon3 -O1 -ffreestanding -fno-pie -nostdlib -static -no-pie -Wl,--build-id=none -I. -Tbare/link.ld \
         -DWORD={word} -DSHIFT={shift} -DCONFIGURATION_1={configuration_1} -DCONFIGURATION_5={configuration_5} \
         bare/start.S console.c ../../tests/obsw/formats.c -o"
    );
    let built = Command::new(COMPILER)
        .current_dir(source)
        .args(flags.split(' '))
        .arg(desk.path("formats.elf"))
        .status();
    assert!(built.unwrap().success());
}

#[test]
fn a_published_start_up_order_repeats_a_frame_of_every_format() {
    if !has_compiler() {
        return;
    }
    let (wide, on_wire) =
        ("--set models.obc.devices.ace.stride=4", "--set models.one.real=true --set models.two.real=true");
    for (word, shift, more, options) in [
        ("uint16_t", "0", "", String::new()),
        ("uint32_t", "0", "", wide.into()),
        ("uint32_t", "16", "", format!("{wide} --set models.obc.devices.ace.half=high")),
        ("uint16_t", "0", BOARD, format!("--speed 1 {on_wire}")),
    ] {
        let desk = Desk::with_bench(&format!("{FORMATS}{more}"));
        build_formats(&desk, [word, shift, "0x0160", "0x0800"]);
        desk.run(&format!("run bench.toml --out out {options}")).succeeds();
        let log = desk.text("out/log.jsonl");
        let printed = log.lines().filter_map(|line| line.split_once("uart: ")?.1.get(..RESULTS[0].len()));
        assert_eq!(printed.collect::<Vec<_>>(), RESULTS, "{options}");
        assert!(!log.contains("warning"), "{log}");
        let starts = starts(&desk, "out", "");
        assert_eq!(starts.len(), 3 * RESULTS.len());
        for (index, start) in (0..).zip(&starts) {
            assert!(
                (start - starts[0]).abs_diff(index / 11 * 100_000 + index % 11 * 1000) <= 1,
                "{starts:?}"
            );
        }
    }
}

#[test]
fn what_the_ace_or_the_wire_cannot_do_is_reported() {
    if !has_compiler() {
        return;
    }
    let desk = Desk::with_bench(FORMATS);
    build_formats(&desk, ["uint16_t", "0", "0x8000", "0"]);
    desk.run("run bench.toml").fails(1, "remote terminal mode is not modelled");
    build_formats(&desk, ["uint16_t", "0", "0x0160", "0x0400"]);
    desk.run("run bench.toml --out out").succeeds();
    assert!(desk.text("out/log.jsonl").contains("obc has chosen a time-out of 50"));
    desk.run("run bench.toml --set models.obc.devices.ace.stride=4")
        .fails(1, "not one whole register of ace");
    desk.run("run bench.toml --set models.obc.devices.ace.stride=3").fails(2, "stride: this must be 2 or 4");
    desk.write("bench.toml", format!("{FORMATS}{BOARD}"));
    desk.run("run bench.toml --set models.one.real=true").fails(1, "terminal 2 is not on it");
    desk.run("run bench.toml --set models.obc.real=true").fails(2, "cannot be marked real");
}
