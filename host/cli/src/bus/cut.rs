//! `flatsat bus cut`.

use std::fs::{self, File};
use std::io::{BufWriter, ErrorKind};
use std::path::PathBuf;

use anyhow::anyhow;
use flatsat_record::chapter10::{CutError, Kept, cut};

use super::{Selection, check_words, open, unreadable, warn};
use crate::{Failure, terminal};

const BUFFER_BYTES: usize = 256 * 1024;

#[derive(clap::Args)]
pub struct Options {
    #[arg(value_name = "FILE.c10")]
    file: PathBuf,
    /// The recording to write, which must not exist
    #[arg(long, value_name = "NEW.c10")]
    out: PathBuf,
    /// Leave out messages that the recorder flagged as faulty
    #[arg(long, conflicts_with = "errors")]
    skip_faulty: bool,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(Options { file, out, skip_faulty, selection }: Options) -> Result<(), Failure> {
    let filter = selection.into_filter()?;
    let mut reader = open(&file)?;
    let output = File::create_new(&out).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => unreadable(&out, "it exists already; give --out a new name"),
        _ => unreadable(&out, error),
    })?;
    let output = BufWriter::with_capacity(BUFFER_BYTES, output);
    let Kept { messages, of } =
        cut(&mut reader, |it| filter.chooses(it, skip_faulty), output).map_err(|error| {
            // A part would look like the whole.
            let _ = fs::remove_file(&out);
            match error {
                CutError::Write(error) => Failure::run(anyhow!("cannot write {}: {error}", out.display())),
                error => unreadable(&file, error),
            }
        })?;
    warn(&file, reader.damage());
    terminal::print(format_args!("kept {messages} of {of} messages in {}", out.display()))?;
    check_words(&file, reader.damage())
}
