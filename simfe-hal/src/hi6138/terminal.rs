//! The chip's remote terminal.

use embedded_hal::spi::SpiDevice;
use flatsat_core::mil1553::{
    BROADCAST, Buffering, Command, DataWords, Direction, Handled, Legality, ModeCode, Record, Status,
    TerminalConfig, Verdict,
};
use heapless::Vec;

use super::chip::Chip;
use super::map::{self, BUFFER_WORDS, BUFFERS_PER_TERMINAL, COPIES, SINK, TERMINAL_RUN, ZEROS, flag};
use super::transmit::Transmit;
use super::verdict;
use crate::port::{PortError, TerminalState};

/// Mode data in the descriptors; keep only good data; our own test word; code 16 leaves the service request
/// alone; code 8 sets off no soft reset, after which the terminal would stay stopped.
const CONFIG: u16 = 1 << 7 | 1 << 6 | 1 << 5 | 1 << 1 | 1;
const IGNORE_BROADCASTS: u16 = 1 << 11;
const ONLY_GOOD_MESSAGES_TURN_PING_PONG: u16 = 1 << 1;
const LOCKED: u16 = 1 << 9;
const PING_PONG: u16 = 1 << 2;
const CONDITIONS: u16 =
    Status::SERVICE_REQUEST | Status::BUSY | Status::SUBSYSTEM_FLAG | Status::TERMINAL_FLAG;

const fn descriptor(transmit: bool, subaddress: u8) -> u16 {
    map::DESCRIPTORS + flag(transmit, 0x80) + 4 * subaddress as u16
}

const fn mode_descriptor(transmit: bool, code: u8) -> u16 {
    descriptor(transmit, code) + 0x100
}

enum Role {
    Receive,
    Transmit(Transmit),
    WrapAround { buffer: u16 },
}

struct Subaddress {
    number: u8,
    legality: Legality,
    role: Role,
}

impl Subaddress {
    fn serves(&self, transmit: bool, number: u8) -> bool {
        self.number == number
            && match self.role {
                Role::Receive => !transmit,
                Role::Transmit(_) => transmit,
                Role::WrapAround { .. } => true,
            }
    }
}

pub struct Terminal {
    pub config: TerminalConfig,
    state: TerminalState,
    subaddresses: Vec<Subaddress, { BUFFERS_PER_TERMINAL as usize }>,
    buffers_used: u16,
    pub underruns: u32,
}

/// The address that the chip's pins force on it, if they do.
pub fn locked_address(chip: &mut Chip<impl SpiDevice>) -> Result<Option<u8>, PortError> {
    let pins = chip.read(map::TERMINAL_ADDRESS)?;
    // With even parity the chip would never answer, so it counts as locked to no usable address.
    let address = if (pins >> 10).count_ones() % 2 == 1 { (pins >> 11) as u8 } else { BROADCAST };
    Ok((pins & LOCKED != 0).then_some(address))
}

impl Terminal {
    pub fn start(chip: &mut Chip<impl SpiDevice>, config: TerminalConfig) -> Result<Self, PortError> {
        let state = TerminalState::default();
        let terminal = Self { config, state, subaddresses: Vec::new(), buffers_used: 0, underruns: 0 };
        chip.switch(map::TERMINAL_ENABLE, true)?;
        chip.write(map::TERMINAL_CONFIG, CONFIG | flag(!config.accepts_broadcast, IGNORE_BROADCASTS))?;
        chip.write(map::EXTENDED_CONFIG, ONLY_GOOD_MESSAGES_TURN_PING_PONG)?;
        // The data word of codes 20 and 21 that selects bus A, and bus B.
        chip.write_all(map::BUS_SELECT, &[1, 2])?;
        chip.write_all(ZEROS, &[0; BUFFER_WORDS as usize])?;
        // Even an illegal command writes through its descriptor, so each needs somewhere harmless to point.
        for number in 0..32 {
            chip.write_all(descriptor(false, number), &[0, SINK, 0, SINK])?;
            chip.write_all(descriptor(true, number), &[0, ZEROS, 0, SINK])?;
            chip.write_all(mode_descriptor(false, number), &[0; 4])?;
            chip.write_all(mode_descriptor(true, number), &[0; 4])?;
            terminal.write_legality(chip, number)?;
        }
        let parity = flag(config.address.count_ones().is_multiple_of(2), 1 << 10);
        chip.write(map::TERMINAL_ADDRESS, u16::from(config.address) << 11 | parity)?;
        chip.switch(TERMINAL_RUN, true)?;
        Ok(terminal)
    }

    fn find(&mut self, transmit: bool, number: u8) -> Option<&mut Role> {
        Some(&mut self.subaddresses.iter_mut().find(|known| known.serves(transmit, number))?.role)
    }

    fn is_legal(&self, command: Command) -> bool {
        let bit = 1 << command.count_or_code();
        let allows = |known: &Subaddress| {
            known.serves(command.is_transmit(), command.subaddress())
                && known.legality.word_counts & bit != 0
                && (known.legality.broadcast || !command.is_broadcast())
        };
        command.is_defined()
            && if command.is_mode() {
                self.state.illegal_mode_codes & bit == 0
            } else {
                self.subaddresses.iter().any(allows)
            }
    }

    fn write_legality(&self, chip: &mut Chip<impl SpiDevice>, number: u8) -> Result<(), PortError> {
        for (quarter, address) in (0..4).zip([BROADCAST, BROADCAST, 0, 0]) {
            let is_illegal = |count| !self.is_legal(Command::new(address, quarter % 2 == 1, number, count));
            let bits = (0..32).fold(0, |bits, count| bits | u32::from(is_illegal(count)) << count);
            let place = map::ILLEGAL_COMMANDS + 0x40 * quarter + 2 * u16::from(number);
            chip.write_all(place, &[bits as u16, (bits >> 16) as u16])?;
        }
        Ok(())
    }

    pub fn declare(
        &mut self,
        chip: &mut Chip<impl SpiDevice>,
        number: u8,
        direction: Direction,
        buffering: Buffering,
        legality: Legality,
    ) -> Result<(), PortError> {
        let places = crate::port::buffers_needed(direction, buffering)?;
        let (receives, transmits) = (direction != Direction::Transmit, direction != Direction::Receive);
        if !(1..=30).contains(&number) {
            return Err(PortError::BadSubaddress(number));
        } else if receives && self.find(false, number).is_some()
            || transmits && self.find(true, number).is_some()
        {
            return Err(PortError::DeclaredTwice(number));
        } else if places == 0 {
            return Err(PortError::EmptyQueue(number));
        } else if places > BUFFERS_PER_TERMINAL - self.buffers_used {
            return Err(PortError::OutOfBuffers);
        }
        let buffer = map::BUFFERS + self.buffers_used * COPIES * BUFFER_WORDS;
        let role = match direction {
            Direction::Receive => Role::Receive,
            Direction::Transmit => Role::Transmit(Transmit::new(descriptor(true, number), buffer, buffering)),
            Direction::WrapAround => {
                chip.write_all(buffer, &[0; BUFFER_WORDS as usize])?;
                chip.write(descriptor(false, number) + 1, buffer)?;
                chip.write(descriptor(true, number) + 1, buffer)?;
                Role::WrapAround { buffer }
            }
        };
        if transmits && buffering != Buffering::Single {
            // A descriptor's mode can be written only while the terminal is stopped.
            chip.switch(TERMINAL_RUN, false)?;
            chip.write_all(descriptor(true, number), &[PING_PONG, ZEROS, ZEROS, SINK])?;
            chip.switch(TERMINAL_RUN, true)?;
        }
        self.subaddresses.push(Subaddress { number, legality, role }).map_err(|_| PortError::OutOfBuffers)?;
        self.buffers_used += places;
        self.write_legality(chip, number)
    }

    pub fn write(
        &mut self,
        chip: &mut Chip<impl SpiDevice>,
        number: u8,
        data: &[u16],
    ) -> Result<(), PortError> {
        let data = DataWords::from_slice(data).ok_or(PortError::TooLong)?;
        match self.find(true, number) {
            Some(Role::Transmit(transmit)) => transmit.write(chip, number, &data),
            Some(Role::WrapAround { buffer }) => {
                let mut words = [0; 32];
                data.copy_padded(&mut words);
                chip.write_all(*buffer + 2, &words)
            }
            _ => Err(PortError::Undeclared(number)),
        }
    }

    pub fn discard(&mut self, chip: &mut Chip<impl SpiDevice>, number: u8) -> Result<(), PortError> {
        match self.find(true, number).ok_or(PortError::Undeclared(number))? {
            Role::Transmit(transmit) => transmit.discard(chip),
            _ => Ok(()),
        }
    }

    pub fn set_state(
        &mut self,
        chip: &mut Chip<impl SpiDevice>,
        state: TerminalState,
    ) -> Result<(), PortError> {
        let before = core::mem::replace(&mut self.state, state);
        if before.illegal_mode_codes != state.illegal_mode_codes {
            self.write_legality(chip, 0)?;
            self.write_legality(chip, 31)?;
        }
        chip.write(mode_descriptor(true, ModeCode::TransmitVector as u8) + 3, state.vector_word)?;
        chip.write(map::TEST_WORD, state.built_in_test_word)?;
        chip.write(map::STATUS_BITS, state.conditions & CONDITIONS)
    }

    pub fn restage_all(&mut self, chip: &mut Chip<impl SpiDevice>) -> Result<(), PortError> {
        self.subaddresses.iter_mut().try_for_each(|known| match &mut known.role {
            Role::Transmit(transmit) => transmit.restage(chip),
            _ => Ok(()),
        })
    }

    /// Does what a message on the wire leaves to the driver, and returns this terminal's part in it.
    pub fn follow<'a>(
        &mut self,
        chip: &mut Chip<impl SpiDevice>,
        record: &Record<'a>,
    ) -> Result<Option<Handled<'a>>, PortError> {
        let is_busy = self.state.conditions & Status::BUSY != 0;
        let handled = verdict::handled(record, &self.config, is_busy, |command| self.is_legal(command));
        let Some(Handled { command, verdict, .. }) = handled else { return Ok(None) };
        if let Some(Role::Transmit(transmit)) = self.find(command.is_transmit(), command.subaddress()) {
            transmit.restage(chip)?;
            let ran_dry = verdict == Verdict::Done && !transmit.account();
            self.underruns = self.underruns.saturating_add(ran_dry.into());
        }
        Ok(handled)
    }
}
