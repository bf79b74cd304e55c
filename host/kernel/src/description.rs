//! A model as the model shop lists it: plain data, the same wherever the model runs.

use crate::{Time, Type, Value};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Description {
    pub name: String,
    pub kind: String,
    /// The fields that the model owns or uses, in the order of its handles.
    pub fields: Vec<FieldInfo>,
    /// The entry points that it has or uses, in the order of its handles.
    pub entries: Vec<EntryInfo>,
    pub ports: Vec<Port>,
    /// Whether it may end the run.
    pub stops: bool,
    /// Whether it has a clock of its own, which may be ahead of the bench's.
    pub works_ahead: bool,
    /// Whether it acts on real equipment, which a hold cannot stop and a stimulus could harm.
    pub reaches_hardware: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FieldInfo {
    /// The name within the model, or the whole path of another model's field.
    pub name: String,
    pub access: Access,
    pub unit: String,
    /// Also gives the type.
    pub initial: Value,
    /// The model's interrupt service that runs after someone else writes this field.
    pub on_write: Option<u32>,
    /// The only texts that it takes, if it is an enumeration.
    pub states: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Owns,
    Reads,
    Writes,
    /// Owns a queue of words that it appends to.
    Appends,
    /// Empties another model's queue.
    Takes,
}

impl Access {
    pub fn is_own(self) -> bool {
        matches!(self, Self::Owns | Self::Appends)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct EntryInfo {
    /// The name within the model, the whole path of another model's entry point, or an event's name.
    pub name: String,
    pub role: Role,
    pub argument: Type,
    pub result: Type,
    /// Its handler leaves the model's outboxes alone.
    pub never_appends: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Routine,
    Interrupt,
    /// Runs at `phase`, and then every `period` unless that is zero.
    Scheduled {
        phase: Time,
        period: Time,
    },
    /// Runs when the model has armed it.
    Timer,
    /// Runs when the named event is emitted.
    Subscribes,
    Calls,
    Raises,
    Emits,
}

/// Where a model plugs into something that the bench provides, such as a bus.
#[derive(Clone, Debug, PartialEq)]
pub struct Port {
    /// The bench file's section for such things: `buses`.
    pub section: String,
    /// Which one; without a name, the bench's only one.
    pub target: Option<String>,
    /// JSON that the two sides agree on. The kernel does not read it.
    pub settings: String,
}

impl Description {
    /// Whether the run can go on while a node works on this model's handler: true if the handler
    /// can only change the model's own fields and outboxes, log and save files. A model that arms
    /// timers, calls, raises, emits, writes other models' fields or stops the run is waited for.
    pub fn pipelined(&self) -> bool {
        let acts =
            |entry: &EntryInfo| matches!(entry.role, Role::Timer | Role::Calls | Role::Raises | Role::Emits);
        !self.stops
            && !self.works_ahead
            && !self.entries.iter().any(acts)
            && self.fields.iter().all(|f| f.access != Access::Writes)
    }

    /// How many routines, interrupt services and fields the model publishes.
    pub fn counts(&self) -> [usize; 3] {
        let entries = |role| self.entries.iter().filter(|entry| entry.role == role).count();
        [entries(Role::Routine), entries(Role::Interrupt), self.own_fields().count()]
    }

    /// The fields that the model publishes.
    pub fn own_fields(&self) -> impl Iterator<Item = &FieldInfo> {
        self.fields.iter().filter(|field| field.access == Access::Owns)
    }

    /// The path of one of the model's own fields or entry points.
    pub fn path(&self, name: &str) -> String {
        format!("{}.{name}", self.name)
    }
}
