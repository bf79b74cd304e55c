//! Reading a large recording, beside pychapter10.

use std::fs;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::lab::{Lab, RECORDING, Stats, json};
use super::table::{Row, Target};
use super::usage::Usage;
use crate::setup;

const LARGE_BYTES: u64 = 1_000_000_000;

/// pychapter10 would take minutes over the large recording, so it reads a shorter run of the same bench.
const SHORT_SECONDS: u64 = 200;
const SHORT: &str = "short.c10";

#[derive(Deserialize)]
struct PyChapter10 {
    messages: u64,
    messages_per_s: f64,
}

pub fn measure(lab: &Lab) -> Result<Vec<Row>> {
    let python = setup::python(lab.workspace)?;
    let script = lab.workspace.root.join("host/xtask/python/count_messages.py");
    let bench = lab.demo("busload")?;
    let record = |seconds: u64| lab.run(&[], &format!("{bench} --local --for {seconds}s"));
    let stats =
        |launcher: &[&str], file| json::<Stats>(lab.launch(launcher, &format!("bus stats {file} --json")));

    record(SHORT_SECONDS)?;
    fs::rename(lab.path(RECORDING), lab.path(SHORT))?;
    let (short_bytes, short_messages) = (fs::metadata(lab.path(SHORT))?.len(), stats(&[], SHORT)?.messages);
    ensure!(short_messages > 0, "nothing was recorded");
    let sent = record((SHORT_SECONDS * LARGE_BYTES).div_ceil(short_bytes))?.bus_messages;
    let large_bytes = fs::metadata(lab.path(RECORDING))?.len();

    let [ours, theirs, peak] = lab.medians(|| {
        let start = Instant::now();
        let (Stats { messages, .. }, usage) = Usage::of(|launcher| stats(launcher, RECORDING))?;
        let rate = messages as f64 / start.elapsed().as_secs_f64();
        ensure!(messages == sent, "{sent} messages were sent, but {messages} read");
        let peer: PyChapter10 = json(lab.workspace.shell.cmd(&python).arg(&script).arg(SHORT))?;
        ensure!(
            peer.messages == short_messages,
            "pychapter10 read {}, and flatsat {short_messages}",
            peer.messages
        );
        Ok([rate, peer.messages_per_s, usage.peak_mib()])
    })?;
    let work = format!("`bus stats` on {:.1} GB", large_bytes as f64 / 1e9);
    let rate = format!("{work}, cached (the peer on a {} MB run of the same bench)", short_bytes / 1_000_000);
    Ok(vec![
        Row::new(rate, ours, "messages/s", Target::AtLeast(200.0)).beside("pychapter10", theirs),
        Row::new(format!("{work}, peak memory"), peak, "MiB", Target::Under(64.0)),
    ])
}
