//! Builds stimuli, and judges what comes back.

use core::ops::RangeInclusive;

use super::{Profile, Replies, TerminalUnderTest};
use crate::mil1553::timing::{self, MAX_RESPONSE, MIN_RESPONSE};
use crate::mil1553::{BROADCAST, Burst, BusId, Command, DataWords, Message, ModeCode, Status};
use crate::time::Time;

pub(super) type Outcome<T = ()> = Result<T, Failure>;

/// An answer that a step allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Want {
    Silence,
    /// A status word with just these bits, busy and service request aside, and the right number of words.
    Status(u16),
}

pub(super) const NR: Want = Want::Silence;
pub(super) const CS: Want = Want::Status(0);
pub(super) const ME: Want = Want::Status(Status::MESSAGE_ERROR);
pub(super) const TF: Want = Want::Status(Status::TERMINAL_FLAG);
pub(super) const ACCEPTED: Want = Want::Status(Status::BUS_CONTROL_ACCEPTED);
pub(super) const BCR: Want = Want::Status(Status::BROADCAST_RECEIVED);
pub(super) const BCR_ME: Want = Want::Status(Status::BROADCAST_RECEIVED | Status::MESSAGE_ERROR);

/// What came back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seen {
    pub status: Option<Status>,
    pub data: DataWords,
}

impl Seen {
    pub(super) fn is(&self, want: Want) -> bool {
        let tolerated = Status::BUSY | Status::SERVICE_REQUEST;
        want == self.status.map_or(NR, |status| Want::Status(status.flags() & !tolerated))
    }

    pub(super) fn has(&self, flags: u16) -> bool {
        self.status.is_some_and(|status| status.has(flags))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("not run: {0}")]
    NotRun(&'static str),
    #[error("command {:04X} on bus {bus:?} needs one of {wanted:?}, but got {status:04X?}", command.0)]
    WrongAnswer { command: Command, bus: BusId, wanted: &'static [Want], status: Option<Status> },
    #[error("after command {:04X} on bus {bus:?}, it is required that {requirement}", command.0)]
    Unmet { command: Command, bus: BusId, requirement: &'static str },
}

pub(super) struct Tester<'a> {
    pub terminal: &'a mut dyn TerminalUnderTest,
    pub profile: Profile,
    /// When the wire last fell quiet.
    pub clock: &'a mut Time,
    pub bus: BusId,
    pub mode_subaddress: u8,
    /// The gap before each message.
    pub gap: Time,
    /// The longest legal receive and transmit commands.
    pub receive: Command,
    pub transmit: Command,
    latest: Command,
}

impl<'a> Tester<'a> {
    pub fn new(
        terminal: &'a mut dyn TerminalUnderTest,
        clock: &'a mut Time,
        bus: BusId,
        mode_subaddress: u8,
    ) -> Outcome<Self> {
        let profile = terminal.profile();
        let longest = |transmit| {
            transfers(profile.address, transmit)
                .find(|&command| terminal.is_legal(command))
                .ok_or(Failure::NotRun("the terminal needs a receive and a transmit subaddress"))
        };
        let (receive, transmit) = (longest(false)?, longest(true)?);
        let gap = Time::from_micros(100);
        Ok(Self { terminal, profile, clock, bus, mode_subaddress, gap, receive, transmit, latest: receive })
    }

    pub fn mode(&self, code: ModeCode) -> Command {
        Command::new(self.profile.address, code.is_transmit(), self.mode_subaddress, code as u8)
    }

    /// The mode command, if the terminal has it.
    pub fn legal_mode(&self, code: ModeCode) -> Outcome<Command> {
        let command = self.mode(code);
        self.is_legal(command).then_some(command).ok_or(Failure::NotRun("the terminal lacks the mode code"))
    }

    pub fn is_legal(&self, command: Command) -> bool {
        command.is_defined() && self.terminal.is_legal(command)
    }

    /// The address of the terminal that the tester plays.
    pub fn partner(&self) -> u8 {
        (self.profile.address + 1) % BROADCAST
    }

    /// The command and any data, to start after the gap.
    pub fn message(&self, command: Command) -> Burst {
        self.burst_of(Message::new(command))
    }

    pub fn burst_of(&self, mut message: Message) -> Burst {
        // Data that would be a command to the partner, were its sync mistaken.
        message.data.extend(&[Command::transmit(self.partner(), 1, 1).0; 32]);
        let mut burst = Burst::new(self.bus, *self.clock + timing::idle(self.gap));
        message.write_to(&mut burst);
        burst
    }

    /// An RT-to-RT transfer to the terminal: the commands, then the partner's answer after `response`.
    pub fn transfer_to(&self, receive: Command, response: Time) -> [Burst; 2] {
        let words = receive.data_words();
        let transmit = Command::transmit(self.partner(), 1, words as u8);
        let commands = self.burst_of(Message::rt_to_rt(receive, transmit));
        let mut answer = Burst::new(self.bus, commands.end() + timing::idle(response));
        answer.push(Status::new(self.partner(), 0));
        answer.push_data(&[transmit.0; 32][..words]);
        [commands, answer]
    }

    /// An RT-to-RT transfer from the terminal.
    pub fn transfer_from(&self, transmit: Command) -> Burst {
        let receive = Command::receive(self.partner(), 1, transmit.count_or_code());
        self.burst_of(Message::rt_to_rt(receive, transmit))
    }

    pub fn wait(&mut self, time: Time) {
        *self.clock += time;
    }

    pub fn on_other_bus<T>(&mut self, steps: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.bus = self.bus.other();
        let outcome = steps(self);
        self.bus = self.bus.other();
        outcome
    }

    pub fn exchange(&mut self, bursts: &[Burst]) -> Replies {
        let replies = self.terminal.exchange(bursts);
        *self.clock = bursts.iter().chain(&replies).map(Burst::end).fold(*self.clock, Time::max);
        replies
    }

    /// Sends a well-formed message.
    pub fn step(&mut self, command: Command, wanted: &'static [Want]) -> Outcome<Seen> {
        self.send(&[self.message(command)], command, wanted)
    }

    /// Sends bursts that may get one answer: to `command`, after the last of them.
    pub fn send(&mut self, bursts: &[Burst], command: Command, wanted: &'static [Want]) -> Outcome<Seen> {
        let replies = self.exchange(bursts);
        self.judge(&bursts[bursts.len() - 1], &replies, command, wanted)
    }

    /// Judges the replies on the bus of `stimulus`.
    pub fn judge(
        &mut self,
        stimulus: &Burst,
        replies: &[Burst],
        command: Command,
        wanted: &'static [Want],
    ) -> Outcome<Seen> {
        self.latest = command;
        self.require(replies.len() <= 1, "at most one reply comes")?;
        let seen = match replies.first() {
            Some(reply) => self.read_reply(stimulus, reply, command)?,
            None => Seen::default(),
        };
        if wanted.iter().any(|&want| seen.is(want)) {
            Ok(seen)
        } else {
            Err(Failure::WrongAnswer { command, bus: stimulus.bus, wanted, status: seen.status })
        }
    }

    fn read_reply(&self, stimulus: &Burst, reply: &Burst, command: Command) -> Outcome<Seen> {
        const RESPONSE: RangeInclusive<Time> = MIN_RESPONSE..=MAX_RESPONSE;
        self.require(reply.bus == stimulus.bus, "the reply comes on the same bus")?;
        let response_time = timing::gap(stimulus.end(), reply.start);
        self.require(RESPONSE.contains(&response_time), "the reply comes after 4 to 12 µs")?;
        let well_formed = reply.word(0).is_some_and(|word| word.is_valid_command())
            && reply.pieces().skip(1).all(|piece| piece.word.is_valid_data())
            && reply.end() == reply.start + timing::WORD * reply.bits().len() as u64;
        self.require(well_formed, "the reply is a valid status word and contiguous valid data")?;
        let (status, data) = (Status(reply.bits()[0]), &reply.bits()[1..]);
        self.require(status.address() == self.profile.address, "the status has the terminal's address")?;
        let asked = if command.is_transmit() { command.data_words() } else { 0 };
        let right_count = if command.mode_code() == Some(ModeCode::TransmitLastCommand) {
            data.len() == asked || data.is_empty() && status.has(Status::BUSY)
        } else {
            data.len() == if status.has(Status::MESSAGE_ERROR | Status::BUSY) { 0 } else { asked }
        };
        self.require(right_count, "the reply has the right number of words")?;
        Ok(Seen { status: Some(status), data: DataWords::from_slice(data).unwrap_or_default() })
    }

    pub fn require(&self, holds: bool, requirement: &'static str) -> Outcome {
        holds.then_some(()).ok_or(Failure::Unmet { command: self.latest, bus: self.bus, requirement })
    }

    /// A legal receive message, which clears the status.
    pub fn clear(&mut self) -> Outcome {
        self.step(self.receive, &[CS]).map(drop)
    }

    pub fn status_is(&mut self, wanted: &'static [Want]) -> Outcome {
        self.step(self.mode(ModeCode::TransmitStatus), wanted).map(drop)
    }

    pub fn last_command_is(&mut self, command: Command, wanted: &'static [Want]) -> Outcome {
        let seen = self.step(self.legal_mode(ModeCode::TransmitLastCommand)?, wanted)?;
        self.require(*seen.data == [command.0], "the last valid command is reported")
    }

    /// A legal message; then a spoilt one, which gets no answer; then mode code 2.
    pub fn reject(
        &mut self,
        command: Command,
        spoil: impl FnOnce(&mut Burst),
        then: &'static [Want],
    ) -> Outcome {
        self.clear()?;
        let mut burst = self.message(command);
        spoil(&mut burst);
        self.send(&[burst], command, &[NR])?;
        self.status_is(then)
    }
}

/// Every transfer command to an address in one direction, longest first.
pub(super) fn transfers(address: u8, transmit: bool) -> impl Iterator<Item = Command> {
    (1..=32).rev().flat_map(move |words| (1..=30).map(move |sub| Command::new(address, transmit, sub, words)))
}

pub(super) fn to_address(command: Command, address: u8) -> Command {
    Command::new(address, command.is_transmit(), command.subaddress(), command.count_or_code())
}
