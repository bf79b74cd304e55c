//! The monitors against a naive evaluator, and tables as they are saved.

mod naive;
mod random;
mod tables;

use flatsat_properties::{Checked, Property, TraceError, check_trace};

/// `keys` are those of one property, without its name.
fn check(keys: &str, table: impl AsRef<[u8]>) -> Result<Checked, TraceError> {
    let keys = format!("name = 'it'\n{keys}").parse().unwrap();
    check_trace(&Property::read_all(&[keys]).unwrap(), table.as_ref())
}
