//! A run's recordings: bus traffic as IRIG 106 Chapter 10, and chosen fields as CSV.
//!
//! Everything here streams, so memory does not grow with a recording, and nothing reads a clock.
//!
//! ```
//! use flatsat_core::{mil1553::Record, time::Time};
//! use flatsat_record::chapter10::{Reader, Writer};
//!
//! let mut writer = Writer::new(Vec::new(), "2024-02-29T12:00:00Z".parse()?, ["main"])?;
//! let words = [0x0821, 0xCAFE, 0x0800];
//! writer.write(0, &Record { start: Time::from_millis(5), words: &words, ..Record::default() })?;
//! let file = writer.finish(Time::from_secs(1))?;
//!
//! let stats = flatsat_record::stats::Stats::gather(&mut Reader::new(file.as_slice()))?;
//! assert_eq!((stats.total.messages, stats.first_s), (1, Some(0.005)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod chapter10;
pub mod diff;
pub mod dump;
pub mod filter;
pub mod infer;
pub mod perfetto;
pub mod spreadsheet;
pub mod stats;
mod text;
pub mod values;

pub use text::inert;
