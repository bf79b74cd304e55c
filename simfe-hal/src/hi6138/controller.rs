//! The chip's controller, run as a queue of timed messages.
//!
//! The chip loops through a ring of slots, each `DLY; XEQ; JMP`. The last `JMP` points at itself until the
//! next slot is released. The chip cannot wait for a time of day, so a message gets its start in one of two
//! ways: from a delay, if the chip is idle, or from the start-to-start time of the message before it.

use embedded_hal::spi::SpiDevice;
use flatsat_core::mil1553::{Message, Outcome, Retry};
use flatsat_core::time::Time;
use heapless::Deque;

use super::block::{self, Ending};
use super::chip::Chip;
use super::clock::Clock;
use super::map::{self, PROGRAM, SLOTS, flag};
use super::monitor::RecordWords;
use crate::port::{Feature, PortError};

/// How long before its start a message is released to the chip.
const HORIZON: Time = Time::from_micros(500);
/// The least that the chip leaves the wire idle between messages.
const TURNAROUND: Time = Time::from_micros(6);
const TAG_TICK: Time = Time::from_micros(2);

const EXECUTE: u16 = 0x054F;
const JUMP: u16 = 0x094F;
const DELAY: u16 = 0x214F;

/// Retries, also on status; a status without data is valid if it is busy or refuses; bit 5 is a mask.
const CONFIG: u16 = 1 << 12 | 1 << 8 | 1 << 7 | 1 << 6 | GAP_TIMER | 1;
const GAP_TIMER: u16 = 1 << 5;

/// The chip has one retry policy for all messages; none if this message does not care.
fn policy(Retry { count, on_other_bus, .. }: Retry) -> Option<u16> {
    let second = flag(count > 1, 1 << 11 | flag(on_other_bus & 2 != 0, 1 << 9));
    (count > 0).then_some(flag(on_other_bus & 1 != 0, 1 << 10) | second)
}

const fn instructions(slot: u16) -> u16 {
    PROGRAM + 6 * (slot % SLOTS)
}

fn micros(span: Time) -> u16 {
    // Spans here are short, and 32-bit division is an instruction.
    (span.as_nanos().min(u64::from(u16::MAX) * 1000) as u32 / 1000) as u16
}

struct Queued {
    message: Message,
    /// When it is wanted; once released, the earliest that the chip can start it.
    start: Time,
    /// From its start to that of the next; zero if the next is not tied to it.
    period: Time,
}

impl Queued {
    fn length(&self) -> Time {
        self.message.duration(block::RESPONSE) + TURNAROUND
    }
}

#[derive(Default)]
pub struct Controller {
    queue: Deque<Queued, { SLOTS as usize - 1 }>,
    oldest_slot: u16,
    /// How many of the queue the chip has been given.
    released: usize,
    /// Whether the next message to be released is timed by the one before it.
    tied: bool,
    /// When the chip is free for the oldest message.
    free_at: Time,
    policy: u16,
    running: bool,
}

impl Controller {
    pub fn waiting(&self) -> usize {
        self.queue.len()
    }

    pub fn push(&mut self, start: Time, message: &Message) -> Result<(), PortError> {
        if !block::can_retry_on(message.retry.on_status) {
            return Err(PortError::Unsupported(Feature::RetryOnStatus));
        }
        let queued = Queued { message: *message, start, period: Time::ZERO };
        self.queue.push_back(queued).map_err(|_| PortError::ControllerFull { capacity: SLOTS - 1 })
    }

    /// Forgets the queue, once the chip has been told to stop. Returns how many messages it held.
    pub fn cancel(&mut self) -> usize {
        let dropped = self.queue.len();
        self.queue.clear();
        (self.released, self.tied, self.running) = (0, false, false);
        dropped
    }

    /// When a message that is not tied to the one before it can be released.
    pub fn due(&self) -> Time {
        match self.queue.iter().nth(self.released) {
            Some(next) if !self.tied => (next.start - HORIZON).max(self.expected_free()),
            _ => Time::MAX,
        }
    }

    pub fn poll(
        &mut self,
        chip: &mut Chip<impl SpiDevice>,
        clock: &Clock,
        report: &mut dyn FnMut(Outcome<'_>),
    ) -> Result<(), PortError> {
        if self.released > 0 {
            self.collect(chip, clock, report)?;
        }
        while self.release(chip, clock)? {}
        Ok(())
    }

    fn collect(
        &mut self,
        chip: &mut Chip<impl SpiDevice>,
        clock: &Clock,
        report: &mut dyn FnMut(Outcome<'_>),
    ) -> Result<(), PortError> {
        if chip.read(map::STATUS)? & map::CONTROLLER_ACTIVE == 0 {
            return Err(chip.fault());
        }
        let mut words = RecordWords::new();
        while self.released > 0
            && let Some(ending) = Ending::read(chip, self.oldest_slot)?
            && let Some(done) = self.queue.pop_front()
        {
            let now = clock.present(chip)?;
            let end = now - TAG_TICK * chip.read(map::CONTROLLER_TIME)?.wrapping_sub(ending.tag).into();
            let outcome = ending.outcome(chip, self.oldest_slot, &done.message, end, &mut words)?;
            let first_try =
                if outcome.retries == 0 { outcome.record.start } else { self.free_at.max(done.start) };
            self.free_at = (first_try + done.period).max(end + TURNAROUND);
            (self.oldest_slot, self.released) = ((self.oldest_slot + 1) % SLOTS, self.released - 1);
            report(outcome);
        }
        Ok(())
    }

    /// When the chip should be done with all that it has been given. Counting from the last message that
    /// really ended lets later ones make up for a retry.
    fn expected_free(&self) -> Time {
        let released = self.queue.iter().take(self.released);
        released
            .fold(self.free_at, |free, queued| free.max(queued.start) + queued.period.max(queued.length()))
    }

    /// Gives the chip the next message, if it is time to. Returns whether it was.
    fn release(&mut self, chip: &mut Chip<impl SpiDevice>, clock: &Clock) -> Result<bool, PortError> {
        let mut unreleased = self.queue.iter().skip(self.released);
        let Some(next) = unreleased.next() else { return Ok(false) };
        let start = if self.tied { self.expected_free() } else { next.start }.max(clock.now);
        if start > clock.now + HORIZON
            || self.released > 0 && !self.tied
            || !self.running && chip.read(map::STATUS)? & map::CONTROLLER_ACTIVE != 0
        {
            return Ok(false);
        }
        let wanted = policy(next.message.retry).unwrap_or(self.policy);
        if wanted != self.policy || !self.running {
            chip.write(map::CONTROLLER_CONFIG, CONFIG | wanted)?;
            self.policy = wanted;
        }

        let follower = unreleased.next().filter(|follower| {
            follower.start < start + next.length() + HORIZON
                && policy(follower.message.retry).is_none_or(|policy| policy == wanted)
        });
        let period = follower.map_or(Time::ZERO, |follower| follower.start - start);
        let slot = (self.oldest_slot + self.released as u16) % SLOTS;
        let at = instructions(slot);
        block::write(chip, slot, &next.message, micros(period))?;
        chip.write_all(at, &[DELAY, 0, EXECUTE, block::address(slot), JUMP, at + 4])?;

        let delay = if self.tied { 0 } else { micros(start - clock.present(chip)?) };
        if delay > 0 {
            chip.write(at + 1, delay)?;
        }
        let entry = if delay > 0 { at } else { at + 2 };
        if self.running {
            chip.write(instructions(slot + SLOTS - 1) + 5, entry)?;
        } else {
            chip.write(map::PROGRAM_START, entry)?;
            chip.switch(map::CONTROLLER_ENABLE, true)?;
            chip.switch(map::CONTROLLER_START, true)?;
        }

        let earliest = if self.tied { clock.now } else { start };
        (self.tied, self.running) = (follower.is_some(), true);
        if let Some(next) = self.queue.iter_mut().nth(self.released) {
            (next.start, next.period) = (earliest, period);
        }
        self.released += 1;
        Ok(true)
    }
}
