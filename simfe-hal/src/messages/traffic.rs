//! Bus words and records, in a form that can be kept and sent.

use core::ops::Deref;

use flatsat_core::mil1553::{MAX_RECORD_WORDS, Record, Words};
use flatsat_core::time::Time;
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Words that are sent as two bytes each; postcard would take three for most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Packed<const N: usize>(pub Words<N>);

impl<const N: usize> Packed<N> {
    /// Keeps the first `N` words.
    pub fn new(words: &[u16]) -> Self {
        let mut packed = Self::default();
        packed.0.extend(words);
        packed
    }
}

impl<const N: usize> Deref for Packed<N> {
    type Target = [u16];

    fn deref(&self) -> &[u16] {
        &self.0
    }
}

impl<const N: usize> Serialize for Packed<N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter().map(|word| word.to_le_bytes()))
    }
}

impl<'de, const N: usize> Deserialize<'de> for Packed<N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de, const N: usize> Visitor<'de> for Packed<N> {
    type Value = Self;

    fn expecting(&self, f: &mut core::fmt::Formatter) -> core::fmt::Result {
        f.write_str("words")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut words: A) -> Result<Self, A::Error> {
        while let Some(bytes) = words.next_element()? {
            if self.0.extend(&[u16::from_le_bytes(bytes)]) == 0 {
                return Err(A::Error::custom("too many words"));
            }
        }
        Ok(self)
    }
}

/// A [`Record`] that owns its words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traffic {
    pub start: Time,
    pub block_status: u16,
    pub gaps: [Time; 2],
    pub words: Packed<MAX_RECORD_WORDS>,
}

impl Traffic {
    pub fn new(record: &Record) -> Self {
        let Record { start, gaps, words, .. } = *record;
        Self { start, block_status: record.block_status(), gaps, words: Packed::new(words) }
    }

    pub fn record(&self) -> Record<'_> {
        Record { gaps: self.gaps, ..Record::from_block_status(self.start, self.block_status, 0, &self.words) }
    }
}
