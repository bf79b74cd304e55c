//! `--set KEY=VALUE`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use toml::{Table, Value};

const MAX_KEY_DEPTH: usize = 32;

/// A value for a dotted key of the bench file. List items are numbered from 0.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Override {
    pub key: String,
    /// TOML, or else plain text.
    pub value: String,
}

impl FromStr for Override {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (key, value) = text.split_once('=').ok_or("write KEY=VALUE, such as models.tick.period=2ms")?;
        Ok(Self { key: key.trim().into(), value: value.trim().into() })
    }
}

impl fmt::Display for Override {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.key, self.value)
    }
}

/// Whether the dotted key `inner` is `outer` or lies beneath it.
pub(crate) fn lies_in(inner: &str, outer: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

impl Override {
    pub(crate) fn apply(&self, root: &mut Value) -> Result<(), String> {
        if self.key.split('.').any(str::is_empty) || self.key.split('.').count() > MAX_KEY_DEPTH {
            return Err(format!("a key has 1 to {MAX_KEY_DEPTH} parts, with a dot between them"));
        }
        let mut place = root;
        for part in self.key.split('.') {
            place = match place {
                Value::Table(table) => table.entry(part).or_insert_with(|| Table::new().into()),
                Value::Array(items) => {
                    let count = items.len();
                    let item = part.parse().ok().and_then(|index: usize| items.get_mut(index));
                    item.ok_or(format!(
                        "{part:?} is not an item of this list of {count}; they are numbered from 0"
                    ))?
                }
                other => return Err(format!("the {} before {part:?} has no keys", other.type_str())),
            };
        }
        *place = self.value.parse().unwrap_or_else(|_| self.value.as_str().into());
        Ok(())
    }
}
