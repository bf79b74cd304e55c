//! The campaigns of the demos `fdir` and `obsw`.

use serde_json::{Value, json};

use crate::support::*;

/// A short campaign, in which no run may crash.
fn verify(demo: &str, runs: u32) -> Value {
    let desk = Desk::new();
    desk.run(&format!("new . --from {demo}")).succeeds();
    let done = desk.run(&format!("verify campaign.toml --set campaign.max_runs={runs} --json"));
    let results: Value = done.stdout.parse().unwrap_or_else(|_| panic!("{done:?}"));
    assert_eq!((done.status, &results["crashes"]), (Some(0), &json!([])), "{}", done.stderr);
    results
}

fn interval(results: &Value, name: &str, variant: Option<&str>) -> [f64; 2] {
    let mut properties = results["properties"].as_array().unwrap().iter();
    let found = properties.find(|property| {
        property["name"] == name && variant.is_none_or(|variant| property["variant"] == variant)
    });
    [0, 1].map(|end| found.unwrap()["interval"][end].as_f64().unwrap())
}

#[test]
fn retries_and_switch_over_each_make_a_difference() {
    let results = verify("fdir", 500);
    for (name, worse) in [("pictures_arrive", "no_retries"), ("few_frames_overrun", "no_switch_over")] {
        let [nominal, worse] = ["nominal", worse].map(|variant| interval(&results, name, Some(variant)));
        assert!(worse[1] < nominal[0], "{name}: {worse:?} and {nominal:?}");
    }
    // Without retries, a cut is nearly always fatal, and half the runs have one.
    let [low, high] = interval(&results, "pictures_arrive", Some("no_retries"));
    assert!(low < 0.5 && 0.5 < high, "{low}..{high}");
}

#[test]
fn a_processor_that_bit_flips_halt_violates_a_property() {
    let results = verify("obsw", 100);
    for name in ["pictures_arrive", "never_halts"] {
        let [low, high] = interval(&results, name, None);
        assert!(0.1 < low && high < 0.99, "{name}: {low}..{high}");
    }
}
