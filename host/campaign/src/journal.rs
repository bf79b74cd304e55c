//! `journal.jsonl`: every trial so far, from which an interrupted campaign goes on.
//!
//! The first line says what the campaign is, and each later one holds a batch. A last line without its
//! line end was being written when the process died, and is dropped.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use flatsat_bench::first_difference;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::trial::{Batch, Mark};

pub const JOURNAL: &str = "journal.jsonl";
const FORMAT: u32 = 1;
const LETTERS: [(Mark, char); 4] =
    [(Mark::Held, 'h'), (Mark::HeldCutShort, 'c'), (Mark::HeldVacuously, 'v'), (Mark::Violated, 'X')];

/// All that decides a campaign's result, by name, except `max_runs`: that only says how many trials count.
pub(crate) type Identity = BTreeMap<String, String>;

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    #[serde(default)]
    campaign: Identity,
}

#[derive(Serialize, Deserialize)]
struct Line {
    variant: usize,
    from: u64,
    to: u64,
    marks: String,
    crashes: Vec<(u64, String)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    idle: Vec<(String, u64)>,
}

pub(crate) struct Journal {
    path: PathBuf,
    file: BufReader<File>,
    lines_read: u64,
}

impl Journal {
    /// Opens the folder's journal, or begins one.
    pub fn open(folder: &Path, identity: &Identity) -> Result<Self, Error> {
        let path = folder.join(JOURNAL);
        let open = || File::options().read(true).write(true).create(true).truncate(false).open(&path);
        let file =
            fs::create_dir_all(folder).and_then(|()| open()).map_err(|error| unwritable(&path, error))?;
        // Some network file systems have no locks, which is no reason to refuse.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(Error::Input(format!("{}: a campaign is running in this folder", folder.display())));
        }
        let mut journal = Self { path, file: BufReader::new(file), lines_read: 0 };
        match journal.read::<Header>()? {
            None => journal.write(&Header { format: FORMAT, campaign: identity.clone() })?,
            Some(Header { format: FORMAT, campaign }) => {
                if let Some((key, now, then)) = first_difference(identity, &campaign) {
                    return Err(Error::Input(format!(
                        "{} holds another campaign: {key} was {then}, and is now {now}; undo that to resume it, \
                         or name a new folder",
                        folder.display()
                    )));
                }
            }
            Some(Header { format, .. }) => {
                return Err(journal.refuse(&format!("this flatsat reads format {FORMAT}, not {format}")));
            }
        }
        Ok(journal)
    }

    /// The next batch of an earlier sitting. Ask until there is none before appending.
    pub fn recall(&mut self) -> Result<Option<Batch>, Error> {
        let Some(Line { variant, from, to, marks, crashes, idle }) = self.read()? else { return Ok(None) };
        let mark = |letter| LETTERS.iter().find(|known| known.1 == letter).map(|known| known.0);
        let marks = marks.chars().map(mark).collect::<Option<_>>();
        let marks = marks.ok_or_else(|| self.refuse("the journal is damaged: unknown mark"))?;
        Ok(Some(Batch { variant, runs: from..to, marks, crashes, idle }))
    }

    pub fn append(&mut self, Batch { variant, runs, marks, crashes, idle }: Batch) -> Result<(), Error> {
        let marks =
            marks.iter().filter_map(|mark| Some(LETTERS.iter().find(|known| known.0 == *mark)?.1)).collect();
        self.write(&Line { variant, from: runs.start, to: runs.end, marks, crashes, idle })
    }

    /// Blames the line read last.
    pub fn refuse(&self, cause: &str) -> Error {
        Error::Input(format!("{}:{}: {cause}; name a new folder", self.path.display(), self.lines_read))
    }

    fn read<T: serde::de::DeserializeOwned>(&mut self) -> Result<Option<T>, Error> {
        let mut line = Vec::new();
        let mut read_whole = || {
            self.file.read_until(b'\n', &mut line)?;
            if !line.ends_with(b"\n") {
                let start = self.file.seek(SeekFrom::Current(-(line.len() as i64)))?;
                self.file.get_ref().set_len(start)?;
            }
            Ok(line.ends_with(b"\n"))
        };
        if !read_whole().map_err(|error| unwritable(&self.path, error))? {
            return Ok(None);
        }
        self.lines_read += 1;
        serde_json::from_slice(&line).map(Some).map_err(|_| self.refuse("the journal is damaged"))
    }

    fn write(&mut self, line: &impl Serialize) -> Result<(), Error> {
        let line = serde_json::to_string(line).map_err(io::Error::from);
        let written = line.and_then(|line| self.file.get_mut().write_all((line + "\n").as_bytes()));
        written.map_err(|error| unwritable(&self.path, error))
    }
}

fn unwritable(path: &Path, error: io::Error) -> Error {
    Error::Failed(format!("cannot write {}: {error}", path.display()))
}
