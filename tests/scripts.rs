//! `flatsat test`.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Desk, checkout};

const BENCH: &str = r#"
[record]
fields = ["tick.count", "amp.output"]

[models.tick]
kind = "signal.counter"
period = "1ms"
at = "IO1"

[models.amp]
kind = "signal.gain"
gain = 2

[models.noise]
kind = "signal.noise"
period = "1ms"
"#;

const EVERYTHING: &str = r#"
wait("10ms");
expect_eq(get("tick.count"), 10);
expect_eq(now_ns(), 10_000_000);
wait_until(|| get("tick.count") == 15, "1s");
expect_near(now(), 0.014, 1e-12);
wait_until("tick.count >= 20", "1s");
print(`reset at ${call("tick.reset")}`);
expect("tick.count == 0");

set("amp.input", 3);
expect_eq(get("amp.output"), 6, "an integer equals a float");
force("tick.count", 7);
wait("5ms");
let refusal = "";
try { set("tick.count", 1); } catch (why) { refusal = why; }
expect(refusal.contains("is forced") && get("tick.count") == 7);
release("tick.count");

let state = store();
wait("3ms");
let first = [get("tick.count"), get("noise.value"), now()];
expect(first[0] > 7);
restore(state);
expect_eq(get("tick.count"), 7);
wait("3ms");
expect_eq([get("tick.count"), get("noise.value"), now()], first);
let double = |x| 2 * x;
expect_eq(double.call(4), 8);
"#;

/// Runs each script, and requires its result, line and a part of its cause.
#[track_caller]
fn assert_results(arguments: &str, cases: &[(&str, &str, u64, &str)]) {
    let desk = Desk::with_bench(BENCH);
    for (index, (script, ..)) in cases.iter().enumerate() {
        desk.write(&format!("{index:02}.rhai"), script);
    }
    let done = desk.run(&format!("test --local --json {arguments}")).fails(1, "did not pass");
    let results: Value = serde_json::from_str(&done.stdout).unwrap();
    for (index, &(script, result, line, cause)) in cases.iter().enumerate() {
        let got = &results["scripts"][index];
        let place = (got["result"].as_str().unwrap(), got["line"].as_u64().unwrap_or(0));
        assert!(place == (result, line) && got["cause"].as_str().unwrap().contains(cause), "{script}\n{got}");
    }
}

#[test]
fn a_script_gives_the_same_run_wherever_the_models_are() {
    let desk = Desk::with_bench(BENCH);
    desk.write("tests/all.rhai", EVERYTHING);
    let spawned = desk.run("test tests --out spawned");
    assert!(spawned.stdout.contains("passed  tests/all.rhai (12 checks"), "{spawned:#?}");
    assert!(spawned.succeeds().stderr.contains("IO1  started"));
    desk.run("test --local --out local").succeeds();
    desk.assert_same_run("spawned/all", "local/all");
    assert!(desk.text("local/all/log.jsonl").contains("reset at 20"));
    desk.run("run bench.toml --local --replay local/all --out again").succeeds();
    assert_eq!(desk.text("again/values.csv"), desk.text("local/all/values.csv"));
    desk.run("test --local --set models.amp.gain=3").fails(1, "1 of 1");
}

#[test]
fn the_manual_s_example_passes() {
    let manual = std::fs::read_to_string(checkout().join("docs/scripts.md")).unwrap();
    let block = |language: &str| manual.split(&format!("```{language}\n")).nth(1)?.split("```").next();
    let desk = Desk::with_bench(block("toml").unwrap());
    desk.write("tests/gain.rhai", block("rhai").unwrap());
    desk.run("test").succeeds();
}

#[test]
fn a_failure_shows_its_line_time_and_values_however_the_file_was_saved() {
    let script = "// é\nfn check(n) {\n  expect_eq(get(\"tick.count\"), n, \"ticks\");\n}\nwait(\"5ms\");\ncheck(6);\n";
    let desk = Desk::with_bench(BENCH);
    for text in [script.into(), format!("\u{FEFF}{}", script.replace('\n', "\r\n"))] {
        desk.write("a.rhai", text);
        let shown = desk.run("test a.rhai --local").fails(1, "1 of 1").stdout;
        for part in ["a.rhai:3: at 5", "ticks: expected 6, got 5", "3 | expect_eq(", "called from line 6"] {
            assert!(shown.contains(part), "{shown}");
        }
    }
}

#[test]
fn checks_can_fail() {
    assert_results(
        "--for 1s",
        &[
            ("wait(\"2ms\");\nexpect(get(\"tick.count\") > 2);", "failed", 2, "false, with tick.count = 2"),
            ("expect(\"amp.gain < 1\")", "failed", 1, "amp.gain < 1 is false, with amp.gain = 2.0"),
            ("expect_eq(\"1\", 1)", "error", 1, "== cannot compare text with a number"),
            ("expect(false != 0)", "error", 1, "!= cannot compare a boolean with a number"),
            ("set(\"amp.input\", 1e-17); expect_eq([get(\"amp.input\")], [0])", "failed", 1, "expected [0]"),
            ("set(\"amp.input\", 1e-17); expect(get(\"amp.input\") <= 0.0)", "failed", 1, "false"),
            ("expect_eq([1, 2], [1, 3])", "failed", 1, "expected [1, 3], got [1, 2]"),
            ("expect_near(1.5, 1, 0.25)", "failed", 1, "expected 1.0 within 0.25, got 1.5"),
            ("expect_near(0.0 / 0.0, 1, 9)", "failed", 1, "got NaN"),
            ("wait_until(|| get(\"tick.count\") < 0, \"5ms\")", "failed", 1, "5ms, with tick.count = 5"),
            ("wait_until(\"tick.count < 0\", \"5ms\")", "failed", 1, "5ms, with tick.count = 5"),
            ("try { expect(false); } catch { }\nexpect(true);", "failed", 1, "false"),
            ("wait(\"1ms\"); if false { expect(true); }", "failed", 0, "checks nothing"),
            ("expect(true); wait(\"1s\");\nwait(\"1ns\");", "failed", 2, "the bench ended before the script"),
            ("loop { wait(\"1ms\"); }", "failed", 1, "the bench ended before the script"),
        ],
    );
}

#[test]
fn mistakes_and_endless_loops_are_named() {
    assert_results(
        "",
        &[
            ("\nget(\"tick.cont\")", "error", 2, "tick.count"),
            ("set(\"tick.count\", 1.5)", "error", 1, "tick.count takes an integer, not 1.5"),
            ("call(\"tick.reset\", 1)", "error", 1, "tick.reset takes nothing, not 1"),
            ("emit(\"launch\")", "error", 1, "no event launch"),
            ("wait(10)", "error", 1, "with a unit"),
            ("sleep(100)", "error", 1, "use wait"),
            ("wait_until(now() > 1, \"2s\")", "error", 1, "put || before it"),
            ("throw \"no power\"", "error", 1, "no power"),
            (
                "loop { try { loop { wait(\"0s\"); } } catch { } }",
                "error",
                1,
                "without simulated time passing",
            ),
            ("fn f(n) { f(n + 1) } f(0)", "error", 1, "nested too deeply"),
            ("let s = \"x\"; loop { s += s; }", "error", 1, "too large"),
            ("let all = []; loop { all.push(store()); }", "error", 1, "at most 256 states"),
            ("loop { print(1); }", "error", 1, "lines printed"),
        ],
    );
    let endless = "let start = store(); loop { wait(\"1s\"); restore(start); }";
    assert_results(
        "--timeout 100ms --set models.tick.period=1us",
        &[(endless, "error", 1, "--timeout"), ("wait(\"23h\")", "error", 1, "--timeout")],
    );
}

#[test]
fn bad_input_is_status_2() {
    let desk = Desk::with_bench(BENCH);
    desk.run("test").fails(2, "no script");
    desk.run("test missing.rhai").fails(2, "missing.rhai");
    for script in ["\nlet = 1;", "\nexpect(misspelt);", "\neval(\"1\");", "\nimport \"other\" as other;"] {
        desk.write("a.rhai", script);
        let shown = desk.run("test").fails(2, "a.rhai does not compile").stdout;
        assert!(shown.contains("a.rhai:2: "), "{shown}");
    }
    desk.write("far/below/b.rhai", "expect(true)");
    desk.run("test far/below").fails(2, "name one with --bench");
    desk.run("test far/below --bench bench.toml --local").succeeds();
    desk.run("test far/below --bench bench.toml --set models.amp.gian=1").fails(2, "gian");
    desk.run("test --junit a.rhai far/below").fails(2, "would overwrite");
}

#[test]
fn ctrl_c_ends_a_script_and_skips_the_rest() {
    let desk = Desk::with_bench(BENCH);
    desk.write("a.rhai", "print(\"begun\"); wait(\"23h\"); expect(true);");
    desk.write("b.rhai", "expect(true);");
    let mut test = desk.start("test --local --speed 1");
    test.word_after("begun");
    test.signal("INT");
    let shown = test.finish().fails(1, "2 of 2").stdout;
    assert!(shown.contains("a.rhai:1: at") && shown.contains("b.rhai: not run: interrupted"), "{shown}");
}

#[test]
fn another_parser_reads_the_junit_report() {
    const READ: &str = "import json, xml.etree.ElementTree as xml\n\
        suite = xml.parse('out/report.xml').find('testsuite')\n\
        cases = [[c.get('name'), [[p.tag, p.get('message') or p.text] for p in c]] for c in suite]\n\
        print(json.dumps([[suite.get(key) for key in ('tests', 'failures', 'errors')], cases]))";
    let desk = Desk::with_bench(BENCH);
    desk.write("a&b.rhai", "expect(true);");
    desk.write("c.rhai", r#"expect(false, "</failure>]]> \"é\" &amp; \x01");"#);
    desk.write("d.rhai", r#"throw "<x>";"#);
    desk.run("test --local --junit out/report.xml").fails(1, "2 of 3");
    let Some(python) = crate::support::python() else { return };
    let cases = json!([
        ["a&b.rhai", []],
        ["c.rhai", [["failure", "</failure>]]> \"é\" &amp; \\u{1}: the condition is false"]]],
        ["d.rhai", [["error", "<x>"]]],
    ]);
    assert_eq!(
        desk.spawn(Command::new(python).args(["-c", READ])).finish().json(),
        json!([["3", "1", "1"], cases])
    );
}

#[test]
fn an_emitted_event_reaches_its_subscribers() {
    let timeline =
        "[[timeline]]\nat = '1h'\nemit = 'go'\n[[timeline]]\non = 'go'\nwrite = 'amp.input'\nvalue = 4";
    let desk = Desk::with_bench(&format!("{BENCH}{timeline}"));
    desk.write("a.rhai", r#"expect("amp.output == 0"); emit("go"); expect_eq(get("amp.output"), 8);"#);
    desk.run("test --local").succeeds();
}
