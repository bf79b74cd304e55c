//! `flatsat opm run`.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::anyhow;
use flatsat_bench::Source;
use flatsat_kernel::{Ending, Time, parse_duration};
use flatsat_opm::execution::{FINDINGS, KIND};
use serde_json::Value;

use crate::process::catch_interruption;
use crate::{Failure, run, terminal};

/// Where a model that never comes to rest is stopped, without `--for`.
const MAX_FIRINGS: i64 = 1_000_000;
/// Of each list, as text.
const SHOWN_LINES: usize = 40;
/// For each of the findings.
const HEADINGS: [&str; FINDINGS.len()] = [
    "What happened",
    "Firings",
    "States at the end",
    "Processes that can never start",
    "States never reached",
    "Waiting",
];

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// OPL text, or OPCAT's .opx or .opz
    #[arg(value_name = "MODEL")]
    model: PathBuf,
    /// How long a process without a duration takes [default: 0s, or 1s if none has one]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    step: Option<Time>,
    #[command(flatten)]
    run: run::Options,
}

/// A bench of the one model, which is called `model`.
fn bench(options: &Options) -> Source {
    let name = options.model.display().to_string();
    let mut text = format!("[models.model]\nkind = {KIND:?}\nfile = {}\n", toml::Value::from(name.as_str()));
    text.extend(options.step.map(|step| format!("step = \"{}ns\"\n", step.as_nanos())));
    if options.run.duration.is_none() {
        text += &format!("stop_after = {MAX_FIRINGS}\n");
    }
    Source { name: "opm run".into(), text, folder: ".".into(), ..Source::default() }
}

pub fn run(options: Options) -> Result<(), Failure> {
    let name = run::name_of(&options.model);
    let mut outcome = run::conduct(bench(&options), &name, &options.run, &catch_interruption()?, None)?;
    let (mut result, report) = (outcome.json.take(), &outcome.report);
    let mut take = |name: &str| {
        let values = result["values"].as_object_mut();
        values.and_then(|values| values.shift_remove(&format!("model.opm.{name}"))).unwrap_or_default()
    };
    let (firings, findings) = (take("firings"), FINDINGS.map(take));
    result["firings"] = firings;
    for (name, text) in FINDINGS.iter().zip(findings) {
        result[name] = text.as_str().unwrap_or_default().lines().collect();
    }
    terminal::print(match options.run.json {
        true => result.to_string(),
        false => terminal::harmless(to_text(&result, &report.ending, report.simulated)),
    })?;
    let is_stuck = report.ending == Ending::Idle && result["waiting"].get(0).is_some();
    outcome.status()?;
    if is_stuck { Err(Failure::undecided(anyhow!("the model is stuck"))) } else { Ok(()) }
}

fn to_text(result: &Value, ending: &Ending, simulated: Time) -> String {
    let lines = |name: &str| result[name].as_array().map_or(&[][..], Vec::as_slice);
    let mut text = String::new();
    for (name, heading) in FINDINGS.into_iter().zip(HEADINGS).filter(|(name, _)| !lines(name).is_empty()) {
        let _ = writeln!(text, "{heading}");
        for line in lines(name).iter().take(SHOWN_LINES) {
            let _ = writeln!(text, "  {}", line.as_str().unwrap_or_default());
        }
        if lines(name).len() > SHOWN_LINES {
            text += "  ... and more, which --json lists\n";
        }
    }
    let reason = match ending {
        Ending::Idle if lines("waiting").is_empty() => "the model has come to rest".into(),
        Ending::Idle => "the model is stuck, with processes waiting".into(),
        Ending::Stopped(_) if result["firings"].as_i64() >= Some(MAX_FIRINGS) => {
            "the model would go on; --for sets an end".into()
        }
        Ending::Failed(_) => "failed".into(),
        other => other.to_string(),
    };
    let _ = write!(text, "Ran {simulated} with {} firings: {reason}", result["firings"]);
    text.extend(result["out"].as_str().map(|folder| format!("\n  results    {folder}")));
    text
}
