//! A bus controller and a remote terminal that the bench file alone describes.

mod controller;
pub(crate) mod data;
pub(crate) mod schedule;
pub(crate) mod states;
pub(crate) mod terminal;

pub use controller::Controller;
pub(crate) use schedule::{RetryOn, retry};
pub use terminal::Terminal;

use flatsat_core::mil1553::ModeCode;
use flatsat_kernel::Entry;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

/// A mode code, by name or by number.
#[derive(Clone, Copy)]
pub(crate) struct Mode(u8);

impl<'de> Deserialize<'de> for Mode {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(deserializer)? {
            toml::Value::Integer(code @ 0..=31) => Ok(Self(code as u8)),
            name @ toml::Value::String(_) => ModeCode::deserialize(name)
                .map(|code| Self(code as u8))
                .map_err(|e| D::Error::custom(e.message())),
            other => Err(D::Error::custom(format!("{other} is not a mode code: give a name, or 0 to 31"))),
        }
    }
}

/// What each of a model's entry points stands for.
struct Purposes<T>(Vec<Option<T>>);

impl<T: Copy> Purposes<T> {
    fn new() -> Self {
        Self(Vec::new())
    }

    fn add(&mut self, entry: Entry, purpose: T) {
        self.0.resize(self.0.len().max(entry.index() + 1), None);
        self.0[entry.index()] = Some(purpose);
    }

    fn of(&self, entry: Entry) -> Option<T> {
        *self.0.get(entry.index())?
    }
}
