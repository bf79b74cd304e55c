//! Resolves every path to a handle before the run, and refuses a bench whose parts do not fit.

use std::collections::{HashMap, HashSet};

use crate::fields::{FieldId, Interest};
use crate::kernel::{Binding, Kernel, ModelId, ModelSlot, Target};
use crate::proxy::Proxy;
use crate::{Access, Body, Description, RUN_ENDING, RUN_STARTED, Role, Setup, Type, Unit, Value};
use crate::{check_name, nearest};

/// Every write to the field `from` is copied to the field `to`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Connection {
    pub from: String,
    pub to: String,
}

#[derive(Clone, Debug, Default)]
pub struct Wiring {
    pub connections: Vec<Connection>,
    /// The paths of the fields whose writes go to the observer, each at most once.
    pub recorded: Vec<String>,
}

/// Why a bench cannot be connected.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct Refusal {
    pub culprit: Culprit,
    pub cause: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Culprit {
    /// A model, and the name or path in its description that is wrong.
    Model {
        name: String,
        item: String,
    },
    Connection(usize),
    Recorded(usize),
}

pub(crate) fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let mut known: Vec<_> = known.collect();
    known.sort_unstable();
    let hint = nearest(name, known).map(|near| format!("; the nearest is {near}")).unwrap_or_default();
    format!("there is no {what} {name}{hint}")
}

fn refuse(description: &Description, item: &str, cause: String) -> Refusal {
    Refusal { culprit: Culprit::Model { name: description.name.clone(), item: item.into() }, cause }
}

fn claim(
    taken: &mut HashSet<String>,
    name: &str,
    check: fn(&str) -> Result<(), String>,
) -> Result<(), String> {
    check(name)?;
    taken.insert(name.into()).then_some(()).ok_or_else(|| format!("the name {name:?} is used twice"))
}

/// A kernel under construction, and the names that only construction needs.
struct Connector {
    kernel: Kernel,
    outboxes: HashMap<String, FieldId>,
    entries: HashMap<String, Target>,
    events: HashMap<String, usize>,
    units: Vec<String>,
}

impl Kernel {
    /// Connects the units, whose order gives the first ranks of their events.
    pub fn connect(setup: Setup, units: Vec<Unit>, wiring: &Wiring) -> Result<Self, Refusal> {
        let mut connector = Connector {
            kernel: Self::empty(setup),
            outboxes: HashMap::new(),
            entries: HashMap::new(),
            events: HashMap::from([(RUN_STARTED.into(), 0), (RUN_ENDING.into(), 1)]),
            units: Vec::new(),
        };
        let (descriptions, bodies): (Vec<_>, Vec<_>) =
            units.into_iter().map(|u| (u.description, u.body)).unzip();
        let mut names = HashSet::new();
        for (model, description) in descriptions.iter().enumerate() {
            claim(&mut names, &description.name, check_name)
                .map_err(|cause| refuse(description, "", cause))?;
            connector.publish(model, description)?;
        }
        for (model, body) in bodies.into_iter().enumerate() {
            connector.bind(model, body, &descriptions)?;
        }
        connector.kernel.descriptions = descriptions;
        connector.wire(wiring)?;
        connector.kernel.plan_pipelining();
        connector.kernel.plan_lookahead();
        connector.kernel.fields.seal();
        Ok(connector.kernel)
    }
}

impl Connector {
    fn publish(&mut self, model: ModelId, description: &Description) -> Result<(), Refusal> {
        let mut names = HashSet::new();
        let mut claim = |name: &str| {
            let claimed = claim(&mut names, name, |name| name.split('.').try_for_each(check_name));
            claimed.map(|()| description.path(name)).map_err(|cause| refuse(description, name, cause))
        };
        for info in description.fields.iter().filter(|info| info.access.is_own()) {
            let (path, is_outbox) = (claim(&info.name)?, info.access == Access::Appends);
            let on_write = info.on_write.map(|entry| Target { model: model as u32, entry });
            let service = on_write.map(|target| description.entries.get(target.entry as usize));
            if service
                .is_some_and(|s| !s.is_some_and(|s| s.role == Role::Interrupt && s.argument == Type::Nothing))
            {
                let cause = format!("a write to {path} must raise an interrupt service that takes nothing");
                return Err(refuse(description, &info.name, cause));
            }
            let interest =
                Interest { path: path.clone(), owner: model, is_outbox, on_write, ..Default::default() };
            let field = self.kernel.fields.add(info.initial.clone(), interest);
            self.units.push(info.unit.clone());
            if is_outbox { &mut self.outboxes } else { &mut self.kernel.field_paths }.insert(path, field);
        }
        for (entry, info) in (0..).zip(&description.entries) {
            match info.role {
                Role::Routine | Role::Interrupt => {
                    self.entries.insert(claim(&info.name)?, Target { model: model as u32, entry });
                }
                Role::Emits if !self.events.contains_key(&info.name) => {
                    self.events.insert(info.name.clone(), self.events.len());
                    self.kernel.subscribers.push(Vec::new());
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn field(&self, path: &str) -> Result<FieldId, String> {
        let paths = &self.kernel.field_paths;
        paths.get(path).copied().ok_or_else(|| unknown("field", path, paths.keys().map(String::as_str)))
    }

    fn bind(&mut self, model: ModelId, body: Body, all: &[Description]) -> Result<(), Refusal> {
        let description = &all[model];
        let (code, mut proxy) = match body {
            Body::Local(code) => (Some(code), None),
            Body::Remote { node, index } => {
                (None, Some(Box::new(Proxy::new(node, index, description.fields.len()))))
            }
        };
        let first_field = self.kernel.fields.handles.len() as u32;
        for (handle, info) in (0..).zip(&description.fields) {
            let found = match info.access {
                Access::Owns => self.field(&description.path(&info.name)),
                Access::Appends => Ok(self.outboxes[&description.path(&info.name)]),
                Access::Reads | Access::Writes => self.field(&info.name),
                Access::Takes if proxy.is_some() => {
                    Err("only a model on the server can take an outbox".into())
                }
                Access::Takes => {
                    self.outboxes.get(&info.name).copied().ok_or(format!("there is no outbox {}", info.name))
                }
            };
            let field = found.map_err(|cause| refuse(description, &info.name, cause))?;
            let (held, wanted) = (self.kernel.fields.value(field).kind(), info.initial.kind());
            if held != wanted {
                return Err(refuse(
                    description,
                    &info.name,
                    format!("{} holds {held}, not {wanted}", info.name),
                ));
            }
            self.kernel.fields.handles.push(field as u32);
            if let Some(proxy) = proxy.as_mut().filter(|_| info.access != Access::Appends) {
                self.kernel.fields.interests[field].copies.push((model, handle));
                if !info.access.is_own() {
                    proxy.mark_stale(handle);
                }
            }
        }
        let bind = |entry: usize| {
            let name = &description.entries[entry].name;
            self.bind_entry(model, entry, all).map_err(|cause| refuse(description, name, cause))
        };
        let bindings = (0..description.entries.len()).map(bind).collect::<Result<_, _>>()?;
        let (result, parked) = (Value::Nothing, None);
        self.kernel.models.push(ModelSlot { code, first_field, bindings, proxy, result, parked });
        Ok(())
    }

    fn bind_entry(&mut self, model: ModelId, entry: usize, all: &[Description]) -> Result<Binding, String> {
        let info = &all[model].entries[entry];
        let described = |target: &Target| &all[target.model as usize].entries[target.entry as usize];
        let (role, what) = match info.role {
            Role::Routine | Role::Interrupt | Role::Scheduled { .. } => return Ok(Binding::Own(0)),
            Role::Timer => return Ok(Binding::Timer(None)),
            Role::Emits => return Ok(Binding::Event(self.events[&info.name])),
            Role::Subscribes => {
                let known = || unknown("event", &info.name, self.events.keys().map(String::as_str));
                let event = *self.events.get(&info.name).ok_or_else(known)?;
                self.kernel.subscribers[event].push(Target { model: model as u32, entry: entry as u32 });
                return Ok(Binding::Own(0));
            }
            Role::Calls => (Role::Routine, "routine"),
            Role::Raises => (Role::Interrupt, "interrupt service"),
        };
        let Some(target) = self.entries.get(&info.name).filter(|target| described(target).role == role)
        else {
            let known = self.entries.iter().filter(|(_, target)| described(target).role == role);
            return Err(unknown(what, &info.name, known.map(|(path, _)| path.as_str())));
        };
        match described(target) {
            other if other.argument != info.argument => {
                Err(format!("{} takes {}, not {}", info.name, other.argument, info.argument))
            }
            other if other.result != info.result && info.result != Type::Nothing => {
                Err(format!("{} replies with {}, not {}", info.name, other.result, info.result))
            }
            _ => Ok(Binding::Other(*target)),
        }
    }

    fn wire(&mut self, wiring: &Wiring) -> Result<(), Refusal> {
        let mut sources = HashMap::new();
        for (index, connection) in wiring.connections.iter().enumerate() {
            let refuse = |cause| Refusal { culprit: Culprit::Connection(index), cause };
            self.join(connection, &mut sources).map_err(refuse)?;
        }
        for (column, path) in wiring.recorded.iter().enumerate() {
            let field =
                self.field(path).map_err(|cause| Refusal { culprit: Culprit::Recorded(column), cause })?;
            self.kernel.fields.interests[field].column = Some(column);
        }
        Ok(())
    }

    fn join(
        &mut self,
        Connection { from, to }: &Connection,
        sources: &mut HashMap<FieldId, FieldId>,
    ) -> Result<(), String> {
        let (source, target) = (self.field(from)?, self.field(to)?);
        let fields = &mut self.kernel.fields;
        let (given, held) = (fields.value(source).kind(), fields.value(target).kind());
        if given != held && (given, held) != (Type::Int, Type::Float) {
            return Err(format!("{from} holds {given}, but {to} holds {held}"));
        }
        let (given, held) = (&self.units[source], &self.units[target]);
        if given != held && !given.is_empty() && !held.is_empty() {
            return Err(format!("{from} is in {given}, but {to} is in {held}"));
        }
        if let Some(&other) = sources.get(&target) {
            return Err(format!("{to} is already fed by {}", fields.interests[other].path));
        }
        let is_upstream =
            || std::iter::successors(Some(source), |f| sources.get(f).copied()).any(|f| f == target);
        if source == target || !fields.interests[target].connected_to.is_empty() && is_upstream() {
            return Err(format!("connecting {from} to {to} closes a loop"));
        }
        sources.insert(target, source);
        fields.interests[source].connected_to.push(target);
        Ok(())
    }
}
