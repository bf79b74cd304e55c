//! Adding and removing models during a run. An absent model keeps its place, so every handle stays valid.

use serde::{Deserialize, Serialize};

use crate::dispatch::Wait;
use crate::kernel::{Kernel, ModelId, Target};
use crate::remote::Step;
use crate::{Access, Command, Description, EntryInfo, Fault, FieldRef, Model, Role, Type, Value, ValueRef};

/// The field through which a model that has it is told.
const PRESENT: &str = "present";
const POWER: &str = "power";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Absence {
    is_started: bool,
    /// Timers, and the services that follow writes, which run if it comes back.
    missed: Vec<u32>,
}

impl Absence {
    /// Whether all that it missed are such entry points of this model.
    pub fn fits(&self, model: &Description) -> bool {
        let can_miss = |info: &EntryInfo| {
            matches!((info.role, info.argument), (Role::Timer | Role::Interrupt, Type::Nothing))
        };
        self.missed.iter().all(|&entry| model.entries.get(entry as usize).is_some_and(can_miss))
    }
}

pub(crate) struct Parked {
    pub absence: Absence,
    pub code: Option<Box<dyn Model>>,
}

impl Kernel {
    /// Has the model at this place in the shop be absent from the start. One that has a power switch is
    /// started and switched off first, if `switches_off`.
    pub fn leave_out(&mut self, model: usize, switches_off: bool) {
        self.left_out.push((model, switches_off && self.power_switch(model).is_some()));
    }

    /// The field `power` of a model on a bus. The bus answers for a terminal, so one without it cannot be removed.
    pub fn power_switch(&self, model: usize) -> Option<FieldRef> {
        if self.descriptions[model].ports.is_empty() { None } else { self.own_flag(model, POWER) }
    }

    pub fn is_present(&self, model: usize) -> bool {
        self.models[model].parked.is_none()
    }

    pub(crate) fn park_left_out(&mut self) {
        for index in 0..self.left_out.len() {
            let (model, false) = self.left_out[index] else { continue };
            self.set_absence(model, Some(Absence::default()));
            if let Some(FieldRef(field)) = self.own_flag(model, PRESENT) {
                self.fields.refresh(field, Value::Bool(false), false);
                self.mark_copies_stale(field, None);
            }
        }
    }

    pub(crate) fn switch_off_left_out(&mut self) {
        for index in 0..self.left_out.len() {
            let (model, true) = self.left_out[index] else { continue };
            self.switch_presence(model, false);
        }
    }

    /// The switch is worked while the model is there to act on it.
    pub(crate) fn switch_presence(&mut self, model: ModelId, is_present: bool) {
        if is_present == self.is_present(model) {
            return;
        }
        self.set_present(model, true);
        if let Some(switch) = self.power_switch(model).filter(|&switch| !self.is_forced(switch)) {
            self.settle_all();
            self.carry_out(Command::Write(switch, ValueRef::Bool(is_present)));
            self.settle_all();
        }
        self.set_present(model, is_present);
    }

    fn set_present(&mut self, model: ModelId, is_present: bool) {
        if is_present == self.is_present(model) {
            return;
        }
        let Absence { is_started, missed } =
            self.set_absence(model, None).unwrap_or(Absence { is_started: true, missed: Vec::new() });
        if !is_started {
            self.dispatch(model, Step::Start, ValueRef::Nothing, Wait::IfNeeded);
            self.propagate(Some(model));
        }
        for entry in missed {
            self.raise(Target { model: model as u32, entry }, ValueRef::Nothing);
        }
        if let Some(field) = self.own_flag(model, PRESENT) {
            self.write_field(field.0, ValueRef::Bool(is_present));
            self.propagate(None);
        }
        self.conclude();
        if !is_present {
            self.set_absence(model, Some(Absence { is_started: true, missed: Vec::new() }));
        }
    }

    /// Gives the former one. The code is put aside, so that a present model's handler costs no check.
    pub(crate) fn set_absence(&mut self, model: ModelId, absence: Option<Absence>) -> Option<Absence> {
        let slot = &mut self.models[model];
        let former = slot.parked.take().map(|parked| {
            slot.code = parked.code;
            parked.absence
        });
        slot.parked = absence.map(|absence| Box::new(Parked { absence, code: slot.code.take() }));
        former
    }

    fn own_flag(&self, model: ModelId, name: &str) -> Option<FieldRef> {
        let mut fields = (self.models[model].first_field..).zip(&self.descriptions[model].fields);
        let found = fields.find(|(_, info)| {
            info.name == name && info.access == Access::Owns && matches!(info.initial, Value::Bool(_))
        });
        found.map(|(handle, _)| FieldRef(self.fields.bound(handle)))
    }

    pub(crate) fn dispatch_absent(&mut self, model: ModelId, step: Step, argument: ValueRef, wait: Wait) {
        let Some(Parked { absence, .. }) = self.models[model].parked.as_deref_mut() else { return };
        let description = &self.descriptions[model];
        match step {
            Step::Entry(entry) => {
                let info = &description.entries[entry as usize];
                let follows_write = || description.fields.iter().any(|field| field.on_write == Some(entry));
                match info.role {
                    Role::Routine => {
                        let cause = format!("its routine {} was called while it is absent", info.name);
                        self.blame(model, Fault::new(cause));
                    }
                    _ if !absence.is_started || absence.missed.contains(&entry) => {}
                    Role::Timer => absence.missed.push(entry),
                    Role::Interrupt if follows_write() => absence.missed.push(entry),
                    _ => {}
                }
            }
            Step::Start | Step::Finish if !absence.is_started => {}
            _ => {
                let absence = self.set_absence(model, None);
                self.dispatch(model, step, argument, wait);
                self.set_absence(model, absence);
            }
        }
    }
}
