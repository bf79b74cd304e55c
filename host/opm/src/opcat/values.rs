//! The values of OPCAT's attributes.

use std::str::FromStr;

use flatsat_kernel::Time;

use super::xml::Fault;
use crate::model::{Bounds, Cardinality, LinkKind, RelationKind};

const DAY: u64 = 86_400_000;
/// The milliseconds in each field of a duration.
const UNITS: [u64; 7] = [1, 1000, 60_000, 3_600_000, DAY, 30 * DAY, 365 * DAY];

pub fn number<T: FromStr>(name: &str, text: &str) -> Result<T, Fault> {
    text.trim().parse().map_err(|_| format!("`{name}` must be a whole number, not `{text}`").into())
}

pub fn flag(text: &str) -> Result<bool, Fault> {
    match text {
        "true" | "1" => Ok(true),
        "false" | "0" | "" => Ok(false),
        _ => Err(format!("expected `true` or `false`, not `{text}`").into()),
    }
}

pub fn bounds(least: &str, most: &str) -> Result<Bounds, Fault> {
    Ok(Bounds { least: duration(least)?.unwrap_or_default(), most: duration(most)? })
}

fn duration(text: &str) -> Result<Option<Time>, Fault> {
    if text.is_empty() || text.eq_ignore_ascii_case("infinity") {
        return Ok(None);
    }
    let fields: Result<Vec<u64>, _> = text.split(';').map(|field| field.trim().parse()).collect();
    let fields = fields.ok().filter(|fields| fields.len() == UNITS.len()).ok_or_else(|| {
        format!("a duration is `infinity` or seven whole numbers joined by `;`, not `{text}`")
    })?;
    let millis: u128 = fields.iter().zip(UNITS).map(|(&count, unit)| count as u128 * unit as u128).sum();
    let nanos = u64::try_from(millis * 1_000_000);
    Ok(Some(Time::from_nanos(nanos.map_err(|_| format!("the duration `{text}` exceeds 584 years"))?)))
}

/// `3`, `1..10`, `0..m` or `m`, where any letter means many.
pub fn cardinality(text: &str) -> Option<Cardinality> {
    let is_many = |text: &str| matches!(text.as_bytes(), [b'*' | b'a'..=b'z' | b'A'..=b'Z']);
    let (least, most) = match text.trim() {
        "" => ("1", "1"),
        "?" => ("0", "1"),
        "+" => ("1", "m"),
        text if is_many(text) => ("0", text),
        text => text.split_once("..").unwrap_or((text, text)),
    };
    let least = least.trim().parse().ok()?;
    let most = if is_many(most.trim()) { None } else { Some(most.trim().parse().ok()?) };
    most.is_none_or(|most| least <= most).then_some(Cardinality { least, most })
}

/// The day of a time stamp such as `2024-05-17T10:00:00`.
pub fn date(text: &str) -> Option<jiff::civil::Date> {
    let date: jiff::civil::Date = text.get(..10)?.parse().ok()?;
    (date.year() > 0).then_some(date)
}

pub fn relation_kind(code: &str, forward: &str, backward: &str) -> Result<RelationKind, Fault> {
    Ok(match code {
        "201" => RelationKind::Generalization,
        "202" => RelationKind::Exhibition,
        "203" => RelationKind::Instantiation,
        "204" => RelationKind::Aggregation,
        "205" => RelationKind::Tagged { forward: forward.into(), backward: None },
        "206" => RelationKind::Tagged { forward: forward.into(), backward: Some(backward.into()) },
        _ => return Err(format!("unknown relation type `{code}`: the types are 201 to 206").into()),
    })
}

pub fn link_kind(code: &str) -> Result<LinkKind, Fault> {
    Ok(match code {
        "301" => LinkKind::Consumption,
        "302" => LinkKind::Effect,
        "303" => LinkKind::Instrument,
        "304" => LinkKind::Condition,
        "305" => LinkKind::Agent,
        "306" => LinkKind::Result,
        "307" => LinkKind::Invocation,
        "308" => LinkKind::InstrumentEvent,
        "309" => LinkKind::TimeOut,
        "310" => LinkKind::ConsumptionEvent,
        _ => return Err(format!("unknown link type `{code}`: the types are 301 to 310").into()),
    })
}
