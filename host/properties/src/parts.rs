//! The few state machines of which all patterns are made. Each watches one interval of a scope.
//!
//! Times here count from the interval's opening. A part is shown the conditions at an instant, and is
//! then told for how long they stayed so. Being shown the same values again changes nothing.

use flatsat_kernel::Time;
use serde::{Deserialize, Serialize};

const TICK: Time = Time::from_nanos(1);
/// Shares are whole numbers of this many parts, so that 0.3 of 10 s is exactly 3 s.
const WHOLE: u128 = 1_000_000_000_000;

/// Which of a property's conditions hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Truths {
    pub p: bool,
    pub q: bool,
    pub r: bool,
    pub opens: bool,
    pub closes: bool,
}

/// What is known of an interval.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Finding {
    /// The trigger has not occurred.
    Untested,
    /// Nothing is wrong so far.
    Sound,
    /// It ended with a time bound still running.
    CutShort,
    /// It holds, whatever follows.
    Met,
    Broken(Time),
}

use Finding::{Broken, CutShort, Met, Sound};

impl Finding {
    pub fn is_final(self) -> bool {
        matches!(self, Met | Broken(_))
    }
}

/// What raises a demand, and what answers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Demand {
    /// The opening demands p.
    Once,
    /// p demands q.
    Each,
    /// p demands q before any r.
    Constrained,
    /// p demands q and then r.
    ByChain,
    /// p and then q demand r.
    ToChain,
}

/// The patterns that depend only on what came first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Chain {
    Precedence,
    PrecedenceOf,
    PrecedenceBy,
    Invariance,
    Until,
    WeakUntil,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Part {
    /// Allows `left` more stretches of p.
    Count {
        left: u64,
        is_inside: bool,
    },
    /// Requires p from a time on.
    Settle {
        from: Time,
    },
    /// `since` is the time of the oldest demand that is still open.
    Answer {
        demand: Demand,
        within: Option<Time>,
        since: Option<Time>,
        is_halfway: bool,
    },
    Order {
        chain: Chain,
        is_halfway: bool,
    },
    Shortest {
        lasts: Time,
        since: Option<Time>,
    },
    /// Limits the stretches in which p is `of`.
    Longest {
        of: bool,
        lasts: Time,
        since: Option<Time>,
    },
    /// In a window, p must yet hold for `needed`, and may yet be false for `spare`.
    Window {
        from: Time,
        to: Time,
        needed: Time,
        spare: Time,
    },
    /// Adds up how long p holds from a time on.
    Tail {
        from: Time,
        share: u64,
        held: Time,
    },
}

fn parts_of_whole(share: f64) -> u64 {
    (share * WHOLE as f64).round() as u64
}

impl Part {
    pub fn count(left: u64) -> Self {
        Self::Count { left, is_inside: false }
    }

    pub fn answer(demand: Demand, within: Option<Time>) -> Self {
        let since = (demand == Demand::Once).then_some(Time::ZERO);
        Self::Answer { demand, within, since, is_halfway: false }
    }

    pub fn order(chain: Chain) -> Self {
        Self::Order { chain, is_halfway: false }
    }

    pub fn window(from: Time, to: Time, share: f64) -> Self {
        let parts = u128::from((to - from).as_nanos()) * u128::from(parts_of_whole(share));
        let needed = Time::from_nanos(parts.div_ceil(WHOLE) as u64);
        Self::Window { from, to, needed, spare: to - from - needed }
    }

    pub fn tail(from: Time, share: f64) -> Self {
        Self::Tail { from, share: parts_of_whole(share), held: Time::ZERO }
    }

    /// Takes the values at the instant `now`. `None` leaves the finding as it was.
    #[inline]
    pub fn see(&mut self, now: Time, truths: Truths) -> Option<Finding> {
        let Truths { p, q, r, .. } = truths;
        let require = |is_right| Some(if is_right { Sound } else { Broken(now) });
        match self {
            Self::Count { left, is_inside } => {
                let begins = !std::mem::replace(is_inside, p) && p;
                let is_allowed = !begins || *left > 0;
                *left = left.saturating_sub(begins.into());
                require(is_allowed)
            }
            Self::Settle { from } => require(p || now < *from),
            Self::Answer { demand, within, since, is_halfway } => {
                let (raised, answered) = demand.raised_and_answered(truths, is_halfway);
                *since = since.or(raised.then_some(now)).filter(|_| !answered);
                let is_late = since.zip(*within).is_some_and(|(since, within)| now >= since + within);
                match demand {
                    Demand::Once if answered => Some(Met),
                    Demand::Constrained if since.is_some() && r => Some(Broken(now)),
                    _ if raised || is_late => require(!is_late),
                    _ => None,
                }
            }
            Self::Order { chain, is_halfway } => {
                *is_halfway |= if *chain == Chain::PrecedenceOf { q && !p } else { p };
                match chain {
                    Chain::Precedence if p => Some(Met),
                    Chain::Precedence => q.then_some(Broken(now)),
                    Chain::PrecedenceOf if *is_halfway => r.then_some(Broken(now)),
                    Chain::PrecedenceOf => p.then_some(Met),
                    Chain::PrecedenceBy if *is_halfway && q => Some(Met),
                    Chain::PrecedenceBy => r.then_some(Broken(now)),
                    Chain::Invariance => require(q).filter(|_| *is_halfway),
                    Chain::Until | Chain::WeakUntil if q => Some(Met),
                    Chain::Until | Chain::WeakUntil => require(p),
                }
            }
            Self::Shortest { since, .. } if p => {
                since.get_or_insert(now);
                Some(Sound)
            }
            Self::Shortest { lasts, since } => require(now - since.take()? >= *lasts),
            Self::Longest { of, since, .. } => {
                *since = (p == *of).then(|| since.unwrap_or(now));
                (p || !*of).then_some(Sound)
            }
            Self::Window { needed: Time::ZERO, .. } | Self::Tail { share: 0, .. } => Some(Met),
            Self::Window { .. } | Self::Tail { .. } => Some(Sound),
        }
    }

    /// Takes it that p stayed as it was from `start` up to, but not at, `end`.
    #[inline]
    pub fn stay(&mut self, start: Time, end: Time, p: bool) -> Option<Finding> {
        let broken_if_passed = |limit: Time| (limit < end).then_some(Broken(limit));
        match self {
            Self::Settle { from } if !p => broken_if_passed(*from),
            Self::Answer { within: Some(limit), since: Some(since), .. }
            | Self::Longest { lasts: limit, since: Some(since), .. } => broken_if_passed(*since + *limit),
            Self::Window { from, to, needed, spare } => {
                let start = start.max(*from);
                let length = end.min(*to) - start;
                if p {
                    *needed = *needed - length;
                    return (*needed == Time::ZERO).then_some(Met);
                }
                let finding = (length > *spare).then_some(Broken(start + *spare));
                *spare = *spare - length;
                finding
            }
            Self::Tail { from, held, .. } if p => {
                *held += end - start.max(*from);
                None
            }
            _ => None,
        }
    }

    /// What the end of the interval means for a finding that is not final.
    pub fn close(&self, end: Time, includes_end: bool) -> Option<Finding> {
        match *self {
            Self::Settle { from } => (from > end || from == end && !includes_end).then_some(CutShort),
            Self::Answer { within: None, since: Some(_), .. } | Self::Order { chain: Chain::Until, .. } => {
                Some(Broken(end))
            }
            Self::Answer { since: Some(_), .. } | Self::Window { .. } => Some(CutShort),
            Self::Shortest { lasts, since } | Self::Longest { lasts, since, .. } => {
                (since? + lasts > end).then_some(CutShort)
            }
            Self::Tail { from, .. } if from >= end => Some(CutShort),
            Self::Tail { from, share, held } => {
                let [held, length] = [held, end - from].map(|time| u128::from(time.as_nanos()));
                (held * WHOLE < length * u128::from(share)).then_some(Broken(end))
            }
            _ => None,
        }
    }

    /// The next instant at which the finding may change though no condition does.
    pub fn due(&self, now: Time, p: bool) -> Time {
        match *self {
            Self::Settle { from } if from > now => from,
            Self::Answer { within: Some(within), since: Some(since), .. } => since + within,
            Self::Longest { lasts, since: Some(since), .. } => since + lasts + TICK,
            Self::Window { from, needed, spare, .. } => now.max(from) + if p { needed } else { spare + TICK },
            // So that a bench with no event left is still judged by its last values.
            Self::Tail { from, .. } if from >= now => from + TICK,
            _ => Time::MAX,
        }
    }
}

impl Demand {
    /// `is_halfway` remembers the first link of a chain.
    #[inline]
    fn raised_and_answered(self, Truths { p, q, r, .. }: Truths, is_halfway: &mut bool) -> (bool, bool) {
        match self {
            Self::Once => (true, p),
            Self::Each | Self::Constrained => (p, q),
            Self::ByChain => {
                *is_halfway = q || *is_halfway && !p;
                (p, *is_halfway && r)
            }
            Self::ToChain => {
                *is_halfway |= p;
                (*is_halfway && q, r)
            }
        }
    }
}
