//! How a model declares what it has and what it uses.

use std::marker::PhantomData;

use crate::handles::*;
use crate::{Access, Body, Description, EntryInfo, FieldInfo, FieldType, Model, Port, Random, Role};
use crate::{Setup, Time, Type, Unit, Value};

/// Collects one model's [`Description`]. Names and paths are checked when the bench is connected.
pub struct Publisher {
    description: Description,
    setup: Setup,
}

impl Publisher {
    pub fn new(name: &str, kind: &str, setup: &Setup) -> Self {
        Self {
            description: Description { name: name.into(), kind: kind.into(), ..Default::default() },
            setup: *setup,
        }
    }

    pub fn finish(self, model: Box<dyn Model>) -> Unit {
        Unit { description: self.description, body: Body::Local(model) }
    }

    pub fn name(&self) -> &str {
        &self.description.name
    }

    /// What has been declared so far.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// The model's random stream, derived from the seed and its name alone.
    pub fn random(&self) -> Random {
        self.setup.random(&[self.name()])
    }

    /// Publishes a field as `MODEL.name`. Anyone may read and write it. The name may hold dots.
    pub fn field<T: FieldType + ?Sized>(&mut self, name: &str, unit: &str, initial: T::Ref<'_>) -> Field<T> {
        Field(self.add_field(name, Access::Owns, unit, T::wrap(initial).to_value()), PhantomData)
    }

    /// Raises one of the model's interrupt services, without an argument, whenever another model,
    /// the timeline or a connection has written one of its own fields. Fields that share a service
    /// and are written together raise it once.
    pub fn on_write<T: ?Sized>(&mut self, field: Field<T>, service: Entry) {
        self.description.fields[field.0 as usize].on_write = Some(service.0);
    }

    /// Declares the only texts that one of the model's fields takes, so that a misspelt one is refused in a condition.
    pub fn states<T: ?Sized>(
        &mut self,
        field: Field<T>,
        states: impl IntoIterator<Item = impl Into<String>>,
    ) {
        self.description.fields[field.0 as usize].states = states.into_iter().map(Into::into).collect();
    }

    /// Declares that the model reads the field at `path`, which must have the type `kind`.
    pub fn reads<T: FieldType + ?Sized>(&mut self, path: &str, kind: Type) -> Input<T> {
        Input(self.add_field(path, Access::Reads, "", Value::default_of(kind)), PhantomData)
    }

    /// Declares that the model reads and writes the field at `path`, which must have the type `kind`.
    pub fn writes<T: FieldType + ?Sized>(&mut self, path: &str, kind: Type) -> Field<T> {
        Field(self.add_field(path, Access::Writes, "", Value::default_of(kind)), PhantomData)
    }

    pub fn outbox(&mut self, name: &str) -> Outbox {
        Outbox(self.add_field(name, Access::Appends, "", Value::default_of(Type::Words)))
    }

    /// Declares that the model, which must stay on the server, empties the outbox at `path`.
    pub fn takes(&mut self, path: &str) -> Inbox {
        Inbox(self.add_field(path, Access::Takes, "", Value::default_of(Type::Words)))
    }

    /// Publishes a routine. Its handler gives the result with [`Context::reply`](crate::Context::reply).
    pub fn routine(&mut self, name: &str, argument: Type, result: Type) -> Entry {
        Entry(self.add_entry(name, Role::Routine, argument, result))
    }

    /// Publishes an interrupt service.
    pub fn interrupt(&mut self, name: &str, argument: Type) -> Entry {
        Entry(self.add_entry(name, Role::Interrupt, argument, Type::Nothing))
    }

    /// An entry point that runs at `phase`, `phase + period` and so on; only once if `period` is zero.
    pub fn cyclic(&mut self, name: &str, phase: Time, period: Time) -> Entry {
        Entry(self.add_plain_entry(name, Role::Scheduled { phase, period }))
    }

    pub fn timer(&mut self, name: &str) -> Timer {
        Timer(self.add_plain_entry(name, Role::Timer))
    }

    /// An entry point that runs, like an interrupt service, whenever `event` is emitted.
    pub fn subscribes(&mut self, event: &str) -> Entry {
        Entry(self.add_plain_entry(event, Role::Subscribes))
    }

    pub fn emits(&mut self, event: &str) -> Event {
        Event(self.add_plain_entry(event, Role::Emits))
    }

    pub fn calls(&mut self, path: &str, argument: Type, result: Type) -> Routine {
        Routine(self.add_entry(path, Role::Calls, argument, result))
    }

    pub fn raises(&mut self, path: &str, argument: Type) -> Interrupt {
        Interrupt(self.add_entry(path, Role::Raises, argument, Type::Nothing))
    }

    /// Declares that this handler appends to no outbox, so that whoever takes one need not wait for it.
    pub fn never_appends(&mut self, entry: Entry) {
        self.description.entries[entry.0 as usize].never_appends = true;
    }

    pub fn stops(&mut self) -> Stopper {
        self.description.stops = true;
        Stopper(())
    }

    /// Declares that the model asks for its [`horizon`](crate::Context::horizon).
    pub fn works_ahead(&mut self) {
        self.description.works_ahead = true;
    }

    /// Declares that the model acts on real equipment. Then no one holds its run, and stimuli spare it.
    pub fn reaches_hardware(&mut self) {
        self.description.reaches_hardware = true;
    }

    pub fn port(&mut self, port: Port) {
        self.description.ports.push(port);
    }

    fn add_field(&mut self, name: &str, access: Access, unit: &str, initial: Value) -> u32 {
        let fields = &mut self.description.fields;
        fields.push(FieldInfo {
            name: name.into(),
            access,
            unit: unit.into(),
            initial,
            on_write: None,
            states: Vec::new(),
        });
        fields.len() as u32 - 1
    }

    fn add_plain_entry(&mut self, name: &str, role: Role) -> u32 {
        self.add_entry(name, role, Type::Nothing, Type::Nothing)
    }

    fn add_entry(&mut self, name: &str, role: Role, argument: Type, result: Type) -> u32 {
        let entries = &mut self.description.entries;
        entries.push(EntryInfo { name: name.into(), role, argument, result, never_appends: false });
        entries.len() as u32 - 1
    }
}
