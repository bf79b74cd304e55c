//! How `run` and `check` show verdicts.

use anyhow::anyhow;
use flatsat_kernel::Time;
use flatsat_properties::{Property, Verdict};
use serde_json::{Value, json};

use crate::Failure;

/// Each property with its verdict, unless it is undecided.
type Verdicts<'a> = [(&'a Property, Option<Verdict>)];

pub fn violated(verdicts: &Verdicts) -> Vec<String> {
    let failed = verdicts.iter().filter(|(_, verdict)| verdict.is_some_and(|verdict| !verdict.holds));
    failed.map(|(property, _)| property.name.clone()).collect()
}

pub fn undecided(verdicts: &Verdicts) -> Vec<String> {
    verdicts
        .iter()
        .filter(|(_, verdict)| verdict.is_none())
        .map(|(property, _)| property.name.clone())
        .collect()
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
