//! What a run came to: for people, for scripts, and as `summary.json`.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use flatsat_bench::{Bench, ModelPlan, Plan};
use flatsat_bus::BUSES;
use flatsat_kernel::{Ending, FieldType, Kernel, Lateness, Report, Time, ValueRef};
use flatsat_properties::{Judge, Property, Verdict};
use serde_json::{Map, Value, json};

use super::placement::Nodes;
use super::recorder;
use crate::process::program_hash;
use crate::{Failure, folder, verdicts};

/// The version of a run's folder: `summary.json`, `log.jsonl` and `values.csv`.
const FORMAT: u32 = 1;
/// Final values that the text shows.
const SHOWN_VALUES: usize = 12;

pub struct Summary<'a> {
    pub plan: &'a Plan,
    pub bench: &'a Bench,
    pub nodes: &'a Nodes,
    pub report: &'a Report,
    pub folder: Option<&'a Path>,
    pub saved: &'a [PathBuf],
}

/// One word for scripts, and a phrase for people.
pub fn ending(report: &Report) -> (&'static str, String) {
    let word = match report.ending {
        Ending::Duration => "duration",
        Ending::Stopped(_) | Ending::Abandoned(_) => "stopped",
        Ending::Idle => "idle",
        Ending::Interrupted => "interrupted",
        Ending::Failed(_) => "failed",
    };
    (word, report.ending.to_string())
}

fn micros(duration: Duration) -> f64 {
    duration.as_nanos() as f64 / 1e3
}

fn scalar(value: ValueRef) -> Option<Value> {
    match value {
        ValueRef::Bool(value) => Some(value.into()),
        ValueRef::Int(value) => Some(value.into()),
        ValueRef::Float(value) => Some(value.into()),
        ValueRef::Text(value) => Some(value.into()),
        ValueRef::Nothing | ValueRef::Bytes(_) | ValueRef::Words(_) => None,
    }
}

/// The models that reach hardware and, if there is such a board, the units that the bench marks as real.
/// Otherwise those were stood in for.
pub fn real_units<'a>(plan: &'a Plan, kernel: &Kernel) -> Vec<&'a str> {
    let real: Vec<_> = kernel.shop().iter().filter(|model| model.reaches_hardware).collect();
    let has_board = real.iter().any(|model| model.kind == "board");
    (plan.models.iter())
        .filter(|model| real.iter().any(|real| real.name == model.name) || model.real && has_board)
        .map(|model| model.name.as_str())
        .collect()
}

impl Summary<'_> {
    /// The sum of one counter over all buses.
    fn bus_total(&self, counter: &str) -> i64 {
        let kernel = &self.bench.kernel;
        let buses = &kernel.shop()[self.bench.places(BUSES.section)];
        buses
            .iter()
            .filter_map(|bus| kernel.read(&bus.path(counter)))
            .map(i64::of)
            .fold(0, i64::saturating_add)
    }

    /// A run that was cut short, has failed or is stored leaves open what going on could still have changed.
    fn verdicts(&self) -> Vec<(&Property, Option<Verdict>)> {
        let Some(judge) = self.bench.kernel.overseer::<Judge>() else { return Vec::new() };
        let properties = judge.properties().iter();
        match self.plan.site.is_continued || !self.report.ending.is_whole() {
            true => properties.zip(judge.decided()).collect(),
            false => properties.zip(judge.verdicts().iter().copied().map(Some)).collect(),
        }
    }

    /// Where judging began, if that was at a restored state.
    fn judged_from(&self) -> Option<Time> {
        self.bench.kernel.overseer().map(Judge::since).filter(|&since| since > Time::ZERO)
    }

    pub fn violated(&self) -> Vec<String> {
        verdicts::violated(&self.verdicts())
    }

    /// The properties that an interruption has left open, unless the run is stored to go on.
    pub fn left_open(&self) -> Vec<String> {
        if self.plan.site.is_continued { Vec::new() } else { verdicts::undecided(&self.verdicts()) }
    }

    pub fn to_json(&self) -> Value {
        let (Report { simulated, wall, lateness, .. }, kernel) = (self.report, &self.bench.kernel);
        let (ending, reason) = ending(self.report);
        let values: Map<_, _> =
            kernel.values().filter_map(|(path, value)| Some((path, scalar(value)?))).collect();
        let nodes: Vec<_> = (self.nodes.members())
            .map(|(node, waited)| json!({"name": node.name, "waited_s": waited.as_secs_f64(), "program_sha256": node.program}))
            .collect();
        let mut result = json!({
            "ending": ending,
            "reason": reason,
            "sim_s": simulated.as_secs_f64(),
            "wall_s": wall.as_secs_f64(),
            "events": kernel.events(),
            "bus_messages": self.bus_total("messages"),
            "out": self.folder.map(Path::to_string_lossy),
            "saved": self.saved.iter().map(|file| file.to_string_lossy()).collect::<Vec<_>>(),
            "nodes": nodes,
        });
        if self.report.restores > 0 {
            result["restores"] = self.report.restores.into();
            result["passed_s"] = self.report.passed.as_secs_f64().into();
        }
        if let Some(Lateness { p50, p99, max, overruns }) = lateness {
            result["lateness_us"] = json!({"p50": micros(*p50), "p99": micros(*p99), "max": micros(*max)});
            result["overruns"] = overruns.iter().cloned().collect();
        }
        if let verdicts @ [_, ..] = &self.verdicts()[..] {
            result["properties"] = verdicts::to_json(verdicts, |at| at.as_secs_f64().into());
        }
        if let Some(since) = self.judged_from() {
            result["judged_from_s"] = since.as_secs_f64().into();
        }
        result["values"] = values.into();
        result
    }

    /// Writes `summary.json`, if the run has a folder. `result` is [`Self::to_json`].
    pub fn store(&self, result: &Value) -> Result<(), Failure> {
        let Some(file) = self.folder.map(|folder| folder.join(recorder::SUMMARY)) else { return Ok(()) };
        let Plan { source, overrides, setup, models, .. } = self.plan;
        let is_local = self.nodes.members().next().is_none();
        let unit = |model: &ModelPlan| json!({"name": model.name, "kind": model.kind, "node": model.at.as_ref().filter(|_| !is_local)});
        let mut summary = json!({
            "format": FORMAT,
            "flatsat": env!("CARGO_PKG_VERSION"),
            "program_sha256": program_hash()?,
            "bench": source.name,
            "bench_sha256": source.hash(),
            "set": overrides.iter().map(ToString::to_string).collect::<Vec<_>>(),
            "seed": setup.seed,
            "epoch": setup.epoch.to_string(),
            "files_sha256": self.bench.files,
            "units": models.iter().map(unit).collect::<Vec<_>>(),
            "armed": self.plan.site.armed,
            "real_units": real_units(self.plan, &self.bench.kernel),
        });
        if let (Some(summary), Value::Object(result)) = (summary.as_object_mut(), result) {
            summary.extend(result.clone());
        }
        let written = folder::write_new(&file, format!("{summary:#}\n").as_bytes());
        written.with_context(|| format!("cannot write {}", file.display())).map_err(Failure::run)
    }
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report { simulated, passed, restores, wall, lateness, .. } = self.report;
        let kernel = &self.bench.kernel;
        let (speed, (ending, reason)) = (passed.as_secs_f64() / wall.as_secs_f64(), ending(self.report));
        let reason = if ending == "failed" { ending } else { &reason };
        write!(f, "Ran {passed} in {wall:.1?} ({speed:.1}x real time): {}", reason.escape_debug())?;
        if *restores > 0 {
            write!(
                f,
                "\n  restores   {restores}: the clock ends at {simulated}, and counts go on from the latest state's"
            )?;
        }
        write!(f, "\n  events     {}", kernel.events())?;
        if !self.bench.places(BUSES.section).is_empty() {
            write!(
                f,
                "\n  bus        {} messages, {} with errors",
                self.bus_total("messages"),
                self.bus_total("errors")
            )?;
        }
        if let Some(Lateness { p50, p99, max, overruns }) = lateness {
            write!(f, "\n  lateness   median {p50:.1?}, p99 {p99:.1?}, max {max:.1?}")?;
            for (culprit, count) in overruns.iter().take(SHOWN_VALUES) {
                write!(f, "\n  overruns   {count} by {culprit}")?;
            }
        }
        if let Some((node, waited)) = self.nodes.members().max_by_key(|(_, waited)| *waited) {
            let share = 100.0 * waited.div_duration_f64(*wall);
            write!(
                f,
                "\n  nodes      waited longest for {}: {waited:.1?}, {share:.0}% of the run",
                node.name
            )?;
        }
        let recorded = self.bench.columns.iter().filter_map(|path| Some((path, kernel.read(path)?)));
        for (path, value) in recorded.filter(|(_, value)| scalar(*value).is_some()).take(SHOWN_VALUES) {
            write!(f, "\n  value      {path} = {value}")?;
        }
        f.write_str(&verdicts::to_text(&self.verdicts(), |at| at.to_string()))?;
        if self.plan.site.is_continued && !verdicts::undecided(&self.verdicts()).is_empty() {
            write!(
                f,
                "\n  judged     not to the end: a run from the stored state decides what is undecided"
            )?;
        }
        if let Some(since) = self.judged_from() {
            write!(
                f,
                "\n  judged     only from {since}: the restored state was not stored with these properties"
            )?;
        }
        if let Some(folder) = self.folder {
            write!(f, "\n  results    {}", folder.display())?;
        }
        self.saved.iter().try_for_each(|file| write!(f, "\n  saved      {}", file.display()))
    }
}
