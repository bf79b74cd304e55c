//! OPCAT's files: our own small ones, and OPCAT's examples where `FLATSAT_OPCAT_EXAMPLES` names their folder.

mod examples;

use std::collections::{BTreeSet, HashSet};
use std::io::Write;

use examples::examples;
use flatsat_kernel::Time;
use flatsat_opm::model::{Bounds, Cardinality, End, Fan, LinkKind, Model, RelationKind};
use flatsat_opm::{Index, opl, read};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const AIRLOCK: &str = include_str!("airlock.opx");

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

fn airlock() -> Model {
    read("a.opx", AIRLOCK.as_bytes()).unwrap()
}

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    read("a.opx", bytes.as_ref()).map(drop).unwrap_err().to_string()
}

fn names<'m>(model: &'m Model, things: &[usize]) -> Vec<&'m str> {
    things.iter().map(|&thing| model.things[thing].name.as_str()).collect()
}

#[test]
fn things_keep_their_names_states_and_durations() {
    let model = airlock();
    assert_eq!(
        (&*model.name, &*model.author, model.date),
        ("Airlock", "R&D", Some(jiff::civil::date(2024, 5, 17)))
    );
    assert_eq!(names(&model, &[0, 1, 2, 3]), ["Outer Hatch", "Шлюз <A&B>", "outer hatch 3", "Outer Hatch 2"]);
    assert_eq!(
        model.warnings,
        ["a.opx: id 5: the name `outer hatch` is used before, so this one is called `outer hatch 3`"]
    );
    let [hatch, lock, ..] = &model.things[..] else { panic!() };
    assert!(hatch.is_physical && !hatch.is_environmental && lock.is_environmental && !lock.is_physical);
    assert_eq!((&*hatch.description, &*lock.description), ("", "Two doors."));
    assert_eq!((lock.value_type.as_deref(), lock.initial_value.as_deref()), (Some("integer"), Some("7")));
    let roles: Vec<_> = hatch.states.iter().map(|it| (it.is_initial, it.is_final, it.is_default)).collect();
    assert_eq!(roles, [(true, false, true), (false, true, false)]);
    assert_eq!(hatch.states[1].duration.most, Some(Time::from_secs((365 + 30 + 1) * 86_400 + 3600)));
    assert_eq!(
        model.things[4].duration,
        Bounds { least: Time::from_millis(2500), most: Some(Time::from_secs(180)) }
    );
}

#[test]
fn links_point_the_right_way_and_copies_are_merged() {
    let model = airlock();
    let links: Vec<_> =
        model.links.iter().map(|it| (it.kind, it.process, it.other, it.paths.join("|"))).collect();
    let end = |thing, state| End { thing, state };
    assert_eq!(
        links,
        [
            (LinkKind::ConsumptionEvent, 5, end(0, Some(0)), "a|b".into()),
            (LinkKind::Result, 5, end(0, Some(1)), "a".into()),
            (LinkKind::Result, 5, end(1, None), String::new()),
            (LinkKind::Invocation, 7, end(6, None), String::new()),
            (LinkKind::TimeOut, 6, end(0, Some(1)), String::new()),
            (LinkKind::Effect, 6, end(1, None), String::new()),
        ]
    );
    assert_eq!(Index::new(&model).changes(5).len(), 1);
    assert_eq!(model.fans, [Fan { is_exclusive: true, links: vec![1, 2] }]);
    let or = AIRLOCK.replace(r#"OrXorGroup type="1""#, r#"OrXorGroup type="0""#);
    assert!(!read("a.opx", or.as_bytes()).unwrap().fans[0].is_exclusive);
    let relations: Vec<_> =
        model.relations.iter().map(|it| (it.source, it.destination, it.cardinality)).collect();
    let many = Cardinality { least: 1, most: None };
    assert_eq!(relations, [(1, 0, many), (2, 3, Cardinality::ONE), (0, 2, Cardinality::ONE)]);
    let tags = RelationKind::Tagged { forward: "seals".into(), backward: Some("is sealed by".into()) };
    assert_eq!(model.relations[2].kind, tags);
}

#[test]
fn order_follows_the_top_edge_within_three_pixels() {
    let model = airlock();
    let [zoom] = &model.zooms[..] else { panic!("{:?}", model.zooms) };
    assert_eq!((zoom.thing, &zoom.levels, &zoom.objects), (4, &vec![vec![6, 7], vec![5]], &vec![3]));
}

#[test]
fn every_version_packing_and_encoding_gives_the_same_model() {
    let marked = format!("\u{feff}{AIRLOCK}");
    let versions = ["", "1", "2"].map(|it| AIRLOCK.replace(r#"version="3""#, &format!(r#"version="{it}""#)));
    let files = [
        gzip(AIRLOCK.as_bytes()),
        gzip(marked.as_bytes()),
        AIRLOCK.replace('\n', "\r\n").into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into(),
    ];
    for bytes in files.into_iter().chain(versions.map(Vec::from)) {
        assert_eq!(read("a.opx", &bytes).unwrap(), airlock());
    }
}

#[test]
fn opl_text_is_told_by_its_content() {
    let bytes: Vec<_> = "\u{feff}Mining yields Ore.".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read("a.opx", &bytes).unwrap().links[0].kind, LinkKind::Result);
    assert!(refusal(b"Mining yields Ore.\nMining yields \xc9ther.").starts_with("a.opx:2: this is not text"));
}

#[test]
fn faults_are_refused_with_their_place() {
    let relation = |code, source, destination| {
        format!(
            r#"<LogicalRelation relationType="{code}" sourceId="{source}" destinationId="{destination}">
            <EntityAttr id="99"/></LogicalRelation></RelationSection>"#
        )
    };
    let doctype = r#"<!DOCTYPE OPX [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><OPX "#;
    for (old, new, expected) in [
        ("<OPX ", doctype, "a.opx:2: a DOCTYPE is refused"),
        ("<OPX ", "<html ", "a.opx:2: this is no OPCAT model: its root element is `html`"),
        (r#"version="3""#, r#"version="4""#, "a.opx:2: OPX version `4` is unknown"),
        ("Hatch</name>", "Hatch</nam>", "a.opx:8: broken XML"),
        ("Hatch</name>", "&b;</name>", "a.opx:8: unknown entity `&b;`"),
        ("</OPX>", "", "the file ends before its model does"),
        ("</OPX>", "</OPX><OPX/>", "a second root element"),
        (r#"<EntityAttr id="30"/>"#, "", "has no `EntityAttr`"),
        (r#"id="30""#, r#"id="1""#, "a.opx: id 1: two elements have this id"),
        (r#"id="30""#, r#"id="30" id="77""#, "`id` is given twice"),
        (r#"sourceId="2""#, r#"sourceId="77""#, "a.opx: id 30: its source is id 77, which no object"),
        (
            r#"sourceId="2""#,
            r#"sourceId="10""#,
            "id 30: this link needs an object or a state where it has `Cycling`",
        ),
        (r#"entityId="12""#, r#"entityId="77""#, "a.opx: id 10: a thing within it is id 77"),
        (r#"memberId="32""#, r#"memberId="77""#, "a.opx: id 77: a fan has this id"),
        (r#"linkType="301""#, r#"linkType="311""#, "unknown link type `311`"),
        ("500;2;0;0;0;0;0", "2 s", "seven whole numbers"),
        ("500;2;0;0;0;0;0", "0;0;0;0;0;0;600", "exceeds 584 years"),
        ("500;2;0;0;0;0;0", "0;0;4;0;0;0;0", "a.opx: id 10: Cycling cannot last at least"),
        (r#"entityId="12""#, r#"entityId="10""#, "id 10: in-zooming forms a cycle: `Cycling` > `Cycling`"),
        ("</RelationSection>", &relation(204, 1, 4), "aggregation forms a cycle"),
        (
            "</RelationSection>",
            &relation(203, 6, 5),
            "id 99: inheritance forms a cycle: `Outer Hatch 2` > `outer hatch 3` > `Outer Hatch 2`",
        ),
    ] {
        let refusal = refusal(AIRLOCK.replacen(old, new, 1));
        assert!(refusal.starts_with("a.opx:") && refusal.contains(expected), "{new}: {refusal}");
    }
}

#[test]
fn limits_hold() {
    let within = |filling: String| format!("<OPX>{filling}</OPX>").into_bytes();
    assert_eq!(refusal(within("<a>".repeat(1000))), "a.opx:1: elements nest more than 1000 deep");
    assert_eq!(refusal(within(" ".repeat(5 << 20))), "a.opx:1: a tag or text is longer than 4 MiB");
    let megabyte = gzip(format!("<a/>{}", " ".repeat(1 << 20)).as_bytes());
    assert!(refusal([gzip(b"<OPX>"), megabyte.repeat(40)].concat()).contains("unpacks to more than 16 MiB"));
    let mut packed = gzip(AIRLOCK.as_bytes());
    assert!(refusal(&packed[..packed.len() / 2]).contains("broken gzip"));
    let checksum = packed.len() - 8;
    packed[checksum] ^= 1;
    assert!(refusal(packed).contains("broken gzip"));
}

#[test]
fn a_long_chain_of_namesakes_is_read_and_a_long_cycle_is_refused() {
    const COUNT: usize = 20_000;
    let file = |relations: usize| {
        let object = |id| {
            format!(r#"<LogicalObject><EntityAttr id="{id}"><name>A</name></EntityAttr></LogicalObject>"#)
        };
        let relation = |at| {
            let (next, id) = ((at + 1) % COUNT, at + COUNT);
            format!(
                r#"<LogicalRelation relationType="201" sourceId="{at}" destinationId="{next}">
                <EntityAttr id="{id}"/></LogicalRelation>"#
            )
        };
        format!(
            "<OPX><OPMSystem><LogicalStructure><ObjectSection>{}</ObjectSection>\
             <RelationSection>{}</RelationSection></LogicalStructure></OPMSystem></OPX>",
            (0..COUNT).map(object).collect::<String>(),
            (0..relations).map(relation).collect::<String>(),
        )
    };
    assert_eq!(read("a.opx", file(COUNT - 1).as_bytes()).unwrap().things[COUNT - 1].name, "A 20000");
    assert!(refusal(file(COUNT)).contains("19992 more"));
}

#[test]
fn real_models_have_all_their_elements() {
    // Things, distinct relations, distinct links, fans and zooms, as Python's XML parser counts them.
    let counts = [
        [64, 60, 81, 1, 7],
        [50, 15, 109, 4, 6],
        [44, 12, 40, 1, 4],
        [75, 34, 83, 0, 10],
        [16, 4, 33, 1, 2],
        [79, 53, 102, 1, 7],
    ];
    for (model, expected) in examples().iter().zip(counts) {
        let Model { things, relations, links, fans, zooms, .. } = model;
        assert_eq!([things.len(), relations.len(), links.len(), fans.len(), zooms.len()], expected);
        assert_sound(model);
    }
}

/// What a model says, whatever the order of its lists.
fn facts(model: &Model) -> BTreeSet<String> {
    let name = |thing: usize| &model.things[thing].name;
    let sorted = |things: &[usize]| names(model, things).into_iter().collect::<BTreeSet<_>>();
    let link = |place: usize| {
        let link = &model.links[place];
        let (state, paths) = (model.state(link.other).map(|it| &it.name), BTreeSet::from_iter(&link.paths));
        format!("{:?}", (link.kind, name(link.process), name(link.other.thing), state, paths, link.reaction))
    };
    let mut facts: BTreeSet<_> = (0..model.links.len()).map(link).collect();
    for thing in &model.things {
        let name = &thing.name;
        facts.insert(format!("{:?}", (name, &thing.value_type, &thing.initial_value, &thing.description)));
        facts.insert(format!(
            "{:?}",
            (name, thing.nature, thing.is_physical, thing.is_environmental, thing.duration)
        ));
        let states = thing
            .states
            .iter()
            .map(|it| (name, &it.name, it.is_initial, it.is_final, it.is_default, it.duration));
        facts.extend(states.map(|it| format!("{it:?}")));
    }
    for it in &model.relations {
        facts.insert(format!("{:?}", (&it.kind, name(it.source), name(it.destination), it.cardinality)));
    }
    for fan in &model.fans {
        facts.insert(format!(
            "{:?}",
            (fan.is_exclusive, BTreeSet::from_iter(fan.links.iter().map(|&it| link(it))))
        ));
    }
    for zoom in &model.zooms {
        let levels: Vec<_> = zoom.levels.iter().map(|level| sorted(level)).collect();
        facts.insert(format!("{:?}", (name(zoom.thing), levels, sorted(&zoom.objects))));
    }
    facts
}

#[test]
fn models_read_back_from_their_opl() {
    for model in examples().into_iter().chain([airlock()]) {
        let again = read(&format!("{}.opl", model.name), opl::write(&model).as_bytes()).unwrap();
        let (before, after) = (facts(&model), facts(&again));
        let (lost, new): (Vec<_>, Vec<_>) =
            (before.difference(&after).collect(), after.difference(&before).collect());
        assert!(lost.is_empty() && new.is_empty(), "{}: lost {lost:#?}, new {new:#?}", model.name);
    }
}

fn assert_sound(model: &Model) {
    let names: HashSet<_> = model.things.iter().map(|thing| thing.name.to_lowercase()).collect();
    assert_eq!(names.len(), model.things.len());
    assert!(names.iter().all(|name| !name.is_empty() && !name.contains(char::is_control)));
    let links: HashSet<_> = model.links.iter().map(|link| (link.kind, link.process, link.other)).collect();
    assert_eq!(links.len(), model.links.len());
    assert!(model.links.iter().all(|link| model.state(link.other).is_some() == link.other.state.is_some()));
    assert!(model.fans.iter().flat_map(|fan| &fan.links).all(|&link| link < links.len()));
    let index = Index::new(model);
    for thing in 0..names.len() {
        assert_eq!(std::iter::successors(Some(thing), |&it| index.parent(it)).nth(names.len()), None);
    }
}

fn assert_read_or_refused(bytes: &[u8]) {
    match read("a.opx", bytes) {
        Ok(model) => assert_sound(&model),
        Err(error) => assert!(error.place.starts_with("a.opx") && !error.cause.is_empty(), "{error}"),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_bytes_never_panic(is_packed: bool, at: prop::sample::Index, cut in 0..40usize, byte: u8) {
        let mut bytes = if is_packed { gzip(AIRLOCK.as_bytes()) } else { AIRLOCK.into() };
        let at = at.index(bytes.len());
        bytes.splice(at..bytes.len().min(at + cut), [byte]);
        assert_read_or_refused(&bytes);
    }

    /// Moved values and lines mostly leave the XML whole, and so reach the checks behind it.
    #[test]
    fn moved_values_and_lines_never_panic(
        moves in prop::collection::vec(any::<(bool, prop::sample::Index, prop::sample::Index)>(), 1..4),
    ) {
        let mut text = AIRLOCK.to_string();
        for (is_line, from, to) in moves {
            let mark = if is_line { "\n" } else { "\"" };
            let mut pieces: Vec<_> = text.split(mark).collect();
            let [from, to] = [from, to].map(|it| it.index(pieces.len() - 1) | usize::from(!is_line));
            pieces[to] = pieces[from];
            text = pieces.join(mark);
        }
        assert_read_or_refused(text.as_bytes());
    }
}
