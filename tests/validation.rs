//! `flatsat bus validate`, against terminals in every place, and against wrong ones.

use std::process::Command;

use serde_json::Value;

use crate::support::*;

const UNIT: &str = r#"
[models.unit]
kind = "mil1553.terminal"
address = 5
subaddresses = [
    { number = 1, direction = "receive" },
    { number = 2, direction = "transmit" },
    { number = 30, direction = "wrap_around" },
]
"#;
const BOARD: &str = "[models.io]\nkind = 'board'\nat = 'IO1'\n";
const VALIDATE: &str = "bus validate bench.toml --terminal 5 --json";

fn counts(report: &Value) -> [u64; 3] {
    ["passed", "failed", "not_run"].map(|key| report[key].as_u64().unwrap())
}

fn paragraphs(report: &Value) -> impl Iterator<Item = &Value> {
    report["paragraphs"].as_array().unwrap().iter()
}

/// The numbers of the selected paragraphs that have this result.
fn numbers<'a>(report: &'a Value, result: &str) -> Vec<&'a str> {
    let chosen =
        paragraphs(report).filter(|one| one["result"] == result && one["reason"] != "it was not selected");
    chosen.map(|one| one["number"].as_str().unwrap()).collect()
}

#[test]
fn a_built_in_terminal_passes_every_paragraph() {
    let report = Desk::with_bench(UNIT).run(VALIDATE).json();
    assert_eq!(counts(&report), [30, 0, 0]);
    assert!(report["paragraphs"][0]["exchanges"].as_u64().unwrap() >= 3 * 65_536);
    assert!(paragraphs(&report).all(|one| one["seen"][0]["count"].as_u64() > Some(0)));
}

#[test]
fn the_benchs_stimuli_play_no_part() {
    let stimulus = "[stimuli.off]\ninject = 'value'\ntarget = 'unit'\nfield = 'power'\nvalue = false";
    let desk = Desk::with_bench(&format!("{UNIT}{stimulus}"));
    assert_eq!(counts(&desk.run(&format!("{VALIDATE} --only 5.2.1.5")).json()), [3, 0, 27]);
}

#[test]
fn a_terminal_on_a_node_answers_as_a_local_one_does() {
    let desk = Desk::with_bench(&format!("{UNIT}at = 'IO1'"));
    let [near, far] = ["", "--spawn"]
        .map(|place| desk.run(&format!("{VALIDATE} --only 5.2.1.3.1,5.2.1.5,5.2.2 {place}")).json());
    assert_eq!(near["facts"]["model"], "mil1553.terminal");
    assert_eq!(far["facts"]["model"], "mil1553.terminal, on the node IO1");
    assert_eq!((counts(&far), &far["paragraphs"]), ([12, 0, 18], &near["paragraphs"]));
}

#[test]
fn a_model_in_c_passes_what_applies_to_it() {
    let desk = Desk::new();
    desk.run("new . --from model-c").succeeds();
    desk.spawn(&mut Command::new("make")).finish().succeeds();
    let report = desk.run(VALIDATE).json();
    assert_eq!(counts(&report), [27, 0, 3]);
    assert_eq!(numbers(&report, "not run"), ["5.2.1.6", "5.2.2.1.6", "5.2.2.2"]);
}

#[test]
fn a_lock_step_board_takes_spoilt_and_overlapping_messages_but_cannot_be_rewired() {
    let desk = Desk::with_bench(&format!("{UNIT}at = 'IO1'\n{BOARD}"));
    let report = desk.run(&format!("{VALIDATE} --only 5.2.1.3,5.2.1.4,5.2.1.8,5.2.1.9,5.2.2")).json();
    assert_eq!(report["facts"]["protocol_engine"], "on a lock-step board");
    assert_eq!(counts(&report), [17, 0, 13]);
    assert_eq!(numbers(&report, "not run"), ["5.2.1.3.7", "5.2.1.9"]);
}

#[test]
fn what_a_real_time_board_cannot_send_is_not_run() {
    let desk = Desk::with_bench(&format!("{UNIT}real = true\n{BOARD}mode = 'real-time'"));
    let report = desk.run(&format!("{VALIDATE} --only 5.2.1.2,5.2.1.3,5.2.1.5,5.2.2")).json();
    assert_eq!(report["facts"]["protocol_engine"], "simulated, on a board's loopback wire");
    assert_eq!(numbers(&report, "passed"), ["5.2.1.5.2", "5.2.2.1.5", "5.2.2.4"]);
    assert_eq!(numbers(&report, "not run").len(), 17);
    desk.run(&format!("{VALIDATE} --only 5.2.1.3.1")).fails(3, "no paragraph could be run");
    desk.run(&format!("{VALIDATE} --only 5.2.2.4 --set models.unit.broadcast=false --broadcast true"))
        .fails(1, "1 of 30 paragraphs failed");
}

#[test]
fn wrong_terminals_are_caught_by_the_right_paragraph() {
    let desk = Desk::with_bench(UNIT);
    for (number, wrong) in [
        ("5.2.1.1.1", "--receives 1,3,30"),
        ("5.2.1.1.2", "--transmits 2:16,30"),
        ("5.2.1.2.1", "--set models.unit.response_time=13us"),
        ("5.2.1.5.2", "--set models.unit.illegal_modes=[4] --illegal-modes"),
        ("5.2.1.5.3", "--set models.unit.reset_time=6ms"),
        ("5.2.2.1.1-4", "--set models.unit.self_test_time=101ms"),
        ("5.2.2.3", "--set models.unit.detect_illegal=false --detect-illegal true"),
        ("5.2.2.4", "--set models.unit.broadcast=false --broadcast true"),
    ] {
        let command = format!("{VALIDATE} --only {number}");
        desk.run(&command).succeeds();
        let done = desk.run(&format!("{command} {wrong}")).fails(1, "1 of 30 paragraphs failed");
        let report = serde_json::from_str(&done.stdout).unwrap();
        assert!(numbers(&report, "failed")[0].starts_with(number), "{wrong}");
    }
}

#[test]
fn junit_and_html_tell_the_three_results_apart() {
    let desk = Desk::with_bench(UNIT);
    let command = "bus validate bench.toml --terminal unit --only 5.2.1.5 --set models.unit.reset_time=6ms";
    let done = desk.run(&format!("{command} --junit out/rt.xml --html out/rt.html")).fails(1, "failed");
    let (xml, page) = (desk.text("out/rt.xml"), desk.text("out/rt.html"));
    assert_eq!(["<testcase ", "<failure ", "<skipped "].map(|tag| xml.matches(tag).count()), [30, 1, 27]);
    for text in [&done.stdout, &xml, &page] {
        assert!(text.contains("got no response; allowed: clear status"), "{text}");
    }
    assert!(page.contains("2 passed, 1 failed, 27 not run"));
    desk.run(&format!("{command} --html bench.toml")).fails(2, "would overwrite");
    assert_eq!(desk.text("bench.toml"), UNIT);
}

#[test]
fn the_tests_data_reaches_other_models_only_on_request() {
    let desk = Desk::new();
    desk.run("new . --from aocs").succeeds();
    let command = "bus validate bench.toml --terminal wheel_x --only 5.2.1.1,5.2.1.2";
    desk.run(command).succeeds();
    desk.run(&format!("{command} --connected")).fails(1, "does not fit");
}

#[test]
fn an_unknown_terminal_or_paragraph_is_answered_with_those_there_are() {
    let desk = Desk::with_bench(UNIT);
    desk.run("bus validate bench.toml --terminal 6").fails(2, "it has unit (terminal 5 on bus)");
    desk.run(&format!("{VALIDATE} --only 5.3")).fails(2, "the paragraphs are 5.2.1.1.1");
}
