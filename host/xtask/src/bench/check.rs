//! `flatsat check` on a long trace, beside the Reelay monitors.

use std::fs::{self, File};
use std::io::{BufWriter, Write};

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::lab::{Lab, json};
use super::table::{Row, Target};
use super::usage::Usage;
use crate::setup;

const ROWS: u32 = 10_000_000;
const FEW_ROWS: u32 = ROWS / 20;
/// None of them is decided before the trace ends.
const PROPERTIES: &str = r#"
[[properties]]
name = "charged"
pattern = "universality"
p = "volts > 26.5"

[[properties]]
name = "answered"
pattern = "bounded_response"
p = "request"
q = "done"
within = "50ms"
"#;

#[derive(Deserialize)]
struct Checked {
    rows: u32,
    properties: Vec<Verdict>,
}

#[derive(Deserialize)]
struct Verdict {
    holds: bool,
    vacuous: bool,
}

pub fn measure(lab: &Lab) -> Result<Vec<Row>> {
    fs::write(lab.path("properties.toml"), PROPERTIES)?;
    for rows in [ROWS, FEW_ROWS] {
        write_trace(lab, rows)?;
    }
    let interpreter = setup::python(lab.workspace)?;
    let script = lab.workspace.root.join("host/xtask/python/reelay_speed.py");
    let [ours, peer, long, short] = lab.medians(|| {
        let ((speed, long), (_, short)) = (check(lab, ROWS)?, check(lab, FEW_ROWS)?);
        let peer = json(lab.workspace.shell.cmd(&interpreter).arg(&script).arg(format!("{FEW_ROWS}.csv")))?;
        Ok([speed, peer, long, short])
    })?;
    Ok(vec![
        Row::new("`check`, two properties on four columns", ours, "rows/s", Target::AtLeast(5e6)),
        Row::new("`check`, the same", ours, "rows/s", Target::AtLeast(1.0))
            .beside("Reelay from Python", peer),
        Row::new("`check`, memory for 10 M rows", long, "MiB", Target::AtMost(1.1))
            .beside("0.5 M rows", short),
    ])
}

/// A row for each millisecond; each request is answered 30 ms later.
fn write_trace(lab: &Lab, rows: u32) -> Result<()> {
    let mut file = BufWriter::new(File::create(lab.path(&format!("{rows}.csv")))?);
    writeln!(file, "time,volts,request,done")?;
    for row in 0..rows {
        let [request, done] = [0, 30].map(|phase| u8::from(row % 100 == phase));
        writeln!(file, "{}.{:03},27.{:02},{request},{done}", row / 1000, row % 1000, row % 97)?;
    }
    Ok(file.flush()?)
}

/// Rows per second of the whole command, and its memory in MiB.
fn check(lab: &Lab, rows: u32) -> Result<(f64, f64)> {
    let arguments = format!("check {rows}.csv --properties properties.toml --json");
    let (checked, usage) = Usage::of(|launcher| json::<Checked>(lab.launch(launcher, &arguments)))?;
    let is_right = checked.rows == rows && checked.properties.iter().all(|it| it.holds && !it.vacuous);
    ensure!(is_right, "the properties must hold on all rows");
    Ok((f64::from(rows) / usage.wall_s, usage.peak_mib()))
}
