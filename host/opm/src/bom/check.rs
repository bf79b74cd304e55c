//! The cross-references of a BOM, which no schema is at hand to check.

use foldhash::HashSet;

use super::{Bom, Name};

/// The names in one table.
struct Table<'b> {
    kind: &'static str,
    names: HashSet<&'b str>,
}

impl<'b> Table<'b> {
    fn new(kind: &'static str, names: impl Iterator<Item = &'b Name>) -> Result<Self, String> {
        let mut table = Self { kind, names: HashSet::default() };
        for name in names {
            if !table.names.insert(name) {
                return Err(format!("the {kind} `{name}` is there twice"));
            }
        }
        Ok(table)
    }

    fn has<'n>(&self, row: &str, names: impl IntoIterator<Item = &'n Name>) -> Result<(), String> {
        let missing = names.into_iter().find(|name| !self.names.contains(&***name));
        missing.map_or(Ok(()), |name| Err(format!("`{row}` names `{name}`, which is no {}", self.kind)))
    }
}

impl Bom {
    /// Describes the first name that refers to nothing, or that two rows share.
    pub fn check(&self) -> Result<(), String> {
        let entities = Table::new("entity type", self.entity_types.iter().map(|it| &it.name))?;
        let events = Table::new("event type", self.event_types.iter().map(|it| &it.name))?;
        let patterns = Table::new("pattern of interplay", self.patterns.iter().map(|it| &it.name))?;
        let actions = Table { kind: "pattern action", names: self.actions().map(|it| &*it.name).collect() };
        for action in self.actions() {
            entities.has(&action.name, action.senders.iter().chain(&action.receivers))?;
            events.has(&action.name, &action.events)?;
            patterns.has(&action.name, action.is_pattern.then_some(&action.name))?;
        }
        for machine in &self.state_machines {
            let states = Table::new("state of that machine", machine.states.iter().map(|it| &it.name))?;
            let exits = machine.states.iter().flat_map(|state| &state.exits);
            entities.has(&machine.name, &machine.entities)?;
            actions.has(&machine.name, exits.clone().map(|exit| &exit.action))?;
            states.has(&machine.name, exits.map(|exit| &exit.next))?;
        }
        entities.has("the model mapping", self.entity_mappings.iter().map(|it| &it.name))?;
        events.has("the model mapping", self.event_mappings.iter().map(|it| &it.name))?;
        self.object_model.check(&self.entity_mappings, &self.event_mappings)
    }
}
