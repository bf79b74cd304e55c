//! An OPM model, whichever file it came from.

use flatsat_kernel::Time;

/// A place in [`Model::things`].
pub type ThingId = usize;
/// A place in an object's [`Thing::states`].
pub type StateId = usize;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Model {
    pub name: String,
    pub author: String,
    /// When it was last changed, as YYYY-MM-DD, if its file says.
    pub date: Option<jiff::civil::Date>,
    pub things: Vec<Thing>,
    pub relations: Vec<Relation>,
    pub links: Vec<Link>,
    pub fans: Vec<Fan>,
    pub zooms: Vec<Zoom>,
    /// The names of the files that it was read from.
    pub files: Vec<String>,
    /// Each repair that reading it took, with its place.
    pub warnings: Vec<String>,
}

/// Where an element stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// A place in [`Model::files`].
    pub file: u32,
    pub mark: Mark,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mark {
    #[default]
    Unknown,
    Line(u32),
    /// OPCAT's id of the element.
    Id(u64),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Nature {
    #[default]
    Object,
    Process,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Thing {
    /// Unique in the model, whatever the letter case, with single spaces between its words.
    pub name: String,
    pub nature: Nature,
    pub is_physical: bool,
    pub is_environmental: bool,
    pub description: String,
    /// An object's type of value, as OPCAT names it, and its first value.
    pub value_type: Option<String>,
    pub initial_value: Option<String>,
    pub states: Vec<State>,
    /// How long a process takes.
    pub duration: Bounds,
    pub origin: Origin,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub name: String,
    pub is_initial: bool,
    pub is_final: bool,
    pub is_default: bool,
    pub duration: Bounds,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bounds {
    pub least: Time,
    pub most: Option<Time>,
}

/// An object, one of its states, or a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct End {
    pub thing: ThingId,
    pub state: Option<StateId>,
}

/// A structural relation. None is there twice, and none of the first three kinds forms a cycle.
#[derive(Clone, Debug, PartialEq)]
pub struct Relation {
    pub kind: RelationKind,
    /// The general thing, the class, the whole or the exhibitor.
    pub source: ThingId,
    pub destination: ThingId,
    /// How many of the destination there are.
    pub cardinality: Cardinality,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RelationKind {
    Generalization,
    Instantiation,
    Aggregation,
    Exhibition,
    /// A tag may be empty. A two-way relation has a backward one.
    Tagged {
        forward: String,
        backward: Option<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cardinality {
    pub least: u32,
    pub most: Option<u32>,
}

impl Cardinality {
    pub const ONE: Self = Self { least: 1, most: Some(1) };
}

/// A procedural link. None is there twice. A state change is a consumption of one state and a
/// result in another of the same object: see [`Index::changes`](crate::Index::changes).
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub kind: LinkKind,
    /// For an invocation the invoked process, and for a time-out the handling one.
    pub process: ThingId,
    pub other: End,
    /// The labels of the paths that it lies on.
    pub paths: Vec<String>,
    pub reaction: Bounds,
    /// A time-out's own limit. Without one, it is the other end's longest duration.
    pub limit: Option<Time>,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LinkKind {
    Consumption,
    Effect,
    Instrument,
    Condition,
    Agent,
    Result,
    Invocation,
    /// It is an instrument link too, and stands in the place of one.
    InstrumentEvent,
    /// The other end has lasted for more than its longest duration.
    TimeOut,
    /// It is a consumption link too, and stands in the place of one.
    ConsumptionEvent,
}

/// Links of which one, or at least one, applies.
#[derive(Clone, Debug, PartialEq)]
pub struct Fan {
    pub is_exclusive: bool,
    /// Places in [`Model::links`].
    pub links: Vec<usize>,
}

/// What lies within a thing. A thing has one at most, and no thing lies within itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Zoom {
    pub thing: ThingId,
    /// Its processes, in their order. Those of one level run side by side.
    pub levels: Vec<Vec<ThingId>>,
    pub objects: Vec<ThingId>,
    pub origin: Origin,
}

impl Model {
    /// `file:line`, or `file: id N`.
    pub fn place(&self, Origin { file, mark }: Origin) -> String {
        let file = self.files.get(file as usize).unwrap_or(&self.name);
        match mark {
            Mark::Unknown => file.clone(),
            Mark::Line(line) => format!("{file}:{line}"),
            Mark::Id(id) => format!("{file}: id {id}"),
        }
    }

    pub fn state(&self, end: End) -> Option<&State> {
        Some(&self.things[end.thing].states[end.state?])
    }
}
