//! The models that an interface definition gives, and the demo `aocs`.

use serde_json::{Value, json};

use crate::support::*;

/// A copy of the demo, with `more` at the end of its bench file.
fn demo(more: &str) -> Desk {
    let desk = Desk::new();
    desk.run("new . --from aocs").succeeds();
    desk.write("bench.toml", desk.text("bench.toml") + more);
    desk
}

const TABLE: &str = "\
name,terminal,subaddress,direction,rate,word (from 1),bits (lsb 0),type,scale,unit,max,states,initial
Bus volts,7,1,transmit,50,1,15..4,unsigned,0.01,V,30,,28
mode,7,1,transmit,50,1,1..0,enum,,,,0=off|2=on,
cells,7,1,transmit,50,2,7..0,bcd,,,,,12
power,7,2,receive,20,1,,signed,,W,,,-5
heater,7,3,receive,,1,0,flag,,,,,
tick,31,9,receive,10,1,,unsigned,,,,,3
";

/// Runs a controller and terminal 7 of [`TABLE`] for a second.
fn small(timeline: &str, more: &str) -> Done {
    let desk = Desk::with_bench(&format!(
        "timeline = [{timeline}]\n[bench]\nduration = '1s'\n[models]\n\
         bc = {{ kind = 'icd.controller', table = 'eps.csv' }}\n\
         eps = {{ kind = 'icd.terminal', table = 'eps.csv' }}\n{more}"
    ));
    desk.write("eps.csv", TABLE);
    desk.run("run bench.toml --json")
}

#[track_caller]
fn assert_values(done: Done, expected: Value) {
    let values = &done.json()["values"];
    for (path, value) in expected.as_object().unwrap() {
        assert_eq!(&values[path], value, "{path}");
    }
}

#[test]
fn the_attitude_settles_wherever_the_models_run() {
    let desk = demo("");
    let result = desk.run("run bench.toml --local --out local --json").json();
    assert!(result["values"]["body.error"].as_f64().unwrap() < 0.05, "{result}");
    desk.run("run bench.toml --spawn --out spawned").succeeds();
    desk.assert_same_run("local", "spawned");
}

#[test]
fn the_wheels_end_with_the_momentum_that_the_body_began_with() {
    let values = &demo("").run("run bench.toml --local --json").json()["values"];
    let length = |vector: [f64; 3]| vector.iter().map(|part| part * part).sum::<f64>().sqrt();
    let at_first = length([12.0 * 0.5, 10.0, -8.0]).to_radians();
    // One turn a minute is 6 degrees a second.
    let rpm = ["x", "y", "z"].map(|axis| values[format!("bc.wheel_{axis}.speed")].as_f64().unwrap());
    let at_last = 0.02 * (6.0 * length(rpm)).to_radians();
    assert!((at_last / at_first - 1.0).abs() < 0.01, "{at_first} became {at_last}");
}

#[test]
fn the_loop_survives_one_cut_bus_but_not_two() {
    let cut = |half| format!("[[timeline]]\nat = '2s'\nwrite = 'bus.{half}_cut'\nvalue = true\n");
    demo(&cut("a")).run("run bench.toml --local").succeeds();
    let done = demo(&(cut("a") + &cut("b"))).run("run bench.toml --local --json");
    let result: Value = done.stdout.parse().unwrap();
    let settles = &result["properties"][0];
    assert_eq!((&settles["name"], &settles["holds"]), (&json!("attitude_settles"), &json!(false)));
    done.fails(1, "gyro_tx1 failed");
}

#[test]
fn a_restored_run_ends_as_an_unbroken_one_does() {
    let desk = demo("");
    let values =
        |options| desk.run(&format!("run bench.toml --local --json {options}")).json()["values"].take();
    values("--for 3s --store early.state");
    assert_eq!(values("--restore early.state"), values(""));
}

#[test]
fn the_decoded_recording_shows_it_settle() {
    let desk = demo("");
    let check = |run: &str| {
        let dump = desk.run(&format!("bus dump {run}/bus.c10 --icd signals.csv")).succeeds();
        desk.write("decoded.csv", dump.stdout);
        desk.run("check decoded.csv --properties telemetry.toml").status
    };
    desk.run("run bench.toml --local --out damped").succeeds();
    desk.run("run bench.toml --local --out swinging --set models.law.damping=0.1");
    assert_eq!([check("damped"), check("swinging")], [Some(0), Some(1)]);
}

#[test]
fn every_terminal_passes_validation() {
    let desk = demo("");
    for terminal in 1..=5 {
        desk.run(&format!("bus validate bench.toml --terminal {terminal}")).succeeds();
    }
}

#[test]
fn messages_go_at_their_rates_with_their_initial_values() {
    let expected = json!({
        "bc.rt7_tx1.successes": 50, "bc.rt7_rx2.successes": 20, "bc.rt31_rx9.successes": 10,
        "bc.rt7_rx3.successes": 0, "bc.Bus_volts": 28.0, "bc.mode": "off", "bc.cells": 12,
        "bc.rt7_tx1.in_limits": true, "eps.rx2.power": -5, "eps.power": true, "eps.tick": 3,
    });
    assert_values(small("", ""), expected);
}

#[test]
fn signals_cross_the_bus_in_both_directions() {
    let timeline = "{ at = '0.1s', write = 'eps.Bus_volts', value = 31.004 }, \
        { at = '0.1s', write = 'eps.mode', value = 'on' }, { at = '0.1s', write = 'bc.power', value = -300 }, \
        { at = '0.1s', write = 'bc.tick', value = 9 }, { at = '0.1s', write = 'bc.heater', value = true }, \
        { at = '0.2s', call = 'bc.rt7_rx3.send' }";
    let expected = json!({
        "bc.Bus_volts": 31.0, "bc.mode": "on", "bc.rt7_tx1.in_limits": false,
        "eps.rx2.power": -300, "eps.tick": 9, "eps.heater": true,
    });
    assert_values(small(timeline, ""), expected);
}

#[test]
fn raw_words_are_decoded_and_a_malformed_number_is_reported_once() {
    let done = small("{ at = '0.1s', write = 'eps.tx1', value = [0x0642, 0x1A] }", "");
    assert_eq!(done.stderr.matches("0x1A is not binary-coded decimal").count(), 1, "{}", done.stderr);
    assert_values(done, json!({"eps.Bus_volts": 1.0, "bc.Bus_volts": 1.0, "bc.mode": "on", "bc.cells": 12}));
}

#[test]
fn a_reset_brings_back_the_initial_values() {
    let timeline = "{ at = '0.1s', write = 'eps.cells', value = 99 }, { at = '0.5s', call = 'eps.reset' }";
    assert_values(small(timeline, ""), json!({"eps.cells": 12, "bc.cells": 12, "bc.Bus_volts": 28.0}));
}

#[test]
fn stimuli_force_a_signal_and_silence_a_terminal() {
    let stimuli = "[stimuli]\n\
        stuck = { inject = 'value', field = 'eps.cells', value = 7, force = true, at = '0.1s' }\n\
        mute = { inject = 'state', target = 'eps', state = 'silent', at = '0.8s' }";
    let done = small("{ at = '0.2s', write = 'eps.cells', value = 99 }", stimuli);
    assert_values(done, json!({"bc.cells": 7, "bc.rt7_tx1.failures": 10}));
}

#[test]
fn a_value_that_does_not_fit_fails_the_run() {
    for (path, value, cause) in [
        ("eps.Bus_volts", "41", "41.0 does not fit Bus volts"),
        ("eps.mode", "'idle'", "\"idle\" does not fit mode"),
        ("bc.power", "32768", "model bc: rt7_rx2: 32768 does not fit power"),
    ] {
        let timeline = format!("{{ at = '250ms', write = '{path}', value = {value} }}");
        small(&timeline, "").fails(1, cause).fails(1, "250ms");
    }
}

#[test]
fn a_terminal_that_the_table_lacks_is_refused() {
    small("", "other = { kind = 'icd.terminal', table = 'eps.csv', address = 8 }")
        .fails(2, "no terminal 8, but 7");
    demo("[models.sun]\nkind = 'icd.terminal'\ntable = 'signals.csv'")
        .run("run bench.toml --local")
        .fails(2, "no device sun; give `address`: 1 (wheel_x)");
}

#[test]
fn each_run_of_a_campaign_starts_afresh() {
    let desk = demo(
        "[stimuli.late]\ninject = 'state'\ntarget = 'gyro'\nstate = 'off'\nat = { uniform = ['26s', '29s'] }\n\
         [[properties]]\nname = 'starts_off'\npattern = 'existence'\np = 'body.error > 26 && bc.gyro.rate_y > 0.9'\n",
    );
    desk.write("campaign.toml", "[campaign]\nbench = 'bench.toml'\nmax_runs = 12");
    let done = desk.run("verify campaign.toml --local --jobs 1 --json");
    let results: Value = done.stdout.parse().unwrap_or_else(|_| panic!("{done:?}"));
    assert_eq!(results["runs"], 12);
    assert!(results["properties"].as_array().unwrap().iter().all(|one| one["estimate"] == 1.0), "{results}");
}
