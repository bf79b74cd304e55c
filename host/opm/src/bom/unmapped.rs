//! What the tables leave out. It is found from the rows' sources, so that nothing is dropped unlisted.

use super::{Action, Bom, Source, Unmapped};
use crate::Model;
use crate::model::{Bounds, End, LinkKind, Nature, RelationKind};

impl Bom {
    /// Every pattern action, variation and exception.
    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        let actions = self.patterns.iter().flat_map(|pattern| &pattern.actions);
        actions.flat_map(|action| [action].into_iter().chain(&action.variations).chain(&action.exceptions))
    }

    /// The elements that some row came from, with repeats.
    pub fn sources(&self) -> impl Iterator<Item = Source> {
        let features = self.entity_types.iter().flat_map(|it| &it.characteristics);
        (self.actions().map(|it| &it.sources))
            .chain(self.state_machines.iter().map(|it| &it.sources))
            .chain(self.entity_types.iter().map(|it| &it.sources))
            .chain(features.map(|it| &it.sources))
            .chain(self.event_types.iter().map(|it| &it.sources))
            .chain(self.object_model.objects.iter().map(|it| &it.sources))
            .flatten()
            .copied()
    }
}

pub(super) fn complete(bom: &mut Bom, model: &Model) {
    let (mut links, mut relations) = (vec![false; model.links.len()], vec![false; model.relations.len()]);
    for source in bom.sources().chain(bom.unmapped.iter().map(|it| it.source)) {
        match source {
            Source::Link(link) => links[link] = true,
            Source::Relation(relation) => relations[relation] = true,
            _ => {}
        }
    }
    let mut add = |source, reason| bom.unmapped.push(Unmapped { source, reason });
    let is_timed = |bounds: Bounds| bounds != Bounds::default();
    for (place, thing) in model.things.iter().enumerate() {
        if is_timed(thing.duration) {
            add(Source::Thing(place), "its duration: a BOM holds times only in the conditions of exceptions");
        }
        if thing.initial_value.is_some() {
            add(Source::Thing(place), "its initial value: a BOM holds no values");
        }
        for (number, state) in thing.states.iter().enumerate() {
            let source = Source::State(End { thing: place, state: Some(number) });
            if is_timed(state.duration) {
                add(source, "its duration: a BOM holds times only in the conditions of exceptions");
            }
            if state.is_initial || state.is_final || state.is_default {
                add(source, "its role: a BOM's states are not initial, final or default");
            }
        }
    }
    for (place, link) in model.links.iter().enumerate() {
        if !links[place] {
            add(
                Source::Link(place),
                match link.kind {
                    LinkKind::TimeOut => {
                        "no action overruns, and the handler is in-zoomed, so it has no event type"
                    }
                    _ => "no rule applies to it",
                },
            );
        } else if is_timed(link.reaction) {
            add(Source::Link(place), "its reaction time: a BOM holds none");
        }
    }
    for (place, relation) in model.relations.iter().enumerate().filter(|&(place, _)| !relations[place]) {
        add(
            Source::Relation(place),
            match (&relation.kind, model.things[relation.source].nature) {
                (RelationKind::Tagged { .. }, _) => "a BOM has no tagged relations",
                (RelationKind::Generalization | RelationKind::Instantiation, _) => {
                    "it joins an object and a process"
                }
                (_, Nature::Object) => "a process is no characteristic of an entity type",
                (_, Nature::Process) => "a process has no features or parts in a BOM, except by in-zooming",
            },
        );
    }
    for fan in 0..model.fans.len() {
        add(Source::Fan(fan), "a BOM has no OR or XOR: each of the links is mapped as if it always applied");
    }
    bom.unmapped.sort_by_key(|it| it.source);
}
