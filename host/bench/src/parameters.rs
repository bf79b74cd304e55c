//! The shape that a type of settings accepts, found by asking its `Deserialize`. Since that is the
//! code that reads the bench file, a listing or a schema cannot drift from it.

use std::any::type_name;
use std::fmt::Display;
use std::marker::PhantomData;
use std::path::PathBuf;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, Visitor};

use crate::{Parameter, Period, Shape, Span};

/// Ends the descent into a type that contains itself.
const MAX_DEPTH: usize = 4;

/// A probe builds nothing: it reports what it has found as its error.
#[derive(Debug, thiserror::Error)]
#[error("{self:?}")]
enum Finding {
    Takes(Shape),
    List(Box<Finding>),
    Table(&'static [&'static str]),
    Missing(&'static str),
    Unwanted,
    Unknown,
}

impl de::Error for Finding {
    fn custom<T: Display>(_: T) -> Self {
        Self::Unknown
    }

    fn missing_field(key: &'static str) -> Self {
        Self::Missing(key)
    }

    fn unknown_field(_: &str, _: &[&str]) -> Self {
        Self::Unwanted
    }
}

type Ask = fn(Probe) -> Finding;

impl Shape {
    /// What `T` reads.
    pub fn of<T: DeserializeOwned>() -> Self {
        let ask: Ask = |probe| probe.give_to(PhantomData::<T>).err().unwrap_or(Finding::Unknown);
        describe(ask, &[], ask(Probe { path: &[], given: None }))
    }
}

/// The shape of what was found at `path`, with all that is beneath it.
fn describe(ask: Ask, path: &[&'static str], found: Finding) -> Shape {
    match found {
        Finding::Takes(shape) => shape,
        Finding::Table(names) if path.len() < MAX_DEPTH => {
            let is_open = !matches!(ask(Probe { path, given: Some(&["no such key"]) }), Finding::Unwanted);
            Shape::Table { keys: keys(ask, path, names), is_open }
        }
        Finding::List(item) => Shape::List(describe(ask, path, *item).into()),
        _ => Shape::Any,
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
        let path = [path, &[name]].concat();
        let shape = describe(ask, &path, ask(Probe { path: &path, given: None }));
        Parameter { name, shape, is_required: required.contains(&name) }
    };
    names.iter().map(parameter).collect()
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
            Err(Finding::Takes(Shape::Duration))
        } else if is(type_name::<PathBuf>()) {
            Err(Finding::Takes(Shape::Path))
        } else {
            seed.deserialize(self)
        }
    }
}

macro_rules! takes {
    ($what:expr => $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Finding> {
            Err(Finding::Takes($what))
        }
    )*};
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Finding;

    takes!(Shape::Boolean => deserialize_bool);
    takes!(Shape::Integer(i8::MIN.into(), i8::MAX.into()) => deserialize_i8);
    takes!(Shape::Integer(i64::MIN, i64::MAX) => deserialize_i16 deserialize_i32 deserialize_i64);
    takes!(Shape::Integer(0, u8::MAX.into()) => deserialize_u8);
    takes!(Shape::Integer(0, u16::MAX.into()) => deserialize_u16);
    takes!(Shape::Integer(0, u32::MAX.into()) => deserialize_u32);
    takes!(Shape::Integer(0, i64::MAX) => deserialize_u64);
    takes!(Shape::Number => deserialize_f32 deserialize_f64);
    takes!(Shape::Text => deserialize_char deserialize_str deserialize_string);
    takes!(Shape::Map(Shape::Any.into()) => deserialize_map);
    takes!(Shape::Any => deserialize_any);
    serde::forward_to_deserialize_any!(bytes byte_buf unit unit_struct tuple_struct identifier ignored_any);

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Finding> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Finding> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, _: V) -> Result<V::Value, Finding> {
        Err(Finding::Takes(Shape::Tuple(length)))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Finding> {
        let is_asked_about = self.path.is_empty() && self.given.is_none();
        visitor.visit_seq(self).map_err(|item| if is_asked_about { Finding::List(item.into()) } else { item })
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        names: &'static [&'static str],
        _: V,
    ) -> Result<V::Value, Finding> {
        Err(Finding::Takes(Shape::Choice(names.into())))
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
