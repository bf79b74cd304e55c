//! `[[timeline]]`: writes, calls and events at given times, carried out by a model on the server.

use std::collections::HashMap;

use flatsat_kernel::*;
use serde::Deserialize;

use crate::assemble::published;
use crate::{Period, Plan, SettingError, Span, value_from_toml};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(crate) struct Item {
    at: Option<Span>,
    every: Option<Period>,
    on: Option<String>,
    pub write: Option<String>,
    value: Option<toml::Value>,
    call: Option<String>,
    argument: Option<toml::Value>,
    emit: Option<String>,
    stop: Option<String>,
}

impl Item {
    pub fn mentions(&self, name: &str) -> bool {
        [&self.on, &self.write, &self.call].iter().any(|key| key.as_deref() == Some(name))
    }
}

enum Deed {
    Write(Field<Value>),
    Call(Routine),
    Raise(Interrupt),
    Emit(Event),
    Stop(Stopper),
}

struct Task {
    trigger: Entry,
    at: Option<Time>,
    deed: Deed,
    value: Value,
    /// What to log; nothing for a task that repeats.
    note: Option<String>,
}

struct Timeline {
    /// In the order of their triggers.
    tasks: Vec<Task>,
    /// When the run ends, unless it is stored to go on later.
    end: Option<Time>,
}

/// The types of all that a timeline can act on.
struct Targets<'a> {
    fields: HashMap<String, Type>,
    entries: HashMap<String, &'a EntryInfo>,
}

pub(crate) fn build(plan: &Plan, shop: &[&Description]) -> Result<Unit, SettingError> {
    let (items, setup) = (&plan.timeline, &plan.setup);
    let entries =
        shop.iter().flat_map(|model| model.entries.iter().map(|entry| (model.path(&entry.name), entry)));
    let entries =
        entries.filter(|(_, entry)| matches!(entry.role, Role::Routine | Role::Interrupt)).collect();
    let targets = Targets { fields: published(shop).collect(), entries };
    let mut publisher = Publisher::new("timeline", "timeline", setup);
    let task = |(index, item)| {
        read(item, &targets, &mut publisher).map_err(|e| e.within(&format!("timeline.{index}")))
    };
    let tasks = items.iter().enumerate().map(task).collect::<Result<_, _>>()?;
    let end = plan.final_end();
    Ok(publisher.finish(Box::new(Timeline { tasks, end })))
}

fn look_up<T: Copy>(
    known: &HashMap<String, T>,
    key: &str,
    what: &str,
    path: &str,
) -> Result<T, SettingError> {
    known.get(path).copied().ok_or_else(|| {
        let mut paths: Vec<_> = known.keys().map(String::as_str).collect();
        paths.sort_unstable();
        SettingError::unknown(key, what, path, paths)
    })
}

fn convert(key: &str, given: &Option<toml::Value>, kind: Type) -> Result<Value, SettingError> {
    match given {
        Some(given) => value_from_toml(given, kind).map_err(|cause| SettingError::new(key, cause)),
        None if kind == Type::Nothing => Ok(Value::Nothing),
        None => Err(SettingError::new("", format!("the key {key:?} is missing: {kind} is needed"))),
    }
}

fn read(item: &Item, targets: &Targets, publisher: &mut Publisher) -> Result<Task, SettingError> {
    let trigger = match (item.at, item.every, &item.on) {
        (None, None, Some(event)) => publisher.subscribes(event),
        (at, every, None) if at.is_some() || every.is_some() => {
            publisher.cyclic("item", at.unwrap_or_default().0, every.map_or(Time::ZERO, |period| period.0))
        }
        _ => return Err(SettingError::new("", "say when, either with `at` and `every`, or with `on`")),
    };
    let (deed, value, note) = match item {
        Item { write: Some(path), call: None, argument: None, emit: None, stop: None, .. } => {
            let kind = look_up(&targets.fields, "write", "field", path)?;
            let value = convert("value", &item.value, kind)?;
            let note = format!("write {path} = {}", value.view());
            (Deed::Write(publisher.writes(path, kind)), value, Some(note))
        }
        Item { call: Some(path), write: None, value: None, emit: None, stop: None, .. } => {
            let entry = look_up(&targets.entries, "call", "routine or interrupt service", path)?;
            let argument = convert("argument", &item.argument, entry.argument)?;
            let deed = match entry.role {
                Role::Routine => Deed::Call(publisher.calls(path, entry.argument, entry.result)),
                _ => Deed::Raise(publisher.raises(path, entry.argument)),
            };
            let note = format!("call {path}({})", argument.view());
            (deed, argument, Some(note))
        }
        Item {
            emit: Some(event), write: None, value: None, call: None, argument: None, stop: None, ..
        } => (Deed::Emit(publisher.emits(event)), Value::Nothing, None),
        Item {
            stop: Some(reason), write: None, value: None, call: None, argument: None, emit: None, ..
        } => (Deed::Stop(publisher.stops()), Value::Text(reason.clone()), None),
        _ => {
            return Err(SettingError::new(
                "",
                "give one of `write` with `value`, `call` with `argument`, `emit` and `stop`",
            ));
        }
    };
    Ok(Task { trigger, at: item.at.map(|at| at.0), deed, value, note: note.filter(|_| item.every.is_none()) })
}

impl Model for Timeline {
    fn handle(&mut self, entry: Entry, _: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        let Task { deed, value, note, .. } =
            &self.tasks[self.tasks.partition_point(|task| task.trigger < entry)];
        if let Some(note) = note {
            cx.log(Level::Information, note);
        }
        match *deed {
            Deed::Write(field) => cx.set(field, value.view()),
            Deed::Call(routine) if note.is_none() => cx.send(routine, value.view())?,
            Deed::Call(routine) => {
                let result = cx.call(routine, value.view())?.to_value();
                if result != Value::Nothing {
                    cx.log(Level::Information, format_args!("the reply is {}", result.view()));
                }
            }
            Deed::Raise(service) => cx.raise(service, value.view()),
            Deed::Emit(event) => cx.emit(event),
            Deed::Stop(stopper) => cx.stop(stopper, str::of(value.view())),
        }
        Ok(())
    }

    fn finish(&mut self, cx: &mut Context) -> Result<(), Fault> {
        let Some(end) = self.end.map(|end| end.max(cx.now())) else { return Ok(()) };
        let mut late = self
            .tasks
            .iter()
            .enumerate()
            .filter_map(|(index, task)| Some((index, task.at.filter(|&at| at >= end)?)));
        if let Some((index, at)) = late.next() {
            let others = match late.count() {
                0 => String::new(),
                count => format!("; nor did {count} more"),
            };
            cx.log(
                Level::Warning,
                format_args!(
                    "timeline.{index} never happened: it is at {at}, and the run ends at {end}{others}"
                ),
            );
        }
        Ok(())
    }

    fn renew(&mut self, _: Random) -> bool {
        true
    }

    fn store(&mut self) -> Result<Vec<u8>, Fault> {
        Ok(Vec::new())
    }
}
