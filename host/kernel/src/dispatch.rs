//! Running handlers, and carrying out what they ask for.

use std::collections::VecDeque;

use crate::kernel::{Binding, Kernel, ModelId, Target, WORK_AHEAD};
use crate::remote::{Action, Message, Step};
use crate::stopwatch::Account;
use crate::{Context, Entry, Fault, FieldType, Time, Type, Value, ValueRef};

/// Routine calls that may be open at once.
const MAX_CALL_DEPTH: usize = 64;
/// Interrupts and timers without delay at one instant: beyond this, time is taken to stand still.
const MAX_PER_INSTANT: u32 = 1_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wait {
    ForResult,
    IfNeeded,
    /// The same for an event from the queue, whose followers may be sent meanwhile.
    AsEvent,
}

/// Interrupt services that are due at this instant.
#[derive(Default)]
pub(crate) struct Raised {
    waiting: VecDeque<(Target, Value)>,
    /// Arguments that were delivered, kept for their memory.
    spare: Vec<Value>,
    instant: Time,
    at_instant: u32,
}

impl Raised {
    pub fn forget_instant(&mut self) {
        self.at_instant = 0;
    }
}

impl Kernel {
    #[inline(always)]
    pub(crate) fn dispatch(&mut self, model: ModelId, step: Step, argument: ValueRef, wait: Wait) {
        self.current = model;
        let slot = &mut self.models[model];
        let Some(mut code) = slot.code.take() else {
            return self.dispatch_remote(model, step, argument, wait);
        };
        let mut cx = Context { first_field: slot.first_field, model, kernel: self };
        let outcome = match step {
            Step::Start => code.start(&mut cx),
            Step::Entry(entry) => code.handle(Entry(entry), argument, &mut cx),
            Step::Finish => code.finish(&mut cx),
            Step::Store | Step::Restore => {
                let stored = match step {
                    Step::Store => code.store().map(Value::Bytes),
                    _ => code.restore(<[u8]>::of(argument)).map(|()| Value::Nothing),
                };
                self.models[model].result = stored.unwrap_or_else(|fault| Value::Text(fault.to_string()));
                Ok(())
            }
        };
        self.models[model].code = Some(code);
        if let Err(fault) = outcome {
            self.blame(model, fault);
        }
    }

    #[inline(always)]
    pub(crate) fn dispatch_charged(&mut self, model: ModelId, step: Step, argument: ValueRef, wait: Wait) {
        self.charging(Account::of(model), |kernel| kernel.dispatch(model, step, argument, wait));
    }

    /// Does what follows an outermost handler: passes its writes on, and runs interrupt services.
    pub(crate) fn conclude(&mut self) {
        self.propagate(Some(self.current));
        while self.failure.is_none()
            && let Some((target, argument)) = self.raised.waiting.pop_front()
        {
            self.dispatch_charged(
                target.model as usize,
                Step::Entry(target.entry),
                argument.view(),
                Wait::IfNeeded,
            );
            self.propagate(Some(target.model as usize));
            if argument.kind() != Type::Nothing {
                self.raised.spare.push(argument);
            }
        }
        self.aftermath = false;
    }

    /// Runs the routine behind one of the caller's handles. Leaves its reply in `returned`.
    pub(crate) fn call(
        &mut self,
        caller: ModelId,
        handle: u32,
        argument: ValueRef,
        wait: Wait,
    ) -> Result<(), Fault> {
        if self.failure.is_none() && self.accepts(caller, handle, argument) {
            if self.following {
                self.call_server(caller, handle, argument);
            } else if let Binding::Other(target) = self.models[caller].bindings[handle as usize] {
                self.callers.push(caller);
                self.run_routine(caller, target, argument, wait);
                self.callers.pop();
            }
            self.current = caller;
        }
        self.failure.as_ref().map_or(Ok(()), |failure| Err(Fault::new(&failure.cause)))
    }

    fn run_routine(&mut self, caller: ModelId, target: Target, argument: ValueRef, wait: Wait) {
        let callee = target.model as usize;
        if let Some(first) = self.callers.iter().position(|&model| model == callee) {
            let names =
                self.callers[first..].iter().chain([&callee]).map(|&m| self.descriptions[m].name.as_str());
            let cycle = names.collect::<Vec<_>>().join(" -> ");
            return self.blame(caller, Fault::new(format_args!("routine calls form a cycle: {cycle}")));
        }
        if self.callers.len() > MAX_CALL_DEPTH {
            return self
                .blame(caller, Fault::new(format_args!("routine calls nest deeper than {MAX_CALL_DEPTH}")));
        }
        self.propagate(Some(caller));
        self.models[callee].result = Value::Nothing;
        self.dispatch_charged(callee, Step::Entry(target.entry), argument, wait);
        self.propagate(Some(callee));
        self.returned = std::mem::take(&mut self.models[callee].result);
        let (info, replied) =
            (&self.descriptions[callee].entries[target.entry as usize], self.returned.kind());
        if wait == Wait::ForResult && replied != info.result {
            let cause = format!("routine {} must reply with {}, not {replied}", info.name, info.result);
            self.blame(callee, Fault::new(cause));
        }
    }

    #[inline]
    fn next_happening(&self) -> Time {
        match self.raised.waiting.is_empty() && self.stop.is_none() {
            true => self.queue.next_due().min(self.run_end).min(self.overseers.limit(self.now())),
            false => self.now(),
        }
    }

    /// Lets the running handler work ahead.
    #[inline]
    pub(crate) fn horizon(&self) -> Time {
        let horizon = self.next_happening().min(self.now() + WORK_AHEAD);
        self.frontier.set(horizon);
        horizon
    }

    /// A handler returns once it has done what it brought the clock forward for.
    fn advance_clock(&mut self, model: ModelId, time: Time) {
        if time > self.now() && (time >= self.next_happening() || !self.callers.is_empty()) {
            return self
                .blame(model, Fault::new(format_args!("it moved the clock to {time}, past its horizon")));
        }
        self.queue.advance_to(time);
        self.frontier.set(self.frontier.get().min(self.now() + Time::from_nanos(1)));
    }

    /// Checks an argument against what the model declared for the handle.
    #[inline]
    fn accepts(&mut self, model: ModelId, handle: u32, argument: ValueRef) -> bool {
        let info = &self.descriptions[model].entries[handle as usize];
        let fits = info.argument == argument.kind();
        if !fits {
            self.blame(
                model,
                Fault::new(format!("{} takes {}, not {}", info.name, info.argument, argument.kind())),
            );
        }
        fits
    }

    #[inline(always)]
    pub(crate) fn act(&mut self, model: ModelId, action: Action, value: ValueRef) {
        if self.following {
            return self.links.send(0, Message::Act { action, value: value.to_value() });
        }
        match action {
            Action::Raise(handle) => {
                if self.accepts(model, handle, value)
                    && let Binding::Other(target) = self.models[model].bindings[handle as usize]
                {
                    self.signal(model, target, value);
                }
            }
            Action::Emit(handle) => {
                if let Binding::Event(event) = self.models[model].bindings[handle as usize] {
                    self.notify(Some(model), event);
                }
            }
            Action::Arm(timer, delay) => self.set_timer(model, timer, Some(delay)),
            Action::Disarm(timer) => self.set_timer(model, timer, None),
            Action::Advance(time) => self.advance_clock(model, time),
            Action::Stop => {
                let reason = str::of(value);
                self.stop.get_or_insert_with(|| format!("{}: {reason}", self.descriptions[model].name));
                self.aftermath = true;
            }
            Action::Output(subject) => self.output(model, subject, value),
        }
    }

    #[inline]
    pub(crate) fn raise(&mut self, target: Target, argument: ValueRef) {
        let mut copy = Value::Nothing;
        if argument.kind() != Type::Nothing {
            copy = self.raised.spare.pop().unwrap_or_default();
            copy.assign(argument);
        }
        self.raised.waiting.push_back((target, copy));
        self.aftermath = true;
        self.count_at_instant(target);
    }

    pub(crate) fn notify(&mut self, sender: Option<ModelId>, event: usize) {
        for index in 0..self.subscribers[event].len() {
            let target = self.subscribers[event][index];
            self.signal(sender.unwrap_or(target.model as usize), target, ValueRef::Nothing);
        }
    }

    fn set_timer(&mut self, model: ModelId, entry: u32, delay: Option<Time>) {
        let Binding::Timer(pending) = &mut self.models[model].bindings[entry as usize] else { return };
        if let Some(id) = pending.take() {
            self.queue.cancel(id);
        }
        let (Some(delay), target) = (delay, Target { model: model as u32, entry }) else { return };
        match self.queue.post(self.queue.now() + delay, target) {
            Ok(id) => *pending = Some(id),
            Err(refused) => self.blame(model, refused.into()),
        }
        if delay == Time::ZERO {
            self.count_at_instant(target);
        }
    }

    #[inline]
    fn count_at_instant(&mut self, target: Target) {
        let (now, raised) = (self.now(), &mut self.raised);
        raised.at_instant = if raised.instant == now { raised.at_instant + 1 } else { 1 };
        raised.instant = now;
        if raised.at_instant > MAX_PER_INSTANT {
            let name = &self.descriptions[target.model as usize].entries[target.entry as usize].name;
            let cause =
                format!("time stands still: {name} is among over {MAX_PER_INSTANT} handlers at one instant");
            self.blame(target.model as usize, Fault::new(cause));
        }
    }
}
