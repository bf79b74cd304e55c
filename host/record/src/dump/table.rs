//! A message as a row of CSV or an object of JSON, with the same fields in both.
//!
//! Every value is a number, hexadecimal or a word of ours, so nothing needs escaping.

use flatsat_core::mil1553::Record;

use super::{bus_letter, direction_letter, format_name, push_error_names, push_seconds};
use crate::chapter10::{Clock, Message, TICKS_PER_SECOND};
use crate::text::{push_fixed, push_integer, push_words};

pub(super) const COLUMNS: [&str; 19] = [
    "time_s",
    "date",
    "channel",
    "bus",
    "format",
    "terminal",
    "direction",
    "subaddress",
    "word_count",
    "mode_code",
    "source_terminal",
    "source_subaddress",
    "status",
    "receiver_status",
    "gap1_us",
    "gap2_us",
    "errors",
    "data",
    "words",
];

/// Takes the values in the order of [`COLUMNS`].
struct Row<'a> {
    line: &'a mut Vec<u8>,
    json: bool,
    column: usize,
}

impl Row<'_> {
    fn number<T>(&mut self, value: Option<T>, push: impl FnOnce(&mut Vec<u8>, T)) {
        if self.json {
            self.line.extend_from_slice(if self.column == 0 { b"{\"" } else { b",\"" });
            self.line.extend_from_slice(COLUMNS[self.column].as_bytes());
            self.line.extend_from_slice(b"\":");
        } else if self.column > 0 {
            self.line.push(b',');
        }
        self.column += 1;
        match value {
            Some(value) => push(self.line, value),
            None if self.json => self.line.extend_from_slice(b"null"),
            None => {}
        }
    }

    fn text<T>(&mut self, value: Option<T>, push: impl FnOnce(&mut Vec<u8>, T)) {
        let quote = self.json.then_some(b'"');
        self.number(value, |line, value| {
            line.extend(quote);
            push(line, value);
            line.extend(quote);
        });
    }
}

/// One second of a recorder's clock, spelled out. Calendar work for every message would be most of the cost.
struct Second {
    clock: Clock,
    start: i64,
    text: String,
}

pub(super) struct Table {
    json: bool,
    second: Option<Second>,
}

impl Table {
    pub fn new(json: bool) -> Self {
        Self { json, second: None }
    }

    fn push_date(&mut self, line: &mut Vec<u8>, clock: Clock, time: i64) {
        let span = 0..TICKS_PER_SECOND as i64;
        self.second.take_if(|second| second.clock != clock || !span.contains(&(time - second.start)));
        let second = self.second.get_or_insert_with(|| {
            let start = clock.start_of_second(time);
            let mut text = clock.date_at(start).to_string();
            text.truncate(text.len() - ".0000000".len());
            Second { clock, start, text }
        });
        line.extend_from_slice(second.text.as_bytes());
        let zero = line.len();
        push_fixed(line, (time - second.start) as u64, 7);
        line.remove(zero);
    }

    pub fn push_row(&mut self, line: &mut Vec<u8>, message: &Message<'_>, record: &Record<'_>) {
        let parts = record.parts();
        let command = parts.map(|parts| parts.command);
        let source = parts.and_then(|parts| parts.transmit_command);
        let mut row = Row { line, json: self.json, column: 0 };
        row.number(Some(message.time), push_seconds);
        row.text(message.clock, |line, clock| self.push_date(line, clock, message.time));
        row.number(Some(message.channel), push_integer);
        row.text(Some(bus_letter(record.bus)), Vec::push);
        row.text(Some(format_name(parts).as_bytes()), Vec::extend_from_slice);
        row.number(command.map(|command| command.address()), push_integer);
        row.text(command.map(|command| direction_letter(command.is_transmit())), Vec::push);
        row.number(command.map(|command| command.subaddress()), push_integer);
        row.number(command.map(|command| command.data_words()), push_integer);
        row.number(
            command.filter(|command| command.is_mode()).map(|mode| mode.count_or_code()),
            push_integer,
        );
        row.number(source.map(|command| command.address()), push_integer);
        row.number(source.map(|command| command.subaddress()), push_integer);
        for status in parts.map_or([None; 2], |parts| [parts.status, parts.receiver_status]) {
            row.text(status, |line, status| push_words(line, &[status.0]));
        }
        for tenths in message.gap_word.to_le_bytes() {
            row.number((tenths > 0).then_some(tenths), |line, tenths| push_fixed(line, tenths.into(), 1));
        }
        row.text(record.errors.any().then_some(record.errors), push_error_names);
        row.text(Some(parts.map_or(&[][..], |parts| parts.data)), push_words);
        row.text(Some(record.words), push_words);
        line.extend_from_slice(if self.json { b"}\n" } else { b"\n" });
    }
}
