//! The values of fields as the page has them.

use base64::prelude::{BASE64_STANDARD, Engine};
use flatsat_kernel::Type;
use flatsat_proto::control::{self as proto, value::Kind};
use serde::Deserialize;
use serde_json::Value;

/// Beyond this, JavaScript would round an integer.
const MAX_EXACT: u64 = (1 << 53) - 1;

pub fn to_json(value: &proto::Value) -> Value {
    match &value.kind {
        None => Value::Null,
        &Some(Kind::Bool(value)) => value.into(),
        &Some(Kind::Int(value)) if value.unsigned_abs() <= MAX_EXACT => value.into(),
        Some(Kind::Int(value)) => value.to_string().into(),
        &Some(Kind::Float(value)) if value.is_finite() => value.into(),
        Some(Kind::Float(value)) => value.to_string().replace("inf", "Infinity").into(),
        Some(Kind::Text(value)) => value.as_str().into(),
        Some(Kind::Bytes(value)) => BASE64_STANDARD.encode(value).into(),
        Some(Kind::Words(value)) => value.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect(),
    }
}

/// An error says what the type takes.
pub fn from_json(value: &Value, wanted: Type) -> Result<proto::Value, &'static str> {
    let text = value.as_str();
    let kind = match wanted {
        Type::Nothing => return value.as_null().map(|()| proto::Value::default()).ok_or("no value"),
        Type::Bool => Kind::Bool(value.as_bool().ok_or("true or false")?),
        Type::Int => Kind::Int(value.as_i64().or_else(|| text?.parse().ok()).ok_or("an integer of 64 bits")?),
        Type::Float => Kind::Float(value.as_f64().or_else(|| text?.parse().ok()).ok_or("a number")?),
        Type::Text => Kind::Text(text.ok_or("text")?.into()),
        Type::Bytes => {
            Kind::Bytes(text.and_then(|text| BASE64_STANDARD.decode(text).ok()).ok_or("bytes in base64")?)
        }
        Type::Words => {
            let words = Vec::<u16>::deserialize(value).map_err(|_| "a list of words from 0 to 65535")?;
            Kind::Words(words.into_iter().flat_map(u16::to_le_bytes).collect())
        }
    };
    Ok(proto::Value { kind: Some(kind) })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_reach_the_page_and_come_back_unchanged() {
        for (kind, wanted, shown) in [
            (Kind::Int(-(1 << 53) + 1), Type::Int, json!(-9_007_199_254_740_991_i64)),
            (Kind::Int(i64::MIN), Type::Int, json!("-9223372036854775808")),
            (Kind::Float(0.1), Type::Float, json!(0.1)),
            (Kind::Float(f64::NEG_INFINITY), Type::Float, json!("-Infinity")),
            (Kind::Bytes(vec![0xFF, 0]), Type::Bytes, json!("/wA=")),
            (Kind::Words(vec![1, 2]), Type::Words, json!([0x0201])),
        ] {
            let value = proto::Value { kind: Some(kind) };
            assert_eq!(to_json(&value), shown);
            assert_eq!(from_json(&shown, wanted), Ok(value));
        }
        assert!(
            from_json(&json!(1.5), Type::Int).is_err() && from_json(&json!([65536]), Type::Words).is_err()
        );
    }
}
