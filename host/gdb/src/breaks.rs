//! Breaks on bus messages and fields.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::convert::Infallible;
use std::rc::Rc;

use flatsat_bus::{BUSES, record_from_trace};
use flatsat_expr::{Condition, Source};
use flatsat_kernel::{
    Fault, FieldRef, FieldType, Kernel, Observation, Observer, Subject, Time, Value, ValueRef,
};

use crate::traffic::{Filter, Shown};

pub const KEPT_MESSAGES: usize = 1000;
const MAX_BREAKS: usize = 64;

enum Trigger {
    Bus(Filter),
    /// Fires when the condition turns true.
    Field {
        condition: Condition,
        held: bool,
    },
}

/// The latest values of the fields that conditions read. An observer cannot ask the kernel.
#[derive(Default)]
struct Values(BTreeMap<FieldRef, Value>);

impl Source<FieldRef> for Values {
    type Error = Infallible;

    fn value(&mut self, field: FieldRef) -> Result<ValueRef<'_>, Infallible> {
        Ok(self.0[&field].view())
    }
}

#[derive(Default)]
pub struct Breaks {
    /// By number, with the words that asked for each.
    triggers: BTreeMap<u32, (String, Trigger)>,
    last_number: u32,
    values: Values,
    /// The bus's place in the shop, and the trace of a message.
    recent: VecDeque<(usize, Vec<u16>)>,
    /// What has fired since the last stop.
    pub hits: Vec<String>,
}

impl Breaks {
    /// `stop` is called in the instant in which a break fires.
    pub fn install(kernel: &mut Kernel, stop: impl Fn() + 'static) -> Rc<RefCell<Self>> {
        let breaks = Rc::<RefCell<Self>>::default();
        let is_bus = kernel.shop().iter().map(|model| model.kind == BUSES.singular).collect();
        kernel.add_observer(Box::new(Tap { breaks: breaks.clone(), is_bus, stop: Box::new(stop) }));
        breaks
    }

    pub fn is_empty(&self) -> bool {
        self.triggers.is_empty()
    }

    pub fn add_for_bus(&mut self, text: &str, kernel: &Kernel) -> Result<String, String> {
        let filter = Filter::parse(text)?;
        if kernel.shop().iter().all(|model| model.kind != BUSES.singular) {
            return Err("this bench has no bus".into());
        }
        self.add(format!("bus {text}"), Trigger::Bus(filter))
    }

    pub fn add_for_fields(&mut self, text: &str, kernel: &mut Kernel) -> Result<String, String> {
        let condition = Condition::new(text, kernel).map_err(|error| error.to_string())?;
        if condition.fields().is_empty() {
            return Err("the condition reads no field".into());
        }
        for &field in condition.fields() {
            self.values.0.insert(field, kernel.get(field).map_err(|failure| failure.cause)?.to_value());
            kernel.watch(field, true);
        }
        let Ok(held) = condition.holds(&mut self.values);
        let added = self.add(format!("when {text}"), Trigger::Field { condition, held })?;
        Ok(if held { added + " (it holds now, so it must turn false first)" } else { added })
    }

    fn add(&mut self, text: String, trigger: Trigger) -> Result<String, String> {
        if self.triggers.len() >= MAX_BREAKS {
            return Err(format!("there can be at most {MAX_BREAKS} bench breaks"));
        }
        self.last_number += 1;
        let added = format!("Bench break {}: {text}", self.last_number);
        self.triggers.insert(self.last_number, (text, trigger));
        Ok(added)
    }

    pub fn list(&self) -> Vec<String> {
        self.triggers.iter().map(|(number, (text, _))| format!("{number}  {text}")).collect()
    }

    /// Says whether there was such a break.
    pub fn delete(&mut self, number: u32) -> bool {
        self.triggers.remove(&number).is_some()
    }

    pub fn clear(&mut self, kernel: &mut Kernel) {
        self.triggers.clear();
        self.hits.clear();
        std::mem::take(&mut self.values.0).into_keys().for_each(|field| kernel.watch(field, false));
    }

    pub fn recent(&self, count: usize, kernel: &Kernel) -> Vec<String> {
        let latest = self.recent.iter().skip(self.recent.len().saturating_sub(count));
        latest
            .map(|(bus, trace)| Shown(&kernel.shop()[*bus].name, record_from_trace(trace)).to_string())
            .collect()
    }

    fn hear(&mut self, bus: usize, name: &str, trace: &[u16]) {
        let record = record_from_trace(trace);
        for (number, (text, trigger)) in &self.triggers {
            if matches!(trigger, Trigger::Bus(filter) if filter.matches(&record)) {
                self.hits.push(format!("Bench break {number}, {text}: {}", Shown(name, record)));
            }
        }
        let oldest = if self.recent.len() == KEPT_MESSAGES { self.recent.pop_front() } else { None };
        let mut words = oldest.unwrap_or_default().1;
        trace.clone_into(&mut words);
        self.recent.push_back((bus, words));
    }

    fn see(&mut self, field: FieldRef, value: ValueRef, time: Time) {
        self.values.0.insert(field, value.to_value());
        for (number, (text, trigger)) in &mut self.triggers {
            let Trigger::Field { condition, held } = trigger else { continue };
            let Ok(holds) = condition.holds(&mut self.values);
            if !std::mem::replace(held, holds) && holds {
                self.hits.push(format!("Bench break {number}, {text}: at {:.9} s", time.as_secs_f64()));
            }
        }
    }
}

struct Tap {
    breaks: Rc<RefCell<Breaks>>,
    is_bus: Vec<bool>,
    stop: Box<dyn Fn()>,
}

impl Observer for Tap {
    fn observe(&mut self, observation: Observation) -> Result<(), Fault> {
        let Observation { time, model, model_name, subject, value } = observation;
        let mut breaks = self.breaks.borrow_mut();
        match *subject {
            Subject::Watched(field) => breaks.see(field, value, time),
            Subject::Trace if self.is_bus[model] => breaks.hear(model, model_name, <[u16]>::of(value)),
            _ => {}
        }
        if !breaks.hits.is_empty() {
            (self.stop)();
        }
        Ok(())
    }

    fn wants_traces(&self) -> bool {
        true
    }
}
