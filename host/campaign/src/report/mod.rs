//! A campaign's [`Results`] for people and for other programs: text, JSON, CSV and a web page.

pub mod charts;
mod html;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod trace;
pub mod words;

use std::path::Path;
use std::{fs, io};

pub use html::html;
pub use table::csv;

use crate::results::Results;

/// Writes `report.json`, `report.csv` and `report.html` into a folder that exists, replacing earlier ones.
pub fn write(results: &Results, folder: &Path) -> io::Result<()> {
    fs::write(folder.join("report.json"), serde_json::to_string_pretty(results)? + "\n")?;
    fs::write(folder.join("report.csv"), csv(results)?)?;
    fs::write(folder.join("report.html"), html(results))
}
