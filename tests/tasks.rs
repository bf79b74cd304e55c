//! An operating system's tasks: their list, stack overflows and the trace.

use crate::leon3::guest::{desk_doing, desk_with};
use crate::support::*;

fn desk_with_tasks(deed: &str) -> Option<Desk> {
    desk_with("tasks.c", &[&format!("-DDEED={deed}")])
}

fn assert_reply_holds(desk: &Desk, parts: &[&str]) {
    desk.write("bench.toml", "[models.obc]\nkind = \"leon3\"\nprogram = \"guest.elf\"\n");
    let checks = parts.iter().map(|part| format!("expect(reply.contains({part:?}), reply);"));
    let script = format!(r#"wait("1ms"); let reply = call("obc.tasks"); {}"#, checks.collect::<String>());
    desk.write("tasks.rhai", script + r#"wait("1ms");"#);
    desk.run("test tasks.rhai").succeeds();
}

#[test]
fn tasks_are_listed_and_a_bad_list_is_only_an_answer() {
    let listed = [r#""tFirst""#, r#""state":"pended""#, r#""state":"running""#, r#""priority":60"#];
    for (deed, parts) in [
        ("", &listed[..]),
        ("*(void *volatile *)&blocks[1].next = activeQHead", &["it is circular"]),
        ("*(void *volatile *)&blocks[1].next = (void *)0x10000000", &["is a bad pointer"]),
    ] {
        let Some(desk) = desk_with_tasks(deed) else { return };
        assert_reply_holds(&desk, parts);
    }
    let Some(desk) = desk_doing("for (;;) {}") else { return };
    assert_reply_holds(&desk, &["no symbols of RTEMS or VxWorks"]);
}

#[test]
fn only_the_frame_that_crosses_the_limit_is_reported() {
    for (frames, reports) in [(3, 0), (4, 1)] {
        let Some(desk) = desk_with_tasks(&format!("descend(blocks[1].base, {frames})")) else { return };
        let said = desk.run("exec guest.elf --for 1ms").succeeds().stderr;
        for part in ["stack overflow in task \"tSecond\"", "ends 32 bytes past"] {
            assert_eq!(said.matches(part).count(), reports, "{said}");
        }
    }
}

#[test]
fn both_engines_give_one_trace_and_it_replaces_no_file() {
    let Some(desk) = desk_with_tasks("") else { return };
    desk.run("exec guest.elf --for 1ms --perfetto one").succeeds();
    desk.run("exec guest.elf --for 1ms --perfetto other --interpret").succeeds();
    desk.run("exec guest.elf --for 1ms --perfetto one").fails(2, "is not overwritten");
    assert_eq!(desk.read("one"), desk.read("other"));
    let trace = String::from_utf8_lossy(&desk.read("one")).into_owned();
    assert!(trace.contains("tFirst") && trace.contains("tSecond"));
}
