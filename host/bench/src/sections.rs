//! Reads a bench file's sections into a plan.

use std::time::Duration;

use flatsat_kernel::{OnOverrun, Setup, Tolerance};
use jiff::Timestamp;
use serde::Deserialize;
use toml::{Table, Value};

use crate::plan::Connection;
use crate::{ModelPlan, Network, Period, Plan, SettingError, Shape, ShapeOf, Span, deserialize, timeline};

/// The version of the bench file format.
const FORMAT: i64 = 1;
/// Each section, with its shape as far as it is read here.
pub(crate) const SECTIONS: [(&str, ShapeOf); 10] = [
    ("bench", Shape::of::<BenchSection>),
    ("models", Shape::of::<Table>),
    ("connections", Shape::of::<Vec<Connection>>),
    ("timeline", Shape::of::<Vec<timeline::Item>>),
    ("record", Shape::of::<RecordSection>),
    ("network", Shape::of::<NetworkSection>),
    ("stimuli", Shape::of::<Table>),
    ("properties", Shape::of::<Vec<Table>>),
    ("campaign", Shape::of::<Table>),
    ("console", Shape::of::<Table>),
];

#[derive(Deserialize)]
#[serde(remote = "OnOverrun", rename_all = "snake_case")]
enum OnOverrunKey {
    CatchUp,
    Stop,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
struct BenchSection {
    #[serde(rename = "format")]
    _format: i64,
    duration: Option<Span>,
    seed: u64,
    speed: Option<Value>,
    max_lateness: Option<Period>,
    #[serde(with = "OnOverrunKey")]
    on_overrun: OnOverrun,
    epoch: Option<Value>,
    mission_start: Option<Value>,
    progress: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
struct RecordSection {
    fields: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
struct NetworkSection {
    timeout: Option<Period>,
    call_timeout: Option<Period>,
    join_timeout: Option<Period>,
}

impl Plan {
    pub(crate) fn read_sections(&mut self, mut root: Table) -> Result<(), SettingError> {
        // A later format may have keys that this one lacks, so its number is read first.
        match root.get("bench").and_then(|bench| bench.get("format")) {
            None | Some(Value::Integer(FORMAT)) => {}
            Some(other) => {
                return Err(SettingError::new(
                    "bench.format",
                    format!("this flatsat reads format {FORMAT}, not {other}"),
                ));
            }
        }
        let known = || {
            SECTIONS
                .map(|(name, _)| name)
                .into_iter()
                .chain(self.registry.services.iter().map(|services| services.section))
        };
        if let Some(key) = root.keys().find(|key| known().all(|section| section != *key)) {
            return Err(SettingError::unknown(key, "key", key, known()));
        }
        self.read_bench(section(&mut root, "bench")?).map_err(|error| error.within("bench"))?;
        self.read_network(section(&mut root, "network")?)?;
        self.properties = section(&mut root, "properties")?;
        self.campaign = section(&mut root, "campaign")?;
        self.console = section(&mut root, "console")?;
        let decisive = root.iter().filter(|(key, _)| !["models", "record"].contains(&key.as_str()));
        self.decisive = decisive.map(|(key, value)| (key.clone(), value.clone())).collect();
        self.stimuli = named_tables(&mut root, "stimuli")?;
        self.connections = section(&mut root, "connections")?;
        self.timeline = section(&mut root, "timeline")?;
        self.recorded = section::<RecordSection>(&mut root, "record")?.fields;
        let services =
            self.registry.services.iter().map(|services| named_tables(&mut root, services.section));
        self.services = services.collect::<Result<_, _>>()?;
        let models = named_tables(&mut root, "models")?;
        if !self.timeline.is_empty() && models.iter().any(|(name, _)| name == "timeline") {
            return Err(SettingError::new("models.timeline", "the bench's timeline has this name"));
        }
        let complete: Vec<_> =
            models.iter().filter(|(_, t)| t.contains_key("kind")).map(|m| m.0.clone()).collect();
        for (name, table) in models {
            let key = format!("models.{name}");
            if !table.contains_key("kind") && !self.source.has(&key) {
                return Err(SettingError::unknown(key, "model", &name, complete.iter().map(String::as_str)));
            }
            ModelPlan::read(name, table, &mut self.models).map_err(|error| error.within(&key))?;
        }
        Ok(())
    }

    fn read_bench(&mut self, bench: BenchSection) -> Result<(), SettingError> {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let date = |key, value: &Option<Value>, default| match value {
            Some(value) => parse_date(&text(value)).map_err(|cause| SettingError::new(key, cause)),
            None => Ok(default),
        };
        let epoch = date("epoch", &bench.epoch, self.setup.epoch)?;
        self.setup = Setup {
            seed: bench.seed,
            epoch,
            mission_start: date("mission_start", &bench.mission_start, epoch)?,
        };
        if let Some(speed) = &bench.speed {
            self.speed = text(speed).parse().map_err(|cause| SettingError::new("speed", cause))?;
        }
        let lateness = bench.max_lateness.map_or(self.tolerance.lateness, |period| period.0.into());
        self.tolerance = Tolerance { lateness, on_overrun: bench.on_overrun };
        (self.duration, self.progress) = (bench.duration.map(|span| span.0), bench.progress);
        Ok(())
    }

    fn read_network(&mut self, section: NetworkSection) -> Result<(), SettingError> {
        let or = |given: Option<Period>, default| given.map_or(default, |period| period.0.into());
        self.network = Network {
            timeout: or(section.timeout, self.network.timeout),
            call_timeout: or(section.call_timeout, self.network.call_timeout),
            join_timeout: or(section.join_timeout, self.network.join_timeout),
        };
        match self.network.timeout < Duration::from_millis(500) {
            true => Err(SettingError::new("network.timeout", "heartbeats need at least 500ms")),
            false => Ok(()),
        }
    }
}

fn section<T: Default + serde::de::DeserializeOwned>(root: &mut Table, key: &str) -> Result<T, SettingError> {
    root.remove(key)
        .map_or_else(|| Ok(T::default()), |value| deserialize(value, &[]).map_err(|error| error.within(key)))
}

pub(crate) fn check_name(key: &str, name: &str) -> Result<(), SettingError> {
    flatsat_kernel::check_name(name).map_err(|cause| SettingError::new(key, cause))
}

fn named_tables(root: &mut Table, section: &str) -> Result<Vec<(String, Table)>, SettingError> {
    let not_a_table = |key: &str| SettingError::new(key, format!("write a table [{section}.NAME] here"));
    let named = |(name, value): (String, Value)| {
        let key = format!("{section}.{name}");
        check_name(&key, &name)?;
        if let Value::Table(table) = value { Ok((name, table)) } else { Err(not_a_table(&key)) }
    };
    match root.remove(section) {
        None => Ok(Vec::new()),
        Some(Value::Table(tables)) => tables.into_iter().map(named).collect(),
        Some(_) => Err(not_a_table(section)),
    }
}

/// A date without an offset is UTC.
fn parse_date(text: &str) -> Result<Timestamp, String> {
    let utc = |civil: jiff::civil::DateTime| jiff::tz::Offset::UTC.to_timestamp(civil);
    let (first, last) = (Timestamp::constant(-2_208_988_800, 0), Timestamp::constant(32_503_680_000, 0));
    let date =
        text.parse().or_else(|_| text.parse().and_then(utc)).ok().filter(|date| (first..last).contains(date));
    date.ok_or(format!("{text:?} is not a date from 1900 to 2999, written like 2030-01-31T12:00:00Z"))
}
