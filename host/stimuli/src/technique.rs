//! The five techniques, read from their keys and bound to the bench.

use flatsat_bench::SettingError;
use flatsat_kernel::{Description, EntryRef, FieldRef, Kernel, Random, Role, Type, Value};
use serde::Deserialize;
use toml::Table;

use crate::Checked;
use crate::aim::{Aim, Pattern, Roster, field_names, lacking, party};
use crate::bus_fault::BusFault;
use crate::draw::{Domain, Draw, pair};
use crate::keys::{Keys, refuse, required};
use crate::knob::{Change, Control, Knobs};

pub enum Technique {
    Value { targets: Vec<(usize, Alteration)>, forces: bool },
    Tile(Tile),
    Message(Message),
    BusFault(BusFault),
    Entity { knobs: Vec<usize>, adds: bool },
    State { state: String, targets: Vec<Entrance> },
}

pub enum Alteration {
    Set(Draw),
    Offset(Draw),
    Factor(Draw),
    FlipBit(Draw),
}

impl Alteration {
    pub fn draw(&self, random: &mut Random) -> Change {
        match self {
            Self::Set(value) => Change::Set(value.value(random)),
            Self::Offset(by) => Change::Offset(by.value(random)),
            Self::Factor(by) => Change::Factor(by.real(random)),
            Self::FlipBit(bit) => Change::FlipBit(bit.count(random)),
        }
    }
}

pub struct Tile {
    pub axes: Vec<(String, [Draw; 2])>,
    /// Each model's scaled field, as a knob, and its field on each axis.
    pub members: Vec<(usize, Vec<FieldRef>)>,
    pub factor: Draw,
}

pub struct Message {
    pub senders: Vec<usize>,
    pub receivers: Vec<usize>,
    pub loss: Draw,
    pub delay: Draw,
    pub jitter: Draw,
}

/// How one model is put into a state.
pub enum Entrance {
    /// By turning a knob to this, which can be undone.
    Turn(usize, bool),
    Call(usize, EntryRef, Draw),
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Add,
    Remove,
}

pub struct Binder<'a> {
    pub keys: Keys<'a>,
    pub kernel: &'a Kernel,
    pub roster: &'a Roster,
    pub knobs: &'a mut Knobs,
    /// The models that the stimulus can strike, once for each of its targets.
    pub struck: Vec<usize>,
}

fn routines(model: &Description) -> impl Iterator<Item = &str> {
    model.entries.iter().filter(|entry| entry.role == Role::Routine).map(|entry| entry.name.as_str())
}

fn has_power(model: &Description) -> bool {
    model.own_fields().any(|field| field.name == "power" && field.initial.kind() == Type::Bool)
}

fn states(model: &Description) -> impl Iterator<Item = &str> {
    let named =
        routines(model).filter_map(|name| name.strip_prefix("state.").or((name == "reset").then_some(name)));
    named.chain(has_power(model).then_some("off"))
}

impl<'a> Binder<'a> {
    fn aim(&self) -> Checked<Aim<'a>> {
        Aim::read(self.keys, self.kernel.shop())
    }

    fn field(&self, key: &str, model: &Description, name: &str) -> Checked<FieldRef> {
        self.kernel.field(&model.path(name)).map_err(|cause| SettingError::new(key, cause))
    }

    fn number(&self, key: &str, model: &Description, name: &str) -> Checked<FieldRef> {
        let field = self.field(key, model, name)?;
        match self.kernel.type_of(field) {
            Type::Int | Type::Float => Ok(field),
            other => refuse(key, format!("{} holds {other}, not a number", model.path(name))),
        }
    }

    fn knob(&mut self, model: usize, field: FieldRef) -> usize {
        let path = self.kernel.path_of(field);
        let place = self.knobs.place(path.into(), model, Control::Field(field));
        self.knobs.all[place].source = self.roster.sources.get(path).copied();
        place
    }

    pub fn value(&mut self) -> Checked<Technique> {
        let Some(how) = self.keys.one_of(&["value", "offset", "factor", "flip_bit"])? else {
            return refuse("", "give one of `value`, `offset`, `factor` and `flip_bit`");
        };
        let mut fields = Vec::new();
        for name in required("field", self.keys.names("field"))? {
            fields.extend(self.fields_named(&Pattern::new(name))?);
        }
        fields.sort_unstable();
        fields.dedup();
        let mut targets = Vec::new();
        for (model, field) in fields {
            targets.push((self.knob(model, field), self.alteration(how, field)?));
            self.struck.push(model);
        }
        Ok(Technique::Value { targets, forces: self.keys.get("force")?.unwrap_or(false) })
    }

    /// The pattern is for a name within each target, or without targets for a whole path.
    fn fields_named(&self, pattern: &Pattern) -> Checked<Vec<(usize, FieldRef)>> {
        let (mut aim, is_aimed) = (self.aim()?, Aim::is_given(self.keys));
        if is_aimed {
            aim.with_field("field", pattern)?;
        }
        let mut found = Vec::new();
        for (index, model) in aim.models() {
            let fits = |name: &&str| {
                if is_aimed { pattern.matches(name) } else { pattern.matches(&model.path(name)) }
            };
            for name in field_names(model).filter(fits) {
                found.push((index, self.field("field", model, name)?));
            }
        }
        if found.is_empty() {
            let paths: Vec<_> = self.kernel.values().map(|(path, _)| path).collect();
            return Err(SettingError::unknown(
                "field",
                "field",
                pattern.text,
                paths.iter().map(String::as_str),
            ));
        }
        Ok(found)
    }

    fn alteration(&self, how: &str, field: FieldRef) -> Checked<Alteration> {
        let draw = |domain| required(how, self.keys.draw(how, domain));
        Ok(match (how, self.kernel.type_of(field)) {
            ("value", kind) => Alteration::Set(draw(Domain::Any(kind))?),
            ("offset", Type::Int) => Alteration::Offset(draw(Domain::Any(Type::Int))?),
            ("offset", Type::Float) => Alteration::Offset(draw(Domain::FINITE)?),
            ("factor", Type::Int | Type::Float) => Alteration::Factor(draw(Domain::FINITE)?),
            ("flip_bit", Type::Bool) => Alteration::FlipBit(draw(Domain::Whole(0, 0))?),
            ("flip_bit", Type::Int | Type::Float) => Alteration::FlipBit(draw(Domain::Whole(0, 63))?),
            ("flip_bit", Type::Bytes | Type::Words) => Alteration::FlipBit(draw(Domain::COUNT)?),
            (_, kind) => {
                return refuse(
                    how,
                    format!("{} holds {kind}, which takes no `{how}`", self.kernel.path_of(field)),
                );
            }
        })
    }

    pub fn tile(&mut self) -> Checked<Technique> {
        let (mut aim, scaled) = (self.aim()?, required::<String>("field", self.keys.get("field"))?);
        let region: Table = required("region", self.keys.get("region"))?;
        if region.is_empty() {
            return refuse("region", "name at least one field, such as x = [8, 26]");
        }
        aim.with_field("field", &Pattern::new(&scaled))?;
        let mut axes = Vec::new();
        for (name, range) in &region {
            let key = format!("region.{name}");
            aim.with_field(&key, &Pattern::new(name))?;
            let ends = pair(range).and_then(|[low, high]| {
                Ok([Draw::read(low, Domain::FINITE)?, Draw::read(high, Domain::FINITE)?])
            });
            let ends = ends.map_err(|error| error.within(&key))?;
            if ends[0].bounds().0 > ends[1].bounds().1 {
                return refuse(&key, "this is empty; write the lower end first");
            }
            axes.push((name.clone(), ends));
        }
        let mut members = Vec::new();
        for (index, model) in aim.models() {
            let place = region.keys().map(|name| self.number(&format!("region.{name}"), model, name));
            let (place, field) = (place.collect::<Checked<Vec<_>>>()?, self.number("field", model, &scaled)?);
            if place.contains(&field) {
                return refuse("field", "a tile cannot scale a field that bounds it");
            }
            members.push((self.knob(index, field), place));
            self.struck.push(index);
        }
        let factor = required("factor", self.keys.draw("factor", Domain::Real(0.0, f64::MAX)))?;
        Ok(Technique::Tile(Tile { axes, members, factor }))
    }

    pub fn message(&mut self) -> Checked<Technique> {
        let (keys, shop) = (self.keys, self.kernel.shop());
        if !["loss", "delay", "jitter"].iter().any(|key| keys.has(key)) {
            return refuse("", "give `loss`, `delay` or `jitter`, or a bus's `fault`");
        }
        let (senders, receivers) = (party(keys, "from", shop, true)?, party(keys, "to", shop, true)?);
        let is_between = |(from, to): &(usize, usize)| {
            senders.binary_search(from).is_ok() && receivers.binary_search(to).is_ok()
        };
        self.struck =
            self.kernel.routes().into_iter().filter(is_between).flat_map(<[usize; 2]>::from).collect();
        self.struck.sort_unstable();
        self.struck.dedup();
        if self.struck.is_empty() {
            return refuse(
                "",
                "no interrupt, event or connection leads from `from` to `to`; for bus traffic, give a `fault`",
            );
        }
        let or_zero =
            |key, domain| keys.draw(key, domain).map(|draw| draw.unwrap_or(Draw::Fixed(Value::Int(0))));
        Ok(Technique::Message(Message {
            senders,
            receivers,
            loss: or_zero("loss", Domain::PROBABILITY)?,
            delay: or_zero("delay", Domain::SPAN)?,
            jitter: or_zero("jitter", Domain::SPAN)?,
        }))
    }

    pub fn bus_fault(&mut self) -> Checked<Technique> {
        BusFault::read(self.keys, self.kernel).map(Technique::BusFault)
    }

    pub fn entity(&mut self) -> Checked<Technique> {
        let adds = required::<Action>("action", self.keys.get("action"))? == Action::Add;
        if !Aim::is_given(self.keys) {
            return refuse("", "give a `target` or a `kind`");
        }
        let mut aim = self.aim()?;
        let is_fixture =
            |_: &[&Description]| SettingError::new("target", "only what is in [models] can come and go");
        aim.narrow(|model, _| self.roster.is_listed[model], is_fixture)?;
        let mut knobs = Vec::new();
        for (index, model) in aim.models() {
            if !model.ports.is_empty() && self.kernel.power_switch(index).is_none() {
                return refuse(
                    "target",
                    format!("{} is on a bus, and has no `power` to switch it off", model.name),
                );
            }
            knobs.push(self.knobs.place(model.name.clone(), index, Control::Presence));
            self.struck.push(index);
        }
        Ok(Technique::Entity { knobs, adds })
    }

    /// `undoing_key` is the key that has occurrences undone, if one does.
    pub fn state(&mut self, undoing_key: Option<&str>) -> Checked<Technique> {
        let (mut aim, state) = (self.aim()?, required::<String>("state", self.keys.get("state"))?);
        aim.narrow(
            |_, model| states(model).any(|name| name == state),
            |models| lacking("state", "state", &state, models, models.iter().flat_map(|model| states(model))),
        )?;
        let mut targets = Vec::new();
        for (index, model) in aim.models() {
            let entrance = self.entrance(index, model, &state)?;
            if let (Entrance::Call(..), Some(key)) = (&entrance, undoing_key) {
                return refuse(key, format!("the state {state:?} of {} cannot be undone", model.name));
            }
            targets.push(entrance);
            self.struck.push(index);
        }
        Ok(Technique::State { state, targets })
    }

    fn entrance(&mut self, index: usize, model: &Description, state: &str) -> Checked<Entrance> {
        let own = format!("state.{state}");
        let routine = routines(model).find(|&name| name == own).or((state == "reset").then_some(state));
        let entry = routine.map(|name| self.kernel.entry(&model.path(name))).transpose();
        let entry = entry.map_err(|cause| SettingError::new("state", cause))?;
        Ok(match entry.map(|entry| (entry, entry.argument)) {
            None | Some((_, Type::Nothing | Type::Bool)) if self.keys.has("argument") => {
                return refuse("argument", format!("the state {state:?} of {} takes none", model.name));
            }
            None => Entrance::Turn(self.knob(index, self.field("state", model, "power")?), false),
            Some((entry, Type::Bool)) => {
                let name = format!("the state {state} of {}", model.name);
                Entrance::Turn(self.knobs.place(name, index, Control::State(entry)), true)
            }
            Some((entry, Type::Nothing)) => Entrance::Call(index, entry, Draw::Fixed(Value::Nothing)),
            Some((entry, kind)) => Entrance::Call(
                index,
                entry,
                required("argument", self.keys.draw("argument", Domain::Any(kind)))?,
            ),
        })
    }
}
