//! `flatsat schema`: a JSON Schema of bench, campaign and property files.
//!
//! Keys and types come from the code that reads them. Only the descriptions are written for it.

mod writer;

use std::path::Path;

use anyhow::Context;
use flatsat_bench::Shape;
use serde_json::{Value, json};

use crate::{Failure, folder};
use writer::{Writer, requirements};

const FILE: &str = "flatsat.schema.json";

/// The whole file, with the parts that other crates read from tables as they were written.
fn file_shape() -> Shape {
    let stimulus = flatsat_stimuli::shape();
    (flatsat_models::registry().file_shape())
        .with(&["models", "leon3"], flatsat_leon3::shape())
        .with(&["stimuli"], Shape::Map(stimulus.clone().into()))
        .with(&["properties"], Shape::List(flatsat_properties::Property::shape().into()))
        .with(&["campaign"], flatsat_campaign::Campaign::shape())
        .with(&["console"], flatsat_console::layout::shape())
        .with(&["console", "buttons", "inject"], stimulus)
}

/// A node that is another program has kinds of its own, so a model with `at` may be of any kind.
fn admit_foreign_kinds(model: &mut Value) {
    let kind = &mut model["properties"]["kind"];
    let built_in = json!({"enum": kind.as_object_mut().and_then(|kind| kind.remove("enum"))});
    // For editors to offer.
    kind["anyOf"] = json!([built_in, {}]);
    model["if"] = json!({"required": ["at"]});
    model["else"] = json!({"properties": {"kind": built_in}});
}

fn schema() -> Value {
    let (shape, mut writer) = (file_shape(), Writer::new());
    // Draft 7 is the latest that Taplo knows in full.
    let mut schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": concat!("A bench, campaign or property file of flatsat ", env!("CARGO_PKG_VERSION")),
        // A file that is laid over a bench may leave any key of a table to that bench.
        "if": {"required": ["campaign"], "properties": {"campaign": {"required": ["bench"]}}},
        "else": requirements(&shape),
    });
    for (key, value) in writer.schema(&shape, "file") {
        schema[key] = value;
    }
    admit_foreign_kinds(&mut schema["properties"]["models"]["additionalProperties"]);
    schema["definitions"] = writer.definitions.into();
    schema
}

pub fn text() -> String {
    format!("{:#}", schema())
}

/// Makes editors with Taplo check the bench and campaign files of a new folder.
pub fn write_for_editors(dir: &Path) -> Result<(), Failure> {
    let rule = format!(
        "# Editors with Taplo check this folder's files. After an upgrade: flatsat schema > {FILE}\n\
         [[rule]]\n\
         include = [\"**/bench*.toml\", \"**/campaign*.toml\", \"**/telemetry.toml\"]\n\
         schema.path = \"{FILE}\"\n"
    );
    [(dir.join(".taplo.toml"), rule), (dir.join(FILE), text() + "\n")].iter().try_for_each(|(file, text)| {
        let written = folder::write_new(file, text.as_bytes());
        written.with_context(|| format!("cannot write {}", file.display())).map_err(Failure::run)
    })
}
