use serde_json::{Value, json};

use crate::results::{AppliedStimulus, Crash, FailingRun, PropertyResult, Results, Series, Variant};
use crate::statistics::{Parameters, Sweep, Verdict};

/// A campaign of one property that holds in three runs of four, with `text` wherever users choose the words.
fn results(text: &str, required: Option<f64>) -> Results {
    let mut sweep = Sweep::new(Parameters::default(), required).unwrap();
    while !sweep.is_done() {
        sweep.record(if sweep.counts().runs() % 4 == 3 {
            Some(crate::Mark::Violated)
        } else {
            Some(crate::Mark::Held)
        });
    }
    let series = |values: [Value; 3]| Series {
        field: text.into(),
        points: [0.0, 0.5, 1.0].into_iter().zip(values).collect(),
    };
    let failing_run = Some(FailingRun {
        run: 3,
        seed: u64::MAX,
        at_s: Some(1.5),
        end_s: 2.0,
        replay: Some(format!("flatsat run {text}")),
        trace: vec![
            series([json!(f64::MIN), json!(f64::NAN), json!(f64::MAX)]),
            series([json!(7), json!(7), json!(7)]),
            series([json!(text), json!([1, 2]), json!("")]),
        ],
        stimuli: vec![AppliedStimulus { at_s: 0.5, text: text.into() }],
        abridged: false,
    });
    let runs = sweep.counts().runs();
    Results {
        complete: true,
        runs,
        variants: vec![Variant {
            name: text.into(),
            overrides: vec![text.into()],
            runs,
            ..Variant::default()
        }],
        properties: vec![PropertyResult { failing_run, ..PropertyResult::new(text, text, text, &sweep) }],
        ..Results::new(text, 1, Parameters::default())
    }
}

fn with_crash(mut results: Results, message: &str) -> Results {
    results.variants[0].crashed = 1;
    results.crashes.push(Crash { seed: 4711, message: message.into(), ..Crash::default() });
    results
}

#[test]
fn only_a_finished_campaign_without_crashes_passes() {
    assert_eq!(results("a", None).verdict(), Verdict::True);
    assert_eq!(results("a", Some(0.7)).verdict(), Verdict::True);
    assert_eq!(results("a", Some(0.8)).verdict(), Verdict::False);
    assert_eq!(Results { complete: false, ..results("a", Some(0.7)) }.verdict(), Verdict::Undecided);
    assert_eq!(with_crash(results("a", Some(0.7)), "").verdict(), Verdict::False);
}

#[test]
fn json_has_the_documented_keys_and_reads_back() {
    let results = results("a", Some(0.7));
    let json = serde_json::to_value(&results).unwrap();
    assert!(json["format"] == 1 && json["runs"] == results.runs && json["wall_s"].is_number());
    let property = &json["properties"][0];
    assert!(
        property["name"] == "a" && property["estimate"].is_number() && property["interval"][1].is_number()
    );
    assert_eq!(
        property["table"][0],
        json!({"theta": 0.01, "samples": 1, "true_samples": 1, "verdict": "true"})
    );
    assert_eq!(serde_json::from_value::<Results>(json).unwrap(), results);
}

#[test]
fn csv_has_a_row_for_each_threshold_and_no_formula() {
    let csv = String::from_utf8(super::csv(&results("=1,2;+3", None)).unwrap()).unwrap();
    assert_eq!(csv.lines().count(), 101);
    assert!(csv.lines().nth(1).unwrap().starts_with(r#""'=1,2;'+3","'=1,2;'+3",0.01,1,1,true,0.7"#), "{csv}");
}

#[test]
fn the_page_keeps_text_as_text_and_plots_any_value() {
    let text = "\"></svg><script>";
    let page = super::html(&with_crash(results(text, Some(0.8)), text));
    assert!(page.contains("flatsat run &quot;&gt;&lt;/svg&gt;&lt;script&gt;"));
    for unwanted in ["<script", "NaN", " inf", "http:", "https:"] {
        assert!(!page.contains(unwanted), "{unwanted}");
    }
}

#[test]
fn text_and_page_both_tell_what_went_wrong() {
    let results = Results { replayable: false, ..with_crash(results("a", Some(0.8)), "bus error") };
    for report in [results.to_string(), super::html(&results)] {
        let violation = "Run 3, with seed 18446744073709551615, violated it at 1.5 s.";
        let parts = ["Failed.", "1 not met", "true for 0.01 to 0.7", "4711", "bus error", "Not replayable"];
        for part in parts.into_iter().chain([violation, "flatsat run a"]) {
            assert!(report.contains(part), "{part}");
        }
    }
}

#[test]
fn a_campaign_without_runs_has_a_report() {
    let mut results = Results::new("a", 1, Parameters::default());
    results.properties.push(PropertyResult::new(
        "a",
        "a",
        "",
        &Sweep::new(results.parameters, None).unwrap(),
    ));
    let page = super::html(&results);
    assert!(page.contains("undecided for 0.01 to 1.00") && page.contains("has not finished"));
    assert!(!page.contains("NaN"));
}
