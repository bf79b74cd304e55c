//! A bench file from a recording: its buses, terminals, messages and rates.

mod schedule;
mod survey;

use std::fmt::{self, Write};

use flatsat_core::mil1553::{BROADCAST, Command, timing};
use flatsat_core::time::Time;

use self::schedule::{Row, Schedule};
use self::survey::{Channel, Terminal};
pub use self::survey::{InferError, Survey};

/// What drives the buses.
#[derive(Clone, Copy)]
pub enum Driver<'a> {
    /// A controller that sends the messages at their rates, to a model of each terminal.
    Schedule,
    /// The recording at this path, with models of just these terminals.
    Replay { file: &'a str, models: &'a [u8] },
}

impl Survey {
    /// The text of a bench file. Its names are made of numbers; those in the recording become comments.
    pub fn bench(&self, driver: Driver) -> String {
        let mut text = String::new();
        self.write(&mut text, driver).expect("a string takes any text");
        text
    }

    fn write(&self, out: &mut String, driver: Driver) -> fmt::Result {
        writeln!(out, "# Inferred from a recording by `flatsat bus infer`.")?;
        if let Driver::Schedule = driver {
            let span = self.channels.values().map(Channel::span).max().unwrap_or_default();
            writeln!(out, "\n[bench]\nduration = \"{}ms\"", span.as_nanos() / 1_000_000 + 1)?;
        }
        for (&number, channel) in &self.channels {
            let bus = format!("ch{number}");
            let name = channel.name.as_ref().map(|name| format!(", named {name:?}")).unwrap_or_default();
            writeln!(out, "\n# Channel {number}{name}: {} messages\n[buses.{bus}]", channel.messages)?;
            if channel.slowest_response > timing::NO_RESPONSE_TIMEOUT {
                writeln!(out, "timeout = {}", duration(channel.slowest_response))?;
            }
            match driver {
                Driver::Schedule => write_controller(out, &bus, channel)?,
                Driver::Replay { file, .. } => {
                    write_model(out, &bus, "replay", "replay")?;
                    writeln!(out, "file = {}\nchannel = {number}", toml::Value::from(file))?;
                }
            }
            for (address, terminal) in &channel.terminals {
                if !matches!(driver, Driver::Replay { models, .. } if !models.contains(address)) {
                    write_terminal(out, &bus, *address, terminal)?;
                }
            }
        }
        Ok(())
    }
}

fn duration(time: Time) -> String {
    format!("\"{}us\"", time.as_nanos() as f64 / 1e3)
}

fn hexadecimal(words: &[u16]) -> String {
    format!("[{}]", words.iter().map(|word| format!("0x{word:04X}")).collect::<Vec<_>>().join(", "))
}

fn write_model(out: &mut String, bus: &str, name: &str, kind: &str) -> fmt::Result {
    writeln!(out, "\n[models.{bus}_{name}]\nkind = \"mil1553.{kind}\"\nbus = \"{bus}\"")
}

fn write_terminal(out: &mut String, bus: &str, address: u8, terminal: &Terminal) -> fmt::Result {
    write_model(out, bus, &format!("rt{address}"), "terminal")?;
    writeln!(out, "address = {address}\nresponse_time = {}", duration(terminal.response_time()))?;
    writeln!(out, "subaddresses = [")?;
    for (&(number, transmits), data) in &terminal.subaddresses {
        let rest = match transmits {
            true => format!("\"transmit\", data = {}", hexadecimal(data)),
            false => "\"receive\"".into(),
        };
        writeln!(out, "    {{ number = {number}, direction = {rest} }},")?;
    }
    writeln!(out, "]")
}

fn write_controller(out: &mut String, bus: &str, channel: &Channel) -> fmt::Result {
    let Schedule { minor_frame, frames, response_time, rows } = Schedule::of(channel);
    write_model(out, bus, "bc", "controller")?;
    if frames > 0 {
        writeln!(out, "minor_frame = {}\nminor_frames = {frames}", duration(minor_frame))?;
    }
    writeln!(out, "response_time = {}\nmessages = [", duration(response_time))?;
    for (place, Row { commands, kind, sent_in, remark }) in rows.iter().enumerate() {
        write!(out, "    {{ name = \"m{place}\", {}", addressing(*commands))?;
        if !kind.data.is_empty() {
            write!(out, ", data = {}", hexadecimal(&kind.data))?;
        }
        if 2 * kind.on_bus_b > kind.count {
            write!(out, ", channel = \"B\"")?;
        }
        match sent_in.len() {
            0 => write!(out, ", aperiodic = true")?,
            all if all == frames => {}
            _ => write!(out, ", frames = {sent_in:?}")?,
        }
        writeln!(out, " }},  # {remark}")?;
    }
    writeln!(out, "]")?;
    if channel.left_out > 0 {
        writeln!(out, "# {} faulty messages, or of too many kinds, are left out.", channel.left_out)?;
    }
    Ok(())
}

fn addressing((first, second): (u16, Option<u16>)) -> String {
    let (command, words) = (Command(first), Command(second.unwrap_or(first)).data_words());
    let end = |command: Command| {
        let key = if command.is_transmit() { "from" } else { "to" };
        format!("{key} = {{ terminal = {}, subaddress = {} }}", command.address(), command.subaddress())
    };
    match second {
        Some(second) => format!("{}, {}, words = {words}", end(Command(second)), end(command)),
        None if command.is_mode() || command.is_transmit() && command.address() == BROADCAST => {
            format!("command = 0x{first:04X}")
        }
        None => format!("{}, words = {words}", end(command)),
    }
}
