//! What a comparison found.

use std::fmt;

use serde::Serialize;

use super::entry::{Kind, Shown};
use crate::chapter10::{Damage, seconds};

const FORMAT_VERSION: u32 = 1;

/// A channel of each recording; `None` where the other's has no partner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct ChannelPair {
    pub a: Option<u16>,
    pub b: Option<u16>,
}

/// Messages by the way in which they differ. One message can count under several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts([u64; Kind::ALL.len()]);

impl Counts {
    pub fn of(&self, kind: Kind) -> u64 {
        self.0[kind as usize]
    }
}

impl Serialize for Counts {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(Kind::ALL.into_iter().zip(self.0))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    pub kinds: Vec<Kind>,
    pub time_s: f64,
    /// Up to two equal messages that came just before on the channel.
    pub before: Vec<Shown>,
    pub a: Option<Shown>,
    pub b: Option<Shown>,
    pub signals: Vec<String>,
}

/// Serialises to the JSON of `flatsat bus diff`, and displays as its text.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    version: u32,
    /// Nothing differs, and neither recording is damaged.
    pub equal: bool,
    pub equal_messages: u64,
    /// Messages that differ in any way.
    pub differences: u64,
    pub counts: Counts,
    pub channels: Vec<ChannelPair>,
    /// What was added to the second recording's times.
    pub shift_s: f64,
    /// The earliest differences.
    pub first: Vec<Difference>,
    pub damage: [Damage; 2],
    #[serde(skip)]
    show: usize,
}

impl Report {
    pub(super) fn new(channels: Vec<ChannelPair>, shift: i64, show: usize) -> Self {
        Self {
            version: FORMAT_VERSION,
            equal: false,
            equal_messages: 0,
            differences: 0,
            counts: Counts::default(),
            channels,
            shift_s: seconds(shift),
            first: Vec::new(),
            damage: Default::default(),
            show,
        }
    }

    /// Counts a difference, and has it described if it is among the earliest.
    pub(super) fn note(&mut self, bits: u8, time: i64, describe: impl FnOnce(Vec<Kind>, f64) -> Difference) {
        let kinds = Kind::ALL.into_iter().filter(|kind| bits & kind.bit() != 0);
        self.differences += 1;
        kinds.clone().for_each(|kind| self.counts.0[kind as usize] += 1);
        let time_s = seconds(time);
        let place = self.first.partition_point(|difference| difference.time_s <= time_s);
        if place < self.show {
            self.first.insert(place, describe(kinds.collect(), time_s));
            self.first.truncate(self.show);
        }
    }

    pub(super) fn finish(&mut self, damage: [Damage; 2]) {
        self.equal = self.differences == 0 && damage.iter().all(|damage| damage.warnings.is_empty());
        self.damage = damage;
    }
}

impl Shown {
    /// The line up to the words.
    fn opening(&self) -> String {
        let Self { time_s, channel, bus, message, gaps_us: [first, second], .. } = self;
        let gaps = if *second > 0.0 { format!("{first:.1}+{second:.1}") } else { format!("{first:.1}") };
        format!("{time_s:.7}  channel {channel} bus {bus:?}  {message}  {gaps} us  ")
    }
}

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.opening(), self.words)?;
        if self.errors.is_empty() { Ok(()) } else { write!(f, "  ({})", self.errors) }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kinds: Vec<_> = self.kinds.iter().map(|kind| kind.name()).collect();
        writeln!(f, "at {:.7} s: {}", self.time_s, kinds.join(", "))?;
        let context = self.before.iter().map(|message| (' ', message));
        for (sign, message) in
            context.chain(self.a.iter().map(|a| ('-', a))).chain(self.b.iter().map(|b| ('+', b)))
        {
            writeln!(f, "{sign} {message}")?;
        }
        if let Some((a, b)) = self.a.as_ref().zip(self.b.as_ref()).filter(|(a, b)| a.words != b.words) {
            let mut old = a.words.split(' ');
            let mark = |word| if old.next() == Some(word) { "     " } else { "^^^^ " };
            let marks = " ".repeat(2 + b.opening().len()) + &b.words.split(' ').map(mark).collect::<String>();
            if marks.contains('^') {
                writeln!(f, "{}", marks.trim_end())?;
            }
        }
        self.signals.iter().try_for_each(|line| writeln!(f, "  {line}"))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.first.iter().try_for_each(|difference| writeln!(f, "{difference}"))?;
        if self.channels.iter().any(|pair| pair.a != pair.b) {
            let name = |channel: Option<u16>| channel.map_or("none".into(), |number| number.to_string());
            let pairs: Vec<_> =
                self.channels.iter().map(|it| format!("{} with {}", name(it.a), name(it.b))).collect();
            writeln!(f, "channels paired: {}", pairs.join(", "))?;
        }
        if self.shift_s != 0.0 {
            writeln!(f, "the second recording's times are shifted by {} s", self.shift_s)?;
        }
        write!(f, "messages: {} equal, {} different", self.equal_messages, self.differences)?;
        for kind in Kind::ALL.into_iter().filter(|&kind| self.counts.of(kind) > 0) {
            write!(f, "\n  {:<14}{:>10}", kind.name(), self.counts.of(kind))?;
        }
        Ok(())
    }
}
