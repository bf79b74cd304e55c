//! One signal's cells, and those of its values that the table does not allow.

use std::fmt;

use flatsat_kernel::Type;
use flatsat_record::dump::push_seconds;
use flatsat_record::inert;

use crate::Signal;

/// A signal's values that were beyond its limits, no state of it, or not decimal digits.
#[derive(Debug)]
pub struct Excursion {
    pub signal: String,
    pub count: u64,
    /// The first such value with its unit, and its time in seconds.
    pub first: String,
    pub first_s: String,
}

impl fmt::Display for Excursion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { signal, count, first, first_s } = self;
        write!(f, "{signal} is out of limits in {count} of its messages, first at {first_s} s: {first}")
    }
}

pub(super) struct Column<'a> {
    name: String,
    signal: &'a Signal,
    kind: Type,
    state_cells: Vec<Vec<u8>>,
    excursion: Option<Excursion>,
}

impl<'a> Column<'a> {
    pub fn new(name: String, signal: &'a Signal) -> Self {
        let state_cells = signal.states().iter().map(|(_, name)| text_cell(name)).collect();
        Self { name, signal, kind: signal.kind(), state_cells, excursion: None }
    }

    pub fn heading(&self) -> Vec<u8> {
        text_cell(&self.name)
    }

    pub fn into_excursion(self) -> Option<Excursion> {
        self.excursion
    }

    /// Appends the signal's value, and tells whether `data` was long enough to hold one.
    #[inline]
    pub fn take(&mut self, time: i64, data: &[u16], line: &mut Vec<u8>) -> bool {
        let Some(bits) = self.signal.bits(data) else { return false };
        let cell = line.len();
        if !self.push(bits, line) {
            self.note_excursion(time, &line[cell..]);
        }
        true
    }

    /// Appends a value, and tells whether the table allows it.
    #[inline]
    fn push(&self, bits: u64, line: &mut Vec<u8>) -> bool {
        let signal = self.signal;
        let (number, is_defined) = match (self.kind, signal.whole(bits)) {
            (Type::Bool, _) => {
                line.push(b'0' + bits as u8);
                (bits as f64, true)
            }
            (Type::Text, _) => {
                let state = signal.state(bits);
                match state {
                    Some(state) => line.extend_from_slice(&self.state_cells[state]),
                    None => line.extend_from_slice(itoa::Buffer::new().format(bits).as_bytes()),
                }
                (bits as f64, state.is_some())
            }
            (Type::Int, Some(whole)) => {
                line.extend_from_slice(itoa::Buffer::new().format(whole).as_bytes());
                (whole as f64, true)
            }
            _ => {
                let number = signal.number(bits);
                line.extend_from_slice(ryu::Buffer::new().format(number.unwrap_or(f64::NAN)).as_bytes());
                (number.unwrap_or(f64::NAN), number.is_some())
            }
        };
        is_defined && signal.is_within_limits(number)
    }

    #[cold]
    fn note_excursion(&mut self, time: i64, cell: &[u8]) {
        let first = || {
            let mut seconds = Vec::new();
            push_seconds(&mut seconds, time);
            Excursion {
                signal: self.name.clone(),
                count: 0,
                first: format!("{} {}", String::from_utf8_lossy(cell), self.signal.unit).trim_end().into(),
                first_s: String::from_utf8_lossy(&seconds).into(),
            }
        };
        self.excursion.get_or_insert_with(first).count += 1;
    }
}

fn text_cell(text: &str) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record([inert(text)]).expect("memory takes any write");
    let mut cell = writer.into_inner().expect("memory takes any write");
    cell.pop();
    cell
}
