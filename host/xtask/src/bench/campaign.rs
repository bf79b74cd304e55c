//! How many runs a campaign makes, and what a second core adds.

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::lab::{Lab, OUT, json};
use super::table::{Row, Target};
use super::usage::Usage;

/// Neither peer is run here: these are figures measured once.
const ORIGINAL: (&str, f64) = ("Dynamic SIMVA-SoS, measured once", 17.0);
const PRISM: (&str, f64) = ("PRISM, measured once", 190e3);
/// The scenario as the original runs it. Only the end decides the property, so each run has all 80 frames.
const MCI: &str = "[campaign]\nbench = 'bench.toml'\n\
    [[properties]]\nname = 'whole'\npattern = 'absence'\np = 'world.rescued < 0'\n";

#[derive(Deserialize)]
struct Verified {
    runs: u64,
    wall_s: f64,
    properties: Value,
}

pub fn measure(lab: &Lab) -> Result<Vec<Row>> {
    lab.demo("mci")?;
    lab.demo("walk")?;
    lab.workspace.shell.write_file("mci/whole.toml", MCI)?;
    // Small deltas make the campaigns last. That of `walk` runs until every test has stopped.
    let [mci, _, mci_gain] = rates(lab, "mci/whole.toml", 1e-8, 20_000)?;
    let [_, walk, walk_gain] = rates(lab, "walk/campaign.toml", 5e-5, 100_000_000)?;
    Ok(vec![
        Row::new("`mci`, 80 frames", mci, "runs/CPU s", Target::AtLeast(300.0))
            .beside(ORIGINAL.0, ORIGINAL.1),
        Row::new("`walk`, one job", walk, "runs/s", Target::AtLeast(1.0)).beside(PRISM.0, PRISM.1),
        Row::new("`mci`, two jobs against one", mci_gain, "x", Target::AtLeast(1.8)),
        Row::new("`walk`, two jobs against one", walk_gain, "x", Target::AtLeast(1.8)),
    ])
}

/// With one job, runs per CPU second and per second; and how much faster two jobs are.
fn rates(lab: &Lab, campaign: &str, delta: f64, cap: u64) -> Result<[f64; 3]> {
    let arguments =
        format!("verify {campaign} --set campaign.delta={delta} --set campaign.max_runs={cap} --json");
    let verify = |jobs: u8| {
        lab.workspace.shell.remove_path(OUT)?;
        Usage::of(|launcher| {
            json::<Verified>(lab.launch(launcher, &format!("{arguments} --out {OUT} --jobs {jobs}")))
        })
    };
    lab.medians(|| {
        let ((one, usage), (two, _)) = (verify(1)?, verify(2)?);
        ensure!(one.properties == two.properties, "a second job changed the result of {campaign}");
        Ok([one.runs as f64 / usage.cpu_s(), one.runs as f64 / one.wall_s, one.wall_s / two.wall_s])
    })
}
