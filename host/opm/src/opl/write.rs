//! Writes a model as sentences.

use std::collections::BTreeMap;

use super::spelling::{self, Names, bounds, label, list, quoted};
use crate::model::*;

/// Text that reads back to the same model, whatever its file is called.
pub fn write(model: &Model) -> String {
    let mut writer = Writer { names: Names::all(model), text: String::new() };
    writer.say(format!("The model is called {}", quoted(&model.name)));
    if !model.author.is_empty() {
        writer.say(format!("The model is by {}", quoted(&model.author)));
    }
    if let Some(date) = &model.date {
        writer.say(format!("The model is dated {date}"));
    }
    for section in [Writer::things, Writer::relations, Writer::zooms, Writer::links] {
        if !writer.text.ends_with("\n\n") {
            writer.text.push('\n');
        }
        section(&mut writer);
    }
    writer.text.truncate(writer.text.trim_end().len() + 1);
    writer.text
}

/// One link in words, with its paths and reaction time.
pub fn sentence(model: &Model, link: &Link) -> String {
    qualifiers(&link.paths, link.reaction) + &clause(&Names::unchecked(model), link) + "."
}

pub fn relation_sentence(model: &Model, relation: &Relation) -> String {
    relation_clause(&Names::unchecked(model), relation) + "."
}

struct Writer<'m> {
    names: Names<'m>,
    text: String,
}

impl Writer<'_> {
    fn say(&mut self, sentence: String) {
        self.text += &sentence;
        self.text += ".\n";
    }

    /// Each thing's nature is stated, since the other sentences need not show it.
    fn things(&mut self) {
        let mut is_heir = vec![false; self.names.model.things.len()];
        for relation in &self.names.model.relations {
            is_heir[relation.destination] |=
                matches!(relation.kind, RelationKind::Generalization | RelationKind::Instantiation);
        }
        for (id, thing) in self.names.model.things.iter().enumerate() {
            let name = self.names.thing(id);
            let essence = match (thing.is_environmental, thing.is_physical) {
                (true, true) => "environmental and physical ",
                (true, false) => "environmental ",
                (false, true) => "physical ",
                (false, false) => "",
            };
            let nature = if thing.nature == Nature::Object { "object" } else { "process" };
            self.say(format!("{name} is {}", with_article(&format!("{essence}{nature}"))));
            if !thing.description.is_empty() {
                self.say(format!("{name} is described as {}", quoted(&thing.description)));
            }
            // Without `of value`, the value would be read as a state, the object's own or an inherited one.
            let initially = if thing.states.is_empty() && !is_heir[id] {
                "is initially"
            } else {
                "is initially of value"
            };
            for (verb, value) in [("is of type", &thing.value_type), (initially, &thing.initial_value)] {
                value.iter().for_each(|value| self.say(format!("{name} {verb} {}", label(value))));
            }
            bounds(thing.duration).iter().for_each(|time| self.say(format!("{name} lasts {time}")));
            if !thing.states.is_empty() {
                self.say(format!(
                    "{name} can be {}",
                    list(thing.states.iter().map(|it| label(&it.name)), "or")
                ));
            }
            thing.states.iter().for_each(|state| self.state(&name, state));
        }
    }

    fn state(&mut self, object: &str, state: &State) {
        let subject = || format!("State {} of {object}", label(&state.name));
        let roles = [(state.is_initial, "initial"), (state.is_final, "final"), (state.is_default, "default")];
        let roles = list(roles.iter().filter(|role| role.0).map(|role| role.1.into()), "and");
        if !roles.is_empty() {
            self.say(format!("{} is {roles}", subject()));
        }
        bounds(state.duration).iter().for_each(|time| self.say(format!("{} lasts {time}", subject())));
    }

    /// Neighbours that list the parts or the features of one thing share a sentence.
    fn relations(&mut self) {
        let model = self.names.model;
        let nature = |relation: &Relation| model.things[relation.destination].nature;
        let shares = |a: &Relation, b: &Relation| {
            let is_listed = matches!(a.kind, RelationKind::Aggregation | RelationKind::Exhibition);
            is_listed && (a.source, &a.kind, nature(a)) == (b.source, &b.kind, nature(b))
        };
        for group in model.relations.chunk_by(shares) {
            let others = group[1..].iter().map(|it| self.names.counted(it.destination, it.cardinality));
            self.say(list([relation_clause(&self.names, &group[0])].into_iter().chain(others), "and"));
        }
    }

    fn zooms(&mut self) {
        for zoom in &self.names.model.zooms {
            let all = |things: &[ThingId]| list(things.iter().map(|&it| self.names.thing(it)), "and");
            let level =
                |it: &Vec<ThingId>| if it.len() > 1 { format!("parallel {}", all(it)) } else { all(it) };
            let order = if zoom.levels.len() > 1 { ", in that sequence" } else { "" };
            let mut parts = vec![list(zoom.levels.iter().map(level), "and") + order, all(&zoom.objects)];
            if self.names.model.things[zoom.thing].nature == Nature::Object {
                parts.reverse();
            }
            parts.retain(|part| !part.is_empty());
            let inner = if parts.is_empty() { "nothing".into() } else { parts.join(", as well as ") };
            self.say(format!("{} zooms into {inner}", self.names.thing(zoom.thing)));
        }
    }

    fn links(&mut self) {
        let model = self.names.model;
        let mut is_in_fan = vec![false; model.links.len()];
        model.fans.iter().flat_map(|fan| &fan.links).for_each(|&link| is_in_fan[link] = true);
        let mut by_process = vec![Vec::new(); model.things.len()];
        for (link, is_in_fan) in model.links.iter().zip(is_in_fan) {
            if !is_in_fan || !is_bare(link) {
                by_process[link.process].push(link);
            }
        }
        by_process.iter().for_each(|links| self.links_of_process(links));
        model.fans.iter().for_each(|fan| self.fan(fan));
    }

    fn links_of_process(&mut self, links: &[&Link]) {
        // An object with one state in and one state out changes.
        let mut sides: BTreeMap<ThingId, Vec<&Link>> = BTreeMap::new();
        for link in links.iter().filter(|it| matches!(it.kind, LinkKind::Consumption | LinkKind::Result)) {
            sides.entry(link.other.thing).or_default().push(link);
        }
        sides.retain(|_, it| {
            it.sort_by_key(|link| link.kind);
            it.len() == 2
                && it[0].kind != it[1].kind
                && it.iter().all(|it| is_bare(it) && it.other.state.is_some())
        });
        for link in links {
            let change =
                sides.get(&link.other.thing).filter(|it| it.iter().any(|side| side.kind == link.kind));
            match change {
                Some(change) if link.kind == LinkKind::Consumption => {
                    let [process, object] = [link.process, link.other.thing].map(|it| self.names.thing(it));
                    let [from, to] = [0, 1].map(|it| self.names.state(change[it].other).unwrap_or_default());
                    self.say(format!("{process} changes {object} from {from} to {to}"));
                }
                Some(_) => {}
                None => {
                    let clause = clause(&self.names, link);
                    for path in link.paths.chunks(1).chain(link.paths.is_empty().then_some(&[][..])) {
                        self.say(qualifiers(path, link.reaction) + &clause);
                    }
                }
            }
        }
    }

    fn fan(&mut self, fan: &Fan) {
        let links: Vec<_> = fan.links.iter().map(|&link| &self.names.model.links[link]).collect();
        let Some(first) = links.first() else { return };
        let is_uniform = links.iter().all(|link| (link.kind, link.process) == (first.kind, first.process));
        if let Some(verb) = verb(first.kind).filter(|_| is_uniform && links.len() > 1) {
            let either = if fan.is_exclusive { "either " } else { "" };
            let ends = list(links.iter().map(|link| self.names.end(link.other)), "or");
            return self.say(format!("{} {verb} {either}{ends}", self.names.thing(first.process)));
        }
        let clauses: Vec<_> = links.iter().map(|link| clause(&self.names, link)).collect();
        let how_many = if fan.is_exclusive { "Exactly" } else { "At least" };
        self.say(format!("{how_many} one of these applies: {}", clauses.join("; ")));
    }
}

fn is_bare(link: &Link) -> bool {
    link.paths.is_empty() && link.reaction == Bounds::default()
}

fn with_article(noun: &str) -> String {
    let is_vowel = noun.starts_with(['a', 'e', 'i', 'o', 'A', 'E', 'I', 'O']);
    format!("{} {noun}", if is_vowel { "an" } else { "a" })
}

fn qualifiers(paths: &[String], reaction: Bounds) -> String {
    let paths = paths.iter().map(|path| format!("Following path {}, ", label(path)));
    paths.chain(bounds(reaction).iter().map(|time| format!("Reacting in {time}, "))).collect()
}

/// For links whose sentence is the process, a verb and the other end.
fn verb(kind: LinkKind) -> Option<&'static str> {
    match kind {
        LinkKind::Consumption => Some("consumes"),
        LinkKind::Effect => Some("affects"),
        LinkKind::Instrument => Some("requires"),
        LinkKind::Result => Some("yields"),
        _ => None,
    }
}

fn clause(names: &Names, link: &Link) -> String {
    let (process, end) = (names.thing(link.process), names.end(link.other));
    let (thing, state) = (names.thing(link.other.thing), names.state(link.other));
    match link.kind {
        LinkKind::Condition => match state {
            Some(state) => format!("{process} occurs if {thing} is {state}"),
            None => format!("{process} occurs if {thing} exists"),
        },
        LinkKind::Agent => format!("{end} handles {process}"),
        LinkKind::Invocation if link.other.thing == link.process => format!("{process} invokes itself"),
        LinkKind::Invocation => format!("{thing} invokes {process}"),
        LinkKind::InstrumentEvent => format!("{end} initiates {process}, which requires {thing}"),
        LinkKind::ConsumptionEvent => format!("{end} initiates {process}, which consumes {thing}"),
        LinkKind::TimeOut => {
            let whole = names.model.things[link.other.thing].duration;
            let most =
                link.limit.or(names.model.state(link.other).map_or(whole, |state| state.duration).most);
            let limit =
                most.map_or("too long".into(), |most| format!("more than {}", spelling::duration(most)));
            format!("{thing} triggers {process} when {} lasts {limit}", state.as_deref().unwrap_or("it"))
        }
        kind => format!("{process} {} {end}", verb(kind).unwrap_or_default()),
    }
}

fn relation_clause(names: &Names, relation: &Relation) -> String {
    let (source, other) =
        (names.thing(relation.source), names.counted(relation.destination, relation.cardinality));
    let is_one = relation.cardinality == Cardinality::ONE;
    let [a, b] = [relation.source, relation.destination].map(|end| &names.model.things[end]);
    let are_capitalised =
        [a, b].iter().all(|it| !it.name.split(' ').any(|word| word.starts_with(char::is_lowercase)));
    match &relation.kind {
        RelationKind::Aggregation => format!("{source} consists of {other}"),
        RelationKind::Exhibition => format!("{source} exhibits {other}"),
        RelationKind::Generalization if is_one => format!("{other} is {}", with_article(&source)),
        RelationKind::Generalization => format!("{source} specializes into {other}"),
        RelationKind::Instantiation if is_one => format!("{other} is an instance of {source}"),
        RelationKind::Instantiation => format!("{source} instantiates into {other}"),
        RelationKind::Tagged { forward, backward: Some(backward) } => {
            format!("{source} relates to {other} as {} and back as {}", quoted(forward), quoted(backward))
        }
        RelationKind::Tagged { forward, .. } if forward.is_empty() => format!("{source} relates to {other}"),
        RelationKind::Tagged { forward, .. } => {
            if is_one && a.nature == b.nature && are_capitalised && spelling::is_bare_tag(forward) {
                return format!("{source} {forward} {other}");
            }
            format!("{source} relates to {other} as {}", quoted(forward))
        }
    }
}
