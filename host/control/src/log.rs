//! `commands.jsonl`: a header, one line for each command, and one for the end of the run.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use flatsat_bench::Plan;
use flatsat_kernel::{Ending, Position, Time, ValueRef};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The log's name in a run's folder.
pub const COMMANDS: &str = "commands.jsonl";
/// The folder beside it that keeps the states which the run was restored to.
pub const RESTORED: &str = "restored";
pub(crate) const FORMAT: u32 = 1;

/// As [`Bench::files`](flatsat_bench::Bench) has them.
pub(crate) type Hashes = BTreeMap<String, String>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    pub format: u32,
    pub bench: String,
    pub bench_sha256: String,
    pub set: Vec<String>,
    pub seed: u64,
    /// These two decide what a run warns of at its end. Older logs lack them.
    pub duration_ns: Option<u64>,
    #[serde(default)]
    pub is_continued: bool,
    /// Of the files that the models read, by key. Older logs lack it.
    #[serde(default)]
    pub files_sha256: Hashes,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Line<'a> {
    ns: u64,
    after_events: bool,
    #[serde(rename = "do")]
    pub action: Action<'a>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Action<'a> {
    Write(Cow<'a, str>, Logged<'a>),
    Force(Cow<'a, str>, Logged<'a>),
    Release(Cow<'a, str>),
    Call(Cow<'a, str>, Logged<'a>),
    Emit(Cow<'a, str>),
    /// The stimulus's keys, as TOML.
    Inject(String),
    /// The state's number in [`RESTORED`].
    Restore(u64),
    End(End),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum End {
    Duration,
    Stopped(String),
    Abandoned(String),
    Idle,
    Interrupted,
    Failed(String),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Logged<'a> {
    Nothing,
    Bool(bool),
    Int(i64),
    /// As text, since JSON's numbers lack infinity and NaN, and readers round them.
    #[serde(serialize_with = "float_to_text", deserialize_with = "float_from_text")]
    Float(f64),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
    Words(Cow<'a, [u16]>),
}

fn float_to_text<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{value:?}"))
}

fn float_from_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
}

impl<'a> From<ValueRef<'a>> for Logged<'a> {
    fn from(value: ValueRef<'a>) -> Self {
        match value {
            ValueRef::Nothing => Self::Nothing,
            ValueRef::Bool(value) => Self::Bool(value),
            ValueRef::Int(value) => Self::Int(value),
            ValueRef::Float(value) => Self::Float(value),
            ValueRef::Text(value) => Self::Text(value.into()),
            ValueRef::Bytes(value) => Self::Bytes(value.into()),
            ValueRef::Words(value) => Self::Words(value.into()),
        }
    }
}

impl Logged<'_> {
    pub fn view(&self) -> ValueRef<'_> {
        match self {
            Self::Nothing => ValueRef::Nothing,
            Self::Bool(value) => ValueRef::Bool(*value),
            Self::Int(value) => ValueRef::Int(*value),
            Self::Float(value) => ValueRef::Float(*value),
            Self::Text(value) => ValueRef::Text(value),
            Self::Bytes(value) => ValueRef::Bytes(value),
            Self::Words(value) => ValueRef::Words(value),
        }
    }
}

impl From<&Ending> for End {
    fn from(ending: &Ending) -> Self {
        match ending {
            Ending::Duration => Self::Duration,
            Ending::Stopped(reason) => Self::Stopped(reason.clone()),
            Ending::Abandoned(reason) => Self::Abandoned(reason.clone()),
            Ending::Idle => Self::Idle,
            Ending::Interrupted => Self::Interrupted,
            Ending::Failed(failure) => Self::Failed(failure.cause.clone()),
        }
    }
}

impl Header {
    pub fn of(plan: &Plan, files_sha256: Hashes) -> Self {
        Self {
            format: FORMAT,
            bench: plan.source.name.clone(),
            bench_sha256: plan.source.hash(),
            set: plan.overrides.iter().map(ToString::to_string).collect(),
            seed: plan.setup.seed,
            duration_ns: plan.duration.map(Time::as_nanos),
            is_continued: plan.site.is_continued,
            files_sha256,
        }
    }
}

impl Line<'_> {
    pub fn position(&self) -> Position {
        Position { time: Time::from_nanos(self.ns), is_after_events: self.after_events }
    }
}

pub(crate) fn restored_file(folder: &Path, number: u64) -> PathBuf {
    folder.join(RESTORED).join(format!("{number}.state"))
}

pub(crate) struct Log {
    pub folder: PathBuf,
    file: BufWriter<File>,
    line: Vec<u8>,
}

impl Log {
    pub fn create(folder: &Path, plan: &Plan, files: &Hashes) -> Result<Self, String> {
        let file = File::create_new(folder.join(COMMANDS)).map_err(|error| unwritable(folder, &error))?;
        let mut log =
            Self { folder: folder.into(), file: BufWriter::with_capacity(64 << 10, file), line: Vec::new() };
        log.write(&Header::of(plan, files.clone()))?;
        log.flush()?;
        Ok(log)
    }

    pub fn add(&mut self, position: Position, action: Action) -> Result<(), String> {
        self.write(&Line { ns: position.time.as_nanos(), after_events: position.is_after_events, action })
    }

    pub fn flush(&mut self) -> Result<(), String> {
        self.file.flush().map_err(|error| unwritable(&self.folder, &error))
    }

    /// In one piece, so that the buffer never passes on half a line.
    fn write(&mut self, line: &impl Serialize) -> Result<(), String> {
        self.line.clear();
        let encoded = serde_json::to_writer(&mut self.line, line).map_err(io::Error::from);
        self.line.push(b'\n');
        encoded.and_then(|()| self.file.write_all(&self.line)).map_err(|e| unwritable(&self.folder, &e))
    }
}

fn unwritable(folder: &Path, error: &io::Error) -> String {
    format!("cannot write {}: {error}", folder.join(COMMANDS).display())
}
