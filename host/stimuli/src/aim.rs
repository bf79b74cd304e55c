//! Whom a stimulus strikes.

use std::collections::HashMap;

use flatsat_bench::{Plan, SettingError};
use flatsat_kernel::{Description, FieldRef, Kernel, hint};
use wildmatch::WildMatch;

use crate::Checked;
use crate::keys::{Keys, refuse};

pub const KEYS: [&str; 3] = ["target", "kind", "pick"];

/// What the bench file says of the models, by their places in the shop.
#[derive(Default)]
pub struct Roster {
    /// Whether it is in `[models]`, unlike a bus or the timeline.
    pub is_listed: Vec<bool>,
    pub is_real_unit: Vec<bool>,
    /// The field that feeds each connected one, by the latter's path.
    pub sources: HashMap<String, FieldRef>,
}

impl Roster {
    pub fn new(plan: &Plan, kernel: &Kernel) -> Self {
        let real: HashMap<_, _> = plan.models.iter().map(|model| (&model.name, model.real)).collect();
        let listed = kernel.shop().iter().map(|model| real.get(&model.name));
        let (is_listed, is_real_unit) = listed.map(|real| (real.is_some(), real == Some(&true))).unzip();
        let sources = (plan.connections.iter())
            .filter_map(|connection| Some((connection.to.clone(), kernel.field(&connection.from).ok()?)));
        Self { is_listed, is_real_unit, sources: sources.collect() }
    }
}

/// A name, in which `*` and `?` are wild.
pub struct Pattern<'a> {
    pub text: &'a str,
    wild: Option<WildMatch>,
}

impl<'a> Pattern<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, wild: text.contains(['*', '?']).then(|| WildMatch::new(text)) }
    }

    pub fn matches(&self, name: &str) -> bool {
        self.wild.as_ref().map_or(self.text == name, |wild| wild.matches(name))
    }
}

pub fn field_names(model: &Description) -> impl Iterator<Item = &str> {
    model.own_fields().map(|field| field.name.as_str())
}

/// The models that `key` names, in the order of the bench; all without it.
pub fn party(keys: Keys, key: &str, shop: &[Description], takes_kinds: bool) -> Checked<Vec<usize>> {
    let Some(names) = keys.names(key)? else { return Ok((0..shop.len()).collect()) };
    let mut found = Vec::new();
    for name in names {
        let (pattern, before) = (Pattern::new(name), found.len());
        let fits = |model: &Description| pattern.matches(&model.name) || takes_kinds && model.kind == name;
        found.extend((0..shop.len()).filter(|&model| fits(&shop[model])));
        if found.len() == before {
            let kinds = shop.iter().filter(|_| takes_kinds).map(|model| model.kind.as_str());
            let known = shop.iter().map(|model| model.name.as_str()).chain(kinds);
            return Err(SettingError::unknown(
                key,
                if takes_kinds { "model or kind" } else { "model" },
                name,
                known,
            ));
        }
    }
    found.sort_unstable();
    found.dedup();
    Ok(found)
}

/// The models that `target` and `kind` select.
pub struct Aim<'a> {
    shop: &'a [Description],
    models: Vec<usize>,
    names: Vec<&'a str>,
}

impl<'a> Aim<'a> {
    pub fn read(keys: Keys<'a>, shop: &'a [Description]) -> Checked<Self> {
        let mut models = party(keys, "target", shop, false)?;
        if let Some(kind) = keys.get::<String>("kind")? {
            let kinds: Vec<_> = models.iter().map(|&model| shop[model].kind.as_str()).collect();
            models.retain(|&model| shop[model].kind == kind);
            if models.is_empty() {
                return Err(SettingError::unknown("kind", "kind of target", &kind, kinds));
            }
        }
        Ok(Self { shop, models, names: keys.names("target")?.unwrap_or_default() })
    }

    pub fn is_given(keys: Keys) -> bool {
        keys.has("target") || keys.has("kind")
    }

    pub fn models(&self) -> impl Iterator<Item = (usize, &'a Description)> {
        self.models.iter().map(|&model| (model, &self.shop[model]))
    }

    /// Keeps the models that `fit`. Each one that was named in full must, and so must at least one.
    /// `misfit` explains that the given ones do not.
    pub fn narrow(
        &mut self,
        fits: impl Fn(usize, &Description) -> bool,
        misfit: impl FnOnce(&[&Description]) -> SettingError,
    ) -> Checked<()> {
        let (fitting, others): (Vec<_>, Vec<_>) =
            self.models().partition(|&(index, model)| fits(index, model));
        let others: Vec<_> = others.into_iter().map(|(_, model)| model).collect();
        match others.iter().find(|model| self.names.contains(&model.name.as_str())) {
            Some(named) => return Err(misfit(&[named])),
            None if fitting.is_empty() => return Err(misfit(&others)),
            None => self.models = fitting.into_iter().map(|(index, _)| index).collect(),
        }
        Ok(())
    }

    /// Keeps the models with such a field; `key` is to blame if that fails.
    pub fn with_field(&mut self, key: &str, field: &Pattern) -> Checked<()> {
        self.narrow(
            |_, model| field_names(model).any(|name| field.matches(name)),
            |models| {
                lacking(key, "field", field.text, models, models.iter().flat_map(|model| field_names(model)))
            },
        )
    }
}

pub fn lacking<'a>(
    key: &str,
    what: &str,
    name: &str,
    models: &[&Description],
    known: impl IntoIterator<Item = &'a str>,
) -> SettingError {
    let owner = if let [model] = models { format!("{}'s", model.name) } else { "the targets'".into() };
    SettingError::new(key, format!("{name:?} is not among {owner} {what}s{}", hint(name, known)))
}

/// Refuses to strike real hardware that `real_targets` does not list.
pub fn spare_hardware(keys: Keys, struck: &[usize], roster: &Roster, kernel: &Kernel) -> Checked<()> {
    let allowed = keys.names("real_targets")?.unwrap_or_default();
    let names = || kernel.shop().iter().map(|model| model.name.as_str());
    if let Some(name) = allowed.iter().find(|&&name| names().all(|known| known != name)) {
        return Err(SettingError::unknown("real_targets", "model", name, names()));
    }
    for &model in struck {
        let name = kernel.shop()[model].name.as_str();
        if (roster.is_real_unit[model] || kernel.shop()[model].reaches_hardware) && !allowed.contains(&name) {
            let cure = "only a stimulus in the bench file that lists it in `real_targets` may";
            return refuse("", format!("this would strike {name}, which is real hardware; {cure}"));
        }
    }
    Ok(())
}
