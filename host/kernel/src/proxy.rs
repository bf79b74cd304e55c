//! The server's stand-in for a model on a node.

use crate::dispatch::Wait;
use crate::kernel::{Kernel, ModelId};
use crate::pipeline::Serial;
use crate::remote::{Action, Message, Step, Update};
use crate::{Access, Fault, FieldType, Role, Subject, Time, Type, ValueRef};

#[derive(Default)]
pub(crate) struct Proxy {
    pub node: usize,
    index: u32,
    pub pipelined: bool,
    /// The other pipelined models that may be about to write a field of which it keeps a copy.
    pub waits_for: Vec<ModelId>,
    /// Its latest pipelined call, and the latest that may append to an outbox.
    pub last_call: Serial,
    pub last_append: Serial,
    /// Its next event has gone to the node already, with this many bytes.
    pub sent_ahead: Option<usize>,
    /// The handles whose copies on the node are out of date, as a list and as a set.
    stale: Vec<u32>,
    is_stale: Vec<bool>,
}

impl Proxy {
    pub fn new(node: usize, index: u32, handles: usize) -> Self {
        Self { node, index, is_stale: vec![false; handles], ..Default::default() }
    }

    pub fn mark_stale(&mut self, handle: u32) {
        if !std::mem::replace(&mut self.is_stale[handle as usize], true) {
            self.stale.push(handle);
        }
    }
}

impl Kernel {
    pub(crate) fn proxy(&mut self, model: ModelId) -> &mut Proxy {
        self.models[model].proxy.as_mut().expect("a model without code is on a node, as cycles are refused")
    }

    #[inline(never)]
    pub(crate) fn dispatch_remote(&mut self, model: ModelId, step: Step, argument: ValueRef, wait: Wait) {
        if !self.is_present(model) {
            return self.dispatch_absent(model, step, argument, wait);
        }
        let sent_ahead = self.proxy(model).sent_ahead.take();
        let Some(bytes) = sent_ahead.or_else(|| self.send_invoke(model, step, argument)) else { return };
        if self.proxy(model).pipelined && wait != Wait::ForResult {
            return self.enqueue_call(model, step, bytes);
        }
        if wait == Wait::AsEvent && sent_ahead.is_none() {
            self.send_ahead(model);
        }
        self.settle_node_of(model);
        self.stand_in(model);
    }

    /// Gives the size of what was sent, unless the run has failed.
    pub(crate) fn send_invoke(&mut self, model: ModelId, step: Step, argument: ValueRef) -> Option<usize> {
        let (updates, time) = (self.updates_for(model), self.now());
        if self.failure.is_some() {
            return None;
        }
        let bytes =
            argument.bytes() + updates.iter().map(|update| update.value.view().bytes()).sum::<usize>();
        let &mut Proxy { node, index, .. } = self.proxy(model);
        let horizon = if self.descriptions[model].works_ahead { self.horizon() } else { Time::ZERO };
        self.links.send(
            node,
            Message::Invoke { model: index, step, time, horizon, argument: argument.to_value(), updates },
        );
        Some(bytes)
    }

    /// The present values of those fields whose copies the model's node has wrong.
    fn updates_for(&mut self, model: ModelId) -> Vec<Update> {
        for index in 0..self.proxy(model).waits_for.len() {
            let writer = self.proxy(model).waits_for[index];
            self.settle_model(writer);
        }
        let slot = &mut self.models[model];
        let Some(Proxy { stale, is_stale, .. }) = slot.proxy.as_deref_mut() else { return Vec::new() };
        let update = |field: u32| {
            is_stale[field as usize] = false;
            let id = self.fields.bound(slot.first_field + field);
            Update { field, value: self.fields.value(id).to_value(), is_forced: self.fields.is_forced(id) }
        };
        stale.drain(..).map(update).collect()
    }

    /// Does here what the model's handler does on its node, until that returns.
    pub(crate) fn stand_in(&mut self, model: ModelId) {
        let node = self.proxy(model).node;
        while self.failure.is_none() {
            let understood = match self.links.receive(node) {
                Err(fault) => return self.fail(fault),
                Ok(Message::Fail { cause }) => return self.blame(model, Fault::new(cause)),
                Ok(Message::Return { result, updates }) => {
                    self.models[model].result = result;
                    match self.apply(model, updates) {
                        Some(()) => return,
                        None => None,
                    }
                }
                Ok(Message::Act { action, value }) => {
                    self.permits(model, &action, value.kind()).then(|| self.act(model, action, value.view()))
                }
                Ok(Message::Call { routine, argument, updates })
                    if self.has_role(model, routine, Role::Calls) =>
                {
                    self.apply(model, updates).map(|()| self.answer_call(model, routine, argument.view()))
                }
                Ok(Message::Call { .. } | Message::Invoke { .. }) => None,
            };
            if understood.is_none() {
                let (node, name) = (self.links.name(node), &self.descriptions[model].name);
                self.fail(Fault::new(format!("{node} sent something that model {name} has not declared")));
            }
        }
    }

    fn answer_call(&mut self, model: ModelId, routine: u32, argument: ValueRef) {
        if self.call(model, routine, argument, Wait::ForResult).is_ok() {
            let result = std::mem::take(&mut self.returned);
            let (node, updates) = (self.proxy(model).node, self.updates_for(model));
            self.links.send(node, Message::Return { result, updates });
            // The routine may have sent calls to this node, whose answers come first.
            self.settle_node_of(model);
        }
    }

    /// Gives `None` for a field that the model may not write, or a value of another type.
    fn apply(&mut self, model: ModelId, updates: Vec<Update>) -> Option<()> {
        for Update { field, value, .. } in updates {
            let info = self.descriptions[model]
                .fields
                .get(field as usize)
                .filter(|f| f.initial.kind() == value.kind())?;
            let field = self.fields.bound(self.models[model].first_field + field);
            match info.access {
                Access::Owns | Access::Writes => {
                    self.keep_if_newer(field);
                    self.write_field(field, value.view());
                }
                Access::Appends if !self.pipeline.forbids_appends => {
                    self.append_field(field, <[u16]>::of(value.view()))
                }
                Access::Appends | Access::Reads | Access::Takes => return None,
            }
        }
        Some(())
    }

    fn has_role(&self, model: ModelId, entry: u32, role: Role) -> bool {
        self.descriptions[model].entries.get(entry as usize).is_some_and(|info| info.role == role)
    }

    fn permits(&self, model: ModelId, action: &Action, value: Type) -> bool {
        match *action {
            Action::Raise(entry) => self.has_role(model, entry, Role::Raises),
            Action::Emit(entry) => self.has_role(model, entry, Role::Emits),
            Action::Arm(entry, _) | Action::Disarm(entry) => self.has_role(model, entry, Role::Timer),
            Action::Advance(_) => self.descriptions[model].works_ahead,
            Action::Stop => self.descriptions[model].stops,
            Action::Output(Subject::Log(_)) => value == Type::Text,
            Action::Output(Subject::File(_)) => value == Type::Bytes,
            Action::Output(Subject::Trace) => value == Type::Words,
            Action::Output(Subject::Column(_) | Subject::Watched(_)) => false,
        }
    }
}
