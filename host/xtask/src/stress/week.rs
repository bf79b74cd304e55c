//! Seven simulated days: memory stays flat, and counts and times stay right.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use xshell::cmd;

use super::Trials;
use super::judge::{BENCH, Reference, bench};
use super::process::within;
use super::team::{Harm, Team};
use crate::bench::lab::{Lab, OUT, RECORDING, output};
use crate::bench::usage::free_address;

const WEEK_MS: u64 = 7 * 24 * 3600 * 1000;
const FRAME_MS: u64 = 2500;
const GROWTH_KIB: u64 = 1024;

pub fn stress(lab: &Lab, trials: &mut Trials) -> Result<()> {
    let (shell, python) = (&lab.workspace.shell, crate::setup::python(lab.workspace)?);
    let script = lab.workspace.root.join("host/xtask/python/check_times.py");
    trials.make(lab, "a bus and a node", || {
        let reference = Reference::of(lab, &bench(1, FRAME_MS, WEEK_MS / FRAME_MS)?)?;
        let (team, memory) = watch_memory(lab)?;
        let outcome = team.judge(&reference, &Harm::default())?;
        let [frame, count] = [FRAME_MS, WEEK_MS / FRAME_MS].map(|it| it.to_string());
        output(cmd!(shell, "{python} {script} {RECORDING} 2024-12-28T23:59:59 {frame} {count}"))?;
        Ok(format!("{outcome}; pychapter10 dates all {count} messages rightly; {memory}"))
    })?;
    trials.make(lab, "a LEON3 that idles, and fetches a picture in the last minute", || {
        let demo = shell.read_file(lab.demo("obsw")?)?.replace("processor = ", "idle = true\nprocessor = ");
        shell.copy_file("obsw/obsw.elf", "obsw.elf")?;
        let fetch_at = |ms: u64| {
            let demo = demo.replace("[bench]", &format!("[bench]\nduration = '{}ms'", ms + 60_000));
            shell.write_file(
                BENCH,
                format!("{demo}[[timeline]]\nat = '{ms}ms'\nwrite = 'obc.selector'\nvalue = 1"),
            )
        };
        fetch_at(1000)?;
        let early = lab.run(&[], &format!("{BENCH} --local"))?.bus_messages;
        fs::rename(lab.path(OUT), lab.path("early"))?;
        fetch_at(WEEK_MS - 60_000)?;
        let (mut team, memory) = watch_memory(lab)?;
        ensure!(team.server.finish()?.success(), "{}", team.server.said());
        output(lab.flatsat(&format!("bus diff early/bus.c10 {RECORDING} --align --time-tolerance 10us")))?;
        Ok(format!("the same {early} messages as in the first minute; {memory}"))
    })
}

fn heap_kib(id: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    status.split_once("RssAnon:")?.1.split_whitespace().next()?.parse().ok()
}

/// Runs the bench with a node. Together they may not grow much after the first quarter of the run.
fn watch_memory(lab: &Lab) -> Result<(Team, String)> {
    let (address, mut samples) = (free_address()?, Vec::new());
    let mut team = Team::serve(lab, &[], &format!("--listen {address}"))?;
    team.join(lab, &[], 1, &format!("--server {address}"))?;
    while !within(Duration::from_millis(200), || team.server.has_ended()) {
        samples.extend(
            [&team.server, &team.nodes[0]].map(|it| heap_kib(it.id())).into_iter().sum::<Option<u64>>(),
        );
        ensure!(samples.len() < 10_000, "the run hangs");
    }
    let (first, rest) = samples.split_at(samples.len() / 4);
    let (early, late) =
        first.iter().max().zip(rest.iter().max()).context("the run was too short to watch")?;
    ensure!(*late <= early + GROWTH_KIB, "memory grew from {early} to {late} KiB");
    Ok((team, format!("memory {early} KiB, then {late} KiB")))
}
