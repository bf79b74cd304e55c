//! What a model declares while it is built.

use std::collections::HashMap;

use flatsat_bench::SettingError;
use flatsat_kernel::{Entry, Event, Interrupt, Publisher, Routine, Time, Timer, Type};

use crate::abi;
use crate::bus::BusDraft;
use crate::fields::{Declared, Fields, State};
use crate::instance::Callback;
use crate::parameters::Parameters;
use crate::place::{Place, type_of};

const MAX_FIELDS: usize = 1 << 16;
const MAX_DECLARATIONS: usize = 1 << 16;

/// What the number that `declare` gave stands for.
#[derive(Clone, Copy)]
pub enum Handle {
    Timer(Timer),
    Routine(Routine, Type),
    Interrupt(Interrupt),
    Event(Event),
    Message(usize),
}

/// The model's handlers and handles.
#[derive(Default)]
pub struct Entries {
    /// By the index of their entry points. In place, since a small model's time goes to cache misses.
    pub callbacks: smallvec::SmallVec<[Option<Callback>; 2]>,
    /// Numbered from 1, so that a member that was never set is no handle.
    pub handles: Vec<Handle>,
    /// The result of each routine.
    pub results: Vec<(Entry, Type)>,
    pub start: Option<Callback>,
    pub reset: Option<Callback>,
    pub power_off: Option<Callback>,
    pub finish: Option<Callback>,
}

pub struct Draft<'p> {
    pub publisher: &'p mut Publisher,
    pub parameters: Parameters,
    pub entries: Entries,
    pub bus: BusDraft,
    pub has_state: bool,
    /// The first thing that was wrong. Building goes on, since C has no way to be stopped.
    pub refusal: Option<SettingError>,
    fields: Vec<Declared>,
    watchers: HashMap<String, Entry>,
    declarations: usize,
}

pub fn duration(nanos: i64) -> Result<Time, String> {
    nanos.try_into().map(Time::from_nanos).map_err(|_| format!("a time of {nanos} ns is negative"))
}

impl<'p> Draft<'p> {
    pub fn new(publisher: &'p mut Publisher, parameters: Parameters) -> Self {
        Self {
            publisher,
            parameters,
            entries: Entries::default(),
            bus: BusDraft::default(),
            has_state: false,
            refusal: None,
            fields: Vec::new(),
            watchers: HashMap::new(),
            declarations: 0,
        }
    }

    pub fn field(&mut self, state: &State, field: Declared) -> Result<(), String> {
        let Declared { name, unit, access, place } = &field;
        if !(abi::FIELD_OWN..=abi::FIELD_WRITES).contains(access) || place.size() == 0 {
            return Err(format!("field {name} has no size, or an unknown access"));
        }
        let place =
            state.claim(*place).ok_or_else(|| format!("field {name} lies outside the model's state"))?;
        if self.fields.len() + place.elements().map_or(1, |elements| elements.len()) > MAX_FIELDS {
            return Err(format!("a model has at most {MAX_FIELDS} fields, counting arrays' elements"));
        }
        let declared = |name, place: Place| Declared { name, unit: unit.clone(), access: *access, place };
        match place.elements() {
            Some(elements) => (self.fields).extend(
                elements.enumerate().map(|(index, place)| declared(format!("{name}.{index}"), place)),
            ),
            None => self.fields.push(declared(name.clone(), place)),
        }
        Ok(())
    }

    /// Gives a handle's number, or zero. `flatsat.h` says what `a` and `b` mean for each role.
    pub fn declare(
        &mut self,
        role: i32,
        name: &str,
        [a, b]: [i64; 2],
        callback: Option<Callback>,
    ) -> Result<i32, String> {
        self.declarations += 1;
        if self.declarations > MAX_DECLARATIONS {
            return Err(format!("a model makes at most {MAX_DECLARATIONS} declarations"));
        }
        let (publisher, entries) = (&mut *self.publisher, &mut self.entries);
        let (mut entry, mut handle) = (None, None);
        match role {
            abi::IS_ROUTINE => {
                let routine = publisher.routine(name, type_of(a)?, type_of(b)?);
                entries.results.push((*entry.insert(routine), type_of(b)?));
            }
            abi::IS_INTERRUPT => entry = Some(publisher.interrupt(name, type_of(a)?)),
            abi::IS_CYCLIC if a == 0 => return Err(format!("the period of {name} must be at least 1ns")),
            abi::IS_CYCLIC => entry = Some(publisher.cyclic(name, duration(b)?, duration(a)?)),
            abi::IS_TIMER => {
                let timer = publisher.timer(name);
                (entry, handle) = (Some(timer.entry()), Some(Handle::Timer(timer)));
            }
            abi::IS_SUBSCRIBER => entry = Some(publisher.subscribes(name)),
            abi::IS_WATCHER => {
                let service = publisher.interrupt(&format!("{name}_written"), Type::Nothing);
                self.watchers.insert(name.into(), *entry.insert(service));
            }
            abi::IS_START => entries.start = callback,
            abi::IS_RESET => entries.reset = callback,
            abi::IS_POWER_OFF => entries.power_off = callback,
            abi::IS_FINISH => entries.finish = callback,
            abi::IS_CALLER => {
                handle = Some(Handle::Routine(publisher.calls(name, type_of(a)?, type_of(b)?), type_of(b)?));
            }
            abi::IS_RAISER => handle = Some(Handle::Interrupt(publisher.raises(name, type_of(a)?))),
            abi::IS_EMITTER => handle = Some(Handle::Event(publisher.emits(name))),
            _ => handle = self.bus.declare(role, [a, b], callback)?.map(Handle::Message),
        }
        if let Some(entry) = entry {
            entries.callbacks.resize(entry.index(), None);
            entries.callbacks.push(Some(callback.ok_or_else(|| format!("{name} has no handler"))?));
        }
        entries.handles.extend(handle);
        Ok(handle.map_or(0, |_| entries.handles.len() as i32))
    }

    /// Publishes the fields last, so that each starts with what the whole build left in its member.
    pub fn publish_fields(&mut self) -> Result<Fields, SettingError> {
        let (mut fields, mut unwatched) = (Fields::default(), self.watchers.clone());
        for field in &self.fields {
            let array = field.name.rsplit_once('.').filter(|(_, index)| index.parse::<usize>().is_ok());
            let names = [field.name.as_str()].into_iter().chain(array.map(|(array, _)| array));
            let mut names = names.filter(|_| matches!(field.access, abi::FIELD_OWN | abi::FIELD_INPUT));
            let watcher = names.find_map(|name| self.watchers.get_key_value(name));
            watcher.inspect(|(name, _)| _ = unwatched.remove(*name));
            fields.add(self.publisher, field, watcher.map(|(_, entry)| *entry));
        }
        let known = self.fields.iter().map(|field| field.name.as_str());
        let unknown = unwatched.keys().min();
        unknown.map_or(Ok(fields), |name| Err(SettingError::unknown("", "field to watch", name, known)))
    }
}
