//! This process itself.

use std::fs::File;
use std::path::Path;

use anyhow::Context;
use flatsat_kernel::Interruption;
use flatsat_simnet::Keys;
use sha2::{Digest, Sha256};

use crate::Failure;

/// Turns the first Ctrl-C or termination signal into a request. A second one ends the process, for
/// a model that never returns.
pub fn catch_interruption() -> Result<Interruption, Failure> {
    let interruption = Interruption::default();
    let requested = interruption.clone();
    let handle = move || if requested.is_requested() { std::process::exit(130) } else { requested.request() };
    ctrlc::set_handler(handle).context("cannot catch Ctrl-C").map_err(Failure::run)?;
    Ok(interruption)
}

/// SHA-256 of this program, which holds all the code that a bench can load.
pub fn program_hash() -> Result<String, Failure> {
    let mut hash = Sha256::new();
    let read =
        std::env::current_exe().and_then(File::open).and_then(|mut file| std::io::copy(&mut file, &mut hash));
    read.context("cannot read this program to hash it").map_err(Failure::run)?;
    Ok(hex::encode(hash.finalize()))
}

/// The keys that `--keys` names, or none.
pub fn read_keys(path: Option<&Path>) -> Result<Keys, Failure> {
    Ok(path.map_or_else(|| Ok(Keys::default()), Keys::read)?)
}
