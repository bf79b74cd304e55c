//! `--perfetto`.

use std::fs::File;
use std::io::{self, BufWriter};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::anyhow;
use flatsat_bench::Bench;
use flatsat_kernel::{Fault, FieldType, Level, Observation, Observer, Subject, Time};
use flatsat_leon3::Switch;
use flatsat_record::perfetto::Writer;

use crate::{Failure, folder};

#[derive(clap::Args, Clone, Default, PartialEq, Eq)]
pub struct Perfetto {
    /// Write task switches and bus messages to this new file, as a Perfetto trace
    #[arg(long, value_name = "FILE")]
    perfetto: Option<PathBuf>,
}

struct Tracer {
    file: PathBuf,
    writer: Writer<BufWriter<File>>,
    buses: Range<usize>,
    boards: Vec<usize>,
}

fn unwritable(file: &Path, error: io::Error) -> anyhow::Error {
    anyhow!("cannot write {}: {error}", file.display())
}

impl Perfetto {
    /// Refuses before a run has left anything behind.
    pub fn check_unused(&self) -> Result<(), Failure> {
        match self.perfetto.as_ref().filter(|file| file.exists()) {
            Some(file) => Err(Failure::input(anyhow!(
                "{}: this file exists, and is not overwritten; name a new one",
                file.display()
            ))),
            None => Ok(()),
        }
    }

    /// Has the bench write the trace, if one is wanted.
    pub fn observe(&self, bench: &mut Bench) -> Result<(), Failure> {
        let Some(file) = self.perfetto.clone() else { return Ok(()) };
        let out = folder::create_new(&file).map_err(|error| Failure::input(unwritable(&file, error)))?;
        let models = bench.kernel.shop().iter().enumerate();
        let boards = models.filter(|(_, model)| model.kind == "leon3").map(|(place, _)| place).collect();
        let (writer, buses) = (Writer::new(BufWriter::new(out)), bench.places(flatsat_bus::BUSES.section));
        bench.kernel.add_observer(Box::new(Tracer { file, writer, buses, boards }));
        Ok(())
    }
}

impl Tracer {
    fn write(
        &mut self,
        write: impl FnOnce(&mut Writer<BufWriter<File>>) -> io::Result<()>,
    ) -> Result<(), Fault> {
        write(&mut self.writer).map_err(|error| Fault::new(unwritable(&self.file, error)))
    }
}

impl Observer for Tracer {
    fn observe(&mut self, observation: Observation) -> Result<(), Fault> {
        let Observation { time, model, model_name, subject, value } = observation;
        match subject {
            Subject::Trace if self.buses.contains(&model) => {
                let record = flatsat_bus::record_from_trace(<[u16]>::of(value));
                self.write(|writer| writer.message(model_name, &record))?;
            }
            Subject::Trace if self.boards.contains(&model) => {
                if let Some(Switch { id, name }) = Switch::from_trace(<[u16]>::of(value)) {
                    self.write(|writer| writer.switch(time, model_name, (id != 0).then_some((id, &name))))?;
                }
            }
            Subject::Log(Level::Warning | Level::Error) => {
                self.write(|writer| writer.mark(time, model_name, str::of(value)))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn wants_traces(&self) -> bool {
        true
    }

    fn flush(&mut self, _: Time) -> Result<(), Fault> {
        self.write(Writer::flush)
    }

    fn restart(&mut self, ended: Time, now: Time) -> Result<(), Fault> {
        self.write(|writer| writer.restart(ended, now))
    }

    fn close(&mut self, end: Time) -> Result<(), Fault> {
        self.write(|writer| writer.end_tasks(end).and_then(|()| writer.flush()))
    }
}
