//! What sentences imply together: whose attribute a name is, inherited states, and pairs of states.

use std::collections::{BTreeMap, BTreeSet};

use super::draft::{Draft, MOST_WORDS};
use super::forms::{self, Form, Structure};
use super::phrases;
use super::statements::both_natures;
use super::text::{Words, join};
use crate::model::{End, LinkKind, ThingId};

/// How many general things are searched for a state, and how many states an heir takes over.
const MOST_INHERITED: usize = 64;

fn key(words: Words) -> String {
    join(words).to_lowercase()
}

impl Draft {
    pub fn note_features(&mut self, sentence: Words) {
        if sentence.iter().any(|word| word.is("exhibits"))
            && let Ok((Form::Structure(Structure::Features), [owner, features, ..])) =
                forms::recognise(sentence)
            && owner.len() <= MOST_WORDS
        {
            let next = self.owners.len();
            let owner = *self.owners.entry(key(owner)).or_insert(next);
            for list in both_natures(features).filter_map(|(words, _)| phrases::list(words, |_| false).ok()) {
                self.features.extend(list.items.iter().map(|item| (owner, key(phrases::counted(item.0).1))));
            }
        }
    }

    /// `Color of Car` is `Color`, if Car exhibits it.
    pub fn without_owner<'w>(&self, words: Words<'w>) -> Words<'w> {
        if words.len() > MOST_WORDS {
            return words;
        }
        let is_feature = |&at: &usize| {
            let rest = &words[at + 1..];
            let nearest = rest.split(|word| word.is("of")).next().unwrap_or(rest);
            let mut owners = [rest, nearest].into_iter().filter_map(|it| self.owners.get(&key(it)));
            owners.any(|&owner| self.features.contains(&(owner, key(&words[..at]))))
        };
        (1..words.len()).filter(|&at| words[at].is("of")).find(is_feature).map_or(words, |at| &words[..at])
    }

    /// The general things and classes above it, the nearest first.
    pub fn ancestors(&self, thing: ThingId) -> Vec<ThingId> {
        let (mut all, mut next) = (vec![thing], 0);
        while let Some(heir) = all.get(next) {
            let room = MOST_INHERITED + 1 - all.len();
            all.extend(self.generals.get(heir).into_iter().flatten().take(room));
            next += 1;
        }
        all.retain(|&it| it != thing);
        all
    }

    /// An heir that uses a state of a general object takes over its states.
    pub fn inherit_states(&mut self) {
        let undeclared = std::mem::take(&mut self.undeclared);
        let is_undeclared: BTreeSet<_> = undeclared.iter().map(|it| (it.1, it.2)).collect();
        for (line, heir, state) in undeclared {
            let (things, ancestors) = (&self.model.things, self.ancestors(heir));
            let name = &things[heir].states[state].name;
            let declared = |it: ThingId| Some((it, *self.states.get(&(it, name.to_lowercase()))?));
            let Some((general, _)) =
                ancestors.into_iter().filter_map(declared).find(|it| !is_undeclared.contains(it))
            else {
                let text =
                    format!("state `{name}` of `{:.120}` is never declared; it is added", things[heir].name);
                self.warnings.push((line, text));
                continue;
            };
            let inherited: Vec<_> = things[general].states.iter().take(MOST_INHERITED).cloned().collect();
            let states = &mut self.model.things[heir].states;
            let has_start = states.iter().any(|it| it.is_initial || it.is_default);
            for mut new in inherited {
                new.is_initial &= !has_start;
                new.is_default &= !has_start;
                let place = *self.states.entry((heir, new.name.to_lowercase())).or_insert(states.len());
                match states.get_mut(place) {
                    Some(own) => {
                        own.is_initial |= new.is_initial;
                        own.is_final |= new.is_final;
                        own.is_default |= new.is_default;
                        if own.duration == Default::default() {
                            own.duration = new.duration;
                        }
                    }
                    None => states.push(new),
                }
            }
        }
    }

    /// Without paths, each consumed state would lead to each resulting one.
    pub fn keep_pairs(&mut self) {
        let mut groups: BTreeMap<_, BTreeSet<(End, End)>> = BTreeMap::new();
        for &(process, from, to) in self.changes.iter().filter(|it| it.1.state.and(it.2.state).is_some()) {
            groups.entry((process, from.thing)).or_default().insert((from, to));
        }
        for ((process, _), pairs) in groups {
            let (inputs, outputs): (BTreeSet<_>, BTreeSet<_>) = pairs.iter().copied().unzip();
            if pairs.len() == inputs.len() * outputs.len() {
                continue;
            }
            for (from, to) in pairs {
                let [a, b] = [from, to].map(|end| self.model.state(end).map_or("", |it| &it.name));
                let label = format!("{a} to {b}");
                let sides = [
                    (LinkKind::Consumption, from),
                    (LinkKind::ConsumptionEvent, from),
                    (LinkKind::Result, to),
                ];
                for &place in sides.iter().filter_map(|&(kind, end)| self.links.get(&(kind, process, end))) {
                    if self.paths.insert((place, label.clone())) {
                        self.model.links[place].paths.push(label.clone());
                    }
                }
            }
        }
    }
}
