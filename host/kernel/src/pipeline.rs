//! Calls to nodes that the run does not wait for.
//!
//! A handler that can only change its own fields is *pipelined*: the run goes on, and waits only
//! when something needs a field that the handler may have written. Answers are applied in the
//! order of the calls, and outputs are held back behind them, so nothing shows the difference.

use std::collections::VecDeque;

use crate::fields::{FieldId, Interest};
use crate::kernel::{Kernel, ModelId};
use crate::remote::Step;
use crate::stopwatch::Account;
use crate::{Fault, Subject, Time, Value};

/// How far the server may run ahead of its nodes.
const MAX_PENDING: usize = 4096;
const MAX_PENDING_BYTES: usize = 1 << 20;

/// Numbers the pipelined calls from 1.
pub(crate) type Serial = u64;

pub(crate) enum Pending {
    Call { time: Time, model: ModelId, bytes: usize, never_appends: bool },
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

#[derive(Default)]
pub(crate) struct Pipeline {
    /// Calls that nodes have yet to answer, and the outputs that came after them.
    pub pending: VecDeque<Pending>,
    bytes: usize,
    sent: Serial,
    answered: Serial,
    /// By node.
    last_calls: Vec<Serial>,
    /// While a call's effects are applied: the time of that call.
    pub replaying: Option<Time>,
    pub forbids_appends: bool,
    /// Values that are newer than that call's writes, and so return after them.
    newer: Vec<(FieldId, Value)>,
    /// By model, the nodes that its handler may disturb. See `lookahead`.
    pub disturbs: Vec<u64>,
    /// The latest instant at which it looked ahead, and how often it did.
    pub looks: (Time, u64),
}

impl Kernel {
    /// Finds the remote models that the run need not wait for, and who must wait for them instead.
    pub(crate) fn plan_pipelining(&mut self) {
        let Kernel { models, descriptions, fields, pipeline, .. } = self;
        let nodes = models.iter().filter_map(|slot| Some(slot.proxy.as_ref()?.node + 1)).max();
        pipeline.last_calls = vec![0; nodes.unwrap_or(0)];
        for (model, (slot, description)) in models.iter_mut().zip(descriptions.iter()).enumerate() {
            let Some(proxy) = slot.proxy.as_mut().filter(|_| description.pipelined()) else { continue };
            let own = (slot.first_field..).zip(&description.fields).filter(|(_, info)| info.access.is_own());
            let own: Vec<_> = own.map(|(handle, _)| fields.bound(handle)).collect();
            let (direct, reached) = (own.len(), fields.downstream(own));
            // A write that raises an interrupt must be seen at its instant. One that comes back to
            // the model along a connection must reach it before its next handler.
            let needs_waiting = |interest: &Interest| {
                interest.on_write.is_some() || interest.copies.iter().any(|copy| copy.0 == model)
            };
            proxy.pipelined = !reached[direct..].iter().any(|&field| needs_waiting(&fields.interests[field]));
            if proxy.pipelined {
                reached.into_iter().for_each(|field| fields.interests[field].late_writers.push(model));
            }
        }
        for interest in &fields.interests {
            for &(model, _) in &interest.copies {
                if let Some(proxy) = &mut models[model].proxy {
                    proxy.waits_for.extend(interest.late_writers.iter().filter(|&&writer| writer != model));
                }
            }
        }
    }

    pub(crate) fn enqueue_call(&mut self, model: ModelId, step: Step, bytes: usize) {
        let entries = &self.descriptions[model].entries;
        let never_appends = matches!(step, Step::Entry(entry) if entries[entry as usize].never_appends);
        self.pipeline.sent += 1;
        let serial = self.pipeline.sent;
        let proxy = self.proxy(model);
        proxy.last_call = serial;
        if !never_appends {
            proxy.last_append = serial;
        }
        let node = proxy.node;
        self.pipeline.last_calls[node] = serial;
        self.enqueue(Pending::Call { time: self.now(), model, bytes, never_appends });
    }

    pub(crate) fn enqueue(&mut self, pending: Pending) {
        self.pipeline.bytes += pending.bytes();
        self.pipeline.pending.push_back(pending);
        while self.pipeline.pending.len() > MAX_PENDING || self.pipeline.bytes > MAX_PENDING_BYTES {
            self.settle_oldest();
        }
    }

    #[inline(never)]
    pub(crate) fn settle_field(&mut self, field: FieldId) {
        // An answer that is being applied is the oldest, so it has nothing to wait for.
        if self.pipeline.replaying.is_none() {
            for index in 0..self.fields.interests[field].late_writers.len() {
                let Interest { late_writers, is_outbox, .. } = &self.fields.interests[field];
                let (writer, is_outbox) = (late_writers[index], *is_outbox);
                let proxy = self.proxy(writer);
                let serial = if is_outbox { proxy.last_append } else { proxy.last_call };
                self.settle_through(serial);
            }
        }
    }

    /// A connection is about to write the field. If it feeds no other, and only its owner may be
    /// writing it, that need not wait: the owner's write is recorded when it arrives, and then undone.
    #[inline(never)]
    pub(crate) fn prepare_feed(&mut self, field: FieldId) {
        let interest = &mut self.fields.interests[field];
        match interest.late_writers == [interest.owner] && interest.connected_to.is_empty() {
            true => interest.outdates = self.pipeline.sent,
            false => self.settle_field(field),
        }
    }

    pub(crate) fn keep_if_newer(&mut self, field: FieldId) {
        let Pipeline { replaying, answered, newer, .. } = &mut self.pipeline;
        if replaying.is_some() && self.fields.interests[field].outdates >= *answered {
            newer.push((field, self.fields.value(field).to_value()));
        }
    }

    pub(crate) fn settle_model(&mut self, model: ModelId) {
        let serial = self.proxy(model).last_call;
        self.settle_through(serial);
    }

    /// Takes the answers that the model's node sends before its next one.
    pub(crate) fn settle_node_of(&mut self, model: ModelId) {
        let node = self.proxy(model).node;
        self.settle_through(self.pipeline.last_calls[node]);
    }

    fn settle_through(&mut self, serial: Serial) {
        while self.pipeline.answered < serial && self.settle_oldest() {}
        // What waits behind no call would only make later outputs wait too.
        while matches!(self.pipeline.pending.front(), Some(Pending::Output { .. })) && self.settle_oldest() {}
    }

    pub(crate) fn settle_all(&mut self) {
        while self.settle_oldest() {}
    }

    pub(crate) fn settle_ready(&mut self) {
        if let Err(fault) = self.links.poll() {
            return self.fail(fault);
        }
        while let Some(oldest) = self.pipeline.pending.front() {
            if let &Pending::Call { model, .. } = oldest {
                let node = self.proxy(model).node;
                if !self.links.is_ready(node) {
                    break;
                }
            }
            self.settle_oldest();
        }
        if self.pipeline.pending.is_empty()
            && self.failure.is_none()
            && let Some(node) = (0..self.links.peers()).find(|&node| self.links.is_ready(node))
        {
            self.fail(Fault::new(format!("{} sent something without being asked", self.links.name(node))));
        }
    }

    /// Says whether anything was pending.
    fn settle_oldest(&mut self) -> bool {
        let Some(oldest) = self.pipeline.pending.pop_front() else { return false };
        self.pipeline.bytes -= oldest.bytes();
        // What is pending came before any failure since, and a failure in it takes precedence.
        let later_failure = self.failure.take();
        self.pipeline.replaying = Some(oldest.time());
        match oldest {
            Pending::Output { time, model, subject, value } => {
                self.deliver(time, model, &subject, value.view())
            }
            Pending::Call { model, never_appends, .. } => self.replay(model, never_appends),
        }
        self.pipeline.replaying = None;
        if self.failure.is_some() {
            self.pipeline.pending.clear();
            self.pipeline.bytes = 0;
        } else {
            self.failure = later_failure;
        }
        true
    }

    fn replay(&mut self, model: ModelId, never_appends: bool) {
        self.pipeline.answered += 1;
        self.pipeline.forbids_appends = never_appends;
        self.with_own_writes(|kernel| {
            kernel.charging(Account::of(model), |kernel| kernel.stand_in(model));
            kernel.propagate(Some(model));
        });
        self.pipeline.forbids_appends = false;
        while let Some((field, value)) = self.pipeline.newer.pop() {
            self.fields.refresh(field, value, self.fields.is_forced(field));
        }
    }
}
