//! The HLA object model of a BOM, and its IEEE 1516.2-2010 module.

mod check;
mod classes;
mod names;
mod tables;
mod types;
mod write;
pub(crate) mod xml;

pub(crate) use classes::add_object_model;
pub use tables::*;
pub use write::write;
pub(crate) use write::{NAMESPACE, write_identification, write_tables};

const OBJECT_ROOT: &str = "HLAobjectRoot";
const INTERACTION_ROOT: &str = "HLAinteractionRoot";
/// Types of the standard initialization module, which every federation has.
const TEXT: &str = "HLAunicodeString";
const BOOLEAN: &str = "HLAboolean";
