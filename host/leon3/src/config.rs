//! The model's table in the bench file. What it leaves out is as on QEMU's `leon3_generic`.

use std::path::PathBuf;

use flatsat_bench::{SettingError, Settings, deserialize};
use flatsat_sparc::Engine;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use toml::Table;

use crate::clock::Clock;
use crate::rtos::TaskSettings;

/// The kind that takes a usual region or device out.
pub const NONE: &str = "none";

#[derive(Deserialize)]
#[serde(remote = "Engine", rename_all = "snake_case")]
enum EngineKey {
    Interpreter,
    Translator,
}

/// What becomes of the run when the processor can go no further by itself.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reaction {
    End,
    Wait,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub program: PathBuf,
    #[serde(default)]
    pub clock: Clock,
    #[serde(default, with = "EngineKey")]
    pub engine: Engine,
    #[serde(default)]
    pub variables: Vec<String>,
    pub coverage: Option<PathBuf>,
    #[serde(default)]
    pub tasks: TaskSettings,
    pub power: Option<bool>,
    pub on_halt: Option<Reaction>,
    pub on_unmodelled: Option<Reaction>,
    pub on_endless_sleep: Option<Reaction>,
    #[serde(default)]
    memory: Table,
    #[serde(default)]
    devices: Table,
}

/// A number of bytes, such as `4096` or `"8MiB"`.
#[derive(Clone, Copy)]
pub struct Size(pub u64);

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let given = toml::Value::deserialize(deserializer)?;
        let text = given.as_str().map_or_else(|| given.to_string(), str::to_owned);
        let bytes = parse_size::Config::new().with_binary().parse_size(text).ok();
        let bytes = bytes.filter(|bytes| (1..=1 << 32).contains(bytes));
        bytes.map(Self).ok_or_else(|| D::Error::custom(format!("{given} is not a size from 1 to \"4GiB\"")))
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RegionKind {
    #[default]
    Ram,
    Rom,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Region {
    #[serde(default)]
    pub kind: RegionKind,
    pub address: u32,
    pub size: Size,
}

impl Region {
    pub fn end(&self) -> u64 {
        u64::from(self.address) + self.size.0
    }
}

impl Config {
    pub fn read(settings: &Settings) -> Result<Self, SettingError> {
        settings.forbid_to_server("program", "choose a node's code")?;
        settings.parse()
    }

    pub fn regions(&self) -> Result<Vec<(String, Region)>, SettingError> {
        let usual = toml::toml! {
            rom = { kind = "rom", address = 0, size = "8MiB" }
            ram = { address = 0x4000_0000, size = "128MiB" }
        };
        let read = |(name, table): (String, Table)| {
            let key = format!("memory.{name}");
            Ok((name, deserialize(table, &[]).map_err(|error| error.within(&key))?))
        };
        merged(usual, &self.memory, "memory")?.into_iter().map(read).collect()
    }

    pub fn devices(&self) -> Result<Vec<(String, Table)>, SettingError> {
        let usual = toml::toml! {
            uart = { kind = "apbuart", address = 0x8000_0100i64, interrupt = 3 }
            irqmp = { kind = "irqmp", address = 0x8000_0200i64 }
            timer = { kind = "gptimer", address = 0x8000_0300i64, interrupt = 6 }
        };
        merged(usual, &self.devices, "devices")
    }
}

/// The usual tables with the given keys laid over them, and without those of the kind `none`.
fn merged(mut usual: Table, given: &Table, section: &str) -> Result<Vec<(String, Table)>, SettingError> {
    for (name, keys) in given {
        let keys = keys.as_table().filter(|_| flatsat_kernel::is_name(name)).ok_or_else(|| {
            SettingError::new(
                format!("{section}.{name}"),
                "write a table here, named with letters and digits",
            )
        })?;
        if let toml::Value::Table(table) = usual.entry(name).or_insert_with(|| Table::new().into()) {
            table.extend(keys.clone());
        }
    }
    let tables = usual.into_iter().filter_map(|(name, table)| Some((name, table.as_table()?.clone())));
    Ok(tables.filter(|(_, table)| table.get("kind").and_then(|kind| kind.as_str()) != Some(NONE)).collect())
}
