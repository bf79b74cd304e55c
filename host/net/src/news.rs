//! All that a gateway tells the bench, and `NAME.outside.jsonl`, which keeps it for a replay.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use flatsat_kernel::Time;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;
/// Well above the longest frame in hexadecimal.
const MAX_LINE_BYTES: u64 = 8192;

/// Why something was dropped. Each has a counter.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Loss {
    Malformed,
    Overflow,
    Blocked,
    TurnedAway,
}

pub(crate) const LOSS_FIELDS: [&str; 4] = ["malformed", "overflows", "blocked", "turned_away"];

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum News {
    /// The host's port of each forward.
    Ports(Vec<u16>),
    Frame(#[serde(with = "hex")] Vec<u8>),
    Dropped(Loss, String),
}

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Line<N> {
    ns: u64,
    news: N,
}

fn file_in(folder: &Path, network: &str) -> PathBuf {
    folder.join(format!("{network}.outside.jsonl"))
}

pub(crate) struct Writer {
    path: PathBuf,
    file: File,
}

impl Writer {
    pub fn create(folder: &Path, network: &str) -> Result<Self, String> {
        let path = file_in(folder, network);
        let file = File::create_new(&path).map_err(|error| unwritable(&path, error))?;
        let mut writer = Self { path, file };
        writer.write([Header { format: FORMAT }]).map(|()| writer)
    }

    pub fn add(&mut self, now: Time, news: &[News]) -> Result<(), String> {
        self.write(news.iter().map(|news| Line { ns: now.as_nanos(), news }))
    }

    /// In one piece, so that the file never ends in half a line.
    fn write(&mut self, lines: impl IntoIterator<Item = impl Serialize>) -> Result<(), String> {
        let mut text = Vec::new();
        for line in lines {
            serde_json::to_writer(&mut text, &line).map_err(|error| unwritable(&self.path, error))?;
            text.push(b'\n');
        }
        self.file.write_all(&text).map_err(|error| unwritable(&self.path, error))
    }
}

fn unwritable(path: &Path, error: impl std::fmt::Display) -> String {
    format!("cannot write {}: {error}", path.display())
}

pub(crate) struct Reader {
    path: PathBuf,
    file: BufReader<File>,
    number: u64,
    ahead: Option<Line<News>>,
}

impl Reader {
    pub fn open(folder: &Path, network: &str) -> Result<Self, String> {
        let path = file_in(folder, network);
        let file = File::open(&path).map_err(|error| format!("{}: {error}", path.display()))?;
        let mut reader = Self { path, file: BufReader::new(file), number: 0, ahead: None };
        match reader.read()? {
            Some(Header { format: FORMAT }) => reader.ahead = reader.read()?,
            Some(Header { format }) => {
                return Err(reader.blame(format_args!("this flatsat reads format {FORMAT}, not {format}")));
            }
            None => return Err(reader.blame("the log is empty")),
        }
        Ok(reader)
    }

    /// The news of this instant.
    pub fn take(&mut self, now: Time) -> Result<Vec<News>, String> {
        let mut all = Vec::new();
        while let Some(Line { ns, news }) = self.ahead.take_if(|line| line.ns <= now.as_nanos()) {
            if ns < now.as_nanos() {
                let time = Time::from_nanos(ns);
                return Err(self.blame(format_args!("this is for {time}, but the run is at {now}")));
            }
            all.push(news);
            self.ahead = self.read()?;
        }
        Ok(all)
    }

    fn read<T: DeserializeOwned>(&mut self) -> Result<Option<T>, String> {
        let mut line = Vec::new();
        self.number += 1;
        match (&mut self.file).take(MAX_LINE_BYTES).read_until(b'\n', &mut line) {
            Ok(0) => Ok(None),
            Ok(_) => serde_json::from_slice(&line)
                .map(Some)
                .map_err(|error| self.blame(format_args!("this is no line of a network's log: {error}"))),
            Err(error) => Err(self.blame(error)),
        }
    }

    fn blame(&self, cause: impl std::fmt::Display) -> String {
        format!("{}:{}: {cause}", self.path.display(), self.number)
    }
}
