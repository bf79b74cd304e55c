//! A chip's controller: the instruction list, on the core's controller engine.

use flatsat_core::mil1553::{
    Burst, BusId, Command, Controller, ControllerConfig, Errors, Message, Outcome, Record, Retry, Status,
};
use flatsat_core::storage::Fixed;
use flatsat_core::time::Time;

use super::memory::Memory;

/// The data sheet gives no figure for this.
const INSTRUCTION: Time = Time::from_nanos(500);
/// Leaves the wire idle for the least of the 6 to 9 µs that the data sheet gives.
const GAP: Time = Time::from_micros(8);

#[derive(Clone, Copy, PartialEq)]
enum State {
    Halted,
    Fetching(Time),
    /// In a jump to itself, which only the host can end.
    Spinning,
    Sending {
        block: u16,
        next_message: Option<Time>,
    },
}

pub struct Sequencer {
    state: State,
    engine: Controller<Fixed<1>>,
    on_wire: bool,
}

fn read_message(memory: &mut Memory, block: u16) -> Message {
    let (control, config) = (memory[block], memory[0x32]);
    let rt_to_rt = control & 1 != 0;
    memory.require(block.is_multiple_of(if rt_to_rt { 16 } else { 8 }), "a message block is not aligned");
    memory.require(config & 0xC0C1 == 0x00C1, "only one set of controller options is modelled");
    let unmasked =
        [(14, 1 << 10), (13, 1 << 8), (12, 1 << 3), (11, 1 << 2), (10, 1), (9, 7 << 5), (5, 1 << 4)]
            .into_iter()
            .fold(0, |bits, (mask, status)| if memory.bit(block, mask) { bits } else { bits | status });
    let retries = memory.bit(0x32, 12) && memory.bit(block, 8);
    let mut message = Message {
        transmit_command: rt_to_rt.then_some(Command(memory[block + 8])),
        bus: Some(if memory.bit(block, 7) { BusId::A } else { BusId::B }),
        retry: Retry {
            count: u8::from(retries) << u8::from(memory.bit(0x32, 11)),
            on_other_bus: u8::from(memory.bit(0x32, 10)) | u8::from(memory.bit(0x32, 9)) << 1,
            on_status: if memory.bit(0x32, 8) { unmasked } else { 0 },
        },
        ..Message::new(Command(memory[block + 1]))
    };
    message
        .data
        .extend(&core::array::from_fn::<_, 32, _>(|at| memory[memory[block + 2].wrapping_add(at as u16)]));
    message
}

fn write_outcome(memory: &mut Memory, block: u16, outcome: &Outcome<'_>, now: Time) {
    let Some(parts) = outcome.record.parts() else { return };
    let has = |error| outcome.record.errors.contains(error);
    let statuses = [(7, parts.status), (9, parts.receiver_status)];
    let any_status =
        |bits| statuses.iter().any(|(_, status)| status.is_some_and(|status: Status| status.has(bits)));
    let malformed = [Errors::FORMAT, Errors::WORD_COUNT, Errors::SYNC, Errors::INVALID_WORD].map(has);
    let sender = parts.transmit_command.unwrap_or(parts.command);
    let good_data = sender.is_transmit() && !parts.data.is_empty() && !malformed.contains(&true);
    let bits = [
        (15, true),
        (13, outcome.record.bus == BusId::B),
        (11, any_status(0x7FF)),
        (10, malformed.contains(&true)),
        (9, has(Errors::TIMEOUT)),
        (7, any_status(read_message(memory, block).retry.on_status)),
        (4, good_data),
    ];
    let flags = bits.into_iter().chain([3, 2, 1, 0].into_iter().zip(malformed));
    memory[block + 5] =
        flags.fold(u16::from(outcome.retries) << 5, |all, (bit, set)| all | u16::from(set) << bit);
    memory[block + 4] = memory.time_tag(now);
    memory[0x4F] = block;
    for (place, status) in statuses {
        status.inspect(|status| memory[block + place] = status.0);
    }
    if sender.is_transmit() {
        let data = parts.data.iter().take(sender.data_words());
        data.zip(memory[block + 2]..).for_each(|(&word, address)| memory.store(address, word));
    }
}

impl Sequencer {
    pub fn new() -> Self {
        let engine = Controller::new(ControllerConfig { gap: GAP, ..ControllerConfig::default() });
        Self { state: State::Halted, engine, on_wire: false }
    }

    pub fn is_active(&self) -> bool {
        self.state != State::Halted
    }

    pub fn start(&mut self, memory: &mut Memory, now: Time) {
        memory.require(!self.is_active(), "the controller was started while it ran");
        (memory[0x34], self.state) = (memory[0x33], State::Fetching(now));
    }

    /// The host has written something.
    pub fn wake(&mut self, now: Time) {
        if self.state == State::Spinning {
            self.state = State::Fetching(now + INSTRUCTION);
        }
    }

    pub fn due(&self) -> Time {
        match self.state {
            State::Fetching(at) => at,
            State::Sending { .. } if !self.on_wire => self.engine.due(),
            _ => Time::MAX,
        }
    }

    /// Does what is due, and returns anything to send.
    pub fn step(&mut self, memory: &mut Memory, now: Time) -> Option<Burst> {
        let State::Sending { block, next_message } = self.state else {
            self.state = self.execute(memory, now);
            return None;
        };
        let mut burst = Burst::default();
        self.on_wire = self.engine.begin(now, &mut burst);
        let period =
            if memory.bit(0x32, 5) { Time::from_micros(memory[block + 3].into()) } else { Time::ZERO };
        self.state = State::Sending { block, next_message: next_message.or(Some(now + period)) };
        memory[block + 5] = 1 << 14;
        if memory.bit(0, 15 - burst.bus as u8) {
            // Nothing comes back from an inhibited transmitter, so its loop-back test fails.
            memory[block + 5] = 1 << 15 | 1 << 9 | 1 << 8;
            *self = Self { state: State::Fetching(burst.end()), ..Self::new() };
            return None;
        }
        Some(burst)
    }

    fn execute(&mut self, memory: &mut Memory, now: Time) -> State {
        let at = memory[0x34];
        let (word, parameter) = (memory[at], memory[at.wrapping_add(1)]);
        let is_valid = word.count_ones() % 2 == 1 && word >> 5 & 31 == 0b01010;
        if !memory.bit(0, 12) || !is_valid {
            memory[0x07] |= memory[0x10] & u16::from(!is_valid) << 10;
            return State::Halted;
        }
        memory[0x34] = at.wrapping_add(2);
        let next = now + INSTRUCTION;
        match (word >> 10 & 31, word & 31) {
            (0x01, 15) if self.engine.send(next, read_message(memory, parameter)).is_ok() => {
                State::Sending { block: parameter, next_message: None }
            }
            (0x02, 15) => {
                memory[0x34] = parameter;
                if parameter == at { State::Spinning } else { State::Fetching(next) }
            }
            (0x07, 15) => State::Halted,
            (0x08, 15) => State::Fetching(next + Time::from_micros(parameter.into())),
            _ => {
                memory.require(false, "only unconditional XEQ, JMP, HLT and DLY are modelled");
                State::Halted
            }
        }
    }

    /// A message on the wire has ended at `now`.
    pub fn judge(&mut self, memory: &mut Memory, record: &Record<'_>, now: Time) {
        let State::Sending { block, next_message: Some(next_message) } = self.state else { return };
        if core::mem::take(&mut self.on_wire) {
            self.engine.release(now);
            if let Some(outcome) = self.engine.judge(record) {
                write_outcome(memory, block, &outcome, now);
                self.state = State::Fetching(now.max(next_message));
            }
        }
    }
}
