//! Speed against the round trip to the nodes.

use std::fmt::Write;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::lab::{Lab, OUT, Summary};
use super::relay::relay;
use super::table::{Row, Target};
use super::usage::{Node, free_address};

const NODES: usize = 8;
const FRAME_MS: f64 = 10.0;
/// The one that has targets, in microseconds.
const ROUND_TRIP: u64 = 2000;

pub fn measure(lab: &Lab) -> Result<Vec<Row>> {
    let camera = lab.demo("camera")?;
    let mut rows = Vec::new();
    for round_trip in [500, ROUND_TRIP, 5000, 8000] {
        let [speed] = lab.medians(|| {
            let summary = run(lab, &camera, 1, round_trip, "--for 3s")?;
            Ok([summary.sim_s / summary.wall_s])
        })?;
        let work = format!("`camera`, with a round trip of {} ms", round_trip as f64 / 1e3);
        rows.push(Row::new(work, speed, "x real time", Target::AtLeast(1.0)));
    }
    let [late] = lab.medians(|| {
        let summary = run(lab, &camera, 1, ROUND_TRIP, "--for 5s --speed 1")?;
        Ok([summary.lateness_us.map_or(f64::INFINITY, |lateness| lateness.p99 / 1e3)])
    })?;
    rows.push(Row::new("`camera` in real time at 2 ms, p99 lateness", late, "ms", Target::Under(FRAME_MS)));
    for (remote, is_remote) in
        [("terminal", [false, true]), ("sensor", [true, false]), ("sensor and a terminal", [true; 2])]
    {
        lab.workspace.shell.write_file("eight.toml", eight_nodes(is_remote)?)?;
        let [trips] = lab.medians(|| {
            let summary = run(lab, "eight.toml", NODES, ROUND_TRIP, "--for 3s")?;
            Ok([summary.wall_s / summary.sim_s * FRAME_MS / (ROUND_TRIP as f64 / 1e3)])
        })?;
        let work = format!("Eight nodes at 2 ms, each with a {remote}");
        // From one remote model to another, a value makes two trips through the server.
        let needed = is_remote.iter().filter(|&&is| is).count() as f64;
        rows.push(Row::new(work, trips, "round trips a frame", Target::AtMost(1.5 * needed)));
    }
    Ok(rows)
}

/// In every frame a sensor gives each terminal a new value, and the controller commands and reads it.
fn eight_nodes(is_remote: [bool; 2]) -> Result<String> {
    let (mut connections, mut models, mut messages) = (String::new(), String::new(), String::new());
    for n in 1..=NODES {
        let [sensor, terminal] =
            is_remote.map(|is| if is { format!(", at = 'IO{n}'") } else { String::new() });
        writeln!(connections, "{{ from = 'sensor{n}.count', to = 'unit{n}.tx2.count' }},")?;
        writeln!(models, "sensor{n} = {{ kind = 'signal.counter', period = '{FRAME_MS}ms'{sensor} }}")?;
        writeln!(
            models,
            "unit{n} = {{ kind = 'mil1553.terminal', address = {n}{terminal}, subaddresses = [\
             {{ number = 1, direction = 'receive', words = 4 }}, \
             {{ number = 2, direction = 'transmit', words = 1, word_names = ['count'] }}] }}"
        )?;
        writeln!(messages, "{{ to = {{ terminal = {n}, subaddress = 1 }}, data = [1, 2, 3, 4] }},")?;
        writeln!(messages, "{{ from = {{ terminal = {n}, subaddress = 2 }}, words = 1 }},")?;
    }
    Ok(format!(
        "connections = [{connections}]\n[models]\n{models}[models.bc]\nkind = 'mil1553.controller'\n\
         minor_frame = '{FRAME_MS}ms'\nmessages = [{messages}]\n[record]\nfields = ['unit*.tx2.count']\n"
    ))
}

/// Runs the bench with its nodes IO1, IO2 and so on behind a relay, and requires a local run's files.
fn run(lab: &Lab, bench: &str, nodes: usize, round_trip_us: u64, options: &str) -> Result<Summary> {
    let files = || ["bus.c10", "values.csv"].map(|name| std::fs::read(lab.path(OUT).join(name)).ok());
    lab.run(&[], &format!("{bench} {options} --local"))?;
    let (expected, server) = (files(), free_address()?);
    let far_end = relay(server, Duration::from_micros(round_trip_us))?;
    let join = |n| Node::join(lab, &[], bench, &format!("IO{n}"), far_end);
    let nodes = (1..=nodes).map(join).collect::<Result<Vec<_>>>()?;
    let summary = lab.run(&[], &format!("{bench} {options} --listen {server}"))?;
    nodes.into_iter().try_for_each(Node::finish)?;
    ensure!(files() == expected && expected[0].is_some(), "the distance changed the recording");
    Ok(summary)
}
