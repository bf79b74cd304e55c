//! Peak resident memory, and whether it grows with the length of a run.

use anyhow::{Result, ensure};

use super::lab::Lab;
use super::table::{Row, Target};
use super::usage::{Usage, run_joined};

pub fn measure(lab: &Lab) -> Result<Vec<Row>> {
    let (camera, busload) = (lab.demo("camera")?, lab.demo("busload")?);
    let busload_peak = |seconds: u32| {
        let arguments = format!("{busload} --local --for {seconds}s");
        let (run, usage) = Usage::of(|launcher| lab.run(launcher, &arguments))?;
        ensure!(run.sim_s == f64::from(seconds), "a run of {seconds} s ended at {} s", run.sim_s);
        Ok(usage.peak_mib())
    };
    let [server, node, usual, long] = lab.medians(|| {
        let run = run_joined(lab, &camera, "--speed max")?;
        lab.require_pictures()?;
        Ok([run.server.peak_mib(), run.node.peak_mib(), busload_peak(200)?, busload_peak(2000)?])
    })?;
    Ok(vec![
        Row::new("`camera`, the server's peak memory", server, "MiB", Target::Under(30.0)),
        Row::new("`camera`, the node's peak memory", node, "MiB", Target::Under(30.0)),
        Row::new("`busload`, peak memory recording 2000 s", long, "MiB", Target::AtMost(1.1))
            .beside("200 s", usual),
    ])
}
