//! What was not judged, or not done, must not pass for a success; and a refusal must cost no file.

use serde_json::json;

use crate::support::Desk;

const TICK: &str = "[models.tick]\nkind = 'signal.counter'\nperiod = '1s'\n";

fn check(keys: &str, trace: &str) -> crate::support::Done {
    let desk = Desk::new();
    desk.write("p.toml", format!("properties = [{{ name = 'it', {keys} }}]"));
    desk.write("t.csv", trace);
    desk.run("check t.csv --properties p.toml")
}

#[test]
fn a_trace_too_short_for_a_bound_decides_only_what_it_shows() {
    let deadline = "pattern = 'deadline', p = 'a > 5', within = '10s'";
    let done = check(deadline, "t,a\n0,1\n2,1\n").fails(3, "within = 10s is longer than the trace of 2s");
    assert!(done.stdout.contains("it is undecided"), "{}", done.stdout);
    check(deadline, "t,a\n0,1\n2,9\n").succeeds();
}

#[test]
fn a_column_that_could_never_match_is_refused() {
    let never_safe = "pattern = 'absence', p = 'mode == \"safe\"'";
    check(never_safe, "t,mode,a\n0,,1\n1,,1\n").fails(2, "mode has no value in any row");
    check(never_safe, "t,mode\n0,busy\n1,Safe\n").fails(2, "mode is never \"safe\", but \"Safe\"");
    check(never_safe, "t,mode\n0,Safe\n1,safe\n").fails(1, "violated");
    check(never_safe, "t,mode\n0,busy\n").succeeds();
}

#[test]
fn a_nan_and_a_short_row_are_named_by_their_lines() {
    let low = "pattern = 'absence', p = 'a > 5'";
    check(low, "t,a\n0,1\n1,NaN\n2,NaN\n").fails(0, "a is NaN, first on line 3");
    check(low, "t,b,a\n0,1,1\n1,9\n").fails(0, "rows end before the column a, first on line 3");
}

#[test]
fn a_misspelt_state_is_refused() {
    let desk = Desk::new();
    let set = |state| format!("properties.0={{name='x',pattern='absence',p='tracker.mode==\"{state}\"'}}");
    desk.run(&format!("demo aocs --local --no-record --set {}", set("Tracking")))
        .fails(2, "tracker.mode has no state \"Tracking\"; the nearest is \"tracking\"");
}

#[test]
fn scripts_are_found_at_any_depth_but_not_in_a_build_folder() {
    let desk = Desk::with_bench(TICK);
    for folder in ["a/b/c", "tests/target", "target"] {
        std::fs::create_dir_all(desk.path(folder)).unwrap();
        desk.write(&format!("{folder}/bad.rhai"), "expect(false);");
    }
    desk.write("target/CACHEDIR.TAG", "");
    desk.write("good.rhai", "expect(true);");
    std::os::unix::fs::symlink("..", desk.path("a/round")).unwrap();
    desk.run("test --bench bench.toml").fails(1, "2 of 3 scripts did not pass");
}

#[test]
fn an_unreadable_script_and_an_option_of_run_are_called_what_they_are() {
    let desk = Desk::with_bench(TICK);
    desk.write("latin.rhai", b"// \xE9");
    desk.run("test").fails(2, "latin.rhai:1: this is not UTF-8 text");
    desk.run("test --control 127.0.0.1:0").fails(2, "unexpected argument '--control'");
}

#[test]
fn a_report_replaces_only_a_report() {
    let desk = Desk::with_bench(TICK);
    desk.write("good.rhai", "expect(true);");
    let mine = "<?xml version=\"1.0\"?><mine/>";
    desk.write("mine.xml", mine);
    desk.run("test --junit mine.xml").fails(2, "is no earlier report");
    assert_eq!(desk.text("mine.xml"), mine);
    for _ in 0..2 {
        desk.run("test --junit report.xml").succeeds();
    }
    desk.write("old.info", "TN:\n");
    desk.run("run bench.toml --coverage old.info --set nope=1").fails(2, "nope");
    assert_eq!(desk.text("old.info"), "TN:\n");
}

#[test]
fn a_timeline_item_past_the_end_is_named() {
    let items = ["1s", "2s", "1h"].map(|at| format!("[[timeline]]\nat = '{at}'\ncall = 'tick.reset'\n"));
    let desk = Desk::with_bench(&format!("{TICK}{}", items.concat()));
    desk.run("run bench.toml --no-record --for 2s")
        .fails(0, "timeline.1 never happened: it is at 2s, and the run ends at 2s; nor did 1 more");
    for options in ["--for 2h", "--for 2s --store state"] {
        assert!(
            !desk.run(&format!("run bench.toml --no-record {options}")).succeeds().stderr.contains("never")
        );
    }
}

#[test]
fn a_write_does_not_make_a_board_real() {
    let desk = Desk::with_bench(
        "[models.io]\nkind = 'board'\n[[timeline]]\nat = '0s'\nwrite = 'io.real'\nvalue = true",
    );
    desk.run("run bench.toml --for 1ms --out out").succeeds();
    let summary: serde_json::Value = serde_json::from_str(&desk.text("out/summary.json")).unwrap();
    assert_eq!((&summary["values"]["io.real"], &summary["real_units"]), (&json!(true), &json!([])));
}

#[test]
fn a_word_processors_characters_are_named() {
    for (line, name) in
        [("duration = “2s”", "a curly quote (U+201C)"), ("duration =\u{a0}'2s'", "a no-break space")]
    {
        Desk::with_bench(&format!("[bench]\n{line}\n{TICK}"))
            .run("run bench.toml --no-record")
            .fails(2, name);
    }
}
