//! The host's end of the link: to a board on a serial port, or to one in this process.

mod client;
mod local;
mod serial;

use flatsat_core::time::Time;
use flatsat_simfe_hal::link::LinkCounts;
use flatsat_simfe_hal::messages::{Offer, Report, Request};

pub(crate) use self::local::LocalLine;
pub use self::local::{LoopbackPort, loopback_port};
pub(crate) use self::serial::SerialLine;
use crate::LineError;

/// A report, and when it came by the host's clock.
pub(crate) type Arrived = (Time, Report);

/// An open session.
pub(crate) trait Line {
    fn offer(&self) -> Offer;

    fn counts(&self) -> LinkCounts;

    /// Tells the line the simulated time, and returns the host's.
    fn reach(&mut self, simulated: Time) -> Time;

    /// Does not wait.
    fn send(&mut self, requests: &[Request]) -> Result<(), LineError>;

    /// Takes the reports that have come. A failure comes after the last of them.
    fn take(&mut self) -> Result<Vec<Arrived>, LineError>;

    /// Like [`Self::take`], but waits for at least one report.
    fn wait(&mut self) -> Result<Vec<Arrived>, LineError>;
}
