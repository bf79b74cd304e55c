//! What a run's folder may hold, given that of an undisturbed run in one process.

use std::fmt::Write;
use std::fs;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::Trials;
use super::process::{Process, require_none_left};
use crate::bench::lab::{Lab, OUT, output};

pub const BENCH: &str = "bench.toml";
const REFERENCE: &str = "reference";
const RECORDINGS: [&str; 3] = ["bus.c10", "values.csv", "log.jsonl"];

/// Each node counts frames, and has a terminal from which the controller reads another node's count.
/// The first count is logged and reset every 25 frames, at an instant of its own.
pub fn bench(nodes: usize, frame_ms: u64, frames: u64) -> Result<String> {
    let (mut connections, mut models, mut messages) = (String::new(), String::new(), String::new());
    for n in 1..=nodes {
        writeln!(models, "sensor{n} = {{ kind = 'signal.counter', period = '{frame_ms}ms', at = 'IO{n}' }}")?;
    }
    for n in 1..=nodes.min(30) {
        writeln!(connections, "{{ from = 'sensor{}.count', to = 'unit{n}.tx2.count' }},", n % nodes + 1)?;
        writeln!(
            models,
            "unit{n} = {{ kind = 'mil1553.terminal', address = {n}, at = 'IO{n}', \
             subaddresses = [{{ number = 2, direction = 'transmit', word_names = ['count'] }}] }}"
        )?;
        let from = format!("from = {{ terminal = {n}, subaddress = 2 }}");
        writeln!(messages, "{{ name = 'read{n}', {from}, word_names = ['count'] }},")?;
    }
    Ok(format!(
        "connections = [{connections}]\ntimeline = [{{ at = '1ms', every = '{}ms', call = 'sensor1.reset' }}]\n\
         record.fields = ['sensor*.count', 'bc.read*.count']\n\
         bench = {{ duration = '{}ms', epoch = 2024-12-28T23:59:59Z }}\n[models]\n{models}\
         bc = {{ kind = 'mil1553.controller', minor_frame = '{frame_ms}ms', messages = [{messages}] }}\n",
        25 * frame_ms,
        frames * frame_ms,
    ))
}

pub struct Reference<'a> {
    pub lab: &'a Lab<'a>,
    messages: Vec<u8>,
    recordings: [Vec<u8>; 3],
}

fn messages(lab: &Lab, folder: &str) -> Result<Vec<u8>> {
    output(lab.flatsat(&format!("bus stats {folder}/bus.c10")))?;
    output(lab.flatsat(&format!("bus dump {folder}/bus.c10 --format csv")))
}

impl<'a> Reference<'a> {
    /// Writes [`BENCH`], and runs it.
    pub fn of(lab: &'a Lab, bench: &str) -> Result<Self> {
        let shell = &lab.workspace.shell;
        shell.write_file(BENCH, bench)?;
        shell.remove_path(REFERENCE)?;
        output(lab.flatsat(&format!("run {BENCH} --local --out {REFERENCE}")))?;
        let [traffic, values, log] =
            RECORDINGS.map(|name| shell.read_binary_file(format!("{REFERENCE}/{name}")));
        Ok(Self { lab, messages: messages(lab, REFERENCE)?, recordings: [traffic?, values?, log?] })
    }

    fn read(&self, name: &str) -> Option<Vec<u8>> {
        fs::read(self.lab.path(OUT).join(name)).ok()
    }

    /// Whether the run has written its last values, and so is shutting down.
    pub fn is_reached(&self) -> bool {
        let values = self.lab.path(OUT).join("values.csv").metadata();
        values.is_ok_and(|file| file.len() >= self.recordings[1].len() as u64)
    }

    /// Requires that whatever is in [`OUT`] is readable and begins as the reference does, and is all
    /// of it if the summary says so. Gives the summary's ending.
    pub fn judge(&self) -> Result<Option<String>> {
        if self.read("bus.c10").is_some() {
            ensure!(self.messages.starts_with(&messages(self.lab, OUT)?), "bus.c10 has other messages");
        }
        if let Some(values) = self.read("values.csv") {
            judge_values(str::from_utf8(&values)?, str::from_utf8(&self.recordings[1])?)?;
        }
        if let Some(log) = self.read("log.jsonl").filter(|log| !log.is_empty()) {
            let (before, last) = split_last_line(str::from_utf8(&log)?).context("log.jsonl is cut off")?;
            ensure!(self.recordings[2].starts_with(before.as_bytes()), "log.jsonl has other lines");
            serde_json::from_str::<Value>(last).context("log.jsonl does not parse")?;
        }
        let Some(summary) = self.read("summary.json") else { return Ok(None) };
        let summary: Value = serde_json::from_slice(&summary).context("summary.json is not whole")?;
        let ending = summary["ending"].as_str().context("summary.json has no ending")?;
        for (name, expected) in RECORDINGS.iter().zip(&self.recordings).filter(|_| ending == "duration") {
            ensure!(self.read(name).as_ref() == Some(expected), "the run is complete, but {name} differs");
        }
        Ok(Some(ending.into()))
    }
}

fn split_last_line(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_suffix('\n')?;
    Some(text.split_at(text.rfind('\n').map_or(0, |end| end + 1)))
}

/// The last row may be from the middle of an instant, so each cell is either the old one or the new.
fn judge_values(values: &str, reference: &str) -> Result<()> {
    let (before, last) = split_last_line(values).context("values.csv is cut off")?;
    let rest = reference.strip_prefix(before).context("values.csv has other rows")?;
    let [old, new] =
        [before.lines().last(), rest.lines().next()].map(|row| row.unwrap_or_default().split(','));
    let mut cells = last.split(',').zip(old.zip(new.clone())).skip(1);
    // The first row has no old one to go by.
    let fits = before.lines().nth(1).is_none() || cells.all(|(cell, (old, new))| cell == old || cell == new);
    ensure!(fits && last.split(',').count() == new.count(), "values.csv ends in the wrong row {last:?}");
    Ok(())
}

/// The judge must refuse each of these.
pub fn try_forgeries(lab: &Lab, trials: &mut Trials) -> Result<()> {
    type Forge = fn(&mut Vec<u8>);
    let flip: Forge = |bytes| {
        let middle = bytes.len() / 2;
        bytes[middle..middle + 40].iter_mut().for_each(|byte| *byte ^= 1);
    };
    let cut: Forge = |bytes| bytes.truncate(bytes.len() - 2);
    let reference = Reference::of(lab, &bench(2, 10, 200)?)?;
    let refused = |verdict: Result<()>| match verdict {
        Ok(()) => bail!("the judge let it pass"),
        Err(_) => Ok("refused".into()),
    };
    let forgeries = [
        ("bus.c10", flip, false),
        ("bus.c10", Vec::clear, false),
        ("bus.c10", cut, true),
        ("values.csv", flip, false),
        ("values.csv", cut, false),
        ("log.jsonl", flip, false),
        ("log.jsonl", cut, false),
        ("log.jsonl", Vec::clear, true),
        ("summary.json", cut, true),
    ];
    for (name, forge, has_summary) in forgeries {
        trials.make(lab, &format!("a forged {name}"), || {
            lab.run(&[], &format!("{BENCH} --local"))?;
            if !has_summary {
                fs::remove_file(lab.path(OUT).join("summary.json"))?;
            }
            reference.judge()?;
            let mut bytes = reference.read(name).context("it is missing")?;
            forge(&mut bytes);
            fs::write(lab.path(OUT).join(name), bytes)?;
            refused(reference.judge().map(drop))
        })?;
    }
    let endless = format!("run {BENCH} --no-record --listen 127.0.0.1:0");
    trials.make(lab, "a process left over, and its silent end", || {
        let mut left = Process::start(lab, "left", lab.flatsat(&endless))?;
        left.word_after("listening on")?;
        refused(require_none_left(lab)).and(refused(left.require_failure(&[""])))
    })
}
