//! An operating system's tasks: their list, stack overflows and the trace.

use std::process::Command;

use serde_json::{Value, json};

use crate::leon3::guest::{desk_doing, desk_with};
use crate::support::*;

fn desk_with_tasks(deed: &str) -> Option<Desk> {
    desk_with("tasks.c", &[&format!("-DDEED={deed}")])
}

/// RTEMS 4.10, and 5 and 6.
const SHAPES: [u32; 2] = [4, 5];

fn desk_like_rtems(shape: u32, has_checker: bool, deed: &str, flag: &str) -> Option<Desk> {
    let (shape, checker) = (format!("-DSHAPE={shape}"), format!("-DCHECKER={}", u8::from(has_checker)));
    desk_with("rtems_shaped.c", &["-mno-flat", &shape, &checker, &format!("-DDEED={deed}"), flag])
}

/// What `tasks` replies, in a run that goes on afterwards.
fn reply(desk: &Desk, settings: &str) -> Value {
    desk.write("bench.toml", format!("[models.obc]\nkind = \"leon3\"\nprogram = \"guest.elf\"\n{settings}"));
    desk.write(
        "tasks.rhai",
        r#"wait("2ms"); print(call("obc.tasks")); wait("1ms"); expect(!get("obc.halted"), "it runs on");"#,
    );
    let done = desk.run("test tasks.rhai").succeeds();
    let said = done.stdout + &done.stderr;
    let json = said.lines().find_map(|line| Some(&line[line.find('{')?..]));
    serde_json::from_str(json.expect(&said)).expect(&said)
}

/// These keys of each task.
fn columns(reply: &Value, keys: &[&str]) -> Value {
    let row = |task: &Value| keys.iter().map(|&key| task[key].clone()).collect::<Value>();
    reply["tasks"].as_array().unwrap().iter().map(row).collect()
}

#[track_caller]
fn assert_reply_holds(desk: &Desk, parts: &[&str]) {
    let reply = reply(desk, "").to_string();
    assert!(parts.iter().all(|part| reply.contains(part)), "{parts:?} are not all in {reply}");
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
        let said = desk.run("exec guest.elf --for 1ms").fails(3, "has not ended").stderr;
        for part in ["stack overflow in task \"tSecond\"", "ends 32 bytes past"] {
            assert_eq!(said.matches(part).count(), reports, "{said}");
        }
    }
}

#[test]
fn both_engines_give_one_trace_and_it_replaces_no_file() {
    let Some(desk) = desk_with_tasks("") else { return };
    desk.run("exec guest.elf --for 1ms --perfetto one").fails(3, "has not ended");
    desk.run("exec guest.elf --for 1ms --perfetto other --interpret").fails(3, "has not ended");
    desk.run("exec guest.elf --for 1ms --perfetto one").fails(2, "is not overwritten");
    assert_eq!(desk.read("one"), desk.read("other"));
    let trace = String::from_utf8_lossy(&desk.read("one")).into_owned();
    assert!(trace.contains("tFirst") && trace.contains("tSecond"));
}

#[test]
fn offsets_in_the_bench_file_replace_those_of_vxworks() {
    let deed = "blocks[0].options = 7; blocks[0].unused[0] = (uint32_t)\"tOther\"; \
        blocks[0].unused[1] = 0x40000100; blocks[0].unused[8] = 0x40100000; __asm__(\"\" ::: \"memory\")";
    let Some(desk) = desk_with_tasks(deed) else { return };
    let first = |settings| columns(&reply(&desk, settings), &["name", "priority", "pc", "sp"])[0].clone();
    assert_eq!(first(""), json!(["tFirst", 50, null, null]));
    let offsets = "tasks.vxworks = { priority = 0x38, name = 0x44, pc = 0x48, outs = 0x4C }";
    assert_eq!(first(offsets), json!(["tOther", 7, 0x4000_0100, 0x4010_0000]));
}

#[test]
fn rtems_tasks_are_listed_with_and_without_the_stack_checker() {
    for (shape, worker) in SHAPES.into_iter().zip(["WORK", "a longer name"]) {
        for has_checker in [false, true] {
            let Some(desk) = desk_like_rtems(shape, has_checker, "", "-g") else { return };
            let keys = ["id", "name", "state", "priority", "stack_size", "stack_used"];
            let expected = json!([
                [0x0901_0001, "IDLE", "ready", 255, 1024, 400],
                [0x0A01_0001, "WAIT", "suspended, waiting for a semaphore", 10, 1536, 800],
                [0x0A01_0003, worker, "running", 20, 2048, 1200],
            ]);
            assert_eq!(columns(&reply(&desk, ""), &keys), expected, "shape {shape}, checker {has_checker}");
        }
    }
}

#[test]
fn an_rtems_stack_ends_above_the_checkers_pattern() {
    for (shape, has_checker, reserved) in [(4, false, 0), (4, true, 24), (5, false, 0), (5, true, 16)] {
        let room = 2048 - 192 - reserved;
        // The first frame just fits, and the third is not the task's first overflow.
        let deed = format!("dig({room}); dig({room} + 8); dig({room} + 16)");
        let Some(desk) = desk_like_rtems(shape, has_checker, &deed, "-g") else { return };
        let said = desk.run("exec guest.elf --for 2ms").fails(3, "has not ended").stderr;
        for part in ["stack overflow in task", "(0x0a010003)", "ends 8 bytes past", "stack of 2048 bytes"] {
            assert_eq!(said.matches(part).count(), 1, "{said}");
        }
        let unwatched =
            desk.run("exec guest.elf --for 2ms --set tasks.watch=false").fails(3, "has not ended").stderr;
        assert!(!unwatched.contains("overflow"), "{unwatched}");
    }
}

#[test]
fn a_corrupt_table_or_a_stripped_rtems_program_is_only_an_answer() {
    for shape in SHAPES {
        for (deed, flag, parts) in [
            (
                "slots[1][FIRST_SLOT] = (void *)0x10000000",
                "-g",
                ["is corrupt", "0x10000000 is a bad pointer"],
            ),
            ("slots[1][FIRST_SLOT] = &threads[WORK]", "-g", ["is corrupt", "has the ID 0x0a010003"]),
            ("", "-s", ["has no symbols", "before it is stripped"]),
            ("", "-g0", ["this RTEMS program cannot be read", "-g"]),
        ] {
            let Some(desk) = desk_like_rtems(shape, false, deed, flag) else { return };
            assert_reply_holds(&desk, &parts);
        }
    }
}

#[test]
fn gdb_lists_rtems_tasks_and_unwinds_one_that_is_switched_out() {
    if Command::new("gdb-multiarch").arg("--version").output().is_err() {
        return eprintln!("skipped: there is no gdb-multiarch; run `cargo xtask test`");
    }
    for shape in SHAPES {
        let Some(desk) = desk_like_rtems(shape, true, "dig(104)", "-g") else { return };
        let mut bench = desk.start("exec guest.elf --for 2ms --gdb 127.0.0.1:0");
        let target = format!("target remote {}", bench.word_after("gdb on "));
        let commands = "break dig if $o0 == 104; continue; info threads; thread apply all backtrace; kill";
        let mut gdb = Command::new("gdb-multiarch");
        gdb.args(["-nx", "-batch", "guest.elf", "-ex", "set remotetimeout 60", "-ex", &target]);
        let printed =
            desk.spawn(gdb.args(commands.split("; ").flat_map(|line| ["-ex", line]))).finish().stdout;
        for parts in [
            &["IDLE", "ready", "give_way ("][..],
            &["WAIT", "suspended, waiting for a semaphore", "give_way ("],
            &["* ", "running", "dig ("],
            &["#1 ", " in obtain (", "=2)"],
            &["#2 ", " in waiter ("],
            &["#1 ", " in idle ("],
        ] {
            let is_shown = printed.lines().any(|line| parts.iter().all(|part| line.contains(part)));
            assert!(is_shown, "no line has {parts:?}:\n{printed}");
        }
    }
}
