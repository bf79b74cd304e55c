//! Writes a run's folder while it runs.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::anyhow;
use flatsat_bench::{Bench, Plan};
use flatsat_bus::BUSES;
use flatsat_kernel::{
    Description, Fault, FieldType, Level, Observation, Observer, Report, Setup, Subject, Time, ValueRef,
    is_name,
};
use flatsat_net::Capture;
use flatsat_record::{chapter10, values};

use super::{folder, summary};
use crate::terminal;

pub const TRAFFIC: &str = "bus.c10";
const VALUES: &str = "values.csv";
pub const LOG: &str = "log.jsonl";
pub const SUMMARY: &str = "summary.json";
/// Log lines that the terminal also shows: of events, and of warnings and errors.
const SHOWN_LINES: usize = 20;

fn unwritable(folder: &Path, name: &str, error: io::Error) -> anyhow::Error {
    anyhow!("cannot write {}: {error}", folder.join(name).display())
}

/// `bus.c10`, then `bus-2.c10` and so on.
fn numbered(name: &str, number: u64) -> String {
    let end = name.len() - Path::new(name).extension().map_or(0, |extension| 1 + extension.len());
    if number == 1 { name.into() } else { format!("{}-{number}{}", &name[..end], &name[end..]) }
}

fn capture_name(network: &Description) -> String {
    format!("{}.pcapng", network.name)
}

pub struct Recorder {
    folder: PathBuf,
    streams: Option<Streams>,
    /// The places of the buses and the networks among the models.
    buses: Range<usize>,
    networks: Range<usize>,
    journal: Rc<RefCell<Journal>>,
    /// The number of the latest file under each name that a model has saved.
    saves: HashMap<String, u64>,
    was_restored: bool,
}

/// What every part of a recording starts with.
struct Layout {
    setup: Setup,
    buses: Vec<String>,
    networks: Vec<Description>,
    columns: Vec<String>,
}

/// One part of the recording. Time never goes back in it, so each restore begins another.
struct Streams {
    layout: Layout,
    part: u64,
    traffic: chapter10::Writer<BufWriter<File>>,
    values: values::Writer<File>,
    /// Each with its file's name.
    captures: Vec<(String, Capture<BufWriter<File>>)>,
}

impl Streams {
    fn create(folder: &Path, layout: Layout, part: u64, start: Time) -> anyhow::Result<Self> {
        let [traffic_name, values_name] = [TRAFFIC, VALUES].map(|name| numbered(name, part));
        let buffered = |file| BufWriter::with_capacity(256 << 10, file);
        let traffic = folder::create_new(&folder.join(&traffic_name))
            .and_then(|file| chapter10::Writer::new(buffered(file), layout.setup.epoch, &layout.buses));
        let values = folder::create_new(&folder.join(&values_name))
            .and_then(|file| values::Writer::new(file, &layout.columns));
        let capture = |network: &Description| {
            let name = numbered(&capture_name(network), part);
            let file = folder::create_new(&folder.join(&name));
            let capture = file.and_then(|file| Capture::new(BufWriter::new(file), network, &layout.setup));
            capture.map_err(|error| unwritable(folder, &name, error)).map(|capture| (name, capture))
        };
        Ok(Self {
            captures: layout.networks.iter().map(capture).collect::<Result<_, _>>()?,
            traffic: traffic.map_err(|error| unwritable(folder, &traffic_name, error))?,
            values: values.map_err(|error| unwritable(folder, &values_name, error))?.starting_at(start),
            layout,
            part,
        })
    }
}

/// The log and the saved files, which outlive the kernel's hold on the recorder.
#[derive(Default)]
pub struct Journal {
    file: Option<(PathBuf, BufWriter<File>)>,
    shown: [usize; 2],
    pub saved: Vec<PathBuf>,
}

impl Recorder {
    pub fn new(folder: Option<&Path>, records: bool, plan: &Plan, bench: &Bench) -> anyhow::Result<Self> {
        let [buses, networks] = [BUSES.section, "networks"].map(|section| bench.places(section));
        let mut recorder = Self {
            folder: PathBuf::new(),
            streams: None,
            buses,
            networks,
            journal: Rc::default(),
            saves: HashMap::new(),
            was_restored: false,
        };
        let Some(folder) = folder else { return Ok(recorder) };
        recorder.folder = folder.into();
        let log = folder::create_new(&folder.join(LOG)).map_err(|error| unwritable(folder, LOG, error))?;
        recorder.journal.borrow_mut().file = Some((folder.into(), BufWriter::new(log)));
        if records {
            let buses =
                bench.kernel.shop()[recorder.buses.clone()].iter().map(|bus| bus.name.clone()).collect();
            let networks = bench.kernel.shop()[recorder.networks.clone()].to_vec();
            let layout = Layout { setup: plan.setup, buses, networks, columns: bench.columns.clone() };
            recorder.streams = Some(Streams::create(folder, layout, 1, Time::ZERO)?);
        }
        Ok(recorder)
    }

    pub fn journal(&self) -> Rc<RefCell<Journal>> {
        self.journal.clone()
    }

    fn wrote(&self, name: &str, number: u64, outcome: io::Result<()>) -> Result<(), Fault> {
        outcome.map_err(|error| Fault::new(unwritable(&self.folder, &numbered(name, number), error)))
    }

    fn flush_captures(&mut self) -> Result<(), Fault> {
        let mut captures = self.streams.iter_mut().flat_map(|streams| &mut streams.captures);
        let flushed = captures.try_for_each(|(name, capture)| {
            capture.flush().map_err(|error| unwritable(&self.folder, name, error))
        });
        flushed.map_err(Fault::new)
    }

    /// Completes the present part of the recording, and gives its layout and number.
    fn end_part(&mut self, end: Time) -> Result<Option<(Layout, u64)>, Fault> {
        let captured = self.flush_captures();
        let Some(Streams { layout, part, traffic, values, .. }) = self.streams.take() else {
            return Ok(None);
        };
        self.wrote(TRAFFIC, part, traffic.finish(end).map(drop)).and(self.wrote(
            VALUES,
            part,
            values.finish(end).map(drop),
        ))?;
        captured.map(|()| Some((layout, part)))
    }

    fn save(&mut self, time: Time, model: &str, name: &str, content: &[u8]) -> Result<(), Fault> {
        if !name.split(['/', '.']).all(is_name) || name.eq_ignore_ascii_case(SUMMARY) {
            return Err(Fault::new(format!(
                "model {model} cannot save {name:?}: use a name like images/earth.png"
            )));
        }
        let journal = &mut *self.journal.borrow_mut();
        if journal.file.is_none() {
            let warning = format!("{name} is not saved, since --no-record was given without --out");
            return journal.log(time, model, Level::Warning, &warning).map_err(Fault::new);
        }
        let mut number = self.saves.get(name).map_or(1, |latest| latest + 1);
        let file = loop {
            let file = self.folder.join(numbered(name, number));
            match folder::write_new(&file, content) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists && number > 1 && file.exists() => {
                    number += 1
                }
                written => break self.wrote(name, number, written).map(|()| file)?,
            }
        };
        self.saves.insert(name.into(), number);
        journal.saved.push(file);
        Ok(())
    }
}

fn cell(value: ValueRef) -> values::Value {
    match value {
        ValueRef::Nothing => values::Value::Text(""),
        ValueRef::Bool(value) => values::Value::Bool(value),
        ValueRef::Int(value) => values::Value::Int(value),
        ValueRef::Float(value) => values::Value::Float(value),
        ValueRef::Text(value) => values::Value::Text(value),
        ValueRef::Bytes(value) => values::Value::Bytes(value),
        ValueRef::Words(value) => values::Value::Words(value),
    }
}

impl Observer for Recorder {
    fn observe(
        &mut self,
        Observation { time, model, model_name, subject, value }: Observation,
    ) -> Result<(), Fault> {
        match (subject, &mut self.streams) {
            (Subject::Trace, Some(streams)) if self.buses.contains(&model) => {
                let record = flatsat_bus::record_from_trace(<[u16]>::of(value));
                let (part, written) =
                    (streams.part, streams.traffic.write(model - self.buses.start, &record));
                self.wrote(TRAFFIC, part, written)
            }
            (Subject::Trace, Some(streams)) if self.networks.contains(&model) => {
                let (name, capture) = &mut streams.captures[model - self.networks.start];
                let written = capture.write(time, <[u16]>::of(value));
                written.map_err(|error| Fault::new(unwritable(&self.folder, name, error)))
            }
            (&Subject::Column(column), Some(streams)) => {
                let (part, written) = (streams.part, streams.values.set(time, column, cell(value)));
                self.wrote(VALUES, part, written)
            }
            (Subject::Trace | Subject::Column(_) | Subject::Watched(_), _) => Ok(()),
            (&Subject::Log(level), _) => {
                self.journal.borrow_mut().log(time, model_name, level, str::of(value)).map_err(Fault::new)
            }
            (Subject::File(name), _) => self.save(time, model_name, name, <[u8]>::of(value)),
        }
    }

    fn wants_traces(&self) -> bool {
        self.streams.is_some()
    }

    fn flush(&mut self, now: Time) -> Result<(), Fault> {
        if let Some(&mut Streams { part, ref mut traffic, ref mut values, .. }) = self.streams.as_mut() {
            let traffic = traffic.advance(now).and_then(|()| traffic.flush());
            let values = values.advance(now).and_then(|()| values.flush());
            self.wrote(TRAFFIC, part, traffic).and(self.wrote(VALUES, part, values))?;
        }
        self.flush_captures()?;
        self.journal.borrow_mut().write(BufWriter::flush).map_err(Fault::new)
    }

    fn restart(&mut self, ended: Time, now: Time) -> Result<(), Fault> {
        let is_start = !std::mem::replace(&mut self.was_restored, true) && ended == Time::ZERO;
        let mut note = format!("restored from {ended} to {now}");
        if let Some((layout, mut part)) = self.end_part(ended)? {
            if is_start {
                // No time has passed in these files, so a run from a stored state takes their names.
                for name in layout.networks.iter().map(capture_name).chain([TRAFFIC.into(), VALUES.into()]) {
                    self.wrote(&name, part, fs::remove_file(self.folder.join(&name)))?;
                }
            } else {
                part += 1;
                note += &format!(
                    "; recording goes on in {} and {}",
                    numbered(TRAFFIC, part),
                    numbered(VALUES, part)
                );
            }
            self.streams = Some(Streams::create(&self.folder, layout, part, now).map_err(Fault::new)?);
        }
        self.journal.borrow_mut().log(now, "simulator", Level::Information, &note).map_err(Fault::new)
    }

    fn close(&mut self, end: Time) -> Result<(), Fault> {
        self.end_part(end).map(drop)
    }
}

impl Journal {
    fn write(&mut self, write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> anyhow::Result<()> {
        let Some((folder, file)) = &mut self.file else { return Ok(()) };
        write(file).map_err(|error| unwritable(folder, LOG, error))
    }

    fn store(&mut self, time: Time, source: &str, level: &str, message: &str) -> anyhow::Result<()> {
        self.write(|file| {
            let line = serde_json::json!({"time_s": time.as_secs_f64(), "source": source, "level": level, "message": message});
            // In one piece, so that the buffer never passes on half a line.
            file.write_all(format!("{line}\n").as_bytes())
        })
    }

    fn log(&mut self, time: Time, source: &str, level: Level, message: &str) -> anyhow::Result<()> {
        let name = level.name();
        if level > Level::Debug {
            let is_trouble = level >= Level::Warning;
            let shown = &mut self.shown[usize::from(is_trouble)];
            *shown += 1;
            if *shown <= SHOWN_LINES {
                let label = if is_trouble { format!("{name}: ") } else { String::new() };
                terminal::say(format_args!("{:>12.6} s  {source}: {label}{message}", time.as_secs_f64()));
            } else if *shown == SHOWN_LINES + 1 {
                let fate =
                    if self.file.is_some() { "go only to" } else { "are left out; with --out they go to" };
                terminal::say(format_args!("further lines like these {fate} {LOG}"));
            }
        }
        self.store(time, source, name, message)
    }

    /// Adds the last line, which says how the run ended.
    pub fn end(&mut self, report: &Report) -> anyhow::Result<()> {
        let (ending, reason) = summary::ending(report);
        self.store(
            report.simulated,
            "simulator",
            if ending == "failed" { "error" } else { "event" },
            &reason,
        )?;
        self.write(BufWriter::flush)
    }
}
