//! A model in the making: its names, and what is known of each thing's nature.

use std::collections::hash_map::Entry;
use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::Note;
use super::phrases::{self, List};
use super::text::{Words, excerpt, join};
use crate::model::*;

pub const MOST_WORDS: usize = 64;
const MOST_SHARED_BYTES: usize = 256;

/// What the sentences say of a thing, besides what the model keeps.
#[derive(Clone, Copy, Default)]
pub struct Evidence {
    /// With the line that shows it.
    pub nature: Option<(Nature, u32)>,
    /// A sentence says outright that it is an object or a process.
    pub is_declared: bool,
    /// It is a process unless something shows otherwise.
    pub seems_process: bool,
    /// Its name has stood on one line.
    is_whole: bool,
}

#[derive(Default)]
pub struct Draft {
    pub model: Model,
    pub warnings: Vec<Note>,
    pub faults: Vec<Note>,
    /// That of the sentence in hand.
    pub line: u32,
    pub evidence: Vec<Evidence>,
    /// Pairs of things, and whether they are likely of one nature or of both.
    pub likenesses: Vec<(ThingId, ThingId, bool)>,
    /// The object whose states were listed last.
    pub context: Option<ThingId>,
    pub links: HashMap<(LinkKind, ThingId, End), usize>,
    pub paths: HashSet<(usize, String)>,
    pub fans: HashSet<(bool, Vec<usize>)>,
    pub zoomed: HashSet<ThingId>,
    /// The places of the relations that were read from a bare tag.
    pub bare_tags: Vec<usize>,
    /// The things that exhibit something, numbered, and their features, all in lower case.
    pub owners: HashMap<String, usize>,
    pub features: HashSet<(usize, String)>,
    pub generals: HashMap<ThingId, Vec<ThingId>>,
    /// The states that no list of their object holds, after their line.
    pub undeclared: Vec<(u32, ThingId, StateId)>,
    /// Each process with a change that it makes on no path.
    pub changes: Vec<(ThingId, End, End)>,
    relations: HashMap<(RelationKind, ThingId, ThingId), usize>,
    things: HashMap<String, ThingId>,
    pub states: HashMap<(ThingId, String), StateId>,
    state_spellings: HashMap<String, String>,
    /// Names that hold `and` or a comma, and have stood without quotes as a subject.
    compounds: HashSet<String>,
    warned: HashSet<String>,
}

pub fn name(words: Words) -> Result<String, String> {
    match words {
        [] => Err("a name is missing".into()),
        [word] if word.is_quoted => Ok(word.text.split_whitespace().collect::<Vec<_>>().join(" ")),
        _ if words.len() > MOST_WORDS => Err(format!("`{}` has over {MOST_WORDS} words", excerpt(words))),
        _ if words.iter().any(|word| word.is_quoted || word.is(";")) => {
            Err(format!("`{}` is not one name; put quotes around all of a name or none", excerpt(words)))
        }
        _ => Ok(join(words)),
    }
}

/// A path or a tag is copied for each item of a list, which must not multiply a long text.
pub fn check_shared(label: &str, items: usize) -> Result<(), String> {
    if items > 1 && label.len() > MOST_SHARED_BYTES {
        return Err(format!("a path or tag that a list shares may have {MOST_SHARED_BYTES} bytes at most"));
    }
    Ok(())
}

fn noun(nature: Nature) -> &'static str {
    if nature == Nature::Object { "an object" } else { "a process" }
}

impl Draft {
    pub fn new(file_name: &str) -> Self {
        let name = Path::new(file_name).file_stem().unwrap_or_default().to_string_lossy().into();
        Self { model: Model { name, files: vec![file_name.into()], ..Model::default() }, ..Self::default() }
    }

    pub fn origin(&self) -> Origin {
        Origin { file: 0, mark: Mark::Line(self.line) }
    }

    pub fn warn(&mut self, text: String) {
        if self.warned.insert(text.clone()) {
            self.warnings.push((self.line, text));
        }
    }

    pub fn known(&self, words: Words) -> Option<ThingId> {
        self.things.get(&name(self.without_owner(words)).ok()?.to_lowercase()).copied()
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.things.contains_key(&name.to_lowercase())
    }

    pub fn known_state(&self, thing: ThingId, words: Words) -> Option<StateId> {
        self.states.get(&(thing, name(words).ok()?.to_lowercase())).copied()
    }

    pub fn list<'w>(&self, words: Words<'w>) -> Result<List<'w>, String> {
        phrases::list(words, |it| !self.compounds.is_empty() && self.compounds.contains(&join(it)))
    }

    /// The thing that a sentence is about, whose name may hold `and`.
    pub fn subject(&mut self, words: Words) -> Result<ThingId, String> {
        if words.iter().any(|word| word.is("and") || word.is("or") || word.is(",")) {
            self.compounds.insert(join(words));
        }
        self.thing(words)
    }

    pub fn thing(&mut self, words: Words) -> Result<ThingId, String> {
        let thing = self.named(name(self.without_owner(words))?)?;
        self.evidence[thing].is_whole |= words[0].line == words[words.len() - 1].line;
        Ok(thing)
    }

    fn named(&mut self, name: String) -> Result<ThingId, String> {
        if name.is_empty() {
            return Err("a name is empty".into());
        }
        let thing = *self.things.entry(name.to_lowercase()).or_insert(self.model.things.len());
        match self.model.things.get(thing) {
            Some(known) if known.name != name => self.warn(format!("`{name}` is read as `{}`", known.name)),
            Some(_) => {}
            None => {
                self.model.things.push(Thing { name, origin: self.origin(), ..Thing::default() });
                self.evidence.push(Evidence::default());
            }
        }
        Ok(thing)
    }

    pub fn plural(&mut self, words: Words) -> Result<ThingId, String> {
        let name = name(words)?;
        if words[0].is_quoted || self.known(words).is_some() {
            return self.thing(words);
        }
        let known = phrases::singulars(&name).find(|it| self.has_name(it));
        let thing = self.named(known.or_else(|| phrases::singulars(&name).next()).unwrap_or(name))?;
        self.evidence[thing].is_whole = true;
        Ok(thing)
    }

    pub fn counted(&mut self, words: Words) -> Result<(ThingId, Cardinality), String> {
        match phrases::counted(words) {
            (count, rest) if rest.len() < words.len() && self.known(words).is_none() => {
                let is_one = count.most.unwrap_or(count.least) == 1;
                Ok((if is_one { self.thing(rest)? } else { self.plural(rest)? }, count))
            }
            _ => Ok((self.thing(words)?, Cardinality::ONE)),
        }
    }

    pub fn require(&mut self, thing: ThingId, nature: Nature) -> Result<ThingId, String> {
        let (known, line) = *self.evidence[thing].nature.get_or_insert((nature, self.line));
        if known != nature {
            let name = &self.model.things[thing].name;
            return Err(format!("`{name}` is {} here, but {} on line {line}", noun(nature), noun(known)));
        }
        Ok(thing)
    }

    pub fn process(&mut self, words: Words) -> Result<ThingId, String> {
        let thing = self.thing(words)?;
        self.require(thing, Nature::Process)
    }

    pub fn object(&mut self, words: Words) -> Result<ThingId, String> {
        let thing = self.thing(words)?;
        self.require(thing, Nature::Object)
    }

    /// Declarations are read first, so a state that is new anywhere else was never declared.
    pub fn state(&mut self, thing: ThingId, words: Words, declares: bool) -> Result<End, String> {
        self.require(thing, Nature::Object)?;
        let (name, origin) = (name(words)?, self.origin());
        let key = name.to_lowercase();
        if !declares && phrases::after(words, "not").is_some() && self.known_state(thing, words).is_none() {
            return Err(format!(
                "`{name}` is no declared state; name the states that are meant, as in `s or t`"
            ));
        }
        if !words[0].is_quoted {
            let first = self.state_spellings.entry(key.clone()).or_insert_with(|| name.clone());
            if *first != name {
                let text = format!("`{name}` stands beside `{first}`; both are read as one state name");
                self.warn(text);
            }
        }
        let states = &mut self.model.things[thing].states;
        let state = *self.states.entry((thing, key)).or_insert(states.len());
        if state == states.len() {
            if !declares {
                self.undeclared.push((self.line, thing, state));
            }
            states.push(State { name, origin, ..State::default() });
        }
        Ok(End { thing, state: Some(state) })
    }

    /// `[s] A`. A known name wins, then a known state of a known object, then the letter case.
    pub fn end(&mut self, words: Words) -> Result<End, String> {
        let split = match words {
            [_] => None,
            [first, ..] if first.is_quoted => Some(1),
            [.., last] if last.is_quoted => Some(words.len() - 1),
            _ if words.len() > 2 * MOST_WORDS || self.known(words).is_some() => None,
            _ => {
                let owner = |at: usize| self.known(&words[at..]);
                let is_state =
                    |&at: &usize| owner(at).is_some_and(|it| self.known_state(it, &words[..at]).is_some());
                let lower = words.iter().take_while(|word| word.is_lower()).count();
                let by_case = Some(lower).filter(|&lower| lower > 0 && lower < words.len());
                let declared = (1..words.len()).find(is_state);
                let noun = ["a", "an", "the"].iter().find_map(|article| phrases::after(words, article));
                if let (None, Some(noun)) = (declared, noun) {
                    return self.end(noun);
                }
                declared.or(by_case)
            }
        };
        let thing = self.object(&words[split.unwrap_or(0)..])?;
        split.map_or(Ok(End { thing, state: None }), |at| self.state(thing, &words[..at], false))
    }

    pub fn duration_of(&mut self, End { thing, state }: End) -> &mut Bounds {
        let thing = &mut self.model.things[thing];
        state.map_or(&mut thing.duration, |state| &mut thing.states[state].duration)
    }

    /// Gives the relation's place.
    pub fn relate(&mut self, kind: RelationKind, source: ThingId, to: (ThingId, Cardinality)) -> usize {
        let ((destination, cardinality), origin) = (to, self.origin());
        match self.relations.entry((kind.clone(), source, destination)) {
            Entry::Vacant(entry) => {
                if kind != RelationKind::Exhibition {
                    self.likenesses.push((source, destination, true));
                }
                if matches!(kind, RelationKind::Generalization | RelationKind::Instantiation) {
                    self.generals.entry(destination).or_default().push(source);
                }
                self.model.relations.push(Relation { kind, source, destination, cardinality, origin });
                *entry.insert(self.model.relations.len() - 1)
            }
            Entry::Occupied(entry) => {
                let place = *entry.get();
                if self.model.relations[place].cardinality != cardinality {
                    let name = &self.model.things[destination].name;
                    self.faults.push((self.line, format!("another sentence gives `{name}` another count")));
                }
                place
            }
        }
    }

    /// Spreads what is known along the likenesses. What stays unknown is an object.
    fn infer_natures(&mut self) {
        let mut neighbours = vec![Vec::new(); self.evidence.len()];
        for &(a, b, is_same) in &self.likenesses {
            neighbours[a].push((b, is_same));
            neighbours[b].push((a, is_same));
        }
        let mut natures: Vec<_> = self.evidence.iter().map(|it| it.nature.map(|it| it.0)).collect();
        let mut is_spread = vec![false; natures.len()];
        for round in 0..3 {
            for (start, evidence) in self.evidence.iter().enumerate() {
                let guess =
                    [None, evidence.seems_process.then_some(Nature::Process), Some(Nature::Object)][round];
                natures[start] = natures[start].or(guess);
                if natures[start].is_none() || std::mem::replace(&mut is_spread[start], true) {
                    continue;
                }
                let mut stack = vec![start];
                while let Some(thing) = stack.pop() {
                    for &(other, is_same) in &neighbours[thing] {
                        if natures[other].is_none() {
                            let is_object = (natures[thing] == Some(Nature::Object)) == is_same;
                            natures[other] = Some(if is_object { Nature::Object } else { Nature::Process });
                            is_spread[other] = true;
                            stack.push(other);
                        }
                    }
                }
            }
        }
        self.model
            .things
            .iter_mut()
            .zip(natures)
            .for_each(|(thing, it)| thing.nature = it.unwrap_or_default());
    }

    pub fn finish(&mut self) {
        self.infer_natures();
        self.inherit_states();
        self.keep_pairs();
        let line = |origin: Origin| if let Mark::Line(line) = origin.mark { line } else { 0 };
        let Model { things, relations, zooms, .. } = &mut self.model;
        for zoom in zooms {
            for level in &mut zoom.levels {
                zoom.objects
                    .extend(level.extract_if(.., |&mut inner| things[inner].nature == Nature::Object));
            }
            zoom.levels.retain(|level| !level.is_empty());
        }
        let bare_tags: HashSet<_> = self.bare_tags.iter().collect();
        for (place, relation) in relations.iter().enumerate() {
            let ends = [relation.source, relation.destination];
            let [a, b] = ends.map(|end| &things[end]);
            let (is_bare, line) = (bare_tags.contains(&place), line(relation.origin));
            let inherits =
                matches!(relation.kind, RelationKind::Generalization | RelationKind::Instantiation);
            let is_declared = ends.iter().all(|&end| self.evidence[end].is_declared);
            let is_unknown = |&end: &ThingId| self.evidence[end].nature.is_none();
            let may_be_process = |end: &ThingId| is_unknown(end) && things[*end].name.ends_with("ing");
            if a.nature != b.nature && (is_bare || inherits && !is_declared) {
                let advice = match &relation.kind {
                    RelationKind::Tagged { forward, .. } => format!(
                        "the verb is not understood; the nearest form is `{}.`, and a tag is `A relates to B as \"tag\".`",
                        super::forms::nearest_link(forward, a.nature)
                    ),
                    _ => "neither can be a kind or an instance of the other".into(),
                };
                let natures =
                    format!("`{}` is {} and `{}` is {}", a.name, noun(a.nature), b.name, noun(b.nature));
                self.faults.push((line, format!("{natures}, so {advice}")));
            } else if is_bare && (ends.iter().all(is_unknown) || ends.iter().any(may_be_process)) {
                let text =
                    format!("the words between `{}` and `{}` are read as a relation's tag", a.name, b.name);
                self.warnings.push((line, text));
            }
        }
        for (thing, _) in things.iter().zip(&self.evidence).filter(|(_, evidence)| !evidence.is_whole) {
            self.warnings
                .push((line(thing.origin), format!("`{}` is read as one name over two lines", thing.name)));
        }
    }
}
