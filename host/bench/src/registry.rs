//! What a bench can be built from.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use flatsat_kernel::{Kernel, Model, Publisher};

use crate::{Parameter, Plan, SettingError, Settings, Source};

pub type Built = Result<Box<dyn Model>, SettingError>;

/// Builds a model from its table.
pub type BuildModel = fn(&Settings, &mut Publisher) -> Built;

/// Gives a connected kernel an overseer, if the plan calls for it. An error's key starts at the file's root.
pub type Attach = fn(&Plan, &mut Kernel) -> Result<(), SettingError>;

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
    pub(crate) overseers: Vec<Attach>,
    descriptions: BTreeMap<&'static str, &'static str>,
    /// Where [`Settings::parse`] leaves a kind's parameters, instead of reading them.
    pub(crate) inquiry: Option<Arc<OnceLock<Vec<Parameter>>>>,
}

/// A kind of model, as `flatsat models` lists it.
pub struct Kind {
    pub name: &'static str,
    pub description: &'static str,
    /// None if the kind does not read its table through [`Settings::parse`].
    pub parameters: Vec<Parameter>,
}

impl Registry {
    /// `description` says in one line what the kind does.
    pub fn add_kind(&mut self, kind: &'static str, description: &'static str, build: BuildModel) {
        self.kinds.insert(kind, build);
        self.descriptions.insert(kind, description);
    }

    pub fn kinds(&self) -> impl Iterator<Item = Kind> {
        let kind = |(&name, &description)| Kind { name, description, parameters: self.parameters(name) };
        self.descriptions.iter().map(kind)
    }

    /// Builds a model of this kind only as far as reading its table.
    fn parameters(&self, kind: &str) -> Vec<Parameter> {
        let answer = Arc::<OnceLock<_>>::default();
        let asking = Self { inquiry: Some(answer.clone()), ..self.clone() };
        let source = Source { text: format!("[models.asked]\nkind = {kind:?}"), ..Source::default() };
        drop(Plan::parse(source, Vec::new(), &asking).and_then(|plan| plan.build_models(&plan.models)));
        answer.get().cloned().unwrap_or_default()
    }

    pub fn add_overseer(&mut self, attach: Attach) {
        self.overseers.push(attach);
    }

    pub fn add_services(&mut self, services: Services) {
        self.services.push(services);
    }
}
