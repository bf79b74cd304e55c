//! Which diagrams the page shows, and their captions.

use maud::{Markup, html};

use super::process::{self, Level, MOST_PROCESSES};
use super::tables::cut_note;
use super::{machine, sequence, shapes};
use crate::Index;
use crate::bom::Bom;
use crate::model::Nature;

/// Of each kind.
const MOST_DIAGRAMS: usize = 40;
/// Layout takes its time by the edge.
const MOST_EXITS_IN_ALL: usize = 400;

fn figure(title: &str, remark: &str, diagram: &Markup) -> Markup {
    html! { figure { figcaption { b { (title) } " " (remark) } (diagram) } }
}

/// The levels from the top down, each with its title. One with many processes is split.
fn levels(index: &Index) -> Vec<(String, Level)> {
    let things = &index.model.things;
    let is_top = |&it: &usize| {
        things[it].nature == Nature::Process
            && index.parent(it).is_none_or(|it| things[it].nature == Nature::Object)
    };
    let top = (0..things.len()).filter(is_top).map(|process| vec![process]).collect();
    let mut whole = vec![Level { parent: None, steps: top }];
    let (mut is_seen, mut next) = (vec![false; things.len()], 0);
    while let Some(level) = whole.get(next) {
        for process in level.steps.concat() {
            let is_new = !std::mem::replace(&mut is_seen[process], true);
            let zoom = index.zoom(process).filter(|_| is_new);
            whole.extend(zoom.map(|zoom| Level { parent: Some(process), steps: zoom.levels.clone() }));
        }
        next += 1;
    }
    let mut levels = Vec::new();
    for Level { parent, steps } in whole {
        let name = parent.map_or("Top level".into(), |it| format!("{} in-zoomed", things[it].name));
        let rows: Vec<_> =
            steps.iter().enumerate().flat_map(|(step, all)| all.iter().map(move |&it| (step, it))).collect();
        let parts = rows.len().div_ceil(MOST_PROCESSES);
        for (part, rows) in rows.chunks(MOST_PROCESSES).enumerate() {
            let title =
                if parts > 1 { format!("{name}, part {} of {parts}", part + 1) } else { name.clone() };
            let steps = rows.chunk_by(|a, b| a.0 == b.0).map(|step| step.iter().map(|it| it.1).collect());
            levels.push((title, Level { parent, steps: steps.collect() }));
        }
    }
    levels
}

pub fn processes(index: &Index) -> Markup {
    let levels = levels(index);
    html! {
        @if levels.is_empty() {
            p.muted { "The model has no processes." }
        } @else {
            p.lead.muted { "Within an in-zoomed process, time runs from top to bottom." }
            (shapes::legend())
        }
        @for (title, level) in levels.iter().take(MOST_DIAGRAMS) {
            @let (diagram, left_out) = process::draw(index, level, title);
            @let remark = if left_out > 0 { format!("{left_out} more links are not drawn.") } else { String::new() };
            (figure(title, &remark, &diagram))
        }
        (cut_note(levels.len(), MOST_DIAGRAMS, "diagrams"))
    }
}

pub fn sequences(bom: &Bom) -> Markup {
    html! {
        @if !bom.patterns.is_empty() {
            p.muted { "A bar marks a sender, and an arrow's head a receiver. Actions with the same number run side by side." }
        }
        @for pattern in bom.patterns.iter().take(MOST_DIAGRAMS) {
            @let (diagram, is_whole) = sequence::draw(pattern);
            (figure(&pattern.name, if is_whole { "" } else { "Only the first actions and entities are drawn." }, &diagram))
        }
        (cut_note(bom.patterns.len(), MOST_DIAGRAMS, "diagrams"))
    }
}

pub fn machines(index: &Index, bom: &Bom) -> Markup {
    let (mut drawn, mut left_out, mut exits_in_all) = (Vec::new(), 0, 0);
    for it in &bom.state_machines {
        let exits = machine::exits(it);
        let is_small = it.states.len() <= machine::MOST_STATES && exits <= machine::MOST_EXITS;
        if exits > 0 && is_small && drawn.len() < MOST_DIAGRAMS && exits_in_all < MOST_EXITS_IN_ALL {
            exits_in_all += exits;
            drawn.push(figure(&it.name, "", &machine::draw(index.model, it)));
        } else if exits > 0 {
            left_out += 1;
        }
    }
    html! {
        div.gallery { @for figure in drawn { (figure) } }
        @if left_out > 0 { p.muted { (left_out) " machines are not drawn, being too large or too many." } }
    }
}
