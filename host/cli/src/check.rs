//! `flatsat check`.

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, anyhow};
use flatsat_bench::{Plan, SettingError, Source};
use flatsat_properties::{Property, TraceError, check_trace};
use serde_json::json;

use crate::verdicts::{require_none, to_json, to_text, violated};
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

    for warning in &checked.warnings {
        terminal::say(format_args!("warning: {warning}"));
    }
    let (rows, duration, mut unshown) = (checked.rows, checked.duration, Vec::new());
    let mut verdicts = Vec::new();
    for (property, &verdict) in properties.iter().zip(&checked.verdicts) {
        let beyond = property.bound_beyond(duration).filter(|_| verdict.holds && verdict.is_cut_short);
        unshown.extend(beyond.map(|(key, bound)| {
            format!("{}: {key} = {bound} is longer than the trace of {duration}", property.name)
        }));
        verdicts.push((property, Some(verdict).filter(|_| beyond.is_none())));
    }
    terminal::print(if options.json {
        let properties = to_json(&verdicts, |at| checked.seconds(at).parse::<f64>().ok().into());
        json!({"rows": rows, "duration_s": duration.as_secs_f64(), "properties": properties}).to_string()
    } else {
        format!("Checked {rows} rows over {duration}{}", to_text(&verdicts, |at| checked.seconds(at) + "s"))
    })?;
    require_none(&violated(&verdicts))?;
    if unshown.is_empty() { Ok(()) } else { Err(Failure::undecided(anyhow!(unshown.join("; ")))) }
}
