//! What polling the link costs when there is nothing to do, or no core to spare.

use anyhow::{Context, Result, ensure};

use super::lab::{Lab, RECORDING};
use super::table::{Row, Target};
use super::usage::run_joined;

const IDLE_BENCH: &str = "[models.tick]\nkind = 'signal.counter'\nperiod = '1s'\nat = 'IO1'\n";
const IDLE_SECONDS: u64 = 10;

pub fn measure(lab: &Lab) -> Result<Vec<Row>> {
    Ok(vec![idle_node(lab)?, one_core(lab)?])
}

fn idle_node(lab: &Lab) -> Result<Row> {
    lab.workspace.shell.write_file("idle.toml", IDLE_BENCH)?;
    let [share] = lab.medians(|| {
        let run = run_joined(lab, "idle.toml", &format!("--for {IDLE_SECONDS}s --speed 1 --no-record"))?;
        let counted = run.summary.counted();
        ensure!(counted == IDLE_SECONDS, "the node counted to {counted} in {IDLE_SECONDS} s");
        Ok([run.node.percent_of_a_core()])
    })?;
    Ok(Row::new("Idle node, start-up included", share, "% of a core", Target::Under(1.0)))
}

fn one_core(lab: &Lab) -> Result<Row> {
    let arguments = format!("{} --spawn --speed max", lab.demo("camera")?);
    let run = |launcher: &[&str]| -> Result<_> {
        Ok((lab.run(launcher, &arguments)?.wall_s * 1e3, lab.workspace.shell.read_binary_file(RECORDING)?))
    };
    let core = first_allowed_core()?;
    let [pinned, free] = lab.medians(|| {
        let (pinned, free) = (run(&["taskset", "--cpu-list", &core])?, run(&[])?);
        ensure!(pinned.1 == free.1, "pinning changed the recording");
        Ok([pinned.0, free.0])
    })?;
    Ok(Row::new("`camera`, server and node on one core", pinned, "ms", Target::AtMost(5.0))
        .beside("unpinned", free))
}

/// A container may not be given core 0.
fn first_allowed_core() -> Result<String> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let (_, list) =
        status.split_once("Cpus_allowed_list:").context("Linux does not list the allowed cores")?;
    Ok(list.trim_start().chars().take_while(char::is_ascii_digit).collect())
}
