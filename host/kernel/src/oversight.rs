//! Overseers: what acts on a bench, or judges it, from within the run loop but between its events.

use std::any::Any;
use std::fmt::Display;

use crate::kernel::Kernel;
use crate::{Command, Disturbance, Disturbed, Failure, Fault, FieldRef, Level, Random, Rejection};
use crate::{State, Time, Value, ValueRef};

/// Hooks at one instant: beyond this, time is taken to stand still.
const MAX_ROUNDS: u32 = 100_000;

/// An instant goes: `wake`, its events, `react`, `review`. An error in any of them aborts the run.
pub trait Overseer: Any {
    /// The source of its log lines, and the key of its stored state.
    fn name(&self) -> &'static str;

    /// Runs at time zero after the models' start, and so again after each [`Kernel::renew`].
    fn start(&mut self, _cx: &mut Oversight) -> Result<(), Fault> {
        Ok(())
    }

    /// When it next wants to wake. Asked after each of the other methods.
    fn due(&self) -> Time {
        Time::MAX
    }

    /// Runs when it is due, before the events of that instant.
    fn wake(&mut self, _cx: &mut Oversight) -> Result<(), Fault> {
        Ok(())
    }

    /// Runs after the events of the first instant, and of each in which a field under
    /// [`Attention::React`] was written.
    fn react(&mut self, _cx: &mut Oversight) -> Result<(), Fault> {
        Ok(())
    }

    /// Runs as the clock leaves the first instant, one in which it woke, or one in which a field under
    /// [`Attention::Review`] was written. It may only read those fields, log and stop the run.
    fn review(&mut self, _cx: &mut Oversight) -> Result<(), Fault> {
        Ok(())
    }

    /// Runs when the run ends, unless it was aborted, before the models hear of that.
    fn finish(&mut self, _cx: &mut Oversight) -> Result<(), Fault> {
        Ok(())
    }

    fn store(&self) -> Result<Vec<u8>, Fault> {
        Ok(Vec::new())
    }

    /// Refuses what `restore` would fail on. Nothing is restored yet, and an error leaves the run as it is.
    fn check(&self, _state: &[u8], _kernel: &Kernel) -> Result<(), Fault> {
        Ok(())
    }

    /// The clock and the fields are restored already. The state is empty if none was stored.
    fn restore(&mut self, _state: &[u8], _cx: &mut Oversight) -> Result<(), Fault> {
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attention {
    React,
    Review,
}

/// Sets of overseers, a bit for each.
#[derive(Clone, Copy, Default)]
pub(crate) struct Attendants {
    reactors: u8,
    reviewers: u8,
}

impl Attendants {
    #[inline]
    pub fn any(self) -> bool {
        self.reactors | self.reviewers != 0
    }

    #[inline]
    pub fn add(&mut self, other: Self) {
        self.reactors |= other.reactors;
        self.reviewers |= other.reviewers;
    }
}

struct Seat {
    /// Empty while it runs.
    overseer: Option<Box<dyn Overseer>>,
    name: &'static str,
    due: Time,
}

pub(crate) struct Overseers {
    seats: Vec<Seat>,
    /// The earliest time at which one is due, or a held message is.
    pub due: Time,
    /// Those that have yet to see this instant.
    pub alerted: Attendants,
    /// How often they have had the chance to act.
    pub rounds: u64,
    /// The latest instant at which they had, and the count before it.
    instant: (Time, u64),
}

impl Overseers {
    pub fn new() -> Self {
        let (seats, alerted) = (Vec::new(), Attendants::default());
        Self { seats, due: Time::MAX, alerted, rounds: 0, instant: (Time::ZERO, 0) }
    }

    /// Events before this may run without them.
    #[inline]
    pub fn limit(&self, now: Time) -> Time {
        if self.alerted.any() { self.due.min(now + Time::from_nanos(1)) } else { self.due }
    }

    #[inline]
    pub fn will_react(&self) -> bool {
        self.alerted.reactors != 0
    }

    fn alert_all(&mut self) {
        let all = ((1_u16 << self.seats.len()) - 1) as u8;
        self.alerted = Attendants { reactors: all, reviewers: all };
    }

    pub fn store(&self) -> Result<Vec<(String, Vec<u8>)>, Fault> {
        let present = self.seats.iter().flat_map(|seat| &seat.overseer);
        present.map(|overseer| Ok((overseer.name().into(), overseer.store()?))).collect()
    }
}

fn state_of<'a>(overseer: &dyn Overseer, states: &'a [(String, Vec<u8>)]) -> &'a [u8] {
    states.iter().find(|(name, _)| name == overseer.name()).map_or(&[], |(_, state)| state)
}

/// An overseer's view of the bench.
pub struct Oversight<'k> {
    kernel: &'k mut Kernel,
    seat: usize,
}

impl Oversight<'_> {
    #[inline]
    pub fn kernel(&self) -> &Kernel {
        self.kernel
    }

    #[inline]
    pub fn now(&self) -> Time {
        self.kernel.now()
    }

    #[inline]
    pub fn get(&self, field: FieldRef) -> ValueRef<'_> {
        self.kernel.fields.value(field.0)
    }

    /// From now on the run waits for every node that may write the field.
    pub fn attend(&mut self, field: FieldRef, attention: Attention) {
        let (kernel, bit) = (&mut *self.kernel, 1 << self.seat);
        kernel.settle_all();
        for &writer in &kernel.fields.interests[field.0].late_writers {
            kernel.models[writer].wait_from_now_on();
        }
        let attendants = match attention {
            Attention::React => Attendants { reactors: bit, reviewers: 0 },
            Attention::Review => Attendants { reactors: 0, reviewers: bit },
        };
        kernel.fields.attend(field.0, attendants);
    }

    /// A random stream that derives from the seed and the name alone.
    pub fn random(&self, name: &str) -> Random {
        // No model's name has a space.
        self.kernel.setup.random(&[self.kernel.overseers.seats[self.seat].name, " ", name])
    }

    /// Like [`Kernel::obey`].
    pub fn obey(&mut self, command: Command) -> Result<Value, Rejection> {
        self.kernel.check(command).map_err(Rejection::Refused)?;
        let reply = self.kernel.carry_out(command);
        self.kernel.settle_all();
        self.kernel.failure.clone().map_or(Ok(reply), |failure| Err(failure.into()))
    }

    pub fn log(&mut self, level: Level, message: impl Display) {
        if !self.kernel.observers.is_empty() {
            self.kernel.log_from(self.kernel.overseers.seats[self.seat].name, level, &message.to_string());
        }
    }

    /// Ends the run once this instant is over.
    pub fn stop(&mut self, reason: &str) {
        let name = self.kernel.overseers.seats[self.seat].name;
        self.kernel.stop.get_or_insert_with(|| [name, ": ", reason].concat());
    }

    /// Adds or removes the model at this place in the shop, and works its [`Kernel::power_switch`].
    pub fn set_present(&mut self, model: usize, is_present: bool) {
        self.kernel.switch_presence(model, is_present);
        self.kernel.settle_all();
    }

    /// Gives the number by which to end it.
    pub fn disturb(&mut self, disturbance: Disturbance) -> u64 {
        self.kernel.disturb(disturbance)
    }

    /// Ends a disturbance. The messages that it holds still arrive late.
    pub fn calm(&mut self, id: u64) -> Disturbed {
        self.kernel.router.calm(id)
    }
}

impl Kernel {
    /// They take their turns in the order added. A kernel has room for eight.
    pub fn add_overseer(&mut self, overseer: Box<dyn Overseer>) {
        assert!(self.overseers.seats.len() < u8::BITS as usize, "too many overseers");
        self.overseers.seats.push(Seat { name: overseer.name(), overseer: Some(overseer), due: Time::MAX });
    }

    pub fn overseer<T: Overseer>(&self) -> Option<&T> {
        let mut present = self.overseers.seats.iter().filter_map(|seat| seat.overseer.as_deref());
        present.find_map(|overseer| (overseer as &dyn Any).downcast_ref())
    }

    /// Lets an overseer act at the present [`position`](Self::position), or before the run.
    pub fn with_overseer<T: Overseer, R>(
        &mut self,
        work: impl FnOnce(&mut T, &mut Oversight) -> R,
    ) -> Result<Option<R>, Failure> {
        let is_it = |seat: &Seat| seat.overseer.as_deref().is_some_and(|it| (it as &dyn Any).is::<T>());
        let Some(seat) = self.overseers.seats.iter().position(is_it) else { return Ok(None) };
        if self.state == State::Standby {
            self.position()?;
        }
        let mut result = None;
        self.transition(self.state, self.state, |kernel| {
            kernel.settle_all();
            kernel.oversee(seat, |overseer, cx| {
                result = (overseer as &mut dyn Any).downcast_mut().map(|overseer| work(overseer, cx));
                Ok(())
            });
        })?;
        Ok(result)
    }

    #[inline]
    fn oversee(
        &mut self,
        seat: usize,
        hook: impl FnOnce(&mut dyn Overseer, &mut Oversight) -> Result<(), Fault>,
    ) {
        let Some(mut overseer) = self.overseers.seats[seat].overseer.take_if(|_| self.failure.is_none())
        else {
            return;
        };
        if let Err(fault) = hook(&mut *overseer, &mut Oversight { kernel: self, seat }) {
            self.fail(Fault::new(format_args!("{}: {fault}", overseer.name())));
        }
        let place = &mut self.overseers.seats[seat];
        (place.due, place.overseer) = (overseer.due(), Some(overseer));
        self.find_due();
    }

    pub(crate) fn find_due(&mut self) {
        let seats = self.overseers.seats.iter().map(|seat| seat.due);
        self.overseers.due = seats.fold(self.router.due(), Time::min);
    }

    fn oversee_all(&mut self, hook: impl Fn(&mut dyn Overseer, &mut Oversight) -> Result<(), Fault>) {
        for seat in 0..self.overseers.seats.len() {
            self.settle_all();
            self.oversee(seat, &hook);
        }
    }

    pub(crate) fn start_overseers(&mut self) {
        self.overseers.instant = (Time::ZERO, self.overseers.rounds);
        self.oversee_all(|overseer, cx| overseer.start(cx));
        self.overseers.alert_all();
    }

    pub(crate) fn check_overseers(&self, states: &[(String, Vec<u8>)]) -> Result<(), Fault> {
        let mut present = self.overseers.seats.iter().filter_map(|seat| seat.overseer.as_deref());
        present.try_for_each(|overseer| overseer.check(state_of(overseer, states), self))
    }

    pub(crate) fn restore_overseers(&mut self, states: &[(String, Vec<u8>)]) {
        self.oversee_all(|overseer, cx| overseer.restore(state_of(overseer, states), cx));
        self.find_due();
        self.overseers.alert_all();
    }

    pub(crate) fn finish_overseers(&mut self) {
        self.review();
        self.oversee_all(|overseer, cx| overseer.finish(cx));
    }

    fn begin_round(&mut self) {
        self.settle_all();
        let (now, Overseers { rounds, instant, .. }) = (self.queue.now(), &mut self.overseers);
        *instant = if instant.0 == now { *instant } else { (now, *rounds) };
        *rounds += 1;
        if *rounds - instant.1 > MAX_ROUNDS.into() {
            self.fail(Fault::new(format_args!(
                "time stands still: stimuli have set each other off {MAX_ROUNDS} times at one instant"
            )));
        }
    }

    pub(crate) fn wake(&mut self) {
        self.begin_round();
        for seat in 0..self.overseers.seats.len() {
            if self.overseers.seats[seat].due <= self.now() {
                self.overseers.alerted.reviewers |= 1 << seat;
                self.oversee(seat, |overseer, cx| overseer.wake(cx));
            }
        }
        self.deliver_held();
    }

    pub(crate) fn react(&mut self) {
        self.begin_round();
        let seat = self.overseers.alerted.reactors.trailing_zeros() as usize;
        self.overseers.alerted.reactors &= !(1 << seat);
        self.oversee(seat, |overseer, cx| overseer.react(cx));
    }

    #[inline]
    pub(crate) fn review(&mut self) {
        while self.overseers.alerted.reviewers != 0 {
            let seat = self.overseers.alerted.reviewers.trailing_zeros() as usize;
            self.overseers.alerted.reviewers &= !(1 << seat);
            self.oversee(seat, |overseer, cx| overseer.review(cx));
        }
    }
}
