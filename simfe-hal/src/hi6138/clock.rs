//! The chip's counters, put on the caller's clock.

use embedded_hal::spi::SpiDevice;
use flatsat_core::time::Time;

use super::chip::Chip;
use super::map::{CAPTURED_TIME, TIME_TAGS};
use crate::port::PortError;

/// 100 ns for the monitor, and 2 µs for the controller.
const RESOLUTIONS: u16 = 8 << 4 | 2;
const CAPTURE_MONITOR: u16 = 0b11 << 14;
const TICK: Time = Time::from_nanos(100);

/// The monitor's 48-bit counter at an instant of the caller's. It is taken at each poll, so that drift
/// never adds up.
#[derive(Clone, Copy)]
pub struct Clock {
    pub now: Time,
    ticks: u64,
}

fn join([low, middle, high]: [u16; 3]) -> u64 {
    u64::from(high) << 32 | u64::from(middle) << 16 | u64::from(low)
}

/// The three words are latched together, so that no carry falls between them.
fn capture(chip: &mut Chip<impl SpiDevice>) -> Result<[u16; 3], PortError> {
    let mut words = [0; 3];
    chip.write(TIME_TAGS, CAPTURE_MONITOR | RESOLUTIONS)?;
    chip.read_all(CAPTURED_TIME, &mut words)?;
    Ok(words)
}

impl Clock {
    pub fn start(chip: &mut Chip<impl SpiDevice>) -> Result<(), PortError> {
        chip.write(TIME_TAGS, RESOLUTIONS)
    }

    pub fn read(chip: &mut Chip<impl SpiDevice>, now: Time) -> Result<Self, PortError> {
        Ok(Self { now, ticks: join(capture(chip)?) })
    }

    /// The caller's time at a stamp, before or after this reading.
    pub fn at(&self, stamp: [u16; 3]) -> Time {
        let ahead = (join(stamp).wrapping_sub(self.ticks) << 16) as i64 >> 16;
        let span = TICK * ahead.unsigned_abs();
        if ahead < 0 { self.now - span } else { self.now + span }
    }

    /// The caller's time at this moment, however long the poll has taken.
    pub fn present(&self, chip: &mut Chip<impl SpiDevice>) -> Result<Time, PortError> {
        Ok(self.at(capture(chip)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stamps_map_across_the_counters_rollover() {
        let clock = Clock { now: Time::from_secs(1), ticks: 5 };
        assert_eq!(clock.at([0xFFFB, 0xFFFF, 0xFFFF]), Time::from_micros(999_999));
        assert_eq!(clock.at([15, 0, 0]), Time::from_micros(1_000_001));
    }
}
