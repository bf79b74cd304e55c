//! What users type: conditions and interface tables.

use std::convert::Infallible;

use flatsat_expr::{Condition, Source};
use flatsat_icd::Icd;
use flatsat_kernel::ValueRef;

use crate::{Seeds, fixture, quoted_in};

pub const TABLE: &str = "host/cli/demos/aocs/signals.csv";
/// By the end of their paths.
const FIELDS: [(&str, ValueRef); 6] = [
    ("count", ValueRef::Int(6)),
    ("least", ValueRef::Int(i64::MIN)),
    ("volts", ValueRef::Float(27.5)),
    ("on", ValueRef::Bool(true)),
    ("mode", ValueRef::Text("safe")),
    ("words", ValueRef::Words(&[])),
];

/// A field here is its own value.
struct Constants;

impl Source<ValueRef<'static>> for Constants {
    type Error = Infallible;

    fn value(&mut self, field: ValueRef<'static>) -> Result<ValueRef<'_>, Infallible> {
        Ok(field)
    }
}

pub fn condition(input: &[u8]) {
    let find = |path: &str| {
        let found = FIELDS.iter().find(|(end, _)| path.ends_with(end));
        found.map(|&(_, value)| (value, value.kind())).ok_or_else(String::new)
    };
    _ = Condition::parse(&String::from_utf8_lossy(input), find).map(|it| it.holds(&mut Constants));
}

pub fn condition_seeds() -> Seeds {
    let texts = quoted_in("host/expr/src/tests.rs").chain(["abs(a.least) % -1 < -a.least".into()]);
    texts.map(String::into_bytes).collect()
}

pub fn table(input: &[u8]) {
    for icd in ["table.csv", "table.toml"].iter().filter_map(|name| Icd::parse(name, input).ok()) {
        for message in icd.messages() {
            assert!(icd.find(message.command()).is_some());
            message.initial_words();
        }
    }
}

pub fn table_seeds() -> Seeds {
    let tables = quoted_in("host/icd/tests/icd/tables.rs").filter(|text| text.contains('\n'));
    tables.map(String::into_bytes).chain([fixture(TABLE)]).collect()
}
