//! `flatsat bus infer`: a bench file from a recording.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use flatsat_record::infer::{Driver, Survey};

use super::{open, unreadable, warn};
use crate::{Failure, terminal};

#[derive(clap::Args)]
pub struct Options {
    #[arg(value_name = "FILE.c10")]
    file: PathBuf,
    /// Write the bench that replays the recording, not one with a schedule
    #[arg(long)]
    replay: bool,
    /// Take these terminals out of the replay, and give each a model
    #[arg(long, requires = "replay", value_name = "N,...", value_delimiter = ',', value_parser = clap::value_parser!(u8).range(0..=30))]
    model: Vec<u8>,
    /// A new file to write, instead of standard output
    #[arg(long, value_name = "BENCH.toml")]
    out: Option<PathBuf>,
}

pub fn run(Options { file, replay, model, out }: Options) -> Result<(), Failure> {
    let mut reader = open(&file)?;
    let survey = Survey::gather(&mut reader).map_err(|error| unreadable(&file, error))?;
    warn(&file, reader.damage());
    if let Some(address) = model.iter().find(|&&address| !survey.has_terminal(address)) {
        return Err(unreadable(&file, format_args!("terminal {address} never answers in it")));
    }
    let text = if replay {
        let path = path_in_bench(&file, out.as_deref()).map_err(Failure::input)?;
        let path = path.to_str().ok_or_else(|| unreadable(&file, "a bench file needs a path in UTF-8"))?;
        survey.bench(Driver::Replay { file: path, models: &model })
    } else {
        survey.bench(Driver::Schedule)
    };
    let Some(out) = out else { return terminal::printed(io::stdout().write_all(text.as_bytes())) };
    let written = File::create_new(&out).and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|error| Failure::input(anyhow::anyhow!("cannot write {}: {error}", out.display())))
}

/// A bench's paths start at its own folder. For standard output that is unknown, so the path is absolute.
fn path_in_bench(file: &Path, bench: Option<&Path>) -> anyhow::Result<PathBuf> {
    let Some(bench) = bench else { return Ok(std::path::absolute(file)?) };
    // `..` leads out of the folder that a link points to.
    let real_folder = |file| std::path::absolute(file)?.with_file_name("").canonicalize();
    let base = real_folder(bench).with_context(|| format!("cannot write {}", bench.display()))?;
    let file = real_folder(file)?.join(file.file_name().unwrap_or_default());
    Ok(pathdiff::diff_paths(&file, base).unwrap_or(file))
}
