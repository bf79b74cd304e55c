//! What leaves the kernel: log lines, changes, traffic and files, always in the order of the events.

use crate::kernel::{Kernel, ModelId};
use crate::pipeline::Pending;
use crate::stopwatch::Account;
use crate::{Failure, Fault, FieldRef, State, Time, ValueRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Debug,
    Information,
    Event,
    Warning,
    Error,
}

impl Level {
    /// In the order of their numbers in the protocols.
    pub const ALL: [Self; 5] = [Self::Debug, Self::Information, Self::Event, Self::Warning, Self::Error];

    pub fn name(self) -> &'static str {
        ["debug", "information", "event", "warning", "error"][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    /// Text.
    Log(Level),
    /// A value written to the field with this number in [`Wiring::recorded`](crate::Wiring).
    Column(usize),
    /// A value written to a field that [`Kernel::watch`] was given.
    Watched(FieldRef),
    /// Words.
    Trace,
    /// Bytes. The name comes from a model, perhaps on another machine, and is not checked.
    File(Box<str>),
}

#[derive(Clone, Copy)]
pub struct Observation<'a> {
    pub time: Time,
    /// The model's place among the connected units; past the last for [`Kernel::announce`].
    pub model: usize,
    pub model_name: &'a str,
    pub subject: &'a Subject,
    pub value: ValueRef<'a>,
}

/// A recorder. An error aborts the run.
pub trait Observer {
    fn observe(&mut self, observation: Observation) -> Result<(), Fault>;

    /// Whether it wants [`Subject::Trace`]. It also gets them if another observer does.
    fn wants_traces(&self) -> bool {
        false
    }

    /// Everything before `now` has been observed. Called at wall-clock intervals, which must not
    /// show in what is recorded.
    fn flush(&mut self, _now: Time) -> Result<(), Fault> {
        Ok(())
    }

    /// A restore has taken the clock from `ended` to `now`, which may be earlier. The values of the
    /// recorded and watched fields follow.
    fn restart(&mut self, _ended: Time, _now: Time) -> Result<(), Fault> {
        Ok(())
    }

    /// The run ended, or was aborted, at `end`.
    fn close(&mut self, _end: Time) -> Result<(), Fault> {
        Ok(())
    }
}

/// Tells every observer, even after one has failed, and gives the first fault.
#[inline]
pub(crate) fn tell_all(
    observers: &mut [Box<dyn Observer>],
    mut tell: impl FnMut(&mut dyn Observer) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut outcome = Ok(());
    for observer in observers {
        if let Err(fault) = tell(observer.as_mut()) {
            outcome = outcome.and(Err(fault));
        }
    }
    outcome
}

impl Kernel {
    /// Call [`refresh_tracing`](Self::refresh_tracing) whenever its `wants_traces` changes.
    pub fn add_observer(&mut self, observer: Box<dyn Observer>) {
        self.observers.push(observer);
        self.refresh_tracing();
    }

    pub fn refresh_tracing(&mut self) {
        self.traced = self.observers.iter().any(|observer| observer.wants_traces());
    }

    pub(crate) fn close_observers(&mut self, end: Time) -> Result<(), Fault> {
        tell_all(&mut std::mem::take(&mut self.observers), |observer| observer.close(end))
    }

    /// Logs a line from `source`, which is no model, after all that the models have logged so far.
    pub fn announce(&mut self, source: &str, text: &str) -> Result<(), Failure> {
        self.transition(State::Standby, State::Standby, |kernel| {
            kernel.log_from(source, Level::Information, text)
        })
    }

    pub(crate) fn log_from(&mut self, source: &str, level: Level, text: &str) {
        self.settle_all();
        if self.failure.is_some() {
            return;
        }
        let line = Observation {
            time: self.now(),
            model: self.descriptions.len(),
            model_name: source,
            subject: &Subject::Log(level),
            value: ValueRef::Text(text),
        };
        if let Err(fault) = tell_all(&mut self.observers, |observer| observer.observe(line)) {
            self.fail(fault);
        }
    }

    /// Passes an output on, or holds it back behind the calls that nodes have yet to answer.
    #[inline]
    pub(crate) fn output(&mut self, model: ModelId, subject: Subject, value: ValueRef) {
        if self.failure.is_some() || self.observers.is_empty() {
            return;
        }
        match self.pipeline.replaying {
            Some(time) => self.deliver(time, model, &subject, value),
            None if self.pipeline.pending.is_empty() => self.deliver(self.now(), model, &subject, value),
            None => {
                self.enqueue(Pending::Output { time: self.now(), model, subject, value: value.to_value() })
            }
        }
    }

    pub(crate) fn deliver(&mut self, time: Time, model: ModelId, subject: &Subject, value: ValueRef) {
        self.charging(Account::RECORDER, |kernel| {
            let model_name = &kernel.descriptions[model].name;
            let observation = Observation { time, model, model_name, subject, value };
            if let Err(fault) = tell_all(&mut kernel.observers, |observer| observer.observe(observation)) {
                kernel.fail(fault);
            }
        });
    }
}
