//! A short list of 16-bit words, held in place.

use core::fmt;
use core::ops::{Deref, DerefMut};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::word::MAX_DATA_WORDS;

/// The data words of one message.
pub type DataWords = Words<MAX_DATA_WORDS>;

/// Up to `N` words. Unlike a `heapless::Vec` it is `Copy`, and is filled by block copies.
#[derive(Clone, Copy)]
pub struct Words<const N: usize> {
    len: u16,
    words: [u16; N],
}

impl<const N: usize> Words<N> {
    pub const fn new() -> Self {
        Self { len: 0, words: [0; N] }
    }

    /// None if there are more than `N` words.
    pub fn from_slice(words: &[u16]) -> Option<Self> {
        let mut list = Self::new();
        (list.extend(words) == words.len()).then_some(list)
    }

    /// Appends as many of `words` as fit, and returns how many did.
    #[inline]
    pub fn extend(&mut self, words: &[u16]) -> usize {
        let room = self.grow(words.len());
        room.copy_from_slice(&words[..room.len()]);
        room.len()
    }

    /// Lengthens the list by up to `count` words, which the caller must overwrite.
    #[inline]
    pub(super) fn grow(&mut self, count: usize) -> &mut [u16] {
        let from = usize::from(self.len);
        let to = (from + count).min(N);
        self.len = to as u16;
        &mut self.words[from..to]
    }

    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.len = usize::from(self.len).min(len) as u16;
    }

    #[inline]
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Fills all of `out`, with zeros where the list runs out.
    #[inline]
    pub fn copy_padded(&self, out: &mut [u16]) {
        let (head, padding) = out.split_at_mut(self.len().min(out.len()));
        head.copy_from_slice(&self[..head.len()]);
        if !padding.is_empty() {
            padding.fill(0);
        }
    }
}

impl<const N: usize> Default for Words<N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const N: usize> Deref for Words<N> {
    type Target = [u16];

    #[inline]
    fn deref(&self) -> &[u16] {
        &self.words[..usize::from(self.len)]
    }
}

impl<const N: usize> DerefMut for Words<N> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u16] {
        &mut self.words[..usize::from(self.len)]
    }
}

impl<const N: usize> PartialEq for Words<N> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<const N: usize> Eq for Words<N> {}

impl<const N: usize> fmt::Debug for Words<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04X?}", &**self)
    }
}

impl<const N: usize> Serialize for Words<N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (**self).serialize(serializer)
    }
}

impl<'de, const N: usize> Deserialize<'de> for Words<N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut list = Self::new();
        list.extend(&heapless::Vec::<u16, N>::deserialize(deserializer)?);
        Ok(list)
    }
}
