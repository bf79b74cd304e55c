//! Writes names, counts and durations so that they read back as they are.

use flatsat_kernel::Time;
use foldhash::HashSet;

use super::forms;
use super::phrases::{COUNTS, singulars};
use super::text::QUOTES;
use crate::model::{Bounds, Cardinality, End, Model, ThingId};

pub fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '\n' => quoted += "\\n",
            '\r' => quoted += "\\r",
            _ if c == '\\' || QUOTES.contains(&c) => quoted.extend(['\\', c]),
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}

/// Whether the text is a few words that pass the test, with nothing that the reader takes for a mark.
fn is_plain(text: &str, passes: impl Fn(&str) -> bool) -> bool {
    let is_word = |word: &str| !word.is_empty() && passes(word);
    let is_letter = |c: char| c.is_alphanumeric() || " -_/&<>?'+".contains(c);
    text.len() < 120 && text.chars().all(is_letter) && !text.contains("__") && text.split(' ').all(is_word)
}

fn is_no_keyword(word: &str) -> bool {
    !word.starts_with(char::is_lowercase) || forms::keyword(word).is_none()
}

/// The name of a state, a path or a type.
pub fn label(text: &str) -> String {
    let is_lower = text.starts_with(char::is_alphanumeric) && text.to_lowercase() == text;
    if is_lower && is_plain(text, is_no_keyword) { text.into() } else { quoted(text) }
}

/// Whether the tag can stand between two names as a verb does.
pub fn is_bare_tag(tag: &str) -> bool {
    let verb = tag.split(' ').next().unwrap_or(tag);
    let fits = |word: &str| is_no_keyword(word) || ["to", "from", "of", "in", "by"].contains(&word);
    let is_lower = is_plain(tag, |word| word.starts_with(char::is_lowercase) && fits(word));
    is_lower && is_no_keyword(verb) && !forms::resembles_verb(verb)
}

pub fn list(items: impl IntoIterator<Item = String>, conjunction: &str) -> String {
    let mut items: Vec<_> = items.into_iter().collect();
    let last = items.pop().unwrap_or_default();
    match items.len() {
        0 => last,
        1 => format!("{} {conjunction} {last}", items[0]),
        _ => format!("{}, {conjunction} {last}", items.join(", ")),
    }
}

pub fn duration(time: Time) -> String {
    const SECOND: u64 = 1_000_000_000;
    const UNITS: [(&str, u64); 7] = [
        ("day", 86_400 * SECOND),
        ("hour", 3600 * SECOND),
        ("minute", 60 * SECOND),
        ("second", SECOND),
        ("millisecond", 1_000_000),
        ("microsecond", 1000),
        ("nanosecond", 1),
    ];
    let (mut rest, mut parts) = (time.as_nanos(), Vec::new());
    for (unit, size) in UNITS {
        match rest / size {
            0 => {}
            1 => parts.push(format!("1 {unit}")),
            count => parts.push(format!("{count} {unit}s")),
        }
        rest %= size;
    }
    if parts.is_empty() { "0 seconds".into() } else { parts.join(" ") }
}

/// No phrase if nothing is bounded, and two if the bounds cross.
pub fn bounds(Bounds { least, most }: Bounds) -> Vec<String> {
    let least = Some(least).filter(|&least| least != Time::ZERO);
    match least.zip(most) {
        Some((least, most)) if least == most => vec![duration(least)],
        Some((least, most)) if least < most => vec![format!("{} to {}", duration(least), duration(most))],
        _ => {
            let sides = [("least", least), ("most", most)].into_iter();
            sides.filter_map(|(side, time)| Some(format!("at {side} {}", duration(time?)))).collect()
        }
    }
}

pub struct Names<'m> {
    pub model: &'m Model,
    /// In lower case. A phrase that spells one of them needs quotes.
    taken: HashSet<String>,
}

impl<'m> Names<'m> {
    pub fn all(model: &'m Model) -> Self {
        Self { model, taken: model.things.iter().map(|thing| thing.name.to_lowercase()).collect() }
    }

    /// For one sentence that only people read.
    pub fn unchecked(model: &'m Model) -> Self {
        Self { model, taken: HashSet::default() }
    }

    fn is_taken(&self, name: &str) -> bool {
        self.taken.contains(&name.to_lowercase())
    }

    pub fn thing(&self, thing: ThingId) -> String {
        let name = &self.model.things[thing].name;
        let starts_well = name.starts_with(|c: char| c.is_alphabetic() && !c.is_lowercase());
        let is_plain = starts_well && !name.starts_with("Either") && is_plain(name, is_no_keyword);
        if is_plain { name.clone() } else { quoted(name) }
    }

    pub fn state(&self, end: End) -> Option<String> {
        self.model.state(end).map(|state| label(&state.name))
    }

    /// `[s] A`
    pub fn end(&self, end: End) -> String {
        let thing = self.thing(end.thing);
        let Some(state) = self.model.state(end) else { return thing };
        let phrase = format!("{} {thing}", label(&state.name));
        let is_ambiguous = state.name.contains(' ') || self.is_taken(&phrase);
        if is_ambiguous { format!("{} {thing}", quoted(&state.name)) } else { phrase }
    }

    pub fn counted(&self, thing: ThingId, count: Cardinality) -> String {
        let singular = self.thing(thing);
        let words = match (COUNTS.iter().find(|it| it.1 == count), count.least, count.most) {
            _ if count == Cardinality::ONE => return singular,
            (Some((words, _)), ..) => words.to_string(),
            (None, least, None) => format!("at least {least}"),
            (None, least, Some(most)) if least == most => least.to_string(),
            (None, least, Some(most)) => format!("{least} to {most}"),
        };
        let name = match count.most.unwrap_or(count.least) {
            1 => Some(singular),
            _ => self.plural(&singular),
        };
        let phrase = name.map(|name| format!("{words} {name}")).filter(|phrase| !self.is_taken(phrase));
        phrase.unwrap_or_else(|| format!("{words} {}", quoted(&self.model.things[thing].name)))
    }

    fn plural(&self, name: &str) -> Option<String> {
        let stem = name.strip_suffix(|c: char| c.is_ascii_alphanumeric())?;
        let plural = match &name[stem.len()..] {
            "y" if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
            _ if ["s", "x", "ch", "sh"].iter().any(|end| name.ends_with(end)) => format!("{name}es"),
            _ => format!("{name}s"),
        };
        let read = singulars(&plural).find(|it| it == name || self.is_taken(it))?;
        (read == name && !self.is_taken(&plural) && is_plain(&plural, is_no_keyword)).then_some(plural)
    }
}
