//! `--coverage`: has every LEON3 of a bench add its counts to one lcov file.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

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
}

impl Coverage {
    pub fn is_wanted(&self) -> bool {
        self.file.is_some()
    }

    /// Empties an earlier report, but nothing else, such as the program.
    pub fn clear(&self) -> Result<(), Failure> {
        let clear = |path: &Path| {
            let mut start = Vec::new();
            if path.exists() {
                ensure!(path.is_file(), "it is not a regular file");
                File::open(path)?.take(3).read_to_end(&mut start)?;
            }
            ensure!(matches!(&start[..], b"" | b"TN:"), "that would overwrite a file that is not lcov");
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            Ok(File::create(path).map(drop)?)
        };
        let Some(path) = &self.file else { return Ok(()) };
        clear(path).with_context(|| format!("--coverage {}", path.display())).map_err(Failure::input)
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
        let value = toml::Value::from(file).to_string();
        let own = keys.iter().map(|key| Override { key: format!("{key}.coverage"), value: value.clone() });
        let overrides = plan.overrides.iter().cloned().chain(own).collect();
        Ok(Plan::parse(plan.source.clone(), overrides, &flatsat_models::registry())?)
    }
}
