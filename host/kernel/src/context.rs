//! What a handler can do.

use std::fmt::Display;

use jiff::{SignedDuration, Timestamp};

use crate::dispatch::Wait;
use crate::handles::*;
use crate::kernel::{Kernel, ModelId};
use crate::remote::Action;
use crate::{Fault, FieldType, Level, Subject, Time, ValueRef};

/// A running handler's view of the bench.
///
/// Most methods cannot fail from the model's side: if the kernel finds something wrong, such as an
/// argument of another type than declared, it aborts the run once the handler has returned.
pub struct Context<'k> {
    pub(crate) kernel: &'k mut Kernel,
    pub(crate) model: ModelId,
    /// Where the model's field handles start in the kernel's table.
    pub(crate) first_field: u32,
}

impl Context<'_> {
    /// Simulation time: from zero at the start of the run.
    #[inline]
    pub fn now(&self) -> Time {
        self.kernel.now()
    }

    pub fn epoch_time(&self) -> Timestamp {
        self.kernel.setup.epoch_time(self.now())
    }

    pub fn mission_time(&self) -> SignedDuration {
        self.kernel.setup.mission_time(self.now())
    }

    #[inline(always)]
    pub fn get<T: FieldType + ?Sized>(&mut self, field: impl Into<Input<T>>) -> T::Ref<'_> {
        let field = self.kernel.fields.bound(self.first_field + field.into().0);
        T::of(self.kernel.read_field(field))
    }

    #[inline(always)]
    pub fn set<T: FieldType + ?Sized>(&mut self, field: Field<T>, value: T::Ref<'_>) {
        let field = self.kernel.fields.bound(self.first_field + field.0);
        self.kernel.write_field(field, T::wrap(value));
    }

    /// Whether the field keeps its value against [`set`](Self::set). Ask after that, which waits for nodes.
    #[inline]
    pub fn is_forced<T: FieldType + ?Sized>(&self, field: Field<T>) -> bool {
        self.kernel.fields.is_forced(self.kernel.fields.bound(self.first_field + field.0))
    }

    #[inline]
    pub fn append(&mut self, outbox: Outbox, words: &[u16]) {
        let field = self.kernel.fields.bound(self.first_field + outbox.0);
        self.kernel.append_field(field, words);
    }

    /// Replaces `words` by all that was appended since the last take, and says whether there was
    /// any; if not, `words` is left alone. Waits for the sender's calls in flight to a node.
    #[inline]
    pub fn take(&mut self, inbox: Inbox, words: &mut Vec<u16>) -> bool {
        let field = self.kernel.fields.bound(self.first_field + inbox.0);
        self.kernel.take_field(field, words)
    }

    /// Gives the result of the routine that is running.
    pub fn reply(&mut self, result: ValueRef) {
        self.kernel.models[self.model].result.assign(result);
    }

    /// Runs a routine now and gives its result. After an error the run is lost: pass it on with `?`.
    pub fn call(&mut self, routine: Routine, argument: ValueRef) -> Result<ValueRef<'_>, Fault> {
        self.kernel.call(self.model, routine.0, argument, Wait::ForResult)?;
        Ok(self.kernel.returned.view())
    }

    /// Like [`call`](Self::call) without the result, so that calls to a node can be pipelined.
    pub fn send(&mut self, routine: Routine, argument: ValueRef) -> Result<(), Fault> {
        self.kernel.call(self.model, routine.0, argument, Wait::IfNeeded)
    }

    /// Has an interrupt service run at this instant, after the outermost handler returns.
    #[inline]
    pub fn raise(&mut self, interrupt: Interrupt, argument: ValueRef) {
        self.act(Action::Raise(interrupt.0), argument);
    }

    /// Raises every subscriber of a named event, in the order of the models, and logs it.
    pub fn emit(&mut self, event: Event) {
        let name = self.kernel.descriptions[self.model].entries[event.0 as usize].name.clone();
        self.log(Level::Event, name);
        self.emit_unlogged(event);
    }

    pub fn emit_unlogged(&mut self, event: Event) {
        self.act(Action::Emit(event.0), ValueRef::Nothing);
    }

    /// Has the timer run after `delay`, instead of any time that it was armed for.
    #[inline]
    pub fn arm(&mut self, timer: Timer, delay: Time) {
        self.act(Action::Arm(timer.0, delay), ValueRef::Nothing);
    }

    pub fn disarm(&mut self, timer: Timer) {
        self.act(Action::Disarm(timer.0), ValueRef::Nothing);
    }

    /// Until when nothing else will happen: the next event, or the end of the run, but at most
    /// [`WORK_AHEAD`](crate::WORK_AHEAD) from now. A model with a
    /// clock of its own, such as a processor, may work ahead to just before this time. It holds only
    /// until the handler does something that another model can see, after which the handler should
    /// arm its timer and return. Only a model that has declared `works_ahead` may ask.
    #[inline]
    pub fn horizon(&self) -> Time {
        self.kernel.horizon()
    }

    /// Brings the bench's clock to `time`, before the horizon, so that what a model did while working
    /// ahead happens at its own instant. Only a timer's handler may, and before it does anything else.
    #[inline]
    pub fn advance_to(&mut self, time: Time) {
        if self.kernel.following {
            self.kernel.queue.advance_to(time);
        }
        self.act(Action::Advance(time), ValueRef::Nothing);
    }

    /// Ends the run once this instant is over.
    pub fn stop(&mut self, _: Stopper, reason: &str) {
        self.act(Action::Stop, ValueRef::Text(reason));
    }

    pub fn log(&mut self, level: Level, message: impl Display) {
        self.act(Action::Output(Subject::Log(level)), ValueRef::Text(&message.to_string()));
    }

    /// Writes a new file in the run's folder, on the server. `name` is like `images/earth.png`.
    pub fn save(&mut self, name: &str, content: &[u8]) {
        self.act(Action::Output(Subject::File(name.into())), ValueRef::Bytes(content));
    }

    /// Whether [`save`](Self::save) may reach anyone. In a campaign's runs it does not.
    pub fn can_save(&self) -> bool {
        self.kernel.following || !self.kernel.observers.is_empty()
    }

    /// Whether [`trace`](Self::trace) reaches anyone.
    #[inline]
    pub fn is_traced(&self) -> bool {
        self.kernel.traced
    }

    /// Hands the recorder one item of this model's traffic.
    #[inline]
    pub fn trace(&mut self, words: &[u16]) {
        self.act(Action::Output(Subject::Trace), ValueRef::Words(words));
    }

    #[inline(always)]
    fn act(&mut self, action: Action, value: ValueRef) {
        self.kernel.act(self.model, action, value);
    }
}
