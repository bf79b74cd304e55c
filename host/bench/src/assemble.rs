//! Builds a plan's models and connects them into a kernel.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;

use flatsat_kernel::{Connection, Culprit, Description, Kernel, Publisher, Refusal, Type, Unit, Wiring};
use toml::Table;
use wildmatch::WildMatch;

use crate::settings::Parsed;
use crate::{Attachment, BenchError, Built, ModelPlan, Plan, Services, SettingError, Settings, timeline};

/// A kernel, and what a recorder must know about it.
pub struct Bench {
    pub kernel: Kernel,
    /// The paths of the recorded fields, in the order of their columns.
    pub columns: Vec<String>,
    /// For each section of services, their places in the kernel's shop.
    pub services: HashMap<&'static str, Range<usize>>,
    /// The hash of each file that a model has read, here or on a node, by its key.
    pub files: BTreeMap<String, String>,
    /// The files that models have read here, by the paths that the bench gives them.
    pub paths: BTreeSet<PathBuf>,
}

impl Bench {
    /// Where the services of a section, such as `buses`, are in the kernel's shop.
    pub fn places(&self, section: &str) -> Range<usize> {
        self.services.get(section).cloned().unwrap_or_default()
    }
}

/// Models that are built, and the hashes of the files that they read.
#[derive(Default)]
pub struct Parts {
    pub units: Vec<Unit>,
    pub files: BTreeMap<String, String>,
    pub paths: BTreeSet<PathBuf>,
    pub parsed: Parsed,
}

impl Plan {
    /// Builds the whole bench in this process, wherever the file places its models.
    pub fn build_local(&self) -> Result<Bench, BenchError> {
        self.assemble(self.build_models(&self.models)?)
    }

    /// Builds some of the plan's models, in the order given.
    pub fn build_models<'a>(
        &self,
        models: impl IntoIterator<Item = &'a ModelPlan>,
    ) -> Result<Parts, BenchError> {
        let mut parts = Parts::default();
        for ModelPlan { name, kind, key, copy, table, .. } in models {
            let kinds = &self.registry.kinds;
            let unknown = || SettingError::unknown("kind", "kind", kind, kinds.keys().copied());
            let build = |settings: &Settings, publisher: &mut Publisher| {
                kinds.get(kind.as_str()).ok_or_else(unknown)?(settings, publisher)
            };
            let publisher = Publisher::new(name, kind, &self.setup);
            let unit = self.build_unit((key, *copy), table, publisher, &mut parts, build);
            parts.units.push(unit.map_err(|error| self.locate(error))?);
        }
        Ok(parts)
    }

    /// Adds the services and the timeline to all of the plan's models, given in any order.
    pub fn assemble(&self, parts: Parts) -> Result<Bench, BenchError> {
        self.connect(parts).map_err(|error| self.locate(error))
    }

    fn build_unit(
        &self,
        (key, copy): (&str, usize),
        table: &Table,
        mut publisher: Publisher,
        parts: &mut Parts,
        build: impl FnOnce(&Settings, &mut Publisher) -> Built,
    ) -> Result<Unit, SettingError> {
        let name = publisher.name().to_owned();
        let (files, parsed) = (RefCell::default(), &parts.parsed);
        let settings = Settings { plan: self, key, name: &name, copy, table, files, parsed };
        let model = build(&settings, &mut publisher).map_err(|error| error.within(key))?;
        for (key, path, hash) in settings.files.take() {
            parts.files.insert(key, hash);
            parts.paths.insert(path);
        }
        Ok(publisher.finish(model))
    }

    fn connect(&self, mut parts: Parts) -> Result<Bench, SettingError> {
        if self.models.is_empty() {
            return Err(SettingError::new(
                "models",
                "the bench has no model; add a table such as [models.tick]",
            ));
        }
        let mut units = std::mem::take(&mut parts.units);
        let ranks: HashMap<_, _> = self.models.iter().map(|model| model.name.as_str()).zip(0..).collect();
        units.sort_by_cached_key(|unit| ranks.get(unit.description.name.as_str()).copied());
        let unplugged = |(model, unit): &(&ModelPlan, &Unit)| model.real && unit.description.ports.is_empty();
        if let Some((model, _)) = self.models.iter().zip(&units).find(unplugged) {
            return Err(SettingError::in_model(&model.name, "real", "only a unit on a bus can be real"));
        }
        let mut services = HashMap::new();
        // The timeline will come first, so that what it does at an instant precedes the models.
        let shift = usize::from(!self.timeline.is_empty());
        for (kind, tables) in self.registry.services.iter().zip(&self.services) {
            let first = units.len() + shift;
            let built = self.build_services(kind, tables, &units, &mut parts)?;
            units.extend(built);
            services.insert(kind.section, first..units.len() + shift);
        }
        let shop: Vec<_> = units.iter().map(|unit| &unit.description).collect();
        self.check_progress(&shop)?;
        let connect = |c: &crate::plan::Connection| Connection { from: c.from.clone(), to: c.to.clone() };
        let wiring = Wiring {
            connections: self.connections.iter().map(connect).collect(),
            recorded: self.columns(&shop)?,
        };
        if !self.timeline.is_empty() {
            units.insert(0, timeline::build(self, &shop)?);
        }
        let mut kernel =
            Kernel::connect(self.setup, units, &wiring).map_err(|refusal| self.blame(refusal))?;
        self.leave_out(&mut kernel, shift)?;
        self.registry.overseers.iter().try_for_each(|attach| attach(self, &mut kernel))?;
        Ok(Bench { kernel, columns: wiring.recorded, services, files: parts.files, paths: parts.paths })
    }

    /// `first` is the place of the plan's first model in the shop.
    fn leave_out(&self, kernel: &mut Kernel, first: usize) -> Result<(), SettingError> {
        for (place, model) in (first..).zip(&self.models).filter(|(_, model)| model.absent) {
            let is_plugged = !kernel.shop()[place].ports.is_empty();
            if is_plugged && (model.real || kernel.power_switch(place).is_none()) {
                let cause = "a unit on a bus can be absent only if it is simulated and has a `power` field";
                return Err(SettingError::in_model(&model.name, "absent", cause));
            }
            kernel.leave_out(place, true);
        }
        Ok(())
    }

    fn build_services(
        &self,
        &Services { section, singular, build }: &Services,
        tables: &[(String, Table)],
        units: &[Unit],
        parts: &mut Parts,
    ) -> Result<Vec<Unit>, SettingError> {
        let ports = units
            .iter()
            .flat_map(|unit| unit.description.ports.iter().map(|port| (&unit.description.name, port)));
        let ports: Vec<_> = ports.filter(|(_, port)| port.section == section).collect();
        let implied = [(singular.to_owned(), Table::new())];
        let tables = if tables.is_empty() && !ports.is_empty() { &implied } else { tables };
        let names = || tables.iter().map(|(name, _)| name.as_str());
        let mut attached: Vec<Vec<Attachment>> = tables.iter().map(|_| Vec::new()).collect();
        let plans: HashMap<_, _> = self.models.iter().map(|model| (model.name.as_str(), model)).collect();
        for (model, port) in ports {
            let index = match &port.target {
                None if tables.len() == 1 => Ok(0),
                None => Err(format!("the bench has several {section}: add {singular} = \"NAME\"")),
                Some(target) => names()
                    .position(|name| name == target)
                    .ok_or_else(|| format!("the bench has no table [{section}.{target}]")),
            };
            let index = index.map_err(|cause| SettingError::in_model(model, singular, cause))?;
            let plan = plans.get(model.as_str());
            let (node, real) = (plan.and_then(|plan| plan.at.as_deref()), plan.is_some_and(|plan| plan.real));
            attached[index].push(Attachment { model, settings: &port.settings, node, real });
        }
        let build_one = |((name, table), attached): (&(String, Table), Vec<Attachment>)| {
            let (key, publisher) = (format!("{section}.{name}"), Publisher::new(name, singular, &self.setup));
            self.build_unit((&key, 0), table, publisher, parts, |settings, publisher| {
                build(settings, &attached, publisher)
            })
        };
        tables.iter().zip(attached).map(build_one).collect()
    }

    fn columns(&self, shop: &[&Description]) -> Result<Vec<String>, SettingError> {
        let paths: Vec<_> =
            published(shop).filter(|_| !self.recorded.is_empty()).map(|(path, _)| path).collect();
        let exact: HashSet<_> = paths.iter().collect();
        let (mut columns, mut seen) = (Vec::new(), HashSet::new());
        for (index, pattern) in self.recorded.iter().enumerate() {
            let matcher = WildMatch::new(pattern);
            let matches: Vec<_> = match exact.get(pattern) {
                Some(&path) => vec![path],
                None => paths.iter().filter(|path| matcher.matches(path)).collect(),
            };
            if matches.is_empty() {
                let key = format!("record.fields.{index}");
                return Err(SettingError::unknown(key, "field", pattern, paths.iter().map(String::as_str)));
            }
            columns.extend(matches.into_iter().filter(|&path| seen.insert(path)).cloned());
        }
        Ok(columns)
    }

    fn check_progress(&self, shop: &[&Description]) -> Result<(), SettingError> {
        let Some(path) = &self.progress else { return Ok(()) };
        let floats: Vec<_> =
            published(shop).filter(|(_, kind)| *kind == Type::Float).map(|(path, _)| path).collect();
        match floats.contains(path) {
            true => Ok(()),
            false => Err(SettingError::unknown(
                "bench.progress",
                "float field",
                path,
                floats.iter().map(String::as_str),
            )),
        }
    }

    fn blame(&self, Refusal { culprit, cause }: Refusal) -> SettingError {
        let key = match culprit {
            Culprit::Connection(index) => format!("connections.{index}"),
            Culprit::Recorded(_) => "record.fields".into(),
            Culprit::Model { name, item } => match self.models.iter().find(|model| model.name == name) {
                Some(model) => {
                    let names_it = |(_, value): &(_, &toml::Value)| value.as_str() == Some(&item);
                    format!(
                        "models.{name}{}",
                        model.table.iter().find(names_it).map_or("".into(), |(k, _)| format!(".{k}"))
                    )
                }
                None => self
                    .timeline
                    .iter()
                    .position(|i| i.mentions(&item))
                    .map_or(name, |i| format!("timeline.{i}")),
            },
        };
        SettingError::new(key, cause)
    }
}

/// The path and type of every field in the shop.
pub(crate) fn published<'a>(shop: &'a [&Description]) -> impl Iterator<Item = (String, Type)> + 'a {
    shop.iter()
        .flat_map(|model| model.own_fields().map(|field| (model.path(&field.name), field.initial.kind())))
}
