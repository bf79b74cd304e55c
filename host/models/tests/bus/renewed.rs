//! A kernel that is renewed runs as one that was just built.

use std::path::Path;

use flatsat_kernel::{Command, Time, ValueRef};

use crate::run::{Outputs, TWO_TERMINALS};
use crate::stored::{BUSY_BUS, Rig, demo};

/// When, in sevenths of the span; a routine to call or a field to write; the value.
type Deed = (u64, &'static str, ValueRef<'static>);

fn play(rig: &mut Rig, deeds: &[Deed], seventh_us: u64, sevenths: u64) -> Vec<(Outputs, Vec<String>)> {
    let step = |now| {
        for &(_, path, value) in deeds.iter().filter(|deed| deed.0 == now) {
            let write = |_| Command::Write(rig.0.field(path).unwrap(), value);
            let command = rig.0.entry(path).map_or_else(write, |entry| Command::Call(entry, value));
            rig.0.obey(command).unwrap();
        }
        rig.run_on(Time::from_micros((now + 1) * seventh_us))
    };
    (0..sevenths).map(step).collect()
}

/// Runs are left at several instants, most of them within a message.
fn assert_renewable(text: &str, seventh_us: u64, deeds: &[Deed]) {
    let fresh = |seed: u64| {
        let mut bench: toml::Table = text.parse().unwrap();
        bench.remove("timeline");
        bench["bench"].as_table_mut().unwrap().insert("seed".into(), (seed as i64).into());
        Rig::start(&bench.to_string(), Path::new("."))
    };
    let mut used = fresh(99);
    for (seed, sevenths) in (1..=7).flat_map(|seed| [(seed, seed), (seed + 10, 7)]) {
        assert!(used.0.renew(seed));
        used.0.initialise().unwrap();
        let renewed = play(&mut used, deeds, seventh_us, sevenths);
        assert!(renewed == play(&mut fresh(seed), deeds, seventh_us, sevenths), "seed {seed}");
    }
}

const ON: ValueRef = ValueRef::Bool(true);
const OFF: ValueRef = ValueRef::Bool(false);

#[test]
fn a_bus_with_faults_retries_and_queues() {
    let deeds = [
        (1, "bus.inject", ValueRef::Text("id = 'noise'\nkind = 'dead_bus'\nprobability = 0.3")),
        (1, "one.vector", ValueRef::Int(1 << 15)),
        (2, "one.tx3", ValueRef::Words(&[5])),
        (2, "bc.put.count", ValueRef::Int(1 << 15)),
        (3, "bus.a_cut", ON),
        (4, "bc.ask.send", ValueRef::Nothing),
        (5, "one.state.silent", ON),
        (6, "two.power", OFF),
    ];
    assert_renewable(&format!("[bench]\n{TWO_TERMINALS}{BUSY_BUS}"), 3_030, &deeds);
}

#[test]
fn signals() {
    assert_renewable(&demo("signals").0, 111_111, &[(3, "amplifier.gain", ValueRef::Float(7.0))]);
}

#[test]
fn cameras_in_any_state() {
    let deeds = [
        (1, "payload.state.terminal_flag", ON),
        (4, "payload.state.busy", ON),
        (5, "payload.state.silent", ON),
        (6, "payload.power", OFF),
    ];
    assert_renewable(&demo("fdir").0, 17_777, &deeds);
}
