//! A bench file's text.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{BenchError, read_at_most};

const MAX_BENCH_BYTES: u64 = 64 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Source {
    /// How errors name the file.
    pub name: String,
    pub text: String,
    /// What the paths in it are relative to.
    pub folder: PathBuf,
    /// The files that a bundled bench carries, by the paths that its text gives them.
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    /// For a campaign file, the bench file that it is laid over. `folder` is then that file's.
    pub base: Option<Box<Source>>,
}

pub fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// The same for all that `content` gives.
pub fn sha256_of(mut content: impl io::Read) -> io::Result<String> {
    let mut hash = Sha256::new();
    io::copy(&mut content, &mut hash)?;
    Ok(format!("{:x}", hash.finalize()))
}

impl Source {
    /// The SHA-256 of the text, after that of the bench file beneath it.
    pub fn hash(&self) -> String {
        let base = self.base.as_ref().map_or("", |base| &base.text);
        sha256([base, &self.text].concat().as_bytes())
    }

    pub fn read(path: &Path) -> Result<Self, BenchError> {
        let name = path.display().to_string();
        let bytes = read_at_most(path, MAX_BENCH_BYTES).map_err(|error| BenchError::new(&name, error))?;
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let source = Self { name, text: text.into_owned(), folder: folder.into(), ..Self::default() };
        match malformed {
            true => {
                let offset = source.text.find(char::REPLACEMENT_CHARACTER);
                Err(BenchError::new(source.place(offset), "this is not UTF-8 text; save the file as UTF-8"))
            }
            false => Ok(source),
        }
    }

    /// `file:line` of a byte offset.
    pub(crate) fn place(&self, offset: Option<usize>) -> String {
        match offset {
            Some(offset) => {
                let line = 1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
                format!("{}:{line}", self.name)
            }
            None => self.name.clone(),
        }
    }
}
