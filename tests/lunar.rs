//! The demo `lunar`, and `flatsat opm run`.

use serde_json::{Value, json};

use crate::support::*;

fn lunar() -> Desk {
    let desk = Desk::new();
    desk.run("new . --from lunar").succeeds();
    desk
}

fn assert_same(desk: &Desk, one: &str, other: &str) {
    for file in ["values.csv", "log.jsonl"] {
        assert_eq!(desk.text(&format!("{one}/{file}")), desk.text(&format!("{other}/{file}")));
    }
}

#[test]
fn the_demo_delivers_on_three_nodes_as_it_does_locally() {
    let desk = Desk::new();
    let result = desk.run("demo lunar --out far --json").json();
    assert_eq!(result["nodes"].as_array().unwrap().len(), 3);
    assert_eq!(result["values"]["vehicle.Vehicle_Hold"], "delivered");
    assert!(desk.run("demo lunar --local --out near").succeeds().stderr.contains("flatsat verify"));
    assert_same(&desk, "far", "near");
}

#[test]
fn lost_messages_are_retried_on_nodes_as_they_are_locally() {
    let desk = lunar();
    for placement in ["spawn", "local"] {
        let arguments = format!("--set stimuli.uplink.loss=0.7 --seed 1 --{placement} --out {placement}");
        let done = desk.run(&format!("run campaign.toml {arguments} --json"));
        let result: Value = done.stdout.parse().unwrap_or_else(|_| panic!("{done:?}"));
        assert!(result["values"]["shuttle.Retrying.fired"].as_i64() > Some(0), "{result}");
    }
    assert_same(&desk, "spawn", "local");
}

#[test]
fn the_campaign_finds_the_odds_of_four_lossy_hops() {
    let results = lunar().run("verify campaign.toml --json").json();
    let interval = |name: &str, variant: &str| {
        let mut properties = results["properties"].as_array().unwrap().iter();
        let found = properties.find(|it| it["name"] == name && it["variant"] == variant).unwrap();
        found["interval"][0].as_f64().unwrap()..=found["interval"][1].as_f64().unwrap()
    };
    assert!(interval("cargo_arrives", "no_retry").contains(&0.9f64.powi(4)));
    assert!(interval("first_call_is_answered", "poor_radio").contains(&0.7f64.powi(4)));
    assert!(*interval("cargo_arrives", "nominal").start() > 0.9);
}

#[test]
fn a_stuck_model_says_what_it_waits_for() {
    let desk = Desk::new();
    desk.write(
        "door.opl",
        "Door can be shut or open.\nVisiting zooms into Knocking and Entering.\nEntering requires open Door.",
    );
    let printed = desk.run("opm run door.opl --json").fails(3, "the model is stuck").stdout;
    let result: serde_json::Value = serde_json::from_str(&printed).unwrap();
    assert_eq!((&result["ending"], &result["firings"]), (&json!("idle"), &json!(2)));
    assert_eq!(result["waiting"], json!(["Entering: until Door is open"]));
    assert_eq!(result["cannot_start"], json!(["Entering: it never happens that Door is open"]));
    assert_eq!(result["unreached"], json!(["Door: open (nothing can lead there)"]));
    assert!(desk.run("opm run door.opl").fails(3, "").stdout.contains("the model is stuck"));
}

#[test]
fn an_endless_model_is_stopped_and_a_missing_one_refused() {
    let desk = Desk::new();
    desk.write("spin.opl", "Spinning invokes itself.");
    assert_eq!(desk.run("opm run spin.opl --for 10s --json").json()["firings"], 10);
    assert_eq!(desk.run("opm run spin.opl --json").json()["firings"], 1_000_000);
    desk.run("opm run spin.opl --step 0s").fails(1, "loop of Spinning");
    desk.run("opm run none.opl").fails(2, "none.opl");
}

#[test]
fn a_delayed_message_between_parts_arrives_late() {
    let desk = Desk::new();
    desk.write(
        "m.opl",
        "Main zooms into Asking and Answering, in that sequence.\nGround handles Asking.\nAsking invokes Answering.\n\
        Asking lasts 1 second.\nAnswering lasts 2 seconds.\nMain yields Report.",
    );
    desk.write(
        "bench.toml",
        "[models.ground]\nkind = 'opm'\nfile = 'm.opl'\nplays = ['Ground']\n\
        [models.rest]\nkind = 'opm'\nfile = 'm.opl'\nplays_all_but = ['Ground']\n\
        [stimuli.slow]\ninject = 'message'\nfrom = 'ground'\ndelay = '5s'\n",
    );
    let seen = ["5500ms", "7500ms", "8500ms"].map(|time| {
        let result = desk.run(&format!("run bench.toml --for {time} --out {time} --json")).json();
        json!([result["values"]["rest.Answering.fired"], result["values"]["rest.Report"]])
    });
    assert_eq!(json!(seen), json!([[0, false], [1, false], [1, true]]));
}
