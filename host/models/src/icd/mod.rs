//! A terminal and a controller whose messages come from an interface definition, with its signals as fields.

pub mod controller;
mod frames;
mod signals;
pub mod terminal;

use std::path::Path;
use std::rc::Rc;

use flatsat_bench::{SettingError, Settings};
use flatsat_icd::{Icd, Message};

/// The key that names the definition's file.
const TABLE: &str = "table";

fn read(settings: &Settings, file: &Path) -> Result<Rc<Icd>, SettingError> {
    settings.read_shared(TABLE, file, |bytes| Icd::parse(&file.to_string_lossy(), bytes))
}

/// A table's name as a part of a path: `Bus volts` becomes `Bus_volts`.
fn as_name(text: &str) -> String {
    text.replace(|c: char| !c.is_alphanumeric() && c != '-', "_")
}

/// Such as `tx2`, as `mil1553.terminal` has it.
fn subaddress_name(message: &Message) -> String {
    format!("{}{}", if message.transmit { "tx" } else { "rx" }, message.subaddress)
}
