//! Users' own models, built outside the checkout from what `flatsat new` writes.

use std::process::Command;

use serde_json::json;

use crate::support::*;

fn shell(desk: &Desk, command: &str) {
    desk.spawn(Command::new("sh").args(["-c", command]).env_remove("CARGO_TARGET_DIR")).finish().succeeds();
}

fn template(language: &str) -> Desk {
    let desk = Desk::new();
    desk.run(&format!("new . --from model-{language}")).succeeds();
    desk
}

fn edit(desk: &Desk, file: &str, old: &str, new: &str) {
    let text = desk.text(file);
    assert!(text.contains(old), "{file} lacks {old:?}");
    desk.write(file, text.replacen(old, new, 1));
}

fn compile_c(desk: &Desk, source: &str) {
    desk.write("unit.c", source);
    shell(desk, "cc -std=c11 -O1 -shared -fPIC -o unit.so unit.c");
}

/// Builds a template, and runs it here, on a node, under its script, and from a state stored in mid-run.
fn works_everywhere(language: &str, build: &str, model: &str, [half, whole]: [&str; 2]) -> Desk {
    let desk = template(language);
    desk.run("run bench.toml").fails(2, "does not exist: build it first");
    shell(&desk, build);
    let on_node = format!("--set models.{model}.at=IO1");
    let here = desk.run(&format!("run bench.toml --for {whole} --out here --json")).json();
    desk.run(&format!("run bench.toml --for {whole} --out node --spawn {on_node}")).succeeds();
    desk.assert_same_run("here", "node");
    assert!(desk.text("here/values.csv").lines().count() > 100);

    let bench: toml::Table = desk.text("bench.toml").parse().unwrap();
    let hash = flatsat_bench::sha256(&desk.read(bench["models"][model]["library"].as_str().unwrap()));
    for run in ["here", "node"] {
        let summary: serde_json::Value = desk.text(&format!("{run}/summary.json")).parse().unwrap();
        assert_eq!(summary["files_sha256"][format!("models.{model}.library")], hash);
    }

    for placement in ["", &on_node] {
        assert_eq!(desk.run(&format!("test --json {placement}")).json()["passed"], 1);
    }

    desk.run(&format!("run bench.toml --for {half} --store half --spawn {on_node}")).succeeds();
    let rest = format!("run bench.toml --for {whole} --restore half --out rest --json --spawn {on_node}");
    assert_eq!(desk.run(&rest).json()["values"], here["values"]);
    let dump = |run: &str| desk.run(&format!("bus dump {run}/bus.c10 --format csv")).succeeds().stdout;
    let (resumed, unbroken) = (dump("rest"), dump("here"));
    let messages = resumed.split_once('\n').unwrap_or_default().1;
    assert!(unbroken.ends_with(messages));
    assert!(messages.lines().count() as u64 >= here["bus_messages"].as_u64().unwrap() / 2);
    desk
}

/// The run fails with `message` here and on a node, where the server lives to say so.
fn fails_everywhere(desk: &Desk, model: &str, options: &str, message: &str) {
    for placement in [String::new(), format!("--set models.{model}.at=IO1 --spawn")] {
        let _ = std::fs::remove_dir_all(desk.path("failed"));
        desk.run(&format!("run bench.toml --out failed {options} {placement}")).fails(1, message);
        let summary: serde_json::Value = desk.text("failed/summary.json").parse().unwrap();
        let reason = summary["reason"].as_str().unwrap();
        assert!(reason.contains(&format!("model {model}")) && reason.contains(message), "{reason}");
        assert_eq!(desk.run("bus stats failed/bus.c10 --json").json()["messages"], summary["bus_messages"]);
    }
}

#[test]
fn a_wheel_in_c() {
    let desk = works_everywhere("c", "make", "wheel", ["5s", "10s"]);
    edit(&desk, "wheel.c", "= 600", "= 500");
    shell(&desk, "make -B");
    let restored = desk.run("run bench.toml --restore half --spawn --set models.wheel.at=IO1");
    assert!(restored.status != Some(0) && restored.stderr.contains("library"), "{restored:?}");
}

#[test]
fn a_gyro_in_cpp() {
    let desk = works_everywhere("cpp", "make", "gyro", ["5s", "10s"]);
    let bias = |seed| {
        desk.run(&format!("run bench.toml --seed {seed} --json")).json()["values"]["gyro.bias.0"].take()
    };
    assert_ne!(bias(1), bias(2));
    desk.run("run bench.toml --set models.gyro.noise=-1").fails(2, "exception: noise and bias_walk cannot");
    edit(&desk, "gyro.cpp", "ready = true;", "throw std::runtime_error(\"too cold\");");
    shell(&desk, "make -B");
    fails_everywhere(&desk, "gyro", "", "it threw an exception: too cold");
}

#[test]
fn a_thermal_node_in_fortran() {
    let desk = works_everywhere("fortran", "make", "panel", ["30m", "1h"]);
    desk.run("run bench.toml --set models.panel.band=[1]").fails(2, "a list of 2 is needed here");
    edit(&desk, "thermal.f90", "s%heating = .true.", "stop");
    shell(&desk, "make -B");
    fails_everywhere(&desk, "panel", "", "it ended the process, with `exit` or `stop`");
}

#[test]
fn a_battery_in_rust() {
    let desk = works_everywhere("rust", "cargo build --offline", "battery", ["30m", "1h"]);
    edit(&desk, "src/lib.rs", "let was_low", "assert!(self.charge > 0.9, \"a cell is flat\"); let was_low");
    shell(&desk, "cargo build --offline");
    fails_everywhere(&desk, "battery", "", "it panicked: a cell is flat");
}

#[test]
fn a_controller_reaches_other_models_and_instances_share_nothing() {
    let desk = template("c");
    shell(&desk, "make");
    compile_c(&desk, include_str!("plugins/controller.c"));
    let wheel = "kind = 'plugin', library = 'wheel.so', inertia = 0.01";
    let bench = format!(
        "timeline = [{{ at = '1005ms', write = 'obc.demand', value = 100 }}]\n\
         [record]\nfields = ['obc.*']\n[models]\nobc = {{ kind = 'plugin', library = 'unit.so' }}\n\
         driven = {{ {wheel}, address = 5 }}\nidle = {{ {wheel}, address = 6 }}\n\
         tick = {{ kind = 'signal.counter', period = '100ms' }}\namp = {{ kind = 'signal.gain', gain = 2 }}"
    );
    desk.write("bench.toml", bench);
    let values = desk.run("run bench.toml --for 2s --out here --json").json()["values"].take();
    let expected = json!({
        "obc.taken": 13, "amp.output": 26.0, "obc.alarmed_at": 1_255_000_000, "obc.silences": 20, "idle.speed": 0.0,
    });
    expected.as_object().unwrap().iter().for_each(|(path, value)| assert_eq!(&values[path], value, "{path}"));
    assert!((88..=90).contains(&values["obc.speed"].as_i64().unwrap()), "{values}");
    desk.run("run bench.toml --for 2s --out node --spawn --set models.obc.at=A --set models.driven.at=B")
        .succeeds();
    desk.assert_same_run("here", "node");
    assert_eq!(
        desk.run("run bench.toml --for 2s --set models.obc.power=false --json").json()["bus_messages"],
        0
    );
}

#[test]
fn a_model_is_a_device_in_the_leon3s_map() {
    let Some(desk) = crate::leon3::guest::desk_with("backed.c", &[]) else { return };
    desk.run("new kit --from model-fortran").succeeds();
    desk.write("card.f90", include_str!("plugins/card.f90"));
    shell(&desk, "gfortran -shared -fPIC -o card.so kit/flatsat.f90 card.f90");
    desk.write(
        "bench.toml",
        "[models.obc]\nkind = 'leon3'\nprogram = 'guest.elf'\n\
         devices.card = { kind = 'model', address = 0x20000000, interrupt = 9, read = 'card.read', write = 'card.write' }\n\
         [models.card]\nkind = 'plugin'\nlibrary = 'card.so'\n[record]\nfields = ['card.halves']",
    );
    let run = desk.run("run bench.toml --for 1s --out out --json").json();
    assert_eq!(run["reason"], "stopped by obc: the program has exited with code 0");
    assert_eq!(run["values"]["card.mode"], "written");
    assert!(desk.text("out/values.csv").contains("0001 0010"), "{}", desk.text("out/values.csv"));
    assert!(desk.text("out/log.jsonl").contains("\"a register was written\""));
}

fn faulty() -> Desk {
    let desk = template("c");
    compile_c(&desk, include_str!("plugins/faulty.c"));
    desk.write(
        "bench.toml",
        "[bench]\nduration = '2s'\n[models.unit]\nkind = 'plugin'\nlibrary = 'unit.so'\ndeed = 'none'\n\
         [models.obc]\nkind = 'mil1553.controller'\nminor_frame = '10ms'\nphase = '5ms'\n\
         messages = [{ from = { terminal = 1, subaddress = 1 }, words = 1 }]\n",
    );
    desk
}

#[test]
fn a_model_that_crashes_or_errs_is_named_and_the_recording_is_whole() {
    let desk = faulty();
    for (deed, message) in [
        ("null", "it crashed with SIGSEGV"),
        ("recurse", "it crashed with SIGSEGV"),
        ("pointer", "it crashed with SIGSEGV"),
        ("abort", "it crashed with SIGABRT"),
        ("exit", "it ended the process"),
        ("_exit", "it ended the process"),
        ("_Exit", "it ended the process"),
        ("quick_exit", "it ended the process"),
        ("fork", "its child ended well"),
        ("fork_abort", "its child failed"),
        ("fail", "the bearing has seized"),
        ("handle", "it used handle 0, which it did not declare as a timer"),
        ("argument", "it cannot take its argument: it has room for an integer, not nothing"),
        ("late", "only while it is built"),
    ] {
        fails_everywhere(&desk, "unit", &format!("--set models.unit.deed={deed}"), message);
        assert_eq!(desk.run("bus stats failed/bus.c10 --json").json()["messages"], 100, "{deed}");
    }
    desk.write(
        "bench.toml",
        desk.text("bench.toml") + "[[timeline]]\nat='1s'\nwrite='unit.label'\nvalue='long'",
    );
    fails_everywhere(&desk, "unit", "", "field label: it has room for a length of 3, not 4");
}

#[test]
fn a_library_or_bench_that_is_wrong_is_refused() {
    let desk = faulty();
    for (set, message) in [
        ("deed=clash", "the name \"count\" is used twice"),
        ("deed=outside", "field shared lies outside the model's state"),
        ("deed=early", "cannot act while it is built"),
        ("deed=stillborn", "models.unit: it crashed with SIGABRT"),
        ("deed=unborn", "models.unit: it ended the process"),
        ("deed=5", "text is needed here"),
        ("deeds=none", "unknown key \"deeds\"; the nearest is \"deed\""),
        ("library=bench.toml", "cannot load it"),
    ] {
        desk.run(&format!("run bench.toml --set models.unit.{set}")).fails(2, message);
    }
    edit(&desk, "bench.toml", "deed = 'none'", "");
    desk.run("run bench.toml").fails(2, "the key \"deed\" is missing");
    for (source, message) in [
        ("int other;", "it lacks the symbol flatsat_abi"),
        ("int flatsat_abi(void) { return 1; }", "it lacks the symbol flatsat_build"),
        ("int flatsat_abi(void) { return 99; }", "built for version 99 of the model ABI"),
        ("int elsewhere(void); int flatsat_abi(void) { return elsewhere(); }", "undefined symbol: elsewhere"),
    ] {
        compile_c(&desk, source);
        desk.run("run bench.toml").fails(2, message).fails(2, "bench.toml:5: models.unit.library");
    }
}

#[test]
fn a_server_cannot_choose_a_nodes_library() {
    let desk = faulty();
    edit(&desk, "bench.toml", "deed =", "at = 'IO1'\ndeed =");
    desk.write("other.so", desk.read("unit.so"));
    let (server, address) = desk.serve("run bench.toml --set models.unit.library=other.so");
    let message = "a server cannot choose a node's code";
    desk.run(&format!("join bench.toml --as IO1 --server {address}")).fails(2, message);
    server.finish().fails(2, message);
}

#[test]
fn a_server_gives_a_nodes_plugin_a_text_only_if_the_node_agrees() {
    let desk = faulty();
    edit(&desk, "bench.toml", "deed =", "at = 'IO1'\ndeed =");
    let (set, message) = ("--set models.unit.deed=rest", "a server cannot give a node's plugin a text");
    let (server, address) = desk.serve(&format!("run bench.toml {set}"));
    desk.run(&format!("join bench.toml --as IO1 --server {address}")).fails(2, message);
    server.finish().fails(2, message);
    let (server, address) = desk.serve(&format!("run bench.toml {set}"));
    desk.run(&format!("join bench.toml --as IO1 --server {address} {set}")).succeeds();
    server.finish().succeeds();
}

#[test]
fn an_exit_on_a_models_own_thread_is_no_success() {
    let desk = faulty();
    desk.write("threaded.toml", "[models.m]\nkind = 'plugin'\nlibrary = 'threaded.so'\n");
    let source = r#"
        #include <pthread.h>
        #include <stdlib.h>
        #include "flatsat.h"
        static void *leave(void *nothing) { exit(0); }
        static void step(fs_model *m, void *state) {
            pthread_t thread;
            pthread_create(&thread, 0, leave, 0);
            pthread_join(thread, 0);
        }
        FLATSAT_MODEL(m) { fs_cyclic(m, "step", FS_MS, 0, step); }
    "#;
    for exit in ["exit(0)", "_Exit(256)"] {
        desk.write("threaded.c", source.replace("exit(0)", exit));
        shell(&desk, "cc -shared -fPIC -pthread -o threaded.so threaded.c");
        desk.run("run threaded.toml --for 1s --no-record")
            .fails(1, "a thread of a loaded model has ended the process");
    }
}
