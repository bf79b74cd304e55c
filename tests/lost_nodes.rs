//! A node or a server that dies or hangs is named, and what was recorded stays readable.

use crate::support::*;

/// A server and its node in mid-run.
fn running(desk: &Desk, speed: &str) -> (Process, Process) {
    let (server, address) = desk.serve(&format!("run bench.toml --out out --speed {speed}"));
    let node = desk.start(&format!("join bench.toml --as IO1 --server {address}"));
    wait_until("rows are recorded", || {
        desk.path("out/values.csv").metadata().is_ok_and(|file| file.len() > 100)
    });
    (server, node)
}

#[test]
fn the_server_names_a_node_that_is_killed_hangs_or_is_interrupted() {
    for (signal, speed, message) in [
        ("KILL", "max", "node IO1 "),
        ("KILL", "1", "node IO1 "),
        ("STOP", "max", "node IO1 has been silent for 2s"),
        ("STOP", "1", "node IO1 has been silent for 2s"),
        ("INT", "max", "node IO1 has left: interrupted"),
        ("INT", "1", "node IO1 has left: interrupted"),
    ] {
        let desk = Desk::with_bench(TWO_COUNTERS);
        let (server, node) = running(&desk, speed);
        node.signal(signal);
        server.finish().fails(1, message);
        desk.run("bus stats out/bus.c10").succeeds();
        assert!(
            desk.text("out/log.jsonl").contains(message) && desk.text("out/summary.json").contains(message)
        );
        // The server may have run ahead, but it records only what the node has confirmed.
        let values = desk.text("out/values.csv");
        let last: Vec<f64> =
            values.lines().last().unwrap().split(',').map(|cell| cell.parse().unwrap()).collect();
        assert!(last[1] - last[2] <= 1.0 && (last[0] * 100.0 - last[2]).abs() <= 1.001, "{last:?}");
    }
}

#[test]
fn a_node_outlives_its_server() {
    for (signal, message) in [("KILL", "error: the server "), ("STOP", "the server has been silent for 2s")] {
        let desk = Desk::with_bench(TWO_COUNTERS);
        let (server, node) = running(&desk, "1");
        server.signal(signal);
        node.finish().fails(1, message);
    }
}

#[test]
fn a_quiet_link_is_not_a_lost_one() {
    let desk = Desk::with_bench(TWO_COUNTERS);
    let result =
        desk.run("run bench.toml --spawn --for 3s --speed 1 --set models.far.period=1h --no-record --json");
    assert_eq!(result.json()["values"]["far.count"], 1);
}

#[test]
fn a_spawned_node_ends_with_its_server() {
    let desk = Desk::with_bench(TWO_COUNTERS);
    let mut server = desk.start("run bench.toml --spawn --speed 1 --no-record");
    server.word_after("Up&Down");
    server.signal("KILL");
    // The node shares the server's standard error, which `finish` reads to its end.
    assert_eq!(server.finish().status, None);
}

#[test]
fn the_report_names_the_slow_node() {
    let model = |i| format!("[models.m{i}]\nkind = \"signal.counter\"\nperiod = \"1ms\"\nat = \"N{i}\"\n");
    let desk =
        Desk::with_bench(&format!("network.timeout = \"1m\"\n{}", (0..8).map(model).collect::<String>()));
    let mut server = desk.start("run bench.toml --spawn --for 4s --speed 1 --no-record");
    let slow = server.word_after("N5  started as process ").parse().unwrap();
    server.word_after("Up&Down");
    assert!(signal(slow, "STOP"));
    std::thread::sleep(std::time::Duration::from_secs(3));
    assert!(signal(slow, "CONT"));
    let report = server.finish().succeeds().stdout;
    assert!(report.contains("waited longest for N5"), "{report}");
}

#[test]
fn a_spawned_run_survives_being_suspended() {
    let desk = Desk::with_bench(TWO_COUNTERS);
    let mut server = desk.start("run bench.toml --spawn --for 2s --speed 1 --no-record --json");
    server.word_after("Up&Down");
    server.signal("STOP");
    std::thread::sleep(std::time::Duration::from_secs(3));
    server.signal("CONT");
    assert_eq!(server.finish().json()["values"]["far.count"], 200);
}

#[test]
fn a_server_that_dies_while_greeting_is_lost_and_has_not_refused() {
    let desk = Desk::with_bench(TWO_COUNTERS);
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let node = desk.start(&format!("join bench.toml --as IO1 --server {}", server.local_addr().unwrap()));
    // The first call only finds the server.
    let calls = [server.accept().unwrap(), server.accept().unwrap()];
    drop((server, calls));
    node.finish().fails(1, "was lost");
}
