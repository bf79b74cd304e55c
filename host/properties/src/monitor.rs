//! One property's monitor: cuts the trace into the intervals of its scope, and sums up their findings.

use std::fmt;

use flatsat_bench::SettingError;
use flatsat_expr::{Condition, Source};
use flatsat_kernel::Time;
use serde::{Deserialize, Serialize};

use crate::Property;
use crate::parts::{Finding, Part, Truths};
use crate::property::{CONDITION_KEYS, Scope};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    pub holds: bool,
    /// Where it failed.
    pub at: Option<Time>,
    /// It holds only because its trigger or its scope never occurred.
    pub is_vacuous: bool,
    /// It holds, but a time bound reached past the end of its scope.
    pub is_cut_short: bool,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self { at: Some(at), .. } => write!(f, "VIOLATED at {at}"),
            Self { is_vacuous: true, .. } => {
                f.write_str("holds, but only because its trigger or scope never occurred")
            }
            Self { is_cut_short: true, .. } => f.write_str("holds, but a time bound was cut short"),
            _ => f.write_str("holds"),
        }
    }
}

/// A property's conditions, bound to fields of the type `F`.
pub(crate) struct Conditions<F> {
    all: [Option<Condition<F>>; 6],
    /// The one that must hold at every instant, which only a value can break.
    invariant: Option<usize>,
}

impl<F: Copy> Conditions<F> {
    pub fn new(
        property: &Property,
        mut parse: impl FnMut(&str) -> Result<Condition<F>, flatsat_expr::Error>,
    ) -> Result<Self, SettingError> {
        let mut all = [const { None }; 6];
        for ((condition, text), key) in all.iter_mut().zip(property.conditions()).zip(CONDITION_KEYS) {
            *condition = text.map(&mut parse).transpose().map_err(|error| SettingError::new(key, error))?;
        }
        let invariant = match property.pattern.name {
            "universality" | "until" | "weak_until" => Some(0),
            "response_invariance" => Some(1),
            _ => None,
        };
        Ok(Self { all, invariant })
    }

    pub fn iter(&self) -> impl Iterator<Item = &Condition<F>> {
        self.all.iter().flatten()
    }

    /// A condition that needs a value which the source lacks is false, unless it is the invariant.
    #[inline]
    pub fn evaluate<S: Source<F>>(&self, source: &mut S) -> Truths {
        let [p, q, r, opens, before, until] = std::array::from_fn(|index| {
            let condition = self.all[index].as_ref();
            condition.is_some_and(|it| it.holds(source).unwrap_or(self.invariant == Some(index)))
        });
        Truths { p, q, r, opens, closes: before || until }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Interval {
    opened: Time,
    part: Part,
    finding: Finding,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Monitor {
    scope: Scope,
    /// What each interval starts with.
    fresh: Part,
    open: Option<Interval>,
    /// The latest instant seen, and whether p held then.
    last: (Time, bool),
    /// Of the intervals that have ended.
    verdict: Verdict,
    is_decided: bool,
}

impl Monitor {
    pub fn new(property: &Property) -> Self {
        Self {
            scope: property.scope(),
            fresh: (property.pattern.part)(property.bounds()),
            open: None,
            last: (Time::ZERO, false),
            verdict: Verdict { holds: true, at: None, is_vacuous: true, is_cut_short: false },
            is_decided: false,
        }
    }

    /// The verdict, once nothing that follows can change it.
    #[inline]
    pub fn decided(&self) -> Option<Verdict> {
        self.is_decided.then_some(self.verdict)
    }

    /// Takes the final values of an instant. They hold until the next call. Not for a decided monitor.
    #[inline]
    pub fn see(&mut self, now: Time, truths: Truths) {
        let (then, p) = std::mem::replace(&mut self.last, (now, truths.p));
        match &mut self.open {
            Some(open) => open.update(|part, opened| part.stay(then - opened, now - opened, p)),
            None if matches!(self.scope, Scope::Whole | Scope::Before) || truths.opens && !truths.closes => {
                self.open = Some(Interval { opened: now, part: self.fresh, finding: Finding::Untested });
            }
            None => {}
        }
        let Some(open) = &mut self.open else { return };
        if truths.closes {
            self.close(now, false);
            self.is_decided |= self.scope == Scope::Before;
            return;
        }
        open.update(|part, opened| part.see(now - opened, truths));
        let decides = match open.finding {
            Finding::Met => !matches!(self.scope, Scope::Between | Scope::AfterUntil),
            Finding::Broken(_) => !self.needs_closing(),
            _ => false,
        };
        if decides {
            self.close(now, true);
            self.is_decided = true;
        }
    }

    /// When [`see`](Self::see) may next decide something though no condition has changed.
    #[inline]
    pub fn due(&self) -> Time {
        let (now, p) = self.last;
        match &self.open {
            Some(open) if !open.finding.is_final() => open.opened + open.part.due(now - open.opened, p),
            _ => Time::MAX,
        }
    }

    /// The verdict if the trace ends with the latest instant seen.
    #[inline]
    pub fn verdict(mut self) -> Verdict {
        if !self.needs_closing() {
            self.close(self.last.0, true);
        }
        self.verdict
    }

    /// Whether an interval counts only once the scope's closing condition has ended it.
    fn needs_closing(&self) -> bool {
        matches!(self.scope, Scope::Before | Scope::Between)
    }

    fn close(&mut self, now: Time, includes_end: bool) {
        let Some(mut interval) = self.open.take() else { return };
        interval.update(|part, opened| part.close(now - opened, includes_end));
        let is_empty = now == interval.opened && !includes_end;
        match interval.finding {
            Finding::Broken(at) => {
                self.verdict = Verdict { at: Some(interval.opened + at), ..Verdict::default() };
                self.is_decided = true;
            }
            finding if finding == Finding::Untested || is_empty => {}
            finding => {
                self.verdict.is_vacuous = false;
                self.verdict.is_cut_short |= finding == Finding::CutShort;
            }
        }
    }
}

impl Interval {
    #[inline]
    fn update(&mut self, step: impl FnOnce(&mut Part, Time) -> Option<Finding>) {
        if !self.finding.is_final() {
            self.finding = step(&mut self.part, self.opened).unwrap_or(self.finding);
        }
    }
}
