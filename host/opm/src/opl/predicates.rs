//! Sentences with `is` and `can be`, whose meaning the predicate decides.

use super::draft::Draft;
use super::phrases::{self, after, around, before};
use super::statements::{all_of, guessed_tag, inherit};
use super::text::{Token, Words, excerpt, join};
use crate::model::{End, Nature, RelationKind, ThingId};

/// Which of the adjectives the words hold, if they hold nothing else.
fn adjectives<const N: usize>(words: Words, adjectives: [&str; N]) -> Option<[bool; N]> {
    let is_known = |word: &Token| adjectives.iter().chain(&["and", ",", "a", "an"]).any(|it| word.is(it));
    let found =
        words.iter().all(is_known).then(|| adjectives.map(|it| words.iter().any(|word| word.is(it))))?;
    found.contains(&true).then_some(found)
}

pub fn roles(words: Words) -> Option<[bool; 3]> {
    adjectives(words, ["initial", "final", "default"])
}

pub fn give_roles(draft: &mut Draft, end: End, [is_initial, is_final, is_default]: [bool; 3]) {
    if let Some(state) = end.state {
        let state = &mut draft.model.things[end.thing].states[state];
        state.is_initial |= is_initial;
        state.is_final |= is_final;
        state.is_default |= is_default;
    }
}

/// OPCAT indents sentences about a state beneath the list of states, and leaves the object out.
pub fn listed_state(draft: &Draft, words: Words) -> Option<End> {
    let thing = draft.context?;
    Some(End { thing, state: Some(draft.known_state(thing, words)?) })
}

pub fn states(draft: &mut Draft, object: Words, states: Words) -> Result<(), String> {
    let object = draft.object(object)?;
    draft.context = Some(object);
    for (item, _) in phrases::list(states, |_| false)?.items {
        let default = before(item, "by default").or_else(|| after(item, "by default"));
        let end = draft.state(object, default.unwrap_or(item), true)?;
        give_roles(draft, end, [false, false, default.is_some()]);
    }
    Ok(())
}

/// Whether the words name states, and not a value.
pub fn initially(draft: &mut Draft, object: Words, words: Words) -> Result<bool, String> {
    let thing = draft.object(object)?;
    if after(words, "of value").is_some() {
        return Ok(false);
    }
    if let Some((first, last)) = around(words, "and finally") {
        give_role(draft, thing, first, [true, false, false])?;
        return finally(draft, object, last).map(|()| true);
    }
    let (has_states, is_state) = knows(draft, thing, words);
    if !is_state && (!has_states || draft.model.things[thing].value_type.is_some()) {
        return Ok(false);
    }
    give_role(draft, thing, words, [true, false, false]).map(|()| true)
}

pub fn finally(draft: &mut Draft, object: Words, state: Words) -> Result<(), String> {
    let thing = draft.object(object)?;
    give_role(draft, thing, state, [false, true, false])
}

/// Whether the object has or inherits any states, and this one.
fn knows(draft: &Draft, object: ThingId, state: Words) -> (bool, bool) {
    let all = [vec![object], draft.ancestors(object)].concat();
    let has_states = all.iter().any(|&it| !draft.model.things[it].states.is_empty());
    (has_states, all.iter().any(|&it| draft.known_state(it, state).is_some()))
}

fn give_role(draft: &mut Draft, object: ThingId, state: Words, roles: [bool; 3]) -> Result<(), String> {
    if !knows(draft, object, state).1 {
        let name = &draft.model.things[object].name;
        return Err(format!(
            "`{}` is not a state of `{name}`; list it in `A can be s or t.`",
            excerpt(state)
        ));
    }
    let end = draft.state(object, state, false)?;
    give_roles(draft, end, roles);
    Ok(())
}

pub fn is(draft: &mut Draft, subject: Words, predicate: Words) -> Result<(), String> {
    if let Some(roles) = roles(predicate) {
        let fault = || {
            format!(
                "`{}` is not in the last list of states; write `State s of A is initial.`",
                excerpt(subject)
            )
        };
        let end = listed_state(draft, subject).ok_or_else(fault)?;
        give_roles(draft, end, roles);
        return Ok(());
    }
    let thing = draft.thing(subject)?;
    if let Some(value) = before(predicate, "by default")
        && draft.model.things[thing].value_type.is_some()
    {
        draft.model.things[thing].initial_value = Some(join(value));
        return Ok(());
    }
    let essence = ["physical", "environmental", "object", "process", "informatical", "systemic"];
    if let Some([is_physical, is_environmental, is_object, is_process, ..]) = adjectives(predicate, essence) {
        draft.model.things[thing].is_physical |= is_physical;
        draft.model.things[thing].is_environmental |= is_environmental;
        for (_, nature) in
            [(is_object, Nature::Object), (is_process, Nature::Process)].iter().filter(|it| it.0)
        {
            draft.require(thing, *nature)?;
            draft.evidence[thing].is_declared = true;
        }
        return Ok(());
    }
    if let Some(general) = after(predicate, "a").or_else(|| after(predicate, "an")) {
        for item in all_of(draft, general)? {
            let item = after(item, "a").or_else(|| after(item, "an")).unwrap_or(item);
            inherit(draft, RelationKind::Generalization, subject, item)?;
        }
        return Ok(());
    }
    // `A is stored in B` has a tag.
    let lower = predicate.iter().take_while(|word| word.is_lower()).count();
    if lower > 0
        && lower < predicate.len()
        && (lower > 1 || draft.known(&predicate[1..]).is_some())
        && !predicate[lower].is(",")
    {
        let forward = format!("is {}", join(&predicate[..lower]));
        let kind = RelationKind::Tagged { forward, backward: None };
        return guessed_tag(draft, subject, &predicate[lower..], &kind);
    }
    // A general process takes no article.
    let is_process = matches!(draft.evidence[thing].nature, Some((Nature::Process, _)));
    let is_capital = predicate[0].text.starts_with(char::is_uppercase);
    let are_gerunds = [subject, predicate].iter().all(|it| it[it.len() - 1].text.ends_with("ing"));
    if lower == 0 && (is_process || is_capital && (are_gerunds || draft.known(predicate).is_some())) {
        draft.evidence[thing].seems_process |= are_gerunds;
        return inherit(draft, RelationKind::Generalization, subject, predicate);
    }
    if after(predicate, "not").is_some() && draft.known_state(thing, predicate).is_none() {
        return Err(format!(
            "`is {}` is not understood; the nearest form is `A can be s or t.`",
            excerpt(predicate)
        ));
    }
    states(draft, subject, predicate)
}
