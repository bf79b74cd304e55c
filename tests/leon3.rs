//! The model `leon3` in a bench.

pub mod guest;

use std::io::{Read, Write};
use std::net::TcpStream;

use flatsat_bench::{Plan, Source};
use flatsat_kernel::{Context, Entry, Fault, FieldType, Interrupt, Model, Time, Type, ValueRef};
use serde_json::json;

use crate::support::*;
use guest::{desk_doing, desk_with};

const OBC: &str = "[models.obc]\nkind = \"leon3\"\nprogram = \"guest.elf\"\n";

fn with_bench(desk: Option<Desk>, more: &str) -> Option<Desk> {
    desk.inspect(|desk| desk.write("bench.toml", format!("{OBC}{more}")))
}

fn counting(more: &str) -> Option<Desk> {
    with_bench(desk_with("variables.c", &["-g"]), more)
}

#[test]
fn variables_have_their_types() {
    let expected = json!({
        "tiny": -5, "half": 65535, "wide": -5_000_000_000i64, "kicks": true, "mode": -2, "gain": 0.5,
        "angle": 1e19, "pointer": 0x8000_0100u32, "bytes.2": 3, "words.1": 0xABCD, "guest.power": 77,
        "channels.1.tag": 120, "channels.1.level": -300, "channels.1.low": 5, "channels.1.high": -9,
        "channels.1.grid.1.2": 2.5,
    });
    let names: Vec<_> = expected.as_object().unwrap().keys().collect();
    for flags in [&["-g"][..], &["-gdwarf-2", "-gstrict-dwarf"], &["-gdwarf-4"]] {
        let Some(desk) = with_bench(desk_with("variables.c", flags), &format!("variables = {names:?}"))
        else {
            return;
        };
        let result = desk.run("run bench.toml --for 1ms --json").json();
        for &name in &names {
            assert_eq!(result["values"][format!("obc.{name}")], expected[name], "{name} with {flags:?}");
        }
    }
}

#[test]
fn writes_reach_memory_and_a_routine_reads_it() {
    let steps = [
        ("tiny", "-128", "tiny", "[80]"),
        ("half", "65537", "half", "[00, 01]"),
        ("gain", "-2", "gain", "[C0, 00, 00, 00]"),
        ("bytes", "[9]", "bytes", "[09, 02, 03]"),
        ("words", "[1, 2]", "words+1,3", "[01, 00, 02]"),
        ("channels.1.high", "-1", "channels+36,2", "[BF, C0]"),
    ];
    let item = |(field, value, range, _)| {
        format!(
            "[[timeline]]\nat = \"1ms\"\nwrite = \"obc.{field}\"\nvalue = {value}\n\
             [[timeline]]\nat = \"1ms\"\ncall = \"obc.read_memory\"\nargument = \"{range}\"\n"
        )
    };
    let Some(desk) = counting(&steps.map(item).concat()) else { return };
    let said = desk.run("run bench.toml --for 2ms").fails(0, "written to half does not fit").stderr;
    for (_, _, _, bytes) in steps {
        assert!(said.contains(&format!("the reply is {bytes}")), "{bytes} is not in {said}");
    }
}

#[test]
fn a_stimulus_names_a_variable_in_a_list_or_by_kind() {
    for aim in ["target = 'obc', field = ['tiny']", "field = ['obc.tiny']", "kind = 'leon3', field = 'tiny'"]
    {
        let Some(desk) = counting("") else { return };
        let stimulus =
            format!("stimuli.s={{ inject = 'value', at = '900us', value = 7, {aim} }}").replace(' ', "");
        assert_eq!(
            desk.run(&format!("run bench.toml --for 1ms --json --set {stimulus}")).json()["values"]["obc.tiny"],
            7
        );
    }
}

#[test]
fn without_dwarf_a_variable_has_its_symbols_size() {
    let Some(desk) = with_bench(desk_with("variables.c", &[]), "variables = [\"tiny\"]") else { return };
    assert_eq!(desk.run("run bench.toml --for 1ms --json").json()["values"]["obc.tiny"], 251);
    desk.run("run bench.toml --set models.obc.variables=['channels.1']").fails(2, "compile it with -g");
}

#[test]
fn unknown_variables_are_refused_with_the_nearest() {
    let Some(desk) = counting("") else { return };
    for (name, message) in [
        ("totl", "unknown variable \"totl\"; the nearest is \"total\""),
        ("channels.1.levl", "the nearest is \"level\""),
        ("channels.2", "not an element of this array of 2"),
        ("main", "unknown variable \"main\""),
    ] {
        desk.run(&format!("run bench.toml --set record.fields=['obc.{name}']")).fails(2, message);
    }
}

#[test]
fn a_store_shows_at_its_own_cycle() {
    let Some(desk) = counting("[record]\nfields = [\"obc.stored_at\"]") else { return };
    desk.run("run bench.toml --for 5.5ms --out out").succeeds();
    let values = desk.text("out/values.csv");
    let rows = values.lines().filter_map(|row| row.split_once(','));
    let mut rows: Vec<(f64, f64)> =
        rows.filter_map(|(time, cycle)| time.parse().ok().zip(cycle.parse().ok())).collect();
    rows.dedup_by_key(|row| row.1);
    assert_eq!(rows.len(), 6, "{values}");
    for (time, cycle_before) in &rows[1..] {
        assert_eq!((time * 1e9).round(), 25.0 * (cycle_before + 1.0));
    }
}

#[test]
fn engine_speed_and_placement_change_nothing() {
    let rest = "at = \"IO1\"\nclock = \"33.3MHz\"\n\
        [models.tick]\nkind = \"signal.counter\"\nperiod = \"1370us\"\n\
        [[connections]]\nfrom = \"tick.count\"\nto = \"obc.step\"\n\
        [[timeline]]\nat = \"100ms\"\ncall = \"obc.reset\"\n\
        [record]\nfields = [\"obc.total\", \"obc.checksum\", \"obc.stored_at\"]";
    let Some(desk) = counting(rest) else { return };
    let run =
        |out: &str, how: &str| desk.run(&format!("run bench.toml --for 0.3s --out {out} {how}")).succeeds();
    run("first", "--local");
    assert!(desk.text("first/values.csv").lines().count() > 800);
    for (out, how) in [
        ("interpreted", "--local --set models.obc.engine=interpreter"),
        ("paced", "--local --speed 2"),
        ("far", "--spawn"),
    ] {
        run(out, how);
        desk.assert_same_run("first", out);
    }
}

#[test]
fn two_processors_share_a_bench() {
    let rest = "variables = [\"total\"]\n[models.twin]\nkind = \"leon3\"\nprogram = \"guest.elf\"\nat = \"IO1\"\n\
        [[connections]]\nfrom = \"obc.ticks\"\nto = \"twin.step\"\n\
        [record]\nfields = [\"twin.total\", \"obc.checksum\"]";
    let Some(desk) = counting(rest) else { return };
    let values = &desk.run("run bench.toml --for 4.5ms --local --out local --json").json()["values"];
    // Each `ticks` is stored a few cycles before the twin, in step with it, loads `step`.
    assert_eq!((&values["obc.total"], &values["twin.total"]), (&json!(4), &json!(1 + 2 + 3 + 4)));
    desk.run("run bench.toml --for 1.02ms --local --out near").succeeds();
    desk.run("run bench.toml --for 1.02ms --spawn --out far").succeeds();
    desk.assert_same_run("near", "far");
}

#[test]
fn the_watchdog_and_the_power_restart_the_program() {
    let rest = "variables = [\"ticks\"]\ndevices.timer.watchdog = \"5ms\"\n\
        [[timeline]]\nat = \"20ms\"\nwrite = \"obc.kicks\"\nvalue = false\n\
        [[timeline]]\nat = \"40ms\"\ncall = \"obc.power_off\"\n\
        [[timeline]]\nat = \"60ms\"\nwrite = \"obc.power\"\nvalue = true";
    let Some(desk) = counting(rest) else { return };
    for (end, expected) in
        [("23.5ms", [23, 0, 0]), ("30ms", [5, 1, 1]), ("59ms", [0, 1, 1]), ("63.5ms", [3, 2, 1])]
    {
        let values = &desk.run(&format!("run bench.toml --for {end} --out {end} --json")).json()["values"];
        assert_eq!(
            json!(["ticks", "resets", "watchdog_expiries"].map(|name| &values[format!("obc.{name}")])),
            json!(expected)
        );
    }
    assert_eq!(desk.text("63.5ms/log.jsonl").matches("uart: booted").count(), 3);
}

#[test]
fn a_halt_ends_the_run_or_waits_for_the_watchdog() {
    let Some(desk) = with_bench(desk_doing("crash()"), "devices.timer.watchdog = \"1s\"") else { return };
    desk.run("run bench.toml --for 2.5s").fails(1, "model obc: the processor halted in error mode");
    let values = &desk.run("run bench.toml --for 2.5s --set models.obc.on_halt=wait --json").json()["values"];
    assert_eq!((&values["obc.resets"], &values["obc.halted"]), (&json!(2), &json!(true)));
}

#[test]
fn a_uart_reaches_a_model_through_fields_or_routines() {
    let twin = "[models.twin]\nkind = \"leon3\"\nprogram = \"guest.elf\"\n";
    let end = "[[timeline]]\nat = \"1ms\"\ncall = \"obc.uart.receive\"\nargument = [111, 107, 10, 46]\n";
    let by_fields = format!("{twin}[[connections]]\nfrom = \"obc.uart.tx\"\nto = \"twin.uart.rx\"");
    for link in [by_fields, format!("devices.uart.send = \"twin.uart.receive\"\n{twin}")] {
        let rest = format!("on_halt = \"wait\"\ndevices.uart.to = \"model\"\n{link}\n{end}");
        let Some(desk) = with_bench(desk_doing("echo()"), &rest) else { return };
        let said = desk.run("run bench.toml --for 1s").succeeds().stderr;
        let lines: Vec<_> =
            said.lines().filter_map(|line| Some(line.split_once("twin: uart: ")?.1)).collect();
        assert_eq!(lines, ["hello", "hello", "ok", "."]);
    }
}

#[test]
fn an_unfinished_line_is_kept_when_another_model_fails_the_run() {
    let rest = "[models.twin]\nkind = \"leon3\"\nprogram = \"guest.elf\"\n\
        [[timeline]]\nat = \"1ms\"\ncall = \"obc.uart.receive\"\nargument = [111, 107]\n\
        [[timeline]]\nat = \"50ms\"\ncall = \"twin.read_memory\"\nargument = \"nowhere\"\n";
    let Some(desk) = with_bench(desk_doing("echo()"), rest) else { return };
    let said = desk.run("run bench.toml --for 1s").fails(1, "nowhere").stderr;
    assert!(said.contains("obc: uart: ok"), "{said}");
}

#[test]
fn a_tcp_client_also_gets_what_was_sent_before_it_came() {
    let Some(desk) = with_bench(desk_doing("echo()"), "devices.uart = { to = \"tcp\", port = 0 }") else {
        return;
    };
    let mut run = desk.start("run bench.toml --speed 1");
    let address = run.word_after("uart listens on ");
    run.word_after("uart: hello");
    let (mut client, mut heard) = (TcpStream::connect(address).unwrap(), String::new());
    client.write_all(b"over.").unwrap();
    client.read_to_string(&mut heard).unwrap();
    assert_eq!(heard, "hello\nover.");
    run.finish().succeeds();
}

#[test]
fn a_server_gives_a_node_neither_a_program_nor_a_port() {
    let Some(desk) = with_bench(desk_doing(""), "at = \"IO1\"") else { return };
    desk.write("other.elf", desk.read("guest.elf"));
    for (set, message) in [
        ("program=other.elf", "a server cannot choose a node's code"),
        ("devices={uart={to='tcp',port=0}}", "a server cannot open"),
    ] {
        let (server, address) = desk.serve(&format!("run bench.toml --set models.obc.{set}"));
        desk.run(&format!("join bench.toml --as IO1 --server {address}")).fails(2, message);
        server.finish().fails(2, message);
    }
}

/// A read gives its offset plus a base. A write sets the base to its offset plus its value, and interrupts.
struct Adder {
    read: Entry,
    done: Interrupt,
    base: i64,
}

impl Model for Adder {
    fn handle(&mut self, entry: Entry, argument: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        let argument = i64::of(argument);
        if entry == self.read {
            cx.reply(ValueRef::Int(self.base + argument));
        } else {
            self.base = (argument >> 32) + (argument & 0xFFFF_FFFF);
            cx.raise(self.done, ValueRef::Nothing);
        }
        Ok(())
    }
}

#[test]
fn another_model_can_serve_a_devices_registers() {
    let rest = "[models.obc.devices.card]\nkind = \"model\"\naddress = 0x20000000\ninterrupt = 9\n\
        read = \"adder.read\"\nwrite = \"adder.write\"\n[models.adder]\nkind = \"adder\"";
    let Some(desk) = with_bench(desk_with("backed.c", &[]), rest) else { return };
    let mut registry = flatsat_models::registry();
    registry.add_kind("adder", "", |_, publisher| {
        publisher.routine("write", Type::Int, Type::Nothing);
        let (read, done) = (
            publisher.routine("read", Type::Int, Type::Int),
            publisher.raises("obc.card.raise", Type::Nothing),
        );
        Ok(Box::new(Adder { read, done, base: 1000 }))
    });
    let plan = Plan::parse(Source::read(&desk.path("bench.toml")).unwrap(), Vec::new(), &registry).unwrap();
    let mut kernel = plan.build_local().unwrap().kernel;
    kernel.initialise().and_then(|()| kernel.run_until(Time::from_secs(1))).unwrap();
    assert_eq!(kernel.stop_reason(), Some("obc: the program has exited with code 0"));
}
