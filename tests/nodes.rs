//! Joining: who gets in, and what is refused by name.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::*;

fn join(desk: &Desk, address: &str, more: &str) -> Process {
    desk.start(&format!("join bench.toml --as IO1 --server {address} {more}"))
}

#[test]
fn a_node_may_start_before_its_server_and_gets_the_seed_and_overrides() {
    let desk = Desk::new();
    desk.run("new . --from signals").succeeds();
    let (address, run) = (unused_address(), "run bench.toml --seed 9 --set models.sensor.max=3");
    let mut node = join(&desk, &address, "");
    node.word_after("looking for the server");
    desk.run(&format!("{run} --listen {address} --out joined")).succeeds();
    node.finish().succeeds();
    desk.run(&format!("{run} --local --out local")).succeeds();
    desk.assert_same_run("local", "joined");
}

#[test]
fn many_nodes_on_few_cores_give_the_local_result() {
    let model = |i| {
        format!("[models.m{i}]\nkind = \"signal.noise\"\nperiod = \"{}us\"\nat = \"N{}\"\n", 900 + i, i % 8)
    };
    let desk =
        Desk::with_bench(&format!("record.fields = [\"*\"]\n{}", (0..20).map(model).collect::<String>()));
    let result = desk.run("run bench.toml --for 0.5s --spawn --out spawned --json").json();
    assert_eq!(result["nodes"].as_array().unwrap().len(), 8);
    desk.run("run bench.toml --for 0.5s --local --out local").succeeds();
    desk.assert_same_run("local", "spawned");
}

#[test]
fn every_terminal_and_the_controller_can_be_on_a_node() {
    let desk = Desk::new();
    desk.run("new . --from busload").succeeds();
    desk.run("run bench.toml --for 1s --out local").succeeds();
    let mut node = (0..3).cycle();
    let place = |line: &str| match line.starts_with("[models.") && line.matches('.').count() == 1 {
        true => format!("{line}\nat = \"N{}\"\n", node.next().unwrap()),
        false => format!("{line}\n"),
    };
    desk.write("bench.toml", desk.text("bench.toml").lines().map(place).collect::<String>());
    assert_eq!(
        desk.run("run bench.toml --for 1s --spawn --out far --json").json()["nodes"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
    desk.assert_same_run("local", "far");
}

#[test]
fn settings_that_differ_are_refused_by_key() {
    let desk = Desk::with_bench(TWO_COUNTERS);
    desk.write("server.toml", format!("{TWO_COUNTERS}phase = \"1ms\""));
    let (server, address) = desk.serve("run server.toml");
    let message = "server.toml:16: models.far.phase: the two bench files differ: \
        for node IO1 this is \"1ms\" on the server, but not set on the node";
    join(&desk, &address, "").finish().fails(2, message);
    server.finish().fails(2, message);
}

#[test]
fn a_duration_may_be_spelt_in_two_ways() {
    let desk = Desk::with_bench(TWO_COUNTERS);
    for (period, status) in [("0.01s", 0), ("0.02s", 2)] {
        desk.write("server.toml", TWO_COUNTERS.replace("10ms", period));
        let (server, address) = desk.serve("run server.toml --for 1s");
        assert_eq!(join(&desk, &address, "").finish().status, Some(status));
        assert_eq!(server.finish().status, Some(status));
    }
}

#[test]
fn a_nodes_file_must_match_the_servers_if_that_has_one() {
    let desk = Desk::new();
    let bench = "[models.tracker]\nkind = 'icd.terminal'\ntable = 'signals.csv'\naddress = 9\nat = 'IO1'\n";
    let table =
        "name,terminal,subaddress,direction,word (from 1),bits (msb 0),type,scale\nx,9,1,T,1,,signed,1\n";
    for (folder, table) in [(".", table), ("desk", &table.replace(",1\n", ",2\n"))] {
        desk.write(&format!("{folder}/bench.toml"), bench);
        desk.write(&format!("{folder}/signals.csv"), table);
    }
    let (server, address) = desk.serve("run desk/bench.toml --for 1s");
    let message = "models.tracker.table: signals.csv differs between the server and node IO1";
    join(&desk, &address, "").finish().fails(2, message);
    server.finish().fails(2, message);

    fs::remove_file(desk.path("desk/signals.csv")).unwrap();
    let (server, address) = desk.serve("run desk/bench.toml --for 1s");
    join(&desk, &address, "").finish().succeeds();
    server.finish().succeeds();
}

#[test]
fn a_server_cannot_choose_a_nodes_code() {
    let desk = Desk::with_bench(TWO_COUNTERS);
    for (set, message) in [
        ("far.kind=signal.noise", "a server cannot choose a node's code"),
        ("near.at=IO1", "models.near.kind"),
    ] {
        let (server, address) = desk.serve(&format!("run bench.toml --set models.{set}"));
        join(&desk, &address, "").finish().fails(2, message);
        server.finish().fails(2, message);
    }
}

#[test]
fn the_server_does_not_check_a_nodes_models_but_reports_its_refusal() {
    let desk = Desk::with_bench(&format!("{TWO_COUNTERS}phaze = \"1ms\""));
    desk.run("run bench.toml --spawn")
        .fails(2, "bench.toml:16: models.far.phaze: unknown key")
        .fails(2, "node IO1 refuses");
    desk.run("join bench.toml --as IO2").fails(2, "unknown node \"IO2\"; the nearest is \"IO1\"");
}

#[test]
fn strangers_and_doubles_are_turned_away_and_the_run_goes_on() {
    let desk = Desk::with_bench(TWO_COUNTERS);
    desk.run("link keys keys").succeeds();
    desk.run("link keys other").succeeds();
    desk.write("wrong.keys", desk.text("keys/node.keys").replace("token = \"", "token = \"0"));
    desk.write("renamed.toml", TWO_COUNTERS.replace("IO1", "IO2"));
    let (server, address) = desk.serve("run bench.toml --speed 1 --keys keys/server.keys --json");
    let permit = |mode| fs::set_permissions(desk.path("wrong.keys"), Permissions::from_mode(mode)).unwrap();
    permit(0o644);
    join(&desk, &address, "--keys wrong.keys").finish().fails(2, "run `chmod 600 wrong.keys`");
    permit(0o640);
    join(&desk, &address, "--keys wrong.keys").finish().fails(2, "node IO1 has the wrong token");
    join(&desk, &address, "--keys other/node.keys").finish().fails(2, "invalid peer certificate");
    join(&desk, &address, "").finish().fails(2, "give this side node.keys");
    let renamed = desk.run(&format!("join renamed.toml --as IO2 --server {address} --keys keys/node.keys"));
    renamed.fails(2, "the server expects no node IO2; the nearest is IO1");

    let mut node = join(&desk, &address, "--keys keys/node.keys");
    node.word_after("Up&Down");
    join(&desk, &address, "--keys keys/node.keys").finish().fails(2, "node IO1 has already joined");
    server.signal("INT");
    let server = server.finish();
    assert!(
        server.stderr.contains("node IO1 has the wrong token")
            && server.stderr.contains("node IO1 has already joined")
    );
    assert_eq!(server.json()["ending"], "interrupted");
    node.finish().succeeds();
}

#[test]
fn a_node_that_never_comes_is_named() {
    let (server, _) = Desk::with_bench(TWO_COUNTERS).serve("run bench.toml --set network.join_timeout=200ms");
    server.finish().fails(1, "node IO1 did not join within 200ms");
}
