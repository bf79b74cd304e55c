//! Discrete outputs and serial transmission, and whether they are allowed.

use super::reporter::Reporter;
use crate::messages::{CHUNK, Error, Report, TRANSMIT_WINDOW};
use crate::port::{Io, PortError};

const MAX_OUTPUTS: u8 = 32;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Arming {
    #[default]
    Unarmed,
    Armed,
    /// Nothing in this session leads out of this state.
    Safe,
}

#[derive(Default)]
pub(super) struct Outputs {
    pub arming: Arming,
    /// A bit for each channel.
    declared: u32,
    safe_levels: u32,
    /// Channels and their bytes.
    waiting: heapless::Deque<(u8, u8), TRANSMIT_WINDOW>,
    /// How many have left since the host was last told.
    untold: u16,
}

impl Outputs {
    pub fn declare(&mut self, channel: u8, safe: bool, io: &mut dyn Io) -> Result<(), Error> {
        let bit = bit(channel)?;
        io.set_output(channel, safe)?;
        self.declared |= bit;
        self.safe_levels = self.safe_levels & !bit | if safe { bit } else { 0 };
        Ok(())
    }

    pub fn set(&mut self, channel: u8, high: bool, io: &mut dyn Io) -> Result<(), Error> {
        self.check_armed()?;
        if self.declared & bit(channel)? == 0 {
            return Err(Error::UndeclaredOutput(channel));
        }
        Ok(io.set_output(channel, high)?)
    }

    /// Returns false, and takes nothing, if there is no room yet.
    pub fn transmit(&mut self, channel: u8, bytes: &[u8]) -> Result<bool, Error> {
        self.check_armed()?;
        let fits = self.waiting.len() + bytes.len() <= TRANSMIT_WINDOW;
        Ok(fits && bytes.iter().all(|&byte| self.waiting.push_back((channel, byte)).is_ok()))
    }

    pub fn is_transmitting(&self) -> bool {
        !self.waiting.is_empty() || self.untold > 0
    }

    pub fn flush(&mut self, io: &mut dyn Io, reporter: &mut Reporter) -> Result<(), PortError> {
        while let Some(&(channel, byte)) = self.waiting.front()
            && io.serial_write(channel, &[byte])? > 0
        {
            self.waiting.pop_front();
            self.untold = self.untold.saturating_add(1);
        }
        let worth_telling = if self.waiting.is_empty() { 1 } else { CHUNK as u16 };
        if self.untold >= worth_telling && reporter.try_send(&Report::Transmitted(self.untold)) {
            self.untold = 0;
        }
        Ok(())
    }

    /// Tries every output, even if one fails.
    pub fn go_safe(&mut self, io: &mut dyn Io) -> Result<(), PortError> {
        self.arming = Arming::Safe;
        self.waiting.clear();
        let mut outcome = Ok(());
        for channel in (0..MAX_OUTPUTS).filter(|channel| self.declared >> channel & 1 != 0) {
            outcome = outcome.and(io.set_output(channel, self.safe_levels >> channel & 1 != 0));
        }
        outcome
    }

    fn check_armed(&self) -> Result<(), Error> {
        match self.arming {
            Arming::Armed => Ok(()),
            Arming::Unarmed => Err(Error::NotArmed),
            Arming::Safe => Err(Error::StaysSafe),
        }
    }
}

fn bit(channel: u8) -> Result<u32, PortError> {
    1u32.checked_shl(channel.into()).ok_or(PortError::NoChannel(channel))
}
