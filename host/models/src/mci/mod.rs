//! A mass-casualty incident: firefighters find patients and carry them to bridgeheads, from where
//! ambulances take them to hospitals.
//!
//! What is said by radio is a raised interrupt service, so that it can be delayed or lost. What is
//! done by hand, such as handing a patient over, is a routine call. Every message is a list of bytes,
//! which lets the kernel reuse their memory.

mod ambulance;
mod body;
mod firefighter;
mod knowledge;
mod map;
mod organization;
mod sites;
mod world;

use flatsat_bench::{SettingError, Settings};
use flatsat_kernel::{Field, Publisher, Time};

const WORLD: &str = "mci.world";
const ORGANIZATION: &str = "mci.organization";
const BRIDGEHEAD: &str = "mci.bridgehead";
const HOSPITAL: &str = "mci.hospital";
const AMBULANCE: &str = "mci.ambulance";
const FIREFIGHTER: &str = "mci.firefighter";

const FRAME: Time = Time::from_secs(1);
/// Messages name a model by one byte.
const MAX_OF_A_KIND: usize = 255;

pub const KINDS: &[crate::Kind] = &[
    (AMBULANCE, "Drives patients from bridgeheads to hospitals", ambulance::Ambulance::build),
    (BRIDGEHEAD, "Where rescued patients wait for an ambulance", sites::Bridgehead::build),
    (FIREFIGHTER, "Finds patients, gives first aid and carries them", firefighter::Firefighter::build),
    (HOSPITAL, "Treats patients in a number of beds", sites::Hospital::build),
    (ORGANIZATION, "Dispatches ambulances", organization::Organization::build),
    (WORLD, "The map of a mass-casualty incident, and its patients", world::World::build),
];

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

fn publish_state(publisher: &mut Publisher, initial: &str, all: &[&str]) -> Field<str> {
    let state = publisher.field("state", "", initial);
    publisher.states(state, all.iter().copied());
    state
}
