//! Lays a bench's files out inside one folder, for a machine that does not have them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use crate::Job;

/// Gives the job as it is to be run in that folder, and where each file in there is to be found here.
pub fn pack(job: &Job, mut paths: BTreeSet<PathBuf>) -> Result<(Job, BTreeMap<PathBuf, PathBuf>), String> {
    paths.retain(|path| !job.source.files.contains_key(path));
    // The bench lies deep enough for every `..` to stay inside.
    let climbs = |path: &PathBuf| path.components().filter(|part| *part == Component::ParentDir).count();
    let depth = paths.iter().map(climbs).max().unwrap_or(0);
    let folder: PathBuf = std::iter::repeat_n(".bench", depth + 1).collect();
    let place = |path: &PathBuf| Ok((name_in(&folder, path)?, job.source.folder.join(path)));
    let files = paths.iter().map(place).collect::<Result<_, String>>()?;
    let mut job = job.clone();
    job.source.folder = folder;
    Ok((job, files))
}

fn name_in(folder: &Path, path: &Path) -> Result<PathBuf, String> {
    let mut name = folder.to_owned();
    for part in path.components() {
        match part {
            Component::Normal(part) => name.push(part),
            Component::CurDir => {}
            Component::ParentDir if folder.starts_with(&name) => drop(name.pop()),
            _ => {
                return Err(format!(
                    "{} cannot be sent to a cluster: name it relative to the bench file, with `..` only at \
                     the start",
                    path.display()
                ));
            }
        }
    }
    Ok(name)
}
