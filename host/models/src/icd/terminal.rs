//! `icd.terminal`: one terminal of a table.

use std::collections::BTreeSet;
use std::path::PathBuf;

use flatsat_bench::{Built, SettingError, Settings, Span, check_range};
use flatsat_core::mil1553::{BROADCAST, Direction};
use flatsat_icd::{Icd, Message};
use flatsat_kernel::Publisher;
use serde::Deserialize;

use super::signals::Signals;
use super::{TABLE, as_name, read, subaddress_name};
use crate::mil1553::terminal::{SubaddressSettings, TerminalSettings};
use crate::mil1553::{Mode, Terminal};

/// Where Notice 2 of the standard would have a terminal give back what it was sent.
const WRAP_AROUND: u8 = 30;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    table: PathBuf,
    address: Option<u8>,
    bus: Option<String>,
    power: Option<bool>,
    response_time: Option<Span>,
    broadcast: Option<bool>,
    wrap_around: Option<bool>,
    detect_illegal: Option<bool>,
    #[serde(default)]
    illegal_modes: Vec<Mode>,
    #[serde(default)]
    reset_time: Span,
    #[serde(default)]
    self_test_time: Span,
}

/// The given address; or else that of the device with the model's name, or of the table's only terminal.
fn address(icd: &Icd, given: Option<u8>, model: &str) -> Result<u8, SettingError> {
    let own = icd.messages().iter().filter(|message| message.terminal != BROADCAST);
    let terminals: BTreeSet<_> =
        own.map(|message| (message.terminal, message.device.as_deref().map(as_name))).collect();
    let found = terminals.iter().find(|(address, device)| match given {
        Some(given) => given == *address,
        None => terminals.len() == 1 || device.as_deref() == Some(model),
    });
    found.map(|terminal| terminal.0).ok_or_else(|| {
        let known = terminals.iter().map(|(address, device)| match device {
            Some(device) => format!("{address} ({device})"),
            None => address.to_string(),
        });
        let known = known.collect::<Vec<_>>().join(", ");
        match given {
            Some(given) => {
                SettingError::new("address", format!("the table has no terminal {given}, but {known}"))
            }
            None => {
                SettingError::new("", format!("the table has no device {model}; give `address`: {known}"))
            }
        }
    })
}

fn subaddress(number: u8, direction: Direction, words: Option<usize>) -> SubaddressSettings {
    let (data, word_names) = Default::default();
    SubaddressSettings {
        number,
        direction,
        name: None,
        words,
        data,
        word_names,
        broadcast: None,
        queue: None,
    }
}

/// The terminal's own messages, and then the broadcasts that it takes.
fn messages(icd: &Icd, address: u8, takes_broadcasts: bool) -> Result<Vec<&Message>, SettingError> {
    let of = |terminal| icd.messages().iter().filter(move |message| message.terminal == terminal);
    let mut messages: Vec<_> = of(address).collect();
    for broadcast in of(BROADCAST).filter(|_| takes_broadcasts) {
        let number = broadcast.subaddress;
        if messages.iter().any(|own| !own.transmit && own.subaddress == number) {
            let cause = format!(
                "subaddress {number} receives both a broadcast and a message for terminal {address}; \
                 move one, or give this terminal `broadcast = false`"
            );
            return Err(SettingError::new(TABLE, cause));
        }
        messages.push(broadcast);
    }
    Ok(messages)
}

pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
    let keys: Keys = settings.parse()?;
    keys.address.map(|address| check_range("address", address, 0..=BROADCAST - 1)).transpose()?;
    let icd = read(settings, &keys.table)?;
    let address = address(&icd, keys.address, publisher.name())?;
    let messages = messages(&icd, address, keys.broadcast != Some(false))?;
    let mut subaddresses: Vec<_> = (messages.iter())
        .map(|message| {
            let direction = if message.transmit { Direction::Transmit } else { Direction::Receive };
            subaddress(message.subaddress, direction, Some(message.words.into()))
        })
        .collect();
    if keys.wrap_around != Some(false) && messages.iter().all(|message| message.subaddress != WRAP_AROUND) {
        subaddresses.push(subaddress(WRAP_AROUND, Direction::WrapAround, None));
    }
    let terminal = TerminalSettings {
        address,
        bus: keys.bus,
        power: keys.power,
        response_time: keys.response_time,
        broadcast: keys.broadcast,
        detect_illegal: keys.detect_illegal,
        illegal_modes: keys.illegal_modes,
        reset_time: keys.reset_time,
        self_test_time: keys.self_test_time,
        subaddresses,
        ..Default::default()
    };
    let wrap_name = format!("wrap{WRAP_AROUND}");
    Terminal::assemble(terminal, publisher, |publisher, place, _, taken| {
        if place == 0 {
            taken.extend(messages.iter().map(|message| subaddress_name(message)).chain([wrap_name.clone()]));
        }
        match messages.get(place) {
            Some(message) => Signals::publish(publisher, &subaddress_name(message), message, "", taken),
            None => Ok(Signals::publish_bare(publisher, &wrap_name)),
        }
    })
}
