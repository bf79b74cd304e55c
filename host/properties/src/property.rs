//! A property as a file states it, checked but not yet bound to any fields.

use std::collections::HashSet;
use std::fmt;

use flatsat_bench::{SettingError, Shape, Span, deserialize};
use flatsat_kernel::Time;
use serde::{Deserialize, Serialize};
use toml::Table;

use crate::patterns::{PATTERNS, Pattern};

/// The keys that hold conditions: the pattern's three, and then the scope's.
pub(crate) const CONDITION_KEYS: [&str; 6] = ["p", "q", "r", "after", "before", "until"];
const MAX_NAME_LENGTH: usize = 128;

#[derive(Clone, Debug)]
pub struct Property {
    pub name: String,
    /// The probability with which a campaign requires it to hold.
    pub probability: Option<f64>,
    pub(crate) pattern: &'static Pattern,
    pub(crate) keys: Keys,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(crate) struct Keys {
    name: String,
    pattern: String,
    probability: Option<f64>,
    p: Option<String>,
    q: Option<String>,
    r: Option<String>,
    after: Option<String>,
    before: Option<String>,
    until: Option<String>,
    times: Option<u64>,
    within: Option<Span>,
    lasts: Option<Span>,
    from: Option<Span>,
    to: Option<Span>,
    at_least: Option<f64>,
}

/// The numbers that a pattern takes; zero where it takes none.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    pub times: u64,
    /// `within` or `lasts`.
    pub span: Time,
    pub from: Time,
    pub to: Time,
    pub at_least: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Scope {
    Whole,
    Before,
    After,
    Between,
    AfterUntil,
}

impl Property {
    /// Reads the tables of `[[properties]]`. The keys of errors start at the file's root.
    pub fn read_all(tables: &[Table]) -> Result<Vec<Self>, SettingError> {
        let mut names = HashSet::new();
        let mut read = |table| match Self::read(table)? {
            property if names.insert(property.name.clone()) => Ok(property),
            Self { name, .. } => {
                Err(SettingError::new("name", format!("another property is called {name:?}")))
            }
        };
        tables.iter().enumerate().map(|(index, table)| read(table).map_err(in_property(index))).collect()
    }

    /// The form of one table of `[[properties]]`.
    pub fn shape() -> Shape {
        Shape::of::<Keys>()
            .with(&["pattern"], Shape::Choice(PATTERNS.iter().map(|pattern| pattern.name).collect()))
    }

    fn read(table: &Table) -> Result<Self, SettingError> {
        let keys: Keys = deserialize(table.clone(), &[])?;
        let known = PATTERNS.iter().map(|pattern| pattern.name);
        let pattern = (PATTERNS.iter().find(|pattern| pattern.name == keys.pattern))
            .ok_or_else(|| SettingError::unknown("pattern", "pattern", &keys.pattern, known))?;
        let takes = || format!("{} takes {}", pattern.name, pattern.keys().collect::<Vec<_>>().join(", "));
        let is_foreign = |key: &&String| !pattern.takes(key) && PATTERNS.iter().any(|other| other.takes(key));
        if let Some(key) = table.keys().find(is_foreign) {
            return Err(SettingError::new(key, format!("this key has no meaning here: {}", takes())));
        }
        if let Some(key) = pattern.keys().find(|&key| !table.contains_key(key)) {
            return Err(SettingError::new("", format!("the key {key:?} is missing: {}", takes())));
        }
        keys.check()?;
        Ok(Self { name: keys.name.clone(), probability: keys.probability, pattern, keys })
    }

    /// The text under each of [`CONDITION_KEYS`].
    pub(crate) fn conditions(&self) -> [Option<&str>; 6] {
        let Keys { p, q, r, after, before, until, .. } = &self.keys;
        [p, q, r, after, before, until].map(Option::as_deref)
    }

    pub(crate) fn scope(&self) -> Scope {
        match (&self.keys.after, &self.keys.before, &self.keys.until) {
            (None, None, _) => Scope::Whole,
            (None, Some(_), _) => Scope::Before,
            (Some(_), None, None) => Scope::After,
            (Some(_), Some(_), _) => Scope::Between,
            (Some(_), None, Some(_)) => Scope::AfterUntil,
        }
    }

    pub(crate) fn bounds(&self) -> Bounds {
        let Keys { times, within, lasts, from, to, at_least, .. } = self.keys;
        let [span, from, to] = [within.or(lasts), from, to].map(|span| span.unwrap_or_default().0);
        Bounds { times: times.unwrap_or(0), span, from, to, at_least: at_least.unwrap_or(0.0) }
    }

    /// The key and value of a time bound that is longer than `duration`.
    pub fn bound_beyond(&self, duration: Time) -> Option<(&'static str, Time)> {
        let Keys { within, lasts, from, to, .. } = self.keys;
        let bounds = [("within", within), ("lasts", lasts), ("from", from), ("to", to)];
        bounds
            .into_iter()
            .find_map(|(key, span)| span.filter(|span| span.0 > duration).map(|span| (key, span.0)))
    }
}

/// Makes an error's key start at the file's root.
pub(crate) fn in_property(index: usize) -> impl Fn(SettingError) -> SettingError {
    move |error| error.within(&format!("properties.{index}"))
}

impl Keys {
    fn check(&self) -> Result<(), SettingError> {
        let refuse = |key, cause: &str| Err(SettingError::new(key, cause));
        if !(1..=MAX_NAME_LENGTH).contains(&self.name.len()) || self.name.contains(char::is_control) {
            return refuse("name", &format!("a name is one line of 1 to {MAX_NAME_LENGTH} bytes"));
        }
        for (key, share) in [("probability", self.probability), ("at_least", self.at_least)] {
            if share.is_some_and(|share| !(0.0..=1.0).contains(&share)) {
                return refuse(key, "write a number from 0 to 1, such as 0.9");
            }
        }
        match self {
            Self { from: Some(from), to: Some(to), .. } if to.0 <= from.0 => {
                refuse("to", "this must be later than `from`")
            }
            Self { until: Some(_), before: Some(_), .. } => {
                refuse("until", "a scope ends with `before` or with `until`, not both")
            }
            Self { until: Some(_), after: None, .. } => {
                refuse("until", "this needs `after`; write after = \"true\" to begin with the run")
            }
            _ => Ok(()),
        }
    }
}

/// One English sentence.
impl fmt::Display for Property {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [p, q, r, after, before, until] = self
            .conditions()
            .map(|text| format!("`{}`", text.unwrap_or_default().trim().replace(char::is_control, " ")));
        match self.scope() {
            Scope::Whole => write!(f, "In the whole run, "),
            Scope::Before => write!(f, "Before the first {before}, "),
            Scope::After => write!(f, "From the first {after}, "),
            Scope::Between => write!(f, "From each {after} to the next {before}, "),
            Scope::AfterUntil => write!(f, "From each {after} to the next {until} or the end, "),
        }?;
        let Bounds { times, span, from, to, at_least } = self.bounds();
        for (index, piece) in self.pattern.sentence.split(['{', '}']).enumerate() {
            match piece {
                words if index % 2 == 0 => f.write_str(words),
                "p" => f.write_str(&p),
                "q" => f.write_str(&q),
                "r" => f.write_str(&r),
                "times" => write!(f, "{times}"),
                "from" => write!(f, "{from}"),
                "to" => write!(f, "{to}"),
                "at_least" => write!(f, "{}%", (at_least * 1e12).round() / 1e10),
                _ => write!(f, "{span}"),
            }?;
        }
        f.write_str(".")
    }
}
