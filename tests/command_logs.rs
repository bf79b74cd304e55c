//! Replays of a log that, or whose bench's files, are not as the run left them.

use crate::support::*;

/// Has the folder `one/s`, of a run on a program.
fn logged() -> Desk {
    let desk = Desk::new();
    desk.run("new . --from obsw").succeeds();
    desk.write("s.rhai", "wait(\"5ms\"); expect(true);");
    desk.run("test s.rhai --local --out one").succeeds();
    desk
}

fn replay(desk: &Desk, log: &str, options: &str) -> Done {
    desk.write("log.jsonl", log);
    desk.run(&format!("run bench.toml --local --no-record --replay log.jsonl {options}"))
}

#[test]
fn a_changed_file_is_refused_unless_allowed_or_the_log_is_too_old_to_say() {
    let desk = logged();
    let log = desk.text("one/s/commands.jsonl");
    desk.write("obsw.elf", [desk.read("obsw.elf"), vec![0]].concat());
    replay(&desk, &log, "").fails(2, "log.jsonl:1: the file that models.obc.program names has changed");
    replay(&desk, &log, "--allow-changed-files").succeeds();
    let (before, after) = (log.split_once(",\"files_sha256\"").unwrap().0, log.split_once('\n').unwrap().1);
    replay(&desk, &format!("{before}}}\n{after}"), "").succeeds();
}

#[test]
fn a_log_that_is_cut_off_is_undecided_and_an_editors_marks_do_no_harm() {
    let desk = logged();
    let log = desk.text("one/s/commands.jsonl");
    for cut in [log.trim_end().rfind('\n').unwrap() + 1, log.len() - 10] {
        replay(&desk, &log[..cut], "").fails(3, "a log whose run was cut off");
    }
    let edited = format!("\u{FEFF}{}", log.replace('\n', "\r\n  \r\n\r\n"));
    assert_eq!(replay(&desk, &edited, "--json").json()["sim_s"], 0.005);
}
