//! Passes watched fields, bus traffic and log lines to clients.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use flatsat_kernel::{
    Fault, FieldRef, FieldType, Kernel, Level, Observation, Observer, Subject, Time, ValueRef,
};
use flatsat_proto::control::{BusMessage, Column, LogLine, Samples, Traffic, Value};
use tonic::Status;

use super::lines::Lines;
use super::outbox::{Outbox, Stream};
use super::wire;

const MAX_SUBSCRIPTIONS: usize = 32;

#[derive(Default)]
struct Subscribers {
    samples: Vec<(Vec<FieldRef>, Outbox<Samples>)>,
    /// For each field: the places in `samples`, and its index there.
    routes: BTreeMap<FieldRef, Vec<(usize, u32)>>,
    traffic: Vec<Outbox<Traffic>>,
    lines: Lines,
}

#[derive(Clone, Default)]
pub struct Feeds(Rc<RefCell<Subscribers>>);

struct Tap {
    feeds: Feeds,
    /// By place in the shop. Other models trace other things.
    is_bus: Vec<bool>,
}

impl Feeds {
    pub fn install(kernel: &mut Kernel) -> Self {
        let feeds = Self::default();
        let is_bus = kernel.shop().iter().map(|model| model.kind == flatsat_bus::BUSES.singular).collect();
        kernel.add_observer(Box::new(Tap { feeds: feeds.clone(), is_bus }));
        feeds
    }

    pub fn fields(&self, kernel: &mut Kernel, fields: Vec<FieldRef>) -> Result<Stream<Samples>, Status> {
        self.make_room(kernel)?;
        let ((outbox, stream), now) = (Outbox::open(), kernel.now());
        for (index, &field) in (0..).zip(&fields) {
            let value = kernel.get(field).map_err(wire::failed)?;
            outbox.push(now, |samples| add_sample(samples, index, now, value));
        }
        outbox.mark(now);
        self.change(kernel, |all| all.samples.push((fields, outbox)));
        Ok(stream)
    }

    pub fn traffic(&self, kernel: &mut Kernel) -> Result<Stream<Traffic>, Status> {
        self.make_room(kernel)?;
        let (outbox, stream) = Outbox::open();
        outbox.mark(kernel.now());
        self.change(kernel, |all| all.traffic.push(outbox));
        Ok(stream)
    }

    pub fn lines_after(&self, number: u64) -> Vec<LogLine> {
        self.0.borrow().lines.after(number)
    }

    /// Forgets the subscribers who have left.
    pub fn prune(&self, kernel: &mut Kernel) {
        let all = self.0.borrow();
        if all.samples.iter().any(|(_, outbox)| !outbox.is_read()) || !all.traffic.iter().all(Outbox::is_read)
        {
            drop(all);
            self.change(kernel, |all| {
                all.samples.retain(|(_, outbox)| outbox.is_read());
                all.traffic.retain(Outbox::is_read);
            });
        }
    }

    /// Sends everything before `now`.
    pub fn mark(&self, now: Time) {
        let all = self.0.borrow();
        all.samples.iter().for_each(|(_, outbox)| outbox.mark(now));
        all.traffic.iter().for_each(|outbox| outbox.mark(now));
    }

    /// Ends all streams, and says whether there were any.
    pub fn close(&self, kernel: &mut Kernel) -> bool {
        self.prune(kernel);
        let had_any = self.count() > 0;
        self.change(kernel, |all| (all.samples, all.traffic) = Default::default());
        had_any
    }

    fn count(&self) -> usize {
        let all = self.0.borrow();
        all.samples.len() + all.traffic.len()
    }

    /// Also waits for nodes, so that a new subscriber gets nothing from before it came.
    fn make_room(&self, kernel: &mut Kernel) -> Result<(), Status> {
        self.prune(kernel);
        if self.count() >= MAX_SUBSCRIPTIONS {
            return Err(Status::resource_exhausted(format!(
                "a run has at most {MAX_SUBSCRIPTIONS} subscriptions"
            )));
        }
        kernel.wait_for_nodes().map_err(wire::failed)
    }

    fn change(&self, kernel: &mut Kernel, change: impl FnOnce(&mut Subscribers)) {
        let mut guard = self.0.borrow_mut();
        let all = &mut *guard;
        std::mem::take(&mut all.routes).into_keys().for_each(|field| kernel.watch(field, false));
        change(all);
        for (place, (fields, _)) in all.samples.iter().enumerate() {
            for (index, &field) in (0..).zip(fields) {
                all.routes.entry(field).or_default().push((place, index));
                kernel.watch(field, true);
            }
        }
        drop(guard);
        kernel.refresh_tracing();
    }
}

/// Gives the memory taken. The columns stay sorted by their index.
fn add_sample(samples: &mut Samples, index: u32, time: Time, value: ValueRef) -> usize {
    let columns = &mut samples.columns;
    let place = columns.binary_search_by_key(&index, |column| column.index).unwrap_or_else(|place| {
        columns.insert(place, Column { index, r#type: wire::kind(value.kind()), ..Column::default() });
        place
    });
    let column = &mut columns[place];
    let overhead = if column.times.is_empty() { size_of::<Column>() } else { 0 };
    column.times.extend_from_slice(&time.as_nanos().to_le_bytes());
    match value {
        ValueRef::Bool(value) => column.packed.push(value.into()),
        ValueRef::Int(value) => column.packed.extend_from_slice(&value.to_le_bytes()),
        ValueRef::Float(value) => column.packed.extend_from_slice(&value.to_le_bytes()),
        _ => {
            column.values.push(wire::encode(value));
            return overhead + 8 + size_of::<Value>() + value.bytes();
        }
    }
    overhead + 16
}

impl Observer for Tap {
    fn observe(&mut self, observation: Observation) -> Result<(), Fault> {
        let Observation { time, model, model_name, subject, value } = observation;
        match subject {
            Subject::Watched(field) => {
                let all = self.feeds.0.borrow();
                for &(place, index) in all.routes.get(field).into_iter().flatten() {
                    all.samples[place].1.push(time, |samples| add_sample(samples, index, time, value));
                }
            }
            Subject::Trace if self.is_bus[model] => {
                for outbox in &self.feeds.0.borrow().traffic {
                    outbox.push(time, |traffic| {
                        traffic.messages.push(wire::bus_message(model_name, <[u16]>::of(value)));
                        size_of::<BusMessage>() + model_name.len() + value.bytes()
                    });
                }
            }
            &Subject::Log(level) => {
                self.feeds.0.borrow_mut().lines.add(time, model_name, level, str::of(value))
            }
            _ => {}
        }
        Ok(())
    }

    fn wants_traces(&self) -> bool {
        !self.feeds.0.borrow().traffic.is_empty()
    }

    fn restart(&mut self, ended: Time, now: Time) -> Result<(), Fault> {
        let note = format!("restored from {ended} to {now}");
        self.feeds.0.borrow_mut().lines.add(now, "simulator", Level::Information, &note);
        Ok(())
    }

    fn flush(&mut self, now: Time) -> Result<(), Fault> {
        self.feeds.mark(now);
        Ok(())
    }
}
