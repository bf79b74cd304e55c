//! The diagram of a state machine.

use std::collections::BTreeMap;

use dagre::RankDir;
use maud::{Markup, html};

use super::layout::Layout;
use super::shapes;
use super::svg::{self, Area, Label};
use crate::Model;
use crate::bom::StateMachine;

pub const MOST_STATES: usize = 20;
pub const MOST_EXITS: usize = 48;
/// So few states fit the page from left to right.
const STATES_IN_A_ROW: usize = 3;

pub fn exits(machine: &StateMachine) -> usize {
    machine.states.iter().map(|state| state.exits.len()).sum()
}

pub fn draw(model: &Model, machine: &StateMachine) -> Markup {
    let mut layout = Layout::new();
    let names: Vec<_> = machine.states.iter().map(|state| Label::new(&state.name, 18)).collect();
    for name in &names {
        layout.node(((name.width() + 26.0).max(72.0), name.height() + 22.0));
    }
    let mut actions = BTreeMap::<_, Vec<&str>>::new();
    for (from, state) in machine.states.iter().enumerate() {
        for exit in &state.exits {
            if let Some(to) = machine.states.iter().position(|it| it.name == exit.next) {
                actions.entry((from, to)).or_default().push(&exit.action);
            }
        }
    }
    let mut labels = Vec::new();
    for ((from, to), actions) in actions {
        let label = Label::new(&actions.join(",\n"), 20);
        layout.edge(from, to, (label.width(), label.height()));
        labels.push(label);
    }
    layout.arrange(if names.len() <= STATES_IN_A_ROW { RankDir::LR } else { RankDir::TB }, 52.0, 24.0);

    let routes: Vec<_> = (0..labels.len()).map(|edge| layout.route(edge)).collect();
    let label_areas =
        labels.iter().zip(&routes).map(|(it, route)| Area::new(route.1, (it.width(), it.height())));
    let points = routes.iter().flat_map(|route| &route.0).map(|&point| Area::new(point, (0.0, 0.0)));
    let areas = (0..names.len()).map(|node| layout.area(node)).chain(label_areas.clone()).chain(points);
    let body = html! {
        @for (points, _) in routes.iter().filter(|route| route.0.len() > 1) { (svg::curve("to-dart", points)) }
        @for (label, area) in labels.iter().zip(label_areas) {
            (area.rectangle("ground", 0))
            (label.draw("plain", (area.x, area.y)))
        }
        @for (node, (state, name)) in model.things[machine.object].states.iter().zip(&names).enumerate() {
            (shapes::state(state, name, layout.area(node)))
        }
    };
    svg::frame(&format!("States of {}", machine.name), areas.reduce(Area::union).unwrap_or_default(), &body)
}
