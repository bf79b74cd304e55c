//! A model compiled to tables. Objects and processes keep their places in the model's list of things.

use crate::model::{Bounds, ThingId};

/// What an object is at: [`ABSENT`], [`PRESENT`], or [`FIRST_STATE`] plus the place of a state.
pub type Value = u32;
pub const ABSENT: Value = 0;
/// It exists in no state: it has none, or a process is changing it.
pub const PRESENT: Value = 1;
pub const FIRST_STATE: Value = 2;

pub struct Program {
    pub names: Vec<String>,
    /// Both by thing; the one that does not apply is empty.
    pub objects: Vec<Object>,
    pub processes: Vec<Process>,
    pub object_ids: Vec<ThingId>,
    pub process_ids: Vec<ThingId>,
    /// How many exclusive fans offer one object to several processes.
    pub contests: usize,
}

#[derive(Default)]
pub struct Object {
    /// What its field shows, by value.
    pub labels: Vec<String>,
    pub initial: Value,
    /// By value: whom entering it concerns. Those at [`PRESENT`] are concerned by every state too.
    pub watchers: Vec<Vec<Watcher>>,
    /// The processes that start anew only after they could not, and that leaving a state may tell so.
    pub latches: Vec<ThingId>,
    /// By value, the shortest first.
    pub limits: Vec<Vec<Limit>>,
    pub contests: Vec<usize>,
}

#[derive(Clone, Copy)]
pub struct Watcher {
    pub process: ThingId,
    pub is_event: bool,
}

/// A time-out.
#[derive(Clone)]
pub struct Limit {
    pub nanos: u64,
    pub handlers: Vec<ThingId>,
}

#[derive(Default)]
pub struct Process {
    /// The links that lie on no path.
    pub common: Way,
    pub paths: Vec<Way>,
    pub levels: Vec<Vec<ThingId>>,
    /// The subprocesses that take no turn.
    pub on_call: Vec<ThingId>,
    pub duration: Bounds,
    pub limit: Option<Limit>,
    pub starts_itself: bool,
    pub consumes: bool,
}

#[derive(Default)]
pub struct Way {
    pub needs: Vec<Group<Need>>,
    pub outcomes: Vec<Group<Outcome>>,
}

/// Links of which one, or at least one, applies.
pub struct Group<T> {
    pub options: Vec<T>,
    pub is_exclusive: bool,
}

#[derive(Clone, Copy)]
pub struct Need {
    pub object: ThingId,
    /// [`PRESENT`] for any.
    pub value: Value,
    /// What starting leaves of the object, if it is consumed.
    pub leaves: Option<Value>,
    /// Whether it is consumed only at the end, because a subprocess needs it.
    pub is_deferred: bool,
    pub is_condition: bool,
    pub contest: Option<usize>,
}

#[derive(Clone, Copy)]
pub enum Outcome {
    Yield(ThingId, Value),
    /// Puts the object in another of its states.
    Affect(ThingId),
    Invoke(ThingId),
}

impl Need {
    pub fn is_met_by(&self, value: Value) -> bool {
        value == self.value || self.value == PRESENT && value != ABSENT
    }
}

impl Object {
    pub fn has_states(&self) -> bool {
        self.labels.len() > FIRST_STATE as usize
    }

    pub fn states(&self) -> std::ops::Range<Value> {
        FIRST_STATE..self.labels.len() as Value
    }

    /// Whom it concerns that the object enters `value`.
    pub fn watchers_of(&self, value: Value) -> [&[Watcher]; 2] {
        let of_any = if value >= FIRST_STATE { &self.watchers[PRESENT as usize][..] } else { &[] };
        [&self.watchers[value as usize], of_any]
    }
}

impl Process {
    pub fn ways(&self) -> impl Iterator<Item = &Way> {
        [&self.common].into_iter().chain(&self.paths)
    }
}

impl Program {
    /// Whether there is such an object, with such a value.
    pub fn has(&self, object: ThingId, value: Value) -> bool {
        self.objects.get(object).is_some_and(|known| (value as usize) < known.labels.len())
    }

    /// `Shuttle is docked`, or `Ore exists`.
    pub fn phrase(&self, object: ThingId, value: Value) -> String {
        let (name, known) = (&self.names[object], &self.objects[object]);
        match value {
            ABSENT => format!("{name} is gone"),
            PRESENT => format!("{name} exists"),
            _ => format!("{name} is {}", known.labels[value as usize]),
        }
    }
}
