//! Whether a node has built the models that the server would have.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use flatsat_bench::{Plan, SettingError, first_difference, sha256, sha256_of};
use flatsat_kernel::parse_duration;

use crate::Error;

type ByKey = BTreeMap<String, String>;

pub(crate) fn compare_settings(plan: &Plan, node: &str, theirs: &ByKey) -> Result<(), Error> {
    let (ours, mut theirs) = (plan.settings_at(node), theirs.clone());
    let duration = |value: &str| parse_duration(&text_of(value)?).ok();
    for (key, there) in &mut theirs {
        let is_alike = |here: &&String| duration(here).is_some_and(|here| duration(there) == Some(here));
        if let Some(here) = ours.get(key).filter(is_alike) {
            there.clone_from(here);
        }
    }
    let Some((key, here, there)) = first_difference(&ours, &theirs) else { return Ok(()) };
    let cause = format!(
        "the two bench files differ: for node {node} this is {here} on the server, but {there} on the node"
    );
    Err(plan.locate(SettingError::new(key, cause)).into())
}

/// The server needs none of a node's files, but those that it has must be the same.
pub(crate) fn compare_files(plan: &Plan, node: &str, hashes: &ByKey) -> Result<(), Error> {
    let settings = plan.settings_at(node);
    let path_of = |key: &str| {
        // A file's key is that of the model's table, which its copies share.
        let value = plan.models_at(node).find_map(|model| {
            let rest = key.strip_prefix(&model.key)?.strip_prefix('.')?;
            settings.get(&format!("models.{}.{rest}", model.name))
        });
        text_of(value?).map(PathBuf::from)
    };
    for (key, theirs) in hashes {
        let Some(path) = path_of(key) else { continue };
        let bundled = plan.source.files.get(&path).map(|bytes| sha256(bytes));
        let ours: Vec<_> = bundled.into_iter().chain(hash_of(&plan.source.folder.join(&path))).collect();
        if !ours.is_empty() && !ours.contains(theirs) {
            let cause = format!(
                "{} differs between the server and node {node}: copy the right one over, or remove the \
                 server's if only the node's counts",
                path.display()
            );
            return Err(plan.locate(SettingError::new(key, cause)).into());
        }
    }
    Ok(())
}

fn text_of(setting: &str) -> Option<String> {
    setting.parse::<toml::Value>().ok()?.as_str().map(str::to_owned)
}

fn hash_of(path: &Path) -> Option<String> {
    sha256_of(path.is_file().then(|| File::open(path))?.ok()?).ok()
}
