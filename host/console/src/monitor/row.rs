//! A message as the page gets it: the object of `bus dump --format jsonl`, and what its words mean.

use flatsat_core::mil1553::{Parts, Record, Status};
use flatsat_icd::{Icd, sound_data};
use flatsat_kernel::Value as Reading;
use flatsat_record::chapter10::Message;
use flatsat_record::dump::json_line;
use serde_json::{Value, json};

use super::retries::Retry;

pub fn row<'a>(message: &Message<'_>, retry: Option<Retry>, tables: impl Iterator<Item = &'a Icd>) -> Value {
    let mut words = Vec::new();
    let record = message.record(&mut words);
    let mut row: Value = serde_json::from_slice(&json_line(message, &record)).unwrap_or_default();
    row["retry"] = json!(retry.map(|retry| if retry == Retry::SameBus { "same" } else { "other" }));
    row["signals"] = signals(&record, tables).into();
    if let Some(parts) = record.parts() {
        let bits =
            [parts.status, parts.receiver_status].iter().flatten().fold(0, |bits, it| bits | it.flags());
        row["flags"] = Status::names(bits).collect();
        row["mode"] = json!(parts.command.mode_code().map(|code| format!("{code:?}")));
        row["roles"] = roles(&parts).into();
    }
    row
}

/// A letter for each word, in bus order: Command, Status or Data.
fn roles(parts: &Parts<'_>) -> String {
    let (status, data) = (if parts.status.is_some() { "S" } else { "" }, "D".repeat(parts.data.len()));
    match parts.transmit_command {
        Some(_) => format!("CC{status}{data}{}", if parts.receiver_status.is_some() { "S" } else { "" }),
        None if parts.command.is_transmit() => format!("C{status}{data}"),
        None => format!("C{data}{status}"),
    }
}

/// By the first table that knows the message. A faulty message has none.
fn signals<'a>(record: &Record<'_>, mut tables: impl Iterator<Item = &'a Icd>) -> Vec<Value> {
    let table = tables.find(|table| table.addressed(record) != [None; 2]);
    let Some((table, data)) = table.zip(sound_data(record)) else { return Vec::new() };
    let messages = table.addressed(record).into_iter().flatten().map(|index| &table.messages()[index]);
    let all = messages.flat_map(|message| message.signals.iter().map(move |signal| (message, signal)));
    all.filter_map(|(message, signal)| {
        let value = Some(signal.decode(data)).filter(|value| *value != Reading::Nothing)?;
        let number = signal.bits(data).and_then(|bits| signal.number(bits));
        Some(json!({
            "name": message.full_name(signal),
            "value": if let Reading::Text(state) = &value { state.clone() } else { value.view().to_string() },
            "rounds": matches!(value, Reading::Float(number) if number.is_finite()),
            "unit": signal.unit,
            "beyond_limits": number.is_some_and(|number| !signal.is_within_limits(number)),
        }))
    })
    .collect()
}
