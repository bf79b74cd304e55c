//! Stimuli: in the bench file and from scripts, on nodes, stored and replayed.

use serde_json::{Value, json};

use crate::support::*;

const BENCH: &str = r#"
[bench]
duration = "1s"

[record]
fields = ["*.count", "amp.*", "wheel.power", "bus.errors"]

[models.tick]
kind = "signal.counter"
period = "10ms"
at = "IO1"

[models.crew]
kind = "signal.counter"
period = "10ms"
copies = 2
spares = 2
at = "IO1"

[models.amp]
kind = "signal.gain"
gain = 10
at = "IO2"

[models.bc]
kind = "mil1553.controller"
minor_frame = "10ms"
messages = [{ name = "torque", to = { terminal = 5, subaddress = 1 }, data = [1, 2] }]

[models.wheel]
kind = "mil1553.terminal"
address = 5
subaddresses = [{ number = 1, direction = "receive", name = "torque" }]
at = "IO2"

[[connections]]
from = "tick.count"
to = "amp.input"
"#;

const EVERY_TECHNIQUE: &str = r#"
[stimuli]
drift = { inject = "value", field = "amp.offset", offset = { normal = [0, 1] }, mean_interval = "50ms", lasts = "120ms" }
upset = { inject = "value", target = "crew*", pick = 1, field = "count", flip_bit = { uniform = [8, 20] }, every = "70ms" }
stuck = { inject = "value", field = "crew2.count", value = 7, force = true, when = "tick.count == 40", lasts = "0.2s" }
swamp = { inject = "tile", region = { input = [20, 70] }, field = "gain", factor = { uniform = [2, 3] } }
lossy = { inject = "message", from = "tick", loss = 0.3, delay = "25ms", jitter = "20ms", at = "0.2s", until = "0.8s" }
noise = { inject = "message", fault = { kind = "parity", word = { uniform = [0, 2] } }, at = "0.45s", until = "0.55s" }
spare = { inject = "entity", action = "add", target = "crew*", at = "0.3s", lasts = "0.4s" }
gone = { inject = "entity", action = "remove", target = "wheel", at = "0.7s", until = "0.8s" }
dark = { inject = "state", state = "off", target = "wheel", at = "0.1s", lasts = { uniform = ["0.1s", "0.2s"] } }
"#;

fn desk(stimuli: &str) -> Desk {
    Desk::with_bench(&format!("{BENCH}{stimuli}"))
}

/// Runs a script against these entries of `[stimuli]`.
#[track_caller]
fn passes(stimuli: &str, script: &str) {
    let desk = desk(&format!("[stimuli]\n{stimuli}"));
    desk.write("test.rhai", script);
    let done = desk.run("test test.rhai --local");
    assert_eq!(done.status, Some(0), "{done:#?}");
}

fn logged(desk: &Desk, run: &str) -> Vec<Value> {
    let text = desk.text(&format!("{run}/log.jsonl"));
    let lines = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines
        .filter(|line| line["source"] == "stimuli")
        .map(|line| json!([line["time_s"], line["message"]]))
        .collect()
}

#[test]
fn every_technique_records_the_same_on_nodes_and_is_logged() {
    let desk = desk(EVERY_TECHNIQUE);
    desk.run("run bench.toml --local --out local").succeeds();
    desk.run("run bench.toml --spawn --out spawned").succeeds();
    desk.assert_same_run("local", "spawned");
    let log = desk.text("local/log.jsonl");
    for name in ["drift", "stuck", "lossy", "noise", "spare", "gone", "dark"] {
        assert!(log.contains(&format!("{name}: undone")), "{name} in {log}");
    }
    assert!(log.contains("swamp: a tile has the factor 2.") && log.contains("flipped"), "{log}");
    desk.run("run bench.toml --local --seed 1 --out other").succeeds();
    assert_ne!(logged(&desk, "local"), logged(&desk, "other"));
}

#[test]
fn a_run_goes_on_alike_from_a_state_stored_in_mid_window() {
    let desk = desk(EVERY_TECHNIQUE);
    let whole = desk.run("run bench.toml --local --out whole --json").json();
    desk.run("run bench.toml --local --for 505ms --store mid.state --out first").succeeds();
    let rest = desk.run("run bench.toml --spawn --restore mid.state --out rest --json").json();
    assert_eq!(whole["values"], rest["values"]);
    assert_eq!(logged(&desk, "whole"), [logged(&desk, "first"), logged(&desk, "rest")].concat());
}

#[test]
fn overlapping_windows_are_undone_in_any_order() {
    passes(
        r#"
a = { inject = "value", field = "amp.gain", offset = 1, at = "10ms", until = "30ms" }
b = { inject = "value", field = "amp.gain", factor = 2, at = "20ms", until = "50ms" }
c = { inject = "value", field = "amp.gain", offset = 100, at = "40ms" }
d = { inject = "entity", action = "remove", target = "wheel", at = "10ms", until = "30ms" }
e = { inject = "entity", action = "remove", target = "wheel", at = "20ms", until = "50ms" }
f = { inject = "value", field = "crew1.count", value = -5, force = true, at = "15ms", until = "45ms" }
"#,
        r#"
wait("11ms"); expect_eq(get("amp.gain"), 11.0); expect_eq(get("wheel.power"), false);
wait("10ms"); expect_eq(get("amp.gain"), 22.0);
wait("10ms"); expect_eq(get("amp.gain"), 20.0); expect_eq(get("wheel.power"), false);
wait("10ms"); expect_eq(get("amp.gain"), 120.0); expect_eq(get("crew1.count"), -5);
wait("10ms"); expect_eq(get("amp.gain"), 110.0); expect_eq(get("wheel.power"), true); expect_eq(get("crew1.count"), 3);
"#,
    );
}

#[test]
fn a_later_tile_replaces_an_earlier_and_a_written_value_is_the_new_base() {
    passes(
        r#"
wide = { inject = "tile", region = { input = [3, 8] }, field = "gain", factor = 3 }
deep = { inject = "tile", region = { input = [5, 6] }, field = "gain", factor = 6 }
"#,
        r#"
wait("11ms"); expect_eq(get("amp.gain"), 10.0);
wait("10ms"); expect_eq(get("amp.gain"), 30.0);
wait("20ms"); expect_eq(get("amp.gain"), 60.0);
set("amp.gain", 2);
wait("1ms"); expect_eq(get("amp.gain"), 12.0);
wait("20ms"); expect_eq(get("amp.gain"), 6.0);
wait("20ms"); expect_eq(get("amp.gain"), 2.0);
"#,
    );
}

#[test]
fn a_force_is_not_scaled_and_ends_in_the_present_value_of_the_source() {
    passes(
        r#"
held = { inject = "value", field = "amp.input", value = 100, force = true, at = "15ms", until = "45ms" }
tile = { inject = "tile", region = { input = [0, 200] }, field = "gain", factor = 2 }
stuck = { inject = "value", field = "amp.gain", value = 7, force = true, at = "15ms", until = "45ms" }
"#,
        r#"
wait("41ms"); expect_eq(get("amp.input"), 100.0); expect_eq(get("amp.gain"), 7.0);
wait("5ms"); expect_eq(get("amp.input"), 5.0); expect_eq(get("amp.gain"), 20.0);
"#,
    );
}

#[test]
fn overlapping_additions_hold_a_model_until_the_last_ends() {
    let desk = desk(
        r#"
[stimuli]
first = { inject = "entity", action = "add", target = "crew3", at = "0.1s", until = "0.4s" }
second = { inject = "entity", action = "add", target = "crew3", at = "0.2s", until = "0.8s" }
"#,
    );
    assert_eq!(desk.run("run bench.toml --local --no-record --json").json()["values"]["crew3.count"], 70);
}

#[test]
fn what_comes_too_late_or_flips_no_bit_is_warned_of() {
    let desk = desk(
        r#"
[stimuli]
late = { inject = "value", field = "amp.gain", value = 2, at = "2s" }
past = { inject = "value", field = "wheel.torque", flip_bit = 9999, at = "0.5s" }
all = { inject = "message", fault = { kind = "parity", word = 0, terminal = 31 } }
some = { inject = "message", fault = { kind = "parity", word = 0, terminal = { uniform = [4, 6] } } }
"#,
    );
    let said = desk.run("run bench.toml --local --out run").succeeds().stderr;
    assert!(said.contains("late: never occurred") && said.contains("too short to have a bit 9999"), "{said}");
    assert!(!desk.text("run/log.jsonl").contains("flipped"));
}

#[test]
fn triggers_occur_as_often_as_they_say() {
    let desk = desk(
        r#"
[stimuli]
edges = { inject = "value", field = "crew1.count", offset = 1000, when = "tick.count % 10 >= 5", until = "0.5s" }
capped = { inject = "value", field = "crew2.count", offset = 1000, every = "10ms", times = 3 }
chance = { inject = "value", field = "amp.offset", offset = 1, mean_interval = "250us", probability = 0.25 }
spares = { inject = "entity", action = "add", kind = "signal.counter", at = "0.5s", every = "0.2s" }
off = { inject = "value", field = "tick.count", value = 0, at = "0.9s", enabled = false }
"#,
    );
    let values = &desk.run("run bench.toml --local --no-record --json").json()["values"];
    let counts =
        ["tick", "crew1", "crew2", "crew3", "crew4"].map(|model| values[format!("{model}.count")].as_i64());
    assert_eq!(counts, [100, 5100, 3100, 50, 30].map(Some));
    // Poisson with the mean 1000, and so the deviation 32.
    assert!((values["amp.offset"].as_f64().unwrap() - 1000.0).abs() < 130.0, "{values}");
}

#[test]
fn messages_are_lost_and_struck_only_within_their_windows() {
    passes(
        r#"
deaf = { inject = "message", from = "signal.counter", to = "amp", loss = 1, at = "15ms", until = "45ms" }
noise = { inject = "message", fault = { kind = "parity", word = 1 }, at = "25ms", until = "45ms" }
"#,
        r#"
wait("21ms"); expect_eq(get("bus.errors"), 0);
wait("24ms"); expect_eq(get("amp.input"), 2.0);
let errors = get("bus.errors");
expect(errors >= 2);
wait("50ms"); expect_eq(get("amp.input"), 10.0); expect_eq(get("bus.errors"), errors);
"#,
    );
}

#[test]
fn injected_stimuli_are_stored_and_replayed() {
    let desk = desk("");
    desk.write(
        "test.rhai",
        r#"
wait("105ms");
let empty = store();
inject(#{ inject: "value", field: "amp.gain", factor: #{ uniform: [2, 3.5] }, lasts: "0.1s" });
inject(#{ inject: "value", field: "amp.offset", offset: 1, every: "30ms", "until": "0.1s" });
expect(get("amp.gain") >= 20.0);
wait("50ms");
let mid = store();
restore(empty);
wait("0.2s");
expect_eq(get("amp.offset"), 0.0);
restore(mid);
wait("0.2s");
expect_eq(get("amp.gain"), 10.0); expect_eq(get("amp.offset"), 4.0);
"#,
    );
    let done = desk.run("test test.rhai --local --out runs");
    assert_eq!(done.status, Some(0), "{done:#?}");
    desk.run("run bench.toml --spawn --replay runs/test --out again").succeeds();
    assert_eq!(logged(&desk, "runs/test"), logged(&desk, "again"));
    assert_eq!(desk.text("runs/test/values.csv"), desk.text("again/values.csv"));
}

#[test]
fn what_matches_nothing_or_cannot_be_is_refused_with_its_line() {
    let line = BENCH.lines().count() + 2;
    for (keys, message) in [
        (r#"inject = "value", field = "amp.gian", value = 1"#, r#"the nearest is "amp.gain""#),
        (r#"inject = "value", target = "tik", field = "count", value = 1"#, r#"the nearest is "tick""#),
        (r#"inject = "value", target = ["tick", "amp"], field = "count", value = 1"#, "amp's fields"),
        (r#"inject = "value", field = "tick.count", value = 1.5"#, "an integer is needed"),
        (r#"inject = "value", field = "tick.count", flip_bit = { uniform = [0, 64] }"#, "from 0 to 63"),
        (r#"inject = "value", field = "tick.count", value = 1, loss = 1"#, "does not belong"),
        (r#"inject = "value", field = "tick.count", value = 1, pick = 2"#, "more than there are"),
        (r#"inject = "value", field = "tick.count", value = 1, at = "2s", until = "1s""#, "later than"),
        (r#"inject = "value", field = "tick.count", value = 1, every = "0s""#, "at least 1ns"),
        (r#"inject = "value", field = "tick.count", value = 1, when = "tick.count""#, "bad.when"),
        (r#"inject = "value", field = "tick.count", value = { gauss = 1 }"#, "unknown distribution"),
        (r#"inject = "tile", region = { x = [1, 2] }, field = "gain", factor = 2"#, "bad.region.x"),
        (r#"inject = "message", from = "amp", to = "tick", loss = 1"#, "no interrupt, event or connection"),
        (r#"inject = "message", loss = 1.5"#, "from 0 to 1"),
        (r#"inject = "message", fault = { kind = "parity" }"#, "bad.fault"),
        (r#"inject = "message", fault = { kind = "babble", terminal = 9 }"#, "no terminal at address 9"),
        (
            r#"inject = "message", fault = { kind = "babble", terminal = { uniform = [6, 9] } }"#,
            "no terminal at",
        ),
        (r#"inject = "message", loss = 1, at = { uniform = ["1s", "9s"] }, until = "2s""#, "give `lasts`"),
        (r#"inject = "entity", action = "add", target = "tick""#, "no spare"),
        (r#"inject = "entity", action = "remove", target = "bus""#, "only what is in [models]"),
        (r#"inject = "state", target = "wheel", state = "of""#, r#"the nearest is "off""#),
        (r#"inject = "state", target = "wheel", state = "reset", lasts = "1s""#, "cannot be undone"),
    ] {
        let done = desk(&format!("[stimuli]\nbad = {{ {keys} }}")).run("run bench.toml --local");
        done.fails(2, message).fails(2, &format!("bench.toml:{line}: stimuli.bad"));
    }
}
