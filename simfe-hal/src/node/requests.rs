//! What each request does.

use flatsat_core::mil1553::Buffering;
use flatsat_core::time::Time;

use super::inputs::Input;
use super::log::log;
use super::outputs::Arming;
use super::{Hardware, Node, TRANSMIT_PERIOD};
use crate::messages::{Cause, Error, LONGEST, Malformed, Mode, Report, Request};
use crate::port::PortError;

/// Room for all the reports that one request can cause.
const ANSWER_BYTES: usize = LONGEST + 256;

/// What became of a request that was not refused.
enum Progress {
    Done,
    /// It is tried again at each poll, and at this time at the latest.
    Waits(Time),
}

impl Node {
    /// Carries out requests until one has to wait, or has not all come.
    pub(super) fn obey(&mut self, now: Time, hardware: &mut Hardware) {
        (self.session.resume_at, self.reporter.promised) = (Time::MAX, 0);
        while !self.session.is_deaf {
            let mut codec = self.session.codec;
            let decoded = codec.decode_request(self.reporter.link.received());
            let (request, length) = match &decoded {
                Ok(Some(whole)) => whole,
                Ok(None) => return,
                Err(Malformed) => {
                    self.session.is_deaf = true;
                    return self.refuse(Error::Malformed, hardware);
                }
            };
            if !self.reporter.has_room(ANSWER_BYTES) && has_answer(request) {
                self.reporter.promised = ANSWER_BYTES;
                return;
            }
            match self.carry_out(now, request, hardware) {
                Ok(Progress::Done) => {}
                Ok(Progress::Waits(until)) => return self.session.resume_at = until,
                Err(error) => self.refuse(error, hardware),
            }
            self.session.codec = codec;
            self.reporter.link.consume(now, *length);
        }
    }

    fn carry_out(
        &mut self,
        now: Time,
        request: &Request,
        hardware: &mut Hardware,
    ) -> Result<Progress, Error> {
        let session = &mut self.session;
        match (session.mode, request) {
            (None, &Request::Open(mode)) => {
                if mode != Mode::LockStep {
                    hardware.port.reset()?;
                }
                (session.mode, session.polls_port) = (Some(mode), mode != Mode::LockStep);
            }
            (_, Request::Sync) => {
                if session.polls_port {
                    self.reporter.send_successes();
                    self.reporter.send(&Report::Clock(now));
                }
                self.report_counts(hardware);
                self.reporter.send(&Report::Synced);
            }
            (_, Request::Disarm) => self.go_safe(Cause::Disarmed, hardware),
            (Some(_), Request::Start) => {
                session.has_started = true;
                self.release_transmitters(hardware)?;
            }
            (Some(_), &Request::Watch { source, period, min, max }) => {
                session.inputs.watch(now, Input { source, period, min, max })?;
                // An input that is already past its limit must not wait for the board to be armed.
                self.sample(now, hardware)?;
            }
            (None | Some(Mode::Listen), _) => return Err(Error::WrongMode),
            (_, Request::Arm) => self.arm(now, hardware)?,
            (_, &Request::Output { channel, safe }) => session.outputs.declare(channel, safe, hardware.io)?,
            (_, &Request::SetOutput { channel, high }) => session.outputs.set(channel, high, hardware.io)?,
            (_, Request::Transmit { channel, bytes }) => {
                if !session.outputs.transmit(*channel, bytes)? {
                    return Ok(Progress::Waits(now + TRANSMIT_PERIOD));
                }
            }
            (Some(Mode::RealTime), &Request::At(time)) => {
                // Messages that follow must reach the port this much ahead.
                let release = time - self.offer.port.lead;
                if now < release {
                    return Ok(Progress::Waits(release));
                }
            }
            (Some(Mode::RealTime), Request::Send { start, message }) => {
                match hardware.port.send(*start, message) {
                    Err(PortError::ControllerFull { .. }) => return Ok(Progress::Waits(Time::MAX)),
                    sent => sent?,
                }
            }
            (Some(mode), _) => {
                match mode {
                    Mode::LockStep => self.order_engines(request)?,
                    _ => order_port(request, hardware)?,
                }
                self.count_queued(request)?;
            }
        }
        Ok(Progress::Done)
    }

    fn order_engines(&mut self, request: &Request) -> Result<(), Error> {
        let Self { engines, reporter, session, .. } = self;
        let buffers = match *request {
            Request::Attach { config, stand_in: false } => return Ok(engines.attach(config)?),
            Request::Declare { address, subaddress, direction, buffering, legality } => {
                engines.memory(address)?.buffers.declare(subaddress, direction, buffering, legality)
            }
            Request::Write { address, subaddress, ref data } => {
                engines.memory(address)?.buffers.write(subaddress, data)
            }
            Request::Discard { address, subaddress } => engines.memory(address)?.buffers.discard(subaddress),
            Request::Hear { address, ref burst } => {
                return Ok(engines.hear(address, burst, &mut session.queues, reporter)?);
            }
            Request::SetState { address, state } => {
                engines.memory(address)?.set_state(state);
                Ok(())
            }
            Request::Advance(now) => {
                engines.advance(now, reporter);
                Ok(())
            }
            Request::ReplyEnds { address, at } => {
                engines.terminal(address)?.reply_ends(at);
                Ok(())
            }
            _ => return Err(Error::WrongMode),
        };
        Ok(buffers.map_err(PortError::from)?)
    }

    fn count_queued(&mut self, request: &Request) -> Result<(), Error> {
        let queues = &mut self.session.queues;
        match *request {
            Request::Declare { address, subaddress, buffering: Buffering::Queued(_), .. } => {
                queues.declare(address, subaddress)?;
            }
            Request::Write { address, subaddress, .. } => queues.add(address, subaddress),
            Request::Discard { address, subaddress } => {
                queues.release(address, subaddress, u16::MAX, &mut self.reporter)
            }
            _ => {}
        }
        Ok(())
    }

    fn arm(&mut self, now: Time, hardware: &mut Hardware) -> Result<(), Error> {
        if self.session.outputs.arming == Arming::Safe {
            return Err(Error::StaysSafe);
        }
        if now >= self.session.alive_until {
            self.go_safe(Cause::Silence, hardware);
            return Ok(());
        }
        self.session.outputs.arming = Arming::Armed;
        log!(info, "armed");
        self.reporter.send(&Report::Armed);
        Ok(self.release_transmitters(hardware)?)
    }

    /// A simulated wire is no output, so it needs no arming.
    fn release_transmitters(&mut self, hardware: &mut Hardware) -> Result<(), PortError> {
        let allowed = match self.session.outputs.arming {
            Arming::Armed => true,
            Arming::Unarmed => !self.offer.port.real,
            Arming::Safe => false,
        };
        if allowed && self.session.has_started && self.session.mode == Some(Mode::RealTime) {
            hardware.port.inhibit(false)?;
        }
        Ok(())
    }
}

/// Only these wait for room on the link, so that a flood of samples cannot hold outputs up.
fn has_answer(request: &Request) -> bool {
    matches!(request, Request::Hear { .. } | Request::Advance(_) | Request::Discard { .. } | Request::Sync)
}

fn order_port(request: &Request, Hardware { port, .. }: &mut Hardware) -> Result<(), Error> {
    Ok(match *request {
        Request::Attach { config, stand_in: false } => port.add_terminal(config),
        Request::Attach { config, stand_in: true } => port.add_stand_in(config),
        Request::Declare { address, subaddress, direction, buffering, legality } => {
            port.declare(address, subaddress, direction, buffering, legality)
        }
        Request::AddFault(rule) => port.add_fault(rule),
        Request::Write { address, subaddress, ref data } => port.write(address, subaddress, data),
        Request::Discard { address, subaddress } => port.discard(address, subaddress),
        Request::SetState { address, state } => port.set_state(address, state),
        _ => return Err(Error::WrongMode),
    }?)
}
