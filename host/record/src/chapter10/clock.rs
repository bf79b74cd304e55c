//! The 10 MHz relative time counter, and the time packets that tie it to a date.

use std::fmt;

use jiff::SignedDuration;
use jiff::civil::{self, DateTime};

pub const NANOS_PER_TICK: u64 = 100;
pub const TICKS_PER_SECOND: u64 = 10_000_000;
pub(super) const COUNTER_MASK: u64 = (1 << 48) - 1;
/// A time packet's resolution.
pub(super) const NANOS_PER_HUNDREDTH: i32 = 10_000_000;

const FORMAT_REAL_TIME_CLOCK: u32 = 3 << 4;
const FORMAT_INVALID: u32 = 15 << 4;
const LEAP_YEAR: u32 = 1 << 8;
const FULL_DATE: u32 = 1 << 9;

pub fn seconds(ticks: i64) -> f64 {
    ticks as f64 / TICKS_PER_SECOND as f64
}

fn to_bcd(number: i16) -> u16 {
    let number = number as u16;
    ((number / 1000) << 12) | ((number / 100 % 10) << 8) | ((number / 10 % 10) << 4) | (number % 10)
}

/// A time packet's channel-specific word and data, or `None` for a year that it cannot hold.
pub(super) fn encode(date: DateTime) -> Option<(u32, [u16; 4])> {
    let pair = |high: i8, low: i8| to_bcd(i16::from(high) * 100 + i16::from(low));
    (1..=3999).contains(&date.year()).then(|| {
        let leap = if date.in_leap_year() { LEAP_YEAR } else { 0 };
        let words = [
            pair(date.second(), (date.subsec_nanosecond() / NANOS_PER_HUNDREDTH) as i8),
            pair(date.hour(), date.minute()),
            pair(date.month(), date.day()),
            to_bcd(date.year()),
        ];
        (FORMAT_REAL_TIME_CLOCK | FULL_DATE | leap, words)
    })
}

/// `to` − `from` on the 48-bit counter, the short way round.
pub(super) fn counter_difference(to: u64, from: u64) -> i64 {
    (to.wrapping_sub(from) << 16) as i64 >> 16
}

/// How a packet's messages are stamped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StampFormat {
    Counter,
    /// Hundredths of a second in two words, high first, then microseconds.
    Chapter4,
    /// Nanoseconds, then seconds.
    Ieee1588,
    /// Nanoseconds.
    ExtendedCounter,
    Reserved,
}

impl StampFormat {
    /// `to` − `from` in ticks.
    #[inline]
    pub fn difference(self, to: u64, from: u64) -> i64 {
        let ticks: fn(u64) -> u64 = match self {
            Self::Counter => return counter_difference(to, from),
            Self::Reserved => return 0,
            Self::Chapter4 => |stamp| {
                let hundredths = (stamp & 0xFFFF_0000) | ((stamp >> 32) & 0xFFFF);
                hundredths * (TICKS_PER_SECOND / 100) + (stamp >> 48) * 10
            },
            Self::Ieee1588 => {
                |stamp| (stamp >> 32) * TICKS_PER_SECOND + (stamp & 0xFFFF_FFFF) / NANOS_PER_TICK
            }
            Self::ExtendedCounter => |stamp| stamp / NANOS_PER_TICK,
        };
        ticks(to) as i64 - ticks(from) as i64
    }
}

/// A date and time of day, by the recorder's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Date {
    pub civil: DateTime,
    /// False where the recording gives only the day of the year. The year in `civil` is then a stand-in.
    pub has_year: bool,
}

/// `2024-02-29T16:47:12.0000000`, or without a year `343:16:47:12.0000000`.
impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.has_year {
            write!(f, "{:.7}", self.civil)
        } else {
            write!(f, "{:03}:{:.7}", self.civil.day_of_year(), self.civil.time())
        }
    }
}

/// What a time packet says: the date at one time of the recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clock {
    date: Date,
    time: i64,
}

impl Clock {
    /// Reads a time packet's body, unless it is short, marked invalid or no date.
    pub(super) fn decode(body: &[u8], time: i64) -> Option<Self> {
        let (&csdw, data) = body.split_first_chunk()?;
        let csdw = u32::from_le_bytes(csdw);
        if csdw & FORMAT_INVALID == FORMAT_INVALID {
            return None;
        }
        let number = |index: usize, mask: u16| {
            let word = u16::from_le_bytes(*data.as_chunks().0.get(index)?) & mask;
            let mut digits = [12, 8, 4, 0].into_iter().map(|shift| ((word >> shift) & 15) as i16);
            digits.try_fold(0, |number, digit| (digit < 10).then_some(number * 10 + digit))
        };
        let pair =
            |index, mask| number(index, mask).map(|number| ((number / 100) as i8, (number % 100) as i8));
        let ((second, hundredths), (hour, minute)) = (pair(0, 0x7FFF)?, pair(1, 0x3F7F)?);
        let has_year = csdw & FULL_DATE != 0;
        let day = if has_year {
            let (month, day) = pair(2, 0x1FFF)?;
            civil::Date::new(number(3, 0x3FFF)?, month, day)
        } else {
            let day = number(2, 0x03FF)?;
            let year = if csdw & LEAP_YEAR != 0 || day == 366 { 2004 } else { 2002 };
            civil::date(year, 1, 1).with().day_of_year(day).build()
        };
        let time_of_day = civil::Time::new(hour, minute, second, i32::from(hundredths) * NANOS_PER_HUNDREDTH);
        Some(Self { date: Date { civil: day.ok()?.to_datetime(time_of_day.ok()?), has_year }, time })
    }

    /// The latest time, up to `time`, at which this clock shows a whole second.
    pub(crate) fn start_of_second(&self, time: i64) -> i64 {
        let fraction = i64::from(self.date.civil.subsec_nanosecond()) / NANOS_PER_TICK as i64;
        time - (time - self.time + fraction).rem_euclid(TICKS_PER_SECOND as i64)
    }

    /// The date at a time of the recording.
    pub fn date_at(&self, time: i64) -> Date {
        let (ticks, per_second) = (time.saturating_sub(self.time), TICKS_PER_SECOND as i64);
        let nanos = (ticks % per_second) as i32 * NANOS_PER_TICK as i32;
        Date {
            civil: self.date.civil.saturating_add(SignedDuration::new(ticks / per_second, nanos)),
            ..self.date
        }
    }
}
