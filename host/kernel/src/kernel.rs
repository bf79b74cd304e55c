//! The simulator and its states.

use std::cell::Cell;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use flatsat_core::scheduler::{EventId, Scheduler};
use flatsat_core::storage::Growing;

use crate::dispatch::{Raised, Wait};
use crate::fields::{FieldId, Fields};
use crate::observe::tell_all;
use crate::oversight::Overseers;
use crate::pipeline::{Pending, Pipeline};
use crate::presence::Parked;
use crate::proxy::Proxy;
use crate::remote::{Alone, Links, Step};
use crate::router::Router;
use crate::snapshot::Restores;
use crate::stopwatch::{Account, Stopwatch};
use crate::{
    Access, Context, Description, Failure, Fault, Model, Observer, Role, Setup, Time, Value, ValueRef,
};

/// The named event that follows the start of all models.
pub const RUN_STARTED: &str = "run.started";
/// The named event that precedes their finish.
pub const RUN_ENDING: &str = "run.ending";

/// How far a model may work ahead of the clock, and so how long a command may have to wait.
pub const WORK_AHEAD: Time = Time::from_millis(1);

/// A model's place among the connected units.
pub(crate) type ModelId = usize;

/// An entry point of some model: all that an event is.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Target {
    pub model: u32,
    pub entry: u32,
}

/// What one of a model's entry handles stands for.
#[derive(Clone, Copy)]
pub(crate) enum Binding {
    /// With the latest propagation that raised it for a write.
    Own(u64),
    Timer(Option<EventId>),
    Other(Target),
    Event(usize),
}

pub(crate) struct ModelSlot {
    /// Empty while the model's handler runs, while it is absent, and for a model on a node.
    pub code: Option<Box<dyn Model>>,
    pub first_field: u32,
    pub bindings: Vec<Binding>,
    pub proxy: Option<Box<Proxy>>,
    /// What its running routine has replied.
    pub result: Value,
    pub parked: Option<Box<Parked>>,
}

impl ModelSlot {
    /// Ends the pipelining of its calls.
    pub fn wait_from_now_on(&mut self) {
        if let Some(proxy) = &mut self.proxy {
            proxy.pipelined = false;
        }
    }
}

/// A bench is built from [`Unit`](crate::Unit)s, and is a kernel from the moment it is connected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Connected,
    Standby,
    Executing,
    Exited,
    Aborted,
}

/// A connected bench.
pub struct Kernel {
    pub(crate) setup: Setup,
    pub(crate) state: State,
    pub(crate) queue: Scheduler<Target, Growing>,
    pub(crate) models: Vec<ModelSlot>,
    pub(crate) descriptions: Vec<Description>,
    pub(crate) fields: Fields,
    pub(crate) field_paths: HashMap<String, FieldId>,
    /// The subscribers of each named event; the first two are the predefined ones.
    pub(crate) subscribers: Vec<Vec<Target>>,
    pub(crate) raised: Raised,
    pub(crate) propagations: u64,
    /// The model whose handler is running, and those whose calls led there.
    pub(crate) current: ModelId,
    pub(crate) callers: Vec<ModelId>,
    /// The reply to the latest routine call.
    pub(crate) returned: Value,
    /// Set when a handler leaves anything to do: fields to pass on, interrupts, a failure.
    pub(crate) aftermath: bool,
    pub(crate) failure: Option<Failure>,
    pub(crate) stop: Option<String>,
    pub(crate) observers: Vec<Box<dyn Observer>>,
    pub(crate) traced: bool,
    pub(crate) links: Box<dyn Links>,
    /// True on a node, where everything but the handlers happens on the server.
    pub(crate) following: bool,
    /// On a node: the failure is the end of the link, and no model's.
    pub(crate) link_ended: bool,
    pub(crate) pipeline: Pipeline,
    pub(crate) attention: Arc<AtomicBool>,
    pub(crate) stopwatch: Option<Box<Stopwatch>>,
    /// No model may work ahead past this. On a node it is the server's horizon.
    pub(crate) run_end: Time,
    /// A model may have done its work for all instants before this.
    pub(crate) frontier: Cell<Time>,
    pub(crate) events: u64,
    pub(crate) restores: Restores,
    pub(crate) overseers: Overseers,
    pub(crate) router: Router,
    /// The models that are absent at first, and whether each is started to be switched off.
    pub(crate) left_out: Vec<(ModelId, bool)>,
    /// What aborted the run.
    aborted: Option<Failure>,
}

impl Kernel {
    pub(crate) fn empty(setup: Setup) -> Self {
        Self {
            setup,
            state: State::Connected,
            queue: Scheduler::new(),
            models: Vec::new(),
            descriptions: Vec::new(),
            fields: Fields::default(),
            field_paths: HashMap::new(),
            subscribers: vec![Vec::new(); 2],
            raised: Raised::default(),
            propagations: 0,
            current: 0,
            callers: Vec::new(),
            returned: Value::Nothing,
            aftermath: false,
            failure: None,
            stop: None,
            observers: Vec::new(),
            traced: false,
            links: Box::new(Alone),
            following: false,
            link_ended: false,
            pipeline: Pipeline::default(),
            attention: Arc::default(),
            stopwatch: None,
            run_end: Time::ZERO,
            frontier: Cell::default(),
            events: 0,
            restores: Restores::default(),
            overseers: Overseers::new(),
            router: Router::default(),
            left_out: Vec::new(),
            aborted: None,
        }
    }

    pub fn set_links(&mut self, links: Box<dyn Links>) {
        self.links = links;
    }

    pub fn state(&self) -> State {
        self.state
    }

    #[inline]
    pub fn now(&self) -> Time {
        self.queue.now()
    }

    /// When the next event or overseer is due: [`Time::MAX`] if none is.
    #[inline]
    pub fn next_due(&self) -> Time {
        match self.overseers.will_react() {
            true => self.now(),
            false => self.queue.next_due().min(self.overseers.due.max(self.now())),
        }
    }

    /// How many scheduled events have run. Routines and interrupt services are not counted.
    pub fn events(&self) -> u64 {
        self.events
    }

    /// Why a model ended the run, if one did.
    pub fn stop_reason(&self) -> Option<&str> {
        self.stop.as_deref()
    }

    /// What aborted the run, if anything has.
    pub fn failure(&self) -> Option<&Failure> {
        self.aborted.as_ref()
    }

    /// The model shop: every model, wherever it runs.
    pub fn shop(&self) -> &[Description] {
        &self.descriptions
    }

    /// A field's value. While calls to its node are in flight, that is an earlier one.
    pub fn read(&self, path: &str) -> Option<ValueRef<'_>> {
        self.field_paths.get(path).map(|&field| self.fields.value(field))
    }

    /// Every published field with its path, in the order of the models.
    pub fn values(&self) -> impl Iterator<Item = (String, ValueRef<'_>)> {
        self.descriptions.iter().zip(&self.models).flat_map(move |(description, model)| {
            let owned =
                description.fields.iter().zip(model.first_field..).filter(|(f, _)| f.access == Access::Owns);
            owned.map(|(info, handle)| {
                (description.path(&info.name), self.fields.value(self.fields.bound(handle)))
            })
        })
    }

    /// Starts the models: from `Connected` to `Standby`.
    pub fn initialise(&mut self) -> Result<(), Failure> {
        self.transition(State::Connected, State::Standby, |kernel| {
            kernel.park_left_out();
            kernel.publish_values();
            kernel.fields.mark_sources();
            kernel.propagate(None);
            for model in 0..kernel.models.len() {
                kernel.post_scheduled(model);
                kernel.step_unless_failed(model, Step::Start);
            }
            kernel.switch_off_left_out();
            kernel.notify(None, 0);
            kernel.conclude();
            kernel.start_overseers();
        })
    }

    /// Takes in what nodes have answered and notices lost ones, without waiting.
    pub fn poll(&mut self) -> Result<(), Failure> {
        self.transition(State::Standby, State::Standby, Self::settle_ready)
    }

    /// Lets the recorder write what it holds.
    pub fn flush(&mut self) -> Result<(), Failure> {
        self.transition(State::Standby, State::Standby, |kernel| {
            let observed = kernel.pipeline.pending.front().map_or(kernel.now(), Pending::time);
            kernel.charging(Account::RECORDER, |kernel| {
                if let Err(fault) = tell_all(&mut kernel.observers, |observer| observer.flush(observed)) {
                    kernel.fail(fault);
                }
            });
        })
    }

    /// Aborts the run from outside.
    pub fn give_up(&mut self, cause: String) -> Result<(), Failure> {
        self.transition(State::Standby, State::Aborted, |kernel| kernel.fail(Fault::new(cause)))
    }

    /// Finishes the models and closes the recorder: from `Standby` to `Exited`.
    pub fn exit(&mut self) -> Result<(), Failure> {
        self.transition(State::Standby, State::Exited, |kernel| {
            kernel.finish_overseers();
            kernel.notify(None, 1);
            kernel.conclude();
            for model in 0..kernel.models.len() {
                kernel.step_unless_failed(model, Step::Finish);
                kernel.conclude();
            }
            kernel.settle_all();
            if kernel.failure.is_none()
                && let Err(fault) = kernel.close_observers(kernel.now())
            {
                kernel.fail(fault);
            }
        })
    }

    /// The entry points that calling, raising or emitting through a handle reaches.
    pub(crate) fn targets_of<'a>(&'a self, binding: &'a Binding) -> &'a [Target] {
        match binding {
            Binding::Other(target) => std::slice::from_ref(target),
            Binding::Event(event) => &self.subscribers[*event],
            Binding::Own(_) | Binding::Timer(_) => &[],
        }
    }

    /// Empties the queue, and sets the clock.
    pub(crate) fn clear_events(&mut self, now: Time) {
        self.queue = Scheduler::new();
        self.queue.advance_to(now);
        self.frontier.take();
        for binding in self.models.iter_mut().flat_map(|model| &mut model.bindings) {
            if let Binding::Timer(pending) = binding {
                *pending = None;
            }
        }
    }

    fn post_scheduled(&mut self, model: ModelId) {
        for entry in 0..self.descriptions[model].entries.len() {
            let Role::Scheduled { phase, period } = self.descriptions[model].entries[entry].role else {
                continue;
            };
            self.post(Target { model: model as u32, entry: entry as u32 }, phase, period);
        }
    }

    /// An event runs once if its period is zero.
    pub(crate) fn post(&mut self, target: Target, due: Time, period: Time) -> Option<EventId> {
        let posted = match period {
            Time::ZERO => self.queue.post(due, target),
            _ => self.queue.post_cyclic(due, period, target),
        };
        posted.map_err(|refused| self.blame(target.model as usize, refused.into())).ok()
    }

    fn step_unless_failed(&mut self, model: ModelId, step: Step) {
        if self.failure.is_none() {
            self.dispatch(model, step, ValueRef::Nothing, Wait::IfNeeded);
            self.propagate(Some(model));
        }
    }

    pub(crate) fn transition(
        &mut self,
        from: State,
        to: State,
        work: impl FnOnce(&mut Self),
    ) -> Result<(), Failure> {
        if let Some(failure) = &self.aborted {
            return Err(failure.clone());
        }
        if self.state != from {
            let cause = format!("the simulator is in the state {:?}, not {from:?}", self.state);
            return Err(Failure { time: self.now(), cause });
        }
        self.state = State::Executing;
        self.catching_panics(work);
        self.state = if self.failure.is_some() { State::Aborted } else { to };
        self.failure.take().map_or(Ok(()), |failure| Err(self.abort(failure)))
    }

    pub(crate) fn catching_panics(&mut self, work: impl FnOnce(&mut Self)) {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| work(self))) {
            let text =
                panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
            self.blame(self.current, Fault::new(format_args!("panicked: {}", text.unwrap_or("no message"))));
        }
    }

    /// Leaves the recording as it would be without pipelining: complete up to the earliest failure.
    fn abort(&mut self, failure: Failure) -> Failure {
        self.settle_all();
        let failure = self.failure.take().unwrap_or(failure);
        for model in 0..self.models.len() {
            let ModelSlot { code, first_field, .. } = &mut self.models[model];
            if let (Some(mut code), first_field) = (code.take(), *first_field) {
                self.catching_panics(|kernel| code.salvage(&mut Context { kernel, model, first_field }));
            }
        }
        // The first failure is the one to report, and is often why closing fails too.
        let _ = self.close_observers(failure.time);
        self.aborted.insert(failure).clone()
    }

    /// Aborts the run as soon as the running handlers have returned. The first cause wins.
    #[cold]
    pub(crate) fn fail(&mut self, fault: Fault) {
        let time = self.pipeline.replaying.unwrap_or(self.now());
        self.failure.get_or_insert_with(|| Failure { time, cause: fault.to_string() });
        self.aftermath = true;
    }

    #[cold]
    pub(crate) fn blame(&mut self, model: ModelId, fault: Fault) {
        match self.following {
            // The server adds the name.
            true => self.fail(fault),
            false => self.fail(Fault::new(format_args!("model {}: {fault}", self.descriptions[model].name))),
        }
    }
}
