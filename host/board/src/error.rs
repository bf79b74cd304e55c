//! What can go wrong between a host and a serial port or board, and what to do about it.

use std::io;
use std::path::Path;
use std::time::Duration;

use flatsat_simfe_hal::link::BAUD;
use flatsat_simfe_hal::messages::{self, VERSION};
use serialport::{ErrorKind, SerialPort};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LineError {
    #[error("there is no serial port {0}; plug it in, and see `flatsat node list` for its name")]
    Missing(String),
    #[error("the serial port {0} is busy; close the other program or flatsat run that has it open")]
    Busy(String),
    #[error(
        "you may not open the serial port {0}; join the group that owns it (often `dialout`) and log in again"
    )]
    Forbidden(String),
    #[error("cannot use {0} as a serial port ({1}); see `flatsat node list` for the ports")]
    Unusable(String, String),
    #[error("no board answers on {0}; check its power and cable, and that `flatsat node flash` has been run")]
    NoAnswer(String),
    #[error(
        "only noise comes from {0}; check that it is a flatsat board's link, its ground, and that the adapter can do {BAUD} baud"
    )]
    Noise(String),
    #[error(
        "the board's firmware speaks protocol version {0}, but this flatsat speaks {VERSION}; update it with `flatsat node flash`"
    )]
    Version(u16),
    #[error("the serial port has gone ({0}); plug its cable back in, and start a new run")]
    Unplugged(String),
    #[error("the board has stopped answering; check its cable and power, and start a new run")]
    Silent,
    #[error("noise has drowned the board's answers; check its cable and ground, and start a new run")]
    Drowned,
    #[error(
        "the board has been reset, and is not armed; check its power and `flatsat node log`, and start a new run"
    )]
    Reset,
    #[error("another program has taken the board over; close it, and start a new run")]
    TakenOver,
    #[error("the board sent something that this flatsat cannot read; update it with `flatsat node flash`")]
    Garbled,
    #[error("the board has stopped carrying out requests; see `flatsat node log`")]
    Stalled,
    #[error("the board is given more than its link can carry; send it less")]
    Congested,
    #[error("the board's reports are not being read fast enough")]
    Unread,
    #[error("the board has failed: {0}")]
    Refused(messages::Error),
}

/// Opens a port for this process alone. Reads and writes give up after `timeout`.
pub(crate) fn open_port(
    path: &Path,
    builder: serialport::SerialPortBuilder,
    timeout: Duration,
) -> Result<Box<dyn SerialPort>, LineError> {
    let name = path.display().to_string();
    builder.path(name.clone()).timeout(timeout).open().map_err(|error| explain(name, &error))
}

fn explain(name: String, error: &serialport::Error) -> LineError {
    match error.kind() {
        ErrorKind::Io(io::ErrorKind::NotFound) => LineError::Missing(name),
        ErrorKind::Io(io::ErrorKind::PermissionDenied) => LineError::Forbidden(name),
        ErrorKind::NoDevice => LineError::Busy(name),
        _ => LineError::Unusable(name, error.to_string()),
    }
}

/// How many bytes a read or write moved. Running out of time is no error.
pub(crate) fn moved(outcome: io::Result<usize>) -> Result<usize, LineError> {
    match outcome {
        Ok(0) => Err(LineError::Unplugged("it was hung up".into())),
        Ok(count) => Ok(count),
        Err(error) if matches!(error.kind(), io::ErrorKind::TimedOut | io::ErrorKind::Interrupted) => Ok(0),
        Err(error) => Err(LineError::Unplugged(error.to_string())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The superuser may open anything, so no real port can show this everywhere.
    #[test]
    fn a_forbidden_port_names_the_remedy() {
        let denied = io::Error::from(io::ErrorKind::PermissionDenied).into();
        assert!(explain("/dev/ttyUSB0".into(), &denied).to_string().contains("join the group"));
    }
}
