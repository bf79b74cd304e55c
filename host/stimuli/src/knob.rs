//! What stimuli set, and how overlapping settings are undone.
//!
//! A knob shows its base, with each change in effect applied in the order of their arrival, times
//! the factor of its tile unless it is forced. Undoing takes one change out and works the value out again.

use std::collections::BTreeMap;
use std::fmt;

use flatsat_kernel::{Command, EntryRef, FieldRef, Oversight, Rejection, Value, ValueRef};
use serde::{Deserialize, Serialize};

/// Changes in effect on one knob.
const MAX_LAYERS: usize = 4096;

#[derive(Clone, Copy)]
pub enum Control {
    Field(FieldRef),
    Presence,
    /// A state's routine that takes a boolean.
    State(EntryRef),
}

#[derive(Clone)]
pub struct Knob {
    pub name: String,
    pub model: usize,
    pub control: Control,
    /// The field that feeds it along a connection.
    pub source: Option<FieldRef>,
}

impl Knob {
    /// The bit that the change would flip, if it lies past the end of the field's list.
    pub fn missing_bit(&self, change: &Change, cx: &Oversight) -> Option<u64> {
        let (Control::Field(field), &Change::FlipBit(bit)) = (self.control, change) else { return None };
        let bits = match cx.get(field) {
            ValueRef::Bytes(bytes) => bytes.len() * 8,
            ValueRef::Words(words) => words.len() * 16,
            _ => return None,
        };
        (bit >= bits as u64).then_some(bit)
    }
}

/// Each knob once, however many stimuli turn it.
#[derive(Clone, Default)]
pub struct Knobs {
    pub all: Vec<Knob>,
    places: BTreeMap<String, usize>,
}

impl Knobs {
    pub fn place(&mut self, name: String, model: usize, control: Control) -> usize {
        *self.places.entry(name).or_insert_with_key(|name| {
            self.all.push(Knob { name: name.clone(), model, control, source: None });
            self.all.len() - 1
        })
    }

    pub fn truncate(&mut self, count: usize) {
        for knob in self.all.drain(count..) {
            self.places.remove(&knob.name);
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Change {
    Set(Value),
    Offset(Value),
    Factor(f64),
    FlipBit(u64),
}

impl Change {
    fn apply(&self, value: &mut Value) {
        match (self, value) {
            (Self::Set(new), value) => value.clone_from(new),
            (Self::Offset(Value::Int(by)), Value::Int(n)) => *n = n.saturating_add(*by),
            (Self::Offset(Value::Float(by)), Value::Float(x)) => *x += by,
            // Not through a float, which holds only 53 bits.
            (Self::Factor(1.0), _) => {}
            (Self::Factor(by), Value::Int(n)) => *n = (*n as f64 * by).round() as i64,
            (Self::Factor(by), Value::Float(x)) => *x *= by,
            (Self::FlipBit(_), Value::Bool(flag)) => *flag = !*flag,
            (Self::FlipBit(bit), Value::Int(n)) => *n ^= 1 << (bit % 64),
            (Self::FlipBit(bit), Value::Float(x)) => *x = f64::from_bits(x.to_bits() ^ 1 << (bit % 64)),
            (&Self::FlipBit(bit), Value::Bytes(bytes)) => {
                bytes.get_mut((bit / 8) as usize).into_iter().for_each(|byte| *byte ^= 1 << (bit % 8));
            }
            (&Self::FlipBit(bit), Value::Words(words)) => {
                words.get_mut((bit / 16) as usize).into_iter().for_each(|word| *word ^= 1 << (bit % 16));
            }
            _ => {}
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Set(_) => Ok(()),
            Self::Offset(by) => write!(f, " (offset {})", by.view()),
            Self::Factor(by) => write!(f, " (factor {by})"),
            Self::FlipBit(bit) => write!(f, " (bit {bit} flipped)"),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Layer {
    /// The occurrence whose undoing takes it out; none if it is for good.
    pub owner: Option<u64>,
    pub change: Change,
    pub forces: bool,
}

/// Where a knob stands in this run.
#[derive(Serialize, Deserialize)]
pub struct Setting {
    base: Value,
    is_base_forced: bool,
    layers: Vec<Layer>,
    factor: f64,
    /// What the knob was last seen to show. If it shows anything else, someone has written it.
    shown: Value,
    /// Whether it is a stimulus that has forced it.
    is_forced: bool,
}

impl Default for Setting {
    fn default() -> Self {
        let (base, shown) = (Value::Nothing, Value::Nothing);
        Self { base, is_base_forced: false, layers: Vec::new(), factor: 1.0, shown, is_forced: false }
    }
}

fn is_same(one: ValueRef, other: ValueRef) -> bool {
    match (one, other) {
        (ValueRef::Float(one), ValueRef::Float(other)) => one.to_bits() == other.to_bits(),
        _ => one == other,
    }
}

impl Setting {
    pub fn shown(&self) -> ValueRef<'_> {
        self.shown.view()
    }

    pub fn is_in_window(&self) -> bool {
        !self.layers.is_empty()
    }

    fn is_scaled(&self) -> bool {
        self.factor != 1.0
    }

    /// False if the field is forced against it.
    pub fn push(&mut self, layer: Layer, knob: &Knob, cx: &mut Oversight) -> Result<bool, Rejection> {
        self.catch_up(knob, cx);
        if is_forced(knob, cx) && !(self.is_forced && layer.forces) {
            return Ok(false);
        }
        if self.layers.len() >= MAX_LAYERS {
            return Err(Rejection::Refused(format!(
                "over {MAX_LAYERS} changes to {} are in effect",
                knob.name
            )));
        }
        self.layers.push(layer);
        self.show(knob, true, cx).map(|()| true)
    }

    /// Undoes an occurrence. False if a later write has replaced its change already.
    pub fn pull(&mut self, owner: u64, knob: &Knob, cx: &mut Oversight) -> Result<bool, Rejection> {
        let is_written = self.catch_up(knob, cx);
        let place = self.layers.iter().position(|layer| layer.owner == Some(owner));
        let found = place.map(|place| self.layers.remove(place)).is_some();
        // A force has discarded what the connection brought meanwhile.
        if let Some(source) = knob.source.filter(|_| found && !self.is_base_forced) {
            self.base = match (cx.get(source), &self.base) {
                (ValueRef::Int(n), Value::Float(_)) => Value::Float(n as f64),
                (value, _) => value.to_value(),
            };
        }
        if found || is_written {
            self.show(knob, false, cx)?;
        }
        Ok(found)
    }

    /// Has a model that is back leave a state that ended while it was absent.
    pub fn resume(&mut self, knob: &Knob, cx: &mut Oversight) -> Result<(), Rejection> {
        self.show(knob, false, cx)
    }

    /// Says whether the field has changed.
    pub fn scale(&mut self, factor: f64, knob: &Knob, cx: &mut Oversight) -> Result<bool, Rejection> {
        if factor == 1.0 && !self.is_scaled() || !self.catch_up(knob, cx) && factor == self.factor {
            return Ok(false);
        }
        let before = self.shown.clone();
        self.factor = factor;
        self.show(knob, false, cx)?;
        Ok(!is_same(before.view(), self.shown()))
    }

    /// What someone else has written becomes the base, and replaces the changes in effect.
    fn catch_up(&mut self, knob: &Knob, cx: &Oversight) -> bool {
        if self.is_forced && !is_forced(knob, cx) {
            (self.is_forced, self.is_base_forced) = (false, false);
            self.layers.iter_mut().for_each(|layer| layer.forces = false);
        }
        let present = self.read(knob, cx);
        if is_same(present, self.shown()) {
            return false;
        }
        let value = present.to_value();
        *self = Self { base: value.clone(), shown: value, factor: self.factor, ..Self::default() };
        true
    }

    fn read<'a>(&self, knob: &Knob, cx: &'a Oversight) -> ValueRef<'a> {
        match knob.control {
            Control::Field(field) => cx.get(field),
            Control::Presence => ValueRef::Bool(cx.kernel().is_present(knob.model)),
            Control::State(_) => ValueRef::Bool(self.shown == Value::Bool(true)),
        }
    }

    fn show(&mut self, knob: &Knob, even_if_same: bool, cx: &mut Oversight) -> Result<(), Rejection> {
        let settled = self.layers.iter().take_while(|layer| layer.owner.is_none()).count();
        for layer in self.layers.drain(..settled) {
            layer.change.apply(&mut self.base);
            self.is_base_forced |= layer.forces;
        }
        let mut value = self.base.clone();
        self.layers.iter().for_each(|layer| layer.change.apply(&mut value));
        let forces = self.is_base_forced || self.layers.iter().any(|layer| layer.forces);
        if !forces {
            Change::Factor(self.factor).apply(&mut value);
        }
        let is_new = even_if_same || !is_same(value.view(), self.shown());
        match knob.control {
            Control::Field(field) => {
                if self.is_forced && !forces {
                    cx.obey(Command::Release(field))?;
                }
                if is_new && forces {
                    cx.obey(Command::Force(field, value.view()))?;
                } else if is_new {
                    write_unless_forced(field, value.view(), cx)?;
                }
                self.is_forced = forces;
            }
            Control::Presence => cx.set_present(knob.model, value == Value::Bool(true)),
            Control::State(entry) if is_new && cx.kernel().is_present(knob.model) => {
                cx.obey(Command::Call(entry, value.view()))?;
                self.shown = value;
            }
            Control::State(_) => {}
        }
        // The model may have answered the write with another value.
        self.shown = self.read(knob, cx).to_value();
        Ok(())
    }
}

fn is_forced(knob: &Knob, cx: &Oversight) -> bool {
    matches!(knob.control, Control::Field(field) if cx.kernel().is_forced(field))
}

fn write_unless_forced(field: FieldRef, value: ValueRef, cx: &mut Oversight) -> Result<(), Rejection> {
    if cx.kernel().is_forced(field) { Ok(()) } else { cx.obey(Command::Write(field, value)).map(drop) }
}
