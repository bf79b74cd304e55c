//! Decodes a recording to CSV: a column for each signal, and a row for each message.

mod column;

use std::io::{self, Read, Seek, Write};
use std::ops::Range;

use flatsat_record::chapter10::{Damage, InTimeOrder, Message, ReadError, Reader};
use flatsat_record::dump::push_seconds;
use flatsat_record::filter::Filter;

use crate::{Icd, TIME_COLUMN, sound_data};
use column::Column;
pub use column::Excursion;

const BATCH_BYTES: usize = 64 * 1024;

#[derive(Debug, thiserror::Error)]
pub enum DumpError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("decoding reads a recording twice, so it must be a file: {0}")]
    Rewind(io::Error),
    #[error(
        "the table's messages are on channels {0} and {1}; choose one with --channel, or list those to merge"
    )]
    Channels(u16, u16),
    #[error("no message is both in the table and free of errors")]
    NothingToDecode,
    #[error("cannot write the values: {0}")]
    Write(io::Error),
}

#[derive(Debug)]
pub struct Report {
    pub messages: u64,
    pub values: u64,
    /// Messages of the table that were not decoded.
    pub faulty: u64,
    /// Signals that no message carried. They have no column.
    pub absent: Vec<String>,
    pub excursions: Vec<Excursion>,
    pub damage: Damage,
}

/// Writes nothing unless the whole recording can be decoded.
///
/// A trace needs a value for each column at its start, so an extra first row holds each signal's first value.
pub fn dump(
    icd: &Icd,
    mut recording: impl Read + Seek,
    filter: &Filter,
    mut out: impl Write,
) -> Result<Report, DumpError> {
    let Survey { start, first_bits } = Survey::of(icd, &mut recording, filter)?;
    recording.rewind().map_err(DumpError::Rewind)?;

    let (mut columns, mut spans, mut absent) = (Vec::new(), Vec::<Range<usize>>::new(), Vec::new());
    let (mut lines, mut first_row) = (Vec::from(TIME_COLUMN), vec![b'\n']);
    push_seconds(&mut first_row, start);
    for (message, first_bits) in icd.messages().iter().zip(first_bits) {
        let first_column = columns.len();
        for (signal, bits) in message.signals.iter().zip(first_bits) {
            let Some(bits) = bits else {
                absent.push(message.full_name(signal));
                continue;
            };
            let column = Column::new(message.full_name(signal), signal);
            lines.push(b',');
            lines.extend(column.heading());
            first_row.push(b',');
            column.push(bits, &mut first_row);
            columns.push(column);
        }
        spans.push(first_column..columns.len());
    }
    lines.extend(first_row);
    lines.push(b'\n');

    let (mut messages, mut values) = (0, 0);
    let (faulty, damage) = each_message(icd, recording, filter, |message, addressed, data| {
        push_seconds(&mut lines, message.time);
        let mut filled = 0;
        for index in addressed.into_iter().flatten() {
            let span = spans[index].clone();
            lines.resize(lines.len() + span.start - filled, b',');
            filled = span.end;
            for column in &mut columns[span] {
                lines.push(b',');
                values += u64::from(column.take(message.time, data, &mut lines));
            }
        }
        lines.resize(lines.len() + columns.len() - filled, b',');
        lines.push(b'\n');
        messages += 1;
        if lines.len() >= BATCH_BYTES {
            out.write_all(&lines).map_err(DumpError::Write)?;
            lines.clear();
        }
        Ok(())
    })?;
    out.write_all(&lines).and_then(|()| out.flush()).map_err(DumpError::Write)?;
    let excursions = columns.into_iter().filter_map(Column::into_excursion).collect();
    Ok(Report { messages, values, faulty, absent, excursions, damage })
}

/// What must be known before the first row.
struct Survey {
    start: i64,
    /// For each signal of each message.
    first_bits: Vec<Vec<Option<u64>>>,
}

impl Survey {
    fn of(icd: &Icd, recording: impl Read, filter: &Filter) -> Result<Self, DumpError> {
        let mut first_bits: Vec<_> =
            icd.messages().iter().map(|message| vec![None; message.signals.len()]).collect();
        let (mut longest, mut first) = (vec![0; first_bits.len()], None);
        each_message(icd, recording, filter, |message, addressed, data| {
            let (channel, _) = *first.get_or_insert((message.channel, message.time));
            if channel != message.channel && filter.channels.is_empty() {
                return Err(DumpError::Channels(channel, message.channel));
            }
            for index in addressed.into_iter().flatten() {
                if data.len() > longest[index] {
                    longest[index] = data.len();
                    for (bits, signal) in first_bits[index].iter_mut().zip(&icd.messages()[index].signals) {
                        *bits = bits.or(signal.bits(data));
                    }
                }
            }
            Ok(())
        })?;
        first.map(|(_, start)| Self { start, first_bits }).ok_or(DumpError::NothingToDecode)
    }
}

/// Visits the table's sound messages, with their indexes in rising order. Returns how many were faulty.
fn each_message(
    icd: &Icd,
    recording: impl Read,
    filter: &Filter,
    mut visit: impl FnMut(&Message<'_>, [Option<usize>; 2], &[u16]) -> Result<(), DumpError>,
) -> Result<(u64, Damage), DumpError> {
    let (mut messages, mut words, mut faulty) = (InTimeOrder::new(Reader::new(recording)), Vec::new(), 0);
    while let Some(message) = messages.next_message()? {
        let record = message.record(&mut words);
        let [one, other] = icd.addressed(&record);
        if one.or(other).is_some() && filter.accepts(&message) {
            match sound_data(&record) {
                Some(data) => visit(&message, [one.min(other), one.max(other)], data)?,
                None => faulty += 1,
            }
        }
    }
    Ok((faulty, messages.reader().damage().clone()))
}
