//! Folders and files that never replace what is there.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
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

pub fn write_new(file: &Path, content: &[u8]) -> io::Result<()> {
    create_new(file)?.write_all(content)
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
