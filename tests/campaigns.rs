//! `flatsat verify`, and the demos that are campaigns.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

fn walk() -> Desk {
    let desk = Desk::new();
    desk.run("new . --from walk").succeeds();
    desk
}

fn extend(desk: &Desk, file: &str, text: &str) {
    desk.write(file, format!("{}\n{text}\n", desk.text(file)));
}

fn timeless(mut results: Value) -> Value {
    assert!(results["wall_s"].take().is_number());
    results
}

/// Gives a command to the shell, with `flatsat` on its path.
fn shell(desk: &Desk, command: &str) -> Done {
    let folder = std::path::Path::new(env!("CARGO_BIN_EXE_flatsat")).parent().unwrap();
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    desk.spawn(Command::new("sh").args(["-c", command]).env("PATH", path)).finish()
}

/// Requires that each failing run's command violates the property at the same time.
fn assert_replays(desk: &Desk, results: &Value) {
    let properties = results["properties"].as_array().unwrap();
    let failed: Vec<_> = properties.iter().filter(|property| !property["failing_run"].is_null()).collect();
    assert!(!failed.is_empty());
    for property in failed {
        let failing = &property["failing_run"];
        assert!(!failing["trace"][0]["points"].as_array().unwrap().is_empty(), "{failing}");
        let done = shell(desk, &format!("{} --json --no-record", failing["replay"].as_str().unwrap()));
        let run: Value = done.stdout.parse().unwrap_or_else(|_| panic!("{done:?}"));
        let again =
            run["properties"].as_array().unwrap().iter().find(|again| again["name"] == property["name"]);
        assert_eq!([&again.unwrap()["holds"], &again.unwrap()["at_s"]], [&json!(false), &failing["at_s"]]);
    }
}

#[test]
fn the_walk_gives_its_exact_probabilities_with_any_number_of_jobs() {
    let desk = walk();
    let results = timeless(desk.run("verify campaign.toml --jobs 1 --json").json());
    for (index, exact) in [243.0 / 275.0, 0.574_815_066_3].into_iter().enumerate() {
        let [low, high] = [0, 1].map(|end| results["properties"][index]["interval"][end].as_f64().unwrap());
        assert!(low < exact && exact < high && high - low < 0.1, "{exact} and {low}..{high}");
    }
    assert_eq!(results, timeless(desk.run("verify campaign.toml --jobs 5 --json").json()));
    assert_ne!(results["runs"], desk.run("verify campaign.toml --seed 2 --json").json()["runs"]);
}

#[test]
fn variants_and_sweeps_multiply_and_their_failing_runs_replay() {
    let desk = walk();
    let variants = r#"
        [campaign.variants.plain]
        [campaign.variants."it's short"]
        bench.duration = "21 s"
        [campaign.sweep]
        "models.walk.up" = [0.0, 0.6]"#;
    extend(&desk, "campaign.toml", variants);
    desk.write("my campaign.toml", desk.read("campaign.toml"));
    let results = shell(&desk, "flatsat verify 'my campaign.toml' --json --set campaign.delta=0.05").json();
    let names: Vec<_> = results["variants"].as_array().unwrap().iter().map(|v| v["name"].clone()).collect();
    assert_eq!(json!([names.len(), names[3]]), json!([4, "it's short, models.walk.up=0.6"]));
    assert_eq!(results["properties"][0]["estimate"].as_f64(), Some(0.0));
    assert_replays(&desk, &results);
}

#[test]
fn a_required_probability_sets_the_exit_status() {
    let desk = walk();
    let require =
        |more: &str| desk.run(&format!("verify campaign.toml --set properties.0.probability={more}"));
    require("0.8").succeeds();
    require("0.95").fails(1, "the required probability is not met for reaches_top");
    require("0.88 --set campaign.max_runs=50").fails(3, "undecided");
}

#[test]
fn an_interrupted_or_killed_campaign_resumes_to_the_same_result() {
    let desk = walk();
    let command = |out: &str| format!("verify campaign.toml --json --out {out} --set campaign.delta=0.002");
    let whole = timeless(desk.run(&command("whole")).json());

    // A journal that ends anywhere, as kill -9 leaves it.
    let journal = desk.read("whole/journal.jsonl");
    for length in [0, 20, journal.len() / 2, journal.len() - 1, journal.len()] {
        desk.write("cut/journal.jsonl", &journal[..length]);
        assert_eq!(whole, timeless(desk.run(&command("cut")).json()), "cut at {length}");
        assert_eq!(whole, timeless(desk.run(&command("cut")).json()), "again after {length}");
    }
    desk.run(&format!("{} --seed 9", command("cut"))).fails(2, "the seed was 1, and is now 9");
    desk.run(&format!("{} --set models.walk.up=0.5", command("cut"))).fails(2, "up was 0.6, and is now 0.5");
    desk.run(&format!("{} --set properties.1.within=9s", command("cut"))).fails(2, "properties.1.within was");
    desk.run("verify campaign.toml --out cut").fails(2, "campaign.delta was 0.002");
    extend(&desk, "cut/journal.jsonl", "{}");
    desk.run(&command("cut")).fails(2, "the journal is damaged");

    let endless =
        "verify campaign.toml --out long --set campaign.delta=1e-8 --set campaign.max_runs=1000000000000";
    let mut first = desk.start(endless);
    first.word_after("verifying into");
    desk.run(endless).fails(2, "a campaign is running in this folder");
    wait_until("a run is in the journal", || desk.text("long/journal.jsonl").matches('\n').count() > 1);
    first.signal("INT");
    first.finish().fails(3, "To resume, give the same command with --out long");
    assert!(desk.start(endless).word_after("resuming long after ").parse::<u64>().unwrap() > 0);
}

#[test]
fn a_campaign_goes_on_under_another_cap() {
    let desk = walk();
    let file = desk.text("campaign.toml");
    for cap in [30, 200, 50, 400] {
        let keys = format!("[campaign]\nmax_runs = {cap}\nsweep.models.walk.up = [0.5, 0.6]");
        desk.write("campaign.toml", file.replace("[campaign]", &keys));
        let resumed = timeless(desk.run("verify campaign.toml --json --out out").json());
        assert_eq!(resumed["runs"], 2 * cap);
        assert_eq!(resumed, timeless(desk.run("verify campaign.toml --json").json()));
    }
}

#[test]
fn a_stimulus_that_never_takes_effect_leaves_the_campaign_undecided() {
    let late = "[stimuli.late]\ninject = 'value'\nfield = 'near.count'\nvalue = 2\nat = '20s'\n";
    let desk = Desk::with_bench(&format!("{TWO_COUNTERS}{COUNTS}{late}"));
    let command = "verify bench.toml --set bench.duration=1s --set campaign.max_runs=5";
    // The second time, all comes from the journal.
    for _ in 0..2 {
        desk.run(&format!("{command} --out out")).fails(3, "the stimulus late took effect in no run");
        let results: Value = desk.text("out/report.json").parse().unwrap();
        assert_eq!(results["variants"][0]["idle_stimuli"], json!(["late"]));
        assert!(desk.text("out/report.html").contains("took effect in no run: late."));
    }
    desk.run(&format!("{command} --set stimuli.late.at=500ms")).succeeds();
}

#[test]
fn bad_input_is_refused_before_the_first_run() {
    let desk = walk();
    for (set, message) in [
        ("campaign.alpha=0.7", "campaign.alpha: alpha must be"),
        ("campaign.detla=0.1", "the nearest is \"delta\""),
        ("campaign.sweep.models.walk.up=[0.5,7.0]", "variant \"models.walk.up=7.0\""),
        ("campaign.sweep.models.walk.up=[]", "needs a list of values"),
        ("campaign.variants.other.bench.seed=3", "bench.seed is the same for all variants"),
        ("properties.0.p=walk.positon>0", "walk.positon"),
    ] {
        desk.run(&format!("verify campaign.toml --set {set}")).fails(2, message);
    }
    desk.run("verify bench.toml").fails(2, "there is nothing to verify");
    desk.run("verify campaign.toml --out .").fails(2, "already holds files");
    desk.write("endless.toml", format!("{TWO_COUNTERS}{COUNTS}"));
    desk.run("verify endless.toml").fails(2, "a campaign needs a duration");
    assert!(!desk.path("runs").exists());
}

const COUNTS: &str = "[[properties]]\nname = 'counts'\npattern = 'absence'\np = 'far.count == 3000'\n";

#[test]
fn a_long_trace_is_kept_around_its_violation_and_a_stuck_run_is_named() {
    let never = "[[properties]]\nname = 'open'\npattern = 'absence'\np = 'near.count < 0'";
    let desk = Desk::with_bench(&format!("{TWO_COUNTERS}{COUNTS}{never}"));
    let results =
        desk.run("verify bench.toml --json --set bench.duration=60s --set campaign.max_runs=3").json();
    let failing = &results["properties"][0]["failing_run"];
    let points = failing["trace"][0]["points"].as_array().unwrap();
    assert_eq!(json!([failing["abridged"], points.len(), points[749]]), json!([true, 1000, [29.99, 3000]]));

    desk.run("verify bench.toml --set bench.duration=30000d --set campaign.run_limit=100ms")
        .fails(1, "flatsat run bench.toml --seed ");
}

#[test]
fn real_hardware_needs_arming_and_a_reset_and_is_not_replayable() {
    let desk = Desk::new();
    desk.run("new . --from mixed").succeeds();
    extend(&desk, "bench.toml", "[[properties]]\nname = 'simulated'\npattern = 'absence'\np = 'io.real'");
    desk.run("verify bench.toml --arm").fails(2, "campaign.reset: wheel is real hardware");
    extend(&desk, "bench.toml", "[campaign]\nmax_runs = 2\nreset = ['sh', '-c', 'echo reset >> resets']");
    desk.run("verify bench.toml").fails(2, "needs --arm");
    desk.run("verify bench.toml --arm --jobs 2").fails(2, "runs one job");
    desk.run("verify bench.toml --arm --set campaign.reset=['false']").fails(1, "the reset, false, ended");

    // The board is simulated. On a loaded machine a paced run may still crash, so the status is left open.
    let done = desk.run("verify bench.toml --arm --spawn --json --out out --set bench.duration=50ms");
    let results: Value = done.stdout.parse().unwrap_or_else(|_| panic!("{done:?}"));
    assert_eq!(json!([results["runs"], results["replayable"]]), json!([2, false]));
    assert_eq!(desk.text("resets"), "reset\nreset\n");
    assert!(desk.path("out/runs/variant0-run1-try1/bus.c10").exists());
}

#[test]
fn the_demos_leave_a_report_and_the_files_to_replay_from() {
    for name in ["walk", "mci", "fdir"] {
        let desk = Desk::new();
        desk.run(&format!("demo {name} --out out --set campaign.alpha=2")).fails(2, "alpha");
        let done = desk.run(&format!("demo {name} --out out --set campaign.max_runs=20"));
        assert!(done.stdout.contains("out/report.html") && !done.stderr.contains("warning"), "{done:?}");
        let results: Value = desk.text("out/report.json").parse().unwrap();
        assert_eq!(results["crashes"], json!([]));
        assert_replays(&desk, &results);
    }
}
