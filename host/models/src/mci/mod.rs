//! A mass-casualty incident: firefighters find patients and carry them to bridgeheads, from where
//! ambulances take them to hospitals.
//!
//! What is said by radio is a raised interrupt service, so that it can be delayed or lost. What is
//! done by hand, such as handing a patient over, is a routine call. Every message is a list of bytes,
//! which lets the kernel reuse their memory.

/// The methods of a model whose `memory` field holds all that changes, apart from its fields.
macro_rules! keeps_memory {
    ($fresh:expr) => {
        fn store(&mut self) -> Result<Vec<u8>, Fault> {
            flatsat_kernel::pack(&self.memory)
        }

        fn restore(&mut self, state: &[u8]) -> Result<(), Fault> {
            flatsat_kernel::unpack(state).map(|memory| self.memory = memory)
        }

        fn renew(&mut self, random: flatsat_kernel::Random) -> bool {
            self.memory = $fresh(random);
            true
        }
    };
}

mod ambulance;
mod body;
mod firefighter;
mod knowledge;
mod map;
mod organization;
mod sites;
mod world;

use flatsat_bench::{Registry, SettingError, Settings};
use flatsat_kernel::{Publisher, Time};

const WORLD: &str = "mci.world";
const ORGANIZATION: &str = "mci.organization";
const BRIDGEHEAD: &str = "mci.bridgehead";
const HOSPITAL: &str = "mci.hospital";
const AMBULANCE: &str = "mci.ambulance";
const FIREFIGHTER: &str = "mci.firefighter";

const FRAME: Time = Time::from_secs(1);
/// Messages name a model by one byte.
const MAX_OF_A_KIND: usize = 255;

pub fn register(registry: &mut Registry) {
    let mut add = |kind, build: flatsat_bench::BuildModel, description| {
        registry.add_kind(kind, build);
        registry.describe(kind, description);
    };
    add(AMBULANCE, ambulance::Ambulance::build, "Drives patients from bridgeheads to hospitals");
    add(BRIDGEHEAD, sites::Bridgehead::build, "Where rescued patients wait for an ambulance");
    add(FIREFIGHTER, firefighter::Firefighter::build, "Finds patients, gives first aid and carries them");
    add(HOSPITAL, sites::Hospital::build, "Treats patients in a number of beds");
    add(ORGANIZATION, organization::Organization::build, "Dispatches ambulances");
    add(WORLD, world::World::build, "The map of a mass-casualty incident, and its patients");
}

/// The names of the models of a kind, spares included.
fn all<'a>(settings: &'a Settings, kind: &str) -> Result<Vec<&'a str>, SettingError> {
    let names = settings.models_of_kind(kind);
    match names.len() {
        ..=MAX_OF_A_KIND => Ok(names),
        count => {
            let cause = format!("a bench may have {MAX_OF_A_KIND} models of kind {kind}, not {count}");
            Err(SettingError::new("kind", cause))
        }
    }
}

fn only<'a>(settings: &'a Settings, kind: &str) -> Result<&'a str, SettingError> {
    match settings.models_of_kind(kind)[..] {
        [name] => Ok(name),
        ref names => {
            let cause = format!("the incident needs one model of kind {kind}, not {}", names.len());
            Err(SettingError::new("kind", cause))
        }
    }
}

/// The model's place among those of its kind.
fn number(settings: &Settings, publisher: &Publisher, kind: &str) -> Result<u8, SettingError> {
    Ok(all(settings, kind)?.iter().position(|&name| name == publisher.name()).unwrap_or(0) as u8)
}

/// Declares one handle for the item `item` of each model of a kind.
fn of_each<T>(
    settings: &Settings,
    kind: &str,
    item: &str,
    mut declare: impl FnMut(&str) -> T,
) -> Result<Vec<T>, SettingError> {
    Ok(all(settings, kind)?.iter().map(|name| declare(&format!("{name}.{item}"))).collect())
}

fn within(key: &str, value: f64, min: f64, max: f64) -> Result<f64, SettingError> {
    match (min..=max).contains(&value) {
        true => Ok(value),
        false => Err(SettingError::new(key, format!("this must be from {min} to {max}, not {value}"))),
    }
}
