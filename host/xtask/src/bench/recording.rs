//! Reading, comparing and cutting a large recording, beside pychapter10.

use std::fs;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::lab::{Lab, RECORDING, Stats, json};
use super::table::{Row, Target};
use super::usage::Usage;

const LARGE_BYTES: u64 = 1_000_000_000;

/// pychapter10 would take minutes over the large recording, so it reads a shorter run of the same bench.
const SHORT_SECONDS: u64 = 200;
const SHORT: &str = "short.c10";
const COPY: &str = "copy.c10";
const PART: &str = "part.c10";

#[derive(Deserialize)]
struct Comparison {
    equal_messages: u64,
}

pub fn measure(lab: &Lab) -> Result<Vec<Row>> {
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
    fs::copy(lab.path(RECORDING), lab.path(COPY))?;

    let timed = |work: &dyn Fn(&[&str]) -> Result<()>| {
        let ((), usage) = Usage::of(work)?;
        anyhow::Ok([sent as f64 / usage.wall_s, usage.peak_mib()])
    };
    // Leaving out a little makes `cut` look at every message, and still write nearly all.
    let cut = format!("bus cut {RECORDING} --from 1s --out {PART}");

    let [theirs, ours @ ..] = lab.medians(|| {
        let read = timed(&|launcher| {
            let messages = stats(launcher, RECORDING)?.messages;
            ensure!(messages == sent, "{sent} messages were sent, but {messages} read");
            Ok(())
        })?;
        let compared = timed(&|launcher| {
            let Comparison { equal_messages } =
                json(lab.launch(launcher, &format!("bus diff {RECORDING} {COPY} --json")))?;
            ensure!(equal_messages == sent, "{sent} messages were sent, but {equal_messages} compared");
            Ok(())
        })?;
        let copied = timed(&|launcher| Ok(lab.launch(launcher, &cut).quiet().ignore_stdout().run()?))?;
        let kept = stats(&[], PART)?.messages;
        ensure!((sent / 100 * 99..sent).contains(&kept), "`bus cut` kept {kept} of {sent} messages");
        fs::remove_file(lab.path(PART))?;
        let peer = lab.pychapter10(SHORT)?;
        ensure!(
            peer.messages == short_messages,
            "pychapter10 read {}, and flatsat {short_messages}",
            peer.messages
        );
        Ok([peer.messages_per_s, read[0], read[1], compared[0], compared[1], copied[0], copied[1]])
    })?;
    let rows = |((command, factor), &[ours, peak]): ((&str, f64), &[f64; 2])| {
        let work = format!("`bus {command}` on {:.1} GB", large_bytes as f64 / 1e9);
        let rate =
            format!("{work}, cached (the peer on a {} MB run of the same bench)", short_bytes / 1_000_000);
        [
            Row::new(rate, ours, "messages/s", Target::AtLeast(factor)).beside("pychapter10", theirs),
            Row::new(format!("{work}, peak memory"), peak, "MiB", Target::Under(64.0)),
        ]
    };
    let targets = [("stats", 200.0), ("diff", 100.0), ("cut", 100.0)];
    Ok(targets.into_iter().zip(ours.as_chunks().0).flat_map(rows).collect())
}
