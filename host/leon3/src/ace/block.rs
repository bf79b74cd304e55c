//! A message block: the message that it describes, and the results that go back into it.

use flatsat_core::mil1553::{BusId, Command, DataWords, Errors, Message, Outcome, Retry, Status};
use flatsat_kernel::Fault;
use serde::{Deserialize, Serialize};

use super::bits::{block_status as status, config_1, config_2, config_4, control, has, register, when};
use super::ram::{Ram, advance};
use super::unmodelled;

const STATUS_MASKS: [(u16, u16); 6] = [
    (control::MASK_MESSAGE_ERROR, Status::MESSAGE_ERROR),
    (control::MASK_SERVICE_REQUEST, Status::SERVICE_REQUEST),
    (control::MASK_BUSY, Status::BUSY),
    (control::MASK_SUBSYSTEM_FLAG, Status::SUBSYSTEM_FLAG),
    (control::MASK_TERMINAL_FLAG, Status::TERMINAL_FLAG),
    (control::MASK_RESERVED, Status::RESERVED),
];

const FORMAT_ERRORS: [(Errors, u16); 4] = [
    (Errors::FORMAT, status::ADDRESS_OR_GAP),
    (Errors::WORD_COUNT, status::WORD_COUNT),
    (Errors::SYNC, status::WRONG_SYNC),
    (Errors::INVALID_WORD, status::INVALID_WORD),
];

/// A block, and the settings that its message started with.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Block {
    pub control: u16,
    pub message: Message,
    address: u16,
    /// The block wraps within this many words.
    ring: u32,
    config_4: u16,
}

impl Block {
    pub fn load(ram: &Ram, address: u16, registers: &[u16; register::COUNT]) -> Result<Self, Fault> {
        let ring = if has(registers[register::CONFIG_2], config_2::NO_BOUNDARIES) { 1 << 16 } else { 256 };
        let word = |index| ram.get(advance(address, index, ring));
        let (control, command) = (word(0), Command(word(1)));
        check_control(control, command)
            .map_err(|what| unmodelled(format_args!("{what}, in the message block at {address:#06x},")))?;
        let mut message = Message::new(command);
        message.bus = Some(if has(control, control::BUS_A) { BusId::A } else { BusId::B });
        if has(control, control::RT_TO_RT) {
            message.transmit_command = Some(Command(word(2)));
        } else if !command.is_transmit() {
            message.data = DataWords::new();
            (0..command.data_words() as u16).for_each(|index| _ = message.data.extend(&[word(2 + index)]));
        }
        let mut block = Self { control, message, address, ring, config_4: registers[register::CONFIG_4] };
        if has(registers[register::CONFIG_1], config_1::RETRY) && has(control, control::ALLOW_RETRY) {
            block.message.retry = block.retry(has(registers[register::CONFIG_1], config_1::TWO_RETRIES));
        }
        Ok(block)
    }

    fn retry(&self, twice: bool) -> Retry {
        let is_set = |bit| has(self.config_4, bit);
        let unwanted = self.unmasked_bits() & !self.expected_bits();
        let refusals = (Status::MESSAGE_ERROR | Status::BUSY) & !self.excuses();
        Retry {
            count: 1 + u8::from(twice),
            on_other_bus: u8::from(is_set(config_4::FIRST_RETRY_ON_OTHER_BUS))
                | u8::from(is_set(config_4::SECOND_RETRY_ON_OTHER_BUS)) << 1,
            on_status: when(is_set(config_4::RETRY_ON_STATUS), unwanted)
                | when(self.words_to_receive() > 0, refusals & self.message.refusal_bits()),
        }
    }

    /// The status bits that make a reply without its data valid.
    fn excuses(&self) -> u16 {
        when(has(self.config_4, config_4::MESSAGE_ERROR_NEEDS_NO_DATA), Status::MESSAGE_ERROR)
            | when(has(self.config_4, config_4::BUSY_NEEDS_NO_DATA), Status::BUSY)
    }

    fn expected_bits(&self) -> u16 {
        let is_mask = has(self.config_4, config_4::BROADCAST_BIT_IS_MASK);
        when(!is_mask && has(self.control, control::BROADCAST_RECEIVED), Status::BROADCAST_RECEIVED)
    }

    fn unmasked_bits(&self) -> u16 {
        let is_mask = has(self.config_4, config_4::BROADCAST_BIT_IS_MASK);
        let broadcast =
            when(!is_mask || !has(self.control, control::BROADCAST_RECEIVED), Status::BROADCAST_RECEIVED);
        STATUS_MASKS.iter().fold(broadcast, |bits, &(mask, bit)| bits | when(!has(self.control, mask), bit))
    }

    fn words_to_receive(&self) -> usize {
        let command = self.message.transmit_command.unwrap_or(self.message.command);
        if command.is_transmit() && !command.is_broadcast() { command.data_words() } else { 0 }
    }

    /// How many words the chip sends, and the last of them.
    fn sent(&self) -> (usize, u16) {
        let Message { command, transmit_command, data, .. } = self.message;
        match transmit_command {
            Some(second) => (2, second.0),
            None => (1 + data.len(), data.last().copied().unwrap_or(command.0)),
        }
    }

    /// Stores what the last try brought. Words that did not come leave the RAM as it was.
    pub fn store(&self, outcome: &Outcome, ram: &mut Ram) {
        let Some(parts) = outcome.record.parts() else { return };
        let (sent, last_sent) = self.sent();
        let (loop_back, wanted) = (1 + sent, self.words_to_receive());
        let mut put = |index: usize, words: &[u16]| {
            let start = advance(self.address, index as u16, self.ring);
            let room = (self.ring - u32::from(start) % self.ring) as usize;
            let (head, wrapped) = words.split_at(words.len().min(room));
            ram.set_all(start, head);
            ram.set_all(advance(start, head.len() as u16, self.ring), wrapped);
        };
        put(loop_back, &[outcome.record.words.get(sent - 1).copied().unwrap_or(last_sent)]);
        if let Some(status) = parts.status.filter(|_| self.awaits_status()) {
            put(loop_back + 1, &[status.0]);
            put(loop_back + 2, &parts.data[..parts.data.len().min(wanted)]);
        }
        if let Some(status) =
            parts.receiver_status.filter(|_| sent == 2 && !self.message.command.is_broadcast())
        {
            put(loop_back + 2 + wanted, &[status.0]);
        }
    }

    fn awaits_status(&self) -> bool {
        !self.message.transmit_command.unwrap_or(self.message.command).is_broadcast()
    }

    /// The block status word at the end of the message.
    pub fn judge(&self, outcome: &Outcome) -> u16 {
        let (record, parts) = (outcome.record, outcome.record.parts());
        let statuses = parts.map_or([None; 2], |parts| [parts.status, parts.receiver_status]);
        let (sent, last_sent) = self.sent();
        let mut flaws = FORMAT_ERRORS
            .iter()
            .fold(0, |bits, &(error, bit)| bits | when(record.errors.contains(error), bit));
        let mut is_loop_bad = record.words.get(sent - 1) != Some(&last_sent);
        let (wanted, received) = (self.words_to_receive(), parts.map_or(0, |parts| parts.data.len()));
        match statuses[0] {
            // No terminal has spoken, so any spoilt word was the chip's own.
            None => is_loop_bad |= std::mem::take(&mut flaws) != 0,
            Some(first) => {
                flaws |= when(wanted > 0 && received == 0 && !first.has(self.excuses()), status::WORD_COUNT)
            }
        }
        let errors = when(flaws != 0, status::FORMAT_ERROR)
            | when(record.errors.contains(Errors::TIMEOUT), status::NO_RESPONSE)
            | when(is_loop_bad, status::LOOP_FAILED);
        let unexpected =
            statuses.iter().flatten().fold(0, |bits, word| bits | (word.0 ^ self.expected_bits()));
        let watched = STATUS_MASKS.iter().fold(Status::BROADCAST_RECEIVED, |bits, (_, bit)| bits | bit);
        status::ENDED
            | flaws
            | errors
            | when(errors != 0, status::ERROR)
            | when(record.bus == BusId::B, status::BUS_B)
            | when(has(unexpected, watched), status::STATUS_SET)
            | when(has(unexpected, self.unmasked_bits()), status::MASKED_STATUS_SET)
            | when(outcome.retries == 1, status::ONE_RETRY)
            | when(outcome.retries > 1, status::TWO_RETRIES)
            | when(errors == 0 && wanted > 0 && received == wanted, status::GOOD_DATA)
    }
}

/// Names what the control word asks for, if the model lacks it.
fn check_control(word: u16, command: Command) -> Result<(), &'static str> {
    let format =
        when(command.is_mode(), control::MODE_CODE) | when(command.is_broadcast(), control::BROADCAST);
    let is_bad_transfer = has(word, control::RT_TO_RT) && (command.is_mode() || command.is_transmit());
    if has(word, control::SELF_TEST) {
        Err("the off-line self-test")
    } else if has(word, control::RULES_OF_1553A) {
        Err("MIL-STD-1553A")
    } else if word & (control::MODE_CODE | control::BROADCAST) != format || is_bad_transfer {
        Err("a control word whose format bits disagree with the command")
    } else {
        Ok(())
    }
}
