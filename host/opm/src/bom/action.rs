//! One process as a row of the pattern of interplay.

use indexmap::IndexSet;

use super::mapper::{Mapper, dependencies_first, is_control};
use super::parties::{Parties, donor, enabler};
use super::{Action, Name, Source};
use crate::model::{LinkKind, Nature, ThingId};

impl Mapper<'_> {
    /// Each process's action, by thing, without its sequence, variations and exceptions.
    pub fn actions(&self) -> Vec<Option<Action>> {
        let (index, things) = (self.index, self.names.len());
        let mut enablers = vec![None; things];
        for thing in dependencies_first(things, |it| donor(index, it).into_iter()) {
            enablers[thing] = enabler(index, thing).or_else(|| enablers[donor(index, thing)?]);
        }
        let mut actions = vec![None; things];
        for process in self.things(Nature::Process) {
            actions[process] = Some(self.action(process, enablers[process]));
        }
        actions
    }

    fn action(&self, process: ThingId, enabler: Option<ThingId>) -> Action {
        let (index, name) = (self.index, self.names[process].clone());
        let parties = Parties::of(index, process, enabler, |thing| self.owners[thing]);
        let names = |things: &IndexSet<ThingId>| things.iter().map(|&it| self.names[it].clone()).collect();
        let mut receivers: Vec<Name> = names(&parties.receivers);
        let mut sources = vec![Source::Thing(process)];
        let (mut events, mut conditions) = (IndexSet::new(), IndexSet::new());
        events.extend(index.is_leaf(process).then(|| name.clone()));
        for (place, link) in index.links_of(process).filter(|(_, link)| link.kind != LinkKind::TimeOut) {
            sources.push(Source::Link(place));
            if link.kind == LinkKind::Invocation {
                events.insert(self.outputs[&link.other.thing].0.clone());
            } else if is_control(link.kind) && link.other.state.is_some() {
                events.insert(self.state_events[&link.other].0.clone());
            } else if is_control(link.kind) {
                conditions.insert(format!("{} exists", self.names[link.other.thing]).into());
            }
        }
        if let Some((output, invocations)) = self.outputs.get(&process) {
            receivers.push(output.clone());
            sources.extend(invocations);
        }
        Action {
            name,
            process,
            senders: names(&parties.senders),
            receivers,
            events: events.into_iter().collect(),
            conditions: conditions.into_iter().collect(),
            is_pattern: !index.is_leaf(process),
            sources,
            ..Action::default()
        }
    }
}
