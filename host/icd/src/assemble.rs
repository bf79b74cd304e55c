//! Gathers rows into messages, and refuses those that contradict each other.

use std::collections::HashMap;

use flatsat_core::mil1553::{BROADCAST, Command};

use crate::entry::{Entry, Numbering, quoted};
use crate::{ADDRESSES, Icd, Message, Signal, TIME_COLUMN, address, define};

pub(crate) struct Assembly {
    icd: Icd,
    /// For each signal of each message: its row, and that with the column of its name.
    origins: Vec<Vec<(String, String)>>,
    devices: [Option<String>; 32],
}

impl Assembly {
    pub fn new() -> Self {
        let icd = Icd { messages: Vec::new(), by_address: vec![None; ADDRESSES] };
        Self { icd, origins: Vec::new(), devices: Default::default() }
    }

    pub fn add(&mut self, entry: &Entry, numbering: Numbering) -> Result<(), String> {
        let command = command(entry)?;
        let signal = define::signal(entry, numbering)?;
        self.name_device(entry, command.address())?;
        let index = self.icd.find(command).unwrap_or_else(|| self.add_message(command));
        let message = &mut self.icd.messages[index];
        if let Some(other) = message.signals.iter().position(|other| overlap(other, &signal)) {
            let (name, row) = (&message.signals[other].name, &self.origins[index][other].0);
            return Err(entry.error("bits", format!("{} overlaps {name}, of {row}", signal.name)));
        }
        match (entry.number("rate")?, message.rate) {
            (Some(..=0.0), _) => return Err(entry.expected("rate", "a number of messages a second")),
            (Some(rate), Some(earlier)) if rate != earlier => {
                return Err(entry.error("rate", format!("this message already has the rate {earlier}")));
            }
            (rate, earlier) => message.rate = rate.or(earlier),
        }
        message.words = message.words.max(signal.words().end as u8);
        message.signals.push(signal);
        self.origins[index].push((entry.place.clone(), entry.error("name", "")));
        Ok(())
    }

    pub fn finish(mut self) -> Result<Icd, String> {
        let mut rows = HashMap::from([(TIME_COLUMN.to_owned(), "the column of times")]);
        for (message, origins) in self.icd.messages.iter_mut().zip(&self.origins) {
            message.device.clone_from(&self.devices[usize::from(message.terminal)]);
            for (signal, (row, cell)) in message.signals.iter().zip(origins) {
                let name = message.full_name(signal);
                if let Some(other) = rows.insert(name.clone(), row) {
                    return Err(format!("{cell}{} is also the name in {other}", quoted(&name)));
                }
            }
        }
        if self.icd.messages.is_empty() { Err("the table has no signals".into()) } else { Ok(self.icd) }
    }

    fn add_message(&mut self, command: Command) -> usize {
        let index = self.icd.messages.len();
        self.icd.by_address[address(command)] = Some(index as u16);
        self.icd.messages.push(Message {
            terminal: command.address(),
            subaddress: command.subaddress(),
            transmit: command.is_transmit(),
            device: None,
            rate: None,
            words: 0,
            signals: Vec::new(),
        });
        self.origins.push(Vec::new());
        index
    }

    fn name_device(&mut self, entry: &Entry, terminal: u8) -> Result<(), String> {
        let Some(name) = define::name(entry, "device")? else { return Ok(()) };
        let holder = self.devices.iter().position(|device| device.as_ref() == Some(&name));
        let cause = match (&mut self.devices[usize::from(terminal)], holder) {
            (Some(earlier), None) => format!("terminal {terminal} is already named {earlier}"),
            (_, Some(other)) if other != usize::from(terminal) => {
                format!("{name} is already terminal {other}")
            }
            (device, _) => {
                *device = Some(name);
                return Ok(());
            }
        };
        Err(entry.error("device", cause))
    }
}

fn command(entry: &Entry) -> Result<Command, String> {
    let number = |column, least, greatest| match entry.span(column, least, greatest) {
        Some((low, high)) if low == high => Ok(low as u8),
        _ => Err(entry.expected(column, format!("a number from {least} to {greatest}"))),
    };
    let (terminal, subaddress) = (number("terminal", 0, 31)?, number("subaddress", 1, 30)?);
    let transmit = match entry.keyword("direction").as_str() {
        "transmit" | "t" | "tx" | "rtbc" => true,
        "receive" | "r" | "rx" | "bcrt" => false,
        _ => return Err(entry.expected("direction", "transmit or receive, as the terminal sees it")),
    };
    if transmit && terminal == BROADCAST {
        return Err(entry.error("direction", "terminal 31 is broadcast, which is only received"));
    }
    Ok(Command::new(terminal, transmit, subaddress, 0))
}

fn overlap(one: &Signal, other: &Signal) -> bool {
    one.place.masks().any(|(word, mask)| other.place.masks().any(|(at, bits)| at == word && bits & mask != 0))
}
