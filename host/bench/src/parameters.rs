//! The keys that a type of settings accepts, found by asking its `Deserialize`. Since that is the
//! code that reads the bench file, a listing cannot drift from it.

use std::any::type_name;
use std::fmt::Display;
use std::marker::PhantomData;
use std::path::PathBuf;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, Visitor};

use crate::{Period, Span};

/// Ends the descent into a type that contains itself.
const MAX_DEPTH: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub name: &'static str,
    /// What it takes, in words: `duration`, `list of tables`.
    pub takes: String,
    pub is_required: bool,
    /// The keys of the table, or of each table in the list.
    pub keys: Vec<Parameter>,
}

/// A probe builds nothing: it reports what it has found as its error.
#[derive(Debug, thiserror::Error)]
#[error("{self:?}")]
enum Finding {
    Takes(String),
    List(Box<Finding>),
    Table(&'static [&'static str]),
    Missing(&'static str),
    Unknown,
}

impl de::Error for Finding {
    fn custom<T: Display>(_: T) -> Self {
        Self::Unknown
    }

    fn missing_field(key: &'static str) -> Self {
        Self::Missing(key)
    }
}

type Ask = fn(Probe) -> Finding;

pub(crate) fn parameters_of<T: DeserializeOwned>() -> Vec<Parameter> {
    describe(|probe| probe.give_to(PhantomData::<T>).err().unwrap_or(Finding::Unknown), &[]).1
}

/// What the key at `path` takes, and the keys beneath it.
fn describe(ask: Ask, path: &[&'static str]) -> (String, Vec<Parameter>) {
    match ask(Probe { path, given: None }) {
        Finding::Takes(what) => (what, Vec::new()),
        Finding::Table(names) => ("table".into(), keys(ask, path, names)),
        Finding::List(item) => match *item {
            Finding::Table(names) => ("list of tables".into(), keys(ask, path, names)),
            _ => ("list".into(), Vec::new()),
        },
        Finding::Missing(_) | Finding::Unknown => ("value".into(), Vec::new()),
    }
}

fn keys(ask: Ask, path: &[&'static str], names: &[&'static str]) -> Vec<Parameter> {
    // serde names one missing key at a time.
    let mut required = Vec::new();
    while let Finding::Missing(key) = ask(Probe { path, given: Some(&required) })
        && names.contains(&key)
        && !required.contains(&key)
    {
        required.push(key);
    }
    let parameter = |&name: &&'static str| {
        let (takes, keys) = describe(ask, &[path, &[name]].concat());
        Parameter { name, takes, is_required: required.contains(&name), keys }
    };
    names.iter().filter(|_| path.len() < MAX_DEPTH).map(parameter).collect()
}

/// Follows `path` down through tables and lists. There it reports the type or, with `given`, offers
/// a table of just those keys.
#[derive(Clone, Copy)]
struct Probe<'a> {
    path: &'a [&'static str],
    given: Option<&'a [&'static str]>,
}

impl Probe<'_> {
    fn give_to<'de, S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Finding> {
        // These read themselves from any value or from text, so only their names tell them apart.
        let wanted = type_name::<S::Value>();
        let is = |name: &str| wanted == name || wanted.ends_with(&format!("Option<{name}>"));
        if is(type_name::<Span>()) || is(type_name::<Period>()) {
            Err(Finding::Takes("duration".into()))
        } else if is(type_name::<PathBuf>()) {
            Err(Finding::Takes("path".into()))
        } else {
            seed.deserialize(self)
        }
    }
}

macro_rules! takes {
    ($what:literal: $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Finding> {
            Err(Finding::Takes($what.into()))
        }
    )*};
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Finding;

    takes!("boolean": deserialize_bool);
    takes!("integer": deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    takes!("integer": deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    takes!("number": deserialize_f32 deserialize_f64);
    takes!("text": deserialize_char deserialize_str deserialize_string);
    takes!("table": deserialize_map);
    takes!("value": deserialize_any);
    serde::forward_to_deserialize_any!(bytes byte_buf unit unit_struct tuple_struct identifier ignored_any);

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Finding> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Finding> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, _: V) -> Result<V::Value, Finding> {
        Err(Finding::Takes(format!("list of {length}")))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Finding> {
        let is_asked_about = self.path.is_empty() && self.given.is_none();
        visitor.visit_seq(self).map_err(|item| if is_asked_about { Finding::List(item.into()) } else { item })
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, names: &[&str], _: V) -> Result<V::Value, Finding> {
        Err(Finding::Takes(names.iter().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(" or ")))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Finding> {
        match (self.path, self.given) {
            ([], None) => Err(Finding::Table(names)),
            ([], Some(given)) => {
                let table = MapDeserializer::new(given.iter().map(|&key| (key, Sample)));
                visitor.visit_map(table).and(Err(Finding::Unknown))
            }
            _ => visitor.visit_map(self),
        }
    }
}

impl<'de> de::SeqAccess<'de> for Probe<'_> {
    type Error = Finding;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Finding> {
        self.give_to(seed).and(Err(Finding::Unknown))
    }
}

impl<'de> de::MapAccess<'de> for Probe<'_> {
    type Error = Finding;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Finding> {
        seed.deserialize(self.path[0].into_deserializer()).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Finding> {
        Probe { path: &self.path[1..], ..*self }.give_to(seed).and(Err(Finding::Unknown))
    }
}

/// A value that most types accept.
struct Sample;

impl IntoDeserializer<'_, Finding> for Sample {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! offers {
    ($visit:ident($value:expr): $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Finding> {
            visitor.$visit($value)
        }
    )*};
}

impl<'de> Deserializer<'de> for Sample {
    type Error = Finding;

    offers!(visit_str("1s"): deserialize_any);
    offers!(visit_bool(false): deserialize_bool);
    offers!(visit_u8(1): deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_f32);
    offers!(visit_u8(1): deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_f64);
    offers!(visit_seq(SeqDeserializer::new(std::iter::empty::<Self>())): deserialize_seq);
    offers!(visit_map(MapDeserializer::new(std::iter::empty::<(Self, Self)>())): deserialize_map);
    serde::forward_to_deserialize_any! {
        char str string bytes byte_buf option unit unit_struct newtype_struct tuple tuple_struct struct
        identifier ignored_any
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        names: &[&str],
        visitor: V,
    ) -> Result<V::Value, Finding> {
        visitor.visit_enum(names.first().copied().unwrap_or_default().into_deserializer())
    }
}
