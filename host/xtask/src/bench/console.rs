//! The console's page in Chromium, and what it costs a run.

use std::fs;

use anyhow::Result;
use serde::de::DeserializeOwned;

use super::lab::{Lab, RECORDING, json};
use super::table::{Row, Target};
use crate::setup::{self, Purpose};

/// A plot's samples fill in a minute, and only after that should memory be flat.
const WATCHED_SECONDS: u32 = 150;
/// The simulated seconds of a free run, and its options.
const FREE_RUNS: [(&str, u32, &str); 2] = [("not recorded", 20_000, "--no-record"), ("recorded", 8000, "")];
/// The simulated seconds of `busload` that fill a gigabyte.
const RECORDED_SECONDS: u32 = 8600;

fn in_browser<T: DeserializeOwned>(lab: &Lab, arguments: &str) -> Result<T> {
    let script = lab.workspace.root.join("host/xtask/python/console_speed.py");
    let command = lab.workspace.shell.cmd(setup::python(lab.workspace)?).arg(script).arg(&lab.binary);
    json(command.args(arguments.split_whitespace()))
}

pub fn measure(lab: &Lab) -> Result<Vec<Row>> {
    setup::system_packages(lab.workspace, Purpose::Browser)?;
    let bench = lab.demo("busload")?;

    let [paint, values] = lab.medians(|| in_browser(lab, &format!("paint {bench}")))?;
    let [frames, updates, growth]: [f64; 3] = in_browser(lab, &format!("plots {bench} {WATCHED_SECONDS}"))?;
    let plots = "Console, `busload` in real time with 20 plots";
    let mut rows = vec![
        Row::new("Console, first paint", paint, "ms", Target::AtMost(300.0)),
        Row::new("Console, first values", values, "ms", Target::AtMost(1000.0)),
        Row::new(plots, frames, "frames/s", Target::AtLeast(30.0)),
        Row::new(format!("{plots}, new values"), updates, "a second", Target::AtLeast(15.0)),
        Row::new(format!("{plots}, heap at the end over heap halfway"), growth, "x", Target::AtMost(1.1)),
    ];

    for (kind, seconds, options) in FREE_RUNS {
        let costs: [f64; 2] =
            lab.medians(|| in_browser(lab, &format!("cost {bench} {seconds} {options}")))?;
        rows.extend(["overview", "monitor"].into_iter().zip(costs).map(|(view, cost)| {
            let work = format!("Free `busload`, {kind}, processor time with the {view} open over without");
            Row::new(work, cost, "x", Target::Under(1.05))
        }));
    }

    let messages = lab.run(&[], &format!("{bench} --local --for {RECORDED_SECONDS}s"))?.bus_messages;
    let work =
        format!("`bus view` on {:.1} GB, cached", fs::metadata(lab.path(RECORDING))?.len() as f64 / 1e9);
    let [first, indexed, jump] =
        lab.medians(|| in_browser(lab, &format!("recording {RECORDING} {messages}")))?;
    rows.extend([
        Row::new(format!("{work}, first screen"), first, "ms", Target::AtMost(1000.0)),
        Row::new(format!("{work}, until all can be scrolled to"), indexed, "ms", Target::AtMost(5000.0)),
        Row::new(format!("{work}, a jump to its end"), jump, "ms", Target::AtMost(1000.0)),
    ]);
    Ok(rows)
}
