//! A whole bench's state as plain data: the clock, the events, the fields and each model's own.

use flatsat_core::scheduler::Pending;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::dispatch::Wait;
use crate::kernel::{Binding, Kernel, ModelId, ModelSlot, Target};
use crate::observe::tell_all;
use crate::presence::Absence;
use crate::remote::Step;
use crate::router::Router;
use crate::{Fault, Rejection, Role, State, Time, Value, ValueRef};

/// A model's state, for [`Model::store`](crate::Model::store).
pub fn pack<T: Serialize + ?Sized>(state: &T) -> Result<Vec<u8>, Fault> {
    Ok(postcard::to_allocvec(state)?)
}

/// What [`pack`] made, for [`Model::restore`](crate::Model::restore).
pub fn unpack<T: DeserializeOwned>(state: &[u8]) -> Result<T, Fault> {
    postcard::from_bytes(state)
        .map_err(|error| Fault::new(format_args!("its stored state cannot be read: {error}")))
}

/// It does not depend on where the models ran. Any change to this type changes the format of stored states.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub time: Time,
    events_run: u64,
    /// In the order of their ranks: model, entry point, due time and period.
    events: Vec<(u32, u32, Time, Time)>,
    /// Path, value, and whether it is forced.
    fields: Vec<(String, Value, bool)>,
    /// Name, kind and state.
    models: Vec<(String, String, Value)>,
    injected: Option<Injected>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Injected {
    absences: Vec<Option<Absence>>,
    router: Router,
    overseers: Vec<(String, Vec<u8>)>,
}

/// What the clock does not tell of a run that has been restored.
#[derive(Clone, Copy, Default)]
pub(crate) struct Restores {
    pub count: u64,
    /// The time that had been run before the latest one, and where that set the clock.
    passed_before: Time,
    latest: Time,
}

impl Restores {
    pub fn passed(self, now: Time) -> Time {
        self.passed_before + (now - self.latest)
    }

    fn note(&mut self, ended: Time, now: Time) {
        *self = Self { count: self.count + 1, passed_before: self.passed(ended), latest: now };
    }
}

impl Kernel {
    /// Takes a snapshot at the present [`position`](Self::position). A model may refuse, as one with
    /// real hardware does.
    pub fn store(&mut self) -> Result<Snapshot, Rejection> {
        self.position()?;
        let models = (0..self.models.len()).map(|model| {
            let state = self.ask(model, Step::Store, ValueRef::Nothing, "stored")?;
            Ok((self.descriptions[model].name.clone(), self.descriptions[model].kind.clone(), state))
        });
        let models = models.collect::<Result<_, Rejection>>()?;
        let mut pending: Vec<_> = self.queue.pending().collect();
        pending.sort_by_key(|pending| pending.rank);
        let event = |Pending { event: Target { model, entry }, due, period, .. }| (model, entry, due, period);
        let field = |(field, interest): (usize, &crate::fields::Interest)| {
            (interest.path.clone(), self.fields.value(field).to_value(), self.fields.is_forced(field))
        };
        let fields = self.fields.interests.iter().enumerate().map(field).collect();
        let absence = |slot: &ModelSlot| slot.parked.as_ref().map(|parked| parked.absence.clone());
        let injected = Some(Injected {
            absences: self.models.iter().map(absence).collect(),
            router: self.router.clone(),
            overseers: self.overseers.store().map_err(|fault| Rejection::Refused(fault.to_string()))?,
        });
        Ok(Snapshot {
            time: self.now(),
            events_run: self.events,
            events: pending.into_iter().map(event).collect(),
            fields,
            models,
            injected,
        })
    }

    /// Goes back, or on, to a snapshot of the same bench. If it is refused, the bench is as it was.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), Rejection> {
        self.compare(snapshot)
            .map_err(|cause| Rejection::Refused(format!("the stored state is of another bench: {cause}")))?;
        let Injected { absences, router, overseers } = snapshot.injected.clone().unwrap_or_default();
        let fits =
            |(absence, model): (&Option<Absence>, _)| absence.iter().all(|absence| absence.fits(model));
        if !router.fits(self, snapshot.time) || !absences.iter().zip(&self.descriptions).all(fits) {
            let cause = "the stored state of its delayed messages or absent models is damaged";
            return Err(Rejection::Refused(cause.into()));
        }
        self.check_overseers(&overseers).map_err(|fault| Rejection::Refused(fault.to_string()))?;
        let before = self.store()?;
        if let Err(rejection) = self.restore_models(snapshot) {
            self.restore_models(&before)?;
            return Err(rejection);
        }
        Ok(self.transition(State::Standby, State::Standby, |kernel| {
            kernel.restore_events(snapshot);
            for (field, (_, value, is_forced)) in snapshot.fields.iter().enumerate() {
                kernel.fields.refresh(field, value.clone(), *is_forced);
                kernel.mark_copies_stale(field, None);
            }
            (kernel.events, kernel.stop) = (snapshot.events_run, None);
            kernel.restores.note(before.time, snapshot.time);
            if let Err(fault) =
                tell_all(&mut kernel.observers, |observer| observer.restart(before.time, snapshot.time))
            {
                kernel.fail(fault);
            }
            kernel.publish_values();
            for model in 0..kernel.models.len() {
                kernel.set_absence(model, absences.get(model).cloned().flatten());
            }
            kernel.set_router(router);
            kernel.restore_overseers(&overseers);
        })?)
    }

    fn compare(&self, snapshot: &Snapshot) -> Result<(), String> {
        fn first_difference(ours: Vec<String>, theirs: Vec<String>) -> Result<(), String> {
            let Some(index) = (0..ours.len().max(theirs.len())).find(|&i| ours.get(i) != theirs.get(i))
            else {
                return Ok(());
            };
            let [ours, theirs] =
                [&ours, &theirs].map(|list| list.get(index).map_or("nothing", String::as_str));
            Err(format!("it has {theirs} where this bench has {ours}"))
        }
        let model = |name: &str, kind: &str| format!("the model {name} ({kind})");
        first_difference(
            self.descriptions.iter().map(|ours| model(&ours.name, &ours.kind)).collect(),
            snapshot.models.iter().map(|(name, kind, _)| model(name, kind)).collect(),
        )?;
        let field = |path: &str, value: ValueRef| format!("the field {path} ({})", value.kind());
        first_difference(
            self.fields
                .interests
                .iter()
                .enumerate()
                .map(|(id, ours)| field(&ours.path, self.fields.value(id)))
                .collect(),
            snapshot.fields.iter().map(|(path, value, _)| field(path, value.view())).collect(),
        )?;
        let fits = |&(model, entry, due, period): &(u32, u32, Time, Time)| {
            let role = self
                .descriptions
                .get(model as usize)
                .and_then(|model| model.entries.get(entry as usize))
                .map(|info| info.role);
            due >= snapshot.time
                && match role {
                    Some(Role::Scheduled { period: declared, .. }) => period == declared,
                    other => other == Some(Role::Timer) && period == Time::ZERO,
                }
        };
        snapshot
            .events
            .iter()
            .all(fits)
            .then_some(())
            .ok_or_else(|| "its models have other timers or periods".into())
    }

    fn restore_models(&mut self, snapshot: &Snapshot) -> Result<(), Rejection> {
        let mut states = snapshot.models.iter().enumerate();
        states.try_for_each(|(model, (.., state))| {
            self.ask(model, Step::Restore, state.view(), "restored").map(drop)
        })
    }

    fn restore_events(&mut self, snapshot: &Snapshot) {
        self.clear_events(snapshot.time);
        for &(model, entry, due, period) in &snapshot.events {
            let id = self.post(Target { model, entry }, due, period);
            if let Binding::Timer(pending) = &mut self.models[model as usize].bindings[entry as usize] {
                *pending = id;
            }
        }
    }

    /// A model answers these steps with text if it refuses.
    fn ask(
        &mut self,
        model: ModelId,
        step: Step,
        argument: ValueRef,
        done: &str,
    ) -> Result<Value, Rejection> {
        self.transition(State::Standby, State::Standby, |kernel| {
            kernel.settle_all();
            kernel.dispatch(model, step, argument, Wait::ForResult)
        })?;
        match std::mem::take(&mut self.models[model].result) {
            Value::Text(cause) => Err(Rejection::Refused(format!(
                "model {} cannot be {done}: {cause}",
                self.descriptions[model].name
            ))),
            state => Ok(state),
        }
    }
}
