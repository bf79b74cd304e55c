//! Lets a comparison of recordings take data words as the signals of an interface definition.

use std::collections::HashMap;

use flatsat_core::mil1553::{MAX_DATA_WORDS, Record};
use flatsat_kernel::{Type, Value};
use flatsat_record::diff::Signals;

use crate::{Icd, Signal, sound_data};

/// Some bits of a message's data words.
type Bits = [u16; MAX_DATA_WORDS];

struct Rule<'a> {
    name: String,
    signal: &'a Signal,
    bits: Bits,
    tolerance: Option<f64>,
}

impl Rule<'_> {
    fn tolerates(&self, a: &[u16], b: &[u16]) -> bool {
        self.tolerance.is_some_and(|tolerance| match (self.signal.decode(a), self.signal.decode(b)) {
            (Value::Int(a), Value::Int(b)) => a.abs_diff(b) as f64 <= tolerance,
            // In binary, 28.01 and 28.00 are a little more than 0.01 apart.
            (Value::Float(a), Value::Float(b)) if a.is_finite() && b.is_finite() && tolerance > 0.0 => {
                (a - b).abs() <= tolerance + f64::EPSILON * a.abs().max(b.abs())
            }
            (Value::Float(a), Value::Float(b)) => a == b || tolerance.is_infinite(),
            _ => tolerance.is_infinite(),
        })
    }
}

fn bits_of(signal: &Signal) -> Bits {
    let mut bits = [0; MAX_DATA_WORDS];
    for (word, bit) in signal.words().flat_map(|word| (0..16).map(move |bit| (word, 1 << bit))) {
        let mut probe = [0; MAX_DATA_WORDS];
        probe[word] = bit;
        if signal.bits(&probe) != Some(0) {
            bits[word] |= bit;
        }
    }
    bits
}

pub struct Tolerances<'a> {
    icd: &'a Icd,
    /// For each message of the table.
    rules: Vec<Vec<Rule<'a>>>,
}

impl<'a> Tolerances<'a> {
    pub fn new(icd: &'a Icd, given: &[(String, f64)]) -> Result<Self, String> {
        let mut unused: HashMap<_, _> = given.iter().map(|(name, amount)| (name.as_str(), *amount)).collect();
        let mut rules = Vec::new();
        for message in icd.messages() {
            let rule = |signal: &'a Signal| {
                let name = message.full_name(signal);
                let tolerance = unused.remove(name.as_str());
                if !matches!(signal.kind(), Type::Int | Type::Float) && tolerance.is_some_and(f64::is_finite)
                {
                    return Err(format!(
                        "{name} is not a number, so its only tolerance is inf, which ignores it"
                    ));
                }
                Ok(Rule { name, signal, bits: bits_of(signal), tolerance })
            };
            rules.push(message.signals.iter().map(rule).collect::<Result<Vec<_>, _>>()?);
        }
        let Some(name) = unused.into_keys().min() else { return Ok(Self { icd, rules }) };
        let ending = format!(".{name}");
        let like = rules
            .iter()
            .flatten()
            .find(|rule| rule.name.ends_with(&ending) || rule.name.eq_ignore_ascii_case(name));
        let hint = like.map(|rule| format!("; did you mean {}?", rule.name)).unwrap_or_default();
        Err(format!("there is no signal {name:?} to give a tolerance{hint}"))
    }

    fn rules_for(&self, record: &Record<'_>) -> impl Iterator<Item = &Rule<'a>> {
        self.icd.addressed(record).into_iter().flatten().flat_map(|index| &self.rules[index])
    }

    /// The bits that differ, less those of signals within their tolerances.
    fn unexcused(&self, record: &Record<'_>, a: &[u16], b: &[u16]) -> Bits {
        let mut bits = [0; MAX_DATA_WORDS];
        bits.iter_mut().zip(a.iter().zip(b)).for_each(|(bits, (a, b))| *bits = a ^ b);
        for rule in self.rules_for(record).filter(|rule| rule.tolerates(a, b)) {
            bits.iter_mut().zip(rule.bits).for_each(|(bits, own)| *bits &= !own);
        }
        bits
    }
}

impl Signals for Tolerances<'_> {
    fn agree(&self, a: &Record<'_>, b: &Record<'_>) -> bool {
        sound_data(a).zip(sound_data(b)).is_some_and(|(x, y)| self.unexcused(a, x, y) == [0; MAX_DATA_WORDS])
    }

    fn explain(&self, a: &Record<'_>, b: &Record<'_>) -> Vec<String> {
        let Some((x, y)) = sound_data(a).zip(sound_data(b)) else { return Vec::new() };
        let bits = self.unexcused(a, x, y);
        let line = |Rule { name, signal, tolerance, .. }: &Rule<'_>| {
            let [old, new] = [x, y].map(|data| signal.decode(data));
            let values = format!("{name}: {} -> {} {}", old.view(), new.view(), signal.unit);
            let allowed = tolerance.map(|amount| format!(" (tolerance {amount})")).unwrap_or_default();
            values.trim_end().to_owned() + allowed.as_str()
        };
        let differs = |rule: &&Rule<'_>| rule.bits.iter().zip(bits).any(|(own, bits)| own & bits != 0);
        self.rules_for(a).filter(differs).map(line).collect()
    }
}
