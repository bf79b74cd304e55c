//! `flatsat models`.

use serde_json::{Value, json};

use crate::support::{Desk, TWO_COUNTERS};

fn named<'a>(list: &'a Value, key: &str, name: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|item| item[key] == name).unwrap_or_else(|| panic!("no {name}"))
}

#[test]
fn every_kind_is_described_with_the_keys_that_it_accepts() {
    let desk = Desk::new();
    let listing = desk.run("models --json").json();
    for kind in listing["kinds"].as_array().unwrap() {
        let (name, parameters) = (&kind["kind"], kind["parameters"].as_array().unwrap());
        assert!(
            kind["description"] != "" && (name == "mci.organization" || !parameters.is_empty()),
            "{kind}"
        );
        desk.write("bench.toml", format!("[models.unit]\nkind = {name}"));
        let bare = desk.run("models bench.toml").stderr;
        match parameters.iter().find(|parameter| parameter["required"] == true) {
            Some(first) => assert!(bare.contains(&format!("the key {} is missing", first["name"])), "{bare}"),
            None => assert!(!bare.contains("is missing"), "{name}: {bare}"),
        }
    }
    let parameters = |kind| &named(&listing["kinds"], "kind", kind)["parameters"];
    let expected = json!([
        {"name": "period", "takes": "duration", "required": true, "keys": []},
        {"name": "phase", "takes": "duration", "required": false, "keys": []},
    ]);
    assert_eq!(parameters("signal.counter"), &expected);
    let subaddresses = named(parameters("mil1553.terminal"), "name", "subaddresses");
    assert_eq!(subaddresses["takes"], "list of tables");
    assert_eq!(named(&subaddresses["keys"], "name", "number")["required"], true);
    assert!(desk.run("models").succeeds().stdout.contains("signal.counter: Adds 1"));
}

#[test]
fn a_bench_lists_its_shop() {
    let desk = Desk::with_bench(&format!(
        "{TWO_COUNTERS}[models.amp]\nkind='signal.gain'\ngain=2\noffset=1.5\nunit='V'"
    ));
    let shop = &desk.run("models bench.toml --json").json()["models"];
    let (far, amp) = (named(shop, "name", "far"), named(shop, "name", "amp"));
    assert_eq!((&far["node"], &amp["node"]), (&json!("IO1"), &Value::Null));
    assert_eq!(named(&far["routines"], "path", "far.reset")["result"], "int");
    assert_eq!(named(&amp["interrupts"], "path", "amp.update")["argument"], "nothing");
    let output = json!({"path": "amp.output", "type": "float", "unit": "V", "initial": 1.5});
    assert_eq!(named(&amp["fields"], "path", "amp.output"), &output);
    let text = desk.run("models bench.toml").succeeds().stdout;
    for line in ["far: signal.counter, on node IO1", "amp.output: float = 1.5 V", "far.reset() -> int"] {
        assert!(text.contains(line), "{text}");
    }
    desk.run("models missing.toml").fails(2, "missing.toml");
}
