//! One stimulus, checked against the bench.

use flatsat_bench::SettingError;
use flatsat_kernel::{Attention, Kernel, Oversight, check_name};
use serde::Deserialize;
use toml::Table;

use crate::Checked;
use crate::aim::{self, Roster, spare_hardware};
use crate::draw::{Domain, Draw};
use crate::keys::{Keys, refuse, required};
use crate::knob::{Control, Knobs};
use crate::technique::{Binder, Technique};
use crate::timing::{self, Timing, Trigger};

pub const COMMON: [&str; 3] = ["inject", "enabled", "real_targets"];

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    Value,
    Tile,
    Message,
    #[serde(skip)]
    BusFault,
    Entity,
    State,
}

/// What each is called, whether it takes targets, and its own keys.
pub const FORMS: [(Form, &str, bool, &[&str]); 6] = [
    (Form::Value, "a value stimulus", true, &["field", "value", "offset", "factor", "flip_bit", "force"]),
    (Form::Tile, "a tile", true, &["region", "field", "factor"]),
    (Form::Message, "a message stimulus without `fault`", false, &["from", "to", "loss", "delay", "jitter"]),
    (Form::BusFault, "a message stimulus with `fault`", false, &["fault", "bus"]),
    (Form::Entity, "an entity stimulus", true, &["action"]),
    (Form::State, "a state stimulus", true, &["state", "argument"]),
];

pub struct Stimulus {
    pub name: String,
    /// `stimuli.NAME`, which also names its random stream.
    pub key: String,
    pub table: Table,
    pub is_enabled: bool,
    pub timing: Timing,
    pub technique: Technique,
    pub pick: Option<Draw>,
}

fn read_form(keys: Keys) -> Checked<Form> {
    let keys_of = |&(_, _, is_aimed, own): &(Form, &str, bool, &'static [&'static str])| {
        own.iter().copied().chain(aim::KEYS.into_iter().filter(move |_| is_aimed))
    };
    let known = || FORMS.iter().flat_map(keys_of).chain(COMMON).chain(timing::KEYS);
    if let Some(key) = keys.0.keys().find(|&key| known().all(|known| known != key)) {
        return Err(SettingError::unknown(key, "key", key, known()));
    }
    let form = match required("inject", keys.get("inject"))? {
        Form::Message if keys.has("fault") => Form::BusFault,
        form => form,
    };
    let row = &FORMS[form as usize];
    let belongs = |key: &str| keys_of(row).chain(COMMON).chain(timing::KEYS).any(|known| known == key);
    match keys.0.keys().find(|key| !belongs(key)) {
        Some(key) => {
            let own = keys_of(row).collect::<Vec<_>>().join(", ");
            refuse(key, format!("this does not belong to {}, which takes {own}", row.1))
        }
        None => Ok(form),
    }
}

impl Stimulus {
    pub fn read(
        name: &str,
        table: &Table,
        kernel: &Kernel,
        roster: &Roster,
        knobs: &mut Knobs,
    ) -> Checked<Self> {
        check_name(name).or_else(|cause| refuse("", cause))?;
        let keys = Keys(table);
        let (form, timing) = (read_form(keys)?, Timing::read(keys, kernel)?);
        let mut binder = Binder { keys, kernel, roster, knobs, struck: Vec::new() };
        let technique = match form {
            Form::Value => binder.value(),
            Form::Tile => binder.tile(),
            Form::Message => binder.message(),
            Form::BusFault => binder.bus_fault(),
            Form::Entity => binder.entity(),
            Form::State => binder.state(timing.undoing_key()),
        }?;
        let (pick, targets) = (keys.draw("pick", Domain::COUNT)?, binder.struck.len());
        if pick.as_ref().is_some_and(|pick| pick.bounds().0 > targets as f64) {
            return refuse("pick", format!("this is more than there are targets, which is {targets}"));
        }
        let is_enabled = keys.get("enabled")?.unwrap_or(true);
        if is_enabled {
            spare_hardware(keys, &binder.struck, roster, kernel)?;
        }
        let key = format!("stimuli.{name}");
        Ok(Self { name: name.into(), key, table: table.clone(), is_enabled, timing, technique, pick })
    }

    /// Refuses to add where no target can be absent, or to remove where none can be present.
    pub fn check_presence(
        &self,
        others: &[Self],
        knobs: &Knobs,
        is_present: impl Fn(usize) -> bool,
    ) -> Checked<()> {
        let Technique::Entity { knobs: targets, adds } = &self.technique else { return Ok(()) };
        let reverses = |other: &Self, knob: &usize| match &other.technique {
            Technique::Entity { knobs, adds: other_adds } => other_adds != adds && knobs.contains(knob),
            _ => false,
        };
        let can_turn = |knob: &usize| {
            is_present(knobs.all[*knob].model) != *adds || others.iter().any(|other| reverses(other, knob))
        };
        match (targets.iter().any(can_turn), adds) {
            (true, _) => Ok(()),
            (false, true) => {
                refuse("action", "there is no spare to add: give the model `spares` or `absent = true`")
            }
            (false, false) => refuse("action", "every target is absent, and nothing adds one"),
        }
    }

    /// Asks to react to the fields of its condition and of its tile.
    pub fn attend(&self, knobs: &Knobs, cx: &mut Oversight) {
        if let Trigger::When(condition) = &self.timing.trigger {
            condition.fields().iter().for_each(|&field| cx.attend(field, Attention::React));
        }
        let Technique::Tile(tile) = &self.technique else { return };
        for (knob, place) in &tile.members {
            place.iter().for_each(|&field| cx.attend(field, Attention::React));
            if let Control::Field(scaled) = knobs.all[*knob].control {
                cx.attend(scaled, Attention::React);
            }
        }
    }
}
