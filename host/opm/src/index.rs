//! A model's links, relations and zooms by the things that they touch.

use crate::model::{Link, LinkKind, Model, Nature, Relation, RelationKind, StateId, ThingId, Zoom};

pub struct Index<'m> {
    pub model: &'m Model,
    /// Places in the model's lists, by thing.
    by_process: Vec<Vec<usize>>,
    by_other: Vec<Vec<usize>>,
    by_source: Vec<Vec<usize>>,
    by_destination: Vec<Vec<usize>>,
    zooms: Vec<Option<&'m Zoom>>,
    parents: Vec<Option<ThingId>>,
}

/// A process takes an object from one state to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Change {
    pub object: ThingId,
    pub from: StateId,
    pub to: StateId,
    /// The places of its two links in the model.
    pub links: [usize; 2],
}

impl<'m> Index<'m> {
    pub fn new(model: &'m Model) -> Self {
        fn group<T>(things: usize, items: &[T], key: impl Fn(&T) -> ThingId) -> Vec<Vec<usize>> {
            let mut groups = vec![Vec::new(); things];
            items.iter().enumerate().for_each(|(place, item)| groups[key(item)].push(place));
            groups
        }
        let things = model.things.len();
        let (mut zooms, mut parents) = (vec![None; things], vec![None; things]);
        for zoom in &model.zooms {
            zooms[zoom.thing] = Some(zoom);
            for &inner in zoom.levels.iter().flatten().chain(&zoom.objects) {
                parents[inner].get_or_insert(zoom.thing);
            }
        }
        Self {
            model,
            by_process: group(things, &model.links, |link| link.process),
            by_other: group(things, &model.links, |link| link.other.thing),
            by_source: group(things, &model.relations, |relation| relation.source),
            by_destination: group(things, &model.relations, |relation| relation.destination),
            zooms,
            parents,
        }
    }

    /// The links whose `process` this is, with their places.
    pub fn links_of(&self, process: ThingId) -> impl Iterator<Item = (usize, &'m Link)> + Clone {
        self.by_process[process].iter().map(|&place| (place, &self.model.links[place]))
    }

    /// The links whose other end is this thing, or one of its states.
    pub fn links_at(&self, thing: ThingId) -> impl Iterator<Item = (usize, &'m Link)> + Clone {
        self.by_other[thing].iter().map(|&place| (place, &self.model.links[place]))
    }

    pub fn relations_from(&self, thing: ThingId) -> impl Iterator<Item = (usize, &'m Relation)> + Clone {
        self.by_source[thing].iter().map(|&place| (place, &self.model.relations[place]))
    }

    pub fn relations_to(&self, thing: ThingId) -> impl Iterator<Item = (usize, &'m Relation)> + Clone {
        self.by_destination[thing].iter().map(|&place| (place, &self.model.relations[place]))
    }

    pub fn zoom(&self, thing: ThingId) -> Option<&'m Zoom> {
        self.zooms[thing]
    }

    /// The first thing that zooms into this one.
    pub fn parent(&self, thing: ThingId) -> Option<ThingId> {
        self.parents[thing]
    }

    /// Whether it is a process without subprocesses.
    pub fn is_leaf(&self, thing: ThingId) -> bool {
        self.model.things[thing].nature == Nature::Process
            && self.zoom(thing).is_none_or(|zoom| zoom.levels.is_empty())
    }

    /// The first object that has this thing as an attribute or operation.
    pub fn exhibitor(&self, thing: ThingId) -> Option<ThingId> {
        let exhibitions = self.relations_to(thing).filter(|(_, it)| it.kind == RelationKind::Exhibition);
        exhibitions.map(|(_, it)| it.source).find(|&it| self.model.things[it].nature == Nature::Object)
    }

    /// Each consumed state with each resulting state of the same object, unless both links lie on
    /// paths and share none.
    pub fn changes(&self, process: ThingId) -> Vec<Change> {
        let states = |kinds: &'static [LinkKind]| {
            let links = self.links_of(process).filter(|(_, link)| kinds.contains(&link.kind));
            links.filter_map(|(place, link)| Some((link.other.thing, place, link.other.state?, &link.paths)))
        };
        let mut outputs: Vec<_> = states(&[LinkKind::Result]).collect();
        outputs.sort_unstable();
        let mut changes = Vec::new();
        for (object, input, from, paths) in states(&[LinkKind::Consumption, LinkKind::ConsumptionEvent]) {
            let first = outputs.partition_point(|output| output.0 < object);
            for &(_, output, to, others) in outputs[first..].iter().take_while(|output| output.0 == object) {
                if paths.is_empty() || others.is_empty() || paths.iter().any(|path| others.contains(path)) {
                    changes.push(Change { object, from, to, links: [input, output] });
                }
            }
        }
        changes
    }
}
