//! A campaign file laid over its bench file, and where a key stands in the two.

use std::path::Path;

use toml::de::{DeTable, DeValue};
use toml::{Table, Value};

use crate::{BenchError, Source};

pub(crate) const BASE_KEY: &str = "campaign.bench";

impl Source {
    /// Reads the bench file that a campaign file names, unless that is done.
    pub(crate) fn with_base(mut self) -> Result<Self, BenchError> {
        let named = |root: Table| root.get("campaign")?.get("bench").cloned();
        // Spares a large bench file a second parse.
        let may_name = self.base.is_none() && self.text.contains("campaign");
        let Some(named) = may_name.then(|| self.text.parse().ok().and_then(named)).flatten() else {
            return Ok(self);
        };
        let refuse = |cause: &str| BenchError::new(format!("{}: {BASE_KEY}", self.find(BASE_KEY).0), cause);
        let path = Path::new(named.as_str().ok_or_else(|| refuse("write the bench file's path here"))?);
        let base = match self.files.get(path) {
            Some(bytes) => Self {
                name: format!("{} ({})", self.name, path.display()),
                text: String::from_utf8_lossy(bytes).into_owned(),
                folder: self.folder.clone(),
                ..Self::default()
            },
            None => {
                let path = self.folder.join(path);
                Self::read_alone(path.strip_prefix(".").unwrap_or(&path))
                    .map_err(|e| refuse(&e.to_string()))?
            }
        };
        if base.table()?.get("campaign").is_some_and(|campaign| campaign.get("bench").is_some()) {
            return Err(refuse("this must be a bench file, not another campaign"));
        }
        (self.folder, self.base) = (base.folder.clone(), Some(Box::new(base)));
        Ok(self)
    }

    /// All that the text says, with the bench file beneath it.
    pub fn table(&self) -> Result<Table, BenchError> {
        let syntax =
            |e: toml::de::Error| BenchError::new(self.place(e.span().map(|s| s.start)), e.message().trim());
        let own = self.text.parse().map_err(syntax)?;
        let Some(base) = &self.base else { return Ok(own) };
        let mut root = base.table()?;
        merge(&mut root, own);
        Ok(root)
    }

    /// `file:line` of a dotted key or, failing that, of the nearest table around it; and whether a
    /// file has the key itself.
    pub fn find(&self, key: &str) -> (String, bool) {
        let sources: Vec<_> = self.base.as_deref().into_iter().chain([self]).collect();
        let roots: Vec<_> = sources
            .iter()
            .map(|source| DeValue::Table(DeTable::parse_recoverable(&source.text).0.into_inner()))
            .collect();
        let (mut layers, mut place): (Vec<_>, _) =
            (sources.into_iter().zip(&roots).collect(), self.place(None));
        for part in key.split('.') {
            let mut index = part.parse::<usize>().ok();
            let found = layers.iter().filter_map(|&(source, value)| match value {
                DeValue::Table(table) => {
                    table.get_key_value(part).map(|(key, inner)| (source, key.span(), inner))
                }
                DeValue::Array(items) => {
                    let item = items.get(index?);
                    index = index?.checked_sub(items.len());
                    item.map(|item| (source, item.span(), item))
                }
                _ => None,
            });
            let found: Vec<_> = found.collect();
            let Some((source, span, _)) = found.last() else { return (place, false) };
            place = source.place(Some(span.start));
            layers = found.iter().map(|&(source, _, inner)| (source, inner.get_ref())).collect();
        }
        (place, true)
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.find(key).1
    }
}

/// Tables merge and lists of tables append. Anything else replaces.
fn merge(base: &mut Table, over: Table) {
    for (key, value) in over {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(base)), Value::Table(over)) => merge(base, over),
            (Some(Value::Array(base)), Value::Array(over)) if over.first().is_some_and(Value::is_table) => {
                base.extend(over)
            }
            (_, value) => drop(base.insert(key, value)),
        }
    }
}
