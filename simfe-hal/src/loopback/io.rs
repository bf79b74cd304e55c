//! Channels that are wired to each other.

use heapless::Deque;

use crate::port::{Channels, Io, PortError};

const LINES: usize = 8;
const SERIAL_PORTS: usize = 2;
const SERIAL_BYTES: usize = 64;

/// Output n drives input n and analog input n, and each serial port hears what it sends.
#[derive(Debug, Default)]
pub struct LoopbackIo {
    /// The level of each output.
    pub lines: [bool; LINES],
    /// A reading that replaces the one from the output.
    pub forced_analog: [Option<u16>; LINES],
    serial: [Deque<u8, SERIAL_BYTES>; SERIAL_PORTS],
}

impl LoopbackIo {
    /// What an analog input reads while its output is high: the top of a 12-bit converter.
    pub const FULL_SCALE: u16 = 4095;
}

fn pick<T>(all: &mut [T], channel: u8) -> Result<&mut T, PortError> {
    all.get_mut(usize::from(channel)).ok_or(PortError::NoChannel(channel))
}

impl Io for LoopbackIo {
    fn channels(&self) -> Channels {
        Channels {
            inputs: LINES as u8,
            outputs: LINES as u8,
            analog: LINES as u8,
            full_scale: Self::FULL_SCALE,
            serial: SERIAL_PORTS as u8,
        }
    }

    fn input(&mut self, channel: u8) -> Result<bool, PortError> {
        pick(&mut self.lines, channel).copied()
    }

    fn set_output(&mut self, channel: u8, high: bool) -> Result<(), PortError> {
        pick(&mut self.lines, channel).map(|line| *line = high)
    }

    fn analog(&mut self, channel: u8) -> Result<u16, PortError> {
        let driven = u16::from(self.input(channel)?) * Self::FULL_SCALE;
        Ok(pick(&mut self.forced_analog, channel)?.unwrap_or(driven))
    }

    fn serial_read(&mut self, channel: u8, buffer: &mut [u8]) -> Result<usize, PortError> {
        let port = pick(&mut self.serial, channel)?;
        Ok(buffer.iter_mut().map_while(|place| port.pop_front().map(|byte| *place = byte)).count())
    }

    fn serial_write(&mut self, channel: u8, bytes: &[u8]) -> Result<usize, PortError> {
        let port = pick(&mut self.serial, channel)?;
        Ok(bytes.iter().map_while(|&byte| port.push_back(byte).ok()).count())
    }
}
