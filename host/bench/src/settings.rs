//! How a kind of model reads its table of the bench file.

use std::any::Any;
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use flatsat_kernel::{Speed, Time, Type, Value, parse_duration};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use wildmatch::WildMatch;

use crate::files::read_at_most;
use crate::overrides::lies_in;
use crate::{Contact, Plan, SettingError, sha256, sha256_of};

/// The keys that every model has, and that the bench reads for it.
pub const MODEL_KEYS: [&str; 6] = ["kind", "at", "real", "absent", "copies", "spares"];
const MAX_DATA_BYTES: u64 = 256 << 20;

/// One table of a bench file, without a model's [`MODEL_KEYS`].
pub struct Settings<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) key: &'a str,
    pub(crate) name: &'a str,
    pub(crate) copy: usize,
    pub(crate) table: &'a toml::Table,
    /// The key, path and hash of each file read.
    pub(crate) files: RefCell<Vec<(String, PathBuf, String)>>,
    pub(crate) parsed: &'a Parsed,
}

/// What the models of one build have made of files, by the files' hashes.
#[derive(Default)]
pub struct Parsed(RefCell<HashMap<String, Rc<dyn Any>>>);

/// Reads a part of a table as [`Settings::parse`] does. `also_known` are keys that were taken out of it.
pub fn deserialize<T: DeserializeOwned>(
    value: impl Into<toml::Value>,
    also_known: &[&str],
) -> Result<T, SettingError> {
    serde_path_to_error::deserialize(value.into())
        .map_err(|error| SettingError::from_serde(error, also_known))
}

impl Settings<'_> {
    /// Reads the table. Give `T` and its parts `#[serde(deny_unknown_fields)]`, and do not use
    /// `flatten` or `untagged`, which lose the place of an error.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, SettingError> {
        if let Some(inquiry) = &self.plan.registry.inquiry {
            inquiry.get_or_init(crate::Shape::of::<T>);
            return Err(SettingError::new("", "only the parameters were asked for"));
        }
        deserialize(self.table.clone(), if self.key.starts_with("models.") { &MODEL_KEYS } else { &[] })
    }

    /// Which of its table's `copies` the model is, from 0.
    pub fn copy(&self) -> usize {
        self.copy
    }

    /// The names of the bench's models of one kind, absent ones too, in the file's order.
    pub fn models_of_kind(&self, kind: &str) -> Vec<&str> {
        self.plan.models.iter().filter(|model| model.kind == kind).map(|model| model.name.as_str()).collect()
    }

    /// The port that `join --serial` names.
    pub fn serial_port(&self) -> Option<&Path> {
        self.plan.site.serial_port.as_deref()
    }

    /// Whether the server's operator has passed `--arm`.
    pub fn is_armed(&self) -> bool {
        self.plan.site.armed
    }

    /// Whether the run is paced at speed 1. A node learns this, and of `--arm`, only after it has
    /// built its models once to check them.
    pub fn is_real_time(&self) -> bool {
        self.plan.speed == Speed::Factor(1.0)
    }

    /// Whether this is a node that the server started, which has no terminal.
    pub fn is_spawned(&self) -> bool {
        self.plan.site.is_spawned
    }

    pub fn server_contact(&self) -> Contact {
        self.plan.site.contact.clone()
    }

    /// The names of this model's fields that the bench file records, connects, writes, judges or shows as
    /// progress. A model with very many possible fields, such as a program's variables, publishes these.
    pub fn mentioned_fields(&self) -> impl Iterator<Item = &str> {
        let Plan { recorded, connections, timeline, progress, stimuli, properties, .. } = self.plan;
        let connected = connections.iter().flat_map(|connection| [&connection.from, &connection.to]);
        let paths = recorded
            .iter()
            .chain(connected)
            .chain(timeline.iter().flat_map(|item| &item.write))
            .chain(progress);
        let stimuli = stimuli.iter().map(|(_, table)| table);
        let conditions = stimuli.clone().chain(properties).flat_map(toml::Table::values);
        let aimed = stimuli.filter(|table| self.is_target_of(table));
        paths
            .map(String::as_str)
            .chain(conditions.flat_map(strings).flat_map(words))
            .filter_map(move |path| path.strip_prefix(self.name)?.strip_prefix('.'))
            .chain(aimed.filter_map(|table| table.get("field")).flat_map(strings))
            .filter(|name| !name.contains(['*', '?']))
    }

    fn is_target_of(&self, stimulus: &toml::Table) -> bool {
        let is_named = |target| strings(target).any(|pattern| WildMatch::new(pattern).matches(self.name));
        let is_own_kind = |kind| strings(kind).any(|kind| self.models_of_kind(kind).contains(&self.name));
        let fits = [stimulus.get("target").map(is_named), stimulus.get("kind").map(is_own_kind)];
        fits.contains(&Some(true)) && !fits.contains(&Some(false))
    }

    /// Refuses `key` if a server has set it on a node that was joined by hand. `deed` is what
    /// that would let the server do: "choose a node's code".
    pub fn forbid_to_server(&self, key: &str, deed: &str) -> Result<(), SettingError> {
        match self.is_set_by_server(key) {
            true => Err(SettingError::new(key, format!("a server cannot {deed}"))),
            false => Ok(()),
        }
    }

    fn is_set_by_server(&self, key: &str) -> bool {
        self.plan.untrusted.iter().any(|set| lies_in(&format!("{}.{key}", self.key), set))
    }

    /// Where `path` leads, for a file that has been read and that the system must open too.
    pub fn locate(&self, path: &Path) -> PathBuf {
        self.plan.source.folder.join(path)
    }

    /// The content of the file that `key` names as `path`. Models open files only so, or by [`Self::open_file`].
    pub fn read_file(&self, key: &str, path: &Path) -> Result<Vec<u8>, SettingError> {
        Ok(self.read_with_hash(key, path)?.0)
    }

    /// The same, with the file's SHA-256.
    pub fn read_with_hash(&self, key: &str, path: &Path) -> Result<(Vec<u8>, String), SettingError> {
        let (file, whole_key) = (self.permit(key, path)?, format!("{}.{key}", self.key));
        let is_overridden = self.plan.overrides.iter().any(|set| lies_in(&whole_key, &set.key));
        let bytes = match self.plan.source.files.get(path) {
            Some(bundled) if !is_overridden => bundled.clone(),
            _ => read_at_most(&file, MAX_DATA_BYTES).map_err(|error| unreadable(key, &file, error))?,
        };
        let hash = sha256(&bytes);
        self.files.borrow_mut().push((whole_key, path.into(), hash.clone()));
        Ok((bytes, hash))
    }

    /// What `parse` makes of that file. Models that name the same file share one result.
    pub fn read_shared<T: Any, E: Display>(
        &self,
        key: &str,
        path: &Path,
        parse: impl FnOnce(&[u8]) -> Result<T, E>,
    ) -> Result<Rc<T>, SettingError> {
        let (bytes, hash) = self.read_with_hash(key, path)?;
        let mut parsed = self.parsed.0.borrow_mut();
        if let Some(known) = parsed.get(&hash).and_then(|known| known.clone().downcast().ok()) {
            return Ok(known);
        }
        let made = Rc::new(parse(&bytes).map_err(|error| SettingError::new(key, error))?);
        parsed.insert(hash, made.clone());
        Ok(made)
    }

    /// Opens a plain file of any size, for a model that streams it.
    pub fn open_file(&self, key: &str, path: &Path) -> Result<File, SettingError> {
        let file = self.permit(key, path)?;
        let (opened, hash) = open_with_hash(&file).map_err(|error| unreadable(key, &file, error))?;
        self.files.borrow_mut().push((format!("{}.{key}", self.key), path.into(), hash));
        Ok(opened)
    }

    /// Where `path` leads, unless a server has named a file outside the node's bench folder.
    fn permit(&self, key: &str, path: &Path) -> Result<PathBuf, SettingError> {
        let (folder, file) = (&self.plan.source.folder, self.locate(path));
        if self.is_set_by_server(key) {
            // A missing file gets the same answer, so the server learns nothing of this machine.
            let inside = file.canonicalize().and_then(|file| Ok(file.starts_with(folder.canonicalize()?)));
            if !inside.unwrap_or(false) {
                let cause = format!(
                    "the server names {}, which is no file in this node's bench folder",
                    path.display()
                );
                return Err(SettingError::new(key, cause));
            }
        }
        Ok(file)
    }
}

fn unreadable(key: &str, file: &Path, error: io::Error) -> SettingError {
    SettingError::new(key, format!("cannot read {}: {error}", file.display()))
}

/// A file is hashed again only when it has changed, since a campaign may open it for every run.
fn open_with_hash(path: &Path) -> io::Result<(File, String)> {
    static HASHES: Mutex<BTreeMap<(PathBuf, u64, SystemTime), String>> = Mutex::new(BTreeMap::new());
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    let (mut file, version) = (File::open(path)?, (path.to_owned(), metadata.len(), metadata.modified()?));
    let mut hashes = HASHES.lock().unwrap_or_else(PoisonError::into_inner);
    if !hashes.contains_key(&version) {
        hashes.insert(version.clone(), sha256_of(&file)?);
        file.rewind()?;
    }
    Ok((file, hashes[&version].clone()))
}

/// A string, or those of a list.
fn strings(value: &toml::Value) -> impl Iterator<Item = &str> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(toml::Value::as_str)
}

/// The runs of characters in a condition that may be paths.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c));
    parts.map(|word| word.trim_start_matches('-'))
}

/// A duration such as `"10ms"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span(pub Time);

/// A duration that is not zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period(pub Time);

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(deserializer)? {
            toml::Value::String(text) => parse_duration(&text).map(Self).map_err(D::Error::custom),
            other => Err(D::Error::custom(format!(
                "{other} is not a duration: write it with a unit, such as \"10ms\""
            ))),
        }
    }
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Span::deserialize(deserializer)? {
            Span(Time::ZERO) => Err(D::Error::custom("this must be at least 1ns")),
            Span(time) => Ok(Self(time)),
        }
    }
}

/// Converts what the bench file gives for a field or an argument of type `kind`.
pub fn value_from_toml(given: &toml::Value, kind: Type) -> Result<Value, String> {
    fn list<T: TryFrom<i64>>(items: &[toml::Value]) -> Option<Vec<T>> {
        items.iter().map(|item| item.as_integer()?.try_into().ok()).collect()
    }
    let value = match (kind, given) {
        (Type::Bool, toml::Value::Boolean(value)) => Some(Value::Bool(*value)),
        (Type::Int, toml::Value::Integer(value)) => Some(Value::Int(*value)),
        (Type::Float, toml::Value::Integer(value)) => Some(Value::Float(*value as f64)),
        (Type::Float, toml::Value::Float(value)) => Some(Value::Float(*value)),
        (Type::Text, toml::Value::String(value)) => Some(Value::Text(value.clone())),
        (Type::Bytes, toml::Value::Array(items)) => list(items).map(Value::Bytes),
        (Type::Words, toml::Value::Array(items)) => list(items).map(Value::Words),
        _ => None,
    };
    value.ok_or_else(|| format!("{kind} is needed here, not {given}"))
}
