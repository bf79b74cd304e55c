//! A bench file, checked as far as is possible without building its models.

use std::collections::BTreeMap;
use std::time::Duration;

use flatsat_kernel::{Setup, Speed, Time, Tolerance};
use serde::Deserialize;
use toml::{Table, Value};

use crate::overlay::BASE_KEY;
use crate::overrides::lies_in;
use crate::{BenchError, ModelPlan, Override, Registry, SettingError, Site, Source, timeline};

#[derive(Clone)]
pub struct Plan {
    pub source: Source,
    pub overrides: Vec<Override>,
    pub setup: Setup,
    pub duration: Option<Time>,
    pub speed: Speed,
    pub tolerance: Tolerance,
    /// The path of a field that goes from 0 to 1 as the run gets on.
    pub progress: Option<String>,
    pub network: Network,
    pub site: Site,
    pub models: Vec<ModelPlan>,
    /// These four are as they were written, for their own crates to read.
    pub stimuli: Vec<(String, Table)>,
    pub properties: Vec<Table>,
    pub campaign: Table,
    pub console: Table,
    pub(crate) registry: Registry,
    /// The tables of each of the registry's sections.
    pub(crate) services: Vec<Vec<(String, Table)>>,
    pub connections: Vec<Connection>,
    pub(crate) timeline: Vec<timeline::Item>,
    pub(crate) recorded: Vec<String>,
    /// The sections beside `models` that can change a result, as they were written.
    pub(crate) decisive: Table,
    /// The keys that another machine has set.
    pub(crate) untrusted: Vec<String>,
}

/// simNetwork's time-outs, in wall time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Network {
    /// How long the other side may be silent, heartbeats included.
    pub timeout: Duration,
    /// How long a node may work on one handler.
    pub call_timeout: Duration,
    /// How long the server waits for all nodes.
    pub join_timeout: Duration,
}

impl Default for Network {
    fn default() -> Self {
        let [timeout, call_timeout, join_timeout] = [5, 60, 300].map(Duration::from_secs);
        Self { timeout, call_timeout, join_timeout }
    }
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `from` and `to`")]
pub struct Connection {
    pub from: String,
    pub to: String,
}

impl Plan {
    pub fn parse(source: Source, overrides: Vec<Override>, registry: &Registry) -> Result<Self, BenchError> {
        let (source, root) = source.load()?;
        let mut root = Value::Table(root);
        for set in &overrides {
            let applied = match set.key == BASE_KEY {
                true => Err("name the bench in the campaign file".into()),
                false => set.apply(&mut root),
            };
            applied.map_err(|cause| BenchError::new(format!("--set {}", set.key), cause))?;
        }
        let Value::Table(root) = root else { unreachable!("an override has a key, so the root stays") };
        let mut plan = Self {
            source,
            overrides,
            setup: Setup::default(),
            duration: None,
            speed: Speed::Max,
            tolerance: Tolerance::default(),
            progress: None,
            network: Network::default(),
            site: Site::default(),
            models: Vec::new(),
            stimuli: Vec::new(),
            properties: Vec::new(),
            campaign: Table::new(),
            console: Table::new(),
            registry: registry.clone(),
            services: Vec::new(),
            connections: Vec::new(),
            timeline: Vec::new(),
            recorded: Vec::new(),
            decisive: Table::new(),
            untrusted: Vec::new(),
        };
        match plan.read_sections(root) {
            Ok(()) => Ok(plan),
            Err(error) => Err(plan.locate(error)),
        }
    }

    /// This plan with a server's overrides of the models that it places on `node`. The server can
    /// neither place nor change the kind of a model, nor name a file outside the bench's folder.
    pub fn overridden_by_server(&self, node: &str, overrides: &[Override]) -> Result<Self, BenchError> {
        let keys: Vec<_> = self.models_at(node).map(|model| model.key.clone()).collect();
        let concerns_node = |set: &&Override| keys.iter().any(|key| lies_in(&set.key, key));
        let new: Vec<_> =
            overrides.iter().filter(concerns_node).filter(|set| !self.overrides.contains(set)).collect();
        let all = self.overrides.iter().chain(new.iter().copied()).cloned().collect();
        let mut plan = Self::parse(self.source.clone(), all, &self.registry)?;
        plan.site = self.site.clone();
        plan.untrusted = new.iter().map(|set| set.key.clone()).collect();
        let kinds: BTreeMap<_, _> = self.models.iter().map(|model| (&model.name, &model.kind)).collect();
        match plan.models.iter().find(|model| kinds.get(&model.name) != Some(&&model.kind)) {
            Some(model) => Err(plan.locate(SettingError::in_model(
                &model.name,
                "kind",
                "a server cannot choose a node's code",
            ))),
            None => Ok(plan),
        }
    }

    /// When the run ends, unless it is stored then for another to go on from.
    pub fn final_end(&self) -> Option<Time> {
        self.duration.filter(|_| !self.site.is_continued)
    }

    /// The names of the nodes, in the order of their first models.
    pub fn nodes(&self) -> Vec<String> {
        let mut nodes = Vec::new();
        for node in self.models.iter().filter_map(|model| model.at.as_ref()) {
            if !nodes.contains(node) {
                nodes.push(node.clone());
            }
        }
        nodes
    }

    /// Gives the node a model of this kind with its default settings, unless it has one.
    pub fn provide(&mut self, kind: &str, node: &str) {
        if self.models_at(node).all(|model| model.kind != kind) {
            // Beside the node's own models, so that its rank does not depend on when the node joined.
            let place = self.models.iter().position(|model| model.at.as_deref() == Some(node)).unwrap_or(0);
            let model =
                ModelPlan::new(format!("{node}_{kind}"), kind.into(), Some(node.into()), Table::new());
            self.models.insert(place, model);
        }
    }

    pub fn models_at<'a>(&'a self, node: &'a str) -> impl Iterator<Item = &'a ModelPlan> {
        self.models.iter().filter(move |model| model.at.as_deref() == Some(node))
    }

    /// Every key of a node's models with its value as TOML, so that two sides can compare them.
    pub fn settings_at(&self, node: &str) -> BTreeMap<String, String> {
        settings_of(self.models_at(node))
    }

    /// Every key that can change a result, with its value as TOML. That leaves out placement, the
    /// duration, the pace and what is recorded.
    pub fn decisive_settings(&self) -> BTreeMap<String, String> {
        let mut settings = settings_of(&self.models);
        let Setup { seed, epoch, mission_start } = self.setup;
        settings.insert("bench.seed".into(), seed.to_string());
        settings.insert("bench.epoch".into(), epoch.to_string());
        settings.insert("bench.mission_start".into(), mission_start.to_string());
        self.decisive.iter().for_each(|(key, value)| flatten(key.clone(), value, &mut settings));
        settings
    }

    /// Adds the file and line, or the override, to an error whose key starts at the file's root.
    pub fn locate(&self, SettingError { key, cause, .. }: SettingError) -> BenchError {
        let of_copy = |model: &ModelPlan| {
            let own = format!("models.{}", model.name);
            lies_in(&key, &own).then(|| key.replacen(&own, &model.key, 1))
        };
        let key = self.models.iter().find_map(of_copy).unwrap_or(key);
        let is_set = self.overrides.iter().any(|set| lies_in(&key, &set.key));
        match self.overrides.iter().find(|set| lies_in(&set.key, &key)) {
            _ if is_set => BenchError::new(format!("--set {key}"), cause),
            // Only the override brought this table into being.
            Some(set) if !self.source.has(&key) => BenchError::new(format!("--set {}", set.key), cause),
            _ => BenchError::new(format!("{}: {key}", self.source.find(&key).0), cause),
        }
    }
}

fn settings_of<'a>(models: impl IntoIterator<Item = &'a ModelPlan>) -> BTreeMap<String, String> {
    let mut settings = BTreeMap::new();
    for model in models {
        settings.insert(format!("models.{}.kind", model.name), format!("{:?}", model.kind));
        settings.extend(model.real.then(|| (format!("models.{}.real", model.name), "true".into())));
        settings.extend(model.absent.then(|| (format!("models.{}.absent", model.name), "true".into())));
        flatten(format!("models.{}", model.name), &Value::Table(model.table.clone()), &mut settings);
    }
    settings
}

fn flatten(key: String, value: &Value, into: &mut BTreeMap<String, String>) {
    match value {
        Value::Table(table) => table.iter().for_each(|(name, v)| flatten(format!("{key}.{name}"), v, into)),
        Value::Array(items) if items.iter().any(Value::is_table) => {
            items.iter().enumerate().for_each(|(index, item)| flatten(format!("{key}.{index}"), item, into));
        }
        _ => drop(into.insert(key, value.to_string())),
    }
}
