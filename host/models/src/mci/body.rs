//! Having a place on the map, moving over it, and finding others there.

use flatsat_bench::{SettingError, Settings};
use flatsat_kernel::*;
use serde::{Deserialize, Serialize};

use super::map::{Rectangle, Tile};
use super::world::Scene;
use super::{all, number};

/// A model's own `x`, `y` and `present`. They are read anew each time, since stimuli may write them.
pub struct Body {
    /// Its place among the models of its kind.
    pub number: u8,
    pub present: Field<bool>,
    /// Raised when the model is added or removed.
    pub presence: Entry,
    x: Field<i64>,
    y: Field<i64>,
}

impl Body {
    pub fn new(settings: &Settings, publisher: &mut Publisher, kind: &str) -> Result<Self, SettingError> {
        let body = Self {
            number: number(settings, publisher, kind)?,
            x: publisher.field("x", "", 0),
            y: publisher.field("y", "", 0),
            present: publisher.field("present", "", true),
            presence: publisher.interrupt("presence", Type::Nothing),
        };
        publisher.on_write(body.present, body.presence);
        Ok(body)
    }

    #[inline(always)]
    pub fn tile(&self, cx: &mut Context) -> Tile {
        Tile::clamped(cx.get(self.x), cx.get(self.y))
    }

    /// Gives the tile reached, which is another if a coordinate is forced.
    pub fn go(&self, to: Tile, cx: &mut Context) -> Tile {
        for (field, value) in [(self.x, to.x), (self.y, to.y)] {
            update(field, value.into(), cx);
        }
        self.tile(cx)
    }

    pub fn go_to_corner(&self, scene: &Scene, inset: u8, cx: &mut Context) -> Tile {
        self.go(scene.last_tile(cx).corner(self.number, inset), cx)
    }
}

pub fn update(field: Field<i64>, value: i64, cx: &mut Context) {
    if cx.get(field) != value {
        cx.set(field, value);
    }
}

/// Counts the frames between steps. The delay is asked for at each frame, so that the tile just
/// entered has its say.
#[derive(Default, Serialize, Deserialize)]
pub struct Pace {
    waited: u32,
    /// Whether the last step was taken with a load.
    was_loaded: bool,
}

impl Pace {
    const SLOWER_WITH_LOAD: f64 = 3.0;

    /// Spends a frame on moving, and says whether a step is due.
    #[inline]
    pub fn is_due(&mut self, delay: f64, is_loaded: bool) -> bool {
        let frames = if self.was_loaded { delay * Self::SLOWER_WITH_LOAD } else { delay };
        let is_due = self.waited >= frames as u32;
        if is_due {
            *self = Self { waited: 0, was_loaded: is_loaded };
        }
        self.waited += 1;
        is_due
    }
}

/// Where the models of one kind are.
pub struct Others(Vec<(Input<i64>, Input<i64>, Input<bool>)>);

impl Others {
    pub fn new(settings: &Settings, publisher: &mut Publisher, kind: &str) -> Result<Self, SettingError> {
        let read = |name: &&str| {
            (
                publisher.reads(&format!("{name}.x"), Type::Int),
                publisher.reads(&format!("{name}.y"), Type::Int),
                publisher.reads(&format!("{name}.present"), Type::Bool),
            )
        };
        Ok(Self(all(settings, kind)?.iter().map(read).collect()))
    }

    pub fn numbers(&self) -> std::ops::Range<u8> {
        0..self.0.len() as u8
    }

    /// None for one that is absent.
    #[inline]
    pub fn tile(&self, number: u8, cx: &mut Context) -> Option<Tile> {
        let &(x, y, present) = self.0.get(usize::from(number))?;
        cx.get(present).then(|| Tile::clamped(cx.get(x), cx.get(y)))
    }

    pub fn nearest(&self, from: Tile, among: impl Iterator<Item = u8>, cx: &mut Context) -> Option<u8> {
        let distances = among.filter_map(|number| Some((from.distance(self.tile(number, cx)?), number)));
        distances.min().map(|(_, number)| number)
    }

    pub fn nearest_of_all(&self, from: Tile, cx: &mut Context) -> Option<u8> {
        self.nearest(from, self.numbers(), cx)
    }

    /// The smallest rectangle that holds them all.
    pub fn bounds(&self, cx: &mut Context) -> Option<Rectangle> {
        let each = self.numbers().filter_map(|number| self.tile(number, cx));
        each.map(|tile| Rectangle { first: tile, last: tile }).reduce(|a, b| Rectangle {
            first: Tile { x: a.first.x.min(b.first.x), y: a.first.y.min(b.first.y) },
            last: Tile { x: a.last.x.max(b.last.x), y: a.last.y.max(b.last.y) },
        })
    }
}
