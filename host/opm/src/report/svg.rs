//! What all diagrams are drawn with: wrapped labels, curves and the frame.

use maud::{Markup, html};

const LINE_HEIGHT: f64 = 15.0;
/// Fonts are the reader's, so this is a generous mean.
const COLUMN_WIDTH: f64 = 7.2;
/// The tables have the rest of a longer label.
const MOST_LINES: usize = 12;
const MARGIN: f64 = 12.0;
/// A wide diagram shrinks to this share of its size, and then scrolls.
const LEAST_SCALE: f64 = 0.75;

pub type Point = (f64, f64);

/// A rectangle, by its centre.
#[derive(Clone, Copy, Debug, Default)]
pub struct Area {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

impl Area {
    pub fn new((x, y): Point, (width, height): Point) -> Self {
        Self { x, y, width, height }
    }

    pub fn top(self) -> f64 {
        self.y - self.height / 2.0
    }

    pub fn bottom(self) -> f64 {
        self.y + self.height / 2.0
    }

    pub fn grown(self, by: f64) -> Self {
        Self { width: self.width + 2.0 * by, height: self.height + 2.0 * by, ..self }
    }

    pub fn union(self, other: Self) -> Self {
        let left = (self.x - self.width / 2.0).min(other.x - other.width / 2.0);
        let right = (self.x + self.width / 2.0).max(other.x + other.width / 2.0);
        let (top, bottom) = (self.top().min(other.top()), self.bottom().max(other.bottom()));
        Self::new((left.midpoint(right), top.midpoint(bottom)), (right - left, bottom - top))
    }

    /// How far the inscribed ellipse reaches to either side at this height.
    pub fn reach(self, y: f64) -> f64 {
        self.width / 2.0 * (1.0 - (2.0 * (y - self.y) / self.height).powi(2)).max(0.0).sqrt()
    }

    pub fn rectangle(self, class: &str, radius: u8) -> Markup {
        html! {
            rect class=(class) x=(pixel(self.x - self.width / 2.0)) y=(pixel(self.top()))
                width=(pixel(self.width)) height=(pixel(self.height)) rx=(radius) {}
        }
    }

    pub fn ellipse(self, class: &str) -> Markup {
        html! {
            ellipse class=(class) cx=(pixel(self.x)) cy=(pixel(self.y))
                rx=(pixel(self.width / 2.0)) ry=(pixel(self.height / 2.0)) {}
        }
    }
}

fn pixel(length: f64) -> i32 {
    length.round() as i32
}

#[derive(Default)]
pub struct Label(Vec<String>);

impl Label {
    pub fn new(text: &str, columns: usize) -> Self {
        let mut lines = if text.is_empty() { Vec::new() } else { textwrap::wrap(text, columns) };
        if lines.len() > MOST_LINES {
            lines.truncate(MOST_LINES - 1);
            lines.push("…".into());
        }
        Self(lines.into_iter().map(Into::into).collect())
    }

    pub fn width(&self) -> f64 {
        self.0.iter().map(|line| textwrap::core::display_width(line)).max().unwrap_or(0) as f64 * COLUMN_WIDTH
    }

    pub fn height(&self) -> f64 {
        self.0.len() as f64 * LINE_HEIGHT
    }

    /// Centred on a point.
    pub fn draw(&self, class: &str, (x, y): Point) -> Markup {
        let first = y - (self.height() - LINE_HEIGHT) / 2.0 + 4.0;
        html! {
            @for (row, line) in self.0.iter().enumerate() {
                text class=(class) x=(pixel(x)) y=(pixel(first + row as f64 * LINE_HEIGHT)) { (line) }
            }
        }
    }
}

/// Path commands, each with its points.
pub fn path<'a>(class: &str, commands: impl IntoIterator<Item = (char, &'a [Point])>) -> Markup {
    let mut data = String::new();
    for (command, points) in commands {
        data.push(command);
        data.extend(points.iter().map(|&(x, y)| format!("{},{} ", pixel(x), pixel(y))));
    }
    html! { path class={ "line " (class) } d=(data) {} }
}

pub fn polyline(class: &str, points: &[Point]) -> Markup {
    path(class, [('M', points)])
}

/// A line with its corners rounded off.
pub fn curve(class: &str, points: &[Point]) -> Markup {
    let between = |a: Point, b: Point| (a.0.midpoint(b.0), a.1.midpoint(b.1));
    let corner = |at: &[Point]| [between(at[0], at[1]), at[1], between(at[1], at[2])];
    let corners: Vec<_> = points.windows(3).map(corner).collect();
    let bends = corners.iter().flat_map(|corner| [('L', &corner[..1]), ('Q', &corner[1..])]);
    path(class, [('M', &points[..1])].into_iter().chain(bends).chain([('L', &points[points.len() - 1..])]))
}

pub fn frame(title: &str, content: Area, body: &Markup) -> Markup {
    let area = content.grown(MARGIN);
    let [left, top, width, height] =
        [area.x - area.width / 2.0, area.top(), area.width, area.height].map(pixel);
    html! {
        svg.diagram role="img" aria-label=(title) viewBox={ (left) " " (top) " " (width) " " (height) }
            width=(width) style={ "min-width:" (pixel(area.width * LEAST_SCALE)) "px" } { (body) }
    }
}

/// The ends of lines, which all diagrams of a page share.
pub fn markers() -> Markup {
    let marker = |id: &str, shape: Markup| {
        html! {
            marker id=(id) viewBox="-24 -16 26 32" markerWidth="26" markerHeight="32"
                markerUnits="userSpaceOnUse" orient="auto-start-reverse"
                { (shape) }
        }
    };
    let arrow = |class: &str| html! { path class=(class) d="M0,0 L-11,-4.5 L-8,0 L-11,4.5 Z" {} };
    let circle = |class: &str| html! { circle class=(class) cx="-5" r="4.5" {} };
    html! {
        svg.markers aria-hidden="true" {
            defs {
                (marker("arrow", arrow("hollow")))
                (marker("dart", arrow("solid")))
                (marker("ring", circle("hollow")))
                (marker("dot", circle("solid")))
            }
        }
    }
}
