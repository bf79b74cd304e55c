//! A bench's settings as they are kept, to tell later whether it is still the same bench.

use std::collections::BTreeMap;

use crate::sha256;

type Keys = BTreeMap<String, String>;

/// Replaces each value over `longest` bytes by its hash, and the path of each of [`Bench::files`](crate::Bench)
/// by the hash of its content. The wording is stored, so it must not change.
pub fn abridge(mut settings: Keys, files: &Keys, longest: usize) -> Keys {
    for value in settings.values_mut().filter(|value| value.len() > longest) {
        *value = format!("a value with the SHA-256 {}", sha256(value.as_bytes()));
    }
    settings.extend(files.iter().map(|(key, hash)| (key.clone(), format!("a file with the SHA-256 {hash}"))));
    settings
}

/// A key in which the two differ, with its value in each.
pub fn first_difference<'a>(one: &'a Keys, other: &'a Keys) -> Option<(&'a str, &'a str, &'a str)> {
    let key = one.keys().chain(other.keys()).find(|&key| one.get(key) != other.get(key))?;
    let [one, other] = [one, other].map(|side| side.get(key).map_or("not set", String::as_str));
    Some((key, one, other))
}
