//! Merges the copies of relations, links, fans and zooms. Where copies disagree the first one wins.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::mem::take;

use crate::model::{Bounds, Cardinality, Link, LinkKind, Origin, Relation, ThingId, Zoom};
use crate::{Conflict, Model};

pub fn merge(model: &mut Model) -> Vec<Conflict> {
    let mut conflicts = Vec::new();
    relations(model, &mut conflicts);
    let places = links(model, &mut conflicts);
    fans(model, &places, &mut conflicts);
    zooms(model, &mut conflicts);
    conflicts
}

/// Takes the later value if the first is unstated. False if both are stated, and differ.
pub fn settle<T: PartialEq>(first: &mut T, later: T, unstated: T) -> bool {
    if *first == unstated {
        *first = later;
        return true;
    }
    later == unstated || later == *first
}

/// The first item of each key, into which the later ones are folded, and each item's new place.
fn fold<T, K: Hash + Eq>(
    items: Vec<T>,
    key: impl Fn(&T) -> K,
    mut absorb: impl FnMut(&mut T, T),
) -> (Vec<T>, Vec<usize>) {
    let (mut firsts, mut kept) = (HashMap::with_capacity(items.len()), Vec::with_capacity(items.len()));
    let place = |item| {
        let place = *firsts.entry(key(&item)).or_insert(kept.len());
        match kept.get_mut(place) {
            Some(first) => absorb(first, item),
            None => kept.push(item),
        }
        place
    };
    let places = items.into_iter().map(place).collect();
    (kept, places)
}

fn between(model: &Model, what: &str, things: [ThingId; 2], origins: [Origin; 2]) -> Conflict {
    let [one, other] = things.map(|thing| &model.things[thing].name);
    Conflict::new(
        model,
        origins,
        format!("the {what} between `{one}` and `{other}` differs; the first is kept"),
    )
}

fn relations(model: &mut Model, conflicts: &mut Vec<Conflict>) {
    let key = |it: &Relation| (it.kind.clone(), it.source, it.destination);
    (model.relations, _) = fold(take(&mut model.relations), key, |first, later| {
        if !settle(&mut first.cardinality, later.cardinality, Cardinality::ONE) {
            let things = [first.source, first.destination];
            conflicts.push(between(model, "cardinality", things, [first.origin, later.origin]));
        }
    });
}

fn links(model: &mut Model, conflicts: &mut Vec<Conflict>) -> Vec<usize> {
    let plain = |kind| match kind {
        LinkKind::InstrumentEvent => LinkKind::Instrument,
        LinkKind::ConsumptionEvent => LinkKind::Consumption,
        kind => kind,
    };
    let key = |it: &Link| (plain(it.kind), it.process, it.other);
    let (links, places) = fold(take(&mut model.links), key, |first, later| {
        if later.kind != plain(later.kind) {
            first.kind = later.kind;
        }
        first.paths.extend(later.paths);
        let is_same_limit = settle(&mut first.limit, later.limit, None);
        if !settle(&mut first.reaction, later.reaction, Bounds::default()) {
            let things = [first.process, first.other.thing];
            conflicts.push(between(model, "reaction time", things, [first.origin, later.origin]));
        }
        if !is_same_limit {
            let things = [first.process, first.other.thing];
            conflicts.push(between(model, "time limit", things, [first.origin, later.origin]));
        }
    });
    model.links = links;
    for link in model.links.iter_mut().filter(|link| link.paths.len() > 1) {
        (link.paths, _) = fold(take(&mut link.paths), String::clone, |_, _| {});
    }
    places
}

fn fans(model: &mut Model, places: &[usize], conflicts: &mut Vec<Conflict>) {
    for fan in &mut model.fans {
        fan.links.iter_mut().for_each(|link| *link = places[*link]);
        fan.links.sort_unstable();
        fan.links.dedup();
    }
    model.fans.retain(|fan| fan.links.len() > 1);
    (model.fans, _) = fold(
        take(&mut model.fans),
        |fan| fan.links.clone(),
        |first, later| {
            if first.is_exclusive != later.is_exclusive {
                let [one, other] = [0, 1].map(|member| &model.links[first.links[member]]);
                let things = [one.process, one.other.thing];
                conflicts.push(between(model, "kind of fan (OR, XOR)", things, [one.origin, other.origin]));
            }
        },
    );
}

/// What only a later zoom has comes after all that the first has.
fn zooms(model: &mut Model, conflicts: &mut Vec<Conflict>) {
    let mut levels = HashMap::new();
    let outline = |zoom: &Zoom| {
        let processes = zoom.levels.iter().enumerate();
        let mut outline: Vec<_> = processes.flat_map(|(at, it)| it.iter().map(move |&it| (at, it))).collect();
        outline.sort_unstable();
        outline
    };
    (model.zooms, _) = fold(
        take(&mut model.zooms),
        |zoom| zoom.thing,
        |first, later| {
            let (known, outline) =
                (levels.entry(first.thing).or_insert_with(|| outline(first)), outline(&later));
            if !settle(known, outline, Vec::new()) {
                let name = &model.things[first.thing].name;
                let cause = format!(
                    "`{name}` zooms into different processes, or in another order; \
                     the first order is kept, and other processes follow it"
                );
                conflicts.push(Conflict::new(model, [first.origin, later.origin], cause));
            }
            first.levels.extend(later.levels);
            first.objects.extend(later.objects);
        },
    );
    for zoom in &mut model.zooms {
        let mut seen = HashSet::new();
        for things in zoom.levels.iter_mut().chain([&mut zoom.objects]) {
            things.retain(|&thing| seen.insert(thing));
        }
        zoom.levels.retain(|level| !level.is_empty());
    }
}
