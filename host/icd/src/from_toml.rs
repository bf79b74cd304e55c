//! Reads a table written as TOML.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::{Spanned, Value};

use crate::assemble::Assembly;
use crate::entry::{self, BitNumbering, Cell, Entry, Numbering, quoted};

const FORMAT: i64 = 1;

/// Read first, since a later format may have other keys.
#[derive(Deserialize)]
struct Version {
    format: i64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "format")]
    _format: i64,
    first_word: Spanned<u64>,
    bit_numbering: Spanned<String>,
    signals: Vec<Spanned<BTreeMap<String, Value>>>,
}

pub(crate) fn read(bytes: &[u8], table: &mut Assembly) -> Result<(), String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let bytes = if is_malformed { bytes } else { text.as_bytes() };
    let Version { format } = toml::from_slice(bytes).map_err(|error| error.to_string())?;
    if format != FORMAT {
        return Err(format!("this is format {format}, and this flatsat reads format {FORMAT}"));
    }
    let file: File = toml::from_slice(bytes).map_err(|error| error.to_string())?;
    let line_ends: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at] == b'\n').collect();
    let line = |offset: usize| format!("line {}", line_ends.partition_point(|&end| end < offset) + 1);
    let first_word = *file.first_word.get_ref();
    if first_word > 1 {
        return Err(format!("{}: `first_word` is 0 or 1", line(file.first_word.span().start)));
    }
    let bits = BitNumbering::parse(file.bit_numbering.get_ref()).ok_or_else(|| {
        format!("{}: `bit_numbering` is {}", line(file.bit_numbering.span().start), BitNumbering::CHOICES)
    })?;
    for signal in file.signals {
        let mut entry =
            Entry { place: format!("the signal at {}", line(signal.span().start)), cells: Vec::new() };
        for (key, value) in signal.into_inner() {
            let column = entry::column(&key).map_err(|cause| format!("{}: {cause}", entry.place))?;
            let Some(column) = column else { continue };
            if entry.text(column).is_some() {
                return Err(entry.error(column, "this is given twice"));
            }
            let cell =
                cell(column, value).ok_or_else(|| entry.error(column, "this is not text or a number"))?;
            entry.cells.push(cell);
        }
        table.add(&entry, Numbering { first_word, bits })?;
    }
    Ok(())
}

fn cell(column: &'static str, value: Value) -> Option<Cell> {
    let (text, number) = match value {
        Value::String(text) => (text.trim().to_owned(), text.trim().parse().ok()),
        Value::Integer(whole) => (whole.to_string(), Some(whole as f64)),
        Value::Float(number) => (number.to_string(), Some(number)),
        Value::Boolean(truth) => (truth.to_string(), Some(truth.into())),
        _ => return None,
    };
    let number = number.ok_or_else(|| format!("{} is not a number", quoted(&text)));
    Some(Cell { column, place: format!("`{column}`"), text, number })
}
