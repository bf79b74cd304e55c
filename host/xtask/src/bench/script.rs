//! A test script that sets and checks a field at every step.

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::lab::{Lab, json};
use super::table::{Row, Target};

const STEPS: u64 = 2_000_000;
const BENCH: &str = r#"
[models.tick]
kind = "signal.counter"
period = "1ms"
"#;
/// The check holds only if both the write and the counter's event have taken place.
const STEP: &str = r#"set("tick.count", 2 * step); wait("1ms"); expect_eq(get("tick.count"), 2 * step + 1);"#;

#[derive(Deserialize)]
struct Results {
    scripts: [Script; 1],
}

#[derive(Deserialize)]
struct Script {
    checks: u64,
    wall_s: f64,
}

pub fn measure(lab: &Lab) -> Result<Vec<Row>> {
    lab.workspace.shell.write_file("bench.toml", BENCH)?;
    lab.workspace.shell.write_file("steps.rhai", format!("for step in 0..{STEPS} {{ {STEP} }}"))?;
    let [rate] = lab.medians(|| {
        let Results { scripts: [Script { checks, wall_s }] } = json(lab.flatsat("test steps.rhai --json"))?;
        ensure!(checks == STEPS, "the script made {checks} checks, not {STEPS}");
        Ok([STEPS as f64 / wall_s])
    })?;
    let work = "A script that sets a field, waits and checks it, unrecorded";
    Ok(vec![Row::new(work, rate, "steps/s", Target::AtLeast(1e6))])
}
