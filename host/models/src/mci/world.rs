//! The map and its patients, and how other models reach them.

use flatsat_bench::{Built, SettingError, Settings, check_range};
use flatsat_kernel::*;
use rand::Rng;
use serde::Deserialize;

use super::map::{MAX_SIDE, NOWHERE, Patient, Stage, Tile};
use super::{FIREFIGHTER, WORLD, all, only};

/// Injured firefighters included.
pub const MAX_PATIENTS: usize = 8192;
const MAX_AT_START: u32 = 5000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, default)]
struct WorldSettings {
    width: u32,
    height: u32,
    patients: u32,
    margin: u32,
    serious: f64,
}

impl Default for WorldSettings {
    fn default() -> Self {
        Self { width: 35, height: 35, patients: 200, margin: 6, serious: 0.0 }
    }
}

struct Tally {
    count: Field<i64>,
    rate: Field<f64>,
}

impl Tally {
    fn new(publisher: &mut Publisher, name: &str) -> Self {
        Self { count: publisher.field(name, "", 0), rate: publisher.field(&format!("{name}_rate"), "", 0.0) }
    }

    fn add_one(&self, total: u32, cx: &mut Context) {
        let count = cx.get(self.count).wrapping_add(1);
        cx.set(self.count, count);
        cx.set(self.rate, count as f64 / f64::from(total));
    }
}

pub struct World {
    settings: WorldSettings,
    patients: Field<[u16]>,
    revealed: Field<i64>,
    rescued: Tally,
    treated: Tally,
    list: Vec<u16>,
    memory: Random,
}

impl World {
    pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
        let own: WorldSettings = settings.parse()?;
        only(settings, WORLD)?;
        check_range("width", own.width, 1..=MAX_SIDE.into())?;
        check_range("height", own.height, 1..=MAX_SIDE.into())?;
        check_range("patients", own.patients, 1..=MAX_AT_START)?;
        check_range("margin", own.margin, 0..=(own.width.min(own.height) - 1) / 2)?;
        check_range("serious", own.serious, 0.0..=1.0)?;
        publisher.field::<i64>("width", "", own.width.into());
        publisher.field::<i64>("height", "", own.height.into());
        publisher.field::<[u16]>("firefighters", "", &vec![NOWHERE; all(settings, FIREFIGHTER)?.len()]);
        publisher.routine("place", Type::Words, Type::Nothing);
        Ok(Box::new(Self {
            settings: own,
            rescued: Tally::new(publisher, "rescued"),
            treated: Tally::new(publisher, "treated"),
            patients: publisher.field::<[u16]>("patients", "", &[]),
            revealed: publisher.field("revealed", "", 0),
            list: Vec::new(),
            memory: publisher.random(),
        }))
    }
}

impl Model for World {
    fn start(&mut self, cx: &mut Context) -> Result<(), Fault> {
        let WorldSettings { width, height, patients, margin, serious } = self.settings;
        let (last, random) = (Tile { x: width as u8 - 1, y: height as u8 - 1 }, &mut self.memory);
        self.list.clear();
        self.list.extend((0..patients).map(|_| {
            let is_serious = serious > 0.0 && random.random_bool(serious);
            Patient::new(last.draw(margin as u8, random), Stage::Waiting, is_serious).0
        }));
        cx.set(self.patients, &self.list);
        Ok(())
    }

    fn handle(&mut self, _: Entry, argument: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        let &[number, word] = <[u16]>::of(argument) else {
            return Err(Fault::new("place takes a patient's number and word"));
        };
        cx.get(self.patients).clone_into(&mut self.list);
        match (usize::from(number), self.list.len()) {
            (number, count) if number < count => self.list[number] = word,
            (number, count) if number == count && count < MAX_PATIENTS => self.list.push(word),
            _ => return Err(Fault::new(format_args!("there is no room for a patient {number}"))),
        }
        cx.set(self.patients, &self.list);
        let patient = Patient(word);
        if patient.is(Stage::Waiting) {
            let revealed = cx.get(self.revealed).wrapping_add(1);
            cx.set(self.revealed, revealed);
        } else if patient.is(Stage::AtBridgehead) {
            self.rescued.add_one(self.settings.patients, cx);
        } else if patient.is(Stage::Treated) {
            self.treated.add_one(self.settings.patients, cx);
        }
        Ok(())
    }

    keeps!(memory, |random| random);
}

/// What the other models hold of the world.
pub struct Scene {
    pub patients: Input<[u16]>,
    width: Input<i64>,
    height: Input<i64>,
    place: Routine,
}

impl Scene {
    pub fn new(settings: &Settings, publisher: &mut Publisher) -> Result<Self, SettingError> {
        let world = only(settings, WORLD)?;
        Ok(Self {
            patients: publisher.reads(&format!("{world}.patients"), Type::Words),
            width: publisher.reads(&format!("{world}.width"), Type::Int),
            height: publisher.reads(&format!("{world}.height"), Type::Int),
            place: publisher.calls(&format!("{world}.place"), Type::Words, Type::Nothing),
        })
    }

    pub fn last_tile(&self, cx: &mut Context) -> Tile {
        Tile::clamped(cx.get(self.width).saturating_sub(1), cx.get(self.height).saturating_sub(1))
    }

    pub fn patient(&self, number: u16, cx: &mut Context) -> Patient {
        Patient::among(cx.get(self.patients), number)
    }

    pub fn place(&self, number: u16, tile: Tile, stage: Stage, cx: &mut Context) -> Result<(), Fault> {
        let patient = Patient::new(tile, stage, self.patient(number, cx).is_serious());
        cx.send(self.place, ValueRef::Words(&[number, patient.0]))
    }

    /// Gives the new patient's number.
    pub fn add_patient(&self, tile: Tile, cx: &mut Context) -> Result<u16, Fault> {
        let number = cx.get(self.patients).len() as u16;
        cx.send(self.place, ValueRef::Words(&[number, Patient::new(tile, Stage::Waiting, false).0]))?;
        Ok(number)
    }

    /// Takes the first serious patient out of a queue, or else the first.
    pub fn take_next(&self, queue: &mut Vec<u16>, cx: &mut Context) -> Option<u16> {
        let patients = cx.get(self.patients);
        take_first(queue, |&number| Patient::among(patients, number).is_serious())
    }
}

/// Takes the first urgent item out of a queue, or else the first.
pub fn take_first<T>(queue: &mut Vec<T>, is_urgent: impl FnMut(&T) -> bool) -> Option<T> {
    (!queue.is_empty()).then(|| queue.remove(queue.iter().position(is_urgent).unwrap_or(0)))
}
