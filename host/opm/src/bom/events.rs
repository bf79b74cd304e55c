//! Event types: leaf processes, the states that trigger them, and what invocations pass on.

use indexmap::IndexSet;

use super::mapper::Mapper;
use super::{EventType, Name, Source};
use crate::model::{End, LinkKind, Nature, ThingId};

impl Mapper<'_> {
    pub fn event_types(&self) -> Vec<EventType> {
        let leaves = self.things(Nature::Process).filter(|&it| self.index.is_leaf(it));
        let states = self.state_events.iter().map(|(&end, (name, links))| EventType {
            name: name.clone(),
            source_characteristics: self.characteristics([(end.thing, Source::State(end))].into_iter()),
            trigger_conditions: vec![self.holds(end)],
            sources: [&[Source::State(end)], &links[..]].concat(),
            ..EventType::default()
        });
        let outputs = self.outputs.iter().map(|(&process, (name, links))| EventType {
            name: name.clone(),
            trigger_conditions: vec![format!("{} ends", self.names[process]).into()],
            sources: links.clone(),
            ..EventType::default()
        });
        leaves.map(|process| self.event_type(process)).chain(states).chain(outputs).collect()
    }

    fn event_type(&self, process: ThingId) -> EventType {
        use LinkKind::*;
        let links = self.index.links_of(process);
        let objects = |kinds: &[LinkKind]| {
            let links = links.clone().filter(|(_, link)| kinds.contains(&link.kind));
            self.characteristics(links.map(|(place, link)| (link.other.thing, Source::Link(place))))
        };
        let (mut triggers, mut sources) = (IndexSet::new(), vec![Source::Thing(process)]);
        for (place, link) in links.clone() {
            triggers.insert(match link.kind {
                InstrumentEvent | ConsumptionEvent => self.holds(link.other),
                TimeOut => self.overrun(link),
                _ => continue,
            });
            sources.push(Source::Link(place));
        }
        EventType {
            name: self.names[process].clone(),
            semantics: self.model.things[process].description.clone(),
            source_characteristics: objects(&[Agent, Instrument, InstrumentEvent]),
            target_characteristics: objects(&[Result]),
            content_characteristics: objects(&[Effect]),
            trigger_conditions: triggers.into_iter().collect(),
            sources,
        }
    }

    fn holds(&self, end: End) -> Name {
        let object = &self.names[end.thing];
        self.model
            .state(end)
            .map_or_else(|| format!("{object} exists"), |it| format!("{object} is {}", it.name))
            .into()
    }
}

impl EventType {
    /// Its source, target and content characteristics, each list after its role.
    pub fn roles(&self) -> [(&'static str, &[super::Characteristic]); 3] {
        [
            ("source", &self.source_characteristics),
            ("target", &self.target_characteristics),
            ("content", &self.content_characteristics),
        ]
    }
}
