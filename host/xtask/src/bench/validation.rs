//! The whole validation of a local terminal, from the command's start to its end.

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::lab::{Lab, json, timed};
use super::table::{Row, Target};

const BENCH: &str = r#"
[models.unit]
kind = "mil1553.terminal"
address = 5
subaddresses = [
    { number = 1, direction = "receive" },
    { number = 2, direction = "transmit" },
    { number = 30, direction = "wrap_around" },
]
"#;

#[derive(Debug, Deserialize)]
struct Counts {
    passed: u32,
    failed: u32,
    not_run: u32,
}

pub fn measure(lab: &Lab) -> Result<Vec<Row>> {
    std::fs::write(lab.path("terminal.toml"), BENCH)?;
    let [seconds] = lab.medians(|| {
        let (counts, seconds) =
            timed(|| json::<Counts>(lab.flatsat("bus validate terminal.toml --terminal 5 --json")))?;
        ensure!(
            counts.passed > 0 && counts.failed + counts.not_run == 0,
            "not every paragraph passed: {counts:?}"
        );
        Ok([seconds])
    })?;
    Ok(vec![Row::new("`bus validate`, every paragraph, local terminal", seconds, "s", Target::Under(1.0))])
}
