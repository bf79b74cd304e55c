//! The sentence forms, and which of them a sentence has.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::text::{Words, excerpt};
use crate::model::LinkKind::{self, *};
use crate::model::{Nature, RelationKind};

/// A bit for each keyword.
pub type Keywords = u128;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    ModelName,
    ModelAuthor,
    ModelDate,
    Description,
    ValueType,
    InitialValue,
    FinalState,
    States,
    /// Essence, a state, a state's role or a general thing, as the predicate decides.
    Is,
    StateRole,
    StateLasts,
    Lasts,
    LastsAtLeast,
    LastsAtMost,
    Changes,
    /// The process comes first.
    Acts(LinkKind),
    Handles,
    Handle,
    InvokesItself,
    OccursIf,
    ConsumesIf,
    Initiates(LinkKind),
    Triggers,
    TimesOut,
    StateTimesOut,
    Exceeds,
    Structure(Structure),
    KindOf,
    InstanceOf,
    InstancesOf,
    Are,
    Relates,
    Tagged,
    Zooms,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Structure {
    Parts,
    Features,
    Specials,
    Instances,
}

impl Structure {
    pub fn kind(self) -> RelationKind {
        match self {
            Self::Parts => RelationKind::Aggregation,
            Self::Features => RelationKind::Exhibition,
            Self::Specials => RelationKind::Generalization,
            Self::Instances => RelationKind::Instantiation,
        }
    }
}

/// A single letter is a slot, and `X` one that says nothing new. The first form that fits wins.
const FORMS: &[(&str, Form)] = &[
    ("The model is called N", Form::ModelName),
    ("The model is by N", Form::ModelAuthor),
    ("The model is dated N", Form::ModelDate),
    ("P consumes A", Form::Acts(Consumption)),
    ("P yields A", Form::Acts(Result)),
    ("P affects A", Form::Acts(Effect)),
    ("P requires A", Form::Acts(Instrument)),
    ("P invokes itself", Form::InvokesItself),
    ("P invokes Q", Form::Acts(Invocation)),
    ("P changes A", Form::Changes),
    ("A handles P", Form::Handles),
    ("A handle P", Form::Handle),
    ("Q occurs if duration of P exceeds T", Form::Exceeds),
    ("P occurs if C , in which case X is consumed , otherwise X is skipped", Form::ConsumesIf),
    ("P occurs if C , in which case X is consumed , else X is skipped", Form::ConsumesIf),
    ("P occurs if C , otherwise X is skipped", Form::OccursIf),
    ("P occurs if C , else X is skipped", Form::OccursIf),
    ("P occurs if C", Form::OccursIf),
    ("A initiates P , which requires B", Form::Initiates(InstrumentEvent)),
    ("A initiates P , which consumes B", Form::Initiates(ConsumptionEvent)),
    ("A initiates P", Form::Triggers),
    ("P triggers Q when it lasts more than T", Form::TimesOut),
    ("P triggers Q when it lasts too long", Form::TimesOut),
    ("A triggers P when s lasts more than T", Form::StateTimesOut),
    ("A triggers P when s lasts too long", Form::StateTimesOut),
    ("A triggers P when it enters s", Form::Triggers),
    ("A triggers P when its state changes", Form::Triggers),
    ("A triggers P", Form::Triggers),
    ("A can be s", Form::States),
    ("State s of A is R", Form::StateRole),
    ("State s of A lasts T", Form::StateLasts),
    ("P lasts T", Form::Lasts),
    ("Minimal duration of P is T", Form::LastsAtLeast),
    ("Maximal duration of P is T", Form::LastsAtMost),
    ("A consists of B", Form::Structure(Structure::Parts)),
    ("A exhibits B", Form::Structure(Structure::Features)),
    ("A specializes into B", Form::Structure(Structure::Specials)),
    ("A instantiates into B", Form::Structure(Structure::Instances)),
    ("A relates to B as t and back as u", Form::Relates),
    ("A relates to B as t", Form::Relates),
    ("A relates to B", Form::Relates),
    ("P zooms into Q", Form::Zooms),
    ("P from X zooms in X into Q", Form::Zooms),
    ("A is described as N", Form::Description),
    ("A is of type N", Form::ValueType),
    ("A is initially N", Form::InitialValue),
    ("A is finally s", Form::FinalState),
    ("B is an instance of A", Form::InstanceOf),
    ("B is a kind of A", Form::KindOf),
    ("B is instance of A", Form::InstanceOf),
    ("B are instances of A", Form::InstancesOf),
    ("B are A", Form::Are),
    ("A is s", Form::Is),
];

/// They stand in no name without quotes.
const VERBS: &str = "is are can consumes yields affects requires invokes changes handles occurs initiates \
    triggers lasts consists exhibits specializes instantiates relates zooms exists when";
/// Those that no form holds.
const OTHER_KEYWORDS: &str = "; a or either exactly at least most one optional many well parallel that sequence \
    default initial final physical informatical environmental systemic object process existent related path \
    Following Reacting nothing occur";

enum Part {
    Slot { is_kept: bool },
    Keywords(Vec<u8>),
}

struct Pattern {
    parts: Vec<Part>,
    needs: Keywords,
    form: Form,
}

struct Grammar {
    keywords: HashMap<&'static str, u8>,
    verbs: Keywords,
    patterns: Vec<Pattern>,
}

fn is_slot(word: &str) -> bool {
    word.len() == 1 && word != "," && word != "a"
}

static GRAMMAR: LazyLock<Grammar> = LazyLock::new(|| {
    let mut keywords = HashMap::default();
    let mut number = |word| {
        let next = keywords.len() as u8;
        *keywords.entry(word).or_insert(next)
    };
    let verbs = VERBS.split_whitespace().fold(0, |verbs, verb| verbs | 1 << number(verb));
    OTHER_KEYWORDS.split_whitespace().for_each(|word| _ = number(word));
    let mut patterns = Vec::new();
    for &(text, form) in FORMS {
        let (mut parts, mut needs) = (Vec::new(), 0);
        for word in text.split(' ') {
            if is_slot(word) {
                parts.push(Part::Slot { is_kept: word != "X" });
                continue;
            }
            needs |= 1 << number(word);
            match parts.last_mut() {
                Some(Part::Keywords(run)) => run.push(number(word)),
                _ => parts.push(Part::Keywords(vec![number(word)])),
            }
        }
        patterns.push(Pattern { parts, needs, form });
    }
    assert!(keywords.len() <= Keywords::BITS as usize);
    Grammar { keywords, verbs, patterns }
});

pub fn keyword(word: &str) -> Option<u8> {
    GRAMMAR.keywords.get(word).copied()
}

fn keywords(words: Words) -> Keywords {
    words.iter().fold(0, |all, word| all | word.bit())
}

pub fn has_verb(words: Words) -> bool {
    keywords(words) & GRAMMAR.verbs != 0
}

/// Those that a form lacks are empty.
pub type Slots<'w> = [Words<'w>; 4];

impl Pattern {
    /// A slot ends where the keywords after it first stand.
    fn fill<'w>(&self, mut rest: Words<'w>) -> Option<Slots<'w>> {
        let fits =
            |words: Words, run: &[u8]| words.iter().zip(run).all(|(word, &it)| word.keyword == Some(it));
        let (mut slots, mut filled): (Slots, _) = ([&[]; 4], 0);
        for (place, part) in self.parts.iter().enumerate() {
            match part {
                Part::Keywords(run) => {
                    rest = rest.split_at_checked(run.len()).filter(|it| fits(it.0, run))?.1
                }
                Part::Slot { is_kept } => {
                    let length = match self.parts.get(place + 1) {
                        Some(Part::Keywords(run)) => rest.windows(run.len()).position(|it| fits(it, run))?,
                        _ => rest.len(),
                    };
                    let slot;
                    (slot, rest) = rest.split_at(length);
                    let is_condition = filled == 1 && matches!(self.form, Form::OccursIf | Form::ConsumesIf);
                    if slot.is_empty() || has_verb(slot) && !is_condition {
                        return None;
                    }
                    if *is_kept {
                        slots[filled] = slot;
                        filled += 1;
                    }
                }
            }
        }
        rest.is_empty().then_some(slots)
    }
}

pub fn recognise<'w>(words: Words<'w>) -> std::result::Result<(Form, Slots<'w>), String> {
    let present = keywords(words);
    let mut possible = GRAMMAR.patterns.iter().filter(|pattern| pattern.needs & !present == 0);
    possible
        .find_map(|pattern| Some((pattern.form, pattern.fill(words)?)))
        .or_else(|| Some((Form::Tagged, tagged(words)?)))
        .ok_or_else(|| not_understood(words))
}

/// `A tag B`: lower-case words between two names. A slip in a verb must not pass for a tag.
pub fn tagged<'w>(words: Words<'w>) -> Option<Slots<'w>> {
    let start = words.iter().position(|word| word.is_lower()).filter(|&start| start > 0)?;
    let end = start + words[start..].iter().position(|word| !word.is_lower())?;
    let (tag, verb) = (&words[start..end], &words[start]);
    // `is part of` is a tag, but `is initial` or `is a` never.
    let is_passive = verb.is("is") && tag.len() > 2 && tag[1].keyword.is_none() && !has_verb(&tag[1..]);
    let is_tag = is_passive || verb.keyword.is_none() && !has_verb(tag) && !resembles_verb(&verb.text);
    let is_plain = !has_verb(&words[end..]) && !words[..=end].iter().any(|word| word.is(",") || word.is(";"));
    (is_tag && is_plain).then_some([&words[..start], tag, &words[end..], &[]])
}

/// The form that an unknown verb between a process and an object likeliest stands for.
pub fn nearest_link(verb: &str, subject: Nature) -> &'static str {
    match verb {
        _ if subject == Nature::Object => "A handles P",
        "produces" | "creates" | "generates" | "makes" | "outputs" => "P yields A",
        "takes" => "P lasts T",
        "destroys" | "uses up" => "P consumes A",
        "modifies" | "updates" => "P affects A",
        _ => "P requires A",
    }
}

pub fn resembles_verb(word: &str) -> bool {
    VERBS.split_whitespace().any(|verb| resembles(word, verb))
}

fn resembles(word: &str, keyword: &str) -> bool {
    let is_close = keyword.len() > 4 && word.len().abs_diff(keyword.len()) <= 1;
    word.eq_ignore_ascii_case(keyword) || is_close && strsim::osa_distance(word, keyword) <= 1
}

pub fn not_understood(words: Words) -> String {
    let start = &words[..words.len().min(60)];
    let likeness = |keyword: &str| {
        let likenesses = start.iter().filter(|word| word.text.len() < 30).map(|word| match &*word.text {
            word if resembles(word, keyword) => 1.0,
            word => strsim::normalized_damerau_levenshtein(word, keyword),
        });
        (likenesses.fold(0.0, f64::max) - 0.6) * keyword.len() as f64
    };
    let score = |form: &str| form.split(' ').filter(|word| !is_slot(word)).map(likeness).sum::<f64>();
    let scored = FORMS.iter().map(|&(form, _)| (score(form), form));
    let nearest = match scored.max_by(|a, b| a.0.total_cmp(&b.0)).map_or("", |best| best.1) {
        "P changes A" => "P changes A from s to t".into(),
        "A can be s" => "A can be s or t".into(),
        "P occurs if C" => "P occurs if A is s".into(),
        form => form.replace(" ,", ",").replace(" C,", " A exists,"),
    };
    format!("`{}` is not understood; the nearest form is `{nearest}.`", excerpt(words))
}
