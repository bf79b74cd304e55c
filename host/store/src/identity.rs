//! What tells one bench from another.

use std::collections::BTreeMap;

use flatsat_bench::{Plan, sha256};

/// Kinds and their keys that choose how a model is run, and change no result.
const WITHOUT_EFFECT: [(&str, &str); 2] = [("leon3", "engine"), ("leon3", "coverage")];
/// A longer value is kept as its hash.
const LONGEST_VALUE: usize = 80;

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
            for (_, key) in WITHOUT_EFFECT.iter().filter(|(kind, _)| *kind == model.kind) {
                settings.remove(&format!("models.{}.{key}", model.name));
            }
        }
        for value in settings.values_mut().filter(|value| value.len() > LONGEST_VALUE) {
            *value = format!("a value with the SHA-256 {}", sha256(value.as_bytes()));
        }
        settings
            .extend(files.iter().map(|(key, hash)| (key.clone(), format!("a file with the SHA-256 {hash}"))));
        Self { settings }
    }

    pub(crate) fn difference(&self, stored: &Self) -> Option<String> {
        let (here, there) = (&self.settings, &stored.settings);
        let key = here.keys().chain(there.keys()).find(|&key| here.get(key) != there.get(key))?;
        let [here, there] = [here, there].map(|side| side.get(key).map_or("not set", String::as_str));
        Some(format!("{key} is {there} there, but {here} here"))
    }
}
