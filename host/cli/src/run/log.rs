//! A run's log: `log.jsonl`, and its first lines on the terminal.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use flatsat_kernel::{Level, Report, Time};

use super::recorder::unwritable;
use super::summary;
use crate::folder::{self, WholeWrites};
use crate::terminal;

const LOG: &str = "log.jsonl";
/// Log lines that the terminal also shows: of events, and of warnings and errors.
const SHOWN_LINES: usize = 20;

/// The log and the saved files, which outlive the kernel's hold on the recorder.
#[derive(Default)]
pub struct Log {
    file: Option<(PathBuf, BufWriter<WholeWrites>)>,
    shown: [usize; 2],
    pub saved: Vec<PathBuf>,
}

impl Log {
    pub fn create(folder: &Path) -> anyhow::Result<Self> {
        let file = folder::create_new(&folder.join(LOG)).map_err(|error| unwritable(folder, LOG, error))?;
        Ok(Self { file: Some((folder.into(), BufWriter::new(file.into()))), ..Self::default() })
    }

    /// Whether it goes to a file.
    pub fn is_kept(&self) -> bool {
        self.file.is_some()
    }

    pub fn flush(&mut self) -> anyhow::Result<()> {
        self.write(BufWriter::flush)
    }

    fn write(
        &mut self,
        write: impl FnOnce(&mut BufWriter<WholeWrites>) -> io::Result<()>,
    ) -> anyhow::Result<()> {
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

    pub fn add(&mut self, time: Time, source: &str, level: Level, message: &str) -> anyhow::Result<()> {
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
        self.flush()
    }
}
