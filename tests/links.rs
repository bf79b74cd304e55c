//! `flatsat link`.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

fn assert_plausible(figures: &serde_json::Value) {
    let figure = |key: &str| figures[key].as_f64().unwrap();
    assert!(0.0 < figure("p50_us") && figure("p50_us") <= figure("p99_us"));
    assert!(figure("calls_per_s") > 0.0 && figure("megabytes_per_s") > 0.0);
    let round_trip = figure("p99_us").max(figure("idle_p99_us")) / 1e6;
    assert!((figure("frame_rate_hz") * round_trip - 0.5).abs() < 1e-9);
}

#[test]
fn a_link_test_needs_no_second_machine() {
    assert_plausible(&Desk::new().run("link test --json").json());
}

#[test]
fn a_responder_answers_one_test_after_another_over_tls() {
    let desk = Desk::new();
    desk.run("link keys keys").succeeds();
    let (server, address) = desk.serve("link serve --keys keys/server.keys");
    let test = format!("link test {address} --keys keys/node.keys");
    assert_plausible(&desk.run(&format!("{test} --json")).json());
    assert!(desk.run(&test).succeeds().stdout.contains("bus load"));
    server.signal("INT");
    server.finish().succeeds();
    desk.run(&test).fails(1, "nothing listens");
}

#[test]
fn keys_are_private_and_never_overwritten() {
    let desk = Desk::with_bench(TWO_COUNTERS);
    desk.run("link keys keys").succeeds();
    for file in ["keys/server.keys", "keys/node.keys"] {
        assert_eq!(desk.path(file).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    assert!(!desk.text("keys/node.keys").contains("PRIVATE"));
    desk.run("link keys keys").fails(2, "never overwritten");
    desk.run("run bench.toml --listen 127.0.0.1:0 --keys keys/node.keys")
        .fails(2, "give the server server.keys");
    desk.run("run bench.toml --listen 127.0.0.1:0 --keys bench.toml")
        .fails(2, "give a file that `flatsat link keys` wrote");
}

#[test]
fn nothing_leaves_loopback_without_tls() {
    let desk = Desk::with_bench(TWO_COUNTERS);
    // The wildcard address is not loopback, yet names no other machine should the guard fail.
    for command in
        ["run bench.toml --listen", "link serve --listen", "join bench.toml --as IO1 --server", "link test"]
    {
        desk.run(&format!("{command} 0.0.0.0:0")).fails(2, "needs TLS and a token");
    }
}
