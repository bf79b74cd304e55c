//! The run loop.

use std::sync::atomic::Ordering;

use crate::dispatch::Wait;
use crate::kernel::Kernel;
use crate::remote::Step;
use crate::{Failure, State, Time, ValueRef};

impl Kernel {
    /// Runs the events due before `end`, and leaves the clock there. Returns earlier, between two
    /// instants, if the run is stopped or a [`Driver`](crate::Driver) needs attention.
    pub fn run_until(&mut self, end: Time) -> Result<(), Failure> {
        self.run_end = end;
        self.run(end, end)
    }

    /// Runs the events due before `end`, and then moves the clock on to `clock` if that is later.
    pub(crate) fn run(&mut self, end: Time, clock: Time) -> Result<(), Failure> {
        self.transition(State::Standby, State::Standby, |kernel| {
            if kernel.stop.is_none() && kernel.now() < end {
                kernel.run_instants(end, clock);
            }
        })
    }

    fn run_instants(&mut self, end: Time, clock: Time) {
        let mut cut = end;
        loop {
            if self.overseers.due <= self.now() {
                self.wake();
                cut = self.cut_short(cut);
            }
            if self.failure.is_none() {
                cut = if self.stopwatch.is_some() {
                    self.run_events::<true>(cut)
                } else {
                    self.run_events::<false>(cut)
                };
            }
            // A model that works ahead may have taken the clock to an instant that is for a later call.
            if self.now() >= cut {
                return;
            }
            if self.failure.is_none() && self.overseers.will_react() {
                self.react();
                cut = self.cut_short(cut);
            }
            if self.failure.is_some() {
                return;
            }
            let next = self.next_due();
            if next == self.now() {
                continue;
            }
            if self.stop.is_some() || next >= cut && (cut < end || clock <= self.now()) {
                return;
            }
            self.review();
            if self.stop.is_some() || self.failure.is_some() {
                return;
            }
            match self.next_due() {
                next if next < cut => self.queue.advance_to(next),
                _ => return self.queue.advance_to(clock),
            }
        }
    }

    /// The end of this instant, if the run is to return after it.
    #[inline]
    fn cut_short(&self, end: Time) -> Time {
        match self.stop.is_some() || self.attention.load(Ordering::Relaxed) {
            true => end.min(self.now() + Time::from_nanos(1)),
            false => end,
        }
    }

    /// Runs events until the end, which it may bring forward and gives back, or an overseer's turn.
    fn run_events<const PACED: bool>(&mut self, mut end: Time) -> Time {
        let mut limit = end.min(self.overseers.limit(self.now()));
        while let Some(target) = self.queue.pop_before(limit) {
            self.events += 1;
            let (model, step) = (target.model as usize, Step::Entry(target.entry));
            match PACED {
                true => self.dispatch_charged(model, step, ValueRef::Nothing, Wait::AsEvent),
                false => self.dispatch(model, step, ValueRef::Nothing, Wait::AsEvent),
            }
            if self.aftermath | self.attention.load(Ordering::Relaxed) {
                self.conclude();
                if self.failure.is_some() {
                    break;
                }
                end = self.cut_short(end);
                limit = end.min(self.overseers.limit(self.now()));
            }
        }
        end
    }
}
