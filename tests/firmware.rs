//! The real ARM image under QEMU, reached through a PTY, the serial bridge and gRPC.

mod qemu;

use std::process::Command;

use self::qemu::{Board, is_installed};
use crate::support::*;

const FAULTY_BUS: &str = r#"
[bench]
duration = "200ms"

[record]
fields = ["main.*", "wheel.*", "gyro.*"]

[buses.main]
faults = [
    { kind = "parity", word = 2, every = 7 },
    { kind = "late_response", delay = "30us", every = 11 },
    { kind = "word_count", by = -1, every = 13 },
    { kind = "babble", every = 17 },
    { kind = "wrong_address", address = 9, every = 19 },
]

[models.bc]
kind = "mil1553.controller"
minor_frame = "20ms"
retries = ["same", "other"]
messages = [
    { to = { terminal = 5, subaddress = 1 }, data = [1, 2, 3, 0xFFFF] },
    { from = { terminal = 5, subaddress = 1 }, words = 4 },
    { from = { terminal = 6, subaddress = 2 }, words = 32 },
    { from = { terminal = 6, subaddress = 2 }, to = { terminal = 5, subaddress = 1 }, words = 3 },
    { from = { terminal = 5, subaddress = 1 }, to = { terminal = 7, subaddress = 1 }, words = 3 },
    { to = { terminal = 31, subaddress = 1 }, data = [9, 8] },
    { terminal = 6, mode = 18 },
    { from = { terminal = 5, subaddress = 20 }, words = 1 },
]

[models.wheel]
kind = "mil1553.terminal"
address = 5
at = "IO1"
subaddresses = [{ number = 1, direction = "wrap_around" }]

[models.gyro]
kind = "mil1553.terminal"
address = 6
at = "IO1"
subaddresses = [{ number = 2, direction = "transmit", data = [7, 0, 7] }]

[models.near]
kind = "mil1553.terminal"
address = 7
subaddresses = [{ number = 1, direction = "receive" }]

[[timeline]]
at = "90ms"
write = "gyro.tx2"
value = [4, 5, 6]
"#;

/// One output is safe when low and the other when high, and the bench keeps asking for the opposite.
const HAZARD: &str = r#"
[network]
timeout = "30s"

[models.io]
kind = "board"
at = "IO1"
outputs = [{ name = "heater", channel = 0, safe = false }, { name = "brake", channel = 1, safe = true }]

[[timeline]]
every = "20ms"
write = "io.heater"
value = true

[[timeline]]
every = "20ms"
write = "io.brake"
value = false
"#;

fn bridge(desk: &Desk, board: &Board, bench: &str, options: &str) -> (Process, Process) {
    let (server, address) = desk.serve(&format!("run {bench} {options}"));
    (server, desk.start(&format!("join {bench} --as IO1 --server {address} --serial {}", board.port)))
}

fn assert_same_through(desk: &Desk, board: &Board, bench: &str, options: &str, name: &str) {
    desk.run(&format!("run {bench} {options} --local --out {name}-local")).succeeds();
    let (server, bridge) = bridge(desk, board, bench, &format!("{options} --out {name}"));
    bridge.finish().succeeds();
    server.finish().succeeds();
    desk.assert_same_run(&format!("{name}-local"), name);
}

#[test]
fn terminals_on_the_firmware_record_the_same_bytes_as_local_ones() {
    let desk = Desk::with_bench(FAULTY_BUS);
    let Some(mut board) = Board::start(&desk) else { return };
    assert_same_through(&desk, &board, "bench.toml", "", "faults");
    let stats = desk.run("bus stats faults/bus.c10 --json").json();
    assert!(stats["messages"].as_u64() > Some(80) && stats["errors"].as_u64() > Some(20), "{stats}");

    desk.run("new camera --from camera").succeeds();
    let picture = image::RgbImage::from_fn(24, 16, |x, y| image::Rgb([x as u8, y as u8, (x * y) as u8]));
    picture.save(desk.path("camera/small.png")).unwrap();
    let pictures =
        ["earth", "moon", "mars"].map(|name| format!("--set models.payload.images.{name}=small.png"));
    assert_same_through(&desk, &board, "camera/bench.toml", &pictures.join(" "), "pictures");
    assert!(image::open(desk.path("pictures/images/mars.png")).unwrap().into_rgb8() == picture);

    assert!(board.log().matches("has opened").count() >= 2, "{}", board.log());
    board.assert_healthy();
}

#[test]
fn the_mixed_demo_runs_on_the_firmware_in_real_time() {
    let desk = Desk::new();
    let Some(mut board) = Board::start(&desk) else { return };
    desk.run("new mixed --from mixed").succeeds();
    let options = "--arm --for 1200ms --set models.io.latency=400ms --json";
    let alone = desk.run(&format!("run mixed/bench.toml {options} --local --speed max --out local")).json();
    // A stall of this machine rightly sends the board safe, and then the run starts again.
    let undisturbed = (0..5).find_map(|attempt| {
        let (server, bridge) =
            bridge(&desk, &board, "mixed/bench.toml", &format!("{options} --out run{attempt}"));
        let (done, _) = (server.finish(), bridge.finish());
        (!done.stderr.contains("keep-alive")).then(|| (done.json(), attempt))
    });
    let (bridged, attempt) = undisturbed.unwrap_or_else(|| panic!("{}", board.log()));
    for field in ["wheel.torque.demand", "bc.wheel.rpm"] {
        assert!(alone["values"][field].as_u64() > Some(0));
        assert_eq!(bridged["values"][field], alone["values"][field], "{field}");
    }
    let stats = desk.run(&format!("bus stats run{attempt}/bus.c10 --json")).json();
    assert_eq!((&stats["messages"], stats["errors"].as_u64()), (&alone["bus_messages"], Some(0)));
    board.assert_healthy();
    assert!(board.time_of("output 0 is high").is_some());
    assert!(board.time_of("output 0 is high") < board.time_of("output 0 is low"), "{}", board.log());
}

const SAFE_LINES: [&str; 3] = ["output 0 is low", "output 1 is high", "safe: the keep-alive has stopped"];

/// Arms the board, lets `cut` at the server and the bridge, and requires safe outputs within 100 ms.
///
/// A stall of this machine holds keep-alives back, so that the board rightly goes safe before the cut, or gets
/// one after it. Such a run is repeated.
fn assert_goes_safe(desk: &Desk, board: &mut Board, cut: impl Fn(&Process, &Process)) -> (Process, Process) {
    for attempt in 1..=5 {
        let (server, bridge) =
            bridge(desk, board, "bench.toml", &format!("--speed 1 --arm --out run{attempt}"));
        wait_until("the board is armed", || board.log().matches("INFO armed").count() == attempt);
        // Longer than the board would wait for one keep-alive.
        let before = board.wait(0.3);
        cut(&server, &bridge);
        let after = board.clock();
        board.wait(0.3);
        let times = SAFE_LINES.map(|line| board.time_of(line));
        assert!(times.iter().all(|&time| time >= board.time_of("output 0 is high")), "{}", board.log());
        println!("cut from {before} s to {after} s, safe at {times:?}");
        if times.iter().all(|time| time.is_some_and(|time| (before..=after + 0.1).contains(&time))) {
            return (server, bridge);
        }
    }
    panic!("the board never went safe within 100 ms of the cut:\n{}", board.log());
}

fn assert_stays_safe(board: &mut Board) {
    board.wait(0.3);
    let log = board.log();
    let (_, since) = log.rsplit_once(SAFE_LINES[2]).unwrap();
    assert!(!since.contains("output") && !since.contains("armed"), "{log}");
}

#[test]
fn killing_the_bridge_drives_the_outputs_safe() {
    let desk = Desk::with_bench(HAZARD);
    let Some(mut board) = Board::start(&desk) else { return };
    let (server, _bridge) = assert_goes_safe(&desk, &mut board, |_, bridge| bridge.signal("KILL"));
    server.finish().fails(1, "IO1");
    assert_stays_safe(&mut board);
}

#[test]
fn a_silent_server_drives_the_outputs_safe_and_its_return_does_not_arm_them() {
    let desk = Desk::with_bench(HAZARD);
    let Some(mut board) = Board::start(&desk) else { return };
    let (server, bridge) = assert_goes_safe(&desk, &mut board, |server, _| server.signal("STOP"));
    server.signal("CONT");
    server.finish().fails(1, "the board has gone safe");
    bridge.finish();
    assert_stays_safe(&mut board);
}

#[test]
fn listening_never_arms_the_board() {
    let desk = Desk::new();
    let Some(mut board) = Board::start(&desk) else { return };
    let done = desk.run(&format!("bus record --serial {} --for 200ms --out heard", board.port)).succeeds();
    assert!(done.stderr.contains("no 1553 chip"), "{}", done.stderr);
    // Nothing else is on the emulated wire.
    assert_eq!(desk.run("bus stats heard/bus.c10 --json").json()["messages"], 0);
    board.assert_healthy();
    assert!(
        board.time_of("has opened").is_some() && board.time_of("INFO armed").is_none(),
        "{}",
        board.log()
    );
}

#[test]
fn a_reset_in_mid_run_is_named() {
    let desk = Desk::with_bench(&FAULTY_BUS.replace("200ms", "1000s"));
    let Some(mut board) = Board::start(&desk) else { return };
    let (server, _bridge) = bridge(&desk, &board, "bench.toml", "--out cut");
    wait_until("the run has recorded traffic", || {
        desk.path("cut/bus.c10").exists() && desk.run("bus dump cut/bus.c10").stdout.lines().count() > 20
    });
    board.command("system_reset");
    let stderr = server.finish().fails(1, "reset").stderr;
    assert!(stderr.lines().last().unwrap().contains("IO1"), "{stderr}");
    assert!(desk.run("bus stats cut/bus.c10 --json").json()["messages"].as_u64() > Some(10));
    assert_eq!(board.log().matches("--- flatsat-node qemu").count(), 2);
}

#[test]
fn a_fault_in_the_firmware_releases_the_pins_and_resets_the_board() {
    let desk = Desk::new();
    let Some(mut board) = Board::start(&desk).filter(|_| is_installed("gdb-multiarch")) else { return };
    board.command("logfile registers.txt");
    board.command("log unimp");
    let faults = [
        (format!("set $pc = {}", board.address_of("panic_fmt") & !1), "outputs safe: panic"),
        ("set $pc = 0x30000000".into(), "outputs safe: hard fault"),
        // As when the stack overflows.
        ("set $sp = 0x1FFFFF00".into(), "outputs safe: hard fault"),
    ];
    for (count, (harm, report)) in (1..).zip(faults) {
        let mut gdb = Command::new("gdb-multiarch");
        gdb.args(["-nx", "-batch", "-ex", "target remote ./gdb", "-ex", &harm, "-ex", "detach", "node.elf"]);
        desk.spawn(&mut gdb).finish().succeeds();
        wait_until("the board has restarted", || board.log().matches("ready").count() > count);
        assert!(board.log().rsplit("--- ").nth(1).unwrap().contains(report), "{}", board.log());
        // QEMU has no pins, but lists what is written to their registers: PB12 high, and port C to inputs.
        for write in [
            "GPIOB: unimplemented device write (size 4, offset 0x018, value 0x00001000)",
            "GPIOC: unimplemented device write (size 4, offset 0x000, value 0x00000000)",
        ] {
            assert_eq!(desk.text("registers.txt").matches(write).count(), count);
        }
    }
}
