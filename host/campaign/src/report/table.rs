//! The table of verdicts as CSV.

use std::io;

use flatsat_record::inert;

use crate::results::Results;

const HEADER: [&str; 9] = [
    "variant",
    "property",
    "theta",
    "samples",
    "true_samples",
    "verdict",
    "estimate",
    "interval_low",
    "interval_high",
];

/// One row for each variant, property and threshold.
pub fn csv(results: &Results) -> io::Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
    writer.write_record(HEADER)?;
    for property in &results.properties {
        let names = [inert(&property.variant), inert(&property.name)];
        for row in &property.table {
            writer.serialize((&names, row, property.estimate, property.interval))?;
        }
    }
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}
