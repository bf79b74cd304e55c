//! What tells one bench from another.

use std::collections::BTreeMap;

use flatsat_bench::{ModelPlan, Plan, abridge, first_difference};

/// Kinds and their keys that choose how a model is run, and change no result.
const WITHOUT_EFFECT: [(&str, &str); 2] = [("leon3", "engine"), ("leon3", "coverage")];
/// A longer value is kept as its hash.
const LONGEST_VALUE: usize = 80;

pub fn keys_without_effect(model: &ModelPlan) -> impl Iterator<Item = &'static str> {
    WITHOUT_EFFECT.into_iter().filter(|(kind, _)| *kind == model.kind).map(|(_, key)| key)
}

/// All of a bench that can change a result: the seed, the dates, the models' and buses' settings, the
/// connections, the timeline, and the contents (not the paths) of the files that were read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub(crate) settings: BTreeMap<String, String>,
}

impl Identity {
    /// `files` is [`Bench::files`](flatsat_bench::Bench).
    pub fn of(plan: &Plan, files: &BTreeMap<String, String>) -> Self {
        let mut settings = plan.decisive_settings();
        for model in &plan.models {
            for key in keys_without_effect(model) {
                settings.remove(&format!("models.{}.{key}", model.name));
            }
        }
        Self { settings: abridge(settings, files, LONGEST_VALUE) }
    }

    pub(crate) fn difference(&self, stored: &Self) -> Option<String> {
        let (key, here, there) = first_difference(&self.settings, &stored.settings)?;
        Some(format!("{key} is {there} there, but {here} here"))
    }
}
