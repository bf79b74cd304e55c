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
/// If the table's first message is faulty, it gets a row without values, so that a trace shows the wait for them.
pub fn dump(
    icd: &Icd,
    mut recording: impl Read + Seek,
    filter: &Filter,
    mut out: impl Write,
) -> Result<Report, DumpError> {
    let Survey { faulty_start, carried } = Survey::of(icd, &mut recording, filter)?;
    recording.rewind().map_err(DumpError::Rewind)?;

    let (mut columns, mut spans, mut absent) = (Vec::new(), Vec::<Range<usize>>::new(), Vec::new());
    let mut lines = Vec::from(TIME_COLUMN);
    for (message, carried) in icd.messages().iter().zip(carried) {
        let first_column = columns.len();
        for (signal, is_carried) in message.signals.iter().zip(carried) {
            if !is_carried {
                absent.push(message.full_name(signal));
                continue;
            }
            let column = Column::new(message.full_name(signal), signal);
            lines.push(b',');
            lines.extend(column.heading());
            columns.push(column);
        }
        spans.push(first_column..columns.len());
    }
    lines.push(b'\n');
    if let Some(start) = faulty_start {
        push_seconds(&mut lines, start);
        lines.resize(lines.len() + columns.len(), b',');
        lines.push(b'\n');
    }

    let (mut messages, mut values) = (0, 0);
    let Pass { faulty, damage, .. } = each_message(icd, recording, filter, |message, addressed, data| {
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
    faulty_start: Option<i64>,
    /// For each signal of each message.
    carried: Vec<Vec<bool>>,
}

impl Survey {
    fn of(icd: &Icd, recording: impl Read, filter: &Filter) -> Result<Self, DumpError> {
        let mut carried: Vec<_> =
            icd.messages().iter().map(|message| vec![false; message.signals.len()]).collect();
        let (mut longest, mut first) = (vec![0; carried.len()], None);
        let Pass { faulty_start, .. } = each_message(icd, recording, filter, |message, addressed, data| {
            let channel = *first.get_or_insert(message.channel);
            if channel != message.channel && filter.channels.is_empty() {
                return Err(DumpError::Channels(channel, message.channel));
            }
            for index in addressed.into_iter().flatten() {
                if data.len() > longest[index] {
                    longest[index] = data.len();
                    for (is_carried, signal) in carried[index].iter_mut().zip(&icd.messages()[index].signals)
                    {
                        *is_carried = signal.bits(data).is_some();
                    }
                }
            }
            Ok(())
        })?;
        first.map(|_| Self { faulty_start, carried }).ok_or(DumpError::NothingToDecode)
    }
}

struct Pass {
    faulty: u64,
    /// The time of the table's first message, if that is faulty.
    faulty_start: Option<i64>,
    damage: Damage,
}

/// Visits the table's sound messages, with their indexes in rising order.
fn each_message(
    icd: &Icd,
    recording: impl Read,
    filter: &Filter,
    mut visit: impl FnMut(&Message<'_>, [Option<usize>; 2], &[u16]) -> Result<(), DumpError>,
) -> Result<Pass, DumpError> {
    let (mut messages, mut words, mut faulty) = (InTimeOrder::new(Reader::new(recording)), Vec::new(), 0);
    let mut start = None;
    while let Some(message) = messages.next_message()? {
        let record = message.record(&mut words);
        let [one, other] = icd.addressed(&record);
        if one.or(other).is_some() && filter.accepts(&message) {
            let data = sound_data(&record);
            start.get_or_insert(data.is_none().then_some(message.time));
            match data {
                Some(data) => visit(&message, [one.min(other), one.max(other)], data)?,
                None => faulty += 1,
            }
        }
    }
    Ok(Pass { faulty, faulty_start: start.flatten(), damage: messages.reader().damage().clone() })
}
