//! A node written in Python from `simnetwork.proto` alone, behaving well and badly.

use std::process::Command;

use crate::support::*;

const BENCH: &str = r#"
network = { timeout = "2s", call_timeout = "3s" }
models.foreign = { kind = "python.counter", at = "PY" }
models.tick = { kind = "signal.counter", period = "1ms" }
"#;

fn meet(behaviour: &str, more: &str) -> Option<Done> {
    let (python, desk) = (python()?, Desk::with_bench(BENCH));
    let (server, address) = desk.serve(&format!("run bench.toml --for 1s --out out --json {more}"));
    let mut command = Command::new(python);
    command
        .arg(checkout().join("tests/foreign_node.py"))
        .arg(checkout().join("proto"))
        .args([&address, behaviour]);
    let _node = desk.spawn(&mut command);
    Some(server.finish())
}

#[test]
fn another_grpc_implementation_can_be_a_node() {
    let Some(server) = meet("good", "") else { return };
    // Every 100 ms it calls tick.reset, and adds up the replies.
    let values = &server.json()["values"];
    assert_eq!([&values["foreign.total"], &values["tick.count"]], [900, 100]);
}

#[test]
fn nonsense_is_named_and_the_server_never_hangs() {
    for (behaviour, status, message) in [
        ("miscounts", 1, "node PY sent something else than descriptions of the models that it announced"),
        ("needs-missing", 2, "bench.toml:3: models.foreign: there is no routine tick.missing"),
        ("garbage", 1, "node PY was lost: failed to decode"),
        ("out-of-turn", 1, "node PY sent something else than a well-formed message"),
        ("undeclared", 1, "node PY sent something that model foreign has not declared"),
        ("escapes", 1, "model foreign cannot save \"../escaped\""),
        ("fails", 1, "at 0ns: model foreign: the wheel is stuck"),
        ("chatters", 1, "node PY sent something without being asked"),
        ("stalls", 1, "node PY is alive, but has not answered for 3s"),
    ] {
        let Some(server) = meet(behaviour, if behaviour == "chatters" { "--speed 0.1" } else { "" }) else {
            return;
        };
        server.fails(status, message);
    }
}

#[test]
fn another_protocol_version_is_refused_by_name() {
    let Some(server) = meet("future", "--set network.join_timeout=8s") else { return };
    server.fails(1, "node PY speaks protocol version 99");
}
