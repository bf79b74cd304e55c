//! `flatsat schema`, judged by Python's jsonschema.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde_json::Value;
use toml::{Table, Value as Toml};

use crate::support::{Desk, checkout, python};

/// What the validator finds wrong with each text, if anything. `None` without Python.
fn complaints<'a>(texts: impl IntoIterator<Item = &'a str>) -> Option<Vec<String>> {
    let desk = Desk::new();
    desk.write("schema.json", desk.run("schema").succeeds().stdout);
    desk.write("texts.json", Value::from_iter(texts).to_string());
    let mut command = Command::new(python()?);
    command.arg(checkout().join("tests/validate_with_jsonschema.py")).args(["schema.json", "texts.json"]);
    serde_json::from_value(desk.spawn(&mut command).finish().json()).unwrap()
}

fn assert_valid(texts: &[(PathBuf, String)]) {
    let Some(complaints) = complaints(texts.iter().map(|(_, text)| text.as_str())) else { return };
    let wrong: Vec<_> = texts.iter().zip(complaints).filter(|(_, complaint)| !complaint.is_empty()).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// The path and text of each such file beneath these folders of the checkout.
fn files(folders: &[&str], extension: &str) -> Vec<(PathBuf, String)> {
    let (mut left, mut found): (Vec<_>, _) =
        (folders.iter().map(|name| checkout().join(name)).collect(), Vec::new());
    while let Some(path) = left.pop() {
        if path.is_dir() {
            left.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|own| own == extension) {
            found.push((path.clone(), fs::read_to_string(path).unwrap()));
        }
    }
    found.sort();
    found
}

/// What stands between `open` and `close` in those files, where that is TOML.
fn quoted(folders: &[&str], extension: &str, open: &str, close: &str) -> Vec<(PathBuf, Table)> {
    let tables = |(path, text): (PathBuf, String)| {
        let parts = text.split(open).skip(1).filter_map(|rest| rest.split_once(close)?.0.parse().ok());
        parts.map(|table| (path.clone(), table)).collect::<Vec<_>>()
    };
    files(folders, extension).into_iter().flat_map(tables).collect()
}

#[test]
fn bundled_files_are_valid() {
    let mut texts = files(&["host/cli/demos", "host/plugin/templates", "host/python/tests", "tests"], "toml");
    texts.retain(|(path, _)| !path.ends_with("manifest.toml"));
    assert!(texts.len() >= 25, "{}", texts.len());
    assert_valid(&texts);
}

#[test]
fn the_manuals_examples_are_valid() {
    let mut examples = quoted(&["docs"], "md", "```toml\n", "```");
    // An interface table is no bench.
    examples.retain(|(path, _)| !path.ends_with("icd.md"));
    // Many show only some keys of a model, as a file laid over a bench may.
    let as_overlay = |(path, mut table): (PathBuf, Table)| {
        let campaign = table.entry("campaign").or_insert(Table::new().into());
        campaign.as_table_mut().unwrap().insert("bench".into(), "bench.toml".into());
        (path, table.to_string())
    };
    assert!(examples.len() >= 25, "{}", examples.len());
    assert_valid(&examples.into_iter().map(as_overlay).collect::<Vec<_>>());
}

#[test]
fn of_the_tests_benches_only_those_that_flatsat_refuses_are_invalid() {
    let mut benches = quoted(&["tests", "host/models/tests", "host/stimuli/tests"], "rs", "r#\"", "\"#");
    benches.retain(|(_, table)| table.contains_key("models"));
    let texts: Vec<_> = benches.iter().map(|(_, table)| table.to_string()).collect();
    let Some(complaints) = complaints(texts.iter().map(String::as_str)) else { return };
    assert!(complaints.iter().filter(|complaint| complaint.is_empty()).count() >= 15, "{complaints:#?}");
    for (text, complaint) in texts.iter().zip(complaints).filter(|(_, complaint)| !complaint.is_empty()) {
        assert_eq!(Desk::with_bench(text).run("models bench.toml").status, Some(2), "{complaint}\n{text}");
    }
}

/// `value` once for each of its keys and each text that chooses a kind, with a letter of that doubled.
fn misspellings(value: &Toml, random: &mut impl Rng) -> Vec<Toml> {
    let mut all = Vec::new();
    for (index, item) in value.as_array().into_iter().flatten().enumerate().take(2) {
        for wrong in misspellings(item, random) {
            all.push(value.clone());
            all.last_mut().unwrap()[index] = wrong;
        }
    }
    for (key, inner) in value.as_table().into_iter().flatten() {
        let mut misspell = |word: &str| {
            let place = random.random_range(0..word.len());
            [&word[..=place], &word[place..]].concat()
        };
        let chosen =
            inner.as_str().filter(|_| ["kind", "inject", "pattern", "direction"].contains(&key.as_str()));
        let mut entries: Vec<_> =
            chosen.map(|word| (key.clone(), misspell(word).into())).into_iter().collect();
        entries.push((misspell(key), inner.clone()));
        entries.extend(misspellings(inner, random).into_iter().map(|wrong| (key.clone(), wrong)));
        for (new_key, new_value) in entries {
            let mut table = value.as_table().unwrap().clone();
            table.remove(key);
            table.insert(new_key, new_value);
            all.push(table.into());
        }
    }
    all
}

#[test]
fn misspellings_that_flatsat_refuses_are_invalid() {
    let (desk, mut random) = (Desk::new(), Xoshiro256PlusPlus::seed_from_u64(1553));
    let mut refused = Vec::new();
    for demo in ["busload", "camera", "fdir", "mci", "mixed", "signals", "walk", "wdb"] {
        desk.run(&format!("new {demo} --from {demo}")).succeeds();
        let read = |file| std::fs::read_to_string(desk.path(demo).join(file)).unwrap_or_default();
        let mut whole: toml::Table = read("campaign.toml").parse().unwrap();
        whole.extend(read("bench.toml").parse::<toml::Table>().unwrap());
        whole.get_mut("campaign").and_then(|campaign| campaign.as_table_mut()?.remove("bench"));
        // On a node, any kind may be right.
        for (_, model) in whole["models"].as_table_mut().unwrap() {
            model.as_table_mut().unwrap().remove("at");
        }
        let mut all = misspellings(&whole.into(), &mut random);
        for _ in 0..20.min(all.len()) {
            let text = toml::to_string(&all.swap_remove(random.random_range(0..all.len()))).unwrap();
            desk.write(&format!("{demo}/wrong.toml"), &text);
            let done = desk.run(&format!("models {demo}/wrong.toml"));
            // What names a model or a field is beyond a schema.
            if ["unknown key", "unknown kind \"", "unknown pattern", "unknown value"]
                .iter()
                .any(|cause| done.stderr.contains(cause))
            {
                refused.push((text, done.stderr));
            }
        }
    }
    assert!(refused.len() >= 80, "{}", refused.len());
    let Some(complaints) = complaints(refused.iter().map(|(text, _)| text.as_str())) else { return };
    let missed: Vec<_> =
        refused.iter().zip(complaints).filter(|(_, it)| it.is_empty()).map(|(it, _)| &it.1).collect();
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn each_part_of_a_file_is_checked() {
    let leon3 = "models.a.kind = 'leon3'\nmodels.a.program = 'a.elf'\nmodels.a";
    let (overlay, plugin) =
        ("campaign.bench = 'b.toml'", "models.a.kind = 'plugin'\nmodels.a.library = 'a.so'");
    let cases = [
        ("models.a.kind = 'signal.counter'".into(), "'period' is a required"),
        ("models.a.kind = 'python.counter'".into(), "'python.counter' is not one of"),
        ("models.a = { kind = 'python.counter', at = 'PY', step = 2 }".into(), ""),
        ("models.a.period = '1s'".into(), "'kind' is a required"),
        (format!("{overlay}\nmodels.a.period = '1s'\nmodels.b.kind = 'signal.counter'"), ""),
        (format!("{overlay}\nmodels.a.kind = 'signal.counter'\nmodels.a.perod = '1s'"), "'perod'"),
        (format!("{overlay}\nstimuli.a.enabled = false"), ""),
        (format!("{overlay}\nstimuli.a.enable = false"), "'enable'"),
        (format!("{overlay}\nconnections = [{{ from = 'a.b' }}]"), "'to' is a required"),
        (format!("{overlay}\ncampaign.max_run = 1"), "'max_run'"),
        (format!("{plugin}\nmodels.a.its_own = 1"), ""),
        (format!("{leon3}.devices.uart.to = 'tcp'\nmodels.a.memory.rom.kind = 'none'"), ""),
        (format!("{leon3}.devices.uart.too = 'tcp'"), "'too'"),
        (format!("{leon3}.devices.b = {{ kind = 'ace', port = 1 }}"), "'port'"),
        (format!("{leon3}.memory.ram.sise = 1"), "'sise'"),
        ("bench.duration = 10".into(), "not of type 'string'"),
        ("bench.duration = '10'".into(), "does not match"),
        ("bench.epoch = 2030-01-31T12:00:00Z".into(), ""),
        ("buses.a.faults = [{ kind = 'parity', word = 256 }]".into(), "maximum of 255"),
        ("networks.a.megabit = 1".into(), "'megabit'"),
        ("stimuli.a = { inject = 'value', loss = 1 }".into(), "'loss'"),
        ("stimuli.a = { inject = 'value', at = { uniforn = ['1s', '2s'] } }".into(), "'uniforn'"),
        ("stimuli.a = { inject = 'message', fault = { kind = 'gap', wrod = 1 } }".into(), "'wrod'"),
        ("console.buttons = [{ label = 'a', inject = { inject = 'stat' } }]".into(), "'stat'"),
        ("properties = [{ name = 'a', pattern = 'absense', p = 'x' }]".into(), "'absense'"),
    ];
    let Some(complaints) = complaints(cases.iter().map(|(text, _): &(String, _)| text.as_str())) else {
        return;
    };
    for ((text, expected), complaint) in cases.iter().zip(complaints) {
        assert!(
            complaint.contains(expected) && complaint.is_empty() == expected.is_empty(),
            "{text}\n{complaint}"
        );
    }
}

/// Adds the place and the description of each key.
fn gather_keys<'a>(schema: &'a Value, place: &str, keys: &mut Vec<(String, Option<&'a str>)>) {
    let is_table = schema["additionalProperties"].is_boolean() || schema["anyOf"].is_array();
    for (name, key) in schema["properties"].as_object().filter(|_| is_table).into_iter().flatten() {
        // A case only lets the common keys pass, which are described beside its `anyOf`.
        if *key != Value::Bool(true) {
            keys.push((format!("{place}/{name}"), key["description"].as_str()));
        }
    }
    for (name, inner) in schema.as_object().into_iter().flatten() {
        gather_keys(inner, &format!("{place}/{name}"), keys);
    }
}

#[test]
fn every_key_has_a_description_and_every_description_a_key() {
    let (schema, mut keys) = (Desk::new().run("schema").json(), Vec::new());
    gather_keys(&schema, "", &mut keys);
    let file = Path::new("host/cli/src/schema/descriptions.toml");
    let bare: Vec<_> =
        keys.iter().filter(|(_, description)| description.is_none()).map(|key| &key.0).collect();
    assert!(bare.is_empty(), "describe these in {}: {bare:#?}", file.display());
    let written: Table = fs::read_to_string(checkout().join(file)).unwrap().parse().unwrap();
    let written = written.values().flat_map(|table| table.as_table().unwrap());
    let unused: Vec<_> = written.filter(|(_, text)| keys.iter().all(|key| key.1 != text.as_str())).collect();
    assert!(unused.is_empty(), "{unused:#?}");
}

#[test]
fn a_new_folder_points_editors_at_the_schema() {
    let desk = Desk::new();
    for from in ["walk", "model-rust"] {
        desk.run(&format!("new {from} --from {from}")).succeeds();
        let config: Table = desk.text(&format!("{from}/.taplo.toml")).parse().unwrap();
        let schema = config["rule"][0]["schema"]["path"].as_str().unwrap();
        assert_eq!(desk.text(&format!("{from}/{schema}")), desk.run("schema").succeeds().stdout);
    }
    assert_eq!(
        desk.read("walk/bench.toml"),
        fs::read(checkout().join("host/cli/demos/walk/bench.toml")).unwrap()
    );
}
