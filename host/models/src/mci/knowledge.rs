//! What a firefighter knows, kept in the form in which it goes over the radio.

use rand::Rng;
use serde::{Deserialize, Serialize};

use super::map::{MAX_SIDE, Patient, Rectangle, Tile, ones};
use super::world::MAX_PATIENTS;

/// The rows of visited tiles.
const MAP_BYTES: usize = 8 * MAX_SIDE as usize;

/// One bit for each tile visited, then one for each patient known. Eight bytes make a
/// little-endian word.
#[derive(Serialize, Deserialize)]
pub struct Knowledge(Vec<u8>);

impl Default for Knowledge {
    fn default() -> Self {
        // Room for the usual number of patients.
        Self(vec![0; MAP_BYTES + 32])
    }
}

/// Calls `visit` with the number of each bit that is set.
#[inline(always)]
fn for_each_bit(bytes: &[u8], mut visit: impl FnMut(u16)) {
    for (index, &word) in bytes.as_chunks::<8>().0.iter().enumerate() {
        ones(u64::from_le_bytes(word)).for_each(|bit| visit((64 * index + bit) as u16));
    }
}

/// The tiles of one row from `first` to `last`.
fn span(first: u8, last: u8) -> u64 {
    u64::MAX << first & u64::MAX >> (MAX_SIDE - 1 - last)
}

impl Knowledge {
    pub fn message(&self) -> &[u8] {
        &self.0
    }

    /// The rows and the patients' bits, with room for `patients` of them.
    #[inline]
    fn parts(&mut self, patients: usize) -> (&mut [[u8; 8]], &mut [u8]) {
        let needed = MAP_BYTES + 8 * patients.div_ceil(64);
        if self.0.len() < needed {
            self.0.resize(needed, 0);
        }
        let (rows, known) = self.0.split_at_mut(MAP_BYTES);
        (rows.as_chunks_mut().0, known)
    }

    pub fn set_known(&mut self, patient: u16, is_known: bool) {
        let (patient, bit) = (usize::from(patient), patient % 8);
        let byte = &mut self.parts(patient + 1).1[patient / 8];
        *byte = *byte & !(1 << bit) | u8::from(is_known) << bit;
    }

    /// Marks the tiles in view as visited, and remembers the patients who wait there.
    pub fn look(&mut self, view: Rectangle, patients: &[u16]) {
        let (rows, known) = self.parts(patients.len());
        for row in &mut rows[usize::from(view.first.y)..=usize::from(view.last.y)] {
            *row = (u64::from_le_bytes(*row) | span(view.first.x, view.last.x)).to_le_bytes();
        }
        for (bits, patients) in known.as_chunks_mut().0.iter_mut().zip(patients.chunks(64)) {
            *bits = (u64::from_le_bytes(*bits) | view.shown(patients)).to_le_bytes();
        }
    }

    /// Takes in another's message, except the patients who have been helped since. Says whether
    /// that changes which patients are known.
    pub fn merge(&mut self, message: &[u8], patients: &[u16]) -> bool {
        let Some((visited, named)) = message.split_first_chunk::<MAP_BYTES>() else { return false };
        let named = &named[..named.len().min(MAX_PATIENTS / 8)];
        let (rows, known) = self.parts(8 * named.len());
        rows.as_flattened_mut().iter_mut().zip(visited).for_each(|(own, other)| *own |= other);
        let mut is_news = false;
        for_each_bit(named, |number| {
            let (byte, bit) = (&mut known[usize::from(number / 8)], 1 << (number % 8));
            let wanted = bit * u8::from(Patient::among(patients, number).is_unaided());
            is_news |= *byte & bit != wanted;
            *byte = *byte & !bit | wanted;
        });
        is_news
    }

    /// The known patient to go to first, with that patient's [`rank`](Patient::rank).
    pub fn most_urgent(&mut self, from: Tile, patients: &[u16]) -> Option<(u16, u16)> {
        let mut best = u32::MAX;
        for_each_bit(self.parts(0).1, |number| {
            best = best.min(u32::from(Patient::among(patients, number).rank(from)) << 16 | u32::from(number));
        });
        (best != u32::MAX).then_some((best as u16, (best >> 16) as u16))
    }

    /// Any tile up to `last` that is not yet visited: the next of a shuffled list, without the list.
    pub fn draw_unvisited(&mut self, last: Tile, random: &mut impl Rng) -> Option<Tile> {
        let rows = self.parts(0).0[..=usize::from(last.y)].iter();
        let open = rows.map(|&row| !u64::from_le_bytes(row) & span(0, last.x));
        let count: u32 = open.clone().map(u64::count_ones).sum();
        let mut skip = (count > 0).then(|| random.random_range(0..count))?;
        for (y, row) in (0..).zip(open) {
            match skip.checked_sub(row.count_ones()) {
                Some(rest) => skip = rest,
                None => return ones(row).nth(skip as usize).map(|x| Tile { x: x as u8, y }),
            }
        }
        None
    }
}
