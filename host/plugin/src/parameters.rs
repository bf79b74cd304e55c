//! The keys of a plugin's table in the bench file.

use flatsat_bench::{SettingError, Span, deserialize, value_from_toml};
use flatsat_kernel::Value;

use crate::place::Place;

pub struct Parameters {
    table: toml::Table,
    asked: Vec<String>,
    /// The first required key that is not there.
    missing: Option<String>,
}

impl Parameters {
    pub fn new(table: toml::Table) -> Self {
        Self { table, asked: ["library", "power", "bus"].map(String::from).into(), missing: None }
    }

    fn ask(&mut self, key: &str) -> Option<&toml::Value> {
        self.asked.push(key.into());
        self.table.get(key)
    }

    /// Puts a parameter in its place, and gives its length; `None` if the bench does not have it.
    pub fn read(
        &mut self,
        key: &str,
        is_required: bool,
        is_duration: bool,
        place: Place,
    ) -> Result<Option<usize>, SettingError> {
        let refuse = |cause| SettingError::new(key, cause);
        let put = |place: Place, given: &toml::Value| {
            let value = match is_duration {
                true => {
                    let Span(time) = deserialize(given.clone(), &[]).map_err(|error| error.within(key))?;
                    Value::Int(time.as_nanos() as i64)
                }
                false => value_from_toml(given, place.kind).map_err(refuse)?,
            };
            place.put(value.view()).map_err(refuse)
        };
        let Some(given) = self.ask(key) else {
            self.missing = self.missing.take().or(is_required.then(|| key.into()));
            return Ok(None);
        };
        let Some(elements) = place.elements() else { return put(place, given).map(Some) };
        let length = elements.len();
        let items = given.as_array().filter(|items| items.len() == length);
        let items = items.ok_or_else(|| refuse(format!("a list of {length} is needed here, not {given}")))?;
        elements.zip(items).try_for_each(|(element, item)| put(element, item).map(drop))?;
        Ok(Some(length))
    }

    /// Refuses a key that nothing read.
    pub fn check_known(&self) -> Result<(), SettingError> {
        let known = self.asked.iter().map(String::as_str).chain(flatsat_bench::MODEL_KEYS);
        match self.table.keys().find(|key| !self.asked.contains(key)) {
            Some(key) => Err(SettingError::unknown(key, "key", key, known)),
            None => Ok(()),
        }
    }

    /// Refuses the lack of a required key. A key that nothing read is likely its misspelling.
    pub fn check_complete(&self) -> Result<(), SettingError> {
        self.missing.as_ref().map_or(Ok(()), |key| {
            self.check_known().and(Err(SettingError::new("", format!("the key {key:?} is missing"))))
        })
    }
}
