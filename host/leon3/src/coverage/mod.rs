//! Coverage of the program's sources, added to an lcov file when the run ends.

mod dwarf;
mod lcov;
mod sources;

use std::io::Write;
use std::path::{Path, PathBuf};

use flatsat_bench::{SettingError, Settings};
use flatsat_kernel::Fault;
use flatsat_sparc::{Counts, Cpu};

use crate::model::Leon3;
use crate::program::Program;
pub(crate) use lcov::Build;
use lcov::Report;
use sources::Sources;

const KEY: &str = "coverage";

pub(crate) struct Coverage {
    file: PathBuf,
    build: Build,
    sources: Sources,
}

impl Coverage {
    /// Has `cpu` count. What would keep the report from being written is refused now, before the run.
    pub fn start(
        file: &Path,
        settings: &Settings,
        program: &Program,
        build: Build,
        cpu: &mut Cpu,
    ) -> Result<Self, SettingError> {
        settings.forbid_to_server(KEY, "have a node write a file; set this in the node's bench file")?;
        let sources = Sources::read(program).map_err(|cause| SettingError::new(KEY, cause))?;
        let file = settings.locate(file);
        Report::default().add_to(&file, &build).map_err(|cause| SettingError::new(KEY, cause))?;
        cpu.count(sources.code.iter().cloned());
        Ok(Self { file, build, sources })
    }

    fn write(&self, counts: &Counts) -> Result<(), String> {
        self.sources.report(counts).add_to(&self.file, &self.build)
    }
}

impl Leon3 {
    pub(crate) fn write_coverage(&mut self) -> Result<(), Fault> {
        let counted = self.coverage.as_ref().zip(self.cpu.take_counts());
        counted.map_or(Ok(()), |(coverage, counts)| coverage.write(&counts).map_err(Fault::new))
    }
}

/// A model on a node is told nothing when the run fails elsewhere.
impl Drop for Leon3 {
    fn drop(&mut self) {
        if let Some((coverage, counts)) = self.coverage.as_ref().zip(self.cpu.take_counts())
            && !counts.is_empty()
            && let Err(cause) = coverage.write(&counts)
        {
            let _ = writeln!(std::io::stderr(), "the coverage is lost: {cause}");
        }
    }
}
