//! Patterns of interplay: the actions in their diagrams, with variations and exceptions.

use foldhash::HashMap;

use super::mapper::{Mapper, dependencies_first};
use super::{Action, Name, Pattern, Source};
use crate::model::{Link, LinkKind, Nature, ThingId};

/// A process that has several rows is given whole in the first. The others hold this many names a column.
const MAX_REPEATED: usize = 16;

/// Hands out each process's row.
struct Rows {
    actions: Vec<Option<Action>>,
}

impl Rows {
    fn take(&mut self, process: ThingId) -> Action {
        let action = self.actions[process].as_mut().expect("only processes have rows");
        let repeated =
            Action { name: action.name.clone(), process, is_pattern: action.is_pattern, ..columns(action) };
        std::mem::replace(action, repeated)
    }
}

fn columns(action: &Action) -> Action {
    fn first<T: Clone>(items: &[T]) -> Vec<T> {
        items[..items.len().min(MAX_REPEATED)].to_vec()
    }
    Action {
        senders: first(&action.senders),
        receivers: first(&action.receivers),
        events: first(&action.events),
        conditions: first(&action.conditions),
        sources: first(&action.sources),
        ..Action::default()
    }
}

impl Mapper<'_> {
    pub fn patterns(&self) -> Vec<Pattern> {
        let (hosts, time_outs) = (self.hosts(), self.time_outs());
        // A handler stays in the sequence if anything hangs on it, so that no row is lost.
        let mut is_handler = vec![false; hosts.len()];
        time_outs.iter().for_each(|&(place, _)| is_handler[self.model.links[place].process] = true);
        time_outs.iter().for_each(|&(_, timed)| is_handler[hosts[timed]] = false);
        for process in self.things(Nature::Process) {
            self.index.generals(process).for_each(|(_, general)| is_handler[hosts[general]] = false);
        }
        let is_outermost = |&it: &ThingId| {
            self.model.things[it].nature == Nature::Process
                && self.index.parent(it).is_none()
                && hosts[it] == it
                && !is_handler[it]
        };
        let outermost: Vec<_> =
            self.causes_first().into_iter().filter(is_outermost).map(|it| vec![it]).collect();
        let zooms =
            self.model.zooms.iter().map(|zoom| (&self.names[zoom.thing], &zoom.levels, Some(zoom.thing)));

        let mut rows = Rows { actions: self.actions() };
        let (mut patterns, mut homes) = (Vec::new(), vec![None; hosts.len()]);
        for (name, levels, thing) in [(&self.system, &outermost, None)].into_iter().chain(zooms) {
            let mut actions = Vec::with_capacity(levels.iter().map(Vec::len).sum());
            for (level, processes) in levels.iter().enumerate() {
                for &process in processes {
                    homes[process].get_or_insert((patterns.len(), actions.len()));
                    actions.push(Action { sequence: level + 1, ..rows.take(process) });
                }
            }
            let sources = match thing {
                Some(thing) => vec![Source::Thing(thing)],
                None => actions.iter().map(|action| Source::Thing(action.process)).collect(),
            };
            if !actions.is_empty() {
                patterns.push(Pattern { name: name.clone(), actions, sources });
            }
        }

        for special in self.things(Nature::Process) {
            for (place, general) in self.index.generals(special) {
                let Some((pattern, action)) = homes[hosts[general]] else { continue };
                let action = &mut patterns[pattern].actions[action];
                if let Some(known) = action.variations.last_mut().filter(|it| it.process == special) {
                    known.sources.push(Source::Relation(place));
                    continue;
                }
                let mut variation = Action { sequence: action.sequence, ..rows.take(special) };
                let inherited = columns(action);
                if variation.senders.is_empty() {
                    variation.senders = inherited.senders;
                }
                if variation.receivers.is_empty() {
                    variation.receivers = inherited.receivers;
                }
                variation.sources.push(Source::Relation(place));
                action.variations.push(variation);
            }
        }
        for (place, timed) in time_outs {
            let Some((pattern, action)) = homes[hosts[timed]] else { continue };
            let (action, link) = (&mut patterns[pattern].actions[action], &self.model.links[place]);
            let mut exception = Action { sequence: action.sequence, ..rows.take(link.process) };
            exception.conditions.insert(0, self.overrun(link));
            exception.sources.push(Source::Link(place));
            action.exceptions.push(exception);
        }
        patterns
    }

    /// What a time-out link waits for, in words.
    pub fn overrun(&self, link: &Link) -> Name {
        let thing = &self.model.things[link.other.thing];
        let (subject, most) = match self.model.state(link.other) {
            Some(state) => (format!("{} stays {}", thing.name, state.name), state.duration.most),
            None => (format!("{} lasts", thing.name), thing.duration.most),
        };
        link.limit
            .or(most)
            .map_or_else(|| format!("{subject} too long"), |most| format!("{subject} more than {most}"))
            .into()
    }

    /// The action that each process is listed with: its own, unless it is only a variation.
    fn hosts(&self) -> Vec<ThingId> {
        let mut hosts: Vec<_> = (0..self.names.len()).collect();
        for &thing in self.generals_first.iter().filter(|&&it| self.index.parent(it).is_none()) {
            if let Some((_, general)) = self.index.generals(thing).next() {
                hosts[thing] = hosts[general];
            }
        }
        hosts
    }

    /// Each time-out link with the process that overruns. For a state, that is the first one that
    /// should have left it, or else the first that leads into it.
    fn time_outs(&self) -> Vec<(usize, ThingId)> {
        let links = &self.model.links;
        let mut overdue = HashMap::default();
        for kinds in [&[LinkKind::Consumption, LinkKind::ConsumptionEvent][..], &[LinkKind::Result]] {
            for link in links.iter().filter(|link| link.other.state.is_some() && kinds.contains(&link.kind)) {
                let candidates: &mut Vec<ThingId> = overdue.entry(link.other).or_default();
                // The handler itself may be one of them.
                if candidates.len() < 2 && !candidates.contains(&link.process) {
                    candidates.push(link.process);
                }
            }
        }
        let timed = |link: &Link| match self.model.things[link.other.thing].nature {
            Nature::Process => Some(link.other.thing),
            Nature::Object => overdue.get(&link.other)?.iter().copied().find(|&it| it != link.process),
        };
        let time_outs = links.iter().enumerate().filter(|(_, link)| link.kind == LinkKind::TimeOut);
        time_outs.filter_map(|(place, link)| Some((place, timed(link)?))).collect()
    }

    /// Every thing, with each process after those that invoke it or yield what it needs.
    fn causes_first(&self) -> Vec<ThingId> {
        // A state is a node of its own, numbered after the things.
        let (things, links) = (&self.model.things, &self.model.links);
        let (mut nodes, mut first_states) = (things.len(), Vec::new());
        for thing in things {
            first_states.push(nodes);
            nodes += thing.states.len();
        }
        let mut causes = vec![Vec::new(); nodes];
        for link in links {
            let other =
                link.other.state.map_or(link.other.thing, |state| first_states[link.other.thing] + state);
            let is_initial = self.model.state(link.other).is_some_and(|state| state.is_initial);
            match link.kind {
                LinkKind::Result if is_initial => {}
                LinkKind::Result => causes[other].push(link.process),
                _ => causes[link.process].push(other),
            }
        }
        let mut order = dependencies_first(nodes, |node| causes[node].iter().copied());
        order.retain(|&node| node < things.len());
        order
    }
}
