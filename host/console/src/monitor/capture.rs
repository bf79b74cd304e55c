//! The latest traffic of a run, which the run adds to and the page's calls read.

use std::collections::VecDeque;
use std::sync::Arc;

use flatsat_bus::record_from_trace;
use flatsat_record::chapter10::{Message, NANOS_PER_TICK};

use super::Choice;

/// How much traffic is kept, in words: about 90,000 of the longest messages.
const KEPT_WORDS: usize = 4 << 20;
/// What a chunk counts for beside its words.
const CHUNK_OVERHEAD_WORDS: usize = 64;

/// Messages that are not shown.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub messages: u64,
    pub errors: u64,
    /// Stretches of the run whose messages were not even counted.
    pub unwatched: u64,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.messages += other.messages;
        self.errors += other.errors;
        self.unwatched += other.unwatched;
    }
}

/// Consecutive messages, each as its channel, its trace's length, and that trace.
#[derive(Clone, Default)]
pub struct Batch {
    pub words: Vec<u16>,
    pub tally: Tally,
}

impl Batch {
    #[inline]
    pub fn push(&mut self, channel: u16, trace: &[u16], is_faulty: bool) {
        let trace = &trace[..trace.len().min(u16::MAX.into())];
        self.words.extend_from_slice(&[channel, trace.len() as u16]);
        self.words.extend_from_slice(trace);
        self.tally += Tally { messages: 1, errors: is_faulty.into(), unwatched: 0 };
    }

    pub fn clear(&mut self) -> Tally {
        self.words.clear();
        std::mem::take(&mut self.tally)
    }

    /// Where each message starts.
    pub fn places(&self) -> impl Iterator<Item = usize> {
        let next = |&place: &usize| Some(place + 2 + usize::from(*self.words.get(place + 1)?));
        std::iter::successors(Some(0), next).take_while(|&place| place < self.words.len())
    }

    pub fn message<'s>(&self, place: usize, storage: &'s mut Vec<[u8; 2]>) -> Message<'s> {
        message(self.words[place], &self.words[place + 2..][..self.words[place + 1].into()], storage)
    }
}

/// A trace as a recording would hold it.
pub fn message<'s>(channel: u16, trace: &[u16], storage: &'s mut Vec<[u8; 2]>) -> Message<'s> {
    let record = record_from_trace(trace);
    storage.clear();
    storage.extend(record.words.iter().map(|word| word.to_le_bytes()));
    let stamp = record.start.as_nanos() / NANOS_PER_TICK;
    let (block_status, gap_word) = (record.block_status(), record.gap_word());
    Message { channel, time: stamp as i64, clock: None, stamp, block_status, gap_word, words: storage }
}

pub struct Chunk {
    pub number: u64,
    /// Between the chunk before and this one.
    pub skipped: Tally,
    pub follows_restore: bool,
    pub batch: Batch,
}

/// The message that the trigger fired on.
#[derive(Clone, Copy, PartialEq)]
pub struct Hit {
    pub chunk: u64,
    pub place: usize,
    pub time: i64,
}

#[derive(Default)]
pub struct Capture {
    pub chunks: VecDeque<Arc<Chunk>>,
    kept_words: usize,
    next_number: u64,
    /// Since the latest chunk, and since the run began.
    skipped: Tally,
    pub not_shown: Tally,
    pub was_restored: bool,
    pub is_frozen: bool,
    /// The errors that would fire the trigger, while it is armed.
    pub trigger: Option<Choice>,
    pub hit: Option<Hit>,
}

impl Capture {
    pub fn skip(&mut self, tally: Tally) {
        self.skipped += tally;
        self.not_shown += tally;
    }

    /// Keeps a copy, and gives its chunk's number.
    pub fn keep(&mut self, batch: &Batch) -> u64 {
        let number = self.next_number;
        if !batch.words.is_empty() {
            let (skipped, follows_restore) =
                (std::mem::take(&mut self.skipped), std::mem::take(&mut self.was_restored));
            self.chunks.push_back(Arc::new(Chunk { number, skipped, follows_restore, batch: batch.clone() }));
            self.kept_words += CHUNK_OVERHEAD_WORDS + batch.words.len();
            self.next_number += 1;
        }
        while let Some(oldest) = self.chunks.pop_front_if(|_| self.kept_words > KEPT_WORDS) {
            self.kept_words -= CHUNK_OVERHEAD_WORDS + oldest.batch.words.len();
        }
        number
    }
}
