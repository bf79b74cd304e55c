//! Where `flatsat test` finds its scripts, and their benches.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, anyhow};

use crate::Failure;

/// Marks a build folder, such as cargo's. One is not searched, unless it is named.
const CACHE_TAG: &str = "CACHEDIR.TAG";

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// `seen` holds the folders that have been searched, since links can lead to one again.
fn beneath(folder: &Path, seen: &mut HashSet<PathBuf>) -> anyhow::Result<Vec<PathBuf>> {
    let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>();
    let name = || folder.display().to_string();
    if !seen.insert(folder.canonicalize().with_context(name)?) {
        return Ok(Vec::new());
    }
    let (mut paths, mut scripts) = (list().with_context(name)?, Vec::new());
    paths.sort();
    for path in paths {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match path.is_dir() {
            _ if name.starts_with('.') => {}
            true if !path.join(CACHE_TAG).exists() => scripts.extend(beneath(&path, seen)?),
            false if has_extension(&path, "rhai") => {
                scripts.push(path.strip_prefix(".").unwrap_or(&path).into())
            }
            _ => {}
        }
    }
    Ok(scripts)
}

pub fn scripts(given: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
    let mut scripts = Vec::new();
    for path in given {
        let name = || path.display().to_string();
        let is_folder = fs::metadata(path).with_context(name)?.is_dir();
        let found = if is_folder { beneath(path, &mut HashSet::new())? } else { vec![path.clone()] };
        anyhow::ensure!(!found.is_empty(), "{}: no script (*.rhai) is in this folder or below", name());
        anyhow::ensure!(
            !has_extension(path, "toml"),
            "{}: this is no script; name a bench with --bench",
            name()
        );
        scripts.extend(found);
    }
    Ok(scripts)
}

pub fn bench_near(script: &Path) -> Result<PathBuf, Failure> {
    let folder = script.parent().unwrap_or(Path::new(""));
    let above = if folder.file_name().is_some() { folder.with_file_name("") } else { folder.join("..") };
    let found =
        [folder, &above].map(|folder| folder.join("bench.toml")).into_iter().find(|bench| bench.is_file());
    found.ok_or_else(|| {
        let script = script.display();
        Failure::input(anyhow!("no bench.toml is beside {script} or one folder up; name one with --bench"))
    })
}
