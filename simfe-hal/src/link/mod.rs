//! A reliable stream of bytes each way over a serial line, the same at both ends.
//!
//! Bytes are numbered, kept until they are acknowledged, and sent only as far as the other end has room.
//! After a gap or a time-out the sender goes back to the first byte that is missing. A byte that comes
//! twice is passed on once. The caller supplies time, and moves the bytes.

mod frame;
mod queue;
#[cfg(test)]
mod tests;

use flatsat_core::time::Time;

use self::frame::{Cutter, NO_SESSION, Opened};
pub use self::frame::{Frame, GREETING, HELLO, MAX_FRAME, seal_opening};
use self::queue::Queue;

pub const BAUD: u32 = 2_000_000;

/// Flags, the number of the first byte, the number of the next byte wanted, and the room for more.
const HEADER: usize = 6;
const MAX_PAYLOAD: usize = frame::MAX_BODY - HEADER;
const DATA: u8 = 0x80;
/// Bytes before the last frame are missing.
const GAP: u8 = 0x40;
/// Asks for an answer, since the news that there is room again may have been lost.
const PROBE: u8 = 0x20;
/// A count that changes with each keep-alive, so that a repeated frame is not one.
const PULSE: u8 = 0x1F;
const ROOM_UNIT: usize = 32;

/// How long an acknowledgement waits for a frame to ride on.
const ANSWER_DELAY: Time = Time::from_millis(2);
const FIRST_TIMEOUT: Time = Time::from_millis(25);
const LONGEST_TIMEOUT: Time = Time::from_millis(200);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LinkCounts {
    /// Frames of this session that arrived whole.
    pub frames: u32,
    /// Frames that were damaged, too long or of another session.
    pub bad_frames: u32,
    /// Frames that brought nothing new.
    pub repeats: u32,
    /// Times that this end went back to send again.
    pub retransmissions: u32,
}

/// What a byte from the line has completed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival<'a> {
    /// A frame of this session.
    Data {
        keep_alive: bool,
    },
    /// A [`HELLO`] or [`GREETING`].
    Opening {
        kind: u8,
        content: &'a [u8],
    },
    Bad,
}

/// One end, which holds `TX` bytes to send and `RX` bytes received. Neither may pass 32,767.
pub struct Link<const TX: usize, const RX: usize> {
    cutter: Cutter,
    outgoing: Queue<TX>,
    incoming: Queue<RX>,
    state: State,
}

#[derive(Default)]
struct State {
    key: u32,
    counts: LinkCounts,
    /// The number of the first byte of `outgoing`.
    first: u16,
    /// How much of `outgoing` is on its way, and how much the other end has room for.
    sent: usize,
    allowed: usize,
    resend_at: Option<Time>,
    timeout: Time,
    wanted: u16,
    /// The room that the other end believes this one to have.
    promised: usize,
    answer_at: Option<Time>,
    /// [`GAP`] and [`PROBE`], for the next frame.
    flags: u8,
    gap_told: bool,
    pulse: u8,
    pulse_heard: u8,
}

impl<const TX: usize, const RX: usize> Default for Link<TX, RX> {
    fn default() -> Self {
        Self {
            cutter: Cutter::new(),
            outgoing: Queue::new(),
            incoming: Queue::new(),
            state: State::default(),
        }
    }
}

impl<const TX: usize, const RX: usize> Link<TX, RX> {
    /// Starts a session, and forgets all of the last one. Both ends give the same key, which is not zero.
    pub fn open(&mut self, key: u32) {
        self.outgoing.consume(TX);
        self.incoming.consume(RX);
        self.state = State {
            key,
            allowed: MAX_PAYLOAD,
            promised: MAX_PAYLOAD,
            timeout: FIRST_TIMEOUT,
            ..State::default()
        };
    }

    pub fn counts(&self) -> LinkCounts {
        self.state.counts
    }

    /// How many more bytes [`Self::write`] can take.
    pub fn room(&self) -> usize {
        self.outgoing.room()
    }

    /// How many bytes have yet to go on the line.
    pub fn backlog(&self) -> usize {
        self.outgoing.len() - self.state.sent
    }

    /// Sends what `fill` writes. It returns how many bytes that is, or none if they do not fit.
    pub fn write(&mut self, fill: &mut dyn FnMut(&mut [u8]) -> Option<usize>) -> bool {
        self.outgoing.fill(fill)
    }

    /// What has been received, and not yet consumed.
    pub fn received(&self) -> &[u8] {
        self.incoming.bytes()
    }

    pub fn consume(&mut self, now: Time, count: usize) {
        self.incoming.consume(count);
        if self.offered_room() >= self.state.promised + RX.min(255 * ROOM_UNIT) / 4 {
            self.state.answer_by(now);
        }
    }

    pub fn keep_alive(&mut self, now: Time) {
        self.state.pulse = (self.state.pulse + 1) & PULSE;
        self.state.answer_by(now + ANSWER_DELAY);
    }

    /// Asks the other end for a frame, to learn whether it is still there.
    pub fn probe(&mut self, now: Time) {
        self.state.flags |= PROBE;
        self.state.answer_by(now);
    }

    /// Takes one byte from the line.
    pub fn hear(&mut self, now: Time, byte: u8) -> Option<Arrival<'_>> {
        if !self.cutter.push(byte) {
            return None;
        }
        let state = &mut self.state;
        match self.cutter.open() {
            Some(Opened { body: &[kind @ (HELLO | GREETING), ref content @ ..], key: NO_SESSION }) => {
                return Some(Arrival::Opening { kind, content });
            }
            Some(Opened { body: &[flags, a, b, c, d, room, ref payload @ ..], key })
                if key == state.key && key != NO_SESSION =>
            {
                state.counts.frames = state.counts.frames.wrapping_add(1);
                state.acknowledge(now, flags, u16::from_le_bytes([c, d]), room, &mut self.outgoing);
                state.accept(now, u16::from_le_bytes([a, b]), payload, &mut self.incoming);
                if flags & PROBE != 0 {
                    state.answer_by(now);
                }
                let before = core::mem::replace(&mut state.pulse_heard, flags & PULSE);
                return Some(Arrival::Data { keep_alive: before != flags & PULSE });
            }
            _ => state.counts.bad_frames = state.counts.bad_frames.saturating_add(1),
        }
        Some(Arrival::Bad)
    }

    /// Writes the next frame and returns its length; zero if there is nothing to say. Call it only when
    /// the line is ready for more: what has gathered meanwhile then shares one frame.
    pub fn next_frame(&mut self, now: Time, frame: &mut Frame) -> usize {
        if now < self.due() {
            return 0;
        }
        let room = self.offered_room();
        let state = &mut self.state;
        if state.resend_at.is_some_and(|at| at <= now) {
            state.timeout = (state.timeout * 2).min(LONGEST_TIMEOUT);
            state.flags |= PROBE;
            state.go_back();
        }
        let end = self.outgoing.len().min(state.allowed).min(state.sent + MAX_PAYLOAD).max(state.sent);
        let ([a, b], [c, d]) =
            (state.first.wrapping_add(state.sent as u16).to_le_bytes(), state.wanted.to_le_bytes());
        let header = [DATA | state.flags | state.pulse, a, b, c, d, (room / ROOM_UNIT) as u8];
        let length = frame::seal(&header, &self.outgoing.bytes()[state.sent..end], state.key, frame);
        (state.sent, state.flags, state.answer_at, state.promised) = (end, 0, None, room);
        if self.outgoing.len() > 0 {
            state.resend_at.get_or_insert(now + state.timeout);
        }
        length
    }

    /// When [`Self::next_frame`] will have something; [`Time::MAX`] if nothing is waiting.
    pub fn due(&self) -> Time {
        let state = &self.state;
        if state.key == NO_SESSION {
            Time::MAX
        } else if self.backlog() > 0 && (state.sent < state.allowed || state.resend_at.is_none()) {
            Time::ZERO
        } else {
            state.resend_at.unwrap_or(Time::MAX).min(state.answer_at.unwrap_or(Time::MAX))
        }
    }

    fn offered_room(&self) -> usize {
        (self.incoming.room() / ROOM_UNIT).min(255) * ROOM_UNIT
    }
}

impl State {
    fn answer_by(&mut self, time: Time) {
        self.answer_at = Some(self.answer_at.map_or(time, |at| at.min(time)));
    }

    fn go_back(&mut self) {
        self.counts.retransmissions = self.counts.retransmissions.saturating_add(u32::from(self.sent > 0));
        (self.sent, self.resend_at) = (0, None);
    }

    fn acknowledge<const N: usize>(
        &mut self,
        now: Time,
        flags: u8,
        wanted: u16,
        room: u8,
        outgoing: &mut Queue<N>,
    ) {
        let done = usize::from(wanted.wrapping_sub(self.first));
        if done > outgoing.len() {
            return;
        }
        self.allowed = usize::from(room) * ROOM_UNIT;
        if done > 0 {
            outgoing.consume(done);
            (self.first, self.sent, self.timeout) = (wanted, self.sent.saturating_sub(done), FIRST_TIMEOUT);
            self.resend_at = (outgoing.len() > 0).then(|| now + FIRST_TIMEOUT);
        }
        if flags & GAP != 0 {
            self.go_back();
        }
    }

    fn accept<const N: usize>(&mut self, now: Time, first: u16, payload: &[u8], incoming: &mut Queue<N>) {
        let Ok(known) = usize::try_from(self.wanted.wrapping_sub(first) as i16) else {
            if !core::mem::replace(&mut self.gap_told, true) {
                self.flags |= GAP;
                self.answer_by(now);
            }
            return;
        };
        if payload.is_empty() {
            return;
        }
        self.answer_by(now + ANSWER_DELAY);
        let new = &payload[known.min(payload.len())..];
        let new = &new[..new.len().min(incoming.room())];
        if new.is_empty() {
            self.counts.repeats = self.counts.repeats.saturating_add(1);
            return;
        }
        incoming.fill(&mut |room| {
            room[..new.len()].copy_from_slice(new);
            Some(new.len())
        });
        self.wanted = self.wanted.wrapping_add(new.len() as u16);
        (self.promised, self.gap_told) = (self.promised.saturating_sub(new.len()), false);
    }
}
