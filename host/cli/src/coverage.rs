//! `--coverage`: has every LEON3 of a bench add its counts to one lcov file.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, anyhow, ensure};
use flatsat_bench::{Override, Plan};

use crate::Failure;

const KIND: &str = "leon3";

#[derive(clap::Args, Clone, Default)]
#[group(id = "coverage_options")]
pub struct Coverage {
    /// Write the flight software's lines, functions and branches as lcov
    #[arg(id = "coverage", long, value_name = "FILE.info")]
    file: Option<PathBuf>,
    /// Shared by the runs of one command, whose counts add up.
    #[arg(skip)]
    is_cleared: Arc<AtomicBool>,
}

impl Coverage {
    pub fn is_wanted(&self) -> bool {
        self.file.is_some()
    }

    /// Empties an earlier report, when nothing can refuse the command's first run any more.
    pub fn clear(&self) -> Result<(), Failure> {
        match self.is_cleared.swap(true, Ordering::Relaxed) {
            true => Ok(()),
            false => self.with_file(|path| Ok(File::create(path).map(drop)?)),
        }
    }

    /// Refuses to replace anything but a report, such as the program.
    pub fn check(&self) -> Result<(), Failure> {
        self.with_file(|path| {
            let mut start = Vec::new();
            if path.exists() {
                ensure!(path.is_file(), "it is not a regular file");
                File::open(path)?.take(3).read_to_end(&mut start)?;
            }
            ensure!(matches!(&start[..], b"" | b"TN:"), "that would overwrite a file that is not lcov");
            Ok(path.parent().map_or(Ok(()), fs::create_dir_all)?)
        })
    }

    fn with_file(&self, work: impl FnOnce(&Path) -> anyhow::Result<()>) -> Result<(), Failure> {
        let Some(path) = &self.file else { return Ok(()) };
        work(path).with_context(|| format!("--coverage {}", path.display())).map_err(Failure::input)
    }

    /// The plan with the setting `coverage` on each board. It goes as an override, which spawned nodes get too.
    pub fn apply(&self, plan: Plan) -> Result<Plan, Failure> {
        let Some(file) = &self.file else { return Ok(plan) };
        let file = std::path::absolute(file).map_err(Failure::input)?;
        let file = file.to_str().context("--coverage needs a path in UTF-8").map_err(Failure::input)?;
        let mut keys: Vec<_> = plan.models.iter().filter(|it| it.kind == KIND).map(|it| &it.key).collect();
        keys.dedup();
        if keys.is_empty() {
            return Err(Failure::input(anyhow!("--coverage needs a model of the kind {KIND}")));
        }
        self.check()?;
        let value = toml::Value::from(file).to_string();
        let own = keys.iter().map(|key| Override { key: format!("{key}.coverage"), value: value.clone() });
        let overrides = plan.overrides.iter().cloned().chain(own).collect();
        Ok(Plan::parse(plan.source.clone(), overrides, &flatsat_models::registry())?)
    }
}
