//! Splits text into rows. It drives `csv_core` itself, to limit a row's size and to know its line.

use std::io::{BufRead, BufReader, Read};

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

use super::cells::{Mark, Row};
use super::{Error, MAX_ROW_BYTES};

pub struct Rows<R> {
    input: BufReader<R>,
    parser: Reader,
    text: Vec<u8>,
    ends: Vec<usize>,
    width: usize,
    /// Where the latest row ends.
    line: u64,
    last_byte: u8,
}

impl<R: Read> Rows<R> {
    pub fn new(input: R, separator: u8) -> Self {
        Self {
            input: BufReader::with_capacity(64 << 10, input),
            parser: ReaderBuilder::new().delimiter(separator).build(),
            text: vec![0; 1024],
            ends: vec![0; 64],
            width: 0,
            line: 0,
            last_byte: 0,
        }
    }

    #[inline]
    pub fn row(&self, mark: Mark) -> Row<'_> {
        Row { text: &self.text, ends: &self.ends[..self.width], line: self.line, mark }
    }

    /// Moves to the next row that is not empty, if there is one.
    #[inline]
    pub fn advance(&mut self) -> Result<bool, Error> {
        while self.read()? {
            let row = self.row(Mark::Unknown);
            if !(0..row.width()).all(|column| row.is_empty(column)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[inline]
    fn read(&mut self) -> Result<bool, Error> {
        let (mut length, line) = (0, self.line + 1);
        self.width = 0;
        loop {
            let input = self.input.fill_buf().map_err(|error| Error { line, cause: error.to_string() })?;
            let (result, read, written, cells) =
                self.parser.read_record(input, &mut self.text[length..], &mut self.ends[self.width..]);
            let is_at_end = input.is_empty();
            self.last_byte = input[..read].last().copied().unwrap_or(self.last_byte);
            self.input.consume(read);
            (length, self.width) = (length + written, self.width + cells);
            match result {
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::End => return Ok(false),
                ReadRecordResult::Record => {
                    // The parser counts line feeds only, and has counted this row's unless it ends in CRLF.
                    self.line = line.max(self.parser.line() - u64::from(self.last_byte == b'\n'));
                    let is_unclosed = is_at_end
                        && self.last_byte != b'"'
                        && self.row(Mark::Unknown).raw(self.width - 1).contains(&b'\n');
                    return match is_unclosed {
                        true => Err(Error { line, cause: "a quotation mark is never closed".into() }),
                        false => Ok(true),
                    };
                }
                _ if length + self.width >= MAX_ROW_BYTES => {
                    let limit = MAX_ROW_BYTES >> 20;
                    let cause =
                        format!("this row is longer than {limit} MiB, or a quotation mark is never closed");
                    return Err(Error { line, cause });
                }
                ReadRecordResult::OutputFull => self.text.resize(2 * self.text.len(), 0),
                ReadRecordResult::OutputEndsFull => self.ends.resize(2 * self.ends.len(), 0),
            }
        }
    }
}
