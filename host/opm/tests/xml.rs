//! `bom.xml` and `fom.xml`, as readers that we did not write see them.

mod examples;

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use examples::examples;
use flatsat_opm::bom::{self, Bom, Source};
use flatsat_opm::model::*;
use flatsat_opm::{Index, fom};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use roxmltree::{Document, Node};

const SHARED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared");

/// What xmllint holds against a FOM, if it and the schema are at hand.
fn schema_errors(fom: &str) -> Option<String> {
    let schema = Path::new(SHARED).join("data/hla/IEEE1516-DIF-2010.xsd");
    let mut command = Command::new("xmllint");
    command
        .args(["--noout", "--nonet", "--schema"])
        .arg(&schema)
        .arg("-")
        .stdin(Stdio::piped())
        .stderr(Stdio::piped());
    let Some(mut child) = schema.exists().then(|| command.spawn().ok()).flatten() else {
        println!("skipped: validation needs xmllint and {}", schema.display());
        return None;
    };
    child.stdin.take().unwrap().write_all(fom.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    Some(if output.status.success() { String::new() } else { String::from_utf8_lossy(&output.stderr).into() })
}

fn texts<'a>(node: Node<'a, '_>, tag: &str) -> Vec<&'a str> {
    node.descendants().filter(|it| it.has_tag_name(tag)).map(|it| it.text().unwrap()).collect()
}

fn child<'a>(node: Node<'a, '_>, tag: &str) -> Option<&'a str> {
    node.children().find(|it| it.has_tag_name(tag))?.text()
}

fn names<'a, 'i: 'a>(nodes: impl Iterator<Item = Node<'a, 'i>>, tags: &[&str]) -> Vec<&'a str> {
    nodes.filter(|it| tags.contains(&it.tag_name().name())).map(|it| child(it, "name").unwrap()).collect()
}

fn assert_unique_and_legal(names: Vec<&str>) {
    let mut seen = HashSet::new();
    for name in names {
        assert!(seen.insert(name.to_lowercase()), "{name} is there twice");
        assert!(name.starts_with(char::is_alphabetic) && !name.to_lowercase().starts_with("hla"), "{name}");
        assert!(name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_') && name != "NA", "{name}");
    }
}

fn check_fom(text: &str) {
    assert_eq!(schema_errors(text).unwrap_or_default(), "");
    let document = Document::parse(text).unwrap();
    let root = document.root_element();
    let types = names(root.descendants(), &["simpleData", "enumeratedData", "arrayData"]);
    for name in texts(root, "dataType") {
        assert!(types.contains(&name) || ["HLAunicodeString", "HLAboolean"].contains(&name), "{name}");
    }
    for name in texts(root, "representation") {
        assert!(["HLAinteger32BE", "HLAinteger64BE", "HLAfloat64BE"].contains(&name), "{name}");
    }
    assert_unique_and_legal(types);
    for node in root.descendants().filter(Node::is_element) {
        let (tag, parent) = (node.tag_name().name(), node.parent().unwrap());
        assert_ne!(tag, "tags");
        if tag == "attribute" || (tag == "interactionClass" && parent.has_tag_name(tag)) {
            assert!(child(node, "order").and(child(node, "transportation")).is_some());
        }
        if ["objectClass", "interactionClass", "enumeratedData"].contains(&tag) {
            assert_unique_and_legal(names(node.children(), &[tag]));
            let inherited = node.ancestors().flat_map(|it| it.children());
            assert_unique_and_legal(names(inherited, &["attribute", "parameter", "enumerator"]));
        }
    }
}

fn check_bom(text: &str) {
    let document = Document::parse(text).unwrap();
    let root = document.root_element();
    let references: [(&str, &[&str]); 6] = [
        ("sender", &["entityType"]),
        ("receiver", &["entityType"]),
        ("conceptualEntity", &["entityType"]),
        ("event", &["eventType"]),
        ("exitAction", &["patternAction", "variation", "exception"]),
        ("nextState", &["state"]),
    ];
    for (tag, tables) in references {
        let known = names(root.descendants(), tables);
        texts(root, tag).iter().for_each(|name| assert!(known.contains(name), "{tag} {name}"));
    }
}

fn export(model: &Model) -> (Bom, [String; 2]) {
    let (bom, mut files) = (Bom::of(&Index::new(model)), [Vec::new(), Vec::new()]);
    bom::write(&bom, &mut files[0]).unwrap();
    fom::write(&bom, &mut files[1]).unwrap();
    (bom, files.map(|file| String::from_utf8(file).unwrap()))
}

fn checked_export(model: &Model) -> [String; 2] {
    let (bom, files) = export(model);
    check_bom(&files[0]);
    check_fom(&files[1]);
    assert!(export(model).1 == files, "a second export differs");
    let listed: HashSet<_> = bom.sources().chain(bom.unmapped.iter().map(|it| it.source)).collect();
    let elements = (0..model.things.len()).map(Source::Thing);
    let elements = elements.chain((0..model.links.len()).map(Source::Link));
    for element in elements.chain((0..model.relations.len()).map(Source::Relation)) {
        assert!(listed.contains(&element), "{} is lost", element.describe(model));
    }
    files
}

fn object(name: &str, states: &[&str]) -> Thing {
    let states = states.iter().map(|&name| State { name: name.into(), ..State::default() }).collect();
    Thing { name: name.into(), states, ..Thing::default() }
}

fn relation(kind: RelationKind, source: ThingId, destination: ThingId) -> Relation {
    Relation { kind, source, destination, cardinality: Cardinality::ONE, origin: Origin::default() }
}

#[test]
fn the_validator_refuses_an_illegal_name() {
    let [_, fom] = checked_export(&Model { things: vec![object("Shuttle", &[])], ..Model::default() });
    assert!(
        schema_errors(&fom.replace("<name>Shuttle", "<name>1 Shuttle"))
            .is_none_or(|it| it.contains("1 Shuttle"))
    );
}

#[test]
fn the_papers_text_exports() {
    let Ok(paper) = std::fs::read_to_string(Path::new(SHARED).join("papers/opm-to-bom.txt")) else {
        return println!("skipped: the paper is not in {SHARED}");
    };
    let text = &paper[paper.find("TV Docked Interaction triggers").unwrap()..];
    let text = &text[..text.find("xxxx to 0.").unwrap() + "xxxx to 0.".len()];
    let [bom, fom] = checked_export(&flatsat_opm::read("cargo.opl", text.as_bytes()).unwrap());
    let (bom, fom) = (Document::parse(&bom).unwrap(), Document::parse(&fom).unwrap());
    assert_eq!(
        names(bom.descendants(), &["patternAction"]),
        ["TV Docked Interacting", "LS Cargo Transferring Action"]
    );
    assert_eq!(
        texts(bom.root(), "sender"),
        ["Sim Transfer Vehicle", "Sim Lunar Shuttle", "TV Docked Interaction"]
    );
    assert_eq!(texts(bom.root(), "exitAction").len(), 10);
    assert_eq!(names(fom.descendants(), &["enumeratedData"]).len(), 4);
}

#[test]
fn real_models_export() {
    for model in examples() {
        checked_export(&model);
    }
}

#[test]
fn odd_names_stay_intact_in_the_bom_and_become_legal_in_the_fom() {
    let odd = [
        "a b",
        "a.b",
        "A_b",
        "AB_2",
        "<&\"]]>",
        "?",
        "HLAobjectRoot",
        "NA",
        "3 D",
        "Луноход",
        "嫦娥",
        "ירח",
        "🚀",
        "a\nb",
    ];
    let mut things: Vec<_> = odd.iter().map(|name| object(name, &odd)).collect();
    things.push(object("nul\0\u{ffff}", &[]));
    let relations = (1..things.len()).map(|part| relation(RelationKind::Aggregation, 0, part)).collect();
    let date = Some(jiff::civil::date(0, 2, 28));
    let [bom, fom] = checked_export(&Model {
        name: "<\x01>".into(),
        author: "&".into(),
        date,
        things,
        relations,
        ..Model::default()
    });
    let bom = Document::parse(&bom).unwrap();
    assert_eq!(names(bom.descendants(), &["entityType"]), [&odd[..], &["nul\\u{0}\\u{ffff}"]].concat());
    assert!(fom.contains("<name>Lunokhod</name>"));
}

#[test]
fn a_deep_inheritance_chain_stays_readable() {
    let things = (0..300).map(|it| object(&format!("Kind {it}"), &["on"])).collect();
    let relations = (1..300).map(|it| relation(RelationKind::Generalization, it - 1, it)).collect();
    let [_, fom] = checked_export(&Model { things, relations, ..Model::default() });
    assert!(fom.matches("<attribute>").count() < 3 * 300);
}

/// Things below this are objects, and as many again are processes.
const HALF: usize = 7;

prop_compose! {
    fn models()(
        names in prop::collection::btree_set("[aé月 .1<]{1,3}|hla.", 2 * HALF),
        relations in prop::collection::btree_set((0..4usize, 0..2 * HALF, 0..2 * HALF), 0..40),
        links in prop::collection::btree_set((0..10usize, HALF..2 * HALF, 0..HALF, 0..3usize), 0..30),
        parents in prop::collection::vec(HALF..3 * HALF, HALF),
    ) -> Model {
        use {LinkKind::*, RelationKind::*};
        let mut model = Model::default();
        for (place, name) in names.iter().enumerate() {
            let value_type = Some(["float", "long", "boolean", "date"][place % 4].into());
            let process = Thing { nature: Nature::Process, ..object(name, &[]) };
            let states = if place % 2 == 0 { &["a", "a."][..] } else { &[] };
            model.things.push(if place < HALF { Thing { value_type, ..object(name, states) } } else { process });
        }
        for (kind, from, to) in relations.into_iter().filter(|&(kind, from, to)| from < to || kind == 3) {
            let cardinality = Cardinality { least: 1, most: (to % 3 > 0).then_some(1) };
            let kind = [Generalization, Instantiation, Aggregation, Exhibition][kind].clone();
            model.relations.push(Relation { cardinality, ..relation(kind, from, to) });
        }
        for (kind, process, thing, state) in links {
            let kind = [Invocation, TimeOut, Consumption, Effect, Instrument, Condition, Agent, Result, InstrumentEvent, ConsumptionEvent][kind];
            let state = (state < model.things[thing].states.len()).then_some(state);
            let is_process = kind == Invocation || (kind == TimeOut && state.is_none());
            let other = if is_process { End { thing: thing + HALF, state: None } } else { End { thing, state } };
            model.links.push(Link { kind, process, other, paths: vec![], reaction: Bounds::default(), limit: None, origin: Origin::default() });
        }
        for thing in HALF..2 * HALF {
            let inner = (thing + 1..2 * HALF).filter(|it| parents[it - HALF] == thing);
            model.zooms.push(Zoom { thing, levels: inner.map(|it| vec![it]).collect(), ..Zoom::default() });
        }
        model
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_model_exports_whole(model in models()) {
        checked_export(&model);
    }
}
