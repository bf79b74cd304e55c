//! Bench files. A file is parsed once into a [`Plan`], which can be built into any number of kernels.
//!
//! This crate knows no concrete model: the [`Registry`] that it is handed does. Each kind reads its
//! own table through [`Settings`], and every error comes back with the file, line and key.

mod assemble;
mod error;
mod files;
mod identity;
mod model_plan;
mod overlay;
mod overrides;
mod parameters;
mod plan;
mod registry;
mod sections;
mod settings;
mod shape;
mod site;
mod source;
mod timeline;

pub use assemble::{Bench, Parts};
pub use error::{BenchError, SettingError, check_range};
pub use files::{draft_of, read_at_most};
pub use identity::{abridge, first_difference};
pub use model_plan::ModelPlan;
pub use overrides::Override;
pub use plan::{Network, Plan};
pub use registry::{Attach, Attachment, BuildModel, Built, Kind, Registry, Services};
pub use settings::{MODEL_KEYS, Period, Settings, Span, deserialize, value_from_toml};
pub use shape::{Cases, Parameter, Shape, ShapeOf};
pub use site::{Contact, Site};
pub use source::{Source, sha256, sha256_of};
