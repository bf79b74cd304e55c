//! A model as the bus's source of timed raw bursts, in place of a controller and of absent terminals.

mod player;

use flatsat_core::mil1553::{Burst, BusId, Word};
use flatsat_kernel::{Context, Entry, Event, Fault, Outbox, Publisher, Time, pack, unpack};
use serde::{Deserialize, Serialize};

pub(crate) use self::player::Player;
use crate::orders::{Order, not_understood};
use crate::port::Role;

const CUE: u16 = 0;

/// One message's bursts, legal or not, each with its time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cue {
    /// What a controller would send.
    pub opening: Burst,
    /// What terminals answer, in turn, each with the address that a valid command in `opening` gives it.
    /// A terminal that is on the bus answers for itself. For any other, this burst is sent, as long after
    /// the one before it on the wire as it is here.
    pub replies: [Option<(u8, Burst)>; 2],
}

impl Cue {
    pub fn bursts(&self) -> impl Iterator<Item = &Burst> {
        [&self.opening].into_iter().chain(self.replies.iter().flatten().map(|(_, burst)| burst))
    }
}

/// A burst on its way to the bus, which builds it anew and so need not trust it.
#[derive(Serialize, Deserialize)]
struct Parcel {
    bus: BusId,
    start: Time,
    /// For each piece: the idle time before it, its first word, and the data after that.
    pieces: Vec<(Time, Word, Vec<u16>)>,
}

impl Parcel {
    fn of(burst: &Burst) -> Self {
        let mut end = burst.start;
        let pieces = burst.pieces().map(|piece| {
            (piece.start - std::mem::replace(&mut end, piece.end), piece.word, piece.bits[1..].to_vec())
        });
        Self { bus: burst.bus, start: burst.start, pieces: pieces.collect() }
    }

    fn burst(&self) -> Burst {
        let mut burst = Burst::new(self.bus, self.start);
        for (idle, word, data) in &self.pieces {
            let index = burst.bits().len();
            burst.push(*word);
            if *idle > Time::ZERO {
                burst.delay(index, *idle);
            }
            burst.push_data(data);
        }
        burst
    }
}

fn decode(order: &Order) -> Result<Cue, Fault> {
    let bytes: Vec<u8> = order.words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let bytes = bytes.get(..order.target.into()).filter(|_| order.code == CUE).ok_or_else(not_understood)?;
    let (opening, replies): (Parcel, [Option<(u8, Parcel)>; 2]) =
        unpack(bytes).map_err(|_| not_understood())?;
    let replies = replies.map(|reply| reply.map(|(address, parcel)| (address, parcel.burst())));
    let cue = Cue { opening: opening.burst(), replies };
    let has_empty_burst = cue.bursts().any(|burst| burst.bits().is_empty());
    if has_empty_burst { Err(not_understood()) } else { Ok(cue) }
}

/// A model's handle on the bare bus. It takes the controller's place.
#[derive(Clone, Copy, Debug)]
pub struct RawPort {
    outbox: Outbox,
    service: Entry,
    wake: Event,
}

fn wake_event(model: &str) -> String {
    format!("{model}.queued")
}

impl RawPort {
    /// Plugs the model into `bus`, or into the bench's only one. A model has at most one port.
    pub fn publish(publisher: &mut Publisher, bus: Option<String>) -> Self {
        let wake = publisher.emits(&wake_event(publisher.name()));
        let (outbox, service) = Role::Raw {}.publish(publisher, bus);
        Self { outbox, service, wake }
    }

    /// Queues cues, which are played in order. One waits if the message before it has run over its own cue.
    pub fn play<'a>(&self, cx: &mut Context, cues: impl IntoIterator<Item = &'a Cue>) -> Result<(), Fault> {
        for Cue { opening, replies } in cues {
            let replies = replies
                .each_ref()
                .map(|reply| reply.as_ref().map(|(address, burst)| (*address, Parcel::of(burst))));
            let bytes = pack(&(Parcel::of(opening), replies))?;
            let pair = |pair: &[u8]| u16::from_le_bytes([pair[0], pair[pair.len() - 1]]);
            let words: Vec<u16> = bytes.chunks(2).map(pair).collect();
            Order { code: CUE, target: bytes.len() as u16, words: &words }.post(cx, self.outbox);
        }
        cx.emit_unlogged(self.wake);
        Ok(())
    }

    /// Whether the model's handler runs because every cue has been played, and the bus is quiet.
    pub fn has_played(&self, entry: Entry) -> bool {
        entry == self.service
    }
}
