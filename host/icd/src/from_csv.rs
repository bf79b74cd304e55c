//! Reads a table saved from a spreadsheet.

use encoding_rs::{Encoding, WINDOWS_1252};
use flatsat_record::spreadsheet::{self, Row, Sheet};

use crate::assemble::Assembly;
use crate::entry::{self, BitNumbering, COLUMNS, Cell, Entry, Numbering, plain};

const REQUIRED: [&str; 7] = ["name", "terminal", "subaddress", "direction", "word", "bits", "type"];

enum Heading {
    Column(&'static str),
    Ignored,
    Blank,
}

pub(crate) fn read(bytes: &[u8], table: &mut Assembly) -> Result<(), String> {
    let located = |error: spreadsheet::Error| format!("row {}: {}", error.line, error.cause);
    // Excel's plain "CSV" has no mark of its encoding.
    let is_unicode = Encoding::for_bom(bytes).is_some() || str::from_utf8(bytes).is_ok();
    let recoded = (!is_unicode).then(|| WINDOWS_1252.decode_without_bom_handling(bytes).0);
    let bytes = recoded.as_deref().map_or(bytes, str::as_bytes);
    let mut sheet = Sheet::open(bytes, &COLUMNS.concat()).map_err(located)?;
    let (headings, numbering) = header(sheet.header(), sheet.header_line())?;
    while let Some(row) = sheet.next_row().map_err(located)? {
        let entry = entry(&row, &headings)?;
        if entry.cells.iter().any(|cell| !cell.text.is_empty()) {
            table.add(&entry, numbering)?;
        }
    }
    Ok(())
}

fn header(texts: &[String], line: u64) -> Result<(Vec<Heading>, Numbering), String> {
    let (mut headings, mut seen, mut first_word, mut bits) = (Vec::new(), Vec::new(), None, None);
    for (index, text) in texts.iter().enumerate() {
        let refuse = |cause: String| format!("row {line}, column {}: {cause}", letters(index));
        let (name, remark) = text.split_once('(').unwrap_or((text, ""));
        if text.is_empty() {
            headings.push(Heading::Blank);
            continue;
        }
        let Some(column) = entry::column(name).map_err(refuse)? else {
            headings.push(Heading::Ignored);
            continue;
        };
        match (column, plain(remark).as_str()) {
            _ if seen.contains(&column) => return Err(refuse(format!("this is a second `{column}` column"))),
            ("word", "from0") => first_word = Some(0),
            ("word", "from1") => first_word = Some(1),
            ("word", _) => {
                return Err(refuse("say how words are numbered: `word (from 0)` or `word (from 1)`".into()));
            }
            ("bits", remark) => {
                let choices = BitNumbering::CHOICES;
                let cause = format!("say how bits are numbered, as in `bits (msb 0)`: {choices}");
                bits = Some(BitNumbering::parse(remark).ok_or_else(|| refuse(cause))?);
            }
            (_, "") | ("rate", "hz") => {}
            _ => return Err(refuse(format!("write `{column}` without what is in brackets"))),
        }
        seen.push(column);
        headings.push(Heading::Column(column));
    }
    let missing: Vec<_> = REQUIRED.into_iter().filter(|column| !seen.contains(column)).collect();
    match first_word.zip(bits) {
        Some((first_word, bits)) if missing.is_empty() => Ok((headings, Numbering { first_word, bits })),
        _ => Err(format!("row {line}: the header lacks {}", missing.join(", "))),
    }
}

fn entry(row: &Row<'_>, headings: &[Heading]) -> Result<Entry, String> {
    let mut entry = Entry { place: format!("row {}", row.line()), cells: Vec::new() };
    for (index, heading) in headings.iter().enumerate() {
        match *heading {
            Heading::Column(column) => {
                let place = format!("column {} ({column})", letters(index));
                let text = row.text(index).map_err(|cause| format!("{}, {place}: {cause}", entry.place))?;
                entry.cells.push(Cell { column, place, text: text.trim().into(), number: row.number(index) });
            }
            Heading::Blank if !row.is_empty(index) => {
                return Err(format!(
                    "{}, column {}: this column has no heading",
                    entry.place,
                    letters(index)
                ));
            }
            _ => {}
        }
    }
    Ok(entry)
}

/// A column's name in a spreadsheet: A to Z, and then AA.
fn letters(index: usize) -> String {
    let mut name = (index / 26).checked_sub(1).map(letters).unwrap_or_default();
    name.push(char::from(b'A' + (index % 26) as u8));
    name
}
