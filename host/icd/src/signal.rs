//! One signal: where its bits are, and what they mean.

use std::ops::Range;

use flatsat_kernel::{Type, Value, ValueRef};

use crate::encoding::{Encoding, mask};

/// A value that a signal's bits cannot hold.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Misfit(pub String);

#[derive(Clone, Debug, PartialEq)]
pub struct Signal {
    pub name: String,
    /// Empty if there is none.
    pub unit: String,
    /// In engineering units. Values beyond the limits can still be encoded.
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub(crate) encoding: Encoding,
    pub(crate) place: Place,
    pub(crate) scaling: Option<Scaling>,
    /// Sorted by code.
    pub(crate) states: Vec<(u64, String)>,
    /// The bits of the initial value.
    pub(crate) initial: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Place {
    /// Counted from 0; at most four.
    pub words: Range<usize>,
    pub low_word_first: bool,
    /// How many bits of the joined words lie below the signal.
    pub shift: u32,
    pub width: u32,
}

impl Place {
    /// Each word's index, and where it lies in the joined words.
    #[inline]
    fn shifts(&self) -> impl Iterator<Item = (usize, usize)> {
        let Range { start, end } = self.words;
        let low_word_first = self.low_word_first;
        (start..end)
            .map(move |index| (index, 16 * if low_word_first { index - start } else { end - 1 - index }))
    }

    /// Each word's index, and its share of `bits`.
    pub fn spread(&self, bits: u64) -> impl Iterator<Item = (usize, u16)> {
        let joined = bits << self.shift;
        self.shifts().map(move |(index, shift)| (index, (joined >> shift) as u16))
    }

    pub fn masks(&self) -> impl Iterator<Item = (usize, u16)> {
        self.spread(mask(self.width))
    }
}

/// (raw × `factor` + `term`) / `divisor`. With a power of ten as divisor, 3 × 0.1 is 0.3 and meets that limit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scaling {
    factor: f64,
    term: f64,
    divisor: f64,
}

impl Scaling {
    pub fn new(scale: f64, offset: f64, greatest_raw: f64) -> Self {
        let decimal = (0..=15).map(|digits| 10_u64.pow(digits) as f64).find_map(|divisor| {
            let (factor, term) = ((scale * divisor).round(), (offset * divisor).round());
            let is_exact = factor.abs() * greatest_raw + term.abs() < (1_u64 << 53) as f64;
            (is_exact && factor / divisor == scale && term / divisor == offset).then_some(Self {
                factor,
                term,
                divisor,
            })
        });
        decimal.unwrap_or(Self { factor: scale, term: offset, divisor: 1.0 })
    }
}

impl Signal {
    /// The type of its values: a flag is `Bool`, an enumeration `Text`, and an unscaled whole number `Int`.
    #[inline]
    pub fn kind(&self) -> Type {
        match self.encoding {
            Encoding::Flag => Type::Bool,
            Encoding::Enumeration => Type::Text,
            encoding if encoding.is_float() || self.scaling.is_some() => Type::Float,
            _ => Type::Int,
        }
    }

    /// The data words that it lies in, counted from 0.
    pub fn words(&self) -> Range<usize> {
        self.place.words.clone()
    }

    /// An enumeration's codes and names, by rising code.
    pub fn states(&self) -> &[(u64, String)] {
        &self.states
    }

    /// The table's initial value, or else zero or the nearest to it, or the first state.
    pub fn initial(&self) -> Value {
        self.value_of(self.initial)
    }

    /// The least and the greatest number that its bits hold, in engineering units.
    pub fn range(&self) -> (f64, f64) {
        let (least, greatest) = self.encoding.range(self.place.width);
        let (one, other) = (self.scaled(least), self.scaled(greatest));
        (one.min(other), one.max(other))
    }

    #[inline]
    pub fn is_within_limits(&self, number: f64) -> bool {
        self.min.is_none_or(|min| number >= min) && self.max.is_none_or(|max| number <= max)
    }

    /// `Nothing` if `data` is too short, or a decimal digit is above 9. A code without a name is text too: "7".
    pub fn decode(&self, data: &[u16]) -> Value {
        self.bits(data).map_or(Value::Nothing, |bits| self.value_of(bits))
    }

    /// Writes the nearest value that the bits hold, and leaves other bits alone. An error changes nothing.
    ///
    /// An enumeration takes a state's name, or any code that fits.
    pub fn encode(&self, value: ValueRef<'_>, data: &mut [u16]) -> Result<(), Misfit> {
        if data.len() < self.place.words.end {
            return Err(Misfit(format!("{} needs {} data words", self.name, self.place.words.end)));
        }
        self.bits_of(value).map(|bits| self.store(bits, data))
    }

    /// The signal's bits, if `data` is long enough.
    #[inline]
    pub fn bits(&self, data: &[u16]) -> Option<u64> {
        let mut joined = 0;
        for (index, shift) in self.place.shifts() {
            joined |= u64::from(*data.get(index)?) << shift;
        }
        Some(joined >> self.place.shift & mask(self.place.width))
    }

    /// The engineering value of `bits`; for a flag or an enumeration, the code.
    #[inline]
    pub fn number(&self, bits: u64) -> Option<f64> {
        self.encoding.number(bits, self.place.width).map(|raw| self.scaled(raw))
    }

    #[inline]
    pub(crate) fn whole(&self, bits: u64) -> Option<i64> {
        self.encoding.whole(bits, self.place.width)
    }

    #[inline]
    pub(crate) fn state(&self, code: u64) -> Option<usize> {
        self.states.binary_search_by_key(&code, |state| state.0).ok()
    }

    fn value_of(&self, bits: u64) -> Value {
        match self.kind() {
            Type::Bool => Value::Bool(bits != 0),
            Type::Text => {
                Value::Text(self.state(bits).map_or_else(|| bits.to_string(), |at| self.states[at].1.clone()))
            }
            Type::Int => self.whole(bits).map_or(Value::Nothing, Value::Int),
            _ => self.number(bits).map_or(Value::Nothing, Value::Float),
        }
    }

    pub(crate) fn bits_of(&self, value: ValueRef<'_>) -> Result<u64, Misfit> {
        let (encoding, width, kind) = (self.encoding, self.place.width, self.kind());
        let of_number = |number: f64| {
            let raw = self.scaling.map_or(number, |by| (number * by.divisor - by.term) / by.factor);
            encoding.bits_of(raw, width).filter(|_| raw.is_finite() == number.is_finite())
        };
        let bits = match (value, kind) {
            (ValueRef::Bool(truth), Type::Bool) => Some(truth.into()),
            (ValueRef::Text(text), Type::Text) => match self.states.iter().find(|state| state.1 == text) {
                Some(state) => Some(state.0),
                None => text.parse().ok().and_then(|code| encoding.bits_of_whole(code, width)),
            },
            (ValueRef::Int(whole), Type::Float) => of_number(whole as f64),
            (ValueRef::Int(whole), _) => encoding.bits_of_whole(whole, width),
            (ValueRef::Float(number), _) if kind == Type::Float || number.fract() == 0.0 => of_number(number),
            _ => None,
        };
        bits.ok_or_else(|| self.misfit(value))
    }

    pub(crate) fn store(&self, bits: u64, data: &mut [u16]) {
        for ((index, share), (_, mask)) in self.place.spread(bits).zip(self.place.masks()) {
            data[index] = data[index] & !mask | share;
        }
    }

    #[inline]
    fn scaled(&self, raw: f64) -> f64 {
        self.scaling.map_or(raw, |by| (raw * by.factor + by.term) / by.divisor)
    }

    #[cold]
    fn misfit(&self, value: ValueRef<'_>) -> Misfit {
        let value = match value {
            ValueRef::Int(whole) => whole.to_string(),
            ValueRef::Float(number) => format!("{number:?}"),
            ValueRef::Text(text) => format!("{text:?}"),
            other => format!("{other:?}"),
        };
        let holds = match self.kind() {
            Type::Bool => "true or false".into(),
            Type::Text => self.states.iter().map(|state| state.1.as_str()).collect::<Vec<_>>().join(", "),
            Type::Int => {
                let (least, greatest) = self.encoding.whole_range(self.place.width);
                format!("whole numbers from {least} to {greatest}")
            }
            _ => format!("{:?} to {:?}", self.range().0, self.range().1),
        };
        Misfit(format!("{value} does not fit {}, which holds {holds}", self.name))
    }
}
