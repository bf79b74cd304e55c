//! The kernel on a node: it runs the handlers that the server asks for, and nothing else.

use std::collections::HashMap;

use crate::dispatch::Wait;
use crate::fields::Interest;
use crate::kernel::{Kernel, ModelId, ModelSlot};
use crate::remote::{Links, Message, Step, Update};
use crate::{Access, Body, Fault, Role, Setup, Time, Type, Unit, Value, ValueRef};

/// A node's models, each with its own copy of the fields that it declared.
pub struct Follower {
    kernel: Kernel,
}

/// Why a node has stopped serving.
pub enum Parting {
    LinkEnded(String),
    /// The server has been sent the cause.
    Failed(String),
}

impl Follower {
    /// # Panics
    /// If a unit is not local.
    pub fn new(setup: Setup, units: Vec<Unit>, server: Box<dyn Links>) -> Self {
        let mut kernel = Kernel::empty(setup);
        (kernel.links, kernel.following, kernel.traced) = (server, true, true);
        for (owner, Unit { description, body }) in units.into_iter().enumerate() {
            let Body::Local(code) = body else { panic!("a node's models are its own") };
            let fields = &mut kernel.fields;
            let first_field = fields.handles.len() as u32;
            // Two handles on one path share a copy, as they share the field on the server.
            let mut copies = HashMap::new();
            for (handle, info) in (0..).zip(&description.fields) {
                let path =
                    if info.access.is_own() { description.path(&info.name) } else { info.name.clone() };
                let is_outbox = info.access == Access::Appends;
                let interest = Interest { path: path.clone(), owner, is_outbox, ..Default::default() };
                let field = *copies.entry(path).or_insert_with(|| fields.add(info.initial.clone(), interest));
                fields.handles.push(field as u32);
                if info.access.is_own() {
                    fields.refresh(field, info.initial.clone(), false);
                }
                if info.access != Access::Reads {
                    fields.interests[field].copies.push((owner, handle));
                }
            }
            let (bindings, result) = (Vec::new(), Value::Nothing);
            kernel.models.push(ModelSlot {
                code: Some(code),
                first_field,
                bindings,
                proxy: None,
                result,
                parked: None,
            });
            kernel.descriptions.push(description);
        }
        kernel.fields.seal();
        Self { kernel }
    }

    /// Serves until the link ends or a model fails.
    pub fn serve(&mut self) -> Parting {
        self.kernel.catching_panics(|kernel| {
            if kernel.serve_until_return().is_some() {
                kernel.refuse_message();
            }
        });
        let cause = self.kernel.failure.take().map(|failure| failure.cause).unwrap_or_default();
        if self.kernel.link_ended {
            return Parting::LinkEnded(cause);
        }
        self.kernel.links.send(0, Message::Fail { cause: cause.clone() });
        Parting::Failed(cause)
    }
}

impl Kernel {
    fn serve_until_return(&mut self) -> Option<(Value, Vec<Update>)> {
        while self.failure.is_none() {
            match self.links.receive(0) {
                Ok(Message::Invoke { model, step, time, horizon, argument, updates }) => {
                    self.run_end = horizon;
                    self.invoke(model as ModelId, step, time, argument.view(), updates);
                }
                Ok(Message::Return { result, updates }) => return Some((result, updates)),
                Ok(_) => self.refuse_message(),
                Err(fault) => {
                    self.link_ended = true;
                    self.fail(fault);
                }
            }
        }
        None
    }

    fn invoke(&mut self, model: ModelId, step: Step, time: Time, argument: ValueRef, updates: Vec<Update>) {
        if !self.can_run(model, step, argument.kind()) || self.refresh(model, updates).is_none() {
            return self.refuse_message();
        }
        if time < self.now() {
            // The server has restored an earlier state.
            self.queue = Default::default();
        }
        self.queue.advance_to(time);
        self.dispatch(model, step, argument, Wait::ForResult);
        if self.failure.is_none() {
            let (result, updates) = (std::mem::take(&mut self.models[model].result), self.written_updates());
            self.links.send(0, Message::Return { result, updates });
        }
    }

    fn can_run(&self, model: ModelId, step: Step, argument: Type) -> bool {
        let is_idle = self.models.get(model).is_some_and(|slot| slot.code.is_some());
        let Step::Entry(entry) = step else { return is_idle };
        is_idle
            && self.descriptions[model].entries.get(entry as usize).is_some_and(|info| {
                info.argument == argument && !matches!(info.role, Role::Calls | Role::Raises | Role::Emits)
            })
    }

    /// Leaves the reply in `returned`.
    pub(crate) fn call_server(&mut self, caller: ModelId, routine: u32, argument: ValueRef) {
        let updates = self.written_updates();
        self.links.send(0, Message::Call { routine, argument: argument.to_value(), updates });
        if let Some((result, updates)) = self.serve_until_return() {
            self.returned = result;
            if self.refresh(caller, updates).is_none() {
                self.refuse_message();
            }
        }
    }

    fn written_updates(&mut self) -> Vec<Update> {
        self.fields.drain_written().map(|(field, value)| Update { field, value, is_forced: false }).collect()
    }

    fn refresh(&mut self, model: ModelId, updates: Vec<Update>) -> Option<()> {
        for Update { field, value, is_forced } in updates {
            self.descriptions[model]
                .fields
                .get(field as usize)
                .filter(|info| info.initial.kind() == value.kind())?;
            self.fields.refresh(self.fields.bound(self.models[model].first_field + field), value, is_forced);
        }
        Some(())
    }

    fn refuse_message(&mut self) {
        self.fail(Fault::new(format!("{} sent something that no model here declared", self.links.name(0))));
    }
}
