//! Channels made of embedded-hal pins and embedded-io ports.

use embedded_hal::digital::{self, ErrorKind, InputPin, OutputPin};
use embedded_io::{Read, ReadReady, Write, WriteReady};
use flatsat_simfe_hal::port::{AnalogInputs, Channels, Io, Peripherals, PortError};

/// A level, or none if the pin is broken.
struct Pin(Option<bool>);

impl digital::ErrorType for Pin {
    type Error = ErrorKind;
}

impl InputPin for Pin {
    fn is_high(&mut self) -> Result<bool, ErrorKind> {
        self.0.ok_or(ErrorKind::Other)
    }

    fn is_low(&mut self) -> Result<bool, ErrorKind> {
        Ok(!self.is_high()?)
    }
}

impl OutputPin for Pin {
    fn set_low(&mut self) -> Result<(), ErrorKind> {
        self.0 = Some(false);
        Ok(())
    }

    fn set_high(&mut self) -> Result<(), ErrorKind> {
        self.0 = Some(true);
        Ok(())
    }
}

struct Converter([u16; 2]);

impl AnalogInputs for Converter {
    fn channels(&self) -> u8 {
        2
    }

    fn sample(&mut self, channel: u8) -> Result<u16, PortError> {
        Ok(self.0[usize::from(channel)])
    }
}

/// A port that holds one byte, and panics where a real one would block.
struct Uart(Option<u8>);

impl embedded_io::ErrorType for Uart {
    type Error = std::convert::Infallible;
}

impl Read for Uart {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Self::Error> {
        buffer[0] = self.0.take().unwrap();
        Ok(1)
    }
}

impl ReadReady for Uart {
    fn read_ready(&mut self) -> Result<bool, Self::Error> {
        Ok(self.0.is_some())
    }
}

impl Write for Uart {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Self::Error> {
        assert_eq!(self.0.replace(bytes[0]), None);
        Ok(1)
    }

    fn flush(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }
}

impl WriteReady for Uart {
    fn write_ready(&mut self) -> Result<bool, Self::Error> {
        Ok(self.0.is_none())
    }
}

#[test]
fn channels_reach_their_peripherals_and_never_block() {
    let mut io = Peripherals {
        inputs: &mut [Pin(Some(true)), Pin(None)],
        outputs: &mut [Pin(None)],
        converter: Converter([10, 20]),
        serial: &mut [Uart(None)],
    };
    assert_eq!(io.channels(), Channels { inputs: 2, outputs: 1, analog: 2, full_scale: u16::MAX, serial: 1 });
    let levels = [0, 1, 2].map(|channel| io.input(channel));
    assert_eq!(levels, [Ok(true), Err(PortError::ChannelFailed(1)), Err(PortError::NoChannel(2))]);
    assert_eq!((io.set_output(0, true), io.outputs[0].0), (Ok(()), Some(true)));
    assert_eq!((io.analog(1), io.analog(2)), (Ok(20), Err(PortError::NoChannel(2))));

    let mut buffer = [0; 2];
    assert_eq!([io.serial_write(0, &[7, 8]), io.serial_write(0, &[8])], [Ok(1), Ok(0)]);
    assert_eq!([io.serial_read(0, &mut buffer), io.serial_read(0, &mut buffer)], [Ok(1), Ok(0)]);
    assert_eq!(buffer, [7, 0]);
}
