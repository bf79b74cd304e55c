//! The example models that come with OPCAT, from the folder that `FLATSAT_OPCAT_EXAMPLES` names.

use flatsat_opm::model::Model;

/// None if that is not set.
pub fn examples() -> Vec<Model> {
    let Some(folder) = std::env::var_os("FLATSAT_OPCAT_EXAMPLES") else {
        println!("skipped: FLATSAT_OPCAT_EXAMPLES is not set");
        return Vec::new();
    };
    let read = |name: &str| {
        let bytes = std::fs::read(std::path::Path::new(&folder).join(format!("{name}.opz"))).unwrap();
        flatsat_opm::read(name, &bytes).unwrap()
    };
    ["ABS", "ATM", "Alzheimer", "Cell Cycle", "Order System", "Travel Management"].map(read).into()
}
