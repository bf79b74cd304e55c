//! Where a row came from, in words.

use super::Source;
use crate::Model;
use crate::model::{End, LinkKind, Origin, RelationKind};

impl Source {
    pub fn origin(self, model: &Model) -> Origin {
        match self {
            Self::Thing(thing) => model.things[thing].origin,
            Self::State(end) => model.state(end).map_or(model.things[end.thing].origin, |state| state.origin),
            Self::Link(link) => model.links[link].origin,
            Self::Relation(relation) => model.relations[relation].origin,
            Self::Fan(fan) => {
                model.fans[fan].links.first().map(|&link| model.links[link].origin).unwrap_or_default()
            }
        }
    }

    pub fn describe(self, model: &Model) -> String {
        let name = |thing: usize| &model.things[thing].name;
        match self {
            Self::Thing(thing) => name(thing).clone(),
            Self::State(end) => end_name(model, end),
            Self::Link(link) => {
                let link = &model.links[link];
                format!(
                    "{} link of {} and {}",
                    link_name(link.kind),
                    name(link.process),
                    end_name(model, link.other)
                )
            }
            Self::Relation(relation) => {
                let relation = &model.relations[relation];
                let kind = match &relation.kind {
                    RelationKind::Generalization => "generalization",
                    RelationKind::Instantiation => "instantiation",
                    RelationKind::Aggregation => "aggregation",
                    RelationKind::Exhibition => "exhibition",
                    RelationKind::Tagged { .. } => "tagged relation",
                };
                format!("{kind} from {} to {}", name(relation.source), name(relation.destination))
            }
            Self::Fan(fan) => {
                let fan = &model.fans[fan];
                let kind = if fan.is_exclusive { "XOR" } else { "OR" };
                let first =
                    fan.links.first().map(|&link| Self::Link(link).describe(model)).unwrap_or_default();
                format!("{kind} fan of {} links, from the {first}", fan.links.len())
            }
        }
    }
}

/// `Shuttle`, or `docked Shuttle`.
pub(super) fn end_name(model: &Model, end: End) -> String {
    let thing = &model.things[end.thing].name;
    model.state(end).map_or_else(|| thing.clone(), |state| format!("{} {thing}", state.name))
}

fn link_name(kind: LinkKind) -> &'static str {
    match kind {
        LinkKind::Consumption => "consumption",
        LinkKind::Effect => "effect",
        LinkKind::Instrument => "instrument",
        LinkKind::Condition => "condition",
        LinkKind::Agent => "agent",
        LinkKind::Result => "result",
        LinkKind::Invocation => "invocation",
        LinkKind::InstrumentEvent => "instrument event",
        LinkKind::TimeOut => "time-out",
        LinkKind::ConsumptionEvent => "consumption event",
    }
}
