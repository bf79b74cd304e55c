//! A loaded model as a 1553 terminal or controller.

use std::ops::RangeInclusive;

use flatsat_bench::SettingError;
use flatsat_bus::{ControllerPort, ControllerSpec, SubaddressSpec, TerminalPort, TerminalSpec};
use flatsat_core::mil1553::{Buffering, Command, Direction, Legality, Message, TerminalConfig};
use flatsat_kernel::{Context, Entry, Publisher, Time, ValueRef};

use crate::abi;
use crate::draft::duration;
use crate::instance::Callback;

/// A terminal's handlers lie in three rows of 32: for receiving, transmitting and mode codes.
const ROW: usize = 32;

#[derive(Default)]
enum Spec {
    #[default]
    None,
    Terminal(TerminalSpec),
    Controller(ControllerSpec),
}

#[derive(Default)]
pub struct BusDraft {
    spec: Spec,
    callbacks: Vec<Option<Callback>>,
}

#[derive(Default)]
pub enum Port {
    #[default]
    None,
    Terminal(TerminalPort),
    /// With whether each message is sent only on demand.
    Controller(ControllerPort, Vec<bool>),
}

#[derive(Default)]
pub struct Bus {
    pub port: Port,
    callbacks: Vec<Option<Callback>>,
}

/// A message that the model asked to hear of.
pub struct Heard<'a> {
    pub callback: Option<Callback>,
    pub data: &'a [u16],
    pub succeeded: bool,
    pub status: Option<u16>,
}

pub fn within<T: TryFrom<i64>>(what: &str, value: i64, range: RangeInclusive<i64>) -> Result<T, String> {
    let fitted = T::try_from(value).ok().filter(|_| range.contains(&value));
    fitted.ok_or_else(|| format!("{what} {value} is not from {} to {}", range.start(), range.end()))
}

impl BusDraft {
    /// Gives a controller's message its place in the table.
    pub fn declare(
        &mut self,
        role: i32,
        [a, b]: [i64; 2],
        callback: Option<Callback>,
    ) -> Result<Option<usize>, String> {
        match (role, &mut self.spec) {
            (abi::IS_TERMINAL, Spec::None) => {
                let address = within("the terminal address", a, 0..=30)?;
                self.spec = Spec::Terminal(TerminalSpec::new(TerminalConfig::new(address)));
                self.callbacks = vec![None; 3 * ROW];
            }
            (abi::IS_RECEIVER | abi::IS_TRANSMITTER, Spec::Terminal(spec)) => {
                let (number, transmits) = (within("the subaddress", a, 1..=30)?, role == abi::IS_TRANSMITTER);
                let depth = within("the queue", b, 0..=flatsat_bus::MAX_QUEUE_DEPTH.into())?;
                spec.subaddresses.push(SubaddressSpec {
                    number,
                    direction: if transmits { Direction::Transmit } else { Direction::Receive },
                    buffering: if depth == 0 { Buffering::Single } else { Buffering::Queued(depth) },
                    legality: Legality::ANY,
                    heard: callback.is_some(),
                });
                self.callbacks[usize::from(transmits) * ROW + usize::from(number)] = callback;
            }
            (abi::IS_MODE_CODE, Spec::Terminal(spec)) => {
                let code: usize = within("the mode code", a, 0..=31)?;
                spec.heard_mode_codes |= 1 << code;
                self.callbacks[2 * ROW + code] = callback;
            }
            (abi::IS_CONTROLLER, Spec::None) => {
                let mut spec = ControllerSpec::default();
                spec.config.minor_frame = duration(a)?;
                spec.frames.extend((spec.config.minor_frame != Time::ZERO).then(Vec::new));
                self.spec = Spec::Controller(spec);
            }
            (abi::IS_MESSAGE, Spec::Controller(spec)) => {
                let place = spec.messages.len();
                let mut message = Message::new(Command(within("the command word", a, 0..=0xFFFF)?));
                message.retry.on_status = message.refusal_bits();
                spec.messages.push(message);
                let list = if b == 0 { Some(&mut spec.aperiodic) } else { spec.frames.first_mut() };
                list.ok_or("a periodic message needs a controller with a frame")?.push(place);
                spec.heard.extend(callback.map(|_| place));
                self.callbacks.push(callback);
                return Ok(Some(place));
            }
            (abi::IS_TERMINAL | abi::IS_CONTROLLER, _) => Err("a model is one terminal or one controller")?,
            (abi::IS_RECEIVER..=abi::IS_MODE_CODE, _) => Err("it must first declare that it is a terminal")?,
            (abi::IS_MESSAGE, _) => Err("it must first declare that it is a controller")?,
            _ => Err(format!("{role} is nothing that a model can declare"))?,
        }
        Ok(None)
    }

    pub fn publish(self, publisher: &mut Publisher, bus: Option<String>) -> Result<Bus, SettingError> {
        let port = match self.spec {
            Spec::None if bus.is_some() => {
                return Err(SettingError::new("bus", "this model is not on a bus"));
            }
            Spec::None => Port::None,
            Spec::Terminal(spec) => Port::Terminal(TerminalPort::publish(publisher, bus, spec)?),
            Spec::Controller(spec) => {
                let mut on_demand = vec![false; spec.messages.len()];
                spec.aperiodic.iter().for_each(|&place| on_demand[place] = true);
                Port::Controller(ControllerPort::publish(publisher, bus, spec)?, on_demand)
            }
        };
        Ok(Bus { port, callbacks: self.callbacks })
    }
}

impl Bus {
    /// The message that has just ended, if that is why the model's handler runs.
    pub fn heard<'a>(&self, entry: Entry, argument: ValueRef<'a>) -> Option<Heard<'a>> {
        let callback = |index: usize| self.callbacks.get(index).copied().flatten();
        match &self.port {
            Port::None => None,
            Port::Terminal(port) => port.message(entry, argument).map(|message| {
                let command = message.command;
                let index = match command.is_mode() {
                    true => 2 * ROW + usize::from(command.count_or_code()),
                    false => usize::from(command.is_transmit()) * ROW + usize::from(command.subaddress()),
                };
                Heard { callback: callback(index), data: message.data, succeeded: true, status: None }
            }),
            Port::Controller(port, _) => port.outcome(entry, argument).map(|outcome| {
                let parts = outcome.record.parts();
                Heard {
                    callback: callback(outcome.tag as usize),
                    data: parts.as_ref().map_or(&[], |parts| parts.data),
                    succeeded: outcome.succeeded,
                    status: parts.and_then(|parts| parts.status).map(|status| status.0),
                }
            }),
        }
    }

    pub fn set_powered(&self, cx: &mut Context, is_powered: bool) {
        match &self.port {
            Port::None => {}
            Port::Terminal(port) => port.set_powered(cx, is_powered),
            Port::Controller(port, on_demand) => {
                (0..on_demand.len())
                    .for_each(|place| port.set_enabled(cx, place, is_powered || on_demand[place]));
            }
        }
    }
}
