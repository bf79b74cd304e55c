//! Writes a run's folder while it runs.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::anyhow;
use flatsat_bench::{Bench, Plan};
use flatsat_kernel::{
    Fault, FieldType, Level, Observation, Observer, Report, Subject, Time, ValueRef, is_name,
};
use flatsat_record::{chapter10, values};

use super::{folder, summary};
use crate::terminal;

pub const TRAFFIC: &str = "bus.c10";
pub const VALUES: &str = "values.csv";
pub const LOG: &str = "log.jsonl";
pub const SUMMARY: &str = "summary.json";
/// Log lines that the terminal also shows: of events, and of warnings and errors.
const SHOWN_LINES: usize = 20;

fn unwritable(folder: &Path, name: &str, error: io::Error) -> anyhow::Error {
    anyhow!("cannot write {}: {error}", folder.join(name).display())
}

pub struct Recorder {
    folder: PathBuf,
    streams: Option<Streams>,
    /// The places of the buses among the models.
    buses: Range<usize>,
    journal: Rc<RefCell<Journal>>,
}

struct Streams {
    traffic: chapter10::Writer<BufWriter<File>>,
    values: values::Writer<File>,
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
        let buses = bench.services.get("buses").cloned().unwrap_or_default();
        let mut recorder = Self { folder: PathBuf::new(), streams: None, buses, journal: Rc::default() };
        let Some(folder) = folder else { return Ok(recorder) };
        recorder.folder = folder.into();
        let create = |name| folder::create_new(&folder.join(name));
        let log = create(LOG).map_err(|error| unwritable(folder, LOG, error))?;
        recorder.journal.borrow_mut().file = Some((folder.into(), BufWriter::new(log)));
        if records {
            let names = bench.kernel.shop()[recorder.buses.clone()].iter().map(|bus| &bus.name);
            let buffered = |file| BufWriter::with_capacity(256 << 10, file);
            let traffic = create(TRAFFIC)
                .and_then(|file| chapter10::Writer::new(buffered(file), plan.setup.epoch, names));
            let values = create(VALUES).and_then(|file| values::Writer::new(file, &bench.columns));
            recorder.streams = Some(Streams {
                traffic: traffic.map_err(|error| unwritable(folder, TRAFFIC, error))?,
                values: values.map_err(|error| unwritable(folder, VALUES, error))?,
            });
        }
        Ok(recorder)
    }

    pub fn journal(&self) -> Rc<RefCell<Journal>> {
        self.journal.clone()
    }

    fn wrote(&self, name: &str, outcome: io::Result<()>) -> Result<(), Fault> {
        outcome.map_err(|error| Fault::new(unwritable(&self.folder, name, error)))
    }

    fn save(&self, time: Time, model: &str, name: &str, content: &[u8]) -> Result<(), Fault> {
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
        let file = self.folder.join(name);
        self.wrote(name, folder::write_new(&file, content))?;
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
                let written = streams.traffic.write(model - self.buses.start, &record);
                self.wrote(TRAFFIC, written)
            }
            (&Subject::Column(column), Some(streams)) => {
                let written = streams.values.set(time, column, cell(value));
                self.wrote(VALUES, written)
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
        if let Some(Streams { traffic, values }) = &mut self.streams {
            let traffic = traffic.advance(now).and_then(|()| traffic.flush());
            let values = values.advance(now).and_then(|()| values.flush());
            self.wrote(TRAFFIC, traffic).and(self.wrote(VALUES, values))?;
        }
        self.journal.borrow_mut().write(BufWriter::flush).map_err(Fault::new)
    }

    fn close(&mut self, end: Time) -> Result<(), Fault> {
        let Some(Streams { traffic, values }) = self.streams.take() else { return Ok(()) };
        self.wrote(TRAFFIC, traffic.finish(end).map(drop))
            .and(self.wrote(VALUES, values.finish(end).map(drop)))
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
        let name = ["debug", "information", "event", "warning", "error"][level as usize];
        if level > Level::Debug {
            let is_trouble = level >= Level::Warning;
            let shown = &mut self.shown[usize::from(is_trouble)];
            *shown += 1;
            if *shown <= SHOWN_LINES {
                let label = if is_trouble { format!("{name}: ") } else { String::new() };
                terminal::say(format_args!("{:>12.6} s  {source}: {label}{message}", time.as_secs_f64()));
            } else if *shown == SHOWN_LINES + 1 {
                terminal::say(format_args!("further lines like these go only to {LOG}"));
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
