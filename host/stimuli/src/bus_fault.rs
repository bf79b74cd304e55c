//! A fault on a 1553 bus, whose numbers and times may be drawn.

use flatsat_bench::SettingError;
use flatsat_bus::injection;
use flatsat_kernel::{EntryRef, Kernel, Random, Type, Value};
use toml::{Table, Value as Toml};

use crate::Checked;
use crate::draw::{Domain, Draw};
use crate::keys::{Keys, refuse, required};

pub struct BusFault {
    pub bus: usize,
    pub inject: EntryRef,
    pub withdraw: EntryRef,
    table: Table,
    drawn: Vec<(String, Domain, Draw)>,
}

/// Told from the key and from how the distribution's parameters are written; the bus checks the rest.
fn domain_of(key: &str, distribution: &Table) -> Domain {
    let parameters = distribution.values().next();
    match parameters.map(|given| given.get(0).unwrap_or(given)) {
        _ if key == "probability" => Domain::PROBABILITY,
        Some(Toml::String(_)) if distribution.contains_key("one_of") => Domain::Any(Type::Text),
        Some(Toml::String(_)) => Domain::SPAN,
        Some(Toml::Boolean(_)) => Domain::Any(Type::Bool),
        _ => Domain::Any(Type::Int),
    }
}

fn to_toml(value: Value, domain: Domain) -> Toml {
    match (value, domain) {
        (Value::Int(nanos), Domain::Time(_)) => format!("{nanos}ns").into(),
        (Value::Int(n), _) => n.into(),
        (Value::Float(x), _) => x.into(),
        (Value::Text(text), _) => text.into(),
        (other, _) => (other == Value::Bool(true)).into(),
    }
}

impl BusFault {
    pub fn read(keys: Keys, kernel: &Kernel) -> Checked<Self> {
        let buses: Vec<_> =
            kernel.shop().iter().enumerate().filter(|(_, model)| model.kind == "bus").collect();
        let (bus, model) = match (keys.get::<String>("bus")?, buses.as_slice()) {
            (_, []) => return refuse("fault", "the bench has no bus"),
            (None, &[only]) => only,
            (None, _) => return refuse("", "the bench has several buses: add bus = \"NAME\""),
            (Some(name), _) => *buses.iter().find(|(_, model)| model.name == name).ok_or_else(|| {
                SettingError::unknown("bus", "bus", &name, buses.iter().map(|(_, model)| model.name.as_str()))
            })?,
        };
        let entry = |name| kernel.entry(&model.path(name)).map_err(|cause| SettingError::new("bus", cause));
        let table = required("fault", keys.get("fault"))?;
        let mut fault = Self {
            bus,
            inject: entry(injection::INJECT)?,
            withdraw: entry(injection::WITHDRAW)?,
            table,
            drawn: Vec::new(),
        };
        fault.check(kernel).map_err(|error| error.within("fault"))?;
        Ok(fault)
    }

    fn check(&mut self, kernel: &Kernel) -> Checked<()> {
        let (shop, bus) = (kernel.shop(), &kernel.shop()[self.bus].name);
        for (key, given) in &mut self.table {
            let Some(domain) = given.as_table().map(|distribution| domain_of(key, distribution)) else {
                continue;
            };
            let draw = Draw::read(given, domain).map_err(|error| error.within(key))?;
            *given = to_toml(draw.landmarks().swap_remove(0), domain);
            self.drawn.push((key.clone(), domain, draw));
        }
        injection::check(&self.table)?;
        // A drawn address may fall into a gap between terminals, but must be able to hit one.
        let aim = |table: &Table| injection::check_aim(table, bus, shop);
        match self.drawn.iter().find(|(key, ..)| key == "terminal") {
            None => aim(&self.table)?,
            Some((key, _, draw)) => {
                let (low, high) = draw.bounds();
                let hits = |address: u8| {
                    let mut trial = self.table.clone();
                    trial[key] = address.into();
                    (low..=high).contains(&address.into()) && aim(&trial).is_ok()
                };
                if !(0..=31).any(hits) {
                    aim(&self.table)?;
                }
            }
        }
        for (key, domain, draw) in &self.drawn {
            let mut trial = self.table.clone();
            for value in draw.landmarks() {
                trial[key] = to_toml(value, *domain);
                injection::check(&trial)?;
            }
        }
        Ok(())
    }

    pub fn draw(&self, random: &mut Random) -> Table {
        let mut table = self.table.clone();
        for (key, domain, draw) in &self.drawn {
            table[key] = to_toml(draw.value(random), *domain);
        }
        table
    }
}
