//! Reads a table however it was saved: its encoding, separator, title rows and decimal mark.
//!
//! ```
//! use flatsat_record::spreadsheet::Sheet;
//!
//! let saved = "\u{FEFF}Battery test;\r\n;\r\ntime;volts\r\n0,5;27,25\r\n";
//! let mut sheet = Sheet::open(saved.as_bytes(), &["volts"])?;
//! assert_eq!(sheet.header(), ["time", "volts"]);
//! let row = sheet.next_row()?.unwrap();
//! assert_eq!((row.line(), row.nanos(0), row.number(1)), (4, Ok(500_000_000), Ok(27.25)));
//! # Ok::<(), flatsat_record::spreadsheet::Error>(())
//! ```

mod cells;
mod rows;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::io::{Chain, Cursor, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use cells::Mark;
pub use cells::Row;
use rows::Rows;

pub use crate::text::recover_text;

pub const MAX_ROW_BYTES: usize = 1 << 20;
/// The header is among the first so many rows that are not empty.
pub const MAX_TITLE_ROWS: usize = 100;
const SEPARATORS: [u8; 4] = *b",;\t|";
/// How much is searched for the header and the decimal mark.
const SAMPLE_BYTES: u64 = 2 * MAX_ROW_BYTES as u64;
const SAMPLE_ROWS: usize = 1000;

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct Error {
    pub line: u64,
    pub cause: String,
}

type Input<R> = Chain<Cursor<Vec<u8>>, DecodeReaderBytes<R, Vec<u8>>>;

/// Streams the rows below the header, without the empty ones.
pub struct Sheet<R> {
    rows: Rows<Input<R>>,
    header: Vec<String>,
    header_line: u64,
    mark: Mark,
}

impl<R: Read> Sheet<R> {
    /// Reads UTF-8, or UTF-16 with a byte order mark. The header and the separator are those that
    /// give the most of the `expected` names, in any case, and then the most words.
    pub fn open(input: R, expected: &[&str]) -> Result<Self, Error> {
        let mut input = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        let mut sample = Vec::new();
        let read = input.by_ref().take(SAMPLE_BYTES).read_to_end(&mut sample);
        read.map_err(|error| Error { line: 1, cause: error.to_string() })?;
        if sample.contains(&0) {
            let cause = "this is not a text file; save the table as CSV in UTF-8".into();
            return Err(Error { line: 1, cause });
        }
        let (separator, title_rows) = find_header(&sample, expected);
        let mark = find_mark(&sample, separator, title_rows);
        let mut rows = Rows::new(Cursor::new(sample).chain(input), separator);
        for _ in 0..=title_rows {
            if !rows.advance()? {
                return Err(Error { line: 1, cause: "the table is empty".into() });
            }
        }
        let row = rows.row(mark);
        let (header, header_line) = ((0..row.width()).map(|column| row.name(column)).collect(), row.line());
        Ok(Self { rows, header, header_line, mark })
    }

    /// The names of the columns, without the spaces around them.
    pub fn header(&self) -> &[String] {
        &self.header
    }

    pub fn header_line(&self) -> u64 {
        self.header_line
    }

    /// A row may have fewer cells than the header, but no more that hold anything.
    #[inline]
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>, Error> {
        if !self.rows.advance()? {
            return Ok(None);
        }
        let (row, columns) = (self.rows.row(self.mark), self.header.len());
        match (columns..row.width()).all(|column| row.is_empty(column)) {
            true => Ok(Some(row)),
            false => {
                Err(row.error(format!("this row has {} cells, but the header has {columns}", row.width())))
            }
        }
    }
}

/// The separator, and how many rows stand above the header.
fn find_header(sample: &[u8], expected: &[&str]) -> (u8, usize) {
    let expected: HashSet<_> = expected.iter().map(|name| name.to_lowercase()).collect();
    let mut candidates = Vec::new();
    for separator in SEPARATORS {
        let mut rows = Rows::new(sample, separator);
        for above in 0..MAX_TITLE_ROWS {
            let Ok(true) = rows.advance() else { break };
            let row = rows.row(Mark::Unknown);
            let names = (0..row.width()).map(|column| row.name(column).to_lowercase());
            let words: Vec<_> =
                names.filter(|name| name.contains(char::is_alphabetic) || expected.contains(name)).collect();
            let known = words.iter().filter(|name| expected.contains(*name)).collect::<HashSet<_>>();
            candidates.push((Reverse((known.len(), words.len())), above, separator));
        }
    }
    let best = candidates.into_iter().min_by_key(|&(score, above, _)| (score, above));
    best.map_or((SEPARATORS[0], 0), |(_, above, separator)| (separator, above))
}

/// The first number that can be read in only one way decides. Without one, semicolons imply commas.
fn find_mark(sample: &[u8], separator: u8, title_rows: usize) -> Mark {
    let (mut rows, mut usual) = (Rows::new(sample, separator), Mark::Unknown);
    for index in 0..title_rows + SAMPLE_ROWS {
        let Ok(true) = rows.advance() else { break };
        let row = rows.row(Mark::Unknown);
        for column in (0..row.width()).filter(|_| index > title_rows) {
            if let Some(mark) = row.evident_mark(column) {
                return mark;
            }
            if separator == b';' && row.bytes(column).contains(&b',') {
                usual = Mark::Comma;
            }
        }
    }
    usual
}
