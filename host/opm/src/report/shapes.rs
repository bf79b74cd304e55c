//! OPM's symbols for things and links, and their legend.

use maud::{Markup, html};

use super::svg::{self, Area, Label, Point};
use crate::model::{LinkKind, Nature, State, StateId, Thing};

pub const PROCESS_WIDTH: f64 = 200.0;
const OBJECT_WIDTH: f64 = 176.0;
const PADDING: f64 = 7.0;
const COLUMNS: usize = 21;

/// An object with its states one below the other, or a process.
pub struct Shape<'m> {
    thing: &'m Thing,
    name: Label,
    note: Label,
    states: Vec<(StateId, Label)>,
    pub size: Point,
}

impl<'m> Shape<'m> {
    /// It shows these states, and has room for so many links on one side.
    pub fn new(thing: &'m Thing, note: &str, states: &[StateId], links: usize) -> Self {
        let (name, note) = (Label::new(&thing.name, COLUMNS), Label::new(note, COLUMNS + 4));
        let states: Vec<_> =
            states.iter().map(|&it| (it, Label::new(&thing.states[it].name, COLUMNS))).collect();
        let text = name.height() + note.height();
        let room = links.min(16) as f64 * 11.0;
        let size = match thing.nature {
            Nature::Process => (PROCESS_WIDTH, (text * 1.4 + 24.0).max(room + 16.0)),
            Nature::Object => {
                let below: f64 = states.iter().map(|(_, label)| label.height() + 2.0 * PADDING).sum();
                (OBJECT_WIDTH, text + 2.0 * PADDING + below)
            }
        };
        Self { thing, name, note, states, size }
    }

    pub fn nature(&self) -> Nature {
        self.thing.nature
    }

    fn head(&self, area: Area) -> Area {
        let height = self.name.height() + self.note.height() + 2.0 * PADDING;
        match self.thing.nature {
            Nature::Process => area,
            Nature::Object => Area { y: area.top() + height / 2.0, height, ..area },
        }
    }

    fn state_areas(&self, area: Area) -> impl Iterator<Item = (StateId, &Label, Area)> {
        self.states.iter().scan(self.head(area).bottom(), move |top, (state, label)| {
            let size = (area.width - 2.0 * PADDING - 4.0, label.height() + PADDING);
            let area = Area::new((area.x, *top + size.1 / 2.0), size);
            *top = area.bottom() + PADDING;
            Some((*state, label, area))
        })
    }

    /// Where links to this state, or to the whole thing, end.
    pub fn port(&self, area: Area, state: Option<StateId>) -> Area {
        self.state_areas(area).find(|it| Some(it.0) == state).map_or_else(|| self.head(area), |it| it.2)
    }

    pub fn draw(&self, area: Area) -> Markup {
        let (x, y) = (area.x, self.head(area).y);
        html! {
            (outline(self.thing, area, ""))
            (self.name.draw("name", (x, y - self.note.height() / 2.0)))
            (self.note.draw("note", (x, y + self.name.height() / 2.0)))
            @for (id, label, area) in self.state_areas(area) { (state(&self.thing.states[id], label, area)) }
        }
    }
}

pub fn outline(thing: &Thing, area: Area, class: &str) -> Markup {
    let draw = |area: Area, class: &str| match thing.nature {
        Nature::Object => area.rectangle(&format!("object {class}"), 0),
        Nature::Process => area.ellipse(&format!("process {class}")),
    };
    html! {
        @if thing.is_physical { (draw(Area { x: area.x + 4.0, y: area.y + 4.0, ..area }, "shadow")) }
        (draw(area, &format!("{class} {}", if thing.is_environmental { "dashed" } else { "" })))
    }
}

pub fn state(state: &State, label: &Label, area: Area) -> Markup {
    html! {
        (area.rectangle(if state.is_initial { "state initial" } else { "state" }, 9))
        @if state.is_final { (area.grown(-3.0).rectangle("state", 6)) }
        (label.draw("plain", (area.x, area.y)))
    }
}

/// The class of a line from the other end to the process, and the letter that it carries.
pub fn link_style(kind: LinkKind) -> (&'static str, &'static str) {
    match kind {
        LinkKind::Consumption => ("to-arrow", ""),
        LinkKind::ConsumptionEvent => ("to-arrow", "e"),
        LinkKind::Result => ("from-arrow", ""),
        LinkKind::Effect => ("from-arrow to-arrow", ""),
        LinkKind::Agent => ("to-dot", ""),
        LinkKind::Instrument => ("to-ring", ""),
        LinkKind::InstrumentEvent => ("to-ring", "e"),
        LinkKind::Condition => ("to-ring", "c"),
        LinkKind::Invocation => ("invocation to-dart", ""),
        LinkKind::TimeOut => ("time-out to-dart", "/"),
    }
}

pub fn legend() -> Markup {
    let area = Area::new((0.0, 0.0), (36.0, 16.0));
    let thing = |thing: Thing| outline(&thing, area, "");
    let role = |it: State| state(&it, &Label::default(), area);
    let link = |kind| {
        let (class, letter) = link_style(kind);
        html! {
            (svg::polyline(class, &[(-20.0, 0.0), (20.0, 0.0)]))
            (Label::new(letter, 1).draw("letter", (2.0, -1.0)))
        }
    };
    let entries = [
        (thing(Thing::default()), "object"),
        (thing(Thing { nature: Nature::Process, ..Thing::default() }), "process"),
        (thing(Thing { is_physical: true, ..Thing::default() }), "physical"),
        (thing(Thing { is_environmental: true, ..Thing::default() }), "environmental"),
        (role(State { is_initial: true, ..State::default() }), "initial state"),
        (role(State { is_final: true, ..State::default() }), "final state"),
        (link(LinkKind::Consumption), "consumption, result"),
        (link(LinkKind::Effect), "effect"),
        (link(LinkKind::Agent), "agent"),
        (link(LinkKind::Instrument), "instrument"),
        (link(LinkKind::Condition), "condition"),
        (link(LinkKind::InstrumentEvent), "event"),
        (link(LinkKind::Invocation), "invocation"),
        (link(LinkKind::TimeOut), "time-out"),
    ];
    html! {
        ul.legend {
            @for (symbol, meaning) in entries {
                li { svg.diagram viewBox="-24 -12 48 26" width="48" aria-hidden="true" { (symbol) } (meaning) }
            }
        }
    }
}
