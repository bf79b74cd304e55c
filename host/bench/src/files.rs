//! Reading and writing users' files safely.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use tempfile::NamedTempFile;

/// A whole file, unless it has more than `limit` bytes.
pub fn read_at_most(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    // A pipe has no length to ask for.
    match file.metadata()?.len() > limit || file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        true => Err(io::Error::other(format!("it is larger than the limit of {} MiB", limit >> 20))),
        false => Ok(bytes),
    }
}

/// A hidden file beside `file`, to be given that name once it is whole. So a crash or a full disk
/// leaves no stump.
pub fn draft_of(file: &Path) -> io::Result<NamedTempFile> {
    // Made like any other file, since tempfile's own are for their owner's eyes only.
    let folder = file.parent().unwrap_or(Path::new(""));
    tempfile::Builder::new().prefix(".writing-").make_in(folder, |path| File::create_new(path))
}
