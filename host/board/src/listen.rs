//! Listening to a bus through a board, whose transmitters stay inhibited.

use std::path::Path;
use std::time::Duration;

use flatsat_bench::Contact;
use flatsat_core::mil1553::Record;
use flatsat_core::time::Time;
use flatsat_simfe_hal::messages::{Counts, Mode, Report, Request};

use crate::LineError;
use crate::line::{Line, SerialLine};

/// A session that cannot be armed.
pub struct Listener {
    line: SerialLine,
    /// The board's time when it began to listen.
    origin: Option<Time>,
    counts: Counts,
}

impl Listener {
    /// Times count from now, by the board's clock alone, so that gaps stay as the monitor measured them.
    pub fn open(port: &Path) -> Result<Self, LineError> {
        let mut line = SerialLine::open(port, Contact::remote())?;
        line.send(&[Request::Open(Mode::Listen), Request::Start])?;
        Ok(Self { line, origin: None, counts: Counts::default() })
    }

    /// Whether the board is on a physical wire.
    pub fn is_real(&self) -> bool {
        self.line.offer().port.real
    }

    /// How many messages the board's monitor or link may have had no room for.
    pub fn lost(&self) -> u64 {
        u64::from(self.counts.port.lost_records) + u64::from(self.counts.lost_reports)
    }

    /// Hands over the records that have come, in order, after waiting up to `timeout` for news. An error
    /// comes only after every record that was heard before it.
    pub fn poll(&mut self, timeout: Duration, mut heard: impl FnMut(&Record)) -> Result<(), LineError> {
        for (_, report) in self.line.wait_for(timeout)? {
            match report {
                Report::Clock(time) => self.origin = self.origin.or(Some(time)),
                Report::Recorded(traffic) => {
                    let start = traffic.start - *self.origin.get_or_insert(traffic.start);
                    heard(&Record { start, ..traffic.record() });
                }
                Report::Counts(counts) => self.counts = counts,
                Report::Refused(error) => return Err(LineError::Refused(error)),
                _ => {}
            }
        }
        Ok(())
    }
}
