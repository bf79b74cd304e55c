//! The tables of a BOM as plain data. Rows refer to each other by name, as they do in XML.

use std::sync::Arc;

use crate::fom::ObjectModel;
use crate::model::{End, ThingId};

pub type Name = Arc<str>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bom {
    pub name: String,
    pub author: String,
    pub date: Option<jiff::civil::Date>,
    pub patterns: Vec<Pattern>,
    pub state_machines: Vec<StateMachine>,
    pub entity_types: Vec<EntityType>,
    pub event_types: Vec<EventType>,
    pub entity_mappings: Vec<Mapping>,
    pub event_mappings: Vec<Mapping>,
    pub object_model: ObjectModel,
    pub unmapped: Vec<Unmapped>,
}

/// An element of the OPM model. Numbers are places in the model's lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    Thing(ThingId),
    State(End),
    Link(usize),
    Relation(usize),
    Fan(usize),
}

/// The subprocesses of an in-zoomed thing, or the processes that lie within nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pattern {
    pub name: Name,
    pub actions: Vec<Action>,
    pub sources: Vec<Source>,
}

/// A pattern action, or a variation or exception of one. Those have none of their own.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Action {
    pub name: Name,
    pub process: ThingId,
    /// From 1. Actions that run side by side share it.
    pub sequence: usize,
    pub senders: Vec<Name>,
    pub receivers: Vec<Name>,
    pub events: Vec<Name>,
    pub conditions: Vec<Name>,
    /// Whether the pattern of the same name spells it out.
    pub is_pattern: bool,
    pub variations: Vec<Action>,
    pub exceptions: Vec<Action>,
    pub sources: Vec<Source>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StateMachine {
    pub name: Name,
    pub object: ThingId,
    /// The object, and those that inherit its states.
    pub entities: Vec<Name>,
    /// In the order of the object's states.
    pub states: Vec<MachineState>,
    pub sources: Vec<Source>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct MachineState {
    pub name: Name,
    pub exits: Vec<Exit>,
    pub sources: Vec<Source>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exit {
    pub action: Name,
    pub next: Name,
    pub sources: Vec<Source>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct EntityType {
    pub name: Name,
    pub semantics: String,
    pub characteristics: Vec<Characteristic>,
    pub sources: Vec<Source>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Characteristic {
    pub name: Name,
    /// The state or object that it stands for.
    pub subject: End,
    pub sources: Vec<Source>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct EventType {
    pub name: Name,
    pub semantics: String,
    pub source_characteristics: Vec<Characteristic>,
    pub target_characteristics: Vec<Characteristic>,
    pub content_characteristics: Vec<Characteristic>,
    pub trigger_conditions: Vec<Name>,
    pub sources: Vec<Source>,
}

/// An entity type with its object class, or an event type with its interaction class.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mapping {
    pub name: Name,
    /// With its superclasses, from the root: `HLAobjectRoot.Vehicle.Shuttle`.
    pub class: Name,
    /// Each characteristic with its attribute or parameter.
    pub members: Vec<(Name, Name)>,
    pub sources: Vec<Source>,
}

/// An element, or a side of one, that the tables do not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unmapped {
    pub source: Source,
    pub reason: &'static str,
}
