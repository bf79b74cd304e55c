//! Campaigns whose benches load models, so that each run has a process to itself.

use std::process::Command;

use serde_json::Value;

use crate::support::*;

const RUNS: u64 = 12;
const CAMPAIGN: &str = r#"
[campaign]
max_runs = 12

[bench]
duration = "1s"
seed = 1

[models.gambler]
kind = "plugin"
library = "gambler.so"
deed = "nothing"

[[properties]]
name = "starts_afresh"
pattern = "universality"
p = "gambler.draws == 1"

[[properties]]
name = "is_lucky"
pattern = "universality"
p = "gambler.drawn < 0.75"
"#;

fn casino() -> Desk {
    let desk = Desk::new();
    desk.run("new . --from model-c").succeeds();
    desk.write("gambler.c", include_str!("plugins/gambler.c"));
    desk.write("campaign.toml", CAMPAIGN);
    let compile = ["-std=c11", "-shared", "-fPIC", "-o", "gambler.so", "gambler.c"];
    desk.spawn(Command::new("cc").args(compile)).finish().succeeds();
    desk
}

fn is_running(id: &str) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{id}/status"));
    status.is_ok_and(|status| !status.contains("(zombie)"))
}

#[test]
fn global_state_does_not_reach_the_next_run() {
    let desk = casino();
    let [one, three] =
        [1, 3].map(|jobs| desk.run(&format!("verify campaign.toml --json --jobs {jobs}")).json());
    assert_eq!(one["properties"], three["properties"]);
    assert_eq!(one["runs"], RUNS);
    assert_eq!(one["properties"][0]["estimate"], 1.0);
    assert!(one["properties"][1]["failing_run"]["at_s"].is_number(), "{one}");
}

#[test]
fn a_run_that_ends_badly_is_reported_and_the_others_go_on() {
    let desk = casino();
    let calm = desk.run("verify campaign.toml --json").json();
    let lucky = &calm["properties"][1];
    let unlucky = (RUNS as f64 * (1.0 - lucky["estimate"].as_f64().unwrap())).round() as usize;
    assert!((1..RUNS as usize).contains(&unlucky));
    for (deed, cause) in [
        ("abort", "SIGABRT"),
        ("exit", "it ended the process"),
        ("vanish", "exit status: 0, after saying: bad luck"),
        ("kill", "SIGKILL"),
        ("hang --jobs 6 --set campaign.run_limit=3s", "stuck"),
    ] {
        let done = desk.run(&format!("verify campaign.toml --json --set models.gambler.deed={deed}"));
        let results: Value = done.fails(1, cause).stdout.parse().unwrap();
        let crashes = results["crashes"].as_array().unwrap();
        assert_eq!((results["runs"].as_u64(), crashes.len()), (Some(RUNS), unlucky), "{deed}");
        assert_eq!(crashes[0]["seed"], lucky["failing_run"]["seed"]);
        assert!(crashes.iter().all(|crash| crash["message"].as_str().unwrap().contains(cause)));
    }
    assert!(!desk.text("stuck").lines().any(is_running));
}

#[test]
fn a_model_that_spoils_its_building_does_not_take_the_campaign_with_it() {
    let desk = casino();
    let verify = |deed| desk.run(&format!("verify campaign.toml --set models.gambler.deed={deed}"));
    verify("vanish_early").fails(2, "kept the bench from being built: its process ended with exit status: 0");
    verify("hang_early --set campaign.run_limit=1ms").fails(2, "from being built: it was stuck");
    verify("5").fails(2, "--set models.gambler.deed: text is needed here");
}

#[test]
fn a_stuck_worker_ends_with_the_campaign() {
    for (signal, status) in [("KILL", None), ("INT", Some(3))] {
        let desk = casino();
        let verify = desk.start("verify campaign.toml --jobs 1 --set models.gambler.deed=hang");
        wait_until("a run is stuck", || desk.path("stuck").exists() && desk.text("stuck").ends_with('\n'));
        let worker = desk.text("stuck");
        assert!(is_running(worker.trim()));
        verify.signal(signal);
        let done = verify.finish();
        assert!(done.status == status && !done.stderr.contains("crashed"), "{done:?}");
        wait_until("the worker ends", || !is_running(worker.trim()));
    }
}

#[test]
fn a_test_with_a_stuck_model_still_reports_every_script() {
    let desk = casino();
    desk.write("t/a.rhai", "expect(true);");
    desk.write("t/b.rhai", "wait(\"100s\"); expect(true);");
    desk.write("t/c.rhai", "expect(true);");
    let options = "--for 200s --timeout 1s --set models.gambler.deed=hang --junit r.xml --json";
    let done = desk.run(&format!("test t --bench campaign.toml {options}")).fails(1, "scripts did not pass");
    let scripts = &done.stdout.lines().last().unwrap().parse::<Value>().unwrap()["scripts"];
    assert_eq!(scripts[2]["cause"], "not run: an earlier script hung");
    let report = desk.text("r.xml");
    assert!(report.contains("t/a.rhai") && report.contains("a model does not return"), "{report}");
}

#[test]
fn the_walk_agrees_with_its_exact_probabilities() {
    let desk = Desk::new();
    desk.run("new . --from walk").succeeds();
    let results = desk.run("verify campaign.toml --json --set campaign.alpha=0.001").json();
    for (index, exact) in [243.0 / 275.0, 0.574_815_066_3].into_iter().enumerate() {
        let [low, high] = [0, 1].map(|end| results["properties"][index]["interval"][end].as_f64().unwrap());
        assert!(low < exact && exact < high && high - low < 0.08, "{exact} against {low} to {high}");
    }
    desk.run("verify campaign.toml --set models.walk.up=1.5").fails(2, "1.5 is not from 0 to 1");
}
