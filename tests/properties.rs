//! Properties in `flatsat run` and `flatsat check`.

use serde_json::{Value, json};

use crate::support::{Desk, Done};

/// `count` is 1 at 0 s, 2 at 1 s, and so on.
const COUNTER: &str = r#"[record]
fields = ["tick.count"]

[models.tick]
kind = "signal.counter"
period = "1s"
"#;

fn property(name: &str, pattern: &str, keys: &str) -> String {
    format!("[[properties]]\nname = '{name}'\npattern = '{pattern}'\n{}\n", keys.replace("; ", "\n"))
}

fn four_outcomes() -> String {
    [
        property("rises", "existence", "p = 'tick.count == 3'"),
        property("late", "bounded_response", "p = 'tick.count == 2'; q = 'tick.count == 5'; within = '2.5s'"),
        property("idle", "response", "p = 'tick.count < 0'; q = 'false'"),
        property("open", "deadline", "p = 'false'; within = '3s'; after = 'tick.count == 5'"),
    ]
    .concat()
}

fn violated(done: Done) -> Value {
    serde_json::from_str(&done.fails(1, "violated: ").stdout).unwrap()
}

#[test]
fn a_run_and_the_check_of_its_recording_give_the_same_verdicts() {
    let desk = Desk::with_bench(COUNTER);
    desk.write("campaign.toml", format!("[campaign]\nbench = 'bench.toml'\n{}", four_outcomes()));
    desk.write("only.toml", four_outcomes());
    let expected = json!([
        {"name": "rises", "holds": true, "vacuous": false, "cut_short": false},
        {"name": "late", "holds": false, "vacuous": false, "cut_short": false, "at_s": 3.5},
        {"name": "idle", "holds": true, "vacuous": true, "cut_short": false},
        {"name": "open", "holds": true, "vacuous": false, "cut_short": true},
    ]);
    assert_eq!(violated(desk.run("run campaign.toml --for 6s --out a --json"))["properties"], expected);
    assert_eq!(
        serde_json::from_slice::<Value>(&desk.read("a/summary.json")).unwrap()["properties"],
        expected
    );
    for file in ["campaign.toml", "only.toml"] {
        let checked = violated(desk.run(&format!("check a/values.csv --properties {file} --json")));
        assert_eq!(checked["properties"], expected);
    }
    let shown = desk.run("check a/values.csv --properties only.toml").fails(1, "violated: late").stdout;
    assert!(
        shown.contains("late is VIOLATED at 3.5s. In the whole run, whenever `tick.count == 2`"),
        "{shown}"
    );
}

#[test]
fn a_run_without_a_duration_stops_when_all_is_decided() {
    let stuck = "p = 'tick.count < 3'";
    for (pattern, keys, holds, end) in [
        ("existence", "p = 'tick.count == 4'", true, 3.0),
        ("absence", "p = 'tick.count == 9'; before = 'tick.count == 3'", true, 2.0),
        ("deadline", "p = 'false'; within = '1.25s'; after = 'tick.count == 2'", false, 2.25),
        ("max_duration", &format!("{stuck}; lasts = '1.5s'"), false, 1.500000001),
        ("stabilization", &format!("{stuck}; within = '2.5s'"), false, 2.5),
        ("transient_share", &format!("{stuck}; from = '1s'; to = '5s'; at_least = 0.2"), true, 1.8),
        ("transient_share", &format!("{stuck}; from = '1s'; to = '5s'; at_least = 0.9"), false, 2.400000001),
    ] {
        let desk = Desk::with_bench(&[COUNTER, &property("it", pattern, keys)].concat());
        let done = desk.run("run bench.toml --no-record --json");
        let result = if holds { done.json() } else { violated(done) };
        assert_eq!(
            (&result["ending"], result["sim_s"].as_f64()),
            (&json!("stopped"), Some(end)),
            "{pattern}"
        );
    }
}

#[test]
fn bounds_pass_on_a_bench_with_no_event_left() {
    let bench = [
        "[models.amp]\nkind = 'signal.gain'\ngain = 1\n[[timeline]]\nat = '1s'\nwrite = 'amp.input'\nvalue = 2\n",
        &property("soon", "bounded_response", "p = 'amp.output > 1'; q = 'false'; within = '1h'"),
        &property("in_a_day", "deadline", "p = 'amp.output > 2'; within = '1d'"),
    ];
    let result = violated(Desk::with_bench(&bench.concat()).run("run bench.toml --no-record --json"));
    assert_eq!([0, 1].map(|it| result["properties"][it]["at_s"].as_f64()), [Some(3601.0), Some(86400.0)]);
}

#[test]
fn an_interrupted_run_leaves_open_what_it_has_not_reached() {
    let bench = [COUNTER, &property("someday", "existence", "p = 'tick.count < 0'")].concat();
    let desk = Desk::with_bench(&bench);
    let mut run = desk.start("run bench.toml --speed 1 --no-record --json");
    run.word_after("until all properties are decided");
    run.signal("INT");
    let result: Value =
        serde_json::from_str(&run.finish().fails(3, "before it had decided someday").stdout).unwrap();
    assert_eq!((&result["ending"], &result["properties"][0]["holds"]), (&json!("interrupted"), &Value::Null));
}

#[test]
fn monitors_go_on_from_a_stored_state_unless_the_properties_differ() {
    let late = property("late", "bounded_response", "p = 'tick.count == 2'; q = 'false'; within = '2s'");
    let desk = Desk::with_bench(&[COUNTER, &late].concat());
    desk.run("run bench.toml --no-record --for 2.5s --store half.state").succeeds();
    let resume = "run bench.toml --no-record --for 6s --restore half.state --json";
    let same = violated(desk.run(resume));
    assert_eq!((&same["properties"][0]["at_s"], &same["judged_from_s"]), (&json!(3.0), &Value::Null));

    desk.write("bench.toml", [COUNTER, &property("soon", "deadline", "p = 'false'; within = '1s'")].concat());
    let other = violated(desk.run(resume));
    assert_eq!((&other["properties"][0]["at_s"], &other["judged_from_s"]), (&json!(3.5), &json!(2.5)));
}

#[test]
fn a_bad_property_is_refused_with_its_line() {
    let twice = property("it", "absence", "p = 'true'").repeat(2);
    let desk = Desk::new();
    desk.write("trace.csv", "t,tick.count\n0,1\n");
    for (text, line, cause) in [
        (property("it", "absense", "p = 'true'"), 9, "the nearest is \"absence\""),
        (property("it", "absence", "p = 'tick.cont > 1'"), 10, "the nearest is"),
        (property("it", "absence", "p = 'tick.count + 1'"), 10, "not true or false"),
        (property("it", "deadline", "p = 'true'; witin = '1s'"), 11, "the nearest is \"within\""),
        (property("it", "deadline", "p = 'true'"), 7, "the key \"within\" is missing"),
        (property("it", "absence", "p = 'true'; q = 'true'"), 11, "absence takes p"),
        (property("it", "absence", "p = 'true'; until = 'true'"), 11, "needs `after`"),
        (property("it", "absence", "p = 'true'; probability = 90"), 11, "from 0 to 1"),
        (
            property("it", "transient_share", "p = 'true'; from = '2s'; to = '1s'; at_least = 1"),
            12,
            "later than",
        ),
        (twice, 12, "another property is called \"it\""),
    ] {
        desk.write("bench.toml", [COUNTER, &text].concat());
        for command in ["run bench.toml --for 5s --no-record", "check trace.csv --properties bench.toml"] {
            desk.run(command).fails(2, cause).fails(2, &format!("bench.toml:{line}:"));
        }
    }
    desk.write("bench.toml", [COUNTER, &property("it", "deadline", "p = 'true'; within = '6s'")].concat());
    desk.run("run bench.toml --for 5s --no-record").fails(2, "6s is longer than the whole run of 5s");
    desk.write("trace.csv", "t,tick.count\n1,1\n0.5,2\n");
    desk.run("check trace.csv --properties bench.toml").fails(2, "trace.csv:3: time goes back");
    desk.run("run bench.toml --for 5s --no-record --store half.state").succeeds();
    for (header, cause) in
        [("Time (ms),tick.count", "names another unit"), ("tick.count,time", "put \"time\" first")]
    {
        desk.write("trace.csv", format!("{header}\n1,1\n"));
        desk.run("check trace.csv --properties bench.toml").fails(2, cause);
    }
    desk.write("bench.toml", COUNTER);
    desk.run("check trace.csv --properties bench.toml").fails(2, "there is none");
}

#[test]
fn a_violated_property_fails_a_script() {
    let desk = Desk::with_bench(&format!("{COUNTER}{}", property("low", "absence", "p = 'tick.count == 3'")));
    desk.write("short.rhai", "wait(\"2s\"); expect_eq(get(\"tick.count\"), 2);");
    desk.write("long.rhai", "wait(\"3s\"); expect_eq(get(\"tick.count\"), 3);");
    desk.run("test short.rhai").succeeds();
    let failed = desk.run("test long.rhai").fails(1, "");
    assert!(failed.stdout.contains("violated: low"), "{}", failed.stdout);
}
