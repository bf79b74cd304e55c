//! The parts of a sentence: lists, counts and durations.

use flatsat_kernel::Time;
use jiff::{Span, SpanRelativeTo};

use super::text::{Token, Words, excerpt, join};
use crate::model::{Bounds, Cardinality};

fn spells(words: Words, phrase: &str) -> bool {
    let same = |(word, it): (&Token, &str)| !word.is_quoted && word.text == it;
    words.iter().zip(phrase.split(' ')).all(same)
}

pub fn after<'w>(words: Words<'w>, phrase: &str) -> Option<Words<'w>> {
    words.first().filter(|first| phrase.starts_with(&*first.text))?;
    let (start, rest) = words.split_at_checked(phrase.split(' ').count())?;
    spells(start, phrase).then_some(rest)
}

pub fn before<'w>(words: Words<'w>, phrase: &str) -> Option<Words<'w>> {
    let (rest, end) = words.split_at(words.len().checked_sub(phrase.split(' ').count())?);
    spells(end, phrase).then(|| without_comma(rest))
}

fn without_comma(words: Words) -> Words {
    words.split_last().filter(|(last, _)| last.is(",")).map_or(words, |(_, rest)| rest)
}

/// What stands on either side of the phrase.
pub fn around<'w>(words: Words<'w>, phrase: &str) -> Option<(Words<'w>, Words<'w>)> {
    (0..words.len()).find_map(|at| Some((without_comma(&words[..at]), after(&words[at..], phrase)?)))
}

pub struct List<'w> {
    /// Each with whether `and` or `or` leads it.
    pub items: Vec<(Words<'w>, bool)>,
    /// For alternatives, whether they exclude each other.
    pub choice: Option<bool>,
}

/// How many words of a list are tried as one name with `and` or a comma in it.
const LONGEST_COMPOUND: usize = 12;

pub fn list<'w>(words: Words<'w>, is_name: impl Fn(Words) -> bool) -> Result<List<'w>, String> {
    let first = |phrases: &[&str]| phrases.iter().find_map(|phrase| after(words, phrase));
    let (mut rest, mut choice) = match first(&["either", "Either", "exactly one of", "Exactly one of"]) {
        Some(rest) => (rest, Some(true)),
        None => {
            first(&["at least one of", "At least one of"]).map_or((words, None), |rest| (rest, Some(false)))
        }
    };
    let is_joint = |word: &Token| word.is(",") || word.is("and") || word.is("or");
    let (mut items, mut has_and, mut has_or, mut is_led) = (Vec::new(), false, false, false);
    loop {
        let short = rest.iter().position(is_joint).unwrap_or(rest.len());
        let mut longer = (short + 1..=rest.len().min(LONGEST_COMPOUND)).rev();
        let end =
            longer.find(|&end| rest.get(end).is_none_or(is_joint) && is_name(&rest[..end])).unwrap_or(short);
        if end == 0 {
            return Err(format!("a name is missing in `{}`", excerpt(words)));
        }
        items.push((&rest[..end], is_led));
        if end == rest.len() {
            break;
        }
        rest = after(&rest[end..], ",").unwrap_or(&rest[end..]);
        let (and, or) = (after(rest, "and"), after(rest, "or"));
        (has_and, has_or, is_led) = (has_and || and.is_some(), has_or || or.is_some(), and.or(or).is_some());
        rest = and.or(or).unwrap_or(rest);
    }
    if has_and && has_or {
        return Err(format!(
            "`{}` mixes `and` with `or`; write two sentences, or quote the name",
            excerpt(words)
        ));
    }
    if has_or {
        choice.get_or_insert(false);
    }
    Ok(List { items, choice })
}

pub const COUNTS: [(&str, Cardinality); 4] = [
    ("an optional", Cardinality { least: 0, most: Some(1) }),
    ("many", Cardinality { least: 0, most: None }),
    ("optional", Cardinality { least: 0, most: None }),
    ("at least one", Cardinality { least: 1, most: None }),
];

/// The count that leads a name, and the name.
pub fn counted(words: Words) -> (Cardinality, Words) {
    fn number(words: Words) -> Option<(u32, Words)> {
        let (first, rest) = words.split_first().filter(|(first, _)| !first.is_quoted)?;
        Some((first.text.parse().ok()?, rest))
    }
    let named = || COUNTS.iter().find_map(|&(phrase, count)| Some((count, after(words, phrase)?)));
    let open =
        || number(after(words, "at least")?).map(|(least, rest)| (Cardinality { least, most: None }, rest));
    let closed = || {
        let (least, rest) = number(words)?;
        let (most, rest) = after(rest, "to").and_then(number).unwrap_or((least, rest));
        Some((Cardinality { least, most: Some(most) }, rest))
    };
    named().or_else(open).or_else(closed).filter(|it| !it.1.is_empty()).unwrap_or((Cardinality::ONE, words))
}

/// Nothing for `infinity`.
pub fn duration(words: Words) -> Result<Option<Time>, String> {
    let text = join(words).replace(", and ", " ").replace(" and ", " ");
    if text.as_bytes().windows(2).any(|pair| pair[0] == b',' && pair[1].is_ascii_digit()) {
        return Err(format!(
            "the comma in `{}` is ambiguous; write a number as `1500` or `1.5`",
            excerpt(words)
        ));
    }
    if text == "0" {
        return Ok(Some(Time::ZERO));
    }
    if text == "infinity" {
        return Ok(None);
    }
    let nanos = || {
        let span = text.parse::<Span>().ok()?;
        let days = i32::from(span.get_years()) * 365 + span.get_months() * 30 + span.get_days();
        let span = span.years(0).months(0).try_days(days).ok()?;
        let length = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
        u64::try_from(length.as_nanos()).ok()
    };
    let fault = || {
        format!(
            "`{}` is not a duration, such as `90 seconds` or `2 days 4 hours`, of up to 584 years",
            excerpt(words)
        )
    };
    nanos().map(|nanos| Some(Time::from_nanos(nanos))).ok_or_else(fault)
}

pub fn bounds(words: Words) -> Result<Bounds, String> {
    let finite = |words| duration(words)?.ok_or("the shortest duration cannot be infinity".to_string());
    if let Some(least) = after(words, "at least") {
        return Ok(Bounds { least: finite(least)?, most: None });
    }
    if let Some(most) = after(words, "at most") {
        return Ok(Bounds { least: Time::ZERO, most: duration(most)? });
    }
    let (least, most) = around(words, "to").unwrap_or((words, words));
    // In `2 to 5 minutes` the unit is shared.
    let shared;
    let least = match (least, most) {
        ([number], [_, unit, ..]) if number.text.parse::<f64>().is_ok() => {
            shared = [number.clone(), unit.clone()];
            &shared
        }
        _ => least,
    };
    let bounds = Bounds { least: finite(least)?, most: duration(most)? };
    if bounds.most.is_some_and(|most| most < bounds.least) {
        return Err(format!("in `{}` the shortest duration is more than the longest", excerpt(words)));
    }
    Ok(bounds)
}

/// Adds what one sentence says to what others have said.
pub fn narrow(known: &mut Bounds, new: Bounds) -> Result<(), String> {
    let least = |bounds: Bounds| Some(bounds.least).filter(|&least| least != Time::ZERO);
    for (which, old, new) in [("shortest", least(*known), least(new)), ("longest", known.most, new.most)] {
        if let Some((old, new)) = old.zip(new).filter(|(old, new)| old != new) {
            return Err(format!("the {which} duration is {new} here, but {old} in another sentence"));
        }
    }
    *known = Bounds { least: known.least.max(new.least), most: known.most.or(new.most) };
    Ok(())
}

/// What a plural name may be in the singular, the likeliest first.
pub fn singulars(name: &str) -> impl Iterator<Item = String> {
    let hisses = |stem: &&str| ["ss", "x", "ch", "sh", "us"].iter().any(|end| stem.ends_with(end));
    let stems = [
        name.strip_suffix("ies").map(|stem| format!("{stem}y")),
        name.strip_suffix("es").filter(hisses).map(String::from),
        name.strip_suffix('s').filter(|stem| !stem.ends_with('s')).map(String::from),
        name.strip_suffix("es").map(String::from),
    ];
    stems.into_iter().flatten().filter(|stem| !stem.is_empty() && !stem.ends_with(' '))
}
