//! Built images that the binary carries. Each holds a hash of its sources, which shows when it is stale.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

/// Of these files and folders beneath `root`.
pub fn hash_sources(root: &Path, sources: &[&str]) -> Result<String> {
    hash_sources_without(root, sources, &[])
}

pub fn hash_sources_without(root: &Path, sources: &[&str], left_out: &[&str]) -> Result<String> {
    let mut hasher = Sha256::new();
    for source in sources {
        hash_tree(root, source, left_out, &mut hasher).with_context(|| source.to_string())?;
    }
    Ok(format!("{:x}", hasher.finalize()))
}

/// The part of the hash that an image carries.
pub fn short(hash: &str) -> &str {
    &hash[..12]
}

pub fn holds(image: &[u8], text: &str) -> bool {
    image.windows(text.len()).any(|bytes| bytes == text.as_bytes())
}

fn hash_tree(root: &Path, name: &str, left_out: &[&str], hasher: &mut Sha256) -> Result<()> {
    if left_out.contains(&name) {
        return Ok(());
    }
    let path = root.join(name);
    if path.is_file() {
        let content = fs::read(path)?;
        hasher.update(format!("{name} {}\n", content.len()));
        hasher.update(content);
        return Ok(());
    }
    let mut names = Vec::new();
    for entry in fs::read_dir(path)? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    // Editors and file managers leave files of their own.
    names.retain(|name| !name.starts_with(['.', '#']) && !name.ends_with('~'));
    names.sort();
    names.iter().try_for_each(|child| hash_tree(root, &format!("{name}/{child}"), left_out, hasher))
}
