//! `[models.NAME]`: the keys that every model has.

use serde::Deserialize;
use toml::Table;

use crate::sections::check_name;
use crate::{MODEL_KEYS, SettingError, deserialize};

/// The most models that one table may stand for.
const MAX_COPIES: usize = 100_000;

/// The [`MODEL_KEYS`].
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct CommonKeys {
    kind: Option<String>,
    at: Option<String>,
    real: bool,
    absent: bool,
    copies: Option<usize>,
    spares: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct ModelPlan {
    pub name: String,
    pub kind: String,
    /// The node that it runs on; without one, the server.
    pub at: Option<String>,
    /// Whether its unit is real hardware, for which the model only stands in.
    pub real: bool,
    /// Whether it takes no part until a stimulus adds it.
    pub absent: bool,
    /// Its table's key, which its copies share.
    pub key: String,
    /// Which of that table's models it is, from 0.
    pub(crate) copy: usize,
    pub(crate) table: Table,
}

impl ModelPlan {
    pub(crate) fn new(name: String, kind: String, at: Option<String>, table: Table) -> Self {
        Self { key: format!("models.{name}"), name, kind, at, real: false, absent: false, copy: 0, table }
    }

    /// Adds the models that a table stands for.
    pub(crate) fn read(name: String, mut table: Table, models: &mut Vec<Self>) -> Result<(), SettingError> {
        let common: Table =
            MODEL_KEYS.iter().filter_map(|&key| Some((key.into(), table.remove(key)?))).collect();
        let CommonKeys { kind, at, real, absent, copies, spares } = deserialize(common, &[])?;
        at.as_deref().map_or(Ok(()), |node| check_name("at", node))?;
        let misspelt = table.keys().find(|key| strsim::osa_distance(&key.to_lowercase(), "kind") <= 1);
        let kind = kind.ok_or_else(|| match misspelt {
            Some(key) => SettingError::unknown(key, "key", key, ["kind"]),
            None => SettingError::new("", "the key \"kind\" is missing"),
        })?;
        let model = Self { real, absent, ..Self::new(name, kind, at, table) };
        let (copies, spares) = match (copies, spares) {
            (None, None) => {
                models.push(model);
                return Ok(());
            }
            (None, Some(_)) => return Err(SettingError::new("spares", "give `copies` too, which may be 0")),
            (Some(copies), spares) => (copies, spares.unwrap_or(0)),
        };
        if copies.saturating_add(spares) > MAX_COPIES {
            return Err(SettingError::new(
                "copies",
                format!("a table stands for at most {MAX_COPIES} models"),
            ));
        }
        models.extend((0..copies + spares).map(|copy| Self {
            name: format!("{}{}", model.name, copy + 1),
            absent: absent || copy >= copies,
            copy,
            ..model.clone()
        }));
        Ok(())
    }
}
