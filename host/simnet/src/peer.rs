//! One end of a stream: queues in both directions, heartbeats and large frames.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use flatsat_bench::Contact;
use flatsat_proto::simnetwork::frame::Kind;
use flatsat_proto::simnetwork::{Empty, Frame, Goodbye, Piece};
use prost::Message;
use tokio::sync::mpsc;
use tokio::time::MissedTickBehavior;
use tonic::Streaming;

use crate::error::root_cause;

/// The unit in which silence is counted.
const TICK: Duration = Duration::from_millis(100);
const PIECE_BYTES: usize = 256 << 10;
const MAX_FRAME_BYTES: usize = 256 << 20;
/// What gRPC itself accepts: a piece and its framing.
pub(crate) const MAX_MESSAGE_BYTES: usize = 2 * PIECE_BYTES;
/// HTTP/2's flow-control window. The default of 64 KiB would cap a 2 ms link at 32 MB/s.
pub(crate) const WINDOW_BYTES: u32 = 4 << 20;
/// Frames read ahead of the run loop.
const INBOX_FRAMES: usize = 1024;

pub(crate) type Outgoing = mpsc::UnboundedSender<Frame>;

/// How a stream ended.
pub(crate) enum End {
    Goodbye(Goodbye),
    /// Completes "node IO1 ...".
    Lost(String),
}

/// How the two ends know that the other is alive.
pub(crate) struct Watch {
    pub heartbeat: Duration,
    pub timeout: Duration,
    /// Renewed by each heartbeat received.
    pub contact: Contact,
}

pub(crate) struct Peer {
    /// `node IO1`, or `the server`.
    pub name: String,
    /// Closed after `end` is set.
    pub inbox: mpsc::Receiver<Kind>,
    pub end: Arc<OnceLock<End>>,
    outgoing: Outgoing,
}

pub(crate) fn send(outgoing: &Outgoing, kind: Kind) {
    // A closed stream shows when reading, with its cause.
    let _ = outgoing.send(Frame { kind: Some(kind) });
}

impl Peer {
    /// Starts reading `incoming`. Must be called inside the runtime.
    pub fn start(name: String, incoming: Streaming<Frame>, outgoing: Outgoing, watch: Watch) -> Self {
        let (deliver, inbox) = mpsc::channel(INBOX_FRAMES);
        let end = Arc::new(OnceLock::new());
        let (ended, beats, period) = (end.clone(), outgoing.downgrade(), watch.heartbeat);
        tokio::spawn(async move {
            let _ = ended.set(read(incoming, &deliver, &watch).await);
            watch.contact.lose();
        });
        tokio::spawn(async move {
            let mut ticks = ticks(period);
            while let Some(outgoing) = beats.upgrade().filter(|outgoing| !outgoing.is_closed()) {
                send(&outgoing, Kind::Heartbeat(Empty {}));
                drop(outgoing);
                ticks.tick().await;
            }
        });
        Self { name, inbox, end, outgoing }
    }

    pub fn send(&self, kind: Kind) {
        if kind.encoded_len() <= PIECE_BYTES {
            return send(&self.outgoing, kind);
        }
        let whole = Frame { kind: Some(kind) }.encode_to_vec();
        let mut pieces = whole.chunks(PIECE_BYTES).peekable();
        while let Some(data) = pieces.next() {
            send(&self.outgoing, Kind::Piece(Piece { data: data.into(), last: pieces.peek().is_none() }));
        }
    }
}

fn ticks(period: Duration) -> tokio::time::Interval {
    let mut ticks = tokio::time::interval(period);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    ticks
}

async fn read(mut incoming: Streaming<Frame>, deliver: &mpsc::Sender<Kind>, watch: &Watch) -> End {
    let timeout = watch.timeout;
    // Silence is counted in ticks that were seen, so a process that was itself suspended blames no one.
    let (mut ticks, mut silence, mut pieces) = (ticks(TICK), Duration::ZERO, Vec::new());
    loop {
        let frame = tokio::select! {
            biased;
            frame = incoming.message() => frame,
            _ = ticks.tick() => {
                if silence >= timeout {
                    return End::Lost(format!("has been silent for {timeout:?} (network.timeout)"));
                }
                silence += TICK;
                continue;
            }
        };
        silence = Duration::ZERO;
        let kind = match frame {
            Ok(Some(Frame { kind: Some(Kind::Piece(piece)) })) => match join_pieces(&mut pieces, piece) {
                Ok(kind) => kind,
                Err(end) => return end,
            },
            Ok(Some(frame)) => frame.kind,
            Ok(None) => return End::Lost("closed its connection".into()),
            Err(status) => return End::Lost(format!("was lost: {}", root_cause(&status))),
        };
        match kind {
            None => return End::Lost("sent a frame of no known kind".into()),
            Some(Kind::Heartbeat(_)) => watch.contact.renew(),
            Some(Kind::Goodbye(goodbye)) => return End::Goodbye(goodbye),
            Some(kind) => {
                if deliver.send(kind).await.is_err() {
                    return End::Lost("is no longer needed".into());
                }
            }
        }
    }
}

/// Gives the whole frame after its last piece; before that, a heartbeat.
fn join_pieces(pieces: &mut Vec<u8>, Piece { data, last }: Piece) -> Result<Option<Kind>, End> {
    if pieces.len() + data.len() > MAX_FRAME_BYTES {
        return Err(End::Lost(format!("sent a frame over the limit of {} MiB", MAX_FRAME_BYTES >> 20)));
    }
    pieces.extend(data);
    if !last {
        return Ok(Some(Kind::Heartbeat(Empty {})));
    }
    let whole = Frame::decode(std::mem::take(pieces).as_slice());
    whole
        .map(|frame| frame.kind)
        .map_err(|error| End::Lost(format!("sent a frame that cannot be read: {error}")))
}
