//! A board in this process: the node's loop on the loopback HAL, behind the same bytes as on a cable.

use flatsat_core::storage::Growing;
use flatsat_core::time::Time;
use flatsat_simfe_hal::hi6138;
use flatsat_simfe_hal::link::{BAUD, Frame, LinkCounts, MAX_FRAME};
use flatsat_simfe_hal::loopback::{Loopback, LoopbackIo};
use flatsat_simfe_hal::messages::{Offer, Request};
use flatsat_simfe_hal::node::{Hardware, Node};
use flatsat_simfe_hal::port::Capabilities;

use super::client::Client;
use super::{Arrived, Line};
use crate::LineError;

/// Ten bits: a start bit, eight and a stop bit.
const BYTE: Time = Time::from_nanos(10_000_000_000 / BAUD as u64);
/// The board's clock has its own origin, and gains 40 parts in a million, so that a bench meets both.
const CLOCK_ORIGIN: Time = Time::from_millis(7_321);
const NANOS_PER_GAIN: u64 = 25_000;
const KEEP_ALIVE_PERIOD: Time = Time::from_millis(10);
/// Above the longest lead.
const LONGEST_WAIT: Time = Time::from_secs(5);

pub type LoopbackPort = Loopback<Growing, Growing, Growing>;

/// Held to the limits of a board with one chip, except that it can inject faults.
pub fn loopback_port() -> LoopbackPort {
    Loopback::new(Capabilities { faults: true, ..hi6138::capabilities(1) })
}

fn board_time(host: Time) -> Time {
    CLOCK_ORIGIN + host + Time::from_nanos(host.as_nanos() / NANOS_PER_GAIN)
}

/// The first time at which the board's clock has reached `board`.
fn host_time(board: Time) -> Time {
    let elapsed = (board - CLOCK_ORIGIN).as_nanos();
    let host = Time::from_nanos(elapsed - elapsed / (NANOS_PER_GAIN + 1));
    if board == Time::MAX { board } else { host }
}

/// One direction of the cable, which carries one frame at a time.
struct Wire {
    frame: Frame,
    length: usize,
    sent_at: Time,
}

impl Wire {
    const IDLE: Self = Self { frame: [0; MAX_FRAME], length: 0, sent_at: Time::ZERO };

    /// When its frame arrives, or else `sender_due`.
    fn due(&self, byte: Time, sender_due: Time) -> Time {
        if self.length > 0 { self.sent_at + byte * self.length as u64 } else { sender_due }
    }

    fn deliver(&mut self, now: Time, byte: Time) -> &[u8] {
        let length = if self.due(byte, now) <= now { std::mem::take(&mut self.length) } else { 0 };
        &self.frame[..length]
    }

    fn load(&mut self, now: Time, sender: impl FnOnce(&mut Frame) -> usize) {
        if self.length == 0 {
            (self.length, self.sent_at) = (sender(&mut self.frame), now);
        }
    }
}

/// The host's clock here is simulated time, so a run is the same at any speed.
pub(crate) struct LocalLine {
    client: Client,
    node: Box<Node>,
    port: LoopbackPort,
    io: LoopbackIo,
    down: Wire,
    up: Wire,
    /// How long a byte takes while simulated time passes.
    byte: Time,
    now: Time,
    keep_alive_due: Time,
}

impl LocalLine {
    /// In real time the cable is as slow as a real one. Otherwise it takes no time.
    pub fn open(real_time: bool) -> Self {
        let (mut port, mut io) = (loopback_port(), LoopbackIo::default());
        let mut line = Self {
            client: Client::new(1),
            node: Box::new(Node::new(1, &Hardware { port: &mut port, io: &mut io })),
            port,
            io,
            down: Wire::IDLE,
            up: Wire::IDLE,
            byte: if real_time { BYTE } else { Time::ZERO },
            now: Time::ZERO,
            keep_alive_due: Time::MAX,
        };
        while line.step(Time::ZERO, Time::ZERO) {}
        line.keep_alive_due = Time::ZERO;
        line
    }

    /// Does the next thing, unless that comes after `end`.
    fn step(&mut self, end: Time, byte: Time) -> bool {
        let node_due = if self.up.length > 0 { self.node.poll_due() } else { self.node.due() };
        let cable_due = self.down.due(byte, self.client.due()).min(self.up.due(byte, Time::MAX));
        let now = host_time(node_due).min(cable_due).min(self.keep_alive_due).max(self.now);
        if now > end {
            return false;
        }
        self.now = now;
        if now >= self.keep_alive_due {
            self.keep_alive_due = now + KEEP_ALIVE_PERIOD;
            self.client.keep_alive(now);
        }
        let (hardware, on_board) =
            (&mut Hardware { port: &mut self.port, io: &mut self.io }, board_time(now));
        self.node.receive(on_board, self.down.deliver(now, byte), hardware);
        if self.node.poll_due() <= on_board {
            self.node.poll(on_board, hardware);
        }
        // A frame is stamped by its first byte, so that its length does not bend the clock's estimate.
        let began = self.up.sent_at;
        self.client.receive(began, self.up.deliver(now, byte));
        self.up.load(now, |frame| self.node.next_frame(on_board, frame));
        self.down.load(now, |frame| self.client.next_frame(now, frame));
        true
    }
}

impl Line for LocalLine {
    fn offer(&self) -> Offer {
        self.client.offer().expect("a board in this process always answers")
    }

    fn counts(&self) -> LinkCounts {
        self.client.counts()
    }

    fn reach(&mut self, simulated: Time) -> Time {
        while self.step(simulated, self.byte) {}
        self.now = self.now.max(simulated);
        simulated
    }

    fn send(&mut self, requests: &[Request]) -> Result<(), LineError> {
        self.client.send(requests)
    }

    fn take(&mut self) -> Result<Vec<Arrived>, LineError> {
        self.client.take()
    }

    /// Simulated time stands still while a model waits, so the cable takes none.
    fn wait(&mut self) -> Result<Vec<Arrived>, LineError> {
        let end = self.now + LONGEST_WAIT;
        while !self.client.has_news() {
            if !self.step(end, Time::ZERO) {
                return Err(LineError::Stalled);
            }
        }
        self.client.take()
    }
}
