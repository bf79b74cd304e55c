//! `flatsat check`, and how it and `flatsat run` show verdicts.

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, anyhow};
use flatsat_bench::{Plan, SettingError, Source};
use flatsat_kernel::Time;
use flatsat_properties::{Property, TraceError, Verdict, check_trace};
use serde_json::{Value, json};

use crate::{Failure, terminal};

#[derive(clap::Args)]
pub struct Options {
    /// A header, time in seconds in the first column, then one column for each field
    #[arg(value_name = "TRACE.csv")]
    trace: PathBuf,
    /// A file of [[properties]], or a bench or campaign file that has some
    #[arg(long, value_name = "FILE.toml")]
    properties: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// Each property with its verdict, unless it is undecided.
type Verdicts<'a> = [(&'a Property, Option<Verdict>)];

pub fn run(options: Options) -> Result<(), Failure> {
    let plan = Plan::parse(Source::read(&options.properties)?, Vec::new(), &flatsat_models::registry())?;
    let properties = Property::read_all(&plan.properties).map_err(|error| plan.locate(error))?;
    if properties.is_empty() {
        return Err(plan
            .locate(SettingError::new("properties", "there is none; add a table [[properties]]"))
            .into());
    }
    let name = options.trace.display();
    let file =
        File::open(&options.trace).with_context(|| format!("cannot read {name}")).map_err(Failure::input)?;
    let checked = check_trace(&properties, file).map_err(|error| match error {
        TraceError::Property(error) => plan.locate(error).into(),
        TraceError::Table(error) => Failure::input(anyhow!("{name}:{}: {}", error.line, error.cause)),
    })?;

    for (field, known_from) in &checked.late {
        let when = known_from.map_or("in any row".into(), |at| format!("until {} s", checked.seconds(at)));
        terminal::say(format_args!("warning: {field} has no value {when}"));
    }
    let (rows, duration) = (checked.rows, checked.duration);
    for (property, verdict) in properties.iter().zip(&checked.verdicts) {
        if let Some((key, bound)) = property.bound_beyond(duration).filter(|_| verdict.is_cut_short) {
            let name = &property.name;
            terminal::say(format_args!(
                "warning: {name}: {key} = {bound} is longer than the trace of {duration}"
            ));
        }
    }
    let verdicts: Vec<_> = properties.iter().zip(checked.verdicts.iter().copied().map(Some)).collect();
    terminal::print(if options.json {
        let properties = to_json(&verdicts, |at| checked.seconds(at).parse::<f64>().ok().into());
        json!({"rows": rows, "duration_s": duration.as_secs_f64(), "properties": properties}).to_string()
    } else {
        format!("Checked {rows} rows over {duration}{}", to_text(&verdicts, |at| checked.seconds(at) + "s"))
    })?;
    require_none(&violated(&verdicts))
}

pub fn violated(verdicts: &Verdicts) -> Vec<String> {
    let failed = verdicts.iter().filter(|(_, verdict)| verdict.is_some_and(|verdict| !verdict.holds));
    failed.map(|(property, _)| property.name.clone()).collect()
}

pub fn require_none(violated: &[String]) -> Result<(), Failure> {
    match violated {
        [] => Ok(()),
        names => Err(Failure::run(anyhow!("violated: {}", names.join(", ")))),
    }
}

pub fn to_json(verdicts: &Verdicts, seconds: impl Fn(Time) -> Value) -> Value {
    let entry = |&(property, verdict): &(&Property, Option<Verdict>)| {
        let Verdict { at, is_vacuous, is_cut_short, .. } = verdict.unwrap_or_default();
        let holds = verdict.map(|verdict| verdict.holds);
        let mut entry =
            json!({"name": property.name, "holds": holds, "vacuous": is_vacuous, "cut_short": is_cut_short});
        if let Some(at) = at {
            entry["at_s"] = seconds(at);
        }
        entry
    };
    verdicts.iter().map(entry).collect()
}

/// A line for each, after a line break.
pub fn to_text(verdicts: &Verdicts, time: impl Fn(Time) -> String) -> String {
    let line = |&(property, verdict): &(&Property, Option<Verdict>)| {
        let result = match verdict {
            None => "is undecided".into(),
            Some(Verdict { at: Some(at), .. }) => format!("is VIOLATED at {}. {property}", time(at)),
            Some(verdict) => verdict.to_string(),
        };
        format!("\n  property   {} {result}", property.name)
    };
    verdicts.iter().map(line).collect()
}
