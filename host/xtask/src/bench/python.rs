//! The Python client, beside grpcio alone.

use anyhow::Result;
use serde::Deserialize;

use super::lab::{Lab, json};
use super::table::{Row, Target};
use crate::{python, setup};

#[derive(Deserialize)]
struct Speeds {
    read_us: f64,
    bare_us: f64,
    in_columns_per_s: f64,
    singly_per_s: f64,
}

pub fn measure(lab: &Lab) -> Result<Vec<Row>> {
    let workspace = lab.workspace;
    let interpreter = setup::python(workspace)?;
    python::install(workspace, &interpreter)?;
    let script = workspace.root.join("host/xtask/python/client_speed.py");
    let binary = workspace.target.join("release/flatsat");
    let [read, bare, in_columns, singly] = lab.medians(|| {
        let speeds: Speeds = json(workspace.shell.cmd(&interpreter).arg(&script).arg(&binary))?;
        Ok([speeds.read_us, speeds.bare_us, speeds.in_columns_per_s, speeds.singly_per_s])
    })?;
    Ok(vec![
        Row::new("Python reading one field, median", read, "µs", Target::AtMost(1.5))
            .beside("bare grpcio", bare),
        Row::new("Python streaming, in columns", in_columns, "samples/s", Target::AtLeast(1e6)),
        Row::new("Python streaming, one by one", singly, "samples/s", Target::AtLeast(1e6)),
    ])
}
