//! The remote terminal's protocol engine.

mod config;
mod exchange;

use serde::{Deserialize, Serialize};

pub use self::config::TerminalConfig;
use self::exchange::{Exchange, Phase};
use super::burst::{Burst, Piece};
use super::observer::{Errand, Standing};
use super::subsystem::{Handled, Subsystem, Supply, Verdict};
use super::timing::{self, RT_TO_RT_TIMEOUT, WORD};
use super::word::{BROADCAST, BusId, Command, ModeCode, Status};
use crate::time::Time;

const CONDITIONS: u16 =
    Status::SERVICE_REQUEST | Status::BUSY | Status::SUBSYSTEM_FLAG | Status::TERMINAL_FLAG;

/// What a burst made a terminal do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Response {
    /// The reply planned before this burst stops early.
    pub cut: Option<Cut>,
    /// A new reply has been planned.
    pub replies: bool,
}

/// Where a planned reply stops; perhaps before it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    pub bus: BusId,
    pub at: Time,
}

/// A remote terminal: timed bursts in, a planned reply out.
///
/// Give it bursts in the order of their starts, never its own. Where bursts overlap on the two buses, split
/// them so that command words are heard in the order in which they end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terminal<B> {
    pub subsystem: B,
    config: TerminalConfig,
    status_flags: u16,
    last_command: Command,
    /// By [`BusId`].
    shut_down: [bool; 2],
    flag_inhibited: bool,
    stuck: bool,
    deaf_until: Time,
    testing_until: Time,
    exchange: Exchange,
}

impl<B: Subsystem> Terminal<B> {
    pub fn new(config: TerminalConfig, subsystem: B) -> Self {
        Self {
            subsystem,
            config,
            status_flags: 0,
            last_command: Command(0),
            shut_down: [false; 2],
            flag_inhibited: false,
            stuck: false,
            deaf_until: Time::ZERO,
            testing_until: Time::ZERO,
            exchange: Exchange::default(),
        }
    }

    pub fn config(&self) -> &TerminalConfig {
        &self.config
    }

    /// The status word as mode code 2 would report it.
    pub fn status(&self) -> Status {
        Status::new(self.config.address, self.status_flags)
    }

    pub fn last_command(&self) -> Command {
        self.last_command
    }

    /// When the message in progress ends if nothing more is heard; none between messages, when only a
    /// valid command to this terminal can affect it.
    #[inline]
    pub fn deadline(&self) -> Option<Time> {
        (self.exchange.phase != Phase::Idle).then_some(self.exchange.deadline)
    }

    /// Makes the next reply run on until the fail-safe cuts it.
    pub fn stick_transmitter(&mut self) {
        self.stuck = true;
    }

    /// Tells the terminal that a fault has moved the end of its planned reply.
    pub fn reply_ends(&mut self, at: Time) {
        if self.exchange.phase == Phase::Answering {
            self.exchange.deadline = at.max(self.exchange.heard_until);
        }
    }

    /// Hears a whole burst, and latches any data to transmit. `reply` is written only if one is planned.
    /// `notify` is told of earlier messages that the burst shows to be over.
    #[inline]
    pub fn hear(
        &mut self,
        burst: &Burst,
        reply: &mut Burst,
        notify: &mut impl FnMut(&mut B, &Handled<'_>),
    ) -> Response {
        let mut response = Response::default();
        for piece in burst.pieces() {
            let in_message = self.exchange.phase != Phase::Idle && self.exchange.bus == burst.bus;
            if in_message && self.continue_message(&piece, &mut response, notify) {
                continue;
            }
            if piece.word.is_valid_command() && self.is_mine(Command(piece.word.bits)) {
                self.begin_message(burst.bus, &piece, &mut response, notify);
            }
        }
        if self.exchange.phase == Phase::Complete {
            response.replies = self.plan_reply(reply);
        }
        response
    }

    /// Lets time pass with nothing heard up to and including `now`. Received data appears here.
    #[inline]
    pub fn advance(&mut self, now: Time, notify: &mut impl FnMut(&mut B, &Handled<'_>)) {
        if self.deadline().is_some_and(|deadline| deadline <= now) {
            self.close(notify);
        }
    }

    /// Does what a bus asks of it.
    #[inline(always)]
    pub fn run(&mut self, errand: Errand<'_>, notify: &mut impl FnMut(&mut B, &Handled<'_>)) -> Standing {
        let mut replies = false;
        match errand {
            Errand::Hear { burst, reply, .. } => replies = self.hear(burst, reply, notify).replies,
            Errand::Advance(now) => self.advance(now, notify),
            Errand::ReplyEnds(at) => self.reply_ends(at),
        }
        Standing { replies, deadline: self.deadline() }
    }

    fn is_mine(&self, command: Command) -> bool {
        let address = self.config.address;
        address < BROADCAST
            && (command.address() == address || command.is_broadcast() && self.config.accepts_broadcast)
    }

    /// Takes a piece on the bus of the message in progress. Returns false if it may be a new command.
    #[inline]
    fn continue_message(
        &mut self,
        piece: &Piece<'_>,
        response: &mut Response,
        notify: &mut impl FnMut(&mut B, &Handled<'_>),
    ) -> bool {
        let exchange = &mut self.exchange;
        let contiguous = timing::is_contiguous(exchange.heard_until, piece.start);
        match exchange.phase {
            Phase::Receiving if contiguous => return self.receive(piece),
            Phase::AwaitingStatus { transmitter } if piece.start <= exchange.deadline => {
                if piece.word.is_valid_command() && Status(piece.word.bits).address() == transmitter {
                    self.exchange.expect_data(piece.end);
                    return true;
                }
                self.fail(Verdict::RtToRt, piece.end);
            }
            Phase::Complete => self.fail(Verdict::WordCount, piece.end),
            Phase::Answering if contiguous => {
                response.cut = self.exchange.cut_at(piece.start);
                self.fail(Verdict::WordCount, piece.end);
            }
            // A terminal is deaf on this bus during its response time and while it transmits.
            Phase::Answering if piece.start + WORD * (piece.bits.len() as u64 - 1) < exchange.deadline => {
                return true;
            }
            Phase::Failed => {}
            _ => self.close(notify),
        }
        false
    }

    #[inline]
    fn receive(&mut self, piece: &Piece<'_>) -> bool {
        let exchange = &mut self.exchange;
        if piece.word.is_valid_data() {
            if exchange.data.len() + piece.bits.len() > exchange.command.data_words() {
                self.fail(Verdict::WordCount, piece.end);
            } else {
                exchange.data.extend(piece.bits);
                self.exchange.expect_data(piece.end);
            }
            return true;
        }
        let second = Command(piece.word.bits);
        let opens_rt_to_rt = piece.word.is_valid_command()
            && exchange.data.is_empty()
            && !exchange.rt_to_rt
            && exchange.command.pairs_with(second);
        if !opens_rt_to_rt {
            self.fail(Verdict::InvalidWord, piece.end);
            return false;
        }
        if second.address() == self.config.address {
            // This terminal is the transmitter, so the receive command was not meant for it.
            exchange.phase = Phase::Idle;
            return false;
        }
        exchange.phase = Phase::AwaitingStatus { transmitter: second.address() };
        exchange.rt_to_rt = true;
        exchange.deadline = exchange.heard_until + timing::idle(RT_TO_RT_TIMEOUT) - WORD;
        exchange.heard_until = piece.end;
        true
    }

    #[inline]
    fn begin_message(
        &mut self,
        bus: BusId,
        piece: &Piece<'_>,
        response: &mut Response,
        notify: &mut impl FnMut(&mut B, &Handled<'_>),
    ) {
        if self.exchange.phase != Phase::Idle {
            self.supersede(piece.end, response, notify);
        }
        match self.subsystem.supply() {
            Supply::On => {}
            Supply::Off => return,
            Supply::Returned => self.power_up(),
        }
        if piece.start < self.deaf_until {
            return;
        }
        let command = Command(piece.word.bits);
        let legal = command.is_defined() && self.subsystem.is_legal(command);
        let code = command.mode_code().filter(|_| legal);
        if !matches!(code, Some(ModeCode::TransmitStatus | ModeCode::TransmitLastCommand)) {
            self.status_flags = self.fresh_status(command, legal, code, piece.end);
        }
        if code != Some(ModeCode::TransmitLastCommand) {
            self.last_command = command;
        }
        let moves_data =
            matches!(code, None | Some(ModeCode::TransmitVector | ModeCode::TransmitBuiltInTest));
        let exchange = &mut self.exchange;
        exchange.verdict = match legal {
            false => Verdict::Illegal,
            true if moves_data && self.status_flags & Status::BUSY != 0 => Verdict::Busy,
            true => Verdict::Done,
        };
        (exchange.command, exchange.bus, exchange.rt_to_rt) = (command, bus, false);
        exchange.data.clear();
        self.exchange.expect_data(piece.end);
    }

    #[cold]
    fn power_up(&mut self) {
        (self.status_flags, self.last_command) = (0, Command(0));
        (self.shut_down, self.flag_inhibited) = ([false; 2], false);
        (self.deaf_until, self.testing_until) = (Time::ZERO, Time::ZERO);
    }

    /// The status reset rule: every bit is cleared, and the conditions that persist set theirs again.
    #[inline]
    fn fresh_status(&self, command: Command, legal: bool, code: Option<ModeCode>, now: Time) -> u16 {
        let flag = |set: bool, flag: u16| if set { flag } else { 0 };
        let takes_control = code == Some(ModeCode::DynamicBusControl) && self.config.accepts_bus_control;
        self.subsystem.conditions() & CONDITIONS & !flag(self.flag_inhibited, Status::TERMINAL_FLAG)
            | flag(now < self.testing_until, Status::BUSY)
            | flag(command.is_broadcast(), Status::BROADCAST_RECEIVED)
            | flag(!legal && self.config.detects_illegal, Status::MESSAGE_ERROR)
            | flag(takes_control, Status::BUS_CONTROL_ACCEPTED)
    }

    /// Ends the message in progress for a new command that ends at `at`.
    #[cold]
    fn supersede(
        &mut self,
        at: Time,
        response: &mut Response,
        notify: &mut impl FnMut(&mut B, &Handled<'_>),
    ) {
        response.cut = response.cut.or(self.exchange.cut_at(at));
        let exchange = &mut self.exchange;
        let moving_until = if exchange.command.is_transmit() && exchange.command.data_words() > 0 {
            exchange.deadline
        } else {
            exchange.heard_until
        };
        match exchange.phase {
            Phase::Answering if at < moving_until => exchange.verdict = Verdict::Superseded,
            Phase::Receiving | Phase::AwaitingStatus { .. } if at <= exchange.deadline => {
                self.fail(Verdict::Superseded, at);
            }
            _ => {}
        }
        self.close(notify);
    }

    fn fail(&mut self, verdict: Verdict, at: Time) {
        self.status_flags |= Status::MESSAGE_ERROR;
        (self.exchange.phase, self.exchange.verdict, self.exchange.deadline) = (Phase::Failed, verdict, at);
    }

    #[inline]
    fn plan_reply(&mut self, reply: &mut Burst) -> bool {
        let Exchange { command, bus, verdict, heard_until, .. } = self.exchange;
        (self.exchange.phase, self.exchange.deadline) = (Phase::Answering, heard_until);
        if command.is_broadcast() || self.shut_down[bus as usize] {
            return false;
        }
        reply.restart(bus, heard_until + timing::idle(self.config.response_time));
        reply.push(self.status());
        let words = if command.is_transmit() { command.data_words() } else { 0 };
        match verdict {
            _ if words == 0 => {}
            Verdict::Done if command.mode_code() == Some(ModeCode::TransmitLastCommand) => {
                reply.push_data(&[self.last_command.0]);
            }
            Verdict::Done => self.subsystem.load(command, reply.grow(words)),
            Verdict::Illegal if !self.status().has(Status::MESSAGE_ERROR | Status::BUSY) => {
                reply.grow(words).fill(0);
            }
            _ => {}
        }
        if core::mem::take(&mut self.stuck) {
            reply.run_on();
        }
        self.exchange.deadline = reply.end();
        true
    }

    /// Ends the message in progress, and carries it out if it was good.
    #[inline]
    fn close(&mut self, notify: &mut impl FnMut(&mut B, &Handled<'_>)) {
        match self.exchange.phase {
            Phase::Receiving => self.fail(Verdict::WordCount, self.exchange.deadline),
            Phase::AwaitingStatus { .. } => self.fail(Verdict::RtToRt, self.exchange.deadline),
            _ => {}
        }
        self.exchange.phase = Phase::Idle;
        let Exchange { command, bus, rt_to_rt, verdict, .. } = self.exchange;
        if verdict != Verdict::Done {
            self.exchange.data.clear();
        } else if let Some(code) = command.mode_code() {
            self.obey(code);
        }
        let handled = Handled { command, bus, rt_to_rt, verdict, data: &self.exchange.data };
        self.subsystem.finish(&handled);
        notify(&mut self.subsystem, &handled);
    }

    fn obey(&mut self, code: ModeCode) {
        let other = self.exchange.bus.other() as usize;
        let end = self.exchange.deadline;
        // The data word of codes 20 and 21 selects bus A with bit 0 and bus B with bit 1.
        let other_selected = self.exchange.data.first().is_some_and(|selection| selection >> other & 1 != 0);
        match code {
            ModeCode::ShutdownTransmitter => self.shut_down[other] = true,
            ModeCode::OverrideShutdown => self.shut_down[other] = false,
            ModeCode::ShutdownSelected if other_selected => self.shut_down[other] = true,
            ModeCode::OverrideSelected if other_selected => self.shut_down[other] = false,
            ModeCode::InhibitTerminalFlag => self.flag_inhibited = true,
            ModeCode::OverrideInhibit => self.flag_inhibited = false,
            ModeCode::SelfTest => self.testing_until = end + self.config.self_test_time,
            ModeCode::Reset => {
                (self.shut_down, self.flag_inhibited, self.testing_until) = ([false; 2], false, Time::ZERO);
                self.deaf_until = end + self.config.reset_time;
            }
            _ => {}
        }
    }
}
