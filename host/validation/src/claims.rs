//! What a terminal's documents say of it, which the tests then hold it to.

use std::str::FromStr;

use flatsat_bus::TerminalSpec;
use flatsat_core::mil1553::validation::Profile;
use flatsat_core::mil1553::{Command, Direction, Legality};

#[derive(Clone, Debug)]
pub struct Claims {
    pub profile: Profile,
    /// Bit n makes mode code n illegal.
    pub illegal_modes: u32,
    /// Whether subaddress 30, if it is legal both ways, sends back what it received.
    pub wraps_around: bool,
    /// By T/R bit and subaddress.
    legal: [[Option<Legality>; 32]; 2],
}

/// A legal subaddress, written `N` or `N:WORDS`.
#[derive(Clone, Copy, Debug)]
pub struct Subaddress {
    number: u8,
    words: usize,
}

impl FromStr for Subaddress {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (number, words) = text.split_once(':').unwrap_or((text, "32"));
        match (number.parse(), words.parse()) {
            (Ok(number @ 1..=30), Ok(words @ 1..=32)) => Ok(Self { number, words }),
            _ => Err("write a subaddress from 1 to 30, and perhaps its most words, from 1 to 32: 7 or 7:16"),
        }
    }
}

impl Claims {
    pub fn of(spec: &TerminalSpec) -> Self {
        let mut legal = [[None; 32]; 2];
        for subaddress in &spec.subaddresses {
            for (way, opposite) in legal.iter_mut().zip([Direction::Transmit, Direction::Receive]) {
                if subaddress.direction != opposite {
                    way[usize::from(subaddress.number % 32)] = Some(subaddress.legality);
                }
            }
        }
        let profile = Profile {
            address: spec.config.address,
            accepts_broadcast: spec.config.accepts_broadcast,
            detects_illegal: spec.config.detects_illegal,
        };
        Self { profile, illegal_modes: spec.illegal_mode_codes, wraps_around: true, legal }
    }

    /// Makes just these subaddresses legal in one direction.
    pub fn set_subaddresses(&mut self, transmit: bool, subaddresses: &[Subaddress]) {
        let way = &mut self.legal[usize::from(transmit)];
        way.fill(None);
        for &Subaddress { number, words } in subaddresses {
            way[usize::from(number)] = Some(Legality::up_to(words));
        }
    }

    pub fn is_legal(&self, command: Command) -> bool {
        let bit = 1 << command.count_or_code();
        if command.is_mode() {
            return self.illegal_modes & bit == 0;
        }
        self.legal[usize::from(command.is_transmit())][usize::from(command.subaddress())]
            .is_some_and(|legal| legal.word_counts & bit != 0 && (legal.broadcast || !command.is_broadcast()))
    }

    /// Labels and values, for a report.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let yes = |is: bool| if is { "yes" } else { "no" }.to_owned();
        let subaddresses = |way: &[Option<Legality>; 32]| {
            let most = |counts: u32| if counts & 1 == 1 { 32 } else { counts.checked_ilog2().unwrap_or(0) };
            let declared = way.iter().enumerate().filter_map(|(number, legal)| Some((number, (*legal)?)));
            list(declared.map(|(number, legal)| format!("{number}:{}", most(legal.word_counts))))
        };
        vec![
            ("Receives", subaddresses(&self.legal[0])),
            ("Transmits", subaddresses(&self.legal[1])),
            ("Illegal modes", codes(self.illegal_modes)),
            ("Takes broadcasts", yes(self.profile.accepts_broadcast)),
            ("Detects illegal", yes(self.profile.detects_illegal)),
        ]
    }
}

pub(crate) fn list(items: impl Iterator<Item = String>) -> String {
    items.reduce(|all, item| all + ", " + &item).unwrap_or("none".into())
}

/// The numbers of a mask's bits, with runs as ranges.
pub(crate) fn codes(mut mask: u32) -> String {
    list(std::iter::from_fn(|| {
        let first = (mask != 0).then(|| mask.trailing_zeros())?;
        let last = first + (mask >> first).trailing_ones() - 1;
        mask &= u32::MAX << last << 1;
        Some(if first == last { first.to_string() } else { format!("{first}-{last}") })
    }))
}

#[test]
fn runs_of_codes_become_ranges() {
    assert_eq!([0, 0b1101, 1 << 31, u32::MAX].map(codes), ["none", "0, 2-3", "31", "0-31"]);
}
