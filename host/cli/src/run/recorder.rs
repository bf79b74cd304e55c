//! Writes a run's folder while it runs.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::anyhow;
use flatsat_bench::{Bench, Plan};
use flatsat_bus::BUSES;
use flatsat_kernel::{
    Description, Fault, FieldType, Level, Observation, Observer, Setup, Subject, Time, ValueRef, is_name,
};
use flatsat_net::Capture;
use flatsat_record::{chapter10, values};

use super::log::Log;
use crate::folder::{self, WholeWrites};

pub const TRAFFIC: &str = "bus.c10";
const VALUES: &str = "values.csv";
pub const SUMMARY: &str = "summary.json";

pub(super) fn unwritable(folder: &Path, name: &str, error: io::Error) -> anyhow::Error {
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
    log: Rc<RefCell<Log>>,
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
    values: values::Writer<WholeWrites>,
    /// Each with its file's name.
    captures: Vec<(String, Capture<BufWriter<File>>)>,
}

impl Streams {
    fn create(folder: &Path, layout: Layout, part: u64, start: Time) -> anyhow::Result<Self> {
        let [traffic_name, values_name] = [TRAFFIC, VALUES].map(|name| numbered(name, part));
        let buffered = |file| BufWriter::with_capacity(256 << 10, file);
        let traffic = folder::begin_new(&folder.join(&traffic_name), |file| {
            chapter10::Writer::new(buffered(file), layout.setup.epoch, &layout.buses)
        });
        let values = folder::begin_new(&folder.join(&values_name), |file| {
            values::Writer::new(WholeWrites::from(file), &layout.columns)
        });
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

impl Recorder {
    pub fn new(folder: Option<&Path>, records: bool, plan: &Plan, bench: &Bench) -> anyhow::Result<Self> {
        let [buses, networks] = [BUSES.section, "networks"].map(|section| bench.places(section));
        let mut recorder = Self {
            folder: PathBuf::new(),
            streams: None,
            buses,
            networks,
            log: Rc::default(),
            saves: HashMap::new(),
            was_restored: false,
        };
        let Some(folder) = folder else { return Ok(recorder) };
        recorder.folder = folder.into();
        recorder.log.replace(Log::create(folder)?);
        if records {
            let buses =
                bench.kernel.shop()[recorder.buses.clone()].iter().map(|bus| bus.name.clone()).collect();
            let networks = bench.kernel.shop()[recorder.networks.clone()].to_vec();
            let layout = Layout { setup: plan.setup, buses, networks, columns: bench.columns.clone() };
            recorder.streams = Some(Streams::create(folder, layout, 1, Time::ZERO)?);
        }
        Ok(recorder)
    }

    pub fn log(&self) -> Rc<RefCell<Log>> {
        self.log.clone()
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
        let log = &mut *self.log.borrow_mut();
        if !log.is_kept() {
            let warning = format!("{name} is not saved, since --no-record was given without --out");
            return log.add(time, model, Level::Warning, &warning).map_err(Fault::new);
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
        log.saved.push(file);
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
                self.log.borrow_mut().add(time, model_name, level, str::of(value)).map_err(Fault::new)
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
        self.log.borrow_mut().flush().map_err(Fault::new)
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
        self.log.borrow_mut().add(now, "simulator", Level::Information, &note).map_err(Fault::new)
    }

    fn close(&mut self, end: Time) -> Result<(), Fault> {
        self.end_part(end).map(drop)
    }
}
