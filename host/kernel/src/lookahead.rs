//! Sends the events of one instant to their nodes together, so that their round trips overlap.
//!
//! An event may go before its turn if no earlier one can *disturb* its node: run a handler there, or
//! write a field of which a model there keeps a copy. So each node still gets the same messages in
//! the same order, and each answer is applied at its event's turn.

use crate::kernel::{Kernel, ModelId, Target};
use crate::remote::Step;
use crate::{Access, Role, ValueRef};

/// At one instant. Each look goes through all of its events, so a long chain would take quadratic time.
const MAX_LOOKS: u64 = 64;

impl Kernel {
    /// The set of nodes that holds just the model's, if it has one. Nodes 64 apart count as one.
    fn node_set(&self, model: ModelId) -> u64 {
        self.models[model].proxy.as_ref().map_or(0, |proxy| 1 << (proxy.node % 64))
    }

    pub(crate) fn plan_lookahead(&mut self) {
        let count = self.models.len();
        if (0..count).all(|model| self.node_set(model) == 0) {
            return;
        }
        let (mut disturbs, mut triggered_by) = (vec![0; count], vec![Vec::new(); count]);
        for (model, nodes) in disturbs.iter_mut().enumerate() {
            let (triggered, readers) = self.reach(model);
            *nodes = triggered.iter().chain(&readers).fold(0, |nodes, &other| nodes | self.node_set(other));
            triggered.into_iter().for_each(|other| triggered_by[other].push(model));
        }
        let mut grown: Vec<_> = (0..count).collect();
        while let Some(model) = grown.pop() {
            for &cause in &triggered_by[model] {
                if disturbs[model] & !disturbs[cause] != 0 {
                    disturbs[cause] |= disturbs[model];
                    grown.push(cause);
                }
            }
        }
        self.pipeline.disturbs = disturbs;
    }

    /// The models whose handlers this one's may set off, and those whose copies it may outdate.
    fn reach(&self, model: ModelId) -> (Vec<ModelId>, Vec<ModelId>) {
        let (slot, mut readers) = (&self.models[model], Vec::new());
        let targets = slot.bindings.iter().flat_map(|binding| self.targets_of(binding));
        let mut triggered: Vec<_> = targets.map(|target| target.model as ModelId).collect();
        let handles = (slot.first_field..).zip(&self.descriptions[model].fields);
        let written = handles.filter(|(_, info)| matches!(info.access, Access::Owns | Access::Writes));
        let written: Vec<_> = written.map(|(handle, _)| self.fields.bound(handle)).collect();
        let direct = written.len();
        for (place, field) in self.fields.downstream(written).into_iter().enumerate() {
            let interest = &self.fields.interests[field];
            let hears = |other: &ModelId| place >= direct || *other != model;
            triggered.extend(interest.on_write.map(|service| service.model as ModelId).filter(hears));
            readers.extend(interest.copies.iter().map(|copy| copy.0).filter(hears));
        }
        (triggered, readers)
    }

    /// `first` is the model whose event has just been sent.
    pub(crate) fn send_ahead(&mut self, first: ModelId) {
        let mut disturbed = self.pipeline.disturbs[first];
        if disturbed.count_ones() as usize >= self.links.peers() || self.queue.next_due() > self.now() {
            return;
        }
        let (now, (instant, looks)) = (self.now(), self.pipeline.looks);
        self.pipeline.looks = (now, if instant == now { looks + 1 } else { 1 });
        if self.pipeline.looks.1 > MAX_LOOKS {
            return;
        }
        let mut events = Vec::new();
        self.queue.for_each_left(|rank, target| events.push((rank, target)));
        events.sort_by_key(|&(rank, _)| rank);
        // A routine call would be answered behind what follows it.
        if self.calls_routines(first) {
            disturbed |= self.node_set(first);
        }
        for (_, Target { model, entry }) in events {
            let (model, node) = (model as ModelId, self.node_set(model as ModelId));
            if node & !disturbed != 0 && model != first && self.may_go_ahead(model) {
                self.proxy(model).sent_ahead = self.send_invoke(model, Step::Entry(entry), ValueRef::Nothing);
            } else {
                disturbed |= node;
            }
            disturbed |= self.pipeline.disturbs[model];
        }
    }

    /// One event of a model at a time, since it may disarm the timer of the next.
    fn may_go_ahead(&mut self, model: ModelId) -> bool {
        self.proxy(model).sent_ahead.is_none()
            && self.is_present(model)
            && !self.descriptions[model].works_ahead
            && !self.calls_routines(model)
    }

    fn calls_routines(&self, model: ModelId) -> bool {
        self.descriptions[model].entries.iter().any(|entry| entry.role == Role::Calls)
    }
}
