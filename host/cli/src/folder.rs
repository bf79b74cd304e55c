//! Folders and files that never replace what is there.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};

use crate::Failure;

/// What marks a JUnit report, for [`create_report`].
pub const JUNIT: &str = "<testsuites";

pub fn check_unused(folder: &Path) -> Result<(), Failure> {
    let cause = match fs::read_dir(folder).map(|mut entries| entries.next()) {
        Ok(None) => return Ok(()),
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        Ok(Some(_)) => "this folder already holds files, and is not overwritten; name a new one".into(),
        Err(error) => error.to_string(),
    };
    Err(Failure::input(anyhow!("{}: {cause}", folder.display())))
}

/// Creates `runs/NAME-N`, with a number above all that are there.
pub fn create_next(name: &str) -> Result<PathBuf, Failure> {
    let (runs, prefix) = (Path::new("runs"), format!("{name}-"));
    let create = || -> io::Result<PathBuf> {
        fs::create_dir_all(runs)?;
        let number =
            |entry: fs::DirEntry| entry.file_name().to_str()?.strip_prefix(&prefix)?.parse::<u32>().ok();
        let mut last = fs::read_dir(runs)?.flatten().filter_map(number).max().map_or(0, u64::from);
        loop {
            last += 1;
            let folder = runs.join(format!("{prefix}{last}"));
            match fs::create_dir(&folder) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                created => return created.map(|()| folder),
            }
        }
    };
    create().map_err(|error| {
        Failure::run(anyhow!("cannot create a folder in runs: {error}; name one with --out"))
    })
}

pub fn create_new(file: &Path) -> io::Result<File> {
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create_new(file)
}

/// Names a new file only once `begin` has written to it, so that a crash or a full disk leaves no stump.
pub fn begin_new<T>(file: &Path, begin: impl FnOnce(File) -> io::Result<T>) -> io::Result<T> {
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    let (opened, path) = flatsat_bench::draft_of(file)?.into_parts();
    let begun = begin(opened)?;
    path.persist_noclobber(file)?;
    Ok(begun)
}

pub fn write_new(file: &Path, content: &[u8]) -> io::Result<()> {
    begin_new(file, |mut opened| opened.write_all(content))
}

/// A new file that takes each write whole or not at all, so that a full disk leaves no half of a line.
pub struct WholeWrites {
    file: File,
    length: u64,
}

impl From<File> for WholeWrites {
    fn from(file: File) -> Self {
        Self { file, length: 0 }
    }
}

impl Write for WholeWrites {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write_all(bytes).inspect_err(|_| {
            // The first error is the one to tell.
            let _ = self.file.set_len(self.length).and_then(|()| self.file.seek(SeekFrom::End(0)));
        })?;
        self.length += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Replaces an earlier report, which is markup with `marker` near its start, but nothing else, such as the
/// first of `--junit *.xml`.
pub fn create_report(path: &Path, marker: &str) -> anyhow::Result<File> {
    let is_report = || -> io::Result<bool> {
        let mut start = Vec::new();
        File::open(path)?.take(4096).read_to_end(&mut start)?;
        Ok(start.is_empty() || start.starts_with(b"<") && String::from_utf8_lossy(&start).contains(marker))
    };
    let is_other = path.is_file() && !is_report().unwrap_or(false);
    ensure!(
        !is_other,
        "the report would overwrite {}, which is no earlier report; name another file",
        path.display()
    );
    let created = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create(path));
    created.with_context(|| format!("cannot write {}", path.display()))
}
