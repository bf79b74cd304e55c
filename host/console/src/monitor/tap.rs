//! The monitor's part in the run's thread.
//!
//! A message is checked for the trigger, and copied to one of two small batches, which stay in the
//! processor's cache. A full batch is passed on while the page's allowance lasts. After that the tap
//! rests until there is more, since tracing every message slows a free run down. With a trigger armed
//! it reuses the batches instead, so that the trigger finds what led up to it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use flatsat_bus::record_from_trace;
use flatsat_kernel::{Fault, FieldType, Observation, Observer, Subject, Time, Waker};

use super::capture::{Batch, Capture, Hit, Tally, message};
use crate::lock;

/// The messages of a batch, and so the least that is kept from before a trigger.
pub const BATCH_MESSAGES: u64 = 128;
/// Kept after the trigger's message, so that its retries show.
pub const AFTER_TRIGGER: u64 = 16;
/// Messages a second of wall time. A full bus carries 1,500 of the longest, or 42,000 unanswered mode commands.
pub const ALLOWANCE: u64 = 50_000;

#[derive(Default)]
pub struct Shared {
    pub capture: Mutex<Capture>,
    /// Whether the capture has a trigger, for the run to see without the lock.
    pub is_armed: AtomicBool,
    pub waker: OnceLock<Waker>,
}

impl Shared {
    /// A run that is woken asks its observers again whether they want traces.
    pub fn wake_run(&self) {
        self.waker.get().map(Waker::wake);
    }
}

pub struct Tap {
    shared: Arc<Shared>,
    /// By place in the shop; none for a model that is no bus.
    channels: Vec<Option<u16>>,
    batch: Batch,
    /// The batch before, unless it was passed on.
    spare: Batch,
    skipped: Tally,
    allowance: u64,
    allowed_at: Instant,
    /// How many messages are still to be kept after a trigger.
    trailing: u64,
    may_rest: bool,
    is_resting: bool,
}

impl Tap {
    pub fn new(shared: Arc<Shared>, channels: Vec<Option<u16>>, may_rest: bool) -> Self {
        let ((batch, spare, skipped), allowed_at) = (Default::default(), Instant::now());
        Self {
            shared,
            channels,
            batch,
            spare,
            skipped,
            allowance: ALLOWANCE,
            allowed_at,
            trailing: 0,
            may_rest,
            is_resting: false,
        }
    }

    #[inline]
    fn is_armed(&self) -> bool {
        self.shared.is_armed.load(Ordering::Relaxed)
    }

    #[inline]
    fn listens(&self) -> bool {
        !self.is_resting || self.is_armed()
    }

    #[inline]
    fn take(&mut self, channel: u16, trace: &[u16]) {
        self.is_resting = false;
        let (is_faulty, place) = (record_from_trace(trace).errors.any(), self.batch.words.len());
        self.batch.push(channel, trace, is_faulty);
        if is_faulty && self.is_armed() && self.fires(channel, trace, place) {
            return;
        }
        if self.trailing > 0 {
            self.trail();
        } else if self.batch.tally.messages >= BATCH_MESSAGES {
            self.turn_over();
        }
    }

    #[cold]
    fn fires(&mut self, channel: u16, trace: &[u16], place: usize) -> bool {
        let (shared, mut storage) = (self.shared.clone(), Vec::new());
        let (mut capture, message) = (lock(&shared.capture), message(channel, trace, &mut storage));
        if capture.trigger.take_if(|trigger| trigger.accepts(&message, false)).is_none() {
            return false;
        }
        let chunk = self.hand_over(&mut capture, true);
        (capture.hit, capture.is_frozen) = (Some(Hit { chunk, place, time: message.time }), true);
        shared.is_armed.store(false, Ordering::Relaxed);
        self.trailing = AFTER_TRIGGER;
        true
    }

    #[cold]
    fn trail(&mut self) {
        self.trailing -= 1;
        let shared = self.shared.clone();
        self.hand_over(&mut lock(&shared.capture), true);
    }

    fn turn_over(&mut self) {
        if self.allowance >= BATCH_MESSAGES {
            self.pass_on();
        } else if self.may_rest && !self.is_armed() {
            self.pass_on();
            lock(&self.shared.capture).skip(Tally { unwatched: 1, ..Tally::default() });
            self.is_resting = true;
            self.shared.wake_run();
        } else {
            self.skipped += self.spare.clear();
            std::mem::swap(&mut self.spare, &mut self.batch);
        }
    }

    pub fn pass_on(&mut self) {
        let shared = self.shared.clone();
        let capture = &mut *lock(&shared.capture);
        self.hand_over(capture, !capture.is_frozen);
    }

    /// Empties both batches, and gives the number of the latter's chunk.
    fn hand_over(&mut self, capture: &mut Capture, keeps: bool) -> u64 {
        capture.skip(std::mem::take(&mut self.skipped));
        let mut number = 0;
        for batch in [&mut self.spare, &mut self.batch] {
            self.allowance = self.allowance.saturating_sub(batch.tally.messages);
            if keeps {
                number = capture.keep(batch);
            } else {
                capture.skip(batch.tally);
            }
            batch.clear();
        }
        number
    }
}

impl Observer for Tap {
    fn observe(&mut self, observation: Observation) -> Result<(), Fault> {
        if self.listens()
            && let (Subject::Trace, Some(&Some(channel))) =
                (observation.subject, self.channels.get(observation.model))
        {
            self.take(channel, <[u16]>::of(observation.value));
        }
        Ok(())
    }

    fn wants_traces(&self) -> bool {
        self.listens() && self.channels.iter().any(Option::is_some)
    }

    fn flush(&mut self, _: Time) -> Result<(), Fault> {
        self.pass_on();
        let passed = std::mem::replace(&mut self.allowed_at, Instant::now()).elapsed();
        self.allowance = ALLOWANCE.min(self.allowance + (passed.as_secs_f64() * ALLOWANCE as f64) as u64);
        if std::mem::take(&mut self.is_resting) {
            self.shared.wake_run();
        }
        Ok(())
    }

    fn restart(&mut self, _: Time, _: Time) -> Result<(), Fault> {
        self.pass_on();
        lock(&self.shared.capture).was_restored = true;
        Ok(())
    }

    fn close(&mut self, _: Time) -> Result<(), Fault> {
        self.pass_on();
        Ok(())
    }
}
