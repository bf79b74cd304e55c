//! `flatsat bus diff`.

use std::fs::File;
use std::path::PathBuf;

use anyhow::anyhow;
use flatsat_core::time::Time;
use flatsat_icd::Tolerances;
use flatsat_kernel::parse_duration;
use flatsat_record::diff::{self, Kind, Signals};

use super::dump::read_table;
use super::{Selection, unreadable, warn};
use crate::{Failure, terminal};

#[derive(clap::Args)]
pub struct Options {
    /// The recording to compare with
    #[arg(value_name = "A.c10")]
    a: PathBuf,
    /// The recording to check
    #[arg(value_name = "B.c10")]
    b: PathBuf,
    /// How much earlier or later a message may begin
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "0s")]
    time_tolerance: Time,
    /// How much a terminal's response time may differ
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "0s")]
    response_tolerance: Time,
    /// An interface definition, to show differences as signals
    #[arg(long, value_name = "TABLE")]
    icd: Option<PathBuf>,
    /// How much a signal may differ, in its unit; inf ignores it. May be repeated
    #[arg(long, value_name = "SIGNAL=X", value_parser = parse_tolerance, requires = "icd")]
    tolerance: Vec<(String, f64)>,
    /// Shift B's times so that both recordings begin with their first message
    #[arg(long)]
    align: bool,
    /// Kinds of difference that do not count
    #[arg(long, value_name = "KIND,...", value_delimiter = ',', value_enum)]
    ignore: Vec<Ignored>,
    /// Leave out messages that their recorder flagged as faulty
    #[arg(long, conflicts_with = "errors")]
    skip_faulty: bool,
    /// How many of the earliest differences to show, up to 1000
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(..=1000))]
    show: u16,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Ignored {
    Time,
    Bus,
    Errors,
    #[value(alias = "response_time")]
    ResponseTime,
}

fn parse_tolerance(text: &str) -> Result<(String, f64), String> {
    let (name, amount) = text.rsplit_once('=').ok_or("expected SIGNAL=NUMBER, such as gyro.rate_x=0.01")?;
    let number = amount.trim().parse().ok().filter(|number| *number >= 0.0);
    Ok((name.trim().into(), number.ok_or(format!("{amount:?} is not a number of zero or more"))?))
}

pub fn run(options: Options) -> Result<(), Failure> {
    let kind = |ignored: &Ignored| match ignored {
        Ignored::Time => Kind::Time,
        Ignored::Bus => Kind::Bus,
        Ignored::Errors => Kind::Errors,
        Ignored::ResponseTime => Kind::ResponseTime,
    };
    let icd = options.icd.as_deref().map(read_table).transpose()?;
    let signals = icd.as_ref().map(|icd| Tolerances::new(icd, &options.tolerance));
    let signals = signals.transpose().map_err(|cause| Failure::input(anyhow::anyhow!(cause)))?;
    let rules = diff::Options {
        filter: options.selection.into_filter()?,
        skip_faulty: options.skip_faulty,
        align: options.align,
        time_tolerance: options.time_tolerance,
        response_tolerance: options.response_tolerance,
        ignore: options.ignore.iter().map(kind).collect(),
        signals: signals.as_ref().map(|signals| signals as &dyn Signals),
        show: options.show.into(),
    };
    let files = [&options.a, &options.b];
    let [a, b] = files.map(|file| File::open(file).map_err(|error| unreadable(file, error)));
    let report = diff::diff(a?, b?, &rules).map_err(|error| unreadable(files[error.side], error))?;
    files.iter().zip(&report.damage).for_each(|(file, damage)| warn(file, damage));
    if report.equal && report.equal_messages == 0 {
        return Err(Failure::input(anyhow!(
            "there is no message to compare: none is chosen from either file"
        )));
    }
    match options.json {
        true => terminal::print(serde_json::to_string(&report).map_err(Failure::run)?)?,
        false => terminal::print(terminal::harmless(&report))?,
    }
    if let Some(side) = report.damage.iter().position(|damage| !damage.warnings.is_empty()) {
        return Err(unreadable(files[side], "it is damaged, so only what is readable was compared"));
    }
    if let Some(first) = report.first.first() {
        return Err(Failure::run(anyhow!("the recordings part at {} s", first.time_s)));
    }
    if !report.equal {
        return Err(Failure::run(anyhow!("the recordings differ")));
    }
    Ok(())
}
