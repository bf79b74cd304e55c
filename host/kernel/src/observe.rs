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

    /// Whether it wants [`Subject::Trace`].
    fn wants_traces(&self) -> bool;

    /// Everything before `now` has been observed. Called at wall-clock intervals, which must not
    /// show in what is recorded.
    fn flush(&mut self, now: Time) -> Result<(), Fault>;

    /// A restore has taken the clock from `ended` to `now`, which may be earlier. The values of the
    /// recorded and watched fields follow.
    fn restart(&mut self, _ended: Time, _now: Time) -> Result<(), Fault> {
        Ok(())
    }

    /// The run ended, or was aborted, at `end`.
    fn close(&mut self, end: Time) -> Result<(), Fault>;
}

impl Kernel {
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
        if let Some(Err(fault)) = self.observer.as_mut().map(|observer| observer.observe(line)) {
            self.fail(fault);
        }
    }

    /// Passes an output on, or holds it back behind the calls that nodes have yet to answer.
    #[inline]
    pub(crate) fn output(&mut self, model: ModelId, subject: Subject, value: ValueRef) {
        if self.failure.is_some() || self.observer.is_none() {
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
            let Some(observer) = &mut kernel.observer else { return };
            let model_name = &kernel.descriptions[model].name;
            if let Err(fault) = observer.observe(Observation { time, model, model_name, subject, value }) {
                kernel.fail(fault);
            }
        });
    }
}
