//! What each form of sentence adds to the model, links aside.

use super::MOST_FAULTS;
use super::draft::{Draft, check_shared, name};
use super::forms::{self, Form, Slots, Structure};
use super::links::{self, Qualifiers};
use super::phrases::{self, after, around, before};
use super::predicates::{finally, give_roles, initially, is, listed_state, roles, states};
use super::text::{Sentences, Words, excerpt, join};
use crate::model::*;

struct Statement<'w> {
    form: Form,
    slots: Slots<'w>,
    line: u32,
    /// Its path and reaction time.
    prefix: Words<'w>,
    /// A place in the list of spelt-out fans.
    fan: Option<usize>,
}

/// Names come first, then states, then what uses them; an event needs the link that it replaces.
fn pass(form: Form) -> usize {
    match form {
        Form::States | Form::Is | Form::Lasts | Form::ValueType => 0,
        Form::Changes | Form::OccursIf | Form::ConsumesIf | Form::StateRole | Form::Zooms => 1,
        Form::Triggers | Form::Are | Form::InstancesOf => 3,
        // These depend on the durations and the states that the others give.
        Form::TimesOut | Form::Exceeds | Form::StateTimesOut => 3,
        Form::InitialValue | Form::FinalState => 4,
        _ => 2,
    }
}

pub fn apply_all(draft: &mut Draft, sentences: &Sentences) {
    let (mut passes, mut fans): ([Vec<Statement>; 5], Vec<Fan>) = Default::default();
    sentences.iter().for_each(|sentence| draft.note_features(sentence));
    for sentence in sentences.iter() {
        draft.line = sentence[0].line;
        let exclusive = after(sentence, "Exactly one of these applies:");
        let members = exclusive.or_else(|| after(sentence, "At least one of these applies:"));
        let fan = members.map(|_| fans.len());
        fans.extend(members.map(|_| Fan { is_exclusive: exclusive.is_some(), links: Vec::new() }));
        for clause in members.unwrap_or(sentence).split(|word| fan.is_some() && word.is(";")) {
            match prepare(draft, clause, fan) {
                Ok(statement) => passes[pass(statement.form)].push(statement),
                Err(cause) => draft.faults.push((draft.line, cause)),
            }
            if draft.faults.len() > MOST_FAULTS {
                return;
            }
        }
    }
    for statement in passes.iter().flatten() {
        draft.line = statement.line;
        match (apply(draft, statement), statement.fan) {
            (Ok(links), Some(fan)) => fans[fan].links.extend(links),
            (Ok(_), None) => {}
            (Err(cause), _) => draft.faults.push((statement.line, cause)),
        }
        if draft.faults.len() > MOST_FAULTS {
            return;
        }
    }
    fans.into_iter().for_each(|fan| draft.add_fan(fan));
    draft.finish();
}

/// Finds the form, and notes the subject, so that other sentences know its name.
fn prepare<'w>(draft: &mut Draft, words: Words<'w>, fan: Option<usize>) -> Result<Statement<'w>, String> {
    let mut rest = words;
    while let Some((_, clause)) = links::qualifier(rest) {
        rest = clause;
    }
    let (form, slots) = forms::recognise(rest)?;
    let subject = slots[0];
    match form {
        Form::Acts(_) | Form::Changes | Form::OccursIf | Form::ConsumesIf | Form::InvokesItself
            if !subject.iter().any(|word| word.is("or")) =>
        {
            let process = draft.subject(subject)?;
            draft.require(process, Nature::Process)?;
        }
        Form::Is if roles(slots[1]).is_some() => {}
        Form::Is | Form::States | Form::Structure(_) | Form::Zooms | Form::InstanceOf | Form::Relates => {
            draft.subject(subject)?;
        }
        _ => {}
    }
    Ok(Statement { form, slots, line: draft.line, prefix: &words[..words.len() - rest.len()], fan })
}

/// Gives the places of the links that it states.
fn apply(draft: &mut Draft, statement: &Statement) -> Result<Vec<usize>, String> {
    let &Statement { form, slots, prefix, fan, .. } = statement;
    if let Some(links) = draft.add_links(form, slots, &Qualifiers::of(prefix)?)? {
        return Ok(links);
    }
    if !prefix.is_empty() || fan.is_some() {
        return Err("only a link can have a path or a reaction time, or be one of several that apply".into());
    }
    let [first, second, third, _] = slots;
    match form {
        Form::ModelName => draft.model.name = join(first),
        Form::ModelAuthor => draft.model.author = join(first),
        Form::ModelDate => {
            let date = join(first).parse::<jiff::civil::Date>();
            draft.model.date = Some(date.map_err(|_| "a date is written as YYYY-MM-DD")?);
        }
        Form::FinalState => finally(draft, first, second)?,
        Form::InitialValue if initially(draft, first, second)? => {}
        Form::Description | Form::ValueType | Form::InitialValue => {
            let value = after(second, "of value").filter(|_| form == Form::InitialValue);
            let second = value.unwrap_or(second);
            let thing = if form == Form::Description { draft.thing(first)? } else { draft.object(first)? };
            let thing = &mut draft.model.things[thing];
            let field = match form {
                Form::Description => &mut thing.description,
                Form::ValueType => thing.value_type.get_or_insert_default(),
                _ => thing.initial_value.get_or_insert_default(),
            };
            if !field.is_empty() && *field != join(second) {
                return Err(format!("another sentence says otherwise of `{}`", excerpt(first)));
            }
            *field = join(second);
        }
        Form::States => states(draft, first, second)?,
        Form::Is => is(draft, first, second)?,
        Form::StateRole | Form::StateLasts => {
            let object = draft.object(second)?;
            let end = draft.state(object, first, false)?;
            match form {
                Form::StateLasts => phrases::narrow(draft.duration_of(end), phrases::bounds(third)?)?,
                _ => give_roles(draft, end, roles(third).ok_or("a state is initial, final or default")?),
            }
        }
        Form::Lasts | Form::LastsAtLeast | Form::LastsAtMost => {
            let end = match listed_state(draft, first).filter(|_| draft.known(first).is_none()) {
                Some(end) => end,
                None => draft.timed(first)?,
            };
            let bounds = match form {
                Form::Lasts => phrases::bounds(second)?,
                Form::LastsAtLeast => Bounds { most: None, ..phrases::bounds(second)? },
                _ => Bounds { most: phrases::duration(second)?, ..Bounds::default() },
            };
            phrases::narrow(draft.duration_of(end), bounds)?;
        }
        Form::Structure(structure) => self::structure(draft, structure, first, second)?,
        Form::KindOf => inherit(draft, RelationKind::Generalization, first, second)?,
        Form::InstanceOf => inherit(draft, RelationKind::Instantiation, first, second)?,
        Form::InstancesOf => {
            for item in all_of(draft, first)? {
                inherit(draft, RelationKind::Instantiation, item, second)?;
            }
        }
        Form::Are => are(draft, first, second)?,
        Form::Relates => {
            let backward = Some(slots[3]).filter(|tag| !tag.is_empty()).map(join);
            tag(draft, first, second, &RelationKind::Tagged { forward: join(third), backward })?;
        }
        Form::Tagged => bare_tag(draft, slots)?,
        _ => zoom(draft, first, second)?,
    }
    Ok(Vec::new())
}

pub fn all_of<'w>(draft: &Draft, words: Words<'w>) -> Result<Vec<Words<'w>>, String> {
    let list = draft.list(words)?;
    if list.choice.is_some() {
        return Err(format!("`{}` offers a choice, which only links and states can", excerpt(words)));
    }
    Ok(list.items.into_iter().map(|item| item.0).collect())
}

pub fn inherit(draft: &mut Draft, kind: RelationKind, special: Words, general: Words) -> Result<(), String> {
    let (special, general) = (draft.thing(special)?, draft.thing(general)?);
    draft.relate(kind, general, (special, Cardinality::ONE));
    Ok(())
}

fn are(draft: &mut Draft, subjects: Words, predicate: Words) -> Result<(), String> {
    let items = all_of(draft, subjects)?;
    let is_known = || phrases::singulars(&join(predicate)).any(|it| draft.has_name(&it));
    if let [a, b] = items[..]
        && predicate[0].is_lower()
        && !is_known()
    {
        let forward = if name(predicate)? == "related" { String::new() } else { join(predicate) };
        return tag(draft, a, b, &RelationKind::Tagged { backward: Some(forward.clone()), forward })
            .map(drop);
    }
    let general = draft.plural(predicate)?;
    for item in items {
        let special = draft.thing(item)?;
        draft.relate(RelationKind::Generalization, general, (special, Cardinality::ONE));
    }
    Ok(())
}

fn tag(draft: &mut Draft, source: Words, others: Words, kind: &RelationKind) -> Result<Vec<usize>, String> {
    let source = draft.thing(source)?;
    let items = all_of(draft, others)?.into_iter();
    if let RelationKind::Tagged { forward, backward } = kind {
        backward.iter().chain([forward]).try_for_each(|tag| check_shared(tag, items.len()))?;
    }
    items.map(|item| draft.counted(item).map(|to| draft.relate(kind.clone(), source, to))).collect()
}

fn bare_tag(draft: &mut Draft, [source, words, others, _]: Slots) -> Result<(), String> {
    // A count in words is lower-case too, so it ends the tag.
    let count =
        phrases::COUNTS.iter().find_map(|(count, _)| before(words, count)).filter(|it| !it.is_empty());
    let (words, count) = words.split_at(count.unwrap_or(words).len());
    let kind = RelationKind::Tagged { forward: join(words), backward: None };
    guessed_tag(draft, source, &[count, others].concat(), &kind)
}

/// The words may be an unknown verb, so they say nothing of either thing's nature.
pub fn guessed_tag(
    draft: &mut Draft,
    source: Words,
    others: Words,
    kind: &RelationKind,
) -> Result<(), String> {
    let likenesses = draft.likenesses.len();
    let places = tag(draft, source, others, kind)?;
    draft.likenesses.truncate(likenesses);
    draft.bare_tags.extend(places);
    Ok(())
}

/// Things of the subject's nature, and those of the other nature that follow `as well as`.
pub fn both_natures(words: Words) -> impl Iterator<Item = (Words, bool)> {
    let (same, others) =
        around(words, "as well as").map_or((words, None), |(same, others)| (same, Some(others)));
    [(same, true)].into_iter().chain(others.map(|others| (others, false)))
}

fn structure(draft: &mut Draft, structure: Structure, source: Words, others: Words) -> Result<(), String> {
    let source = draft.thing(source)?;
    for (words, is_same) in both_natures(others) {
        for item in all_of(draft, words)? {
            let unnamed = ["part", "feature", "attribute", "operation"];
            if let Some([noun]) = after(item, "at least one other")
                && unnamed.contains(&&*noun.text)
            {
                draft.warn(format!("`{}` names nothing and is left out", join(item)));
                continue;
            }
            let to = draft.counted(item)?;
            if !is_same {
                draft.likenesses.push((source, to.0, false));
            }
            draft.relate(structure.kind(), source, to);
        }
    }
    Ok(())
}

/// Every inner thing gets a level; objects leave theirs once the natures are known.
fn zoom(draft: &mut Draft, outer: Words, inner: Words) -> Result<(), String> {
    let thing = draft.thing(outer)?;
    if !draft.zoomed.insert(thing) {
        return Err(format!("another sentence says what `{}` zooms into", excerpt(outer)));
    }
    draft.evidence[thing].seems_process = true;
    let mut levels: Vec<Vec<ThingId>> = Vec::new();
    for (words, is_same) in both_natures(inner).filter(|_| !matches!(inner, [word] if word.is("nothing"))) {
        let ending = |phrases: &[&str]| phrases.iter().find_map(|phrase| before(words, phrase));
        let parallel = ending(&["which occur in parallel", "in parallel"]);
        let ordered = ending(&["which occur in that time sequence", "in that sequence"]);
        let list = draft.list(parallel.or(ordered).unwrap_or(words))?;
        if list.choice.is_some() {
            return Err("a thing zooms into all that it lists, so `or` has no place here".into());
        }
        // A parallel group ends with the item that `and` leads.
        let mut is_open = false;
        for (item, is_led) in list.items {
            let opener = after(item, "parallel");
            let inner = draft.thing(opener.unwrap_or(item))?;
            draft.likenesses.push((thing, inner, is_same));
            match levels.last_mut().filter(|_| is_open && opener.is_none()) {
                Some(level) => level.push(inner),
                None => levels.push(vec![inner]),
            }
            is_open = parallel.is_some() || opener.is_some() || is_open && !is_led;
        }
    }
    draft.model.zooms.push(Zoom { thing, levels, objects: Vec::new(), origin: draft.origin() });
    Ok(())
}
