//! A message as a line for people.

use flatsat_core::mil1553::{Command, Record};

use super::{bus_letter, direction_letter, format_name, push_error_names, push_seconds};
use crate::chapter10::Message;
use crate::text::{push_integer, push_words};

pub(super) const HEADING: &str =
    "time_s          channel bus format    RT-T/R-SA-count          status     data\n";

/// Pads to a column, and leaves at least one space.
fn pad_to(line: &mut Vec<u8>, column: usize) {
    line.resize(column.max(line.len() + 1), b' ');
}

/// `09-T-03-26`, or `10-T-00-M02` for a mode code.
fn push_command(line: &mut Vec<u8>, command: Command) {
    let digits = |number: u8| [b'0' + number / 10, b'0' + number % 10];
    line.extend(digits(command.address()));
    line.extend([b'-', direction_letter(command.is_transmit()), b'-']);
    line.extend(digits(command.subaddress()));
    if command.is_mode() {
        line.extend(b"-M");
        line.extend(digits(command.count_or_code()));
    } else {
        line.push(b'-');
        line.extend(digits(command.data_words() as u8));
    }
}

/// A short name, such as `RT-BC 09-T-03-26`, and the details by theirs.
pub(crate) fn describe(record: &Record<'_>) -> (String, [(&'static str, String); 2]) {
    let (parts, mut words, mut errors) = (record.parts(), Vec::new(), Vec::new());
    let mut name = Vec::from(format_name(parts));
    for command in parts.into_iter().flat_map(|parts| [Some(parts.command), parts.transmit_command]).flatten()
    {
        name.push(b' ');
        push_command(&mut name, command);
    }
    if record.errors.any() {
        name.extend(b" ERROR");
    }
    push_words(&mut words, record.words);
    push_error_names(&mut errors, record.errors);
    let [name, words, errors] = [name, words, errors].map(|text| String::from_utf8_lossy(&text).into_owned());
    (name, [("words", words), ("errors", errors)])
}

pub(super) fn push_line(line: &mut Vec<u8>, message: &Message<'_>, record: &Record<'_>) {
    let (start, parts) = (line.len(), record.parts());
    push_seconds(line, message.time);
    pad_to(line, start + 16);
    push_integer(line, message.channel);
    pad_to(line, start + 24);
    line.push(bus_letter(record.bus));
    pad_to(line, start + 28);
    line.extend_from_slice(format_name(parts).as_bytes());
    if let Some(parts) = parts {
        pad_to(line, start + 38);
        push_command(line, parts.command);
        if let Some(command) = parts.transmit_command {
            line.push(b' ');
            push_command(line, command);
        }
        pad_to(line, start + 63);
        match (parts.status, parts.receiver_status) {
            (Some(first), Some(second)) => push_words(line, &[first.0, second.0]),
            (Some(only), None) | (None, Some(only)) => push_words(line, &[only.0]),
            (None, None) => line.push(b'-'),
        }
        if !parts.data.is_empty() {
            pad_to(line, start + 74);
            push_words(line, parts.data);
        }
    }
    if record.errors.any() {
        line.extend(b"  ERROR: ");
        push_error_names(line, record.errors);
    }
    line.push(b'\n');
}
