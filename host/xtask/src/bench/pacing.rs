//! How closely a paced run keeps to the wall clock, and at what cost.

use anyhow::{Context, Result, ensure};

use super::lab::{Lab, Lateness};
use super::table::{Row, SKIPPED, Target};
use super::usage::Usage;

const MODELS: u64 = 100;
const TICKS: u64 = 3000;

#[derive(serde::Deserialize)]
struct Floor {
    p99_us: f64,
}

pub fn measure(lab: &Lab) -> Result<Vec<Row>> {
    let model = |index| format!("[models.m{index}]\nkind = 'signal.counter'\nperiod = '1ms'\n");
    lab.workspace.shell.write_file("paced.toml", (0..MODELS).map(model).collect::<String>())?;
    let [ours, floor, share] = lab.medians(|| {
        let (run, usage) =
            Usage::of(|launcher| lab.run(launcher, &format!("paced.toml --for {TICKS}ms --speed 1")))?;
        ensure!(run.counted() == MODELS * TICKS, "the counters came to {}", run.counted());
        let Lateness { p99 } = run.lateness_us.context("the run reports no lateness")?;
        let floor = lab.peer::<Floor>("floor", &format!("tick sleep {TICKS}"))?;
        Ok([p99, floor.map_or(SKIPPED, |floor| floor.p99_us), usage.percent_of_a_core()])
    })?;
    Ok(vec![
        Row::new("100 models at 1 kHz in real time, p99 lateness", ours, "µs", Target::AtMost(0.25))
            .beside("a loop that sleeps", floor),
        Row::new("The same, processor time", share, "% of a core", Target::Under(25.0)),
    ])
}
