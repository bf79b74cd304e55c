//! This process itself.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Context;
use flatsat_kernel::Interruption;
use flatsat_simnet::{Error, Keys};
use rustix::process::{Signal, getpid, kill_process};

use crate::Failure;

/// How long a run whose owner is gone has to close its files.
const ORPHAN_GRACE: Duration = Duration::from_secs(10);

static INTERRUPTION: LazyLock<Interruption> = LazyLock::new(Interruption::default);

/// Turns the first Ctrl-C or termination signal into a request. A second one ends the process, for
/// a model that never returns.
pub fn catch_interruption() -> Result<Interruption, Failure> {
    let mut is_second = false;
    let handle = move || match std::mem::replace(&mut is_second, true) {
        true => std::process::exit(130),
        false => INTERRUPTION.request(),
    };
    ctrlc::set_handler(handle).context("cannot catch Ctrl-C").map_err(Failure::run)?;
    Ok(INTERRUPTION.clone())
}

/// Makes the end of standard input an interruption.
pub fn end_with_stdin() -> Result<(), Failure> {
    at_end_of_stdin(|| {
        INTERRUPTION.request();
        std::thread::sleep(ORPHAN_GRACE);
        let _ = kill_process(getpid(), Signal::KILL);
    })
}

/// So that the process cannot outlive whoever holds that pipe. Models find standard input empty.
pub fn at_end_of_stdin(then: impl FnOnce() + Send + 'static) -> Result<(), Failure> {
    let take = || -> io::Result<File> {
        let pipe = io::stdin().as_fd().try_clone_to_owned()?;
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        Ok(pipe.into())
    };
    let mut pipe = take().context("cannot watch standard input").map_err(Failure::run)?;
    std::thread::spawn(move || {
        let _ = io::copy(&mut pipe, &mut io::sink());
        then();
    });
    Ok(())
}

static PROGRAM_HASH: LazyLock<io::Result<String>> =
    LazyLock::new(|| flatsat_bench::sha256_of(File::open(std::env::current_exe()?)?));

/// Hashing the program takes longer than a short run, so it can go on meanwhile.
pub fn start_hashing() {
    std::thread::spawn(|| LazyLock::force(&PROGRAM_HASH));
}

/// SHA-256 of this program, which holds the code of all built-in models.
pub fn program_hash() -> Result<String, Error> {
    let unreadable = |error| Error::Failed(format!("cannot read this program to hash it: {error}"));
    PROGRAM_HASH.as_ref().cloned().map_err(unreadable)
}

/// The keys that `--keys` names, or none.
pub fn read_keys(path: Option<&Path>) -> Result<Keys, Failure> {
    Ok(path.map_or_else(|| Ok(Keys::default()), Keys::read)?)
}
