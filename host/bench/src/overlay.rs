//! A campaign file laid over its bench file, and where a key stands in the two.

use toml::de::{DeTable, DeValue};
use toml::{Table, Value};

use crate::{BenchError, Source};

pub(crate) const BASE_KEY: &str = "campaign.bench";

impl Source {
    /// All that the text says, over the bench file that a campaign file names. That is read, unless it is done.
    pub(crate) fn load(mut self) -> Result<(Self, Table), BenchError> {
        let own = self.table()?;
        let refuse = |cause: &str| BenchError::new(format!("{}: {BASE_KEY}", self.find(BASE_KEY).0), cause);
        let base = match (&self.base, named_base(&own)) {
            (_, None) => return Ok((self, own)),
            (Some(base), _) => Self::clone(base),
            (None, Some(named)) => {
                let path = self
                    .folder
                    .join(named.as_str().ok_or_else(|| refuse("write the bench file's path here"))?);
                Self::read(path.strip_prefix(".").unwrap_or(&path)).map_err(|e| refuse(&e.to_string()))?
            }
        };
        let mut root = base.table()?;
        if named_base(&root).is_some() {
            return Err(refuse("this must be a bench file, not another campaign"));
        }
        if self.base.is_none() {
            (self.folder, self.base) = (base.folder.clone(), Some(Box::new(base)));
        }
        merge(&mut root, own);
        Ok((self, root))
    }

    fn table(&self) -> Result<Table, BenchError> {
        self.text.parse().map_err(|error: toml::de::Error| {
            let start = error.span().map(|span| span.start);
            let rest = start.and_then(|start| self.text.get(start..)).unwrap_or_default();
            let lookalike = rest.lines().next().and_then(|line| line.chars().find_map(name_lookalike));
            BenchError::new(
                self.place(start),
                error.message().trim().to_owned() + &lookalike.unwrap_or_default(),
            )
        })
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

fn named_base(root: &Table) -> Option<&Value> {
    root.get("campaign")?.get("bench")
}

/// Names a character that a word processor puts in place of a plain one.
fn name_lookalike(character: char) -> Option<String> {
    let (what, plain) = match character {
        '“' | '”' | '„' | '‘' | '’' => ("a curly quote", "\""),
        '\u{a0}' | '\u{202f}' => ("a no-break space", "a plain one"),
        '−' | '–' => ("a dash", "-"),
        _ => return None,
    };
    Some(format!("; the line has {what} (U+{:04X}), so type {plain} instead", u32::from(character)))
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
