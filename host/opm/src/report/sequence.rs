//! The sequence diagram of a pattern: a lifeline for each entity, and a row for each action.

use maud::{Markup, html};

use super::svg::{self, Area, Label};
use crate::bom::{Action, Pattern};

const MOST_LIFELINES: usize = 16;
const MOST_ROWS: usize = 24;
/// The width of the actions' names, at the left.
const GUTTER: f64 = 190.0;
const LIFELINE_GAP: f64 = 120.0;
const ARROW_GAP: f64 = 11.0;

/// A row of the diagram.
struct Message {
    name: Label,
    note: Label,
    class: &'static str,
    senders: Vec<usize>,
    receivers: Vec<usize>,
}

impl Message {
    fn height(&self) -> f64 {
        (self.name.height() + self.note.height()).max(self.receivers.len() as f64 * ARROW_GAP) + 18.0
    }

    /// Senders are joined by dots on one line, from which an arrow goes to each receiver.
    fn draw(&self, y: f64) -> Markup {
        let top = y - self.receivers.len().saturating_sub(1) as f64 * ARROW_GAP / 2.0;
        let first = self.senders.first().map(|&it| x_of(it));
        html! {
            (self.name.draw("plain", (GUTTER / 2.0, y - self.note.height() / 2.0)))
            (self.note.draw("note", (GUTTER / 2.0, y + self.name.height() / 2.0)))
            @for (row, &receiver) in self.receivers.iter().enumerate() {
                @let (to, y) = (x_of(receiver), top + row as f64 * ARROW_GAP);
                @let from = first.unwrap_or(to - 40.0);
                @if from == to {
                    (svg::polyline(self.class, &[(to, y - 5.0), (to + 30.0, y - 5.0), (to + 30.0, y + 5.0), (to + 2.0, y + 5.0)]))
                } @else {
                    (svg::polyline(self.class, &[(from, y), (to, y)]))
                }
            }
            @for &sender in &self.senders {
                (svg::polyline("", &[(first.unwrap_or_default(), top), (x_of(sender), top)]))
            }
            @for &sender in &self.senders {
                (Area::new((x_of(sender), y), (7.0, 2.0 * (y - top) + 14.0)).rectangle("process", 1))
            }
        }
    }
}

fn x_of(lifeline: usize) -> f64 {
    GUTTER + (lifeline as f64 + 0.5) * LIFELINE_GAP
}

/// An action, then its variations and exceptions: each with the step, and what kind it is.
pub fn rows(action: &Action) -> impl Iterator<Item = (usize, &'static str, &Action)> {
    let variations = action.variations.iter().map(|it| ("variation", it));
    let all = [("", action)]
        .into_iter()
        .chain(variations)
        .chain(action.exceptions.iter().map(|it| ("exception", it)));
    all.map(|(kind, it)| (action.sequence, kind, it))
}

/// The diagram, and whether it shows all of the pattern.
pub fn draw(pattern: &Pattern) -> (Markup, bool) {
    let mut rows = pattern.actions.iter().flat_map(rows);
    let (mut entities, mut messages, mut is_whole) = (Vec::new(), Vec::new(), true);
    for (sequence, kind, action) in rows.by_ref().take(MOST_ROWS) {
        let [senders, receivers] = [&action.senders, &action.receivers].map(|names| {
            let lifeline = |name| {
                if !entities.contains(&name) && entities.len() < MOST_LIFELINES {
                    entities.push(name);
                }
                entities.iter().position(|&it| it == name)
            };
            let lifelines: Vec<_> = names.iter().filter_map(lifeline).collect();
            is_whole &= lifelines.len() == names.len();
            lifelines
        });
        let name = Label::new(&format!("{sequence}. {}", action.name), 25);
        let class = if kind == "exception" { "to-dart time-out" } else { "to-dart" };
        messages.push(Message { name, note: Label::new(kind, 25), class, senders, receivers });
    }
    let heads: Vec<_> = entities.iter().map(|name| Label::new(name, 14)).collect();
    let head_height = heads.iter().map(Label::height).fold(0.0, f64::max) + 14.0;
    let width = GUTTER + heads.len() as f64 * LIFELINE_GAP;
    let mut bottom = head_height + 8.0;
    let band = |message: &Message| {
        bottom += message.height();
        Area::new((width / 2.0, bottom - message.height() / 2.0), (width, message.height()))
    };
    let bands: Vec<_> = messages.iter().map(band).collect();
    let body = html! {
        @for band in bands.iter().step_by(2) { (band.rectangle("stripe", 3)) }
        @for (lifeline, head) in heads.iter().enumerate() {
            @let centre = (x_of(lifeline), head_height / 2.0);
            (svg::polyline("lifeline", &[centre, (centre.0, bottom)]))
            (Area::new(centre, (LIFELINE_GAP - 8.0, head_height)).rectangle("object", 0))
            (head.draw("name", centre))
        }
        @for (message, band) in messages.iter().zip(&bands) { (message.draw(band.y)) }
    };
    let all = Area::new((width / 2.0, bottom / 2.0), (width, bottom));
    (svg::frame(&format!("Sequence of {}", pattern.name), all, &body), is_whole && rows.next().is_none())
}
