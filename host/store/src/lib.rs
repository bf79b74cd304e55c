//! A running bench's whole state in a file, and back.
//!
//! The kernel makes the [`Snapshot`]. This crate adds what tells its bench from others, and the file.

mod file;
mod identity;

use std::fmt::Display;
use std::path::Path;

use flatsat_kernel::{Kernel, Rejection, Snapshot, pack, unpack};

pub use identity::{Identity, keys_without_effect};

/// Writes the kernel's state to `path`, whole or not at all, and gives the file's size. It replaces an
/// earlier stored state, but no other file.
pub fn store(kernel: &mut Kernel, bench: &Identity, path: &Path) -> Result<u64, Rejection> {
    let snapshot = kernel.store().map_err(|rejection| about(path, rejection))?;
    let content = pack(&(&bench.settings, snapshot)).map_err(|fault| refusal(path, fault))?;
    file::write(path, &content).map_err(|error| refusal(path, error))
}

/// Puts the kernel in the state that `path` holds. If that is refused, the bench is as it was.
pub fn restore(kernel: &mut Kernel, bench: &Identity, path: &Path) -> Result<(), Rejection> {
    let content = file::read(path).map_err(|error| refusal(path, error))?;
    let (settings, snapshot): (_, Snapshot) = unpack(&content).map_err(|_| refusal(path, file::DAMAGED))?;
    drop(content);
    if let Some(difference) = bench.difference(&Identity { settings }) {
        return Err(refusal(path, format_args!("the stored state is of another bench: {difference}")));
    }
    kernel.restore(&snapshot).map_err(|rejection| about(path, rejection))
}

fn refusal(path: &Path, cause: impl Display) -> Rejection {
    Rejection::Refused(format!("{}: {cause}", path.display()))
}

fn about(path: &Path, rejection: Rejection) -> Rejection {
    match rejection {
        Rejection::Refused(cause) => refusal(path, cause),
        failed => failed,
    }
}
