//! What a bench can be built from.

use std::collections::BTreeMap;

use flatsat_kernel::{Model, Publisher};

use crate::{SettingError, Settings};

pub type Built = Result<Box<dyn Model>, SettingError>;

/// Builds a model from its table.
pub type BuildModel = fn(&Settings, &mut Publisher) -> Built;

/// A model's [`Port`](flatsat_kernel::Port), as the thing that it plugs into sees it.
pub struct Attachment<'a> {
    pub model: &'a str,
    pub settings: &'a str,
    /// The model's `at`, even when everything runs in one process.
    pub node: Option<&'a str>,
    /// Whether the bench says that the model's unit is real hardware.
    pub real: bool,
}

/// A section of the bench file, such as `buses`, whose tables become models on the server that
/// other models plug into.
#[derive(Clone, Copy)]
pub struct Services {
    pub section: &'static str,
    /// What one of them is called: `bus`. This is also its kind, and the name of the one that a
    /// bench gets if it has ports for the section but no table in it.
    pub singular: &'static str,
    pub build: fn(&Settings, &[Attachment], &mut Publisher) -> Built,
}

#[derive(Clone, Default)]
pub struct Registry {
    pub(crate) kinds: BTreeMap<&'static str, BuildModel>,
    pub(crate) services: Vec<Services>,
}

impl Registry {
    pub fn add_kind(&mut self, kind: &'static str, build: BuildModel) {
        self.kinds.insert(kind, build);
    }

    pub fn add_services(&mut self, services: Services) {
        self.services.push(services);
    }
}
