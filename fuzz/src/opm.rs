//! OPL and OPCAT models, through export and the first steps of a run.

use flatsat_opm::bom::{self, Bom};
use flatsat_opm::{Index, fom, merge, opl, read, report};

use crate::{Seeds, benches, fixture, quoted_in};

const AIRLOCK: &str = "host/opm/tests/airlock.opx";

/// Whatever is read gives well-formed XML, and OPL that can be read again.
pub fn run(input: &[u8]) {
    let Ok(model) = read("model", input) else { return };
    let (model, conflicts) = merge(vec![model]);
    let index = Index::new(&model);
    let (bom, mut bom_xml, mut fom_xml) = (Bom::of(&index), Vec::new(), Vec::new());
    bom::write(&bom, &mut bom_xml).unwrap();
    fom::write(&bom, &mut fom_xml).unwrap();
    for xml in [bom_xml, fom_xml] {
        roxmltree::Document::parse(str::from_utf8(&xml).unwrap()).unwrap();
    }
    report::html(&index, &bom, &conflicts);
    benches::try_with_file("models.all = { kind = 'opm', file = 'input' }", input);
    let text = opl::write(&model);
    if let Err(error) = read("again", text.as_bytes()) {
        assert!(model.things.is_empty(), "{error}\n{text}");
    }
}

pub fn opl_seeds() -> Seeds {
    let airlock = opl::write(&read("airlock", &fixture(AIRLOCK)).unwrap());
    let tests = ["opl", "execution", "mapping"].map(|name| format!("host/opm/tests/{name}.rs"));
    let texts = tests.iter().flat_map(|path| quoted_in(path)).filter(|text| text.trim_end().ends_with('.'));
    texts
        .chain([airlock])
        .map(String::into_bytes)
        .chain([fixture("host/cli/demos/lunar/lunar.opl")])
        .collect()
}

pub fn opcat_seeds() -> Seeds {
    vec![fixture(AIRLOCK)]
}
