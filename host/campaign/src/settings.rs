//! The `[campaign]` table.

use std::time::Duration;

use flatsat_bench::{Override, Period, SettingError, Shape, deserialize};
use serde::Deserialize;
use toml::{Table, Value};

use crate::statistics::Parameters;

const MAX_VARIANTS: usize = 1000;
const RUN_LIMIT: Duration = Duration::from_secs(60);
/// The name of the only variant of a campaign that lists none.
const PLAIN: &str = "default";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
struct Section {
    #[serde(rename = "bench")]
    _bench: String,
    alpha: Option<f64>,
    beta: Option<f64>,
    delta: Option<f64>,
    max_runs: Option<u64>,
    run_limit: Option<Period>,
    reset: Vec<String>,
    variants: Table,
    sweep: Table,
}

impl crate::Campaign {
    /// The form of the `[campaign]` table.
    pub fn shape() -> Shape {
        Shape::of::<Section>()
    }
}

pub(crate) struct Settings {
    pub parameters: Parameters,
    pub run_limit: Duration,
    pub reset: Vec<String>,
    /// Each one's name, and what sets it apart.
    pub variants: Vec<(String, Vec<Override>)>,
}

impl Settings {
    /// An error's key is relative to the table.
    pub fn read(table: &Table) -> Result<Self, SettingError> {
        let (section, default): (Section, _) = (deserialize(table.clone(), &[])?, Parameters::default());
        let parameters = Parameters {
            alpha: section.alpha.unwrap_or(default.alpha),
            beta: section.beta.unwrap_or(default.beta),
            delta: section.delta.unwrap_or(default.delta),
            max_runs: section.max_runs.unwrap_or(default.max_runs),
        };
        parameters.check().map_err(|error| SettingError::new(error.key, error.message))?;
        let run_limit = section.run_limit.map_or(RUN_LIMIT, |period| period.0.into());
        Ok(Self { parameters, run_limit, variants: variants(&section)?, reset: section.reset })
    }
}

/// Every named variant with every combination of the swept values.
fn variants(section: &Section) -> Result<Vec<(String, Vec<Override>)>, SettingError> {
    let too_many = |key| SettingError::new(key, format!("a campaign has at most {MAX_VARIANTS} variants"));
    let mut variants = Vec::new();
    for (name, table) in &section.variants {
        let place = format!("variants.{name}");
        let table =
            table.as_table().ok_or_else(|| SettingError::new(&place, "write a table of keys to set"))?;
        let sets = leaves("", table).into_iter().map(|(key, value)| set(&place, &key, value));
        variants.push((vec![name.clone()], sets.collect::<Result<Vec<_>, _>>()?));
    }
    match variants.len() {
        0 => variants.push(Default::default()),
        1..=MAX_VARIANTS => {}
        _ => return Err(too_many("variants")),
    }
    for (key, values) in leaves("", &section.sweep) {
        let refuse = |cause| SettingError::new("sweep", format!("{key} {cause}"));
        let values = values.as_array().filter(|values| !values.is_empty());
        let values = values.ok_or_else(|| refuse("needs a list of values, such as [0.4, 0.5]"))?;
        if variants.len() * values.len() > MAX_VARIANTS {
            return Err(too_many("sweep"));
        }
        if (1..values.len()).any(|index| values[..index].contains(&values[index])) {
            return Err(refuse("has the same value twice"));
        }
        for (words, sets) in std::mem::take(&mut variants) {
            for value in values {
                let word =
                    format!("{key}={}", value.as_str().map_or_else(|| value.to_string(), str::to_owned));
                variants.push((
                    [&words[..], &[word]].concat(),
                    [&sets[..], &[set("sweep", &key, value)?]].concat(),
                ));
            }
        }
    }
    let name = |words: Vec<String>| if words.is_empty() { PLAIN.into() } else { words.join(", ") };
    Ok(variants.into_iter().map(|(words, sets)| (name(words), sets)).collect())
}

/// Dotted keys with their values. TOML reads a dotted key without quotes as tables within tables.
fn leaves<'a>(prefix: &str, table: &'a Table) -> Vec<(String, &'a Value)> {
    let leaves_of = |(key, value): (&String, &'a Value)| match value {
        Value::Table(inner) if !key.contains('.') => leaves(&format!("{prefix}{key}."), inner),
        _ => vec![(format!("{prefix}{key}"), value)],
    };
    table.iter().flat_map(leaves_of).collect()
}

fn set(place: &str, key: &str, value: &Value) -> Result<Override, SettingError> {
    match key == "bench.seed" || key.split('.').next() == Some("campaign") {
        true => Err(SettingError::new(place, format!("{key} is the same for all variants"))),
        false => Ok(Override { key: key.into(), value: value.to_string() }),
    }
}
