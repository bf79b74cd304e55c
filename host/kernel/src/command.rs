//! Acting on a bench from outside, between instants: what operators, scripts and clients all use.

use std::any::Any;

use crate::connect::unknown;
use crate::dispatch::Wait;
use crate::fields::FieldId;
use crate::kernel::{Binding, Kernel, Target};
use crate::remote::Step;
use crate::{Context, Failure, Model, Role, State, Subject, Time, Type, Value, ValueRef};

/// A published field, found once by its path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FieldRef(pub(crate) FieldId);

/// A routine or an interrupt service.
#[derive(Clone, Copy, Debug)]
pub struct EntryRef {
    target: Target,
    pub argument: Type,
}

/// A named event.
#[derive(Clone, Copy, Debug)]
pub struct EventRef(usize);

#[derive(Clone, Copy, Debug)]
pub enum Command<'a> {
    Write(FieldRef, ValueRef<'a>),
    /// Writes the field, and discards all other writes to it until it is released.
    Force(FieldRef, ValueRef<'a>),
    /// The field keeps its forced value until it is next written.
    Release(FieldRef),
    /// Calls a routine, or raises an interrupt service.
    Call(EntryRef, ValueRef<'a>),
    Emit(EventRef),
}

/// Why something asked from outside was not done.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    /// The bench is as it was.
    #[error("{0}")]
    Refused(String),
    /// The run is aborted.
    #[error(transparent)]
    Failed(#[from] Failure),
}

/// A point between instants. A command given at the same position has the same effect in any run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub time: Time,
    /// Whether the events due at that time have run.
    pub is_after_events: bool,
}

impl Kernel {
    pub fn field(&self, path: &str) -> Result<FieldRef, String> {
        let known = || unknown("field", path, self.field_paths.keys().map(String::as_str));
        self.field_paths.get(path).map(|&field| FieldRef(field)).ok_or_else(known)
    }

    pub fn entry(&self, path: &str) -> Result<EntryRef, String> {
        let all = (0..).zip(&self.descriptions).flat_map(|(model, description)| {
            let callable = (0..)
                .zip(&description.entries)
                .filter(|(_, info)| matches!(info.role, Role::Routine | Role::Interrupt));
            callable.map(move |(entry, info)| {
                (
                    description.path(&info.name),
                    EntryRef { target: Target { model, entry }, argument: info.argument },
                )
            })
        });
        find(all.collect(), "routine or interrupt service", path)
    }

    /// An event that some model emits.
    pub fn event(&self, name: &str) -> Result<EventRef, String> {
        let declared = self
            .descriptions
            .iter()
            .zip(&self.models)
            .flat_map(|(d, model)| d.entries.iter().zip(&model.bindings));
        let events = declared.filter_map(|(info, binding)| match binding {
            &Binding::Event(event) => Some((info.name.clone(), EventRef(event))),
            _ => None,
        });
        find(events.collect(), "event", name)
    }

    pub fn path_of(&self, field: FieldRef) -> &str {
        &self.fields.interests[field.0].path
    }

    pub fn type_of(&self, field: FieldRef) -> Type {
        self.fields.value(field.0).kind()
    }

    /// The only texts that the field takes, if its model has [declared](crate::Publisher::states) them.
    pub fn states_of(&self, field: FieldRef) -> &[String] {
        let owner = &self.descriptions[self.fields.owner(field.0)];
        let name = &self.path_of(field)[owner.name.len() + 1..];
        owner.own_fields().find(|info| info.name == name).map_or(&[], |info| &info.states)
    }

    pub fn is_forced(&self, field: FieldRef) -> bool {
        self.fields.is_forced(field.0)
    }

    /// A field's present value, for which it waits if a node is working on it.
    #[inline]
    pub fn get(&mut self, field: FieldRef) -> Result<ValueRef<'_>, Failure> {
        if !self.pipeline.pending.is_empty() {
            self.transition(State::Standby, State::Standby, |kernel| kernel.settle_field(field.0))?;
        }
        Ok(self.fields.value(field.0))
    }

    /// Waits until nodes have answered every call, so that the observer has seen all that has happened.
    pub fn wait_for_nodes(&mut self) -> Result<(), Failure> {
        self.transition(State::Standby, State::Standby, Self::settle_all)
    }

    /// Has every later write to the field reach the observer as [`Subject::Watched`], or no longer.
    pub fn watch(&mut self, field: FieldRef, is_watched: bool) {
        self.fields.set_watched(field.0, is_watched);
    }

    /// Where a command would take effect. If a processor has worked ahead of the clock, the bench
    /// first catches up with it, by at most [`WORK_AHEAD`](crate::WORK_AHEAD).
    pub fn position(&mut self) -> Result<Position, Failure> {
        let frontier = self.frontier.get();
        if frontier > self.now() {
            self.run_to(Position { time: frontier - Time::from_nanos(1), is_after_events: true })?;
        }
        Ok(Position { time: self.now(), is_after_events: self.next_due() > self.now() })
    }

    /// Runs as far as the position, whoever needs attention meanwhile, unless a model stops the run.
    pub fn run_to(&mut self, Position { time, is_after_events }: Position) -> Result<(), Failure> {
        let end = time + Time::from_nanos(is_after_events.into());
        let outer = std::mem::replace(&mut self.run_end, end);
        while self.stop.is_none() && (self.next_due() < end || self.now() < time) {
            self.run(end, time)?;
        }
        self.run_end = outer;
        Ok(())
    }

    /// Carries a command out at the present [`position`](Self::position), with all the interrupts
    /// that it raises. Gives a routine's reply.
    pub fn obey(&mut self, command: Command) -> Result<Value, Rejection> {
        self.check(command).map_err(Rejection::Refused)?;
        self.position()?;
        let mut reply = Value::Nothing;
        self.transition(State::Standby, State::Standby, |kernel| reply = kernel.carry_out(command))?;
        Ok(reply)
    }

    /// Reaches into a present model of this process, as a debugger does, at the present
    /// [`position`](Self::position). Gives `None` if the one at this place in the shop is no such `T`.
    pub fn with_model<T: Model, R>(
        &mut self,
        model: usize,
        work: impl FnOnce(&mut T, &mut Context) -> R,
    ) -> Result<Option<R>, Failure> {
        self.position()?;
        let mut result = None;
        self.transition(State::Standby, State::Standby, |kernel| {
            let Some(mut code) = kernel.models[model].code.take() else { return };
            kernel.current = model;
            let mut cx = Context { first_field: kernel.models[model].first_field, model, kernel };
            result = (&mut *code as &mut dyn Any).downcast_mut().map(|code| work(code, &mut cx));
            kernel.models[model].code = Some(code);
            kernel.conclude();
        })?;
        Ok(result)
    }

    pub(crate) fn carry_out(&mut self, command: Command) -> Value {
        let mut reply = Value::Nothing;
        match command {
            Command::Write(field, value) => self.write_field(field.0, value),
            Command::Force(field, value) => self.force_field(field.0, Some(value)),
            Command::Release(field) => self.force_field(field.0, None),
            Command::Emit(event) => self.notify(None, event.0),
            Command::Call(EntryRef { target, .. }, argument) => {
                let model = target.model as usize;
                self.models[model].result = Value::Nothing;
                self.dispatch_charged(model, Step::Entry(target.entry), argument, Wait::ForResult);
                self.propagate(Some(model));
                reply = std::mem::take(&mut self.models[model].result);
            }
        }
        self.propagate(None);
        self.conclude();
        reply
    }

    pub(crate) fn check(&self, command: Command) -> Result<(), String> {
        match command {
            Command::Write(field, _) if self.is_forced(field) => {
                Err(format!("{} is forced; release it first", self.path_of(field)))
            }
            Command::Write(field, value) | Command::Force(field, value)
                if value.kind() != self.type_of(field) =>
            {
                Err(format!("{} holds {}, not {}", self.path_of(field), self.type_of(field), value.kind()))
            }
            Command::Call(EntryRef { target, argument }, value) if value.kind() != argument => {
                let model = &self.descriptions[target.model as usize];
                Err(format!(
                    "{} takes {argument}, not {}",
                    model.path(&model.entries[target.entry as usize].name),
                    value.kind()
                ))
            }
            Command::Call(EntryRef { target, .. }, _) if !self.is_present(target.model as usize) => {
                Err(format!("model {} is absent", self.descriptions[target.model as usize].name))
            }
            _ => Ok(()),
        }
    }

    /// Hands the observer the present value of each recorded or watched field.
    pub(crate) fn publish_values(&mut self) {
        for field in 0..self.fields.interests.len() {
            let interest = &self.fields.interests[field];
            let subjects = [
                interest.column.map(Subject::Column),
                interest.is_watched.then_some(Subject::Watched(FieldRef(field))),
            ];
            for subject in subjects.into_iter().flatten() {
                let value = self.fields.value(field).to_value();
                self.output(self.fields.owner(field), subject, value.view());
            }
        }
    }
}

fn find<T: Copy>(all: Vec<(String, T)>, what: &str, name: &str) -> Result<T, String> {
    let found = all.iter().find(|(known, _)| known == name).map(|&(_, item)| item);
    found.ok_or_else(|| unknown(what, name, all.iter().map(|(known, _)| known.as_str())))
}
