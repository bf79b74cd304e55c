//! QEMU has no pins to look at, so the log shows each change of an output.

use flatsat_simfe_hal::loopback::LoopbackIo;
use flatsat_simfe_hal::port::{Channels, Io, PortError};

#[derive(Default)]
pub struct LoggedIo(LoopbackIo);

impl Io for LoggedIo {
    fn set_output(&mut self, channel: u8, high: bool) -> Result<(), PortError> {
        if self.0.input(channel)? != high {
            defmt::info!("output {=u8} is {=str}", channel, if high { "high" } else { "low" });
        }
        self.0.set_output(channel, high)
    }

    fn channels(&self) -> Channels {
        self.0.channels()
    }

    fn input(&mut self, channel: u8) -> Result<bool, PortError> {
        self.0.input(channel)
    }

    fn analog(&mut self, channel: u8) -> Result<u16, PortError> {
        self.0.analog(channel)
    }

    fn serial_read(&mut self, channel: u8, buffer: &mut [u8]) -> Result<usize, PortError> {
        self.0.serial_read(channel, buffer)
    }

    fn serial_write(&mut self, channel: u8, bytes: &[u8]) -> Result<usize, PortError> {
        self.0.serial_write(channel, bytes)
    }
}
