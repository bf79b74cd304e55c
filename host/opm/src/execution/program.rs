//! A model compiled to tables. Objects and processes keep their places in the model's list of things.
//!
//! A large model's time goes to cache misses. So what every firing reads lies close together, and a list
//! that is mostly empty takes one word.

use std::ops::Range;
use std::rc::Rc;

use smallvec::SmallVec;
use thin_vec::ThinVec;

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
    pub tables: Tables,
}

/// The lists of all objects and ways, one after another.
#[derive(Default)]
pub struct Tables {
    pub values: Vec<AtValue>,
    pub needs: Vec<Group<Need>>,
    pub outcomes: Vec<Group<Outcome>>,
}

/// A list's places in its table.
#[derive(Clone, Copy, Default)]
pub struct List {
    start: u32,
    len: u32,
}

impl List {
    pub fn add<T>(table: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = table.len();
        table.extend(items);
        Self { start: start as u32, len: (table.len() - start) as u32 }
    }

    pub fn places(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

#[derive(Default)]
pub struct Object {
    pub values: List,
    pub initial: Value,
    /// The processes that start anew only after they could not, and that leaving a state may tell so.
    pub latches: ThinVec<ThingId>,
    pub contests: ThinVec<usize>,
}

/// What goes with one of an object's values.
pub struct AtValue {
    /// What its field shows. Equal labels are shared.
    pub label: Rc<str>,
    /// Whom entering it concerns. Those at [`PRESENT`] are concerned by every state too.
    pub watchers: SmallVec<[Watcher; 1]>,
    /// The shortest first.
    pub limits: ThinVec<Limit>,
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
    pub paths: ThinVec<Way>,
    pub levels: ThinVec<Vec<ThingId>>,
    /// The subprocesses that take no turn.
    pub on_call: ThinVec<ThingId>,
    pub duration: Bounds,
    pub limit: Option<Box<Limit>>,
    pub starts_itself: bool,
    pub consumes: bool,
}

#[derive(Default)]
pub struct Way {
    pub needs: List,
    pub outcomes: List,
}

/// Links of which one, or at least one, applies.
pub struct Group<T> {
    pub options: SmallVec<[T; 1]>,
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
        self.values.len > FIRST_STATE
    }

    pub fn states(&self) -> Range<Value> {
        FIRST_STATE..self.values.len
    }
}

impl Process {
    pub fn ways(&self) -> impl Iterator<Item = &Way> {
        [&self.common].into_iter().chain(&self.paths)
    }
}

impl Program {
    pub fn values(&self, object: ThingId) -> &[AtValue] {
        &self.tables.values[self.objects[object].values.places()]
    }

    pub fn at(&self, object: ThingId, value: Value) -> &AtValue {
        &self.values(object)[value as usize]
    }

    pub fn labels(&self, object: ThingId) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        self.values(object).iter().map(|it| &*it.label)
    }

    /// Whom it concerns that the object enters `value`.
    pub fn watchers_of(&self, object: ThingId, value: Value) -> [&[Watcher]; 2] {
        let of_any = if value >= FIRST_STATE { &self.at(object, PRESENT).watchers[..] } else { &[] };
        [&self.at(object, value).watchers, of_any]
    }

    pub fn needs(&self, way: &Way) -> &[Group<Need>] {
        &self.tables.needs[way.needs.places()]
    }

    pub fn outcomes(&self, way: &Way) -> &[Group<Outcome>] {
        &self.tables.outcomes[way.outcomes.places()]
    }

    /// Whether there is such an object, with such a value.
    pub fn has(&self, object: ThingId, value: Value) -> bool {
        self.objects.get(object).is_some_and(|known| value < known.values.len)
    }

    /// `Shuttle is docked`, or `Ore exists`.
    pub fn phrase(&self, object: ThingId, value: Value) -> String {
        let name = &self.names[object];
        match value {
            ABSENT => format!("{name} is gone"),
            PRESENT => format!("{name} exists"),
            _ => format!("{name} is {}", self.at(object, value).label),
        }
    }
}
