//! How fast OPM models are exported and run.

use std::fs;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::lab::{Lab, OUT, json};
use super::table::{Row, Target};
use super::usage::Usage;

const THINGS: usize = 100_000;
const FEW_THINGS: usize = THINGS / 10;
/// Two processes that start each other for ever.
const BLINKER: &str = "Lamp can be dark or lit.\nState dark of Lamp is initial.\n\
    Lamp triggers Lighting when it enters dark.\nLighting changes Lamp from dark to lit.\n\
    Lamp triggers Dimming when it enters lit.\nDimming changes Lamp from lit to dark.\n\
    Lighting lasts 1 second.\nDimming lasts 1 second.\n";
const FIRINGS: u64 = 25_000_000;
const LAMPS: u64 = THINGS as u64 / 4;

#[derive(Deserialize)]
struct Exported {
    objects: usize,
    processes: usize,
}

#[derive(Deserialize)]
struct Ran {
    firings: u64,
    wall_s: f64,
}

pub fn measure(lab: &Lab) -> Result<Vec<Row>> {
    lab.demo("lunar")?;
    let mut rows = Vec::new();
    let mut models = lab.workspace.shell.read_dir("lunar")?;
    models.retain(|file| file.extension().is_some_and(|it| it == "opl"));
    ensure!(!models.is_empty(), "the lunar demo has no model");
    match std::env::var_os("FLATSAT_OPCAT_EXAMPLES") {
        Some(folder) => models.extend(lab.workspace.shell.read_dir(folder)?),
        None => eprintln!("OPCAT's models are skipped: FLATSAT_OPCAT_EXAMPLES is not set"),
    }
    for model in models {
        fs::copy(&model, lab.path("model"))?;
        let [seconds, _] = export(lab, None)?;
        let work = format!("`opm export`, {}", model.file_name().unwrap_or_default().display());
        rows.push(Row::new(work, seconds * 1e3, "ms", Target::Under(50.0)));
    }
    let generated = |things| {
        fs::write(lab.path("model"), generate(things))?;
        export(lab, Some(things))
    };
    let ([few_seconds, few_mib], [seconds, mib]) = (generated(FEW_THINGS)?, generated(THINGS)?);
    rows.extend([
        Row::new("`opm export`, 100,000 things", seconds, "s", Target::Under(2.0)),
        Row::new("`opm export`, the same", seconds, "s", Target::AtMost(12.0)).beside("10,000", few_seconds),
        Row::new("`opm export`, memory for 100,000 things", mib, "MiB", Target::Under(500.0)),
        Row::new("`opm export`, the same", mib, "MiB", Target::AtMost(12.0)).beside("10,000", few_mib),
    ]);
    for (work, model, at_once) in [
        ("`opm run`, two processes in turn", BLINKER.into(), 1),
        ("`opm run`, 100,000 things, with 25,000 processes under way", lamps(), LAMPS),
    ] {
        rows.push(Row::new(work, firing_rate(lab, &model, at_once)?, "firings/s", Target::AtLeast(5e6)));
    }
    Ok(rows)
}

/// Units of five things: an operator, a valve with two states, and a process with two subprocesses.
fn generate(things: usize) -> String {
    let unit = |n| {
        format!(
            "Valve{n} can be shut or open.\nOperator{n} handles Opening{n}.\nOperator{n} handles Shutting{n}.\n\
            Opening{n} changes Valve{n} from shut to open.\nShutting{n} changes Valve{n} from open to shut.\n\
            Cycling{n} zooms into Opening{n} and Shutting{n}, in that sequence.\n"
        )
    };
    (0..things / 5).map(unit).collect()
}

/// Units of four things: an operator, a lamp, and two processes that switch it in turn.
fn lamps() -> String {
    let unit = |n| {
        format!(
            "Lamp{n} can be dark or lit.\nOperator{n} handles Lighting{n}.\n\
            Lighting{n} changes Lamp{n} from dark to lit.\nDimming{n} changes Lamp{n} from lit to dark.\n\
            Lighting{n} lasts 1 second.\nDimming{n} lasts 1 second.\n"
        )
    };
    (0..LAMPS).map(unit).collect()
}

/// Seconds and MiB of the whole command, on the file `model`.
fn export(lab: &Lab, things: Option<usize>) -> Result<[f64; 2]> {
    let arguments = format!("opm export model --out {OUT} --json");
    lab.medians(|| {
        lab.workspace.shell.remove_path(OUT)?;
        let start = Instant::now();
        let (found, usage) = Usage::of(|launcher| json::<Exported>(lab.launch(launcher, &arguments)))?;
        ensure!(things.is_none_or(|it| it == found.objects + found.processes), "things were lost");
        Ok([start.elapsed().as_secs_f64(), usage.peak_mib()])
    })
}

/// `at_once` processes of the model start each second.
fn firing_rate(lab: &Lab, model: &str, at_once: u64) -> Result<f64> {
    fs::write(lab.path("run.opl"), model)?;
    let [rate] = lab.medians(|| {
        let ran: Ran = json(lab.flatsat(&format!("opm run run.opl --for {}s --json", FIRINGS / at_once)))?;
        ensure!(ran.firings.abs_diff(FIRINGS) <= at_once, "{} firings, not {FIRINGS}", ran.firings);
        Ok([ran.firings as f64 / ran.wall_s])
    })?;
    Ok(rate)
}
