//! The catalogue: each pattern's name, its meaning, and the part that watches it.

use crate::parts::{Chain, Demand, Part};
use crate::property::Bounds;

#[derive(Debug)]
pub(crate) struct Pattern {
    pub name: &'static str,
    /// Names each of the pattern's keys, in braces.
    pub sentence: &'static str,
    pub part: fn(Bounds) -> Part,
}

impl Pattern {
    pub fn keys(&self) -> impl Iterator<Item = &'static str> {
        const ALL: [&str; 9] = ["p", "q", "r", "times", "within", "lasts", "from", "to", "at_least"];
        ALL.into_iter().filter(|key| self.takes(key))
    }

    pub fn takes(&self, key: &str) -> bool {
        self.sentence.split(['{', '}']).skip(1).step_by(2).any(|named| named == key)
    }
}

const fn pattern(name: &'static str, sentence: &'static str, part: fn(Bounds) -> Part) -> Pattern {
    Pattern { name, sentence, part }
}

pub(crate) static PATTERNS: [Pattern; 22] = [
    pattern("absence", "{p} never holds", |_| Part::count(0)),
    pattern("universality", "{p} always holds", |b| Part::Settle { from: b.span }),
    pattern("existence", "{p} holds at some time", |_| Part::answer(Demand::Once, None)),
    pattern("bounded_existence", "the number of stretches of {p} is at most {times}", |b| {
        Part::count(b.times)
    }),
    pattern("deadline", "{p} holds within {within} of the start", |b| {
        Part::answer(Demand::Once, Some(b.span))
    }),
    pattern(
        "transient_share",
        "{p} holds for at least {at_least} of the time from {from} to {to} after the start",
        |b| Part::window(b.from, b.to, b.at_least),
    ),
    pattern(
        "steady_share",
        "{p} holds for at least {at_least} of the time from {from} after the start",
        |b| Part::tail(b.from, b.at_least),
    ),
    pattern("min_duration", "each stretch of {p} lasts at least {lasts}", |b| Part::Shortest {
        lasts: b.span,
        since: None,
    }),
    pattern("max_duration", "no stretch of {p} lasts longer than {lasts}", |b| Part::Longest {
        of: true,
        lasts: b.span,
        since: None,
    }),
    pattern("recurrence", "{p} is never false for longer than {within}", |b| Part::Longest {
        of: false,
        lasts: b.span,
        since: None,
    }),
    pattern("stabilization", "{p} always holds from {within} after the start", |b| Part::Settle {
        from: b.span,
    }),
    pattern("precedence", "{q} does not hold until {p} has held", |_| Part::order(Chain::Precedence)),
    pattern("precedence_of_chain", "whenever {q} holds and {r} holds later, {p} has held first", |_| {
        Part::order(Chain::PrecedenceOf)
    }),
    pattern("precedence_by_chain", "{r} does not hold until {p} has held and, later, {q}", |_| {
        Part::order(Chain::PrecedenceBy)
    }),
    pattern("response", "whenever {p} holds, {q} holds later", |_| Part::answer(Demand::Each, None)),
    pattern("response_by_chain", "whenever {p} holds, {q} holds later and {r} later still", |_| {
        Part::answer(Demand::ByChain, None)
    }),
    pattern("response_to_chain", "whenever {p} holds and {q} holds later, {r} holds later still", |_| {
        Part::answer(Demand::ToChain, None)
    }),
    pattern("bounded_response", "whenever {p} holds, {q} holds at most {within} later", |b| {
        Part::answer(Demand::Each, Some(b.span))
    }),
    pattern("response_invariance", "once {p} has held, {q} always holds", |_| Part::order(Chain::Invariance)),
    pattern("constrained_response", "whenever {p} holds, {q} holds later, and {r} not before it", |_| {
        Part::answer(Demand::Constrained, None)
    }),
    pattern("until", "{q} holds at some time, and {p} always before", |_| Part::order(Chain::Until)),
    pattern("weak_until", "{p} holds until {q} does, or always", |_| Part::order(Chain::WeakUntil)),
];
