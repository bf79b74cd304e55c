//! A wrong bench is refused before the run, with line and cause.

use crate::support::*;

const TICK: &str = "[models.tick]\nkind = \"signal.counter\"\nperiod = \"1ms\"\n";

#[test]
fn each_mistake_is_named_with_its_line() {
    for (more, message) in [
        (
            "phaze = \"0s\"",
            "bench.toml:4: models.tick.phaze: unknown key \"phaze\"; the nearest is \"phase\"",
        ),
        ("phase = 5", "bench.toml:4: models.tick.phase: 5 is not a duration"),
        ("phase = \"5 parsecs\"", "bench.toml:4: models.tick.phase: \"5 parsecs\" is not a duration"),
        ("period = \"2ms\"", "bench.toml:4: duplicate key"),
        ("at = \"I O\"", "bench.toml:4: models.tick.at: \"I O\" is not a name"),
        ("AT = \"IO1\"", "bench.toml:4: models.tick.AT: unknown key \"AT\"; the nearest is \"at\""),
        ("[modles.x]", "bench.toml:4: modles: unknown key \"modles\"; the nearest is \"models\""),
        ("[models.x]\nperiod = \"1s\"", "bench.toml:4: models.x: the key \"kind\" is missing"),
        (
            "[models.x]\nknid = \"signal.counter\"",
            "bench.toml:5: models.x.knid: unknown key \"knid\"; the nearest is \"kind\"",
        ),
        (
            "[models.x]\nkind = \"signal.countr\"",
            "bench.toml:5: models.x.kind: unknown kind \"signal.countr\"; the nearest is \"signal.counter\"",
        ),
        ("[models.x]\nkind = \"signal.counter\"", "bench.toml:4: models.x: the key \"period\" is missing"),
        (
            "[models.x]\nkind = \"signal.counter\"\nperiod = \"0.0001us\"",
            "bench.toml:6: models.x.period: this must be at least 1ns",
        ),
        ("[bench]\nformat = 2\nnovel = 1", "bench.toml:5: bench.format: this flatsat reads format 1, not 2"),
        ("[bench]\nepoch = \"01/02/2030\"", "bench.toml:5: bench.epoch: \"01/02/2030\" is not a date"),
        ("[bench]\nspeed = 0", "bench.toml:5: bench.speed: \"0\" is not a speed"),
        ("[bench]\nseed = -1", "bench.toml:5: bench.seed: invalid value"),
        (
            "[record]\nfields = [\n\"tick.count\",\n\"tock.*\"]",
            "bench.toml:7: record.fields.1: unknown field \"tock.*\"",
        ),
        (
            "[[connections]]\nfrom = \"tick.count\"\nto = \"tick.cnt\"",
            "bench.toml:4: connections.0: there is no field tick.cnt",
        ),
        (
            "[[timeline]]\nat = \"1s\"\nwrite = \"tick.count\"\nvalue = 1.5",
            "bench.toml:7: timeline.0.value: an integer is needed",
        ),
        ("[[timeline]]\nat = \"1s\"\ncall = \"tick.rest\"", "bench.toml:6: timeline.0.call: unknown routine"),
        ("[[timeline]]\non = \"never\"\nstop = \"\"", "bench.toml:4: timeline.0: there is no event never"),
        ("[[timeline]]\nstop = \"\"", "bench.toml:4: timeline.0: say when"),
    ] {
        let desk = Desk::with_bench(&format!("{TICK}{more}\n"));
        desk.run("run bench.toml --for 1s --local --out out").fails(2, message);
        assert!(!desk.path("out").exists());
    }
}

#[test]
fn a_wrong_override_is_named_as_one() {
    let desk = Desk::with_bench(TICK);
    for (set, message) in [
        ("models.tick.perod=1s", "--set models.tick.perod: unknown key \"perod\"; the nearest is \"period\""),
        ("models.tik.period=1s", "--set models.tik.period: unknown model \"tik\"; the nearest is \"tick\""),
        ("models.tick.period=soon", "--set models.tick.period: \"soon\" is not a duration"),
        ("models.tick.period.x=1", "--set models.tick.period.x: the string before \"x\" has no keys"),
        ("bnch.seed=1", "--set bnch.seed: unknown key \"bnch\""),
        ("seed", "write KEY=VALUE"),
    ] {
        desk.run(&format!("run bench.toml --for 1s --set {set}")).fails(2, message);
    }
}

#[test]
fn a_file_saved_on_windows_gives_the_same_run() {
    let desk = Desk::new();
    let text = format!("\u{feff}# 5 µs\n\n{TICK}").replace('\n', "\r\n");
    desk.write("utf8.toml", &text);
    desk.write("utf16.toml", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    for file in ["utf8.toml", "utf16.toml"] {
        assert_eq!(
            desk.run(&format!("run {file} --for 1s --no-record --json")).json()["values"]["tick.count"],
            1000
        );
    }
    desk.write("latin1.toml", [TICK.as_bytes(), b"# 5 \xB5s\n"].concat());
    desk.run("run latin1.toml").fails(2, "latin1.toml:4: this is not UTF-8 text");
}

#[test]
fn what_is_no_bench_is_refused_promptly() {
    let desk = Desk::new();
    desk.write("empty.toml", "");
    desk.write("deep.toml", format!("a = {}", "[".repeat(100_000)));
    desk.run("run missing.toml").fails(2, "missing.toml: No such file");
    desk.run("run empty.toml").fails(2, "the bench has no model");
    desk.run("run deep.toml").fails(2, "deep.toml:1");
    desk.run("run /dev/zero").fails(2, "larger than the limit of 64 MiB");
}
