//! Inputs, sampled on the board's clock and held to their limits.

use flatsat_core::scheduler::Scheduler;
use flatsat_core::storage::Fixed;
use flatsat_core::time::Time;

use super::reporter::Reporter;
use crate::messages::{CHUNK, Cause, Chunk, Error, Report, Source};
use crate::port::{Io, PortError};

/// The most inputs that a session samples.
pub const MAX_INPUTS: usize = 16;
pub const SHORTEST_PERIOD: Time = Time::from_micros(100);
/// The most chunks taken from a serial channel at once, so that a flood cannot hold the loop.
const CHUNKS_AT_ONCE: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Input {
    pub source: Source,
    pub period: Time,
    pub min: u16,
    pub max: u16,
}

#[derive(Default)]
pub(super) struct Inputs {
    list: heapless::Vec<Input, MAX_INPUTS>,
    scheduler: Scheduler<u8, Fixed<{ 2 * MAX_INPUTS }>>,
    pub lost: u32,
}

impl Inputs {
    pub fn watch(&mut self, now: Time, input: Input) -> Result<(), Error> {
        let (full, index) = (Error::TooManyInputs(MAX_INPUTS as u8), self.list.len() as u8);
        let period = input.period.max(SHORTEST_PERIOD);
        self.list.push(Input { period, ..input }).map_err(|_| full)?;
        self.scheduler.post_cyclic(now, period, index).map(drop).map_err(|_| full)
    }

    pub fn due(&self) -> Time {
        self.scheduler.next_due()
    }

    /// Takes the samples that are due, but stops at one that has passed its limit.
    pub fn sample(
        &mut self,
        now: Time,
        io: &mut dyn Io,
        reporter: &mut Reporter,
    ) -> Result<Option<Cause>, PortError> {
        while let Some(input) = self.scheduler.pop_before(now + Time::from_nanos(1)) {
            let Input { source, period, min, max } = self.list[usize::from(input)];
            let value = match source {
                Source::Serial(channel) => {
                    receive(now, input, channel, io, reporter)?;
                    continue;
                }
                _ if self.scheduler.now() + period <= now => {
                    self.lost = self.lost.saturating_add(1);
                    continue;
                }
                Source::Analog(channel) => io.analog(channel)?,
                Source::Discrete(channel) => io.input(channel)?.into(),
            };
            reporter.send(&Report::Sample { input, time: now, value });
            if !(min..=max).contains(&value) {
                return Ok(Some(Cause::Limit { input, value }));
            }
        }
        Ok(None)
    }
}

fn receive(
    time: Time,
    input: u8,
    channel: u8,
    io: &mut dyn Io,
    reporter: &mut Reporter,
) -> Result<(), PortError> {
    for _ in 0..CHUNKS_AT_ONCE {
        let mut bytes = Chunk::from([0; CHUNK]);
        let length = io.serial_read(channel, &mut bytes)?;
        if length == 0 {
            break;
        }
        bytes.truncate(length);
        reporter.send(&Report::Received { input, time, bytes });
    }
    Ok(())
}
