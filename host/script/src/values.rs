//! Between the bench's values and Rhai's.

use flatsat_kernel::{Type, Value, ValueRef};
use rhai::{Array, Dynamic};

use crate::limits::shortened;
use crate::stage::Done;

pub fn to_script(value: ValueRef) -> Dynamic {
    fn array<T: Copy + Into<i64>>(items: &[T]) -> Dynamic {
        Dynamic::from_array(items.iter().map(|&item| Dynamic::from_int(item.into())).collect())
    }
    match value {
        ValueRef::Nothing => Dynamic::UNIT,
        ValueRef::Bool(value) => Dynamic::from_bool(value),
        ValueRef::Int(value) => Dynamic::from_int(value),
        ValueRef::Float(value) => Dynamic::from_float(value),
        ValueRef::Text(text) => text.into(),
        ValueRef::Bytes(bytes) => array(bytes),
        ValueRef::Words(words) => array(words),
    }
}

/// What `path`, a field or an entry point, is to be given.
pub fn to_bench(given: &Dynamic, kind: Type, path: &str) -> Done<Value> {
    fn list<T: TryFrom<i64>>(given: &Dynamic) -> Option<Vec<T>> {
        given.read_lock::<Array>()?.iter().map(|item| item.as_int().ok()?.try_into().ok()).collect()
    }
    let value = match kind {
        Type::Nothing => given.is_unit().then_some(Value::Nothing),
        Type::Bool => given.as_bool().ok().map(Value::Bool),
        Type::Int => given.as_int().ok().map(Value::Int),
        Type::Float => number(given).map(Value::Float),
        Type::Text => given.as_immutable_string_ref().ok().map(|text| Value::Text(text.to_string())),
        Type::Bytes => list(given).or_else(|| Some(given.as_blob_ref().ok()?.clone())).map(Value::Bytes),
        Type::Words => list(given).map(Value::Words),
    };
    value.ok_or_else(|| format!("{path} takes {kind}, not {}", shown(given)).into())
}

pub fn number(value: &Dynamic) -> Option<f64> {
    value.as_float().ok().or_else(|| Some(value.as_int().ok()? as f64))
}

pub fn shown(value: &Dynamic) -> String {
    if value.is_unit() { "nothing".into() } else { shortened(&format!("{value:?}")) }
}
