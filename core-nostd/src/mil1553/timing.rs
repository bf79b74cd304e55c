//! The standard's times.
//!
//! It measures a gap from the middle of a parity bit to the middle of the next sync, which is 2 µs more
//! than the wire is idle. Every "gap", "response time" and "time-out" in this crate is measured that way.

use crate::time::Time;

pub const BIT: Time = Time::from_micros(1);
pub const WORD: Time = Time::from_micros(20);
pub const MIN_GAP: Time = Time::from_micros(4);
pub const MIN_RESPONSE: Time = Time::from_micros(4);
pub const MAX_RESPONSE: Time = Time::from_micros(12);
/// The least time that a controller waits for a status word.
pub const NO_RESPONSE_TIMEOUT: Time = Time::from_micros(14);
/// From a receive command to the first data word of an RT-to-RT transfer; 54 to 60 µs are allowed.
pub const RT_TO_RT_TIMEOUT: Time = Time::from_micros(57);
/// When a terminal cuts off its own runaway transmitter; 660 to 800 µs are allowed.
pub const FAIL_SAFE: Time = Time::from_micros(720);

const HALF_PARITY_AND_HALF_SYNC: Time = Time::from_micros(2);

/// How long the wire is idle during `gap`.
#[inline]
pub fn idle(gap: Time) -> Time {
    gap - HALF_PARITY_AND_HALF_SYNC
}

/// The gap between a word that ends at `end` and one that starts at `start`.
#[inline]
pub fn gap(end: Time, start: Time) -> Time {
    start - end + HALF_PARITY_AND_HALF_SYNC
}

/// Whether a word that starts at `start` continues the transmission that reached `end`.
#[inline]
pub fn is_contiguous(end: Time, start: Time) -> bool {
    gap(end, start) < MIN_GAP
}
