//! A model as a remote terminal.

use flatsat_bench::{SettingError, check_range};
use flatsat_core::mil1553::{
    Buffering, Buffers, BusId, Command, Direction, Handled, Legality, Terminal, TerminalConfig, Verdict,
    timing,
};
use flatsat_kernel::{Context, Entry, FieldType, Outbox, Publisher, Time, ValueRef};
use serde::{Deserialize, Serialize};

use crate::memory::Memory;
use crate::orders::Order;
use crate::port::Role;

/// The most messages that one subaddress can queue.
pub const MAX_QUEUE_DEPTH: u16 = 4096;
/// Far beyond the standard's 12 µs, so that a bench can hold a terminal that is too slow.
pub(crate) const SLOWEST_RESPONSE: Time = Time::from_millis(1);

pub(crate) const WRITE: u16 = 0;
pub(crate) const DISCARD: u16 = 1;
pub(crate) const CONDITIONS: u16 = 2;
pub(crate) const VECTOR: u16 = 3;
pub(crate) const BUILT_IN_TEST: u16 = 4;
pub(crate) const POWER: u16 = 5;
pub(crate) const SILENCE: u16 = 6;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SubaddressSpec {
    pub number: u8,
    pub direction: Direction,
    /// Only a transmit subaddress can be queued: received data goes to the model message by message.
    pub buffering: Buffering,
    pub legality: Legality,
    /// Whether the model hears of each message that this subaddress carries. A wrap-around subaddress
    /// tells only of those that it receives.
    pub heard: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TerminalSpec {
    pub config: TerminalConfig,
    pub subaddresses: Vec<SubaddressSpec>,
    /// Bit n makes mode code n illegal.
    pub illegal_mode_codes: u32,
    /// Bit n has the model hear of mode code n.
    pub heard_mode_codes: u32,
}

impl TerminalSpec {
    pub fn new(config: TerminalConfig) -> Self {
        Self { config, subaddresses: Vec::new(), illegal_mode_codes: 0, heard_mode_codes: 0 }
    }

    /// Errors name the keys `address`, `response_time` and `subaddresses.N`.
    pub(crate) fn build(&self) -> Result<Terminal<Memory>, SettingError> {
        check_range("address", self.config.address, 0..=30)?;
        check_range("response_time", self.config.response_time, timing::MIN_RESPONSE..=SLOWEST_RESPONSE)?;
        let mut memory = Buffers::default();
        memory.illegal_mode_codes = self.illegal_mode_codes;
        for (index, &SubaddressSpec { number, direction, buffering, legality, .. }) in
            self.subaddresses.iter().enumerate()
        {
            let key = format!("subaddresses.{index}");
            if let Buffering::Queued(depth) = buffering {
                let key = format!("{key}.queue");
                check_range(&key, depth, 1..=MAX_QUEUE_DEPTH)?;
                if direction != Direction::Transmit {
                    return Err(SettingError::new(key, "only a transmit subaddress has a queue"));
                }
            }
            memory.declare(number, direction, buffering, legality).map_err(|e| SettingError::new(key, e))?;
        }
        Ok(Terminal::new(self.config, Memory::new(memory, self.subaddresses.clone())))
    }

    pub(crate) fn interest(&self) -> Interest {
        let mut subaddresses = [0; 2];
        for spec in self.subaddresses.iter().filter(|spec| spec.heard) {
            subaddresses[usize::from(spec.direction == Direction::Transmit)] |= 1 << (spec.number % 32);
        }
        Interest { subaddresses, mode_codes: self.heard_mode_codes }
    }
}

/// The messages that a model hears of.
pub(crate) struct Interest {
    /// By T/R bit, a bit for each subaddress.
    subaddresses: [u32; 2],
    mode_codes: u32,
}

impl Interest {
    /// Puts the notice of `message` in `words`, if the model asked for one.
    #[inline]
    pub fn notice(&self, message: &Handled, words: &mut Vec<u16>) -> bool {
        let command = message.command;
        let asked = match command.is_mode() {
            true => self.mode_codes >> command.count_or_code(),
            false => self.subaddresses[usize::from(command.is_transmit())] >> command.subaddress(),
        };
        let heard = asked & 1 != 0 && message.verdict == Verdict::Done;
        if heard {
            words.clear();
            words.extend_from_slice(&[command.0, message.bus as u16 | u16::from(message.rt_to_rt) << 1]);
            words.extend_from_slice(message.data);
        }
        heard
    }
}

/// A model's handle on its terminal. What it sets holds for every command that ends from then on.
///
/// Nothing here makes the run wait for the model's node. An order that the terminal cannot carry out, such
/// as a write to a full queue, aborts the run when the bus comes to it.
#[derive(Clone, Copy, Debug)]
pub struct TerminalPort {
    outbox: Outbox,
    service: Entry,
}

impl TerminalPort {
    /// Plugs the model into `bus`, or into the bench's only one. A model has at most one port.
    pub fn publish(
        publisher: &mut Publisher,
        bus: Option<String>,
        spec: TerminalSpec,
    ) -> Result<Self, SettingError> {
        spec.build()?;
        let (outbox, service) = Role::Terminal(spec).publish(publisher, bus);
        Ok(Self { outbox, service })
    }

    /// Declares that hearing of a message never makes the model give an order. The bus then need not
    /// wait for its node before the terminal's next message.
    pub fn only_listens(self, publisher: &mut Publisher) -> Self {
        publisher.never_appends(self.service);
        self
    }

    /// The message that has just been carried out, if that is why the model's handler runs.
    #[inline]
    pub fn message<'a>(&self, entry: Entry, argument: ValueRef<'a>) -> Option<Handled<'a>> {
        let (&[command, flags], data) = <[u16]>::of(argument).split_first_chunk()?;
        (entry == self.service).then_some(Handled {
            command: Command(command),
            bus: if flags & 1 == 0 { BusId::A } else { BusId::B },
            rt_to_rt: flags & 2 != 0,
            verdict: Verdict::Done,
            data,
        })
    }

    /// Replaces a transmit subaddress's buffer, or adds a message to its queue.
    pub fn write(&self, cx: &mut Context, subaddress: u8, words: &[u16]) {
        self.order(cx, WRITE, subaddress.into(), words);
    }

    /// Empties a transmit subaddress's queue.
    pub fn discard(&self, cx: &mut Context, subaddress: u8) {
        self.order(cx, DISCARD, subaddress.into(), &[]);
    }

    /// Raises these of the service request, busy, subsystem flag and terminal flag bits, and clears the rest.
    pub fn set_conditions(&self, cx: &mut Context, status_bits: u16) {
        self.order(cx, CONDITIONS, status_bits, &[]);
    }

    pub fn set_vector_word(&self, cx: &mut Context, word: u16) {
        self.order(cx, VECTOR, word, &[]);
    }

    pub fn set_built_in_test_word(&self, cx: &mut Context, word: u16) {
        self.order(cx, BUILT_IN_TEST, word, &[]);
    }

    /// An unpowered terminal hears no command, and drops all other orders. When the power returns, its
    /// buffers are empty and its status is clear, so off and on at once is a reset. A terminal on a board
    /// cannot be switched off: that aborts the run.
    pub fn set_powered(&self, cx: &mut Context, is_on: bool) {
        self.order(cx, POWER, is_on.into(), &[]);
    }

    /// A silent terminal hears no command, but keeps its buffers and takes orders. It speaks again when its
    /// power has been off. A terminal on a board cannot be silenced: that aborts the run.
    pub fn set_silent(&self, cx: &mut Context, is_silent: bool) {
        self.order(cx, SILENCE, is_silent.into(), &[]);
    }

    fn order(&self, cx: &mut Context, code: u16, target: u16, words: &[u16]) {
        Order { code, target, words }.post(cx, self.outbox);
    }
}
