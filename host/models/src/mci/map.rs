//! Tiles, and the 16-bit words in which the world lists who is where.

use rand::Rng;
use serde::{Deserialize, Serialize};

/// A row of tiles fits one `u64`, and a tile twelve bits.
pub const MAX_SIDE: u8 = 64;
/// The word of someone who is not on the map.
pub const NOWHERE: u16 = u16::MAX;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tile {
    pub x: u8,
    pub y: u8,
}

impl Tile {
    pub fn clamped(x: i64, y: i64) -> Self {
        let clamp = |value: i64| value.clamp(0, i64::from(MAX_SIDE) - 1) as u8;
        Self { x: clamp(x), y: clamp(y) }
    }

    pub fn from_word(word: u16) -> Self {
        Self { x: (word & 63) as u8, y: (word >> 6 & 63) as u8 }
    }

    pub fn word(self) -> u16 {
        u16::from(self.x) | u16::from(self.y) << 6
    }

    pub fn distance(self, other: Self) -> u16 {
        u16::from(self.x.abs_diff(other.x)) + u16::from(self.y.abs_diff(other.y))
    }

    /// The next tile on the way to `goal`. `is_across` chooses x over y where both differ.
    pub fn towards(self, goal: Self, is_across: impl FnOnce() -> bool) -> Self {
        let step = |from: u8, to: u8| from + u8::from(to > from) - u8::from(to < from);
        match self.y == goal.y || self.x != goal.x && is_across() {
            true => Self { x: step(self.x, goal.x), ..self },
            false => Self { y: step(self.y, goal.y), ..self },
        }
    }

    /// Corners go round from (0, 0), x first, on a map whose last tile is this one.
    pub fn corner(self, number: u8, inset: u8) -> Self {
        let along = |last: u8, is_far| if is_far { last.saturating_sub(inset) } else { inset.min(last) };
        Self { x: along(self.x, matches!(number % 4, 1 | 2)), y: along(self.y, number % 4 >= 2) }
    }

    /// Any tile at least `margin` from the edges of a map whose last tile is this one.
    pub fn draw(self, margin: u8, random: &mut impl Rng) -> Self {
        Self {
            x: random.random_range(margin..=self.x - margin),
            y: random.random_range(margin..=self.y - margin),
        }
    }
}

/// Both corners are inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rectangle {
    pub first: Tile,
    pub last: Tile,
}

impl Rectangle {
    /// The square that a sight or radio range covers: half of it each way.
    pub fn around(Tile { x, y }: Tile, range: f64) -> Self {
        let (reach, side) = (range as u8 / 2, MAX_SIDE - 1);
        Self {
            first: Tile { x: x.saturating_sub(reach), y: y.saturating_sub(reach) },
            last: Tile { x: (x + reach).min(side), y: (y + reach).min(side) },
        }
    }

    /// Whether the word's tile is inside. A word with a [`Stage`] other than the first never is.
    #[inline(always)]
    pub fn shows(self, word: u16) -> bool {
        let (first, last) = (self.first.word(), self.last.word());
        let spans = |mask: u16| (word & mask).wrapping_sub(first & mask) <= (last & mask) - (first & mask);
        spans(0x003F) & spans(0x7FC0)
    }

    /// One bit for each of up to 64 words that it [`shows`](Self::shows). Two plain passes, which
    /// the compiler turns into vector instructions.
    #[inline(always)]
    pub fn shown(self, words: &[u16]) -> u64 {
        /// Gathers the low bits of eight bytes in the top byte.
        const GATHER: u64 = 0x0102_0408_1020_4080;
        let mut flags = [0; 64];
        flags.iter_mut().zip(words).for_each(|(flag, &word)| *flag = self.shows(word).into());
        let eights = flags.as_chunks::<8>().0.iter().take(words.len().div_ceil(8));
        eights.rev().fold(0, |bits, &eight| bits << 8 | u64::from_le_bytes(eight).wrapping_mul(GATHER) >> 56)
    }
}

/// The places of the bits that are set.
#[inline(always)]
pub fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        place
    })
}

/// How far a patient has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Waiting,
    /// A firefighter is on the way, and others overlook the patient.
    Sought,
    FirstAid,
    Carried,
    AtBridgehead,
    InAmbulance,
    InHospital,
    Treated,
}

/// The tile in bits 0 to 11, the stage in 12 to 14, and whether the case is serious in 15.
#[derive(Clone, Copy, Debug)]
pub struct Patient(pub u16);

impl Patient {
    pub fn new(tile: Tile, stage: Stage, is_serious: bool) -> Self {
        Self(tile.word() | (stage as u16) << 12 | u16::from(is_serious) << 15)
    }

    /// A patient who is not in the list counts as treated.
    pub fn among(patients: &[u16], number: u16) -> Self {
        Self(patients.get(usize::from(number)).copied().unwrap_or(NOWHERE))
    }

    pub fn tile(self) -> Tile {
        Tile::from_word(self.0)
    }

    pub fn is(self, stage: Stage) -> bool {
        self.0 >> 12 & 7 == stage as u16
    }

    pub fn is_unaided(self) -> bool {
        self.is(Stage::Waiting) | self.is(Stage::Sought)
    }

    pub fn is_serious(self) -> bool {
        self.0 >> 15 == 1
    }

    /// The lower, the sooner a firefighter at `from` goes there.
    pub fn rank(self, from: Tile) -> u16 {
        u16::from(!self.is_serious()) << 8 | from.distance(self.tile())
    }
}
