//! `values.csv`: one row for each instant at which a recorded field changed.

use std::io::{self, Write};

use flatsat_core::time::Time;

use crate::text::{push_fixed, push_hex, push_inert, push_integer, push_words};

/// Rows go to the output once this much is waiting. The buffer is larger, so it is handed whole rows.
const BATCH_BYTES: usize = 64 * 1024;

/// What a cell can hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    Words(&'a [u16]),
}

impl Value<'_> {
    fn push_to(self, cell: &mut Vec<u8>) {
        match self {
            Self::Bool(flag) => cell.extend_from_slice(if flag { b"true" } else { b"false" }),
            Self::Int(number) => push_integer(cell, number),
            Self::Float(number) => cell.extend_from_slice(ryu::Buffer::new().format(number).as_bytes()),
            Self::Text(text) => push_inert(cell, text),
            Self::Bytes(bytes) => push_hex(cell, bytes.iter().map(|&byte| [byte])),
            Self::Words(words) => push_words(cell, words),
        }
    }
}

#[derive(Clone, Default)]
struct Column {
    current: Vec<u8>,
    in_last_row: Vec<u8>,
}

/// Writes the table. It buffers, so `out` can be a bare file.
pub struct Writer<W: Write> {
    out: csv::Writer<W>,
    columns: Vec<Column>,
    /// The time of the first row.
    start: Time,
    /// The instant whose changes are still being gathered.
    instant: Time,
    time_cell: Vec<u8>,
    waiting_bytes: usize,
}

impl<W: Write> Writer<W> {
    /// Writes the header. A column is empty until it is first [`set`](Self::set).
    pub fn new(out: W, names: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<Self> {
        let mut header = vec![b"time_s".to_vec()];
        for name in names {
            let mut cell = Vec::new();
            push_inert(&mut cell, name.as_ref());
            header.push(cell);
        }
        let mut out = csv::WriterBuilder::new().buffer_capacity(4 * BATCH_BYTES).from_writer(out);
        out.write_record(&header)?;
        out.flush()?;
        let columns = vec![Column::default(); header.len() - 1];
        Ok(Self {
            out,
            columns,
            start: Time::ZERO,
            instant: Time::ZERO,
            time_cell: Vec::new(),
            waiting_bytes: 0,
        })
    }

    /// Makes a new table begin at `start` instead of zero.
    pub fn starting_at(self, start: Time) -> Self {
        Self { start, instant: start, ..self }
    }

    /// Notes a column's value from `time` on. `column` indexes the names, and time must not go back.
    pub fn set(&mut self, time: Time, column: usize, value: Value<'_>) -> io::Result<()> {
        self.advance(time)?;
        let Some(Column { current, .. }) = self.columns.get_mut(column) else {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, format!("there is no column {column}")));
        };
        current.clear();
        value.push_to(current);
        Ok(())
    }

    /// Declares every instant before `now` complete, so that its row need not wait for the next change.
    pub fn advance(&mut self, now: Time) -> io::Result<()> {
        if now < self.instant {
            let problem = format!("time went back from {} to {now}", self.instant);
            return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
        }
        if now > self.instant {
            let changed = self.columns.iter().any(|column| column.current != column.in_last_row);
            if changed || self.instant == self.start {
                self.write_row()?;
            }
            self.instant = now;
        }
        Ok(())
    }

    /// Hands the complete rows to the output.
    pub fn flush(&mut self) -> io::Result<()> {
        self.waiting_bytes = 0;
        self.out.flush()
    }

    /// Writes the last row, at `end`, and gives the output back.
    pub fn finish(mut self, end: Time) -> io::Result<W> {
        self.advance(end)?;
        self.write_row()?;
        self.out.into_inner().map_err(csv::IntoInnerError::into_error)
    }

    fn write_row(&mut self) -> io::Result<()> {
        self.time_cell.clear();
        push_fixed(&mut self.time_cell, self.instant.as_nanos(), 9);
        while self.time_cell.pop_if(|digit| *digit == b'0').is_some() {}
        self.time_cell.pop_if(|point| *point == b'.');
        self.out.write_field(&self.time_cell)?;
        self.waiting_bytes += self.time_cell.len() + 1;
        for column in &mut self.columns {
            self.out.write_field(&column.current)?;
            self.waiting_bytes += column.current.len() + 1;
            column.in_last_row.clone_from(&column.current);
        }
        self.out.write_record(None::<&[u8]>)?;
        if self.waiting_bytes >= BATCH_BYTES {
            self.flush()?;
        }
        Ok(())
    }
}
