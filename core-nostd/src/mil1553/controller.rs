//! The bus controller: frames, aperiodic messages, retries and switch-over.

use serde::{Deserialize, Serialize};

use super::burst::Burst;
use super::message::Message;
use super::record::Record;
use super::timing::{self, MAX_RESPONSE, MIN_GAP};
use super::word::{BROADCAST, BusId};
use crate::storage::{Full, List, Storage};
use crate::time::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ControllerConfig {
    /// The period of minor frames; zero for a controller that sends only aperiodic messages.
    pub minor_frame: Time,
    /// When the first frame starts.
    pub start: Time,
    /// The gap between messages; never taken as less than 4 µs.
    pub gap: Time,
    /// The response time to allow for when judging whether a message fits.
    pub response_allowance: Time,
    /// The bus that every terminal is first reached on.
    pub bus: BusId,
    /// Whether a terminal that answered a retry on the other bus is from then on reached there.
    /// Broadcasts follow the latest such switch.
    pub switch_over: bool,
    /// The most aperiodic messages that may wait.
    pub queue_limit: usize,
}

impl Default for ControllerConfig {
    fn default() -> Self {
        Self {
            minor_frame: Time::ZERO,
            start: Time::ZERO,
            gap: MIN_GAP,
            response_allowance: MAX_RESPONSE,
            bus: BusId::A,
            switch_over: true,
            queue_limit: 1024,
        }
    }
}

impl ControllerConfig {
    /// The time to set aside for one try of `message` and the gap after it.
    pub fn allowance(&self, message: &Message) -> Time {
        message.duration(self.response_allowance) + self.idle()
    }

    /// How much of a minor frame these messages need, without retries.
    pub fn frame_time<'a>(&self, messages: impl IntoIterator<Item = &'a Message>) -> Time {
        messages
            .into_iter()
            .fold(Time::ZERO, |used, message| used.max(message.offset) + self.allowance(message))
    }

    #[inline]
    fn idle(&self) -> Time {
        timing::idle(self.gap.max(MIN_GAP))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ScheduleError {
    #[error("the frame needs {needed}, but its period is {period}")]
    DoesNotFit { needed: Time, period: Time },
    #[error("frames need a period")]
    NoPeriod,
    #[error("the message needs {needed}, but no frame has more than {spare} to spare")]
    NoSpareTime { needed: Time, spare: Time },
    #[error("there is no message {0}")]
    UnknownMessage(usize),
    #[error("no room for another message: {0}")]
    Full(#[from] Full),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ControllerCounts {
    pub retries: u64,
    /// Messages given up after their last try.
    pub failures: u64,
    pub switch_overs: u64,
    /// Minor frames that started late, or were skipped because their whole period had passed.
    pub overruns: u64,
}

/// How a message ended, after any retries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome<'a> {
    pub tag: u32,
    pub succeeded: bool,
    pub retries: u8,
    /// The last try.
    pub record: Record<'a>,
}

/// An entry of the major frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Step {
    Send(u32),
    EndOfFrame,
}

/// The message being tried: one of the table, or else the head of the queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Attempt {
    periodic: Option<u32>,
    first_bus: BusId,
    retries: u8,
}

/// A bus controller. Its major frame is the minor frames in the order in which they were added.
///
/// Drive it by [`due`](Self::due), [`begin`](Self::begin), [`judge`](Self::judge) and
/// [`release`](Self::release), in that order.
#[derive(Serialize, Deserialize)]
#[serde(bound(
    serialize = "S::List<Message>: Serialize, S::List<Step>: Serialize",
    deserialize = "S::List<Message>: Deserialize<'de>, S::List<Step>: Deserialize<'de>"
))]
pub struct Controller<S: Storage> {
    config: ControllerConfig,
    counts: ControllerCounts,
    table: S::List<Message>,
    steps: S::List<Step>,
    next_step: usize,
    frame_start: Time,
    most_spare_time: Time,
    /// Aperiodic messages; those before `queue_head` are done.
    queue: S::List<Message>,
    queue_head: usize,
    attempt: Option<Attempt>,
    free_at: Time,
    /// A bit for each address that is reached on bus B.
    on_bus_b: u32,
}

impl<S: Storage> Controller<S> {
    pub fn new(config: ControllerConfig) -> Self {
        Self {
            config,
            counts: ControllerCounts::default(),
            table: Default::default(),
            steps: Default::default(),
            next_step: 0,
            frame_start: config.start,
            most_spare_time: Time::ZERO,
            queue: Default::default(),
            queue_head: 0,
            attempt: None,
            free_at: Time::ZERO,
            on_bus_b: if config.bus == BusId::B { u32::MAX } else { 0 },
        }
    }

    /// Whether every place that it holds is within its tables. Ask this of one that was deserialised.
    pub(super) fn is_sound(&self) -> bool {
        let is_known = |place: u32| (place as usize) < self.table.len();
        let has_frames = self.steps.last() == Some(&Step::EndOfFrame) && self.config.minor_frame > Time::ZERO;
        let has_message =
            |attempt: Attempt| attempt.periodic.map_or(self.queue_head < self.queue.len(), is_known);
        (self.steps.is_empty() || has_frames && self.next_step < self.steps.len())
            && self.steps.iter().all(|&step| !matches!(step, Step::Send(place) if !is_known(place)))
            && self.queue_head <= self.queue.len()
            && self.attempt.is_none_or(has_message)
    }

    #[inline]
    pub fn counts(&self) -> &ControllerCounts {
        &self.counts
    }

    /// Adds a message to the table, and returns its place there.
    pub fn add_message(&mut self, message: Message) -> Result<usize, Full> {
        self.table.try_push(message)?;
        Ok(self.table.len() - 1)
    }

    /// A message of the table. Changes apply from its next try.
    pub fn message_mut(&mut self, place: usize) -> Option<&mut Message> {
        self.table.get_mut(place)
    }

    /// Adds a minor frame that sends these messages of the table, if they fit its period.
    pub fn add_frame(&mut self, places: &[usize]) -> Result<(), ScheduleError> {
        let period = self.config.minor_frame;
        if period == Time::ZERO {
            return Err(ScheduleError::NoPeriod);
        }
        if let Some(&unknown) = places.iter().find(|&&place| place >= self.table.len()) {
            return Err(ScheduleError::UnknownMessage(unknown));
        }
        let needed = self.config.frame_time(places.iter().map(|&place| &self.table[place]));
        if needed > period {
            return Err(ScheduleError::DoesNotFit { needed, period });
        }
        let before = self.steps.len();
        let mut steps = places.iter().map(|&place| Step::Send(place as u32)).chain([Step::EndOfFrame]);
        steps.try_for_each(|step| self.steps.try_push(step)).inspect_err(|_| self.steps.truncate(before))?;
        self.most_spare_time = self.most_spare_time.max(period - needed);
        Ok(())
    }

    /// Checks that some frame leaves time for `message` as an aperiodic one.
    pub fn check_spare_time(&self, message: &Message) -> Result<(), ScheduleError> {
        let (needed, spare) = (self.config.allowance(message), self.most_spare_time);
        if self.steps.is_empty() || needed <= spare {
            Ok(())
        } else {
            Err(ScheduleError::NoSpareTime { needed, spare })
        }
    }

    /// Queues an aperiodic message. It goes after a frame's periodic ones, once it fits before the next frame.
    pub fn send(&mut self, now: Time, message: Message) -> Result<(), ScheduleError> {
        self.check_spare_time(&message)?;
        let waiting = self.queue.len() - self.queue_head;
        if waiting >= self.config.queue_limit {
            return Err(Full { capacity: self.config.queue_limit }.into());
        }
        // Closing up only when half is spent, or there is no other room, keeps the cost per message constant.
        if self.queue_head > waiting || self.queue.try_push(message).is_err() {
            self.queue.copy_within(self.queue_head.., 0);
            self.queue.truncate(waiting);
            self.queue_head = 0;
            self.queue.try_push(message)?;
        }
        self.free_at = self.free_at.max(now);
        Ok(())
    }

    /// The bus on which messages to `address` are first tried.
    #[inline]
    pub fn bus_for(&self, address: u8) -> BusId {
        if self.on_bus_b >> (address & 31) & 1 != 0 { BusId::B } else { BusId::A }
    }

    /// Whether the next try repeats the last one.
    #[inline]
    pub fn is_retrying(&self) -> bool {
        self.attempt.is_some()
    }

    /// When to call [`Self::begin`]; [`Time::MAX`] if there is nothing to send.
    #[inline]
    pub fn due(&self) -> Time {
        let earliest = match self.steps.get(self.next_step) {
            _ if self.is_retrying() => Time::ZERO,
            Some(&Step::Send(place)) => self.frame_start + self.table[place as usize].offset,
            _ if self.aperiodic_fits() => self.frame_start,
            Some(Step::EndOfFrame) => self.frame_end(),
            None => Time::MAX,
        };
        earliest.max(self.free_at)
    }

    /// Writes the try that is due at `now` into `burst`. Returns false if only a frame was due.
    #[inline]
    pub fn begin(&mut self, now: Time, burst: &mut Burst) -> bool {
        let attempt = loop {
            if now < self.due() || now == Time::MAX {
                return false;
            }
            match (self.attempt, self.steps.get(self.next_step)) {
                (Some(attempt), _) => break attempt,
                (None, Some(&Step::Send(place))) => {
                    self.next_step += 1;
                    if !self.table[place as usize].suspended {
                        break self.first_attempt(Some(place));
                    }
                }
                _ if self.aperiodic_fits() => break self.first_attempt(None),
                _ => self.next_frame(now),
            }
        };
        self.attempt = Some(attempt);
        let message = self.message(attempt.periodic);
        let other = attempt.retries > 0 && message.retry.on_other_bus >> ((attempt.retries - 1) % 8) & 1 != 0;
        burst.restart(if other { attempt.first_bus.other() } else { attempt.first_bus }, now);
        message.write_to(burst);
        true
    }

    /// Judges the try by what was seen on the wire. Returns the outcome, unless it is to be tried again.
    #[inline]
    pub fn judge<'a>(&mut self, record: &Record<'a>) -> Option<Outcome<'a>> {
        let attempt = self.attempt.take()?;
        let message = self.message(attempt.periodic);
        let (tag, retry, succeeded) = (message.tag, message.retry, message.succeeded(record));
        if !succeeded && attempt.retries < retry.count {
            self.attempt = Some(Attempt { retries: attempt.retries + 1, ..attempt });
            self.counts.retries += 1;
            return None;
        }
        if !succeeded {
            self.counts.failures += 1;
        } else if record.bus != attempt.first_bus {
            let message = *self.message(attempt.periodic);
            self.switch_over(&message, record.bus);
        }
        self.queue_head += usize::from(attempt.periodic.is_none());
        Some(Outcome { tag, succeeded, retries: attempt.retries, record: *record })
    }

    /// In place of [`Self::judge`] and [`Self::release`]: gives up the message just begun, for another
    /// controller to send and retry, and leaves the time of one try free.
    pub fn hand_off(&mut self, now: Time) -> Option<Message> {
        let attempt = self.attempt.take()?;
        let message = Message { bus: Some(attempt.first_bus), ..*self.message(attempt.periodic) };
        self.queue_head += usize::from(attempt.periodic.is_none());
        self.free_at = now + self.config.allowance(&message);
        Some(message)
    }

    /// Takes in how a message that was handed off has ended. Its tag must be its place in the table.
    pub fn take_back(&mut self, outcome: &Outcome<'_>) {
        self.counts.retries += u64::from(outcome.retries);
        self.counts.failures += u64::from(!outcome.succeeded);
        if let Some(&message) = self.table.get(outcome.tag as usize)
            && outcome.succeeded
            && outcome.retries > 0
            && outcome.record.bus != self.bus_for(message.command.address())
        {
            self.switch_over(&message, outcome.record.bus);
        }
    }

    #[cold]
    fn switch_over(&mut self, message: &Message, to: BusId) {
        if message.bus.is_none() && self.config.switch_over {
            let second = message.transmit_command.unwrap_or(message.command);
            let moved = 1 << message.command.address() | 1 << second.address() | 1 << BROADCAST;
            self.on_bus_b = self.on_bus_b & !moved | if to == BusId::B { moved } else { 0 };
            self.counts.switch_overs += 1;
        }
    }

    /// The wire has been quiet since `now`, or the time-out has just run out.
    #[inline]
    pub fn release(&mut self, now: Time) {
        self.free_at = now + self.config.idle();
    }

    #[inline]
    fn message(&self, periodic: Option<u32>) -> &Message {
        periodic.map_or_else(|| &self.queue[self.queue_head], |place| &self.table[place as usize])
    }

    #[inline]
    fn first_attempt(&self, periodic: Option<u32>) -> Attempt {
        let message = self.message(periodic);
        let first_bus = message.bus.unwrap_or(self.bus_for(message.command.address()));
        Attempt { periodic, first_bus, retries: 0 }
    }

    #[inline]
    fn frame_end(&self) -> Time {
        self.frame_start + self.config.minor_frame
    }

    #[inline]
    fn aperiodic_fits(&self) -> bool {
        self.queue.get(self.queue_head).is_some_and(|message| {
            self.steps.is_empty()
                || self.free_at.max(self.frame_start) + self.config.allowance(message) <= self.frame_end()
        })
    }

    /// Moves on to the frame whose period holds `now`. Frames keep to their grid, however late they start.
    fn next_frame(&mut self, now: Time) {
        loop {
            self.frame_start = self.frame_end();
            self.next_step = (self.next_step + 1) % self.steps.len();
            self.counts.overruns += u64::from(now > self.frame_start);
            if now < self.frame_end() {
                return;
            }
            while self.steps[self.next_step] != Step::EndOfFrame {
                self.next_step += 1;
            }
        }
    }
}
