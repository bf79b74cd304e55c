//! The object-process diagram of one level: its processes from top to bottom, and to their left and right
//! the things that they are linked to.

use std::collections::BTreeMap;

use dagre::RankDir;
use maud::{Markup, html};

use super::layout::Layout;
use super::shapes::{self, PROCESS_WIDTH, Shape};
use super::svg::{self, Area, Label, Point};
use crate::model::{End, Link, LinkKind, Nature, StateId, ThingId};
use crate::{Index, Model};

pub const MOST_PROCESSES: usize = 16;
const MOST_NEIGHBOURS: usize = 40;
const MOST_LINKS: usize = 150;
/// An object with more shows only those that are linked here.
const MOST_STATES: usize = 8;
/// Between the processes and their neighbours.
const GAP: f64 = 190.0;

/// A process and its subprocesses, or some of the processes that lie within no other.
pub struct Level {
    pub parent: Option<ThingId>,
    pub steps: Vec<Vec<ThingId>>,
}

/// A thing beside the processes.
struct Neighbour<'m> {
    thing: ThingId,
    shape: Shape<'m>,
    /// The process that it stands next to.
    row: usize,
    is_right: bool,
}

struct Drawing<'m> {
    rows: Vec<ThingId>,
    links: Vec<&'m Link>,
    shapes: BTreeMap<ThingId, (Shape<'m>, Area)>,
    parent: Option<(ThingId, Area)>,
    middle: f64,
}

/// The diagram, and how many links it leaves out.
pub fn draw(index: &Index, level: &Level, title: &str) -> (Markup, usize) {
    let rows = level.steps.concat();
    let (places, left_out) = choose_links(index, &rows, level.parent);
    let links: Vec<_> = places.iter().map(|&place| &index.model.links[place]).collect();
    let shapes = arrange(index, &rows, &links, neighbours(index, level, &rows, &links));
    let column = rows.iter().map(|row| shapes[row].1).reduce(Area::union).unwrap_or_default();
    let all = shapes.values().map(|it| it.1).fold(column.grown(50.0), Area::union);
    let name = Label::new(level.parent.map_or("", |it| &index.model.things[it].name), 20);
    // The ellipse clears the corners of the column, with the name above it.
    let inner = Area {
        y: column.y - name.height() / 2.0 - 6.0,
        height: column.height + name.height() + 12.0,
        ..column
    };
    let around = Area { width: PROCESS_WIDTH + 150.0, height: inner.height * 1.2 + 36.0, ..inner };
    let parent = level.parent.map(|parent| (parent, around));
    let drawing = Drawing { rows, links, shapes, parent, middle: column.x };
    let body = html! {
        @if let Some(parent) = level.parent {
            (shapes::outline(&index.model.things[parent], around, "zoomed"))
            (name.draw("name", (column.x, inner.top() + name.height() / 2.0 - 12.0)))
            @for step in level.steps.iter().filter(|step| step.len() > 1) {
                @let band = drawing.shapes[&step[0]].1.union(drawing.shapes[&step[step.len() - 1]].1).grown(7.0);
                (band.rectangle("band", 26))
                (Label::new("in parallel", 20).draw("note halo", (band.x, band.top() - 2.0)))
            }
        }
        @for (shape, area) in drawing.shapes.values() { (shape.draw(*area)) }
        (drawing.draw_links(&fan_marks(index.model, &places)))
    };
    (svg::frame(title, parent.map_or(all, |_| all.union(around)), &body), left_out)
}

/// The places of the links to draw, and how many more there are.
fn choose_links(index: &Index, rows: &[ThingId], parent: Option<ThingId>) -> (Vec<usize>, usize) {
    let is_here = |thing| rows.contains(&thing) || parent == Some(thing);
    let (mut links, mut others, mut left_out) = (Vec::new(), Vec::new(), 0);
    for &process in rows.iter().chain(&parent) {
        let outgoing = index.links_at(process).filter(|(_, link)| !is_here(link.process));
        for (place, link) in index.links_of(process).chain(outgoing) {
            let other = if link.process == process { link.other.thing } else { link.process };
            // The level above shows the parent's link; here its subprocesses say more.
            let refines =
                |it: &Link| it.kind == link.kind && it.other.thing == other && it.process != process;
            if Some(process) == parent && links.iter().map(|&it: &usize| &index.model.links[it]).any(refines)
            {
                continue;
            }
            let is_new = !is_here(other) && !others.contains(&other);
            if links.len() == MOST_LINKS || (is_new && others.len() == MOST_NEIGHBOURS) {
                left_out += 1;
            } else {
                others.extend(is_new.then_some(other));
                links.push(place);
            }
        }
    }
    (links, left_out)
}

/// For each link, a mark that it shares with the other links of its fan.
fn fan_marks(model: &Model, places: &[usize]) -> Vec<Option<String>> {
    let rows: BTreeMap<_, usize> = places.iter().zip(0..).collect();
    let fans = model.fans.iter().filter(|fan| fan.links.iter().any(|link| rows.contains_key(link)));
    let mut marks = vec![None; places.len()];
    for (fan, number) in fans.zip(1..) {
        for &row in fan.links.iter().filter_map(|link| rows.get(link)) {
            marks[row] = Some(format!("{} {number}", if fan.is_exclusive { "XOR" } else { "OR" }));
        }
    }
    marks
}

fn neighbours<'m>(index: &Index<'m>, level: &Level, rows: &[ThingId], links: &[&Link]) -> Vec<Neighbour<'m>> {
    let things = &index.model.things;
    let row_of = |thing| rows.iter().position(|&row| row == thing);
    let mut linked = BTreeMap::<ThingId, Vec<&Link>>::new();
    for &link in links {
        let ends = [link.process, link.other.thing].into_iter();
        for thing in ends.filter(|&it| row_of(it).is_none() && Some(it) != level.parent) {
            linked.entry(thing).or_default().push(link);
        }
    }
    let rows_of = |links: &[&Link]| {
        let mut found: Vec<_> =
            links.iter().filter_map(|it| row_of(it.process).or(row_of(it.other.thing))).collect();
        found.sort_unstable();
        found
    };
    // Inputs stand left and results right. The rest then go where there is most room.
    let side = |thing, links: &[&Link]| {
        let outputs = links.iter().filter(|it| it.kind == LinkKind::Result || it.process == thing).count();
        let is_input = outputs == 0 && links.iter().all(|it| it.kind != LinkKind::Effect);
        (outputs == links.len() || (is_input && things[thing].states.is_empty())).then_some(outputs > 0)
    };
    let mut linked: Vec<_> = linked.into_iter().collect();
    linked.sort_by_cached_key(|(thing, links)| (rows_of(links).is_empty(), side(*thing, links).is_none()));
    let mut filled = vec![[0.0_f64; 2]; rows.len()];
    let neighbour = |(thing, links): (ThingId, Vec<&Link>)| {
        let mut states: Vec<StateId> =
            links.iter().filter(|it| it.other.thing == thing).filter_map(|it| it.other.state).collect();
        let all = things[thing].states.len();
        states.extend((0..all).take_while(|_| all <= MOST_STATES));
        states.sort_unstable();
        states.dedup();
        let is_process = things[thing].nature == Nature::Process;
        let home = index.parent(thing).filter(|&it| is_process || Some(it) == level.parent);
        let notes = [
            index.exhibitor(thing).map(|it| format!("of {}", things[it].name)),
            home.map(|it| format!("within {}", things[it].name)),
            (states.len() < all).then(|| format!("{} of {all} states", states.len())),
        ];
        let note = notes.into_iter().flatten().collect::<Vec<_>>().join("\n");
        let shape = Shape::new(&things[thing], &note, &states, 0);
        let mut choices = rows_of(&links);
        choices = match choices.len() {
            0 => (0..rows.len()).collect(),
            count => choices[(count - 1) / 2..=count / 2].to_vec(),
        };
        let wanted = side(thing, &links);
        let cost = |&(row, is_right): &(usize, bool)| {
            let against = if wanted.is_some_and(|it| it != is_right) { 160.0 } else { 0.0 };
            let column: f64 = filled.iter().map(|row| row[usize::from(is_right)]).sum();
            (filled[row][usize::from(is_right)] + column / 2.0 + against) as u32
        };
        let places = choices.iter().flat_map(|&row| [(row, true), (row, false)]);
        let (row, is_right) = places.min_by_key(cost).expect("a level has a process");
        filled[row][usize::from(is_right)] += shape.size.1;
        Neighbour { thing, shape, row, is_right }
    };
    linked.into_iter().map(neighbour).collect()
}

/// Each neighbour hangs on one process, so no edges cross and the processes stay in their order.
fn arrange<'m>(
    index: &Index<'m>,
    rows: &[ThingId],
    links: &[&Link],
    neighbours: Vec<Neighbour<'m>>,
) -> BTreeMap<ThingId, (Shape<'m>, Area)> {
    const NO_SIZE: Point = (0.0, 0.0);
    let (mut layout, mut nodes, mut placed) = (Layout::new(), vec![0; neighbours.len()], Vec::new());
    for (row, &process) in rows.iter().enumerate() {
        let on_side = |is_right| {
            let is_linked =
                |it: &&&Link| neighbours.iter().any(|n| n.thing == it.other.thing && n.is_right == is_right);
            links.iter().filter(|it| it.process == process).filter(is_linked).count()
        };
        let note = if index.is_leaf(process) { "" } else { "in-zoomed" };
        let shape = Shape::new(&index.model.things[process], note, &[], on_side(false).max(on_side(true)));
        let node = layout.node(shape.size);
        placed.push((process, shape, node));
        if !neighbours.iter().any(|it| it.row == row && !it.is_right) {
            let spacer = layout.node(NO_SIZE);
            layout.edge(spacer, node, NO_SIZE);
        }
        for (neighbour, other) in neighbours.iter().zip(&mut nodes).filter(|(it, _)| it.row == row) {
            *other = layout.node(neighbour.shape.size);
            let (from, to) = if neighbour.is_right { (node, *other) } else { (*other, node) };
            layout.edge(from, to, NO_SIZE);
        }
    }
    layout.arrange(RankDir::LR, GAP, 22.0);
    placed.extend(neighbours.into_iter().zip(nodes).map(|(it, node)| (it.thing, it.shape, node)));
    placed.into_iter().map(|(thing, shape, node)| (thing, (shape, layout.area(node)))).collect()
}

impl Drawing<'_> {
    fn port(&self, end: End) -> Area {
        match self.parent {
            Some((parent, area)) if parent == end.thing => area,
            _ => self.shapes[&end.thing].0.port(self.shapes[&end.thing].1, end.state),
        }
    }

    fn is_central(&self, end: End) -> bool {
        self.rows.contains(&end.thing) || self.parent.is_some_and(|it| it.0 == end.thing)
    }

    /// The two ends of each link, each with the side that it leaves by: -1 or 1. Those that share a side
    /// are spread over it.
    fn anchors(&self) -> Vec<[(Point, f64); 2]> {
        let mut sides = BTreeMap::<_, Vec<_>>::new();
        for (place, link) in self.links.iter().enumerate() {
            let ends = [link.other, End { thing: link.process, state: None }];
            for which in 0..2 {
                let (end, far) = (ends[which], self.port(ends[1 - which]));
                let is_right = if self.is_central(end) {
                    far.x > self.middle - 1.0
                } else {
                    self.port(end).x < self.middle
                };
                sides.entry((end, is_right)).or_default().push((far.y as i32, place, which));
            }
        }
        let mut anchors = vec![[((0.0, 0.0), 0.0); 2]; self.links.len()];
        for ((end, is_right), mut users) in sides {
            users.sort_unstable();
            let (port, side) = (self.port(end), if is_right { 1.0 } else { -1.0 });
            let is_parent = self.parent.is_some_and(|it| it.0 == end.thing);
            let span = port.height * 0.8;
            let pitch = (span / users.len() as f64).min(12.0);
            for (rank, &(far, place, which)) in users.iter().enumerate() {
                let spread = (rank as f64 - (users.len() - 1) as f64 / 2.0) * pitch;
                let room = (span - pitch * users.len() as f64) / 2.0;
                let pull =
                    if is_parent { (f64::from(far) - port.y - spread).max(-room).min(room) } else { 0.0 };
                let y = port.y + spread + pull;
                let is_round = is_parent || self.shapes[&end.thing].0.nature() == Nature::Process;
                let reach = if is_round { port.reach(y) } else { port.width / 2.0 };
                anchors[place][which] = ((port.x + side * reach, y), side);
            }
        }
        anchors
    }

    fn draw_links(&self, fan_marks: &[Option<String>]) -> Markup {
        let draw = |link: &Link, fan: &Option<String>, [(from, leaves), (to, enters)]: [(Point, f64); 2]| {
            let notes: Vec<_> = fan.iter().chain(&link.paths).map(String::as_str).collect();
            let (class, letter) = shapes::link_style(link.kind);
            let bend = if leaves == enters { 44.0 } else { (to.0 - from.0).abs() * 0.45 };
            let bends = [(from.0 + leaves * bend, from.1), (to.0 + enters * bend, to.1), to];
            let along = |t: f64| {
                let weights =
                    [(1.0 - t).powi(3), 3.0 * (1.0 - t).powi(2) * t, 3.0 * (1.0 - t) * t * t, t.powi(3)];
                [from]
                    .iter()
                    .chain(&bends)
                    .zip(weights)
                    .fold((0.0, 0.0), |sum, (at, w)| (sum.0 + at.0 * w, sum.1 + at.1 * w))
            };
            html! {
                g.link {
                    (svg::path(class, [('M', &[from][..]), ('C', &bends)]))
                    (Label::new(letter, 1).draw("letter", along(0.88)))
                    (Label::new(&notes.join(", "), 18).draw("note halo", along(0.3)))
                }
            }
        };
        html! { @for (row, ends) in self.anchors().into_iter().enumerate() { (draw(self.links[row], &fan_marks[row], ends)) } }
    }
}
