//! The host's side of the protocol, without I/O or a clock.

use std::collections::VecDeque;
use std::io::Read;

use flatsat_core::time::Time;
use flatsat_simfe_hal::link::{self, Arrival, Frame, Link, LinkCounts};
use flatsat_simfe_hal::messages::{Codec, Greeting, Hello, LONGEST, Offer, Request, VERSION};

use super::Arrived;
use crate::LineError;

const WINDOW_BYTES: usize = 4096;
const HELLO_PERIOD: Time = Time::from_millis(100);
/// Five seconds of a full line.
const MAX_UNSENT_BYTES: usize = 1 << 20;
/// Several seconds of a full bus.
const MAX_UNREAD_REPORTS: usize = 200_000;

pub(super) struct Client {
    link: Box<Link<WINDOW_BYTES, WINDOW_BYTES>>,
    nonce: u32,
    hello_due: Time,
    session: Option<(Greeting, Offer)>,
    request_codec: Codec,
    report_codec: Codec,
    unsent: VecDeque<u8>,
    reports: Vec<Arrived>,
    failure: Option<LineError>,
    /// When a good frame last came.
    pub heard_at: Time,
    /// The bytes that have come since then.
    pub noise: usize,
}

impl Client {
    pub fn new(nonce: u32) -> Self {
        Self {
            link: Box::default(),
            nonce: nonce.max(1),
            hello_due: Time::ZERO,
            session: None,
            request_codec: Codec::default(),
            report_codec: Codec::default(),
            unsent: VecDeque::new(),
            reports: Vec::new(),
            failure: None,
            heard_at: Time::ZERO,
            noise: 0,
        }
    }

    /// None until the board has answered.
    pub fn offer(&self) -> Option<Offer> {
        self.session.map(|(_, offer)| offer)
    }

    pub fn counts(&self) -> LinkCounts {
        self.link.counts()
    }

    /// Ends the session for good: nothing more is sent or heard. The first cause is kept.
    pub fn fail(&mut self, cause: LineError) {
        self.failure.get_or_insert(cause);
    }

    pub fn check(&self) -> Result<(), LineError> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    pub fn keep_alive(&mut self, now: Time) {
        self.link.keep_alive(now);
    }

    pub fn probe(&mut self, now: Time) {
        self.link.probe(now);
    }

    pub fn send(&mut self, requests: &[Request]) -> Result<(), LineError> {
        let mut bytes = [0; LONGEST];
        for request in requests {
            let length =
                self.request_codec.encode_request(request, &mut bytes).expect("no request is longer");
            self.unsent.extend(&bytes[..length]);
        }
        if self.unsent.len() > MAX_UNSENT_BYTES {
            self.fail(LineError::Congested);
        }
        self.feed_link();
        self.check()
    }

    pub fn has_news(&self) -> bool {
        !self.reports.is_empty() || self.failure.is_some()
    }

    pub fn take(&mut self) -> Result<Vec<Arrived>, LineError> {
        if self.reports.is_empty() {
            self.check()?;
        }
        Ok(std::mem::take(&mut self.reports))
    }

    pub fn receive(&mut self, now: Time, bytes: &[u8]) {
        for &byte in bytes {
            if self.failure.is_some() {
                return;
            }
            self.noise += usize::from(byte != 0);
            let outcome = match self.link.hear(now, byte) {
                None | Some(Arrival::Bad) => continue,
                Some(Arrival::Data { .. }) => self.read_reports(now),
                Some(Arrival::Opening { kind: link::GREETING, content }) => {
                    read_greeting(content).and_then(|(greeting, offer)| self.greet(greeting, offer))
                }
                // A line that echoes is no board.
                Some(Arrival::Opening { .. }) => continue,
            };
            (self.heard_at, self.noise, self.failure) = (now, 0, outcome.err());
        }
        self.feed_link();
    }

    /// Returns the frame's length; zero if there is nothing to say.
    pub fn next_frame(&mut self, now: Time, frame: &mut Frame) -> usize {
        if now < self.due() {
            0
        } else if self.session.is_some() {
            self.link.next_frame(now, frame)
        } else {
            self.hello_due = now + HELLO_PERIOD;
            link::seal_opening(link::HELLO, &Hello { version: VERSION, nonce: self.nonce }, frame)
        }
    }

    pub fn due(&self) -> Time {
        match self.session {
            _ if self.failure.is_some() => Time::MAX,
            Some(_) => self.link.due(),
            None => self.hello_due,
        }
    }

    fn greet(&mut self, greeting: Greeting, offer: Offer) -> Result<(), LineError> {
        match self.session {
            None if greeting.nonce == self.nonce => {
                self.session = Some((greeting, offer));
                self.link.open(greeting.key());
                Ok(())
            }
            Some((first, _)) if greeting.nonce == 0 || greeting.boot != first.boot => Err(LineError::Reset),
            Some((first, _)) if greeting != first => Err(LineError::TakenOver),
            _ => Ok(()),
        }
    }

    fn read_reports(&mut self, now: Time) -> Result<(), LineError> {
        while let Some((report, length)) =
            self.report_codec.decode_report(self.link.received()).map_err(|_| LineError::Garbled)?
        {
            self.link.consume(now, length);
            self.reports.push((now, report));
        }
        if self.reports.len() > MAX_UNREAD_REPORTS { Err(LineError::Unread) } else { Ok(()) }
    }

    fn feed_link(&mut self) {
        while !self.unsent.is_empty() && self.link.room() > 0 {
            self.link.write(&mut |room| self.unsent.read(room).ok());
        }
    }
}

fn read_greeting(content: &[u8]) -> Result<(Greeting, Offer), LineError> {
    let (greeting, offer): (Greeting, _) =
        postcard::take_from_bytes(content).map_err(|_| LineError::Garbled)?;
    if greeting.version != VERSION {
        return Err(LineError::Version(greeting.version));
    }
    Ok((greeting, postcard::from_bytes(offer).map_err(|_| LineError::Garbled)?))
}
