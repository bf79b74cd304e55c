//! Joins several models into one federation, by the names of their things. The earlier model wins.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::mem::take;

use crate::Model;
use crate::check::cycles::{Hierarchy, knots};
use crate::check::duplicates::{self, settle};
use crate::check::names::Names;
use crate::model::{Bounds, End, Nature, Origin, State, StateId, Thing, ThingId};

/// Two places disagree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    /// The place that wins, and the other.
    pub places: [String; 2],
    /// What differs, and what is done about it.
    pub cause: String,
}

impl Conflict {
    pub(crate) fn new(model: &Model, origins: [Origin; 2], cause: String) -> Self {
        Self { places: origins.map(|origin| model.place(origin)), cause }
    }
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} and {}: {}", self.places[0], self.places[1], self.cause)
    }
}

/// Merges models that came from [`read`](crate::read()). One model comes back as it is.
pub fn merge(mut models: Vec<Model>) -> (Model, Vec<Conflict>) {
    if models.len() < 2 {
        return (models.pop().unwrap_or_default(), Vec::new());
    }
    let mut union = Union::default();
    union.model.name = join(models.iter().map(|model| &model.name), " + ");
    union.model.author = join(models.iter().map(|model| &model.author), ", ");
    union.model.date = models.iter().filter_map(|model| model.date).max();
    for thing in models.iter().flat_map(|model| &model.things) {
        union.names.take(&thing.name);
    }
    models.into_iter().for_each(|model| union.add(model));
    Hierarchy::ALL.into_iter().for_each(|hierarchy| union.break_cycles(hierarchy));
    let Union { mut model, mut conflicts, .. } = union;
    conflicts.extend(duplicates::merge(&mut model));
    (model, conflicts)
}

fn join<'a>(texts: impl Iterator<Item = &'a String>, separator: &str) -> String {
    let mut seen = HashSet::new();
    let texts = texts.map(String::as_str).filter(|text| !text.is_empty() && seen.insert(*text));
    texts.collect::<Vec<_>>().join(separator)
}

#[derive(Default)]
struct Union {
    model: Model,
    conflicts: Vec<Conflict>,
    names: Names,
    /// By the name in lower case that each had in its own model.
    things: HashMap<(String, Nature), ThingId>,
    /// Where a thing's property came from, if the first model with the thing left it unstated.
    suppliers: HashMap<(ThingId, &'static str), Origin>,
}

impl Union {
    fn add(&mut self, mut model: Model) {
        let first_file = self.model.files.len() as u32;
        let shift = |origin: &mut Origin| origin.file += first_file;
        if model.files.is_empty() {
            model.files.push(model.name);
        }
        self.model.files.extend(model.files);
        self.model.warnings.extend(model.warnings);
        let (mut things, mut states) = (Vec::new(), Vec::new());
        for mut thing in model.things {
            shift(&mut thing.origin);
            thing.states.iter_mut().for_each(|state| shift(&mut state.origin));
            let own_states = take(&mut thing.states);
            let origin = thing.origin;
            let place = self.add_thing(thing);
            things.push(place);
            states.push(self.add_states(place, own_states, origin));
        }
        for mut fan in model.fans {
            fan.links.iter_mut().for_each(|link| *link += self.model.links.len());
            self.model.fans.push(fan);
        }
        for mut link in model.links {
            shift(&mut link.origin);
            let End { thing, state } = link.other;
            link.other = End { thing: things[thing], state: state.map(|state| states[thing][state]) };
            link.process = things[link.process];
            self.model.links.push(link);
        }
        for mut relation in model.relations {
            shift(&mut relation.origin);
            (relation.source, relation.destination) = (things[relation.source], things[relation.destination]);
            self.model.relations.push(relation);
        }
        for mut zoom in model.zooms {
            shift(&mut zoom.origin);
            let all = zoom.levels.iter_mut().flatten().chain(&mut zoom.objects).chain([&mut zoom.thing]);
            all.for_each(|thing| *thing = things[*thing]);
            self.model.zooms.push(zoom);
        }
    }

    fn report(&mut self, origins: [Origin; 2], cause: String) {
        self.conflicts.push(Conflict::new(&self.model, origins, cause));
    }

    fn add_thing(&mut self, mut thing: Thing) -> ThingId {
        let mut key = (thing.name.to_lowercase(), thing.nature);
        if let Some(&place) = self.things.get(&key) {
            self.absorb(place, thing);
            return place;
        }
        self.things.insert(key.clone(), self.model.things.len());
        let (other, natures) = match thing.nature {
            Nature::Object => (Nature::Process, "a process in the first and an object"),
            Nature::Process => (Nature::Object, "an object in the first and a process"),
        };
        key.1 = other;
        if let Some(&namesake) = self.things.get(&key) {
            let name = self.names.number(&thing.name);
            let cause = format!("`{}` is {natures} in the second, which is called `{name}`", thing.name);
            self.report([self.model.things[namesake].origin, thing.origin], cause);
            thing.name = name;
        }
        self.model.things.push(thing);
        self.model.things.len() - 1
    }

    fn absorb(&mut self, place: ThingId, later: Thing) {
        let stated = |it: &Thing| {
            [
                true,
                true,
                it.duration != Bounds::default(),
                it.value_type.is_some(),
                it.initial_value.is_some(),
            ]
        };
        let first = &mut self.model.things[place];
        let (origin, was_stated) = (first.origin, stated(first));
        settle(&mut first.description, later.description, String::new());
        let agreements = [
            ("essence (physical or not)", first.is_physical == later.is_physical),
            ("affiliation (environmental or not)", first.is_environmental == later.is_environmental),
            ("duration", settle(&mut first.duration, later.duration, Bounds::default())),
            ("type", settle(&mut first.value_type, later.value_type, None)),
            ("initial value", settle(&mut first.initial_value, later.initial_value, None)),
        ];
        for ((what, agrees), was_stated) in agreements.into_iter().zip(was_stated) {
            if !was_stated {
                self.suppliers.insert((place, what), later.origin);
            } else if !agrees {
                let winner = self.suppliers.get(&(place, what)).copied().unwrap_or(origin);
                let name = &self.model.things[place].name;
                self.report(
                    [winner, later.origin],
                    format!("the {what} of `{name}` differs; the first is kept"),
                );
            }
        }
    }

    /// Gives the new place of each state.
    fn add_states(&mut self, thing: ThingId, mut states: Vec<State>, origin: Origin) -> Vec<StateId> {
        let first = &mut self.model.things[thing];
        if first.states.is_empty() || states.is_empty() {
            let places = (0..states.len()).collect();
            first.states.extend(states);
            return places;
        }
        let known: HashMap<_, _> = first.states.iter().map(|it| it.name.to_lowercase()).zip(0..).collect();
        let (name, mut found) = (&first.name, Vec::new());
        let (these, those) = (list(first.states.iter()), list(states.iter()));
        let mut places = Vec::new();
        for state in &states {
            let place = known.get(&state.name.to_lowercase()).copied().unwrap_or(first.states.len());
            if place == first.states.len() {
                first.states.push(State { is_initial: false, is_default: false, ..state.clone() });
            }
            let kept = &mut first.states[place];
            kept.is_final |= state.is_final;
            if !settle(&mut kept.duration, state.duration, Bounds::default()) {
                let cause = format!("the duration of `{}` of `{name}` differs; the first is kept", kept.name);
                found.push(([kept.origin, state.origin], cause));
            }
            places.push(place);
        }
        if first.states.len() > known.len().min(states.len()) {
            let cause =
                format!("`{name}` can be {these} in the first and {those} in the second; it gets all");
            found.push(([first.states[0].origin, states[0].origin], cause));
        }
        type Role = fn(&mut State) -> &mut bool;
        let roles: [(_, Role); 2] =
            [("initial", |it| &mut it.is_initial), ("default", |it| &mut it.is_default)];
        for (role, flag) in roles {
            let these: Vec<_> = (0..first.states.len()).filter(|&at| *flag(&mut first.states[at])).collect();
            let mut those: Vec<_> =
                (0..states.len()).filter(|&at| *flag(&mut states[at])).map(|at| places[at]).collect();
            those.sort_unstable();
            if these.is_empty() {
                those.iter().for_each(|&at| *flag(&mut first.states[at]) = true);
                self.suppliers.insert((thing, role), origin);
            } else if !those.is_empty() && these != those {
                let [one, other] = [these, those].map(|it| list(it.iter().map(|&at| &first.states[at])));
                let cause = format!(
                    "the {role} state of `{name}` is {one} in the first and {other} in the second; the first is kept"
                );
                let winner = self.suppliers.get(&(thing, role)).copied().unwrap_or(first.origin);
                found.push(([winner, origin], cause));
            }
        }
        found.into_iter().for_each(|(origins, cause)| self.report(origins, cause));
        places
    }

    /// Of each knot of cycles, keeps only what the earliest file in it says, which has no cycle.
    fn break_cycles(&mut self, hierarchy: Hierarchy) {
        let (mut earliest, mut kept, mut dropped) = (HashMap::new(), HashSet::new(), HashSet::new());
        for (knot, step) in knots(&hierarchy.steps(&self.model)) {
            let first = *earliest.entry(knot).or_insert(step.origin);
            let pair = (step.upper, step.lower);
            if step.origin.file == first.file {
                kept.insert(pair);
            } else if !kept.contains(&pair) && dropped.insert(pair) {
                let [upper, lower] = [step.upper, step.lower].map(|thing| &self.model.things[thing].name);
                let cause = format!(
                    "{} forms a cycle in the union; `{lower}` under `{upper}` in the second is left out",
                    hierarchy.name()
                );
                self.report([first, step.origin], cause);
            }
        }
        self.model.relations.retain(|it| {
            Hierarchy::of(&it.kind) != Some(hierarchy) || !dropped.contains(&(it.source, it.destination))
        });
        if hierarchy == Hierarchy::Zooming {
            for zoom in &mut self.model.zooms {
                for things in zoom.levels.iter_mut().chain([&mut zoom.objects]) {
                    things.retain(|&thing| !dropped.contains(&(zoom.thing, thing)));
                }
                zoom.levels.retain(|level| !level.is_empty());
            }
            self.model.zooms.retain(|zoom| !zoom.levels.is_empty() || !zoom.objects.is_empty());
        }
    }
}

fn list<'a>(states: impl Iterator<Item = &'a State>) -> String {
    states.map(|state| format!("`{}`", state.name)).collect::<Vec<_>>().join(" or ")
}
