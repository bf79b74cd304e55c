//! The I/O node's command loop, the same on a board and on a host.
//!
//! ```
//! use flatsat_core::time::Time;
//! use flatsat_simfe_hal::link::MAX_FRAME;
//! use flatsat_simfe_hal::node::{Hardware, Node};
//!
//! /// One turn of a board's main loop. It returns when the next is due, unless bytes come first.
//! fn turn(node: &mut Node, hardware: &mut Hardware, now: Time, heard: &[u8], send: fn(&[u8])) -> Time {
//!     node.receive(now, heard, hardware);
//!     node.poll(now, hardware);
//!     let mut frame = [0; MAX_FRAME];
//!     let length = node.next_frame(now, &mut frame);
//!     send(&frame[..length]);
//!     node.due()
//! }
//! ```

mod inputs;
mod lock_step;
mod log;
mod outputs;
mod queues;
mod reporter;
mod requests;
#[cfg(test)]
mod tests;

use flatsat_core::mil1553::Verdict;
use flatsat_core::time::Time;

use self::inputs::Inputs;
pub use self::inputs::{MAX_INPUTS, SHORTEST_PERIOD};
use self::lock_step::Engines;
use self::log::log;
use self::outputs::{Arming, Outputs};
use self::queues::Queues;
use self::reporter::Reporter;
use crate::link::{self, Arrival, Frame};
use crate::messages::{Cause, Codec, Counts, Error, Greeting, Hello, Mode, Offer, Report, Traffic, VERSION};
use crate::port::{Event, Io, Port1553, PortCounts, PortError};

/// An armed board goes safe this long after its last keep-alive, which leaves a late poll within 100 ms.
pub const SILENCE: Time = Time::from_millis(90);
/// How often a board on the wire tells its time.
const CLOCK_PERIOD: Time = Time::from_millis(1);
const COUNTS_PERIOD: Time = Time::from_millis(20);
/// How often a serial channel is offered bytes that it had no room for.
const TRANSMIT_PERIOD: Time = Time::from_micros(50);

/// What a node works with. It is lent for each call, so that a board can keep it where it likes.
pub struct Hardware<'a> {
    pub port: &'a mut dyn Port1553,
    pub io: &'a mut dyn Io,
}

pub struct Node {
    greeting: Greeting,
    must_greet: bool,
    offer: Offer,
    reporter: Reporter,
    engines: Engines,
    session: Session,
    due: Time,
}

#[derive(Default)]
struct Session {
    mode: Option<Mode>,
    has_started: bool,
    polls_port: bool,
    /// After a malformed request nothing more can be read.
    is_deaf: bool,
    has_refused: bool,
    codec: Codec,
    /// When the request at the head of the line can go on.
    resume_at: Time,
    alive_until: Time,
    queues: Queues,
    inputs: Inputs,
    outputs: Outputs,
    /// As last reported.
    counts: Counts,
    counts_due: Time,
}

impl Node {
    /// `boot` should differ from one boot to the next. The hardware must be in its safe state.
    pub fn new(boot: u32, hardware: &Hardware) -> Self {
        Self {
            greeting: Greeting { version: VERSION, boot, nonce: 0, session: 0 },
            // This tells a host in mid-run of the reset.
            must_greet: true,
            offer: Offer {
                port: hardware.port.capabilities(),
                channels: hardware.io.channels(),
                lock_step_terminals: lock_step::TERMINALS as u8,
                lock_step_buffers: lock_step::BUFFERS as u16,
            },
            reporter: Reporter::default(),
            engines: Engines::default(),
            session: Session::default(),
            due: Time::ZERO,
        }
    }

    pub fn is_armed(&self) -> bool {
        self.session.outputs.arming == Arming::Armed
    }

    /// Takes bytes from the host.
    pub fn receive(&mut self, now: Time, bytes: &[u8], hardware: &mut Hardware) {
        // A keep-alive that comes after its deadline is too late, even if no poll has noticed.
        self.watch_link(now, hardware);
        for &byte in bytes {
            match self.reporter.link.hear(now, byte) {
                None => continue,
                Some(Arrival::Data { keep_alive: true }) => self.session.alive_until = now + SILENCE,
                Some(Arrival::Opening { kind: link::HELLO, content }) => {
                    if let Ok(hello) = postcard::from_bytes(content) {
                        self.answer(hello, hardware);
                    }
                }
                Some(Arrival::Bad) => self.must_greet |= self.greeting.nonce == 0,
                Some(_) => {}
            }
            self.due = Time::ZERO;
        }
    }

    /// Does all that is due.
    pub fn poll(&mut self, now: Time, hardware: &mut Hardware) {
        self.watch_link(now, hardware);
        if let Err(error) = self.sample(now, hardware) {
            self.refuse(error.into(), hardware);
        }
        if let Err(error) = self.poll_port(now, hardware) {
            self.session.polls_port = false;
            self.refuse(error.into(), hardware);
        }
        self.obey(now, hardware);
        if let Err(error) = self.session.outputs.flush(hardware.io, &mut self.reporter) {
            self.refuse(error.into(), hardware);
        }
        if now >= self.session.counts_due && self.session.mode.is_some() {
            self.session.counts_due = now + COUNTS_PERIOD;
            self.report_counts(hardware);
        }
        let Session { resume_at, alive_until, polls_port, ref inputs, ref outputs, .. } = self.session;
        let when = |applies: bool, time: Time| if applies { time } else { Time::MAX };
        self.due = resume_at
            .min(inputs.due())
            .min(when(self.is_armed(), alive_until))
            .min(when(outputs.is_transmitting(), now + TRANSMIT_PERIOD))
            .min(when(polls_port, self.reporter.clock_due.min(hardware.port.due())));
    }

    /// Writes the next frame for the host and returns its length; zero if there is none. Call it only when
    /// the line has nearly sent the last one, so that a busy line gets full frames.
    pub fn next_frame(&mut self, now: Time, frame: &mut Frame) -> usize {
        if core::mem::take(&mut self.must_greet) {
            return link::seal_opening(link::GREETING, &(self.greeting, self.offer), frame);
        }
        self.reporter.link.next_frame(now, frame)
    }

    /// When [`Self::poll`] or [`Self::next_frame`] next has work, unless bytes come first.
    pub fn due(&self) -> Time {
        if self.must_greet { Time::ZERO } else { self.due.min(self.reporter.link.due()) }
    }

    /// The same for [`Self::poll`] alone, for while the line is busy.
    pub fn poll_due(&self) -> Time {
        self.due
    }

    /// A repeated hello is only answered again. A new one ends the session before it.
    #[inline(never)]
    fn answer(&mut self, Hello { version, nonce }: Hello, hardware: &mut Hardware) {
        self.must_greet = true;
        if version != VERSION || nonce == self.greeting.nonce || nonce == 0 {
            return;
        }
        if self.session.mode.is_some() {
            self.go_safe(Cause::Disarmed, hardware);
        }
        (self.greeting.nonce, self.greeting.session) = (nonce, self.greeting.session.wrapping_add(1));
        self.session = Session::default();
        self.engines.clear();
        self.reporter.open(self.greeting.key());
        log!(info, "session {=u32} has opened", self.greeting.session);
    }

    fn watch_link(&mut self, now: Time, hardware: &mut Hardware) {
        if self.is_armed() && now >= self.session.alive_until {
            self.go_safe(Cause::Silence, hardware);
        }
    }

    fn sample(&mut self, now: Time, hardware: &mut Hardware) -> Result<(), PortError> {
        while let Some(cause) = self.session.inputs.sample(now, hardware.io, &mut self.reporter)? {
            self.go_safe(cause, hardware);
        }
        Ok(())
    }

    fn poll_port(&mut self, now: Time, hardware: &mut Hardware) -> Result<(), PortError> {
        let Self { reporter, session: Session { queues, polls_port: true, .. }, .. } = self else {
            return Ok(());
        };
        let is_line_idle = reporter.link.backlog() == 0;
        hardware.port.poll(now, &mut |event| relay(event, queues, reporter))?;
        if now >= reporter.clock_due {
            reporter.clock_due = now + CLOCK_PERIOD;
            reporter.send_successes();
            reporter.try_send(&Report::Clock(now));
        } else if is_line_idle {
            reporter.send_successes();
        }
        Ok(())
    }

    fn report_counts(&mut self, hardware: &Hardware) {
        let link = self.reporter.link.counts();
        let counts = Counts {
            port: if self.session.polls_port { hardware.port.counts() } else { PortCounts::default() },
            lost_reports: self.reporter.lost,
            lost_samples: self.session.inputs.lost,
            bad_frames: link.bad_frames,
            retransmissions: link.retransmissions,
        };
        if counts != self.session.counts && self.reporter.try_send(&Report::Counts(counts)) {
            self.session.counts = counts;
        }
    }

    /// Only a session's first error is reported: the rest follow from it.
    fn refuse(&mut self, error: Error, hardware: &mut Hardware) {
        if !core::mem::replace(&mut self.session.has_refused, true) {
            self.reporter.send(&Report::Refused(error));
        }
        self.go_safe(Cause::Error, hardware);
    }

    fn go_safe(&mut self, cause: Cause, hardware: &mut Hardware) {
        if self.session.outputs.arming == Arming::Safe {
            return;
        }
        let mut outcome = self.session.outputs.go_safe(hardware.io);
        if self.session.mode == Some(Mode::RealTime) {
            outcome = outcome.and(hardware.port.inhibit(true).or_else(|_| hardware.port.reset()));
        }
        match cause {
            Cause::Disarmed => log!(info, "safe: disarmed"),
            Cause::Silence => log!(warn, "safe: the keep-alive has stopped"),
            Cause::Limit { input, value } => log!(warn, "safe: input {=u8} reads {=u16}", input, value),
            Cause::Error => log!(error, "safe: a request or a port has failed"),
        }
        match outcome {
            Ok(()) => self.reporter.send(&Report::Safe(cause)),
            Err(error) => self.refuse(error.into(), hardware),
        }
    }
}

fn relay(event: Event, queues: &mut Queues, reporter: &mut Reporter) {
    match event {
        Event::Recorded(record) => reporter.send(&Report::Recorded(Traffic::new(&record))),
        Event::Finished(outcome) if outcome.succeeded && outcome.retries == 0 => reporter.succeeded += 1,
        Event::Finished(outcome) => {
            reporter.send_successes();
            let (succeeded, retries, record) =
                (outcome.succeeded, outcome.retries, Traffic::new(&outcome.record));
            reporter.send(&Report::Finished { tag: 0, succeeded, retries, record });
        }
        Event::Handled { address, message } => {
            if message.command.is_transmit() && matches!(message.verdict, Verdict::Done | Verdict::Superseded)
            {
                queues.release(address, message.command.subaddress(), 1, reporter);
            }
        }
    }
}
