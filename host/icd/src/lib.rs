//! Interface definitions: the signals in 1553 messages, and their values in engineering units.
//!
//! ```
//! use flatsat_icd::Icd;
//! use flatsat_kernel::{Value, ValueRef};
//!
//! let table = "name,terminal,subaddress,direction,word (from 1),bits (lsb 0),type,scale\n\
//!              volts,5,1,transmit,1,15..4,unsigned,0.01\n";
//! let icd = Icd::parse("power.csv", table.as_bytes())?;
//! let (volts, mut words) = (&icd.messages()[0].signals[0], [0]);
//! volts.encode(ValueRef::Float(28.0), &mut words)?;
//! assert_eq!((words, volts.decode(&words)), ([2800 << 4], Value::Float(28.0)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod assemble;
mod define;
pub mod dump;
mod encoding;
mod entry;
mod from_csv;
mod from_toml;
mod signal;
mod tolerances;

use std::path::Path;

use flatsat_core::mil1553::{Command, Record, Status};

pub use signal::{Misfit, Signal};
pub use tolerances::Tolerances;

pub const MAX_TABLE_BYTES: usize = 16 << 20;
/// The first column of a decoded recording, so no signal has this name.
pub const TIME_COLUMN: &str = "time";
/// A command word without its word count.
const ADDRESSES: usize = 1 << 11;

#[derive(Debug, thiserror::Error)]
#[error("{file}: {cause}")]
pub struct Error {
    pub file: String,
    /// Begins with the row and column, where there are any.
    pub cause: String,
}

/// The data words of one terminal, subaddress and direction.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    /// 31 is broadcast.
    pub terminal: u8,
    pub subaddress: u8,
    /// Whether the terminal transmits the words.
    pub transmit: bool,
    /// The terminal's name, if any of its rows gives one.
    pub device: Option<String>,
    /// Messages a second.
    pub rate: Option<f64>,
    /// Up to the last word that a signal uses.
    pub words: u8,
    pub signals: Vec<Signal>,
}

impl Message {
    pub fn command(&self) -> Command {
        Command::new(self.terminal, self.transmit, self.subaddress, self.words % 32)
    }

    /// `device.name`, or the name alone. It is unique in the table.
    pub fn full_name(&self, signal: &Signal) -> String {
        self.device.as_ref().map_or_else(|| signal.name.clone(), |device| format!("{device}.{}", signal.name))
    }

    /// The data words with each signal at its initial value.
    pub fn initial_words(&self) -> Vec<u16> {
        let mut words = vec![0; self.words.into()];
        self.signals.iter().for_each(|signal| signal.store(signal.initial, &mut words));
        words
    }
}

/// A checked table.
#[derive(Clone, Debug, PartialEq)]
pub struct Icd {
    messages: Vec<Message>,
    by_address: Vec<Option<u16>>,
}

impl Icd {
    /// Reads TOML if `file_name` ends in `.toml`, and otherwise CSV.
    pub fn parse(file_name: &str, bytes: &[u8]) -> Result<Self, Error> {
        let is_toml = Path::new(file_name).extension().is_some_and(|end| end.eq_ignore_ascii_case("toml"));
        let mut table = assemble::Assembly::new();
        let read = match is_toml {
            _ if bytes.len() > MAX_TABLE_BYTES => {
                Err(format!("a table may have at most {} MiB", MAX_TABLE_BYTES >> 20))
            }
            true => from_toml::read(bytes, &mut table),
            false => from_csv::read(bytes, &mut table),
        };
        read.and_then(|()| table.finish()).map_err(|cause| Error { file: file_name.into(), cause })
    }

    /// In the order of their first rows.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// The index of the message that `command` addresses, whatever its word count.
    #[inline]
    pub fn find(&self, command: Command) -> Option<usize> {
        self.by_address[address(command)].map(usize::from)
    }

    /// The indexes of the messages that `record` addresses. An RT-to-RT transfer may have two.
    #[inline]
    pub fn addressed(&self, record: &Record<'_>) -> [Option<usize>; 2] {
        let find = |index: usize| self.find(Command(*record.words.get(index)?));
        [find(0), if record.rt_to_rt { find(1) } else { None }]
    }
}

fn address(command: Command) -> usize {
    usize::from(command.0 >> 5)
}

/// A record's data words, unless it is flagged or incomplete, or a terminal was busy or reported an error.
#[inline]
pub fn sound_data<'a>(record: &Record<'a>) -> Option<&'a [u16]> {
    let parts = record.parts().filter(|parts| !record.errors.any() && parts.format().is_some())?;
    let answered = |command: Command, status: Option<Status>| match status {
        Some(status) => {
            status.address() == command.address()
                && status.flags() & (Status::MESSAGE_ERROR | Status::BUSY) == 0
        }
        None => command.is_broadcast(),
    };
    let is_sound = match parts.transmit_command {
        Some(second) => {
            parts.command.pairs_with(second)
                && answered(second, parts.status)
                && answered(parts.command, parts.receiver_status)
        }
        None => answered(parts.command, parts.status),
    };
    (is_sound && parts.data.len() == parts.command.data_words()).then_some(parts.data)
}
