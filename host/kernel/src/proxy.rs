//! The server's stand-in for a model on a node.
//!
//! A handler that can only change its own fields is *pipelined*: the run goes on, and waits only
//! when something touches a field that the handler may have written. Answers are applied in the
//! order of the calls, and outputs are held back behind them, so nothing shows the difference.

use crate::dispatch::Wait;
use crate::fields::FieldId;
use crate::kernel::{Kernel, ModelId};
use crate::remote::{Action, Message, Step, Update};
use crate::stopwatch::Account;
use crate::{Access, Fault, FieldType, Role, Subject, Time, Type, Value, ValueRef};

/// How far the server may run ahead of its nodes.
const MAX_PENDING: usize = 4096;
const MAX_PENDING_BYTES: usize = 1 << 20;

pub(crate) struct Proxy {
    pub node: usize,
    index: u32,
    pub pipelined: bool,
    /// The other pipelined models that may be about to write a field of which it keeps a copy.
    pub waits_for: Vec<ModelId>,
    in_flight: usize,
    /// The handles whose copies on the node are out of date, as a list and as a set.
    stale: Vec<u32>,
    is_stale: Vec<bool>,
}

impl Proxy {
    pub fn new(node: usize, index: u32, handles: usize) -> Self {
        let (stale, is_stale) = (Vec::new(), vec![false; handles]);
        Self { node, index, pipelined: false, waits_for: Vec::new(), in_flight: 0, stale, is_stale }
    }

    pub fn mark_stale(&mut self, handle: u32) {
        if !std::mem::replace(&mut self.is_stale[handle as usize], true) {
            self.stale.push(handle);
        }
    }
}

pub(crate) enum Pending {
    Call { time: Time, model: ModelId, bytes: usize },
    Output { time: Time, model: ModelId, subject: Subject, value: Value },
}

impl Pending {
    pub fn time(&self) -> Time {
        let (Self::Call { time, .. } | Self::Output { time, .. }) = self;
        *time
    }

    fn bytes(&self) -> usize {
        match self {
            Self::Call { bytes, .. } => *bytes,
            Self::Output { value, .. } => value.view().bytes(),
        }
    }
}

impl Kernel {
    fn proxy(&mut self, model: ModelId) -> &mut Proxy {
        self.models[model].proxy.as_mut().expect("a model without code is on a node, as cycles are refused")
    }

    #[inline(never)]
    pub(crate) fn dispatch_remote(&mut self, model: ModelId, step: Step, argument: ValueRef, wait: Wait) {
        if !self.is_present(model) {
            return self.dispatch_absent(model, step, argument, wait);
        }
        let (updates, time) = (self.updates_for(model), self.now());
        if self.failure.is_some() {
            return;
        }
        let bytes =
            argument.bytes() + updates.iter().map(|update| update.value.view().bytes()).sum::<usize>();
        let &mut Proxy { node, index, pipelined, .. } = self.proxy(model);
        let horizon = if self.descriptions[model].works_ahead { self.horizon() } else { Time::ZERO };
        self.links.send(
            node,
            Message::Invoke { model: index, step, time, horizon, argument: argument.to_value(), updates },
        );
        if pipelined && wait == Wait::IfNeeded {
            self.proxy(model).in_flight += 1;
            self.enqueue(Pending::Call { time, model, bytes });
        } else {
            self.settle_all();
            self.stand_in(model);
        }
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

    pub(crate) fn enqueue(&mut self, pending: Pending) {
        self.pending_bytes += pending.bytes();
        self.pending.push_back(pending);
        while self.pending.len() > MAX_PENDING || self.pending_bytes > MAX_PENDING_BYTES {
            self.settle_oldest();
        }
    }

    #[inline(never)]
    pub(crate) fn settle_field(&mut self, field: FieldId) {
        // An answer that is being applied is the oldest, so it has nothing to wait for.
        if self.replaying.is_none() {
            for index in 0..self.fields.interests[field].late_writers.len() {
                self.settle_model(self.fields.interests[field].late_writers[index]);
            }
        }
    }

    fn settle_model(&mut self, model: ModelId) {
        while self.proxy(model).in_flight > 0 && self.settle_oldest() {}
    }

    pub(crate) fn settle_all(&mut self) {
        while self.settle_oldest() {}
    }

    pub(crate) fn settle_ready(&mut self) {
        if let Err(fault) = self.links.poll() {
            return self.fail(fault);
        }
        while let Some(oldest) = self.pending.front() {
            if let &Pending::Call { model, .. } = oldest {
                let node = self.proxy(model).node;
                if !self.links.is_ready(node) {
                    break;
                }
            }
            self.settle_oldest();
        }
        if self.pending.is_empty()
            && self.failure.is_none()
            && let Some(node) = (0..self.links.peers()).find(|&node| self.links.is_ready(node))
        {
            self.fail(Fault::new(format!("{} sent something without being asked", self.links.name(node))));
        }
    }

    /// Says whether anything was pending.
    fn settle_oldest(&mut self) -> bool {
        let Some(oldest) = self.pending.pop_front() else { return false };
        self.pending_bytes -= oldest.bytes();
        // What is pending came before any failure since, and a failure in it takes precedence.
        let later_failure = self.failure.take();
        self.replaying = Some(oldest.time());
        match oldest {
            Pending::Output { time, model, subject, value } => {
                self.deliver(time, model, &subject, value.view())
            }
            Pending::Call { model, .. } => {
                self.proxy(model).in_flight -= 1;
                self.with_own_writes(|kernel| {
                    kernel.charging(Account::of(model), |kernel| kernel.stand_in(model));
                    kernel.propagate(Some(model));
                });
            }
        }
        self.replaying = None;
        if self.failure.is_some() {
            self.pending.clear();
            self.pending_bytes = 0;
        } else {
            self.failure = later_failure;
        }
        true
    }

    /// Does here what the model's handler does on its node, until that returns.
    fn stand_in(&mut self, model: ModelId) {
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
                Access::Owns | Access::Writes => self.write_field(field, value.view()),
                Access::Appends => self.append_field(field, <[u16]>::of(value.view())),
                Access::Reads | Access::Takes => return None,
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
