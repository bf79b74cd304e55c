//! A board on a serial port. A thread of its own reads, retransmits and passes the keep-alive on.

use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use flatsat_bench::Contact;
use flatsat_core::time::Time;
use flatsat_simfe_hal::link::{BAUD, LinkCounts, MAX_FRAME};
use flatsat_simfe_hal::messages::{Offer, Report, Request};
use serialport::SerialPort;

use super::client::Client;
use super::{Arrived, Line};
use crate::LineError;
use crate::error::{moved, open_port};

/// How often the thread looks at its timers.
const TURN: Duration = Duration::from_millis(2);
const TURN_TIME: Time = Time::from_nanos(TURN.as_nanos() as u64);
/// An emulator can take a second to notice its port.
const GREETING_TIMEOUT: Duration = Duration::from_secs(5);
const PROBE_PERIOD: Time = Time::from_millis(100);
const SILENCE_TIMEOUT: Time = Time::from_secs(2);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);
const FAREWELL_TIMEOUT: Duration = Duration::from_millis(500);
/// More than a cut-off frame leaves.
const NOISE_BYTES: usize = MAX_FRAME;

struct Shared {
    state: Mutex<State>,
    news: Condvar,
    origin: Instant,
}

struct State {
    client: Client,
    writer: Box<dyn SerialPort>,
    contact: Contact,
    kept_alive_at: Time,
    probed_at: Time,
    is_closing: bool,
}

impl Shared {
    fn now(&self) -> Time {
        Time::from_nanos(self.origin.elapsed().as_nanos() as u64)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait_until(&self, timeout: Duration, is_done: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        let waited = self.news.wait_timeout_while(self.lock(), timeout, |state| !is_done(state));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    fn serve(&self, mut reader: Box<dyn SerialPort>) {
        let mut bytes = [0; 4096];
        loop {
            let read = moved(reader.read(&mut bytes));
            let (now, mut state) = (self.now(), self.lock());
            match read {
                Ok(length) => state.client.receive(now, &bytes[..length]),
                Err(error) => state.client.fail(error),
            }
            state.watch_board(now);
            state.write(now);
            let is_over = state.is_closing || state.client.check().is_err();
            drop(state);
            self.news.notify_all();
            if is_over {
                return;
            }
        }
    }
}

impl State {
    /// A board is given up only after a probe that it had time to answer, in case this host was paused.
    fn watch_board(&mut self, now: Time) {
        let heard_at = self.client.heard_at;
        if self.client.offer().is_none() || now < heard_at.max(self.probed_at) + PROBE_PERIOD {
            return;
        }
        if self.probed_at >= heard_at + SILENCE_TIMEOUT && self.probed_at + PROBE_PERIOD * 2 > now {
            let is_noisy = self.client.noise > NOISE_BYTES;
            self.client.fail(if is_noisy { LineError::Drowned } else { LineError::Silent });
        }
        self.probed_at = now;
        self.client.probe(now);
    }

    fn write(&mut self, now: Time) {
        // A keep-alive goes only if the server has been heard since the last one. Any delay here adds to
        // the time for which outputs outlive the server.
        let since = now - self.kept_alive_at;
        if since >= TURN_TIME && self.client.offer().is_some() && self.contact.age() < since.into() {
            self.kept_alive_at = now;
            self.client.keep_alive(now);
        }
        let mut frame = [0; MAX_FRAME];
        while let length @ 1.. = self.client.next_frame(now, &mut frame) {
            // A frame that the port does not take whole is lost like any other, and sent again.
            if let Err(error) = moved(self.writer.write(&frame[..length])) {
                self.client.fail(error);
            }
        }
    }
}

pub(crate) struct SerialLine {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

impl SerialLine {
    /// Greets the board until it answers. Keep-alives flow while `contact` is renewed.
    pub fn open(path: &Path, contact: Contact) -> Result<Self, LineError> {
        let name = path.display().to_string();
        let writer = open_port(path, serialport::new("", BAUD), TURN)?;
        let reader =
            writer.try_clone().map_err(|error| LineError::Unusable(name.clone(), error.to_string()))?;
        let client = Client::new(RandomState::new().hash_one(std::process::id()) as u32);
        let (kept_alive_at, probed_at) = (Time::ZERO, Time::ZERO);
        let state =
            Mutex::new(State { client, writer, contact, kept_alive_at, probed_at, is_closing: false });
        let shared = Arc::new(Shared { state, news: Condvar::new(), origin: Instant::now() });
        let served = Arc::clone(&shared);
        let line = Self { shared, thread: Some(std::thread::spawn(move || served.serve(reader))) };
        let mut state = line.shared.wait_until(GREETING_TIMEOUT, |State { client, .. }| {
            client.offer().is_some() || client.has_news()
        });
        if state.client.offer().is_none() {
            let is_noisy = state.client.noise > 0;
            state.client.fail(if is_noisy { LineError::Noise(name) } else { LineError::NoAnswer(name) });
        }
        state.client.check()?;
        drop(state);
        Ok(line)
    }

    /// The reports that have come, after waiting up to `timeout` for the first.
    pub fn wait_for(&mut self, timeout: Duration) -> Result<Vec<Arrived>, LineError> {
        self.shared.wait_until(timeout, |state| state.client.has_news()).client.take()
    }

    /// Has the board go safe now, rather than when it misses the keep-alive.
    fn part(&mut self) -> Result<(), LineError> {
        // The request may have to wait behind others, so the keep-alive stops first.
        self.shared.lock().contact = Contact::remote();
        self.send(&[Request::Disarm, Request::Sync])?;
        let end = Instant::now() + FAREWELL_TIMEOUT;
        while let Some(left) = end.checked_duration_since(Instant::now())
            && !self.wait_for(left)?.iter().any(|(_, report)| *report == Report::Synced)
        {}
        Ok(())
    }
}

impl Line for SerialLine {
    fn offer(&self) -> Offer {
        self.shared.lock().client.offer().expect("an open line has been answered")
    }

    fn counts(&self) -> LinkCounts {
        self.shared.lock().client.counts()
    }

    fn reach(&mut self, _: Time) -> Time {
        self.shared.now()
    }

    fn send(&mut self, requests: &[Request]) -> Result<(), LineError> {
        // A board arms only on a fresh keep-alive, and the server's may still be on its way.
        let (arms, asked_at) = (requests.contains(&Request::Arm), self.shared.now());
        let mut state = self.shared.wait_until(ANSWER_TIMEOUT, |state| {
            !arms || state.kept_alive_at >= asked_at || state.client.check().is_err()
        });
        state.client.send(requests)?;
        state.write(self.shared.now());
        Ok(())
    }

    fn take(&mut self) -> Result<Vec<Arrived>, LineError> {
        self.shared.lock().client.take()
    }

    fn wait(&mut self) -> Result<Vec<Arrived>, LineError> {
        Some(self.wait_for(ANSWER_TIMEOUT)?).filter(|reports| !reports.is_empty()).ok_or(LineError::Stalled)
    }
}

impl Drop for SerialLine {
    fn drop(&mut self) {
        // A board that cannot be reached goes safe by itself.
        let _ = self.part();
        self.shared.lock().is_closing = true;
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}
