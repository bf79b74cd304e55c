//! Reading the keys of one stimulus.

use flatsat_bench::{SettingError, deserialize};
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use crate::Checked;
use crate::draw::{Domain, Draw};

#[derive(Clone, Copy)]
pub struct Keys<'a>(pub &'a Table);

pub fn refuse<T>(key: &str, cause: impl std::fmt::Display) -> Checked<T> {
    Err(SettingError::new(key, cause))
}

/// What was read from `key`, which must be there.
pub fn required<T>(key: &str, read: Checked<Option<T>>) -> Checked<T> {
    read?.ok_or_else(|| SettingError::new("", format!("the key {key:?} is missing")))
}

impl<'a> Keys<'a> {
    pub fn has(self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn get<T: DeserializeOwned>(self, key: &str) -> Checked<Option<T>> {
        let read = |value: &Value| deserialize(value.clone(), &[]).map_err(|error| error.within(key));
        self.0.get(key).map(read).transpose()
    }

    pub fn draw(self, key: &str, domain: Domain) -> Checked<Option<Draw>> {
        let read = |value| Draw::read(value, domain).map_err(|error| error.within(key));
        self.0.get(key).map(read).transpose()
    }

    /// One name, or a list of them.
    pub fn names(self, key: &str) -> Checked<Option<Vec<&'a str>>> {
        let items = match self.0.get(key) {
            None => return Ok(None),
            Some(Value::Array(items)) => items.as_slice(),
            Some(one) => std::slice::from_ref(one),
        };
        match items.iter().map(Value::as_str).collect::<Option<Vec<_>>>() {
            Some(names) if !names.is_empty() => Ok(Some(names)),
            _ => refuse(key, "write a name, or a list of names"),
        }
    }

    /// Which of these keys is there; they exclude each other.
    pub fn one_of(self, keys: &[&'static str]) -> Checked<Option<&'static str>> {
        let mut given = keys.iter().copied().filter(|key| self.has(key));
        match (given.next(), given.next()) {
            (Some(first), Some(second)) => refuse(second, format!("give `{first}` or `{second}`, not both")),
            (first, _) => Ok(first),
        }
    }
}
