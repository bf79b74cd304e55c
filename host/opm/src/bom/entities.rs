//! Entity types: objects, with their states, attributes and parts.

use foldhash::HashSet;

use super::mapper::Mapper;
use super::{Characteristic, EntityType, Source};
use crate::model::{End, Nature, RelationKind, ThingId};

impl Mapper<'_> {
    pub fn entity_types(&self) -> Vec<EntityType> {
        let outputs = self.outputs.values().map(|(name, sources)| EntityType {
            name: name.clone(),
            sources: sources.clone(),
            ..EntityType::default()
        });
        self.things(Nature::Object).map(|object| self.entity_type(object)).chain(outputs).collect()
    }

    fn entity_type(&self, object: ThingId) -> EntityType {
        let thing = &self.model.things[object];
        let features = self.index.relations_from(object).filter(|(_, relation)| {
            matches!(relation.kind, RelationKind::Exhibition | RelationKind::Aggregation)
                && self.model.things[relation.destination].nature == Nature::Object
        });
        let features =
            self.characteristics(features.map(|(place, it)| (it.destination, Source::Relation(place))));
        let taken: HashSet<&str> = features.iter().map(|feature| &*feature.name).collect();
        let states = thing.states.iter().enumerate().map(|(place, state)| {
            let (name, subject) = (state.name.as_str(), End { thing: object, state: Some(place) });
            let name = if taken.contains(name) { format!("{name} (state)").into() } else { name.into() };
            Characteristic { name, subject, sources: vec![Source::State(subject)] }
        });
        let mut characteristics: Vec<_> = states.collect();
        characteristics.extend(features);
        EntityType {
            name: self.names[object].clone(),
            semantics: thing.description.clone(),
            characteristics,
            sources: vec![Source::Thing(object)],
        }
    }
}
