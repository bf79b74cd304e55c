//! Who sends an action, and who receives it.

use std::iter::successors;

use indexmap::IndexSet;

use crate::Index;
use crate::model::{LinkKind, ThingId};

/// How many attributes of attributes are followed to their exhibitor. Exhibition may form a cycle.
const MAX_EXHIBITION_DEPTH: usize = 32;

pub(super) struct Parties {
    pub senders: IndexSet<ThingId>,
    pub receivers: IndexSet<ThingId>,
}

impl Parties {
    /// `inherited` is the [`enabler`] of the nearest [`donor`] that has one.
    pub fn of(
        index: &Index,
        process: ThingId,
        inherited: Option<ThingId>,
        owner: impl Fn(ThingId) -> ThingId,
    ) -> Self {
        let mut senders: IndexSet<_> = linked(index, process, ENABLERS).map(&owner).collect();
        if senders.is_empty() {
            senders.extend(inherited.map(&owner));
        }
        let mut receivers = IndexSet::new();
        let consumed = linked(index, process, &[LinkKind::Consumption, LinkKind::ConsumptionEvent]);
        let mut affected = linked(index, process, &[LinkKind::Effect]);
        for object in consumed.chain(affected.clone()) {
            if senders.is_empty() {
                senders.insert(owner(object));
            } else {
                receivers.insert(object);
            }
        }
        receivers.extend(linked(index, process, &[LinkKind::Result]));
        if senders.is_empty() {
            senders.extend(index.exhibitor(process).map(&owner));
        }
        // An object sends to itself only when nothing else receives.
        if receivers.iter().any(|receiver| !senders.contains(receiver)) {
            receivers.retain(|receiver| !senders.contains(receiver));
        } else if receivers.is_empty() {
            receivers.extend(affected.next());
        }
        Self { senders, receivers }
    }
}

/// The first sender of a process's pattern action.
pub fn sender(index: &Index, process: ThingId) -> Option<ThingId> {
    let mut lineage = successors(Some(process), |&it| donor(index, it)).take(index.model.things.len());
    let inherited = lineage.find_map(|it| enabler(index, it));
    Parties::of(index, process, inherited, |thing| owner(thing, |it| index.exhibitor(it)))
        .senders
        .first()
        .copied()
}

/// The process whose enabler serves this one too: the one around it, or else its general one.
pub(super) fn donor(index: &Index, process: ThingId) -> Option<ThingId> {
    index.parent(process).or_else(|| index.generals(process).next().map(|(_, general)| general))
}

pub(super) fn enabler(index: &Index, process: ThingId) -> Option<ThingId> {
    linked(index, process, ENABLERS).next()
}

/// The object itself, or for an attribute the object that exhibits it.
pub(super) fn owner(object: ThingId, exhibitor: impl Fn(ThingId) -> Option<ThingId>) -> ThingId {
    successors(Some(object), |&it| exhibitor(it)).take(MAX_EXHIBITION_DEPTH + 1).last().unwrap_or(object)
}

const ENABLERS: &[LinkKind] = &[LinkKind::Agent, LinkKind::Instrument, LinkKind::InstrumentEvent];

/// The other ends of a process's links of these kinds, kind by kind.
fn linked(
    index: &Index,
    process: ThingId,
    kinds: &'static [LinkKind],
) -> impl Iterator<Item = ThingId> + Clone {
    let links = index.links_of(process);
    kinds
        .iter()
        .flat_map(move |&kind| links.clone().filter(move |(_, link)| link.kind == kind))
        .map(|(_, link)| link.other.thing)
}
