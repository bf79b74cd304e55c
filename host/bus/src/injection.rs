//! Faults that come and go during a run, through a bus's routines `inject` and `withdraw`.
//!
//! `inject` takes an [`order`], and replies with an empty text or with why it refuses. `withdraw` takes an
//! order's id. Both hold for the messages that start from then on. An order replaces an earlier one with
//! the same id, and withdrawing a fault that is spent or unknown does nothing.

use flatsat_bench::{Parameter, SettingError, Shape, check_range, deserialize};
use flatsat_core::mil1553::FaultRule;
use flatsat_kernel::Description;
use serde::{Deserialize, Serialize};

use crate::BUSES;
use crate::faults::{FaultSettings, Kind};
use crate::port::Role;

/// The name of the routine that takes an [`order`].
pub const INJECT: &str = "inject";
/// The name of the routine that takes an order's id.
pub const WITHDRAW: &str = "withdraw";

const ID: &str = "id";
const PROBABILITY: &str = "probability";
const BROADCAST: u8 = 31;
/// Far above what all the keys need.
const MAX_ORDER_BYTES: usize = 4096;

/// The keys of a fault that may be ordered.
pub fn keys() -> Vec<Parameter> {
    [Shape::of::<FaultSettings>().keys(), &[Parameter::optional(PROBABILITY, Shape::Number)]].concat()
}

/// Refuses a table that is no fault. It has the keys of `[[buses.NAME.faults]]`, and may have `probability`.
pub fn check(fault: &toml::Table) -> Result<(), SettingError> {
    read(String::new(), fault.clone()).map(drop)
}

/// Refuses a fault for an address at which the bus has no terminal.
pub fn check_aim(fault: &toml::Table, bus: &str, shop: &[Description]) -> Result<(), SettingError> {
    let aim = read(String::new(), fault.clone())?.1.rule.selector.address;
    let Some(address) = aim.filter(|&address| address != BROADCAST) else { return Ok(()) };
    let mut ports = (shop.iter().flat_map(|model| &model.ports))
        .filter(|port| port.section == BUSES.section && port.target.as_ref().is_none_or(|name| name == bus));
    let may_answer = |port: &flatsat_kernel::Port| match serde_json::from_str(&port.settings) {
        Ok(Role::Terminal(spec)) => spec.config.address == address,
        Ok(Role::Controller(_)) => false,
        // A replay, or a board, may have units that the bench does not list.
        Ok(Role::Raw {}) | Err(_) => true,
    };
    match ports.any(may_answer) {
        true => Ok(()),
        false => Err(SettingError::new("terminal", format!("{bus} has no terminal at address {address}"))),
    }
}

/// The argument of `inject`: the fault's keys and `id`, as TOML.
pub fn order(id: &str, fault: &toml::Table) -> String {
    let mut order = fault.clone();
    order.insert(ID.into(), id.into());
    order.to_string()
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Injection {
    pub id: String,
    pub rule: FaultRule,
    /// Of striking each message that the rule matches.
    pub probability: Option<f64>,
}

pub(crate) fn parse(order: &str) -> Result<(Kind, Injection), SettingError> {
    if order.len() > MAX_ORDER_BYTES {
        return Err(SettingError::new("", format!("an order has at most {MAX_ORDER_BYTES} bytes")));
    }
    let mut fault = order.parse::<toml::Table>().map_err(|error| SettingError::new("", error.message()))?;
    match fault.remove(ID) {
        Some(toml::Value::String(id)) => read(id, fault),
        _ => Err(SettingError::new(ID, "an order needs this key, as a text")),
    }
}

fn read(id: String, mut fault: toml::Table) -> Result<(Kind, Injection), SettingError> {
    let probability = fault.remove(PROBABILITY).map(|given| {
        let given: f64 = deserialize(given, &[]).map_err(|error| error.within(PROBABILITY))?;
        check_range(PROBABILITY, given, 0.0..=1.0)
    });
    let probability = probability.transpose()?;
    if probability.is_some() && fault.contains_key("every") {
        return Err(SettingError::new("every", "give this or `probability`, not both"));
    }
    let settings: FaultSettings = deserialize(fault, &[PROBABILITY])?;
    Ok((settings.kind, Injection { id, rule: settings.into_rule()?, probability }))
}
