//! The BOM's tables as HTML, each row with the OPM elements that it came from.

use std::fmt::Display;

use maud::{Markup, html};

use super::sequence::rows;
use crate::bom::{Bom, Characteristic, Mapping, Name, Source};
use crate::fom::{Class, DataType, Form, ObjectModel};
use crate::{Index, opl};

pub const MOST_ROWS: usize = 500;
/// In one cell.
const MOST_ITEMS: usize = 40;

/// Says so where only the first `most` are shown.
pub fn cut_note(all: usize, most: usize, what: &str) -> Markup {
    html! { @if all > most { p.muted { "The page shows the first " (most) " of " (all) " " (what) "." } } }
}

/// Only rows that are shown get rendered.
pub fn table<R>(headings: &[&str], mut rows: impl Iterator<Item = R>, cells: impl Fn(R) -> Markup) -> Markup {
    let shown: Vec<_> = rows.by_ref().take(MOST_ROWS).map(cells).collect();
    html! {
        @if shown.is_empty() {
            p.muted { (headings[0]) ": none." }
        } @else {
            div.scroll {
                table {
                    thead { tr { @for heading in headings { th { (heading) } } } }
                    tbody { @for row in &shown { tr { (row) } } }
                }
            }
        }
        (cut_note(shown.len() + rows.count(), MOST_ROWS, "rows"))
    }
}

fn list<T>(items: &[T], item: impl Fn(&T) -> Markup) -> Markup {
    html! {
        ul {
            @for it in items.iter().take(MOST_ITEMS) { li { (item(it)) } }
            @if items.len() > MOST_ITEMS { li.muted { "and " (items.len() - MOST_ITEMS) " more" } }
        }
    }
}

pub fn names(names: &[impl Display]) -> Markup {
    html! { td.names { (list(names, |name| html! { (name) })) } }
}

fn characteristics(all: &[Characteristic]) -> Markup {
    html! { td.names { (list(all, |it| html! { (it.name) })) } }
}

pub struct Tables<'a> {
    pub index: &'a Index<'a>,
    pub bom: &'a Bom,
}

impl Tables<'_> {
    fn sentence(&self, source: Source) -> Markup {
        let model = self.index.model;
        let sentence = match source {
            Source::Link(link) => opl::sentence(model, &model.links[link]),
            Source::Relation(relation) => opl::relation_sentence(model, &model.relations[relation]),
            _ => source.describe(model),
        };
        html! { (sentence) " " span.place { (model.place(source.origin(model))) } }
    }

    fn sources<'s>(&self, sources: impl IntoIterator<Item = &'s Source>) -> Markup {
        let mut sources: Vec<_> = sources.into_iter().copied().collect();
        sources.sort_unstable();
        sources.dedup();
        html! {
            td {
                details {
                    summary { (sources.len()) @if sources.len() == 1 { " element" } @else { " elements" } }
                    (list(&sources, |&source| self.sentence(source)))
                }
            }
        }
    }

    pub fn patterns(&self) -> Markup {
        let rows = self.bom.patterns.iter().flat_map(|pattern| {
            let rows = pattern.actions.iter().flat_map(rows);
            rows.enumerate().map(move |(row, it)| ((row == 0).then_some(&pattern.name), it))
        });
        let headings = ["Pattern", "Step", "Action", "Sender", "Receiver", "Event", "Condition", "From OPM"];
        table(&headings, rows, |(pattern, (sequence, kind, action))| {
            html! {
                (group(pattern))
                td.number { (sequence) }
                td { (action.name) " " span.place { (kind) @if action.is_pattern { " pattern" } } }
                @for cell in [&action.senders, &action.receivers, &action.events, &action.conditions] { (names(cell)) }
                (self.sources(&action.sources))
            }
        })
    }

    pub fn state_machines(&self) -> Markup {
        let rows = self.bom.state_machines.iter().flat_map(|machine| {
            machine.states.iter().enumerate().flat_map(move |(place, state)| {
                let rows = 0..state.exits.len().max(1);
                rows.map(move |row| ((place + row == 0).then_some(machine), state, state.exits.get(row)))
            })
        });
        let headings =
            ["State machine", "Conceptual entity", "State", "Exit action", "Next state", "From OPM"];
        table(&headings, rows, |(machine, state, exit)| {
            html! {
                (group(machine.map(|it| &it.name)))
                (names(machine.map_or(&[][..], |it| &it.entities)))
                td { (state.name) }
                td { (exit.map_or("", |it| &it.action)) }
                td { (exit.map_or("", |it| &it.next)) }
                (self.sources(state.sources.iter().chain(exit.iter().flat_map(|it| &it.sources))))
            }
        })
    }

    pub fn entity_types(&self) -> Markup {
        table(&["Entity type", "Characteristics", "From OPM"], self.bom.entity_types.iter(), |entity| {
            html! {
                td { b { (entity.name) } div.place { (entity.semantics) } }
                (characteristics(&entity.characteristics))
                (self.sources(entity.sources.iter().chain(entity.characteristics.iter().flat_map(|it| &it.sources))))
            }
        })
    }

    pub fn event_types(&self) -> Markup {
        let headings = ["Event type", "Source", "Target", "Content", "Trigger condition", "From OPM"];
        table(&headings, self.bom.event_types.iter(), |event| {
            let cells = [
                &event.source_characteristics,
                &event.target_characteristics,
                &event.content_characteristics,
            ];
            html! {
                td { b { (event.name) } }
                @for cell in cells { (characteristics(cell)) }
                (names(&event.trigger_conditions))
                (self.sources(event.sources.iter().chain(cells.into_iter().flatten().flat_map(|it| &it.sources))))
            }
        })
    }

    pub fn mappings(&self, headings: [&str; 3], mappings: &[Mapping]) -> Markup {
        table(&[&headings[..], &["From OPM"]].concat(), mappings.iter(), |mapping| {
            html! {
                td { (mapping.name) }
                td { code { @for part in mapping.class.split_inclusive('.') { (part) wbr; } } }
                td { (list(&mapping.members, |(from, to)| html! { (from) " → " code { (to) } })) }
                (self.sources(&mapping.sources))
            }
        })
    }

    pub fn object_model(&self) -> Markup {
        let ObjectModel { objects, interactions, data_types } = &self.bom.object_model;
        let classes = |kind, members, all: &[Class]| {
            table(&[kind, "Superclass", members, "From OPM"], all.iter(), |class| {
                html! {
                    td { code { (class.name) } }
                    td { code { (class.parent.map_or("", |it| &all[it].name)) } }
                    td { (list(&class.members, |it| html! { code { (it.name) } " " span.place { (it.data_type) } })) }
                    (self.sources(&class.sources))
                }
            })
        };
        let data_type = |it: &DataType| {
            let form = match &it.form {
                Form::Simple { representation } => html! { code { (representation) } },
                Form::Enumerated(values) => list(values, |value| html! { code { (value) } }),
                Form::Array { element } => html! { "array of " code { (element) } },
            };
            html! { td { code { (it.name) } } td { (form) } td { (it.semantics) } }
        };
        html! {
            (classes("Object class", "Attributes", objects))
            (classes("Interaction class", "Parameters", interactions))
            (table(&["Data type", "Values", "Stands for"], data_types.iter(), data_type))
        }
    }

    pub fn unmapped(&self) -> Markup {
        table(&["OPM element", "Why"], self.bom.unmapped.iter(), |it| {
            html! { td { (self.sentence(it.source)) } td { (it.reason) } }
        })
    }
}

/// The first cell of a row, which only a group's first row fills.
fn group(name: Option<&Name>) -> Markup {
    html! { @if let Some(name) = name { td.group { b { (name) } } } @else { td.same {} } }
}
