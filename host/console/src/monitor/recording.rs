//! A Chapter 10 file of any size. A thread reads it once for each filter and leaves bookmarks, from
//! which rows are read when the page asks.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};
use std::time::Duration;

use flatsat_icd::Icd;
use flatsat_record::chapter10::{Bookmark, Damage, InTimeOrder, ReadError, Reader};
use serde_json::{Value, json};

use super::retries::Retries;
use super::row::row;
use super::survey::Survey;
use super::{Choice, Request, Views, window};
use crate::{Backend, lock, parse};

/// The messages between two bookmarks; more where a bookmark would take over a byte for each.
const BLOCK_MESSAGES: usize = 4096;
/// How long a call waits for a new filter's first rows, which spares the page an empty table.
const FIRST_ROWS: Duration = Duration::from_millis(100);

pub struct Recording {
    path: PathBuf,
    bytes: u64,
    table: Option<Icd>,
    views: Mutex<Views<Arc<View>>>,
    /// The channels that any filter has come across, with their names.
    channels: Mutex<BTreeMap<u16, Option<String>>>,
}

#[derive(Default)]
struct View {
    index: Mutex<Index>,
    grown: Condvar,
}

#[derive(Default)]
struct Index {
    /// Only those with a row.
    blocks: Vec<Arc<Block>>,
    rows: u64,
    survey: Survey,
    channels: BTreeMap<u16, Option<String>>,
    read_bytes: u64,
    damage: Damage,
    failure: Option<String>,
    is_complete: bool,
}

struct Block {
    rows: Range<u64>,
    bookmark: Bookmark,
    retries: Retries,
}

impl Recording {
    /// Refuses a file that cannot be read or holds no packet, and starts on the index.
    pub fn open(path: &Path, table: Option<Icd>) -> Result<Self, String> {
        let file = File::open(path).map_err(|error| error.to_string())?;
        let about = file.metadata().map_err(|error| error.to_string())?;
        if !about.is_file() {
            return Err("not a file; scrolling needs one that can be read again".into());
        }
        Reader::new(file).next_packet().map_err(|error| error.to_string())?;
        let (views, channels) = (Mutex::new(Views::new()), Mutex::default());
        let recording = Self { path: path.into(), bytes: about.len(), table, views, channels };
        recording.view(&Choice::default());
        Ok(recording)
    }

    fn view(&self, choice: &Choice) -> Arc<View> {
        let start = || {
            let view = Arc::<View>::default();
            let (path, choice, weak) = (self.path.clone(), choice.clone(), Arc::downgrade(&view));
            std::thread::spawn(move || {
                let failure = index(&path, &choice, &weak).err();
                if let Some(view) = weak.upgrade() {
                    let index = &mut *lock(&view.index);
                    (index.failure, index.is_complete) = (failure, true);
                    view.grown.notify_all();
                }
            });
            view
        };
        lock(&self.views).of(choice, start).clone()
    }

    fn rows(&self, request: &Request) -> Result<Value, String> {
        let view = self.view(&request.filter);
        let is_bare = |index: &mut Index| index.read_bytes == 0 && !index.is_complete;
        let waited = view.grown.wait_timeout_while(lock(&view.index), FIRST_ROWS, is_bare);
        let (index, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let (all, wanted) = (0..index.rows, request.among(0..index.rows));
        let later = &index.blocks[index.blocks.partition_point(|block| block.rows.end <= wanted.start)..];
        let blocks: Vec<_> =
            later.iter().take_while(|block| block.rows.start < wanted.end).cloned().collect();
        drop(index);
        let mut rows = Vec::new();
        for block in blocks {
            let read = self.read(&block, &request.filter, &wanted, &mut rows);
            read.map_err(|cause| format!("{}: {cause}", self.path.display()))?;
        }
        Ok(window(all, wanted.start, rows))
    }

    fn read(
        &self,
        block: &Block,
        choice: &Choice,
        wanted: &Range<u64>,
        rows: &mut Vec<Value>,
    ) -> Result<(), String> {
        let file = File::open(&self.path).map_err(|error| error.to_string())?;
        let mut messages = InTimeOrder::resume(file, &block.bookmark).map_err(|error| error.to_string())?;
        let (mut retries, mut number) = (block.retries.clone(), block.rows.start);
        while number < block.rows.end.min(wanted.end) {
            let message = messages.next_message().map_err(|error| error.to_string())?;
            let message = message.ok_or("the file has changed since it was opened")?;
            let retry = retries.follow(&message);
            if choice.accepts(&message, retry.is_some()) {
                if number >= wanted.start {
                    rows.push(row(&message, retry, self.table.iter()));
                }
                number += 1;
            }
        }
        Ok(())
    }

    fn survey(&self, choice: &Choice) -> Value {
        let view = self.view(choice);
        let (index, mut channels) = (lock(&view.index), lock(&self.channels));
        channels.extend(index.channels.clone());
        let warnings = index.damage.warnings.iter().map(ToString::to_string);
        json!({
            "channels": channels.iter().map(|(number, name)| json!({"number": number, "name": name})).collect::<Value>(),
            "counts": index.survey.counts,
            "timeline": index.survey.timeline(),
            "file": {
                "bytes": self.bytes,
                "read_bytes": index.read_bytes,
                "is_complete": index.is_complete,
                "damage": warnings.chain(index.failure.clone()).collect::<Value>(),
                "further_damage": index.damage.further_warnings,
            },
        })
    }
}

/// Fills a view, until the file ends or nobody wants the view.
fn index(path: &Path, choice: &Choice, view: &Weak<View>) -> Result<(), String> {
    let mut messages = InTimeOrder::new(Reader::new(File::open(path).map_err(|error| error.to_string())?));
    let (mut retries, mut survey, mut rows) = (Retries::default(), Survey::default(), 0);
    while let Some(view) = view.upgrade() {
        let mut block = Block { rows: rows..rows, bookmark: messages.bookmark(), retries: retries.clone() };
        let count = BLOCK_MESSAGES.max(block.bookmark.bytes() + retries.bytes());
        let more = take(&mut messages, count, choice, &mut retries, &mut survey, &mut rows);
        block.rows.end = rows;
        let (reader, index) = (messages.reader(), &mut *lock(&view.index));
        index.blocks.extend((!block.rows.is_empty()).then(|| Arc::new(block)));
        for channel in survey.channels() {
            index.channels.entry(channel).or_insert_with(|| reader.channel_name(channel).map(Into::into));
        }
        (index.rows, index.read_bytes) = (rows, reader.offset());
        index.survey.clone_from(&survey);
        index.damage.clone_from(reader.damage());
        view.grown.notify_all();
        if !more.map_err(|error| error.to_string())? {
            break;
        }
    }
    Ok(())
}

/// Counts up to `count` messages, and says whether there may be more.
fn take(
    messages: &mut InTimeOrder<File>,
    count: usize,
    choice: &Choice,
    retries: &mut Retries,
    survey: &mut Survey,
    rows: &mut u64,
) -> Result<bool, ReadError> {
    for _ in 0..count {
        let Some((message, time)) = messages.next_with_turn()? else { return Ok(false) };
        let is_retry = retries.follow(&message).is_some();
        if choice.has_channel(message.channel) {
            survey.add(&message, time, is_retry, *rows);
            *rows += u64::from(choice.accepts(&message, is_retry));
        }
    }
    Ok(true)
}

impl Backend for Recording {
    fn answer(&self, call: &str, body: Value) -> Result<Value, String> {
        match call {
            "hello" => {
                let title = self.path.file_name().unwrap_or_default().to_string_lossy();
                Ok(json!({"mode": "recording", "title": title}))
            }
            "bus_rows" => self.rows(&parse(call, body)?),
            "bus_survey" => Ok(self.survey(&parse::<Request>(call, body)?.filter)),
            _ => Err(format!("a recording has no call {call}")),
        }
    }
}
