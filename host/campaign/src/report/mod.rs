//! A campaign's [`Results`] for people and for other programs: text, JSON, CSV and a web page.

pub mod charts;
mod html;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod trace;
pub mod words;

use std::io::{self, Write};
use std::path::Path;

pub use html::html;
pub use table::csv;

use crate::results::Results;

/// Writes `report.json`, `report.csv` and `report.html` into a folder that exists, replacing earlier ones.
pub fn write(results: &Results, folder: &Path) -> io::Result<()> {
    let replace = |name: &str, content: &[u8]| {
        let file = folder.join(name);
        let mut draft = flatsat_bench::draft_of(&file)?;
        draft.write_all(content)?;
        Ok(draft.persist(file).map(drop)?)
    };
    replace("report.json", (serde_json::to_string_pretty(results)? + "\n").as_bytes())
        .and_then(|()| replace("report.csv", csv(results)?.as_ref()))
        .and_then(|()| replace("report.html", html(results).as_bytes()))
}
