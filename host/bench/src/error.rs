//! What is wrong with a bench, and where.

use std::fmt::Display;
use std::ops::RangeInclusive;

use flatsat_kernel::hint;
use serde_path_to_error::Segment;

/// A refusal of the bench, ready to show: `bench.toml:7: models.tick.perod: unknown key ...`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct BenchError {
    pub place: String,
    pub cause: String,
}

impl BenchError {
    pub(crate) fn new(place: impl Display, cause: impl Display) -> Self {
        Self { place: place.to_string(), cause: cause.to_string() }
    }
}

/// A refusal of one key. The plan adds the file and the line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{key}{}{cause}", if key.is_empty() { "" } else { ": " })]
pub struct SettingError {
    pub(crate) key: String,
    pub(crate) cause: String,
    pub(crate) is_absolute: bool,
}

impl SettingError {
    /// `key` is dotted, and relative to the table being read: `messages.3.words`. It may be empty.
    pub fn new(key: impl Display, cause: impl Display) -> Self {
        Self { key: key.to_string(), cause: cause.to_string(), is_absolute: false }
    }

    /// Blames a key in a model's table, rather than one in the table being read.
    pub fn in_model(model: &str, key: &str, cause: impl Display) -> Self {
        Self::new(key, cause).within(&format!("models.{model}")).absolute()
    }

    /// `unknown WHAT "name"; the nearest is "other"`.
    pub fn unknown<'a>(
        key: impl Display,
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        Self::new(key, format!("unknown {what} {name:?}{}", hint(name, known)))
    }

    /// Puts `table` before the key.
    pub fn within(mut self, table: &str) -> Self {
        if !self.is_absolute {
            self.key = [table, &self.key].join(".").trim_matches('.').into();
        }
        self
    }

    fn absolute(self) -> Self {
        Self { is_absolute: true, ..self }
    }

    /// `also_known` are keys of the outermost table that were read before serde saw it.
    pub(crate) fn from_serde(
        error: serde_path_to_error::Error<toml::de::Error>,
        also_known: &[&str],
    ) -> Self {
        let part = |segment: &Segment| match segment {
            Segment::Seq { index } => Some(index.to_string()),
            Segment::Map { key } => Some(key.clone()),
            Segment::Enum { .. } | Segment::Unknown => None,
        };
        let key = error.path().iter().filter_map(part).collect::<Vec<_>>().join(".");
        let message = error.inner().message().trim();
        // serde quotes the offending name first, and then the ones that it knows.
        let mut quoted = message.split('`').skip(1).step_by(2);
        match (message.split(" `").next(), quoted.next()) {
            (Some("unknown field"), Some(name)) => {
                let outermost = also_known.iter().copied().filter(|_| key == name);
                Self::unknown(&key, "key", name, quoted.chain(outermost))
            }
            (Some("missing field"), Some(name)) => Self::new(key, format!("the key {name:?} is missing")),
            (Some("unknown variant"), Some(name)) => Self::new(
                key,
                format!("unknown value {name:?}; write one of: {}", quoted.collect::<Vec<_>>().join(", ")),
            ),
            _ => Self::new(key, message),
        }
    }
}

/// Refuses a setting that lies outside `range`.
pub fn check_range<T: PartialOrd + Display>(
    key: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<T, SettingError> {
    if range.contains(&value) {
        Ok(value)
    } else {
        Err(SettingError::new(key, format!("{value} is not from {} to {}", range.start(), range.end())))
    }
}
