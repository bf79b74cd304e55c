//! The bundled benches: `flatsat demo` and `flatsat new`.

use std::path::Path;

use anyhow::{Context, anyhow};
use flatsat_bench::Source;
use flatsat_plugin::{TEMPLATES, Template};

use crate::run::{self, Options, folder};
use crate::{Failure, terminal};

pub const DEFAULT: &str = "obsw";

/// Each bench file opens with a comment of one line that says what it is.
const DEMOS: [(&str, &str); 5] = [
    ("camera", include_str!("../demos/camera/bench.toml")),
    ("obsw", include_str!("../demos/obsw/bench.toml")),
    ("mixed", include_str!("../demos/mixed/bench.toml")),
    ("busload", include_str!("../demos/busload/bench.toml")),
    ("signals", include_str!("../demos/signals/bench.toml")),
];

macro_rules! files {
    ($folder:literal: $($name:literal),*) => {
        &[$(($name, include_bytes!(concat!("../demos/", $folder, "/", $name)))),*]
    };
}

/// The files that a demo has beside its bench file.
fn files(demo: &str) -> &'static [(&'static str, &'static [u8])] {
    match demo {
        "obsw" => files!("obsw":
            "obsw.elf", "source/Makefile", "source/ace.c", "source/ace.h", "source/board.h", "source/camera.c",
            "source/camera.h", "source/console.c", "source/console.h", "source/crc32.c", "source/crc32.h",
            "source/bare/link.ld", "source/bare/main.c", "source/bare/start.S", "source/rtems/init.c"
        ),
        _ => &[],
    }
}

fn write(file: &Path, content: &[u8]) -> Result<(), Failure> {
    folder::write_new(file, content)
        .with_context(|| format!("cannot write {}", file.display()))
        .map_err(Failure::run)
}

fn find(name: &str) -> Result<&'static str, Failure> {
    let names = DEMOS.map(|demo| demo.0).join(", ");
    let found = DEMOS.iter().find(|demo| demo.0 == name).map(|demo| demo.1);
    let models = TEMPLATES.map(|template| template.name).join(", ");
    found.ok_or_else(|| {
        Failure::input(anyhow!(
            "there is no bundled bench {name:?}; there are {names}, and for `flatsat new` also {models}"
        ))
    })
}

pub fn list() -> Result<(), Failure> {
    DEMOS.iter().try_for_each(|(name, text)| {
        terminal::print(format_args!(
            "{name:<10}{}",
            text.lines().next().unwrap_or_default().trim_start_matches("# ")
        ))
    })
}

pub fn run(name: &str, mut options: Options) -> Result<(), Failure> {
    let files = files(name).iter().map(|&(file, content)| (file.into(), content.into())).collect();
    let source = Source { name: format!("demo {name}"), text: find(name)?.into(), folder: ".".into(), files };
    options.placement.spawn_by_default();
    run::run(source, name, options)
}

fn copy_template(Template { build, files, .. }: &Template, dir: &Path) -> Result<(), Failure> {
    folder::check_unused(dir)?;
    files.iter().try_for_each(|(file, text)| write(&dir.join(file), text.as_bytes()))?;
    terminal::print(format_args!(
        "Wrote a model and its bench. Build, run and test them with:\n  \
         cd {}\n  {build}\n  flatsat run bench.toml\n  flatsat test",
        dir.display()
    ))
}

pub fn copy(name: &str, dir: &Path) -> Result<(), Failure> {
    if let Some(template) = TEMPLATES.iter().find(|template| template.name == name) {
        return copy_template(template, dir);
    }
    let (text, file) = (find(name)?, dir.join("bench.toml"));
    folder::check_unused(dir)?;
    write(&file, text.as_bytes())?;
    files(name).iter().try_for_each(|(file, content)| write(&dir.join(file), content))?;
    terminal::print(format_args!("Wrote {0}. Run it with:\n  flatsat run {0} --spawn", file.display()))
}
