//! `flatsat bus stats`.

use std::io::{self, Write};
use std::path::Path;

use flatsat_record::stats::Stats;

use super::{check_words, open, unreadable, warn};
use crate::{Failure, terminal};

pub fn run(file: &Path, json: bool) -> Result<(), Failure> {
    let stats = Stats::gather(&mut open(file)?).map_err(|error| unreadable(file, error))?;
    warn(file, &stats.damage);
    let text = match json {
        true => serde_json::to_string(&stats).map_err(Failure::run)? + "\n",
        false => stats.to_string(),
    };
    terminal::printed(io::stdout().write_all(text.as_bytes()))?;
    check_words(file, &stats.damage)
}
