//! A controller's message as the chip holds it.

use embedded_hal::spi::SpiDevice;
use flatsat_core::mil1553::timing::{self, WORD};
use flatsat_core::mil1553::{BusId, Errors, Message, Outcome, Record, Status};
use flatsat_core::time::Time;

use super::chip::Chip;
use super::map::{BLOCK_DATA, BLOCKS, flag};
use super::monitor::RecordWords;
use crate::port::PortError;

/// The block says nothing of response times, so this is assumed: the middle of what is allowed.
pub const RESPONSE: Time = Time::from_micros(8);
const TIMEOUT: Time = Time::from_micros(18);

/// Status bits, and the bit of the control word that keeps them from causing a retry.
const MASKS: [(u16, u16); 7] = [
    (Status::MESSAGE_ERROR, 1 << 14),
    (Status::SERVICE_REQUEST, 1 << 13),
    (Status::BUSY, 1 << 12),
    (Status::SUBSYSTEM_FLAG, 1 << 11),
    (Status::TERMINAL_FLAG, 1 << 10),
    (Status::RESERVED, 1 << 9),
    (Status::BROADCAST_RECEIVED, 1 << 5),
];

const ENDED: u16 = 1 << 15;
const ON_BUS_B: u16 = 1 << 13;
const NO_RESPONSE: u16 = 1 << 9;
const MASKED_STATUS_SET: u16 = 1 << 7;
const GOOD_DATA: u16 = 1 << 4;
const ERRORS: [(u16, Errors); 6] = [
    (NO_RESPONSE, Errors::TIMEOUT),
    // A coding error, a failed loop-back, or the wrong address.
    (1 << 12 | 1 << 8 | 1 << 3, Errors::FORMAT),
    (1 << 10, Errors::MESSAGE),
    (1 << 2, Errors::WORD_COUNT),
    (1 << 1, Errors::SYNC),
    (1, Errors::INVALID_WORD),
];

/// Whether the chip can retry on just these status bits.
pub fn can_retry_on(bits: u16) -> bool {
    MASKS.iter().fold(bits, |rest, &(group, _)| if rest & group == group { rest & !group } else { rest }) == 0
}

pub const fn address(slot: u16) -> u16 {
    BLOCKS + 16 * slot
}

const fn data_address(slot: u16) -> u16 {
    BLOCK_DATA + 32 * slot
}

fn sends_data(message: &Message) -> bool {
    message.transmit_command.is_none() && !message.command.is_transmit()
}

/// Writes a message that is to hold the next one back for `period`, from start to start.
pub fn write(
    chip: &mut Chip<impl SpiDevice>,
    slot: u16,
    message: &Message,
    period: u16,
) -> Result<(), PortError> {
    let Message { command, transmit_command, retry, .. } = *message;
    let control = MASKS.iter().map(|&(bits, mask)| flag(retry.on_status & bits == 0, mask)).sum::<u16>()
        | flag(retry.count > 0, 1 << 8)
        | flag(message.bus != Some(BusId::B), 1 << 7)
        | flag(command.is_mode() && transmit_command.is_none(), 1 << 2)
        | flag(command.is_broadcast(), 1 << 1)
        | flag(transmit_command.is_some(), 1);
    let second = transmit_command.unwrap_or_default().0;
    let block = [control, command.0, data_address(slot), period, 0, 0, 0, 0, second, 0];
    chip.write_all(address(slot), &block[..if transmit_command.is_some() { 10 } else { 8 }])?;
    let data = &mut [0; 32][..if sends_data(message) { command.data_words() } else { 0 }];
    message.data.copy_padded(data);
    chip.write_all(data_address(slot), data)
}

/// What the chip writes into a block.
pub struct Ending {
    /// The controller's counter at the end of the last try.
    pub tag: u16,
    flags: u16,
    status: u16,
}

impl Ending {
    /// None until the message is over.
    pub fn read(chip: &mut Chip<impl SpiDevice>, slot: u16) -> Result<Option<Self>, PortError> {
        if chip.read(address(slot) + 5)? & ENDED == 0 {
            return Ok(None);
        }
        // The tag comes before the flags, so it can be trusted only on a second reading.
        let mut words = [0; 4];
        chip.read_all(address(slot) + 4, &mut words)?;
        let [tag, flags, _, status] = words;
        Ok(Some(Self { tag, flags, status }))
    }

    /// Rebuilds the last try, which ended at `end`. Data that came with an error is left out.
    pub fn outcome<'a>(
        &self,
        chip: &mut Chip<impl SpiDevice>,
        slot: u16,
        message: &Message,
        end: Time,
        words: &'a mut RecordWords,
    ) -> Result<Outcome<'a>, PortError> {
        let has = |bits| self.flags & bits != 0;
        let errors = (ERRORS.iter().filter(|(bits, _)| has(*bits)))
            .fold(Errors::NONE, |all, &(_, error)| all | error | Errors::MESSAGE);
        let (command, rt_to_rt) = (message.command, message.transmit_command.is_some());
        let data = &mut [0; 32][..message.transmit_command.unwrap_or(command).data_words()];
        let answered = !has(NO_RESPONSE) && !command.is_broadcast();
        let mut statuses = 0;

        words.clear();
        words.extend(&[command.0]);
        words.extend(message.transmit_command.map(|second| second.0).as_slice());
        if sends_data(message) {
            message.data.copy_padded(data);
            words.extend(data);
        }
        if answered || rt_to_rt && (!has(NO_RESPONSE) || has(GOOD_DATA)) {
            statuses += words.extend(&[self.status]);
        }
        if has(GOOD_DATA) {
            chip.read_all(data_address(slot), data)?;
            words.extend(data);
        }
        if rt_to_rt && answered {
            statuses += words.extend(&[chip.read(address(slot) + 9)?]);
        }

        let waited =
            timing::idle(RESPONSE) * statuses as u64 + timing::idle(TIMEOUT) * has(NO_RESPONSE).into();
        let start = end - WORD * words.len() as u64 - waited;
        let bus = if has(ON_BUS_B) { BusId::B } else { BusId::A };
        Ok(Outcome {
            tag: message.tag,
            succeeded: !errors.any() && !has(MASKED_STATUS_SET),
            retries: (self.flags >> 5 & 3) as u8,
            record: Record { start, bus, errors, rt_to_rt, gaps: [Time::ZERO; 2], words },
        })
    }
}
