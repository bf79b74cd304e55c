//! `flatsat bus`: makes and reads Chapter 10 recordings.

mod record;

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use flatsat_core::time::Time;
use flatsat_kernel::parse_duration;
use flatsat_record::chapter10::{Damage, InTimeOrder, Reader};
use flatsat_record::dump::{DumpError, Layout, dump};
use flatsat_record::filter::Filter;
use flatsat_record::stats::Stats;

use crate::{Failure, terminal};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Count the packets, messages and errors in a Chapter 10 recording
    #[command(after_help = "Example:\n  flatsat bus stats out/bus.c10 --json")]
    Stats {
        #[arg(value_name = "FILE.c10")]
        file: PathBuf,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// List the 1553 messages of a Chapter 10 recording, in time order
    #[command(after_help = "Examples:\n  flatsat bus dump out/bus.c10 --errors\n  \
        flatsat bus dump out/bus.c10 --terminal 1,2 --from 500ms --to 2s --format csv")]
    Dump {
        #[arg(value_name = "FILE.c10")]
        file: PathBuf,
        /// How to print each message
        #[arg(long, value_enum, default_value = "text")]
        format: Format,
        #[command(flatten)]
        selection: Selection,
    },
    /// Listen to a real bus through a board, without a bench and without transmitting
    #[command(after_help = "Example:\n  flatsat bus record --serial /dev/ttyUSB0 --for 1m --out capture")]
    Record(record::Options),
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Csv,
    Jsonl,
}

#[derive(clap::Args)]
pub struct Selection {
    /// Only messages to or from these terminals; 31 is broadcast
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = clap::value_parser!(u8).range(0..=31))]
    terminal: Vec<u8>,
    /// Only these subaddresses; 0 and 31 carry mode commands
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = clap::value_parser!(u8).range(0..=31))]
    subaddress: Vec<u8>,
    /// Only these channels, as numbered by `bus stats`
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    channel: Vec<u16>,
    /// Only messages that the recorder flagged as faulty
    #[arg(long)]
    errors: bool,
    /// Only messages that begin this long after the recording's start, or later
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    from: Option<Time>,
    /// Only messages that begin earlier than this after the recording's start
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    to: Option<Time>,
}

impl Selection {
    fn into_filter(self) -> Result<Filter, Failure> {
        let Self { terminal, subaddress, channel, errors, from, to } = self;
        if let Some((from, to)) = from.zip(to).filter(|(from, to)| from > to) {
            return Err(Failure::input(anyhow::anyhow!("--from {from} is later than --to {to}")));
        }
        Ok(Filter {
            channels: channel,
            terminals: terminal,
            subaddresses: subaddress,
            errors_only: errors,
            from,
            to,
        })
    }
}

pub fn run(command: Command) -> Result<(), Failure> {
    let printed = match command {
        Command::Record(options) => return record::run(options),
        Command::Stats { file, json } => {
            let stats = Stats::gather(&mut open(&file)?).map_err(|error| unreadable(&file, error))?;
            warn(&file, &stats.damage);
            let text = match json {
                true => serde_json::to_string(&stats).map_err(Failure::run)? + "\n",
                false => stats.to_string(),
            };
            io::stdout().write_all(text.as_bytes())
        }
        Command::Dump { file, format, selection } => {
            let layout = match format {
                Format::Text => Layout::Text,
                Format::Csv => Layout::Csv,
                Format::Jsonl => Layout::JsonLines,
            };
            let filter = selection.into_filter()?;
            let mut messages = InTimeOrder::new(open(&file)?);
            match dump(&mut messages, &filter, layout, io::stdout().lock()) {
                Err(DumpError::Read(error)) => return Err(unreadable(&file, error)),
                Err(DumpError::Write(error)) => Err(error),
                Ok(()) => {
                    warn(&file, messages.reader().damage());
                    Ok(())
                }
            }
        }
    };
    terminal::printed(printed)
}

fn open(file: &Path) -> Result<Reader<File>, Failure> {
    File::open(file).map(Reader::new).map_err(|error| unreadable(file, error))
}

fn unreadable(file: &Path, error: impl std::fmt::Display) -> Failure {
    Failure::input(anyhow::anyhow!("{}: {error}", file.display()))
}

fn warn(file: &Path, damage: &Damage) {
    let Damage { warnings, further_warnings, skipped_bytes } = damage;
    let summary = (*further_warnings > 0)
        .then(|| format!("{further_warnings} more warnings; {skipped_bytes} bytes skipped in all"));
    for line in warnings.iter().map(ToString::to_string).chain(summary) {
        terminal::say(format_args!("warning: {}: {line}", file.display()));
    }
}
