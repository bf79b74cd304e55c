//! `report.html`: a model's diagrams and its BOM's tables on one self-contained page.

mod figures;
mod layout;
mod machine;
mod process;
mod sequence;
mod shapes;
mod svg;
mod tables;

use std::fmt::Display;

use flatsat_page::{Page, Tone, banner};
use maud::{Markup, html};

use self::tables::{Tables, table};
use crate::bom::Bom;
use crate::model::Nature;
use crate::{Conflict, Index, Model};

/// How large a model is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counts {
    pub objects: usize,
    pub processes: usize,
    pub states: usize,
}

impl Counts {
    pub fn of(model: &Model) -> Self {
        let objects = model.things.iter().filter(|it| it.nature == Nature::Object).count();
        let states = model.things.iter().map(|it| it.states.len()).sum();
        Self { objects, processes: model.things.len() - objects, states }
    }
}

pub fn html(index: &Index, bom: &Bom, conflicts: &[Conflict]) -> String {
    let (model, tables) = (index.model, Tables { index, bom });
    let mappings = html! {
        (tables.mappings(["Entity type", "Object class", "Characteristic → attribute"], &bom.entity_mappings))
        (tables.mappings(["Event type", "Interaction class", "Characteristic → parameter"], &bom.event_mappings))
    };
    let mut sections = vec![
        ("Processes", figures::processes(index)),
        ("Pattern of interplay", html! { (figures::sequences(bom)) (tables.patterns()) }),
        ("State machines", html! { (figures::machines(index, bom)) (tables.state_machines()) }),
        ("Entity types", tables.entity_types()),
        ("Event types", tables.event_types()),
        ("Model mapping", mappings),
        ("Object model", tables.object_model()),
        ("Not mapped", tables.unmapped()),
        ("Warnings", messages("What reading the model repaired", &model.warnings)),
    ];
    if model.files.len() > 1 {
        sections.insert(0, ("Conflicts", messages("Where the models disagree", conflicts)));
    }
    let anchor = |title: &str| title.to_lowercase().replace(' ', "-");
    let body = html! {
        (svg::markers())
        @if !conflicts.is_empty() {
            (banner(Tone::Bad, "The models disagree.", "Settle the conflicts below before relying on these tables."))
        }
        nav { @for (title, _) in &sections { a href={ "#" (anchor(title)) } { (title) } } }
        @for (title, content) in &sections { section id=(anchor(title)) { h2 { (title) } (content) } }
    };
    let Counts { objects, processes, states } = Counts::of(model);
    let mut facts = vec![
        ("Read from", model.files.join(", ")),
        ("Author", model.author.clone()),
        ("Last changed", model.date.map(|date| date.to_string()).unwrap_or_default()),
        ("Objects", objects.to_string()),
        ("Processes", processes.to_string()),
        ("States", states.to_string()),
        ("Not mapped", bom.unmapped.len().to_string()),
        ("Warnings", model.warnings.len().to_string()),
    ];
    facts.retain(|(_, value)| !value.is_empty());
    Page { kind: "OPM to BOM", title: &model.name, facts: &facts, style: include_str!("report.css") }
        .render(&body)
}

fn messages(heading: &str, messages: &[impl Display]) -> Markup {
    table(&[heading], messages.iter(), |message| html! { td { (message) } })
}
