//! Lists a recording's messages, one a line.

mod readable;
mod table;

use std::io::{self, Read, Write};

use flatsat_core::mil1553::{BusId, Errors, Format, Parts, Record};

use crate::chapter10::{InTimeOrder, Message, ReadError};
use crate::filter::Filter;
use crate::text::push_fixed;

pub(crate) use readable::describe;

const BATCH_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Text,
    Csv,
    JsonLines,
}

#[derive(Debug, thiserror::Error)]
pub enum DumpError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("cannot write the listing: {0}")]
    Write(io::Error),
}

/// Writes the messages that `filter` accepts. It buffers, and writes nothing if the input is no recording.
pub fn dump(
    messages: &mut InTimeOrder<impl Read>,
    filter: &Filter,
    layout: Layout,
    mut out: impl Write,
) -> Result<(), DumpError> {
    let mut lines = Vec::with_capacity(2 * BATCH_BYTES);
    let mut table = table::Table::new(layout == Layout::JsonLines);
    let mut words = Vec::new();
    match layout {
        Layout::Text => lines.extend(readable::HEADING.bytes()),
        Layout::Csv => lines.extend(table::COLUMNS.join(",").bytes().chain(*b"\n")),
        Layout::JsonLines => {}
    }
    let outcome = loop {
        let message = match messages.next_message() {
            Ok(Some(message)) => message,
            end => break end.map(drop),
        };
        if !filter.accepts(&message) {
            continue;
        }
        let record = message.record(&mut words);
        match layout {
            Layout::Text => readable::push_line(&mut lines, &message, &record),
            Layout::Csv | Layout::JsonLines => table.push_row(&mut lines, &message, &record),
        }
        if lines.len() >= BATCH_BYTES {
            out.write_all(&lines).map_err(DumpError::Write)?;
            lines.clear();
        }
    };
    if messages.reader().packets() > 0 {
        out.write_all(&lines).and_then(|()| out.flush()).map_err(DumpError::Write)?;
    }
    Ok(outcome?)
}

/// One message as the object that [`Layout::JsonLines`] gives.
pub fn json_line(message: &Message<'_>, record: &Record<'_>) -> Vec<u8> {
    let mut line = Vec::new();
    table::Table::new(true).push_row(&mut line, message, record);
    line
}

/// Appends a message's time in seconds.
pub fn push_seconds(line: &mut Vec<u8>, ticks: i64) {
    if ticks < 0 {
        line.push(b'-');
    }
    push_fixed(line, ticks.unsigned_abs(), 7);
}

fn push_error_names(line: &mut Vec<u8>, errors: Errors) {
    for (index, name) in errors.names().enumerate() {
        if index > 0 {
            line.push(b' ');
        }
        line.extend_from_slice(name.as_bytes());
    }
}

fn bus_letter(bus: BusId) -> u8 {
    if bus == BusId::A { b'A' } else { b'B' }
}

fn direction_letter(transmit: bool) -> u8 {
    if transmit { b'T' } else { b'R' }
}

fn format_name(parts: Option<Parts<'_>>) -> &'static str {
    match parts.and_then(|parts| parts.format()) {
        Some(Format::BcToRt) => "BC-RT",
        Some(Format::RtToBc) => "RT-BC",
        Some(Format::RtToRt) => "RT-RT",
        Some(Format::Mode | Format::ModeTransmit | Format::ModeReceive) => "mode",
        Some(Format::BroadcastBcToRt) => "BC-all",
        Some(Format::BroadcastRtToRt) => "RT-all",
        Some(Format::BroadcastMode | Format::BroadcastModeReceive) => "mode-all",
        None => "invalid",
    }
}
