//! `flatsat bus`: makes and reads Chapter 10 recordings.

mod cut;
mod diff;
mod dump;
mod infer;
mod record;
mod stats;
mod validate;
mod view;

use std::fs::File;
use std::path::{Path, PathBuf};

use flatsat_core::time::Time;
use flatsat_kernel::parse_duration;
use flatsat_record::chapter10::{Damage, Reader};
use flatsat_record::filter::Filter;

use crate::{Failure, terminal};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Give the counts, load, rates, response times and errors of a Chapter 10 recording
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
        flatsat bus dump out/bus.c10 --terminal 1,2 --from 500ms --to 2s --format csv\n  \
        flatsat bus dump flight.c10 --icd signals.csv > values.csv")]
    Dump(dump::Options),
    /// Open a Chapter 10 recording in the console's bus monitor, until Ctrl-C
    #[command(after_help = "Example:\n  flatsat bus view flight.c10 --icd signals.csv")]
    View(view::Options),
    /// Find where two Chapter 10 recordings part; exits with 1 if they do
    #[command(after_help = "Examples:\n  flatsat bus diff good.c10 out/bus.c10\n  \
        flatsat bus diff good.c10 capture/bus.c10 --align --time-tolerance 50us --ignore response-time")]
    Diff(diff::Options),
    /// Write the chosen messages of a Chapter 10 recording to a new one
    #[command(
        after_help = "Example:\n  flatsat bus cut flight.c10 --terminal 5 --from 10s --to 20s --out gyro.c10"
    )]
    Cut(cut::Options),
    /// Write a bench file from a recording: its terminals, messages and rates, or its replay
    #[command(after_help = "Examples:\n  flatsat bus infer flight.c10 --out bench.toml\n  \
        flatsat bus infer flight.c10 --replay --model 5 --out replay.toml")]
    Infer(infer::Options),
    /// Listen to a real bus through a board, without a bench and without transmitting
    #[command(after_help = "Example:\n  flatsat bus record --serial /dev/ttyUSB0 --for 1m --out capture")]
    Record(record::Options),
    /// Run the protocol tests of the RT Validation Test Plan against a terminal; exits with 1 if one fails
    #[command(after_help = "Examples:\n  flatsat bus validate bench.toml --terminal 5 --html rt5.html\n  \
        flatsat bus validate bench.toml --terminal gyro --spawn --only 5.2.1.3")]
    Validate(Box<validate::Options>),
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
    match command {
        Command::Infer(options) => infer::run(options),
        Command::Record(options) => record::run(options),
        Command::Validate(options) => validate::run(*options),
        Command::Stats { file, json } => stats::run(&file, json),
        Command::Diff(options) => diff::run(options),
        Command::Cut(options) => cut::run(options),
        Command::Dump(options) => dump::run(options),
        Command::View(options) => view::run(options),
    }
}

fn open(file: &Path) -> Result<Reader<File>, Failure> {
    File::open(file).map(Reader::new).map_err(|error| unreadable(file, error))
}

fn unreadable(file: &Path, error: impl std::fmt::Display) -> Failure {
    Failure::input(anyhow::anyhow!("{}: {error}", file.display()))
}

fn warn(file: &Path, damage: &Damage) {
    let Damage { warnings, further_warnings, skipped_bytes, .. } = damage;
    let summary = (*further_warnings > 0)
        .then(|| format!("{further_warnings} more warnings; {skipped_bytes} bytes skipped in all"));
    for line in warnings.iter().map(ToString::to_string).chain(summary) {
        terminal::say(format_args!("warning: {}: {line}", file.display()));
    }
}

/// Call it last. Other damage only leaves something out, but this may have changed what was given.
fn check_words(file: &Path, damage: &Damage) -> Result<(), Failure> {
    match damage.doubted_packets {
        0 => Ok(()),
        count => Err(unreadable(
            file,
            format_args!("{count} of its 1553 packets failed the checksum; their messages count as faulty"),
        )),
    }
}
