//! A stimulus given as text.

use serde_json::Value as Json;
use toml::{Table, Value};

pub const MAX_TEXT_BYTES: usize = 64 << 10;

fn short(text: &str) -> Result<&str, String> {
    (text.len() <= MAX_TEXT_BYTES).then_some(text).ok_or_else(|| "a stimulus has at most 64 KiB".into())
}

/// The keys of a `[stimuli.NAME]` table, without that heading.
pub fn from_toml(text: &str) -> Result<Table, String> {
    let unreadable = |error: toml::de::Error| format!("the stimulus is not TOML: {}", error.message().trim());
    short(text)?.parse().map_err(unreadable)
}

/// The same keys, as an object.
pub fn from_json(text: &str) -> Result<Table, String> {
    let unreadable = |error| format!("the stimulus is not a JSON object: {error}");
    table(serde_json::from_str(short(text)?).map_err(unreadable)?)
}

// Serde cannot do this conversion while serde_json keeps numbers as text.
fn table(object: serde_json::Map<String, Json>) -> Result<Table, String> {
    let entry = |(key, item)| value(item).map_err(|cause| format!("{key}: {cause}")).map(|item| (key, item));
    object.into_iter().map(entry).collect()
}

fn value(json: Json) -> Result<Value, String> {
    Ok(match json {
        Json::Null => return Err("null is no value; leave the key out".into()),
        Json::Bool(flag) => flag.into(),
        Json::Number(number) => (number.as_i64().map(Value::from))
            .or_else(|| number.as_f64().map(Value::from))
            .ok_or("the number is too large")?,
        Json::String(text) => text.into(),
        Json::Array(items) => Value::Array(items.into_iter().map(value).collect::<Result<_, _>>()?),
        Json::Object(object) => table(object)?.into(),
    })
}
