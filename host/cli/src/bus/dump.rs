//! `flatsat bus dump`: lists a recording's messages, or decodes their signals.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use flatsat_bench::read_at_most;
use flatsat_icd::dump::Report;
use flatsat_icd::{Icd, MAX_TABLE_BYTES};
use flatsat_record::chapter10::InTimeOrder;
use flatsat_record::dump::{DumpError, Layout, dump};
use flatsat_record::filter::Filter;

use super::{Selection, check_words, open, unreadable, warn};
use crate::{Failure, terminal};

const ABSENT_SIGNALS_NAMED: usize = 10;

#[derive(clap::Args)]
pub struct Options {
    #[arg(value_name = "FILE.c10")]
    file: PathBuf,
    /// How to print each message [default: text]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Print the signals of this interface table (CSV or TOML) as CSV, in engineering units
    #[arg(long, value_name = "TABLE", conflicts_with = "errors")]
    icd: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Csv,
    Jsonl,
}

pub fn run(Options { file, format, icd, selection }: Options) -> Result<(), Failure> {
    let filter = selection.into_filter()?;
    match (icd, format) {
        (None, None | Some(Format::Text)) => list(&file, &filter, Layout::Text),
        (None, Some(Format::Csv)) => list(&file, &filter, Layout::Csv),
        (None, Some(Format::Jsonl)) => list(&file, &filter, Layout::JsonLines),
        (Some(table), None | Some(Format::Csv)) => decode(&file, &filter, &read_table(&table)?),
        (Some(_), _) => Err(Failure::input(anyhow::anyhow!("--icd writes only CSV; leave out --format"))),
    }
}

pub(super) fn read_table(table: &Path) -> Result<Icd, Failure> {
    let bytes = read_at_most(table, MAX_TABLE_BYTES as u64).map_err(|error| unreadable(table, error))?;
    Icd::parse(&table.to_string_lossy(), &bytes).map_err(Failure::input)
}

fn list(file: &Path, filter: &Filter, layout: Layout) -> Result<(), Failure> {
    let mut messages = InTimeOrder::new(open(file)?);
    match dump(&mut messages, filter, layout, io::stdout().lock()) {
        Err(DumpError::Read(error)) => Err(unreadable(file, error)),
        Err(DumpError::Write(error)) => terminal::printed(Err(error)),
        Ok(()) => {
            warn(file, messages.reader().damage());
            check_words(file, messages.reader().damage())
        }
    }
}

fn decode(file: &Path, filter: &Filter, icd: &Icd) -> Result<(), Failure> {
    let recording = File::open(file).map_err(|error| unreadable(file, error))?;
    let Report { messages, values, faulty, absent, excursions, damage } =
        match flatsat_icd::dump::dump(icd, recording, filter, io::stdout().lock()) {
            Ok(report) => report,
            Err(flatsat_icd::dump::DumpError::Write(error)) => return terminal::printed(Err(error)),
            Err(error) => return Err(unreadable(file, error)),
        };
    warn(file, &damage);
    if !absent.is_empty() {
        let (named, others) = absent.split_at(absent.len().min(ABSENT_SIGNALS_NAMED));
        let others = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        terminal::say(format_args!("warning: no message carries {}{others}", named.join(", ")));
    }
    for excursion in excursions {
        terminal::say(format_args!("warning: {excursion}"));
    }
    terminal::say(format_args!("Decoded {values} values from {messages} messages; left out {faulty} faulty"));
    check_words(file, &damage)
}
