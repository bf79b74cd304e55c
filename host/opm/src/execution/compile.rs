//! From links to what each process needs and does.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::iter::successors;
use std::rc::Rc;

use flatsat_kernel::Time;
use indexmap::IndexMap;
use smallvec::SmallVec;
use thin_vec::ThinVec;

use super::program::*;
use crate::Index;
use crate::model::LinkKind::{self, *};
use crate::model::{Bounds, End, Link, Nature, RelationKind, ThingId};

/// How many generations of general processes a special one inherits from.
const MAX_GENERATIONS: usize = 16;

/// What the subprocesses of a process do with an object.
const NEEDS: u8 = 1;
const CONSUMES: u8 = 2;
const YIELDS: u8 = 4;

struct Compiler<'a> {
    index: &'a Index<'a>,
    /// By link: the fan that makes it one of a process's alternatives, and whether that is exclusive.
    fans: HashMap<usize, (usize, bool)>,
    /// By link.
    contests: HashMap<usize, usize>,
    refinements: HashMap<(ThingId, ThingId), u8>,
    objects: Vec<Object>,
    tables: Tables,
}

#[derive(PartialEq, Eq, Hash)]
enum GroupKey {
    Fan(usize),
    /// An object is in one state at a time, so links of one sort to several of them are alternatives.
    States(ThingId, bool),
    Alone(usize),
}

#[derive(Default)]
struct WayBuilder {
    needs: Groups<Need>,
    outcomes: Groups<Outcome>,
}

type Groups<T> = IndexMap<GroupKey, Group<T>>;

impl WayBuilder {
    fn finish(self, tables: &mut Tables) -> Way {
        Way {
            needs: List::add(&mut tables.needs, self.needs.into_values()),
            outcomes: List::add(&mut tables.outcomes, self.outcomes.into_values()),
        }
    }
}

fn join<T>(groups: &mut Groups<T>, (key, is_exclusive): (GroupKey, bool), option: T) {
    groups.entry(key).or_insert(Group { options: SmallVec::new(), is_exclusive }).options.push(option);
}

fn value_of(end: End) -> Value {
    end.state.map_or(PRESENT, |state| FIRST_STATE + state as Value)
}

fn is_event(kind: LinkKind) -> bool {
    matches!(kind, InstrumentEvent | ConsumptionEvent)
}

fn is_consumption(kind: LinkKind) -> bool {
    matches!(kind, Consumption | ConsumptionEvent)
}

/// The process whose start or end a link belongs to.
fn actor(link: &Link) -> ThingId {
    if link.kind == Invocation { link.other.thing } else { link.process }
}

/// `step` is the duration of the leaf processes that have none.
pub fn compile(index: &Index, step: Time) -> Program {
    let things = &index.model.things;
    let ids = |nature| (0..things.len()).filter(|&id| things[id].nature == nature).collect::<Vec<_>>();
    let (object_ids, process_ids) = (ids(Nature::Object), ids(Nature::Process));
    let mut compiler = Compiler {
        index,
        fans: HashMap::new(),
        contests: HashMap::new(),
        refinements: refinements(index),
        objects: things.iter().map(|_| Object::default()).collect(),
        tables: Tables::default(),
    };
    let (created, mut labels) = (created_objects(index), HashSet::new());
    for &id in &object_ids {
        compiler.objects[id] = object(index, id, created.contains(&id), &mut labels, &mut compiler.tables);
    }
    let contests = compiler.sort_fans();
    let mut processes: Vec<_> = things.iter().map(|_| Process::default()).collect();
    for &id in &process_ids {
        processes[id] = compiler.process(id, step);
    }
    let names = things.iter().map(|thing| thing.name.clone()).collect();
    let Compiler { objects, tables, .. } = compiler;
    Program { names, objects, processes, object_ids, process_ids, contests, tables }
}

fn refinements(index: &Index) -> HashMap<(ThingId, ThingId), u8> {
    let mut found = HashMap::new();
    for link in &index.model.links {
        let deeds = match link.kind {
            Invocation | TimeOut => continue,
            Consumption | ConsumptionEvent => NEEDS | CONSUMES,
            Effect => NEEDS | CONSUMES | YIELDS,
            Result => YIELDS,
            _ => NEEDS,
        };
        for outer in successors(index.parent(link.process), |&inner| index.parent(inner)) {
            let known = found.entry((outer, link.other.thing)).or_insert(0);
            if *known & deeds == deeds {
                break;
            }
            *known |= deeds;
        }
    }
    found
}

/// Those that some process yields, while neither it nor an outer one consumes them.
fn created_objects(index: &Index) -> HashSet<ThingId> {
    let links = |fits: fn(LinkKind) -> bool| index.model.links.iter().filter(move |link| fits(link.kind));
    let consumed: HashSet<_> = links(is_consumption).map(|link| (link.process, link.other.thing)).collect();
    let is_change = |link: &Link| {
        successors(Some(link.process), |&inner| index.parent(inner))
            .any(|process| consumed.contains(&(process, link.other.thing)))
    };
    links(|kind| kind == Result).filter(|link| !is_change(link)).map(|link| link.other.thing).collect()
}

/// The state that the model says an object starts in.
fn declared_state(index: &Index, object: ThingId) -> Option<Value> {
    let thing = &index.model.things[object];
    let states = || thing.states.iter();
    let place = (states().position(|state| state.is_initial))
        .or_else(|| states().position(|state| state.is_default))
        .or_else(|| states().position(|state| Some(&state.name) == thing.initial_value.as_ref()));
    place.map(|place| FIRST_STATE + place as Value)
}

fn object(
    index: &Index,
    id: ThingId,
    is_created: bool,
    labels: &mut HashSet<Rc<str>>,
    tables: &mut Tables,
) -> Object {
    let thing = &index.model.things[id];
    let states = thing.states.iter().map(|state| state.name.as_str());
    let values = ["(absent)", "(changing)"].into_iter().chain(states).map(|label| {
        let label = labels.get(label).cloned().unwrap_or_else(|| label.into());
        labels.insert(label.clone());
        AtValue { label, watchers: SmallVec::new(), limits: ThinVec::new() }
    });
    let initial = declared_state(index, id).unwrap_or(match thing.states.is_empty() {
        _ if is_created && !thing.is_environmental => ABSENT,
        true => PRESENT,
        false => FIRST_STATE,
    });
    let values = List::add(&mut tables.values, values);
    for (_, link) in index.links_at(id).filter(|(_, link)| link.kind == TimeOut) {
        let bounds = index.model.state(link.other).map_or(thing.duration, |state| state.duration);
        add_handler(&mut tables.values[values.places()][value_of(link.other) as usize].limits, bounds, link);
    }
    Object { values, initial, ..Object::default() }
}

fn add_handler(limits: &mut ThinVec<Limit>, bounds: Bounds, link: &Link) {
    let Some(nanos) = link.limit.or(bounds.most).map(|limit| limit.as_nanos()) else { return };
    match limits.binary_search_by_key(&nanos, |limit| limit.nanos) {
        Ok(place) => limits[place].handlers.push(link.process),
        Err(place) => limits.insert(place, Limit { nanos, handlers: vec![link.process] }),
    }
}

impl<'a> Compiler<'a> {
    /// Gives the number of contests.
    fn sort_fans(&mut self) -> usize {
        let (model, mut contests) = (self.index.model, 0);
        for (number, fan) in model.fans.iter().enumerate() {
            let links = || fan.links.iter().map(|&place| &model.links[place]);
            let Some(first) = links().next() else { continue };
            if links().all(|link| actor(link) == actor(first)) {
                self.fans.extend(fan.links.iter().map(|&place| (place, (number, fan.is_exclusive))));
            } else if fan.is_exclusive
                && links()
                    .all(|it| it.other.thing == first.other.thing && !matches!(it.kind, Result | Invocation))
            {
                self.contests.extend(fan.links.iter().map(|&place| (place, contests)));
                self.objects[first.other.thing].contests.push(contests);
                contests += 1;
            }
        }
        contests
    }

    /// Its own links, and those of its general processes to things that it has none to.
    fn links(&self, process: ThingId) -> Vec<(usize, &'a Link)> {
        let index = self.index;
        let general = |&special: &ThingId| {
            let mut relations = index.relations_to(special).map(|(_, relation)| relation);
            relations.find(|it| it.kind == RelationKind::Generalization).map(|it| it.source)
        };
        let (mut links, mut linked) = (Vec::new(), HashSet::new());
        for owner in successors(Some(process), general).take(1 + MAX_GENERATIONS) {
            let first = links.len();
            let to_objects = index.links_of(owner).filter(|(_, it)| !matches!(it.kind, Invocation | TimeOut));
            links.extend(to_objects.filter(|(_, link)| !linked.contains(&link.other.thing)));
            linked.extend(links[first..].iter().map(|(_, link)| link.other.thing));
        }
        links.retain(|(_, link)| index.model.things[link.other.thing].nature == Nature::Object);
        links.extend(index.links_at(process).filter(|(_, link)| link.kind == Invocation));
        links
    }

    /// Its subprocesses, without those that run only when a time-out or an earlier one calls for them.
    fn levels(&self, process: ThingId) -> ThinVec<Vec<ThingId>> {
        let Some(zoom) = self.index.zoom(process) else { return ThinVec::new() };
        let ranked = zoom.levels.iter().enumerate();
        let ranks: HashMap<_, _> =
            ranked.flat_map(|(rank, it)| it.iter().map(move |&id| (id, rank))).collect();
        let takes_turn = |id: &ThingId| {
            !self.index.links_of(*id).any(|(_, Link { kind, other, .. })| {
                let is_earlier =
                    other.thing != *id && ranks.get(&other.thing).is_some_and(|it| *it <= ranks[id]);
                *kind == TimeOut || *kind == Invocation && is_earlier
            })
        };
        let levels =
            zoom.levels.iter().map(|level| level.iter().copied().filter(takes_turn).collect::<Vec<_>>());
        levels.filter(|level| !level.is_empty()).collect()
    }

    fn process(&mut self, id: ThingId, step: Time) -> Process {
        let (index, links) = (self.index, self.links(id));
        let is_inner = index.parent(id).is_some_and(|it| index.model.things[it].nature == Nature::Process);
        let is_called = |link: &Link| matches!(link.kind, Invocation | TimeOut) && link.other.thing != id;
        let starts_itself = !is_inner
            && !links.iter().any(|(_, link)| is_event(link.kind))
            && !index.links_of(id).any(|(_, link)| is_called(link))
            && !index.relations_from(id).any(|(_, it)| it.kind == RelationKind::Generalization);
        let results = links.iter().filter(|(_, link)| link.kind == Result);
        let yielded: HashSet<_> = results.map(|(_, link)| link.other.thing).collect();
        let (mut common, mut paths) = (WayBuilder::default(), BTreeMap::<&str, WayBuilder>::new());
        let (mut consumes, mut needed) = (false, Vec::new());
        for &(place, link) in &links {
            let (need, outcome) = self.meaning(id, place, link, yielded.contains(&link.other.thing));
            if let Some(need) = need {
                let watcher = Watcher { process: id, is_event: is_event(link.kind) && !is_inner };
                let values = &mut self.tables.values[self.objects[need.object].values.places()];
                values[need.value as usize].watchers.push(watcher);
                consumes |= need.leaves.is_some();
                needed.push(need.object);
            }
            let key = || match (self.fans.get(&place), link.other.state) {
                (Some(&(fan, is_exclusive)), _) => (GroupKey::Fan(fan), is_exclusive),
                (None, Some(_)) => (GroupKey::States(link.other.thing, is_consumption(link.kind)), true),
                (None, None) => (GroupKey::Alone(place), true),
            };
            let add = |WayBuilder { needs, outcomes }: &mut WayBuilder| {
                need.into_iter().for_each(|need| join(needs, key(), need));
                outcome.into_iter().for_each(|outcome| join(outcomes, key(), outcome));
            };
            if link.paths.is_empty() {
                add(&mut common);
            }
            link.paths.iter().for_each(|path| add(paths.entry(path).or_default()));
        }
        if starts_itself && !consumes {
            needed.into_iter().for_each(|object| self.objects[object].latches.push(id));
        }
        let (bounds, mut limits, levels) = (index.model.things[id].duration, ThinVec::new(), self.levels(id));
        for (_, link) in index.links_at(id).filter(|(_, link)| link.kind == TimeOut) {
            add_handler(&mut limits, bounds, link);
        }
        let duration = match levels.is_empty() {
            true if bounds == Bounds::default() => Bounds { least: step, most: None },
            true => bounds,
            false => Bounds { most: None, ..bounds },
        };
        let common = common.finish(&mut self.tables);
        let paths = paths.into_values().map(|builder| builder.finish(&mut self.tables)).collect();
        // The process is abandoned at its shortest limit, and never reaches the others.
        let limit = limits.into_iter().next().map(Box::new);
        let in_turn: HashSet<_> = levels.iter().flatten().collect();
        let inner = index.zoom(id).into_iter().flat_map(|zoom| zoom.levels.iter().flatten());
        let on_call = inner.filter(|it| !in_turn.contains(it)).copied().collect();
        Process { common, paths, levels, on_call, duration, limit, starts_itself, consumes }
    }

    /// What subprocesses do with an object takes the place of what their process is said to do with it.
    fn meaning(
        &self,
        id: ThingId,
        place: usize,
        link: &Link,
        is_yielded: bool,
    ) -> (Option<Need>, Option<Outcome>) {
        let (object, value) = (link.other.thing, value_of(link.other));
        let refined = self.refinements.get(&(id, object)).copied().unwrap_or(0);
        let has_states = self.objects[object].has_states();
        let is_changed_within = is_yielded && refined & (NEEDS | YIELDS) == NEEDS | YIELDS;
        let is_consumed = is_consumption(link.kind) && refined & CONSUMES == 0 && !is_changed_within;
        let need = Need {
            object,
            value,
            leaves: is_consumed.then_some(if is_yielded && has_states { PRESENT } else { ABSENT }),
            is_deferred: refined & NEEDS != 0,
            is_condition: link.kind == Condition,
            contest: self.contests.get(&place).copied(),
        };
        match link.kind {
            Invocation => (None, Some(Outcome::Invoke(link.process))),
            Result if refined & YIELDS != 0 => (None, None),
            Result if has_states && value == PRESENT => (
                None,
                Some(Outcome::Yield(object, declared_state(self.index, object).unwrap_or(FIRST_STATE))),
            ),
            Result => (None, Some(Outcome::Yield(object, value))),
            Consumption if refined & CONSUMES == 0 => (Some(need), None),
            Effect | Instrument | Agent | Consumption if refined != 0 && !is_consumed => (None, None),
            Effect => (Some(need), (has_states && !is_yielded).then_some(Outcome::Affect(object))),
            _ => (Some(need), None),
        }
    }
}
