//! What the sentences about procedural links add to the model.

use super::draft::{Draft, MOST_WORDS, check_shared};
use super::forms::{self, Form, Slots};
use super::phrases::{self, List, after, around, before};
use super::text::{Words, excerpt, join};
use crate::model::{Bounds, End, Fan, Link, LinkKind, ThingId};

/// A sentence that lists both processes and objects links each with each.
const MOST_PAIRS: usize = 1000;
const MOST_QUALIFIERS: usize = 16;

#[derive(Default)]
pub struct Qualifiers {
    paths: Vec<String>,
    reaction: Bounds,
}

/// A leading `Following path x,` or `Reacting in T,` and the rest of the sentence.
pub fn qualifier(words: Words) -> Option<(Words, Words)> {
    after(words, "Following path").or_else(|| after(words, "Reacting in"))?;
    around(words, ",").filter(|(qualifier, _)| qualifier.len() > 2)
}

impl Qualifiers {
    pub fn of(mut words: Words) -> Result<Self, String> {
        let mut all = Self::default();
        while let Some((first, rest)) = qualifier(words) {
            match after(first, "Following path") {
                Some(_) if all.paths.len() == MOST_QUALIFIERS => {
                    return Err(format!("a sentence follows {MOST_QUALIFIERS} paths at most"));
                }
                Some(label) => all.paths.push(join(label)),
                None => phrases::narrow(&mut all.reaction, phrases::bounds(&first[2..])?)?,
            }
            words = rest;
        }
        Ok(all)
    }
}

/// The links of one sentence.
struct Stated {
    links: Vec<(LinkKind, ThingId, End)>,
    choice: Option<bool>,
    /// How many of the first links are no part of the choice.
    outside_fan: usize,
}

fn whole(thing: ThingId) -> End {
    End { thing, state: None }
}

impl Draft {
    /// The places of the links, or nothing if the form states none.
    pub fn add_links(
        &mut self,
        form: Form,
        slots: Slots,
        with: &Qualifiers,
    ) -> Result<Option<Vec<usize>>, String> {
        let changes = self.changes.len();
        let Some(Stated { links, choice, outside_fan }) = self.stated(form, slots)? else { return Ok(None) };
        if !with.paths.is_empty() {
            self.changes.truncate(changes);
        }
        with.paths.iter().try_for_each(|path| check_shared(path, links.len()))?;
        let mut places = Vec::with_capacity(links.len());
        for (mut kind, process, other) in links {
            if form == Form::Triggers {
                kind = self.make_event(process, other);
            }
            let place = self.place_of(kind, process, other);
            let link = &mut self.model.links[place];
            link.paths
                .extend(with.paths.iter().filter(|&path| self.paths.insert((place, path.clone()))).cloned());
            phrases::narrow(&mut link.reaction, with.reaction)?;
            places.push(place);
        }
        if let Some(is_exclusive) = choice {
            self.add_fan(Fan { is_exclusive, links: places[outside_fan..].to_vec() });
        }
        Ok(Some(places))
    }

    pub fn add_fan(&mut self, mut fan: Fan) {
        fan.links.sort_unstable();
        fan.links.dedup();
        if self.fans.insert((fan.is_exclusive, fan.links.clone())) {
            self.model.fans.push(fan);
        }
    }

    /// `triggers` turns the consumption or instrument link of another sentence into an event.
    fn make_event(&mut self, process: ThingId, other: End) -> LinkKind {
        use LinkKind::*;
        for (plain, event) in [(Consumption, ConsumptionEvent), (Instrument, InstrumentEvent)] {
            if self.links.contains_key(&(event, process, other)) {
                return event;
            }
            if let Some(place) = self.links.remove(&(plain, process, other)) {
                self.model.links[place].kind = event;
                self.links.insert((event, process, other), place);
                return event;
            }
        }
        InstrumentEvent
    }

    /// A thing with a duration.
    pub fn timed(&mut self, words: Words) -> Result<End, String> {
        let thing = self.thing(words)?;
        self.evidence[thing].seems_process = true;
        Ok(whole(thing))
    }

    fn stated(
        &mut self,
        form: Form,
        [first, second, third, fourth]: Slots,
    ) -> Result<Option<Stated>, String> {
        let one = |words| List { items: vec![(words, false)], choice: None };
        // Before a verb in the singular, only `or` makes a list.
        let subjects =
            || if first.iter().any(|word| word.is("or")) { self.list(first) } else { Ok(one(first)) };
        let (kind, processes, ends, choice) = match form {
            Form::Acts(kind) => {
                let (processes, others) = (subjects()?, self.list(second)?);
                let ends = match kind {
                    LinkKind::Invocation => others
                        .items
                        .iter()
                        .map(|it| self.process(it.0).map(whole))
                        .collect::<Result<_, _>>()?,
                    _ => self.ends(&others)?,
                };
                (kind, processes, ends, others.choice)
            }
            Form::Handles | Form::Handle | Form::Initiates(_) | Form::Triggers => {
                let others = if form == Form::Handle { self.list(first)? } else { subjects()? };
                let mut ends = self.ends(&others)?;
                let mut choice = others.choice;
                let kind = match form {
                    Form::Initiates(kind) => {
                        let again = self.end(third)?;
                        if ends.iter().any(|end| end.thing != again.thing) {
                            return Err(format!("`{}` is not what initiates the process", excerpt(third)));
                        }
                        ends.iter_mut().for_each(|end| end.state = end.state.or(again.state));
                        kind
                    }
                    Form::Triggers if !third.is_empty() => {
                        let ([object], states) = (&ends[..], phrases::list(third, |_| false)?) else {
                            return Err("only one object can enter the state".into());
                        };
                        let state = |it: &(Words, bool)| self.state(object.thing, it.0, false);
                        (ends, choice) =
                            (states.items.iter().map(state).collect::<Result<_, _>>()?, states.choice);
                        LinkKind::InstrumentEvent
                    }
                    Form::Triggers => LinkKind::InstrumentEvent,
                    _ => LinkKind::Agent,
                };
                (kind, self.list(second)?, ends, choice)
            }
            Form::InvokesItself => {
                (LinkKind::Invocation, one(first), vec![whole(self.process(first)?)], None)
            }
            Form::OccursIf | Form::ConsumesIf => {
                let processes = subjects()?;
                let (ends, choice) = self.conditions(second)?;
                let mut stated = self.pair(LinkKind::Condition, &processes, &ends, choice)?;
                if form == Form::ConsumesIf {
                    if stated.choice.is_some() {
                        return Err("a choice of conditions needs a `consumes` sentence of its own".into());
                    }
                    stated.links.extend(self.pair(LinkKind::Consumption, &processes, &ends, None)?.links);
                }
                return Ok(Some(stated));
            }
            Form::TimesOut | Form::Exceeds | Form::StateTimesOut => {
                let (end, handlers, limit) = match form {
                    Form::TimesOut => (self.timed(first)?, second, third),
                    Form::Exceeds => (self.timed(second)?, first, third),
                    _ => (self.object(first).and_then(|it| self.state(it, third, false))?, second, fourth),
                };
                let most = if limit.is_empty() { None } else { phrases::duration(limit)? };
                let stated = self.pair(LinkKind::TimeOut, &self.list(handlers)?, &[end], None)?;
                if let Some(most) = most {
                    let longest = *self.duration_of(end).most.get_or_insert(most);
                    for &(kind, process, other) in &stated.links {
                        let is_new = !self.links.contains_key(&(kind, process, other));
                        let place = self.place_of(kind, process, other);
                        let limit = &mut self.model.links[place].limit;
                        let old = limit.unwrap_or(longest);
                        if !is_new && old != most {
                            return Err(format!("the limit is {most} here, but {old} in another sentence"));
                        }
                        *limit = Some(most).filter(|&most| most != longest);
                    }
                }
                return Ok(Some(stated));
            }
            Form::Changes => return self.changes(first, second).map(Some),
            _ => return Ok(None),
        };
        self.pair(kind, &processes, &ends, choice).map(Some)
    }

    fn pair(
        &mut self,
        kind: LinkKind,
        processes: &List,
        ends: &[End],
        choice: Option<bool>,
    ) -> Result<Stated, String> {
        let (count, choice) = (processes.items.len(), choice.or(processes.choice));
        if count > 1 && ends.len() > 1 && (choice.is_some() || count.saturating_mul(ends.len()) > MOST_PAIRS)
        {
            return Err("both sides of the sentence are lists; write a sentence for each process".into());
        }
        let mut links = Vec::new();
        for (words, _) in &processes.items {
            let process = self.process(words)?;
            links.extend(ends.iter().map(|&end| match kind {
                // The link's process is the invoked one.
                LinkKind::Invocation => (kind, end.thing, whole(process)),
                _ => (kind, process, end),
            }));
        }
        Ok(Stated { links, choice, outside_fan: 0 })
    }

    /// In `hot or cold Water` the states share their object.
    fn ends(&mut self, list: &List) -> Result<Vec<End>, String> {
        let last = list.items.last().map_or(&[][..], |item| item.0);
        let shared = (1..last.len().min(MOST_WORDS)).find_map(|at| self.known(&last[at..]));
        let end = |&(item, _): &(Words, bool)| match shared
            .filter(|&it| self.known_state(it, item).is_some() && self.known(item).is_none())
        {
            Some(object) => self.state(object, item, false),
            None => self.end(item),
        };
        list.items.iter().map(end).collect()
    }

    /// `A is s or t and B exists`
    fn conditions(&mut self, words: Words) -> Result<(Vec<End>, Option<bool>), String> {
        let list = self.list(words)?;
        let (mut ends, mut choice): (Vec<End>, _) = (Vec::new(), list.choice);
        for (item, _) in list.items {
            let existing = ["exists", "is in existent", "is existent"].iter().find_map(|it| before(item, it));
            let (object, state) =
                around(item, "is").map_or((None, item), |(object, state)| (Some(object), state));
            let end = match (existing, object, ends.last()) {
                (Some(object), ..) if !forms::has_verb(object) => self.end(object)?,
                (None, Some(object), _) if !forms::has_verb(object) && !forms::has_verb(state) => {
                    let (object, exclusive) = (self.object(object)?, after(state, "either"));
                    choice = exclusive.map(|_| true).or(choice);
                    self.state(object, exclusive.unwrap_or(state), false)?
                }
                (None, None, Some(last)) if !forms::has_verb(state) => {
                    self.state(last.thing, state, false)?
                }
                _ => return Err(not_understood(item, "P occurs if A is s")),
            };
            ends.push(end);
        }
        Ok((ends, choice))
    }

    /// `A from s to t and B from u to either v or w`
    fn changes(&mut self, process: Words, words: Words) -> Result<Stated, String> {
        let (process, list) = (self.process(process)?, self.list(words)?);
        let (mut links, mut outputs) = (Vec::new(), Vec::new());
        let (mut last, mut choice) = (None, list.choice);
        for (item, _) in list.items {
            let (start, to) = around(item, "to").map_or((item, None), |(start, to)| (start, Some(to)));
            let (object, from) =
                around(start, "from").map_or((start, None), |(object, from)| (object, Some(from)));
            let (object, to) = match (from.or(to), last) {
                (Some(_), _) => {
                    let object =
                        last.filter(|_| object.is_empty()).map_or_else(|| self.object(object), Ok)?;
                    let input = from.map_or(Ok(whole(object)), |from| self.state(object, from, false))?;
                    links.push((LinkKind::Consumption, process, input));
                    (object, to)
                }
                (None, Some(object)) if choice.is_some() => (object, Some(item)),
                _ => return Err(not_understood(item, "P changes A from s to t")),
            };
            let exclusive = to.and_then(|to| after(to, "either").or_else(|| after(to, "exactly one of")));
            choice = exclusive.map(|_| true).or(choice);
            let output = exclusive.or(to).map_or(Ok(whole(object)), |to| self.state(object, to, false))?;
            outputs.push((LinkKind::Result, process, output));
            self.changes.extend(links.last().map(|&(.., input)| (process, input, output)));
            last = Some(object);
        }
        if choice.is_some() && links.len() > 1 {
            return Err(
                "only the new state can be a choice, as in `P changes A from s to either t or u.`".into()
            );
        }
        let outside_fan = links.len();
        links.extend(outputs);
        Ok(Stated { links, choice, outside_fan })
    }

    fn place_of(&mut self, kind: LinkKind, process: ThingId, other: End) -> usize {
        let place = *self.links.entry((kind, process, other)).or_insert(self.model.links.len());
        if place == self.model.links.len() {
            let (paths, reaction, origin) = (Vec::new(), Bounds::default(), self.origin());
            self.model.links.push(Link { kind, process, other, paths, reaction, limit: None, origin });
        }
        place
    }
}

fn not_understood(words: Words, form: &str) -> String {
    format!("`{}` is not understood; the nearest form is `{form}.`", excerpt(words))
}
