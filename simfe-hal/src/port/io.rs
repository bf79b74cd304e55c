//! Discrete lines, analog inputs and serial ports, by channel number.

use embedded_hal::digital::{InputPin, OutputPin};
use embedded_io::{Read, ReadReady, Write, WriteReady};
use serde::{Deserialize, Serialize};

use super::PortError;

/// How many channels of each kind a board has. Each kind is numbered from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Channels {
    pub inputs: u8,
    pub outputs: u8,
    pub analog: u8,
    /// The highest count that an analog input can read.
    pub full_scale: u16,
    pub serial: u8,
}

/// A board's channels other than 1553. No call waits for the outside world.
pub trait Io {
    fn channels(&self) -> Channels;

    /// Whether a discrete input is high.
    fn input(&mut self, channel: u8) -> Result<bool, PortError>;

    fn set_output(&mut self, channel: u8, high: bool) -> Result<(), PortError>;

    /// One conversion, in the converter's counts.
    fn analog(&mut self, channel: u8) -> Result<u16, PortError>;

    /// Takes bytes that have arrived, and returns how many; perhaps none.
    fn serial_read(&mut self, channel: u8, buffer: &mut [u8]) -> Result<usize, PortError>;

    /// Sends the bytes that there is room for, and returns how many; perhaps none.
    fn serial_write(&mut self, channel: u8, bytes: &[u8]) -> Result<usize, PortError>;
}

/// An analog-to-digital converter, for which embedded-hal has no trait.
pub trait AnalogInputs {
    fn channels(&self) -> u8;

    /// The highest count that a conversion can give.
    fn full_scale(&self) -> u16 {
        u16::MAX
    }

    /// Converts a channel below [`Self::channels`].
    fn sample(&mut self, channel: u8) -> Result<u16, PortError>;
}

/// An [`Io`] made of embedded-hal pins and embedded-io ports, numbered by their places here.
pub struct Peripherals<'a, I, O, A, S> {
    pub inputs: &'a mut [I],
    pub outputs: &'a mut [O],
    pub converter: A,
    pub serial: &'a mut [S],
}

/// Acts on one channel of a kind.
fn with<T, R, E>(
    all: &mut [T],
    channel: u8,
    act: impl FnOnce(&mut T) -> Result<R, E>,
) -> Result<R, PortError> {
    let one = all.get_mut(usize::from(channel)).ok_or(PortError::NoChannel(channel))?;
    act(one).map_err(|_| PortError::ChannelFailed(channel))
}

impl<I, O, A, S> Io for Peripherals<'_, I, O, A, S>
where
    I: InputPin,
    O: OutputPin,
    A: AnalogInputs,
    S: Read + ReadReady + Write + WriteReady,
{
    fn channels(&self) -> Channels {
        Channels {
            inputs: self.inputs.len() as u8,
            outputs: self.outputs.len() as u8,
            analog: self.converter.channels(),
            full_scale: self.converter.full_scale(),
            serial: self.serial.len() as u8,
        }
    }

    fn input(&mut self, channel: u8) -> Result<bool, PortError> {
        with(self.inputs, channel, I::is_high)
    }

    fn set_output(&mut self, channel: u8, high: bool) -> Result<(), PortError> {
        with(self.outputs, channel, |pin| pin.set_state(high.into()))
    }

    fn analog(&mut self, channel: u8) -> Result<u16, PortError> {
        if channel >= self.converter.channels() {
            return Err(PortError::NoChannel(channel));
        }
        self.converter.sample(channel)
    }

    fn serial_read(&mut self, channel: u8, buffer: &mut [u8]) -> Result<usize, PortError> {
        with(self.serial, channel, |port| if port.read_ready()? { port.read(buffer) } else { Ok(0) })
    }

    fn serial_write(&mut self, channel: u8, bytes: &[u8]) -> Result<usize, PortError> {
        with(self.serial, channel, |port| if port.write_ready()? { port.write(bytes) } else { Ok(0) })
    }
}
