//! State machines: an object's states, and the processes that lead from one to the next.

use foldhash::{HashMap, HashSet};

use super::mapper::Mapper;
use super::{Exit, MachineState, Source, StateMachine, Unmapped};
use crate::model::{End, LinkKind, Nature, StateId, ThingId};

/// A result that names no earlier state is an exit from all the others, if there are no more than this.
const MAX_IMPLIED_EXITS: usize = 32;

impl Mapper<'_> {
    pub fn state_machines(&self, unmapped: &mut Vec<Unmapped>) -> Vec<StateMachine> {
        let (mut machines, mut places) = (Vec::new(), vec![None; self.names.len()]);
        for object in self.things(Nature::Object).filter(|&it| !self.model.things[it].states.is_empty()) {
            places[object] = Some(machines.len());
            machines.push(self.machine(object));
        }
        for process in self.things(Nature::Process) {
            for (object, from, exit) in self.exits(process, unmapped) {
                machines[places[object].expect("it has states")].states[from].exits.push(exit);
            }
        }
        for &heir in &self.generals_first {
            let inherited =
                self.index.generals(heir).find_map(|(relation, it)| Some((relation, places[it]?)));
            if let (None, Some((relation, place))) = (places[heir], inherited) {
                places[heir] = Some(place);
                machines[place].entities.push(self.names[heir].clone());
                machines[place].sources.push(Source::Relation(relation));
            }
        }
        machines
    }

    fn machine(&self, object: ThingId) -> StateMachine {
        let states = self.model.things[object].states.iter().enumerate().map(|(place, state)| MachineState {
            name: state.name.as_str().into(),
            exits: Vec::with_capacity(1),
            sources: vec![Source::State(End { thing: object, state: Some(place) })],
        });
        let name = self.names[object].clone();
        StateMachine {
            entities: vec![name.clone()],
            name,
            object,
            states: states.collect(),
            sources: vec![Source::Thing(object)],
        }
    }

    /// Each exit that a process is the action of, after its object and the state that it leaves.
    fn exits(&self, process: ThingId, unmapped: &mut Vec<Unmapped>) -> Vec<(ThingId, StateId, Exit)> {
        let (mut exits, mut known) = (Vec::new(), HashSet::default());
        let mut add = |object: ThingId, from: StateId, to: StateId, links: &[usize]| {
            if known.insert((object, from, to)) {
                let next = self.model.things[object].states[to].name.as_str().into();
                let sources = links.iter().map(|&link| Source::Link(link)).collect();
                exits.push((object, from, Exit { action: self.names[process].clone(), next, sources }));
            }
        };
        let mut paired = HashSet::default();
        for change in self.index.changes(process) {
            paired.insert(change.links[1]);
            add(change.object, change.from, change.to, &change.links);
        }
        let at_states =
            self.index.links_of(process).filter_map(|(place, link)| Some((place, link, link.other.state?)));
        let mut required: HashMap<ThingId, Vec<_>> = HashMap::default();
        for (place, link, state) in at_states.clone() {
            if matches!(
                link.kind,
                LinkKind::Agent | LinkKind::Instrument | LinkKind::InstrumentEvent | LinkKind::Condition
            ) {
                required.entry(link.other.thing).or_default().push((state, place));
            }
        }
        for (place, link, to) in
            at_states.filter(|(place, link, _)| link.kind == LinkKind::Result && !paired.contains(place))
        {
            let (object, states) = (link.other.thing, self.model.things[link.other.thing].states.len());
            if let Some(required) = required.get(&object) {
                required.iter().for_each(|&(from, input)| add(object, from, to, &[input, place]));
            } else if states - 1 <= MAX_IMPLIED_EXITS {
                (0..states).filter(|&from| from != to).for_each(|from| add(object, from, to, &[place]));
            } else {
                let reason =
                    "it is in no state machine: it names no earlier state, and there are too many to list";
                unmapped.push(Unmapped { source: Source::Link(place), reason });
            }
        }
        exits
    }
}
