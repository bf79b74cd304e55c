//! What a bench can be built from.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use flatsat_kernel::{Kernel, Model, Publisher};

use crate::model_plan::CommonKeys;
use crate::sections::SECTIONS;
use crate::{Cases, ModelPlan, Parameter, Plan, SettingError, Settings, Shape, Source};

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
    /// Where [`Settings::parse`] leaves the shape of a table, instead of reading it.
    pub(crate) inquiry: Option<Arc<OnceLock<Shape>>>,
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
        self.descriptions.iter().map(|(&name, &description)| Kind {
            name,
            description,
            parameters: self.shape_read_by(self.kinds[name]).keys().into(),
        })
    }

    /// The shape of a bench file. Sections that other crates read from a [`Plan`] are only tables here.
    pub fn file_shape(&self) -> Shape {
        let common = Shape::of::<CommonKeys>();
        let common =
            common.keys().iter().map(|key| Parameter { is_required: key.name == "kind", ..key.clone() });
        let cases = self.kinds.iter().map(|(&kind, build)| (kind, self.shape_read_by(build))).collect();
        let model = Shape::Cases(Cases { name: "model", tag: "kind", common: common.collect(), cases });
        let services = self.services.iter().map(|Services { section, build, .. }| {
            let table = self.shape_read_by(|settings, publisher| build(settings, &[], publisher));
            Parameter::optional(section, Shape::Map(table.into()))
        });
        let sections = SECTIONS.map(|(name, shape)| Parameter::optional(name, shape()));
        Shape::table(sections.into_iter().chain(services)).with(&["models"], Shape::Map(model.into()))
    }

    /// Builds a model only as far as reading its table.
    fn shape_read_by(&self, build: impl Fn(&Settings, &mut Publisher) -> Built) -> Shape {
        let answer = Arc::<OnceLock<_>>::default();
        let asking = Self { inquiry: Some(answer.clone()), ..self.clone() };
        let source = Source { text: "models.asked.kind = 'asked'".into(), ..Source::default() };
        let plan = &Plan::parse(source, Vec::new(), &asking).expect("kinds are not looked up yet");
        let ModelPlan { key, name, kind, table, .. } = &plan.models[0];
        let settings = Settings {
            plan,
            key,
            name,
            copy: 0,
            table,
            files: Default::default(),
            parsed: &Default::default(),
        };
        drop(build(&settings, &mut Publisher::new(name, kind, &plan.setup)));
        answer.get().cloned().unwrap_or(Shape::Table { keys: Vec::new(), is_open: true })
    }

    pub fn add_overseer(&mut self, attach: Attach) {
        self.overseers.push(attach);
    }

    pub fn add_services(&mut self, services: Services) {
        self.services.push(services);
    }
}
