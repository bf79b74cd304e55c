//! Delays and loses messages between models: interrupts, events, and values along connections.

use std::collections::BTreeMap;

use rand_xoshiro::rand_core::RngCore;
use serde::{Deserialize, Serialize};

use crate::fields::FieldId;
use crate::kernel::{Kernel, ModelId, Target};
use crate::{Fault, Random, Role, Time, Type, Value, ValueRef};

const MAX_HELD: usize = 1 << 20;

/// What befalls the messages from some models to others. Loss beats delay, and delays add up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Disturbance {
    /// Places in the shop.
    pub senders: Vec<usize>,
    pub receivers: Vec<usize>,
    /// The probability for each message.
    pub loss: f64,
    pub delay: Time,
    /// Each message is later still by up to this much, drawn evenly.
    pub jitter: Time,
    pub random: Random,
}

/// Counts of messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Disturbed {
    pub lost: u64,
    pub delayed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Address {
    Service(u32, u32),
    Field(FieldId),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Router {
    rules: Vec<(u64, Disturbance, Disturbed)>,
    /// By time of arrival, and then in the order sent.
    held: BTreeMap<(Time, u64), (Address, Value)>,
    serial: u64,
}

impl Router {
    #[inline]
    pub fn is_calm(&self) -> bool {
        self.rules.is_empty()
    }

    pub fn due(&self) -> Time {
        self.held.first_key_value().map_or(Time::MAX, |((time, _), _)| *time)
    }

    pub fn calm(&mut self, id: u64) -> Disturbed {
        self.rules.extract_if(.., |rule| rule.0 == id).next().map(|rule| rule.2).unwrap_or_default()
    }

    /// Whether this kernel can deliver each held message, from `now` on.
    pub fn fits(&self, kernel: &Kernel, now: Time) -> bool {
        let can_deliver = |(address, value): &(Address, Value)| match *address {
            Address::Service(model, entry) => (kernel.descriptions.get(model as usize))
                .and_then(|model| model.entries.get(entry as usize))
                .is_some_and(|info| {
                    matches!(info.role, Role::Interrupt | Role::Subscribes) && info.argument == value.kind()
                }),
            Address::Field(field) if field < kernel.fields.interests.len() => {
                let (given, held) = (value.kind(), kernel.fields.value(field).kind());
                given == held || (given, held) == (Type::Int, Type::Float)
            }
            Address::Field(_) => false,
        };
        self.due() >= now && self.held.values().all(can_deliver)
    }

    /// How late a message is, unless it is lost.
    fn fate(&mut self, sender: ModelId, receiver: ModelId) -> Option<Time> {
        let applies = |rule: &Disturbance| {
            rule.senders.binary_search(&sender).is_ok() && rule.receivers.binary_search(&receiver).is_ok()
        };
        let mut total = Time::ZERO;
        for (_, rule, counts) in self.rules.iter_mut().filter(|(_, rule, _)| applies(rule)) {
            let mut share = || (rule.random.next_u64() >> 11) as f64 / (1_u64 << 53) as f64;
            if rule.loss > 0.0 && share() < rule.loss {
                counts.lost += 1;
                return None;
            }
            let delay = rule.delay + Time::from_nanos((share() * rule.jitter.as_nanos() as f64) as u64);
            counts.delayed += u64::from(delay > Time::ZERO);
            total += delay;
        }
        Some(total)
    }
}

impl Kernel {
    /// Each sender and receiver between which messages can pass, as places in the shop, in order.
    pub fn routes(&self) -> Vec<(usize, usize)> {
        let mut routes = Vec::new();
        for (sender, (description, slot)) in self.descriptions.iter().zip(&self.models).enumerate() {
            let handles = description.entries.iter().zip(&slot.bindings);
            let messages = handles.filter(|(info, _)| info.role != Role::Calls);
            let targets = messages.flat_map(|(_, binding)| self.targets_of(binding));
            routes.extend(targets.map(|target| (sender, target.model as usize)));
        }
        for interest in &self.fields.interests {
            routes.extend(interest.connected_to.iter().map(|&to| (interest.owner, self.fields.owner(to))));
        }
        routes.retain(|(sender, receiver)| sender != receiver);
        routes.sort_unstable();
        routes.dedup();
        routes
    }

    pub(crate) fn disturb(&mut self, mut disturbance: Disturbance) -> u64 {
        disturbance.senders.sort_unstable();
        disturbance.receivers.sort_unstable();
        let mut router = std::mem::take(&mut self.router);
        router.serial += 1;
        router.rules.push((router.serial, disturbance, Disturbed::default()));
        self.set_router(router);
        self.router.serial
    }

    pub(crate) fn set_router(&mut self, router: Router) {
        self.settle_all();
        // A message's fate is drawn when it is sent, so none may be learnt of late.
        if !router.is_calm() {
            self.models.iter_mut().for_each(|slot| slot.wait_from_now_on());
        }
        self.router = router;
    }

    /// Raises an interrupt service on behalf of a model.
    #[inline]
    pub(crate) fn signal(&mut self, sender: ModelId, target: Target, argument: ValueRef) {
        let address = Address::Service(target.model, target.entry);
        if self.router.is_calm() || !self.intercepts(sender, address, argument) {
            self.raise(target, argument);
        }
    }

    /// Says whether the message is lost or held.
    #[inline(never)]
    pub(crate) fn intercepts(&mut self, sender: ModelId, address: Address, value: ValueRef) -> bool {
        let receiver = match address {
            Address::Service(model, _) => model as usize,
            Address::Field(field) => self.fields.owner(field),
        };
        match if sender == receiver { Some(Time::ZERO) } else { self.router.fate(sender, receiver) } {
            Some(Time::ZERO) => return false,
            Some(_) if self.router.held.len() >= MAX_HELD => {
                self.blame(sender, Fault::new(format_args!("over {MAX_HELD} messages are being delayed")));
            }
            Some(delay) => {
                let arrival = self.now() + delay;
                self.router.serial += 1;
                self.router.held.insert((arrival, self.router.serial), (address, value.to_value()));
                self.overseers.due = self.overseers.due.min(arrival);
                self.aftermath = true;
            }
            None => {}
        }
        true
    }

    pub(crate) fn deliver_held(&mut self) {
        while self.failure.is_none()
            && self.router.due() <= self.now()
            && let Some((_, (address, value))) = self.router.held.pop_first()
        {
            match address {
                Address::Service(model, entry) => self.raise(Target { model, entry }, value.view()),
                Address::Field(field) => self.feed(field, value.view()),
            }
            self.propagate(None);
            self.conclude();
        }
        self.find_due();
    }
}
