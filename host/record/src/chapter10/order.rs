//! Merges the channels of a recording by time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use super::clock::TICKS_PER_SECOND;
use super::damage::ReadError;
use super::message::{Context, Message, Messages};
use super::reader::{Mark, Reader};

/// How far a packet may lag behind those before it and still be sorted in.
const HORIZON: i64 = 2 * TICKS_PER_SECOND as i64;
/// Past either limit, the earliest message goes out without waiting for the horizon.
const MAX_HELD_BYTES: usize = 24 * 1024 * 1024;
const MAX_HELD_PACKETS: usize = 32 * 1024;

/// A packet with messages still to give.
struct Held {
    context: Context,
    /// Where `bytes` start in the file.
    offset: u64,
    bytes: Vec<u8>,
    used: usize,
}

/// When the first of these messages is due. The limit keeps a damaged stamp from holding up the others.
#[inline]
fn due(mut messages: Messages<'_>) -> Option<i64> {
    let latest = messages.context.time + HORIZON;
    messages.next().map(|message| message.time.min(latest))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    /// Counts the jumps back beyond the horizon, as where two recordings were joined.
    stretch: u64,
    time: i64,
    offset: u64,
    slot: usize,
}

/// Gives messages in time order across channels, and those of one packet always in their own order.
pub struct InTimeOrder<R> {
    reader: Reader<R>,
    slots: Vec<Held>,
    free_slots: Vec<usize>,
    /// The slot of the message last given, if that was its last.
    spent_slot: Option<usize>,
    turns: BinaryHeap<Reverse<Turn>>,
    held_bytes: usize,
    stretch: u64,
    newest: i64,
    at_end: bool,
    /// Reported once the messages read before it have been given.
    failure: Option<ReadError>,
}

/// A place between two messages of an [`InTimeOrder`], to [`resume`](InTimeOrder::resume) from.
#[derive(Clone)]
pub struct Bookmark {
    mark: Mark,
    /// With where their messages lie in the file, and how many bytes of them have been given.
    held: Vec<(Turn, Context, Range<u64>, usize)>,
    stretch: u64,
    newest: i64,
    at_end: bool,
}

impl Bookmark {
    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(self.held.as_slice())
    }
}

impl<R: Read + Seek> InTimeOrder<R> {
    /// Gives the messages that followed a bookmark in the same file. Its reader knows neither the
    /// channels' names nor the damage before that place.
    pub fn resume(mut input: R, bookmark: &Bookmark) -> Result<Self, ReadError> {
        let mut read = |offset: u64, bytes: &mut [u8]| {
            let outcome = input.seek(SeekFrom::Start(offset)).and_then(|_| input.read_exact(bytes));
            outcome.map_err(|error| ReadError::Io { offset, error })
        };
        let (mut slots, mut turns) = (Vec::new(), BinaryHeap::new());
        for (slot, &(turn, context, Range { start, end }, used)) in bookmark.held.iter().enumerate() {
            let mut bytes = vec![0; (end - start) as usize];
            read(start, &mut bytes)?;
            slots.push(Held { context, offset: start, bytes, used });
            turns.push(Reverse(Turn { slot, ..turn }));
        }
        read(bookmark.mark.place.offset, &mut [])?;
        let &Bookmark { mark, stretch, newest, at_end, .. } = bookmark;
        let held_bytes = slots.iter().map(|held| held.bytes.len()).sum();
        Ok(Self {
            slots,
            turns,
            held_bytes,
            stretch,
            newest,
            at_end,
            ..Self::new(Reader::resume(input, mark))
        })
    }
}

impl<R: Read> InTimeOrder<R> {
    pub fn new(reader: Reader<R>) -> Self {
        Self {
            reader,
            slots: Vec::new(),
            free_slots: Vec::new(),
            spent_slot: None,
            turns: BinaryHeap::new(),
            held_bytes: 0,
            stretch: 0,
            newest: 0,
            at_end: false,
            failure: None,
        }
    }

    /// The reader underneath, which is ahead of the messages given.
    pub fn reader(&self) -> &Reader<R> {
        &self.reader
    }

    pub fn bookmark(&self) -> Bookmark {
        let held = self.turns.iter().map(|&Reverse(turn)| {
            let &Held { context, offset, ref bytes, used } = &self.slots[turn.slot];
            (turn, context, offset..offset + bytes.len() as u64, used)
        });
        let &Self { stretch, newest, at_end, .. } = self;
        Bookmark { mark: self.reader.mark(), held: held.collect(), stretch, newest, at_end }
    }

    #[inline]
    pub fn next_message(&mut self) -> Result<Option<Message<'_>>, ReadError> {
        Ok(self.next_with_turn()?.map(|(message, _)| message))
    }

    /// The next message, and the time by which it was sorted in: its own, unless that lies far past its packet's.
    #[inline]
    pub fn next_with_turn(&mut self) -> Result<Option<(Message<'_>, i64)>, ReadError> {
        if let Some(slot) = self.spent_slot.take() {
            self.held_bytes -= std::mem::take(&mut self.slots[slot].bytes).len();
            self.free_slots.push(slot);
        }
        while !self.at_end && !self.first_is_settled() {
            self.read_packet();
        }
        let Some(mut first) = self.turns.peek_mut() else { return self.failure.take().map_or(Ok(None), Err) };
        let Turn { slot, time: turn, .. } = first.0;
        let Held { context, bytes, used, .. } = &mut self.slots[slot];
        let mut messages = Messages { context: *context, bytes: &bytes[*used..] };
        let message = messages.next();
        *used = bytes.len() - messages.bytes.len();
        match due(messages) {
            Some(time) => first.0.time = time,
            None => self.spent_slot = Some(PeekMut::pop(first).0.slot),
        }
        Ok(message.map(|message| (message, turn)))
    }

    fn first_is_settled(&self) -> bool {
        self.turns.peek().is_some_and(|Reverse(first)| {
            (first.stretch, first.time) < (self.stretch, self.newest - HORIZON)
                || self.held_bytes > MAX_HELD_BYTES
                || self.turns.len() >= MAX_HELD_PACKETS
        })
    }

    fn read_packet(&mut self) {
        let packet = match self.reader.next_packet() {
            Ok(Some(packet)) => packet,
            end => {
                (self.at_end, self.failure) = (true, end.err());
                return;
            }
        };
        let Some(time) = due(packet.messages.clone()) else { return };
        if packet.time < self.newest - HORIZON {
            self.stretch += 1;
            self.newest = packet.time;
        }
        self.newest = self.newest.max(packet.time);
        let Messages { context, bytes } = packet.messages;
        let offset = packet.offset + (bytes.as_ptr().addr() - packet.bytes.as_ptr().addr()) as u64;
        let held = Held { context, offset, bytes: bytes.to_vec(), used: 0 };
        self.held_bytes += held.bytes.len();
        let slot = self.free_slots.pop().unwrap_or(self.slots.len());
        match self.slots.get_mut(slot) {
            Some(free) => *free = held,
            None => self.slots.push(held),
        }
        self.turns.push(Reverse(Turn { stretch: self.stretch, time, offset: packet.offset, slot }));
    }
}
