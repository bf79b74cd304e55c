//! Ctrl-C, kill -9 and a full disk leave a recording that opens.

use std::process::Command;

use crate::support::*;

fn recording(desk: &Desk, arguments: &str) -> Process {
    let run = desk.start(&format!("{arguments} --speed 2 --out out --json"));
    wait_until("messages are recorded", || {
        desk.path("out/bus.c10").metadata().is_ok_and(|file| file.len() > 20_000)
    });
    run
}

#[test]
fn ctrl_c_gives_the_start_of_the_whole_run() {
    let desk = Desk::new();
    let run = recording(&desk, "demo camera");
    run.signal("INT");
    let result = run.finish().json();
    assert_eq!(result["ending"], "interrupted");
    let stats = desk.run("bus stats out/bus.c10 --json");
    assert_eq!(stats.stderr, "");
    assert_eq!(stats.json()["messages"], result["bus_messages"]);
    desk.run("demo camera --local --out whole").succeeds();
    let dump = |out: &str| desk.run(&format!("bus dump {out}/bus.c10 --format csv")).succeeds().stdout;
    assert!(dump("whole").starts_with(&dump("out")));
}

#[test]
fn after_kill_9_the_recording_opens() {
    let desk = Desk::new();
    let run = recording(&desk, "demo busload --for 1d");
    run.signal("KILL");
    run.finish();
    assert!(desk.run("bus stats out/bus.c10 --json").json()["messages"].as_u64().unwrap() > 100);
}

#[test]
fn a_disk_that_takes_no_more_fails_the_run_and_the_recording_opens() {
    let desk = Desk::new();
    // A limit on file size cuts a write short and fails the next, as a full disk does.
    let limited = "trap '' XFSZ; ulimit -f 2000; exec \"$0\" demo busload --for 1h --out out";
    let run = desk.spawn(Command::new("sh").args(["-c", limited, env!("CARGO_BIN_EXE_flatsat")]));
    run.finish().fails(1, "cannot write out/bus.c10");
    assert!(desk.run("bus stats out/bus.c10 --json").json()["messages"].as_u64().unwrap() > 10_000);
}

#[test]
fn a_disk_that_takes_no_more_leaves_whole_lines_and_no_stump() {
    for blocks in [0, 1, 41] {
        let desk = Desk::with_bench(TWO_COUNTERS);
        let limited = format!(
            "trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" run bench.toml --local --for 1h --out out"
        );
        let run = desk.spawn(Command::new("sh").args(["-c", &limited, env!("CARGO_BIN_EXE_flatsat")]));
        run.finish().fails(1, "cannot write out/");
        for entry in desk.path("out").read_dir().unwrap() {
            let file = format!("out/{}", entry.unwrap().file_name().display());
            match &file[4..] {
                "bus.c10" => drop(desk.run("bus stats out/bus.c10").succeeds()),
                "values.csv" => assert!(desk.text(&file).ends_with('\n')),
                "log.jsonl" => assert!(desk.text(&file).lines().all(|line| line.ends_with('}'))),
                "summary.json" => assert!(desk.text(&file).ends_with("\n}\n")),
                other => panic!("{other} is left"),
            }
        }
    }
}
