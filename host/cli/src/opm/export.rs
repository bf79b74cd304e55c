//! `flatsat opm export`.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use flatsat_bench::read_at_most;
use flatsat_opm::bom::{self, Bom};
use flatsat_opm::report::{self, Counts};
use flatsat_opm::{Index, fom, opl};
use serde_json::json;

use crate::{Failure, folder, terminal};

/// On the terminal, of each kind.
const MOST_MESSAGES: usize = 100;

#[derive(clap::Args)]
pub struct Options {
    /// OPCAT files (.opx, .opz) or OPL text; several are merged into one federation
    #[arg(value_name = "MODEL", required = true)]
    models: Vec<PathBuf>,
    /// A new or empty folder, for bom.xml, fom.xml, model.opl and report.html
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

type Writer<'a> = &'a dyn Fn(&mut BufWriter<File>) -> io::Result<()>;

pub fn run(options: Options) -> Result<(), Failure> {
    folder::check_unused(&options.out)?;
    let models = options.models.iter().map(|file| read(file)).collect::<Result<_, _>>()?;
    let (model, conflicts) = flatsat_opm::merge(models);
    let conflict_texts: Vec<_> = conflicts.iter().map(ToString::to_string).collect();
    say_all("warning", &model.warnings);
    say_all("conflict", &conflict_texts);

    let index = Index::new(&model);
    let bom = Bom::of(&index);
    let files: [(&str, Writer); 4] = [
        ("bom.xml", &|out| bom::write(&bom, out)),
        ("fom.xml", &|out| fom::write(&bom, out)),
        ("model.opl", &|out| out.write_all(opl::write(&model).as_bytes())),
        ("report.html", &|out| out.write_all(report::html(&index, &bom, &conflicts).as_bytes())),
    ];
    write_all_or_none(&options.out, &files)?;

    let Counts { objects, processes, states } = Counts::of(&model);
    let (unmapped, out) = (bom.unmapped.len(), options.out.display().to_string());
    terminal::print(if options.json {
        json!({
            "objects": objects, "processes": processes, "states": states, "warnings": model.warnings,
            "conflicts": conflict_texts, "unmapped": unmapped, "out": out,
        })
        .to_string()
    } else {
        terminal::harmless(format_args!(
            "Exported {}\n  model      objects {objects}, processes {processes}, states {states}\n  \
            to review  warnings {}, conflicts {}, not mapped {unmapped}\n  files      {} in {out}",
            model.name,
            model.warnings.len(),
            conflicts.len(),
            files.map(|(name, _)| name).join(", "),
        ))
    })?;
    match conflicts.len() {
        0 => Ok(()),
        count => Err(Failure::run(anyhow!("the models disagree; conflicts: {count}"))),
    }
}

/// A model knows its file by name alone, so the output does not depend on where that lies.
fn read(file: &Path) -> Result<flatsat_opm::Model, Failure> {
    let bytes = read_at_most(file, flatsat_opm::MAX_BYTES as u64)
        .with_context(|| format!("cannot read {}", file.display()))
        .map_err(Failure::input)?;
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    flatsat_opm::read(&name, &bytes).map_err(Failure::input)
}

fn say_all(kind: &str, messages: &[String]) {
    for message in messages.iter().take(MOST_MESSAGES) {
        terminal::say(format_args!("{kind}: {message}"));
    }
    if messages.len() > MOST_MESSAGES {
        terminal::say(format_args!("{kind}: and {} more; --json lists all", messages.len() - MOST_MESSAGES));
    }
}

fn write_all_or_none(out: &Path, files: &[(&str, Writer)]) -> Result<(), Failure> {
    let mut created = Vec::new();
    for (name, write) in files {
        let file = out.join(name);
        let written = folder::create_new(&file).map(BufWriter::new).and_then(|mut writer| {
            created.push(file.clone());
            write(&mut writer)?;
            writer.flush()
        });
        if let Err(error) = written {
            // The first error is the one to tell.
            created.iter().for_each(|file| drop(fs::remove_file(file)));
            return Err(Failure::run(anyhow!("cannot write {}: {error}", file.display())));
        }
    }
    Ok(())
}
