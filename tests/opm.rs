//! `flatsat opm export`.

use std::fs;

use crate::support::{Desk, checkout};

const FILES: [&str; 4] = ["bom.xml", "fom.xml", "model.opl", "report.html"];
const AIRLOCK: &str = "Hatch can be closed or open.
Crew handles Opening.
Opening changes Hatch from closed to open.
Crew handles Closing.
Closing changes Hatch from open to closed.
Cycling zooms into Opening and Closing, in that sequence.
";

fn airlock() -> Desk {
    let desk = Desk::new();
    desk.write("airlock.opl", AIRLOCK);
    desk
}

/// The page from the diagram with this title to that diagram's end.
fn diagram<'a>(page: &'a str, title: &str) -> &'a str {
    let (_, rest) = page.split_once(&format!("aria-label=\"{title}\"")).expect(title);
    rest.split_once("</svg>").unwrap().0
}

/// Exports a model twice, requires the same bytes, and gives the report.
fn export_twice(desk: &Desk, model: &str) -> String {
    for out in ["one", "two"] {
        desk.run(&format!("opm export {model} --out {out}")).succeeds();
    }
    for file in FILES {
        assert!(desk.read(&format!("one/{file}")) == desk.read(&format!("two/{file}")), "{file} differs");
    }
    desk.text("one/report.html")
}

#[test]
fn export_counts_the_model_and_traces_rows_to_sentences() {
    let desk = airlock();
    let result = desk.run("opm export airlock.opl --out out --json").json();
    assert_eq!(["objects", "processes", "states"].map(|key| result[key].as_u64()), [2, 3, 2].map(Some));
    let page = desk.text("out/report.html");
    assert!(page.contains("Crew handles Closing. <span class=\"place\">airlock.opl:4<"));
    assert!(diagram(&page, "States of Hatch").contains(">Closing<"));
    assert!(diagram(&page, "Sequence of Cycling").contains(">2. Closing<"));
}

#[test]
fn names_stay_text() {
    let desk = Desk::new();
    desk.write("odd.opl", AIRLOCK.replace("Hatch", "Люк<i>&").replace("Opening", "Op<i>ening"));
    let page = export_twice(&desk, "odd.opl");
    assert!(!page.contains("<i>"));
    assert!(diagram(&page, "Cycling in-zoomed").contains(">Люк&lt;i&gt;&amp;<"));
}

#[test]
fn a_refusal_writes_nothing_and_replaces_nothing() {
    let desk = airlock();
    desk.write("broken.opx", "<OPX version=\"3\"><OPMSystem>");
    desk.run("opm export airlock.opl broken.opx --out out").fails(2, "broken.opx");
    desk.run("opm export missing.opl --out out").fails(2, "cannot read missing.opl");
    assert!(!desk.path("out").exists());
    desk.write("out/bom.xml", "mine");
    desk.run("opm export airlock.opl --out out").fails(2, "not overwritten");
    assert_eq!(desk.text("out/bom.xml"), "mine");
}

#[test]
fn a_federation_reports_its_conflicts() {
    let desk = airlock();
    desk.write("slow.opl", "Opening lasts 5 minutes.\nOpening requires Key.\n");
    desk.write("quick.opl", "Opening lasts 1 minute.\nOpening requires Key.\n");
    let done = desk.run("opm export airlock.opl slow.opl quick.opl --out out --json").fails(1, "conflict: ");
    let result: serde_json::Value = serde_json::from_str(&done.stdout).unwrap();
    assert_eq!(result["conflicts"].as_array().unwrap().len(), 1);
    assert!(desk.text("out/report.html").contains("The models disagree"));
    assert!(["Key", "Hatch"].iter().all(|name| desk.text("out/fom.xml").contains(name)));
}

#[test]
fn a_large_model_is_cut_on_the_page_alone() {
    let desk = Desk::new();
    desk.write("many.opl", (0..700).map(|n| format!("Crew handles Task{n}.\n")).collect::<String>());
    desk.run("opm export many.opl --out out").succeeds();
    let page = desk.text("out/report.html");
    assert!(page.contains("the first 500 of 700 rows") && page.contains("the first 40 of 44 diagrams"));
    assert!(desk.text("out/bom.xml").contains("Task699"));
}

#[test]
fn the_papers_text_exports_with_warnings() {
    let Ok(paper) = fs::read_to_string(checkout().join("../shared/papers/opm-to-bom.txt")) else {
        return eprintln!("skipped: ../shared/papers is missing");
    };
    let [start, end] = ["TV Docked Interaction triggers", "xxxx to 0."].map(|it| paper.find(it).unwrap());
    let desk = Desk::new();
    desk.write("cargo.opl", format!("{}xxxx to 0.", &paper[start..end]));
    desk.run("opm export cargo.opl --out out").fails(0, "warning: cargo.opl");
    assert!(diagram(&export_twice(&desk, "cargo.opl"), "States of TV Cargo Weight").contains(">xxxx<"));
}

#[test]
fn real_opcat_models_export_whole() {
    let Some(examples) = std::env::var_os("FLATSAT_OPCAT_EXAMPLES") else {
        return eprintln!("skipped: FLATSAT_OPCAT_EXAMPLES is not set");
    };
    for entry in fs::read_dir(examples).unwrap() {
        let desk = Desk::new();
        desk.write("model.opz", fs::read(entry.unwrap().path()).unwrap());
        let page = export_twice(&desk, "model.opz");
        assert!(page.contains(" in-zoomed\"") && !page.contains("The page shows the first"));
    }
}
