//! What all the mappings look up, worked out once.

use foldhash::HashSet;

use indexmap::IndexMap;

use super::source::end_name;
use super::{Characteristic, Name, Source, parties};
use crate::model::{End, LinkKind, Nature, RelationKind, ThingId};
use crate::{Index, Model};

pub(super) struct Mapper<'i> {
    pub index: &'i Index<'i>,
    pub model: &'i Model,
    pub names: Vec<Name>,
    /// Who sends in each thing's place.
    pub owners: Vec<ThingId>,
    /// Every thing, after those that it inherits from.
    pub generals_first: Vec<ThingId>,
    /// "Output of P" for each process that invokes, with its invocations.
    pub outputs: IndexMap<ThingId, (Name, Vec<Source>)>,
    /// The event of each state that a condition or event link starts at, with those links.
    pub state_events: IndexMap<End, (Name, Vec<Source>)>,
    /// The name of the pattern of processes that lie within nothing.
    pub system: Name,
}

impl<'i> Mapper<'i> {
    pub fn new(index: &'i Index<'i>) -> Self {
        let (model, things) = (index.model, 0..index.model.things.len());
        let names: Vec<Name> = model.things.iter().map(|thing| thing.name.as_str().into()).collect();
        let mut taken: HashSet<Name> = names.iter().cloned().collect();
        let mut invent = |mut name: String| loop {
            let candidate = Name::from(name.as_str());
            if taken.insert(candidate.clone()) {
                return candidate;
            }
            name.push('′');
        };
        let (mut outputs, mut state_events) = (IndexMap::new(), IndexMap::new());
        for (place, link) in model.links.iter().enumerate() {
            let (_, sources) = if link.kind == LinkKind::Invocation {
                let name = &names[link.other.thing];
                outputs
                    .entry(link.other.thing)
                    .or_insert_with(|| (invent(format!("Output of {name}")), vec![]))
            } else if is_control(link.kind) && link.other.state.is_some() {
                state_events
                    .entry(link.other)
                    .or_insert_with(|| (invent(end_name(model, link.other)), vec![]))
            } else {
                continue;
            };
            sources.push(Source::Link(place));
        }
        let system = invent(if model.name.is_empty() { "System".into() } else { model.name.clone() });
        let exhibitors: Vec<_> = things.clone().map(|thing| index.exhibitor(thing)).collect();
        let owners = things.clone().map(|thing| parties::owner(thing, |it| exhibitors[it])).collect();
        let generals_first =
            dependencies_first(things.len(), |thing| index.generals(thing).map(|(_, general)| general));
        Self { index, model, names, owners, generals_first, outputs, state_events, system }
    }

    pub fn things(&self, nature: Nature) -> impl Iterator<Item = ThingId> {
        (0..self.names.len()).filter(move |&thing| self.model.things[thing].nature == nature)
    }

    /// One characteristic for each object, however many links or relations lead to it.
    pub fn characteristics(&self, objects: impl Iterator<Item = (ThingId, Source)>) -> Vec<Characteristic> {
        let mut sources: IndexMap<ThingId, Vec<Source>> = IndexMap::new();
        objects.for_each(|(object, source)| {
            sources.entry(object).or_insert_with(|| Vec::with_capacity(1)).push(source)
        });
        let row = |(thing, sources): (ThingId, _)| Characteristic {
            name: self.names[thing].clone(),
            subject: End { thing, state: None },
            sources,
        };
        // Most hold one row, and `collect` would make room for four.
        let mut rows = Vec::with_capacity(sources.len());
        rows.extend(sources.into_iter().map(row));
        rows
    }
}

impl Index<'_> {
    /// The things of its own nature that a thing specializes or is an instance of, after their relations.
    pub(crate) fn generals(&self, thing: ThingId) -> impl Iterator<Item = (usize, ThingId)> {
        let things = &self.model.things;
        self.relations_to(thing)
            .filter(|(_, it)| matches!(it.kind, RelationKind::Generalization | RelationKind::Instantiation))
            .map(|(place, relation)| (place, relation.source))
            .filter(move |&(_, general)| things[general].nature == things[thing].nature)
    }
}

/// Whether it is a condition link or an event link.
pub(super) fn is_control(kind: LinkKind) -> bool {
    matches!(kind, LinkKind::Condition | LinkKind::InstrumentEvent | LinkKind::ConsumptionEvent)
}

/// `0..count`, each after those that it depends on. A cycle is cut where it closes.
pub(super) fn dependencies_first<I: Iterator<Item = usize>>(
    count: usize,
    needs: impl Fn(usize) -> I,
) -> Vec<usize> {
    let (mut is_seen, mut order, mut path) = (vec![false; count], Vec::with_capacity(count), Vec::new());
    for start in 0..count {
        if !std::mem::replace(&mut is_seen[start], true) {
            path.push((start, needs(start)));
        }
        while let Some((item, pending)) = path.last_mut() {
            match pending.find(|&next| !std::mem::replace(&mut is_seen[next], true)) {
                Some(next) => path.push((next, needs(next))),
                None => {
                    order.push(*item);
                    path.pop();
                }
            }
        }
    }
    order
}
