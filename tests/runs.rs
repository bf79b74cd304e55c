//! `flatsat run`, `demo` and `new` on one machine.

use serde_json::{Value, json};

use crate::support::*;

const COUNTER: &str = "[models.tick]\nkind = \"signal.counter\"\nperiod = \"0.5s\"\n";

#[test]
fn a_run_ends_at_its_duration_and_reports_what_scripts_rely_on() {
    let desk = Desk::with_bench(COUNTER);
    let result = desk.run("run bench.toml --for 10.25s --no-record --json").json();
    assert_eq!(
        [&result["sim_s"], &result["events"], &result["bus_messages"]],
        [&json!(10.25), &json!(21), &json!(0)]
    );
    assert_eq!(result["values"], json!({"tick.count": 21}));
    assert!(result["wall_s"].as_f64().unwrap() > 0.0 && result.get("lateness_us").is_none());
    assert!(!desk.path("runs").exists());
}

#[test]
fn a_paced_run_reports_its_lateness() {
    let result =
        Desk::with_bench(COUNTER).run("run bench.toml --for 2s --speed 10 --no-record --json").json();
    let late = |key: &str| result["lateness_us"][key].as_f64().unwrap();
    assert!(
        result["wall_s"].as_f64().unwrap() >= 0.2 && late("p50") <= late("p99") && late("p99") <= late("max")
    );
}

#[test]
fn the_timeline_acts_before_the_models_of_its_instant() {
    let timeline = r#"
        [[timeline]]
        at = "1s"
        write = "tick.count"
        value = 100
        [[timeline]]
        at = "1.5s"
        emit = "eclipse"
        [[timeline]]
        on = "eclipse"
        call = "tick.reset"
        [[timeline]]
        at = "2s"
        stop = "enough"
        [record]
        fields = ["tick.*"]
    "#;
    let desk = Desk::with_bench(&format!("{COUNTER}{timeline}"));
    let result = desk.run("run bench.toml --out out --json").json();
    assert_eq!(result["reason"], "stopped by timeline: enough");
    assert_eq!(desk.text("out/values.csv"), "time_s,tick.count\n0,1\n0.5,2\n1,101\n1.5,1\n2,2\n");
    let log: Vec<Value> =
        desk.text("out/log.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(log[1], json!({"time_s": 1.5, "source": "timeline", "level": "event", "message": "eclipse"}));
    assert_eq!(log[3]["message"], "the reply is 101");
}

#[test]
fn the_time_keeper_follows_the_epoch_and_the_mission_start() {
    let desk = Desk::with_bench(
        "[bench]\nepoch = 2028-02-28T23:59:59Z\nmission_start = 2028-02-29\n\
         [models.clock]\nkind = \"signal.clock\"\nperiod = \"1d\"\nphase = \"0.25s\"\n",
    );
    let values = &desk.run("run bench.toml --for 2d --no-record --json").json()["values"];
    let expected = json!({"clock.simulation": 86400.25, "clock.mission": 86399.25, "clock.epoch": "2028-02-29T23:59:59.25Z"});
    assert_eq!(values, &expected);
}

#[test]
fn the_seed_alone_decides_a_models_random_stream() {
    let desk = Desk::new();
    let sensor = |more: &str| {
        desk.run(&format!("demo signals --local --no-record --json {more}")).json()["values"]["sensor.value"]
            .clone()
    };
    assert_eq!(
        sensor(""),
        sensor("--seed 1 --set models.extra.kind=signal.noise --set models.extra.period=1ms")
    );
    assert_ne!(sensor(""), sensor("--seed 2"));
}

#[test]
fn results_are_never_overwritten() {
    let desk = Desk::with_bench(COUNTER);
    desk.write("out/notes.txt", "mine");
    desk.run("run bench.toml --for 1s --out out").fails(2, "out: this folder already holds files");
    desk.run("new out --from busload").fails(2, "already holds files");
    let folders = [(); 2].map(|()| desk.run("demo signals --json").json()["out"].clone());
    assert_eq!(folders, ["runs/signals-1", "runs/signals-2"]);
}

#[test]
fn the_summary_says_what_was_tested() {
    let desk = Desk::with_bench(TWO_COUNTERS);
    desk.run("run bench.toml --for 1s --seed 7 --spawn --set models.far.phase=1ms --out out").succeeds();
    let summary: Value = serde_json::from_str(&desk.text("out/summary.json")).unwrap();
    let hash = |file: &str| {
        desk.spawn(std::process::Command::new("sha256sum").arg(file)).finish().stdout[..64].to_owned()
    };
    assert_eq!(summary["bench_sha256"], hash("bench.toml"));
    assert_eq!(summary["program_sha256"], hash(env!("CARGO_BIN_EXE_flatsat")));
    assert_eq!(summary["nodes"][0]["program_sha256"], summary["program_sha256"]);
    assert_eq!(
        [&summary["format"], &summary["seed"], &summary["set"]],
        [&json!(1), &json!(7), &json!(["models.far.phase=1ms"])]
    );
    assert_eq!(summary["units"][1], json!({"name": "far", "kind": "signal.counter", "node": "IO1"}));
}

#[test]
fn every_demo_runs_and_its_copy_gives_the_same_recording() {
    let desk = Desk::new();
    let list = desk.run("demo --list").succeeds().stdout;
    assert!(list.lines().count() >= 3);
    let is_one_run = |name: &&str| !["walk", "mci", "fdir"].contains(name);
    for name in list.lines().map(|line| line.split(' ').next().unwrap()).filter(is_one_run) {
        // That demo has no end, and its port may be taken.
        let options = if name == "wdb" { "--for 1s --speed max --set networks.lan.forward=[]" } else { "" };
        desk.run(&format!("demo {name} --out {name}-demo {options}")).succeeds();
        desk.run(&format!("new {name} --from {name}")).succeeds();
        desk.run(&format!("run {name}/bench.toml --local --out {name}-copy {options}")).succeeds();
        desk.assert_same_run(&format!("{name}-demo"), &format!("{name}-copy"));
    }
    desk.run("demo nothing").fails(2, "there are camera");
}

#[test]
fn busload_fills_the_bus_without_errors() {
    let desk = Desk::new();
    let messages = desk.run("demo busload --for 2s --out out --json").json()["bus_messages"].clone();
    let stats = desk.run("bus stats out/bus.c10 --json").json();
    assert_eq!([&stats["messages"], &stats["errors"]], [&messages, &json!(0)]);
    // 34 words of 20 µs each.
    assert!(messages.as_f64().unwrap() * 680e-6 >= 0.9 * 2.0);
}
