//! Checks with the controller on the far side.

use flatsat_core::mil1553::{
    BROADCAST, Buffering, Burst, BusId, Command, DataWords, Direction, Errors, Flaw, Legality, Message,
    ModeCode, Status, TerminalConfig, Verdict,
};
use flatsat_core::time::Time;

use super::harness::{ABSENT, Harness, OWN, Taken, UNIT, message, pattern};
use super::{Checked, require};
use crate::port::{PortError, TerminalState};

/// Makes the port a terminal that receives up to 8 words on subaddress 1 and transmits on 2.
pub fn set_up(h: &mut Harness<'_>, buffering: Buffering) -> Checked {
    h.needs(h.limits.terminals > 0)?;
    let port = h.port();
    port.add_terminal(TerminalConfig::new(OWN))?;
    port.declare(OWN, 1, Direction::Receive, Buffering::Single, Legality::up_to(8))?;
    port.declare(OWN, 2, Direction::Transmit, buffering, Legality::ANY)?;
    Ok(port.inhibit(false)?)
}

/// The data with which the port's terminal answers on subaddress 2.
fn fetch(h: &mut Harness<'_>, words: u8) -> Checked<DataWords> {
    let seen = h.command(Message::new(Command::transmit(OWN, 2, words)))?;
    require(!seen.errors.any() && seen.words.len() == usize::from(words) + 2, "the terminal answers")?;
    Ok(DataWords::from_slice(&seen.words[2..]).unwrap_or_default())
}

fn spoiled(message: Message, word: usize) -> Burst {
    let mut burst = Burst::default();
    message.write_to(&mut burst);
    burst.edit(word, |word| word.with_flaw(Flaw::Parity));
    burst
}

pub fn monitor(h: &mut Harness<'_>) -> Checked {
    let response_time = Time::from_nanos(9300);
    h.rig.add_unit(TerminalConfig { response_time, ..TerminalConfig::new(UNIT) })?;
    // Enough words to go round a card's buffer.
    for seed in 0..100 {
        let bus = if seed % 2 == 0 { BusId::A } else { BusId::B };
        let sent = Message { bus: Some(bus), ..message(Command::receive(UNIT, 1, 32), seed) };
        let seen = h.command(sent)?;
        let words =
            [sent.command.0].into_iter().chain(sent.data.iter().copied()).chain([Status::new(UNIT, 0).0]);
        require(words.eq(seen.words.iter().copied()), "a record has the words that were on the wire")?;
        require(seen.bus == bus && seen.gap == response_time, "a record has the bus and the response time")?;
        require(!seen.errors.any(), "a good message has no error flag")?;
    }
    let refused = h.command(Message::new(Command::transmit(UNIT, 2, 1)))?;
    require(!refused.errors.any(), "a status word's message error bit is not an error flag")?;
    let unanswered = h.command(Message::new(Command::transmit(ABSENT, 1, 1)))?;
    require(unanswered.errors == Errors::TIMEOUT | Errors::MESSAGE, "silence is flagged as a time-out")?;
    h.stimulate(spoiled(message(Command::receive(UNIT, 1, 2), 1), 1))?;
    require(
        matches!(*h.records, [seen] if seen.errors.contains(Errors::INVALID_WORD)),
        "bad parity is flagged",
    )
}

pub fn inhibit(h: &mut Harness<'_>) -> Checked {
    h.needs(h.limits.terminals > 0)?;
    h.port().add_terminal(TerminalConfig::new(OWN))?;
    let answers = |h: &mut Harness<'_>, bus| -> Checked<bool> {
        let ask = Message { bus: Some(bus), ..Message::new(Command::mode(OWN, ModeCode::TransmitStatus)) };
        Ok(h.command(ask)?.words.len() > 1)
    };
    for bus in [BusId::A, BusId::B] {
        require(!answers(h, bus)?, "a terminal is silent until released")?;
        h.port().inhibit(false)?;
        require(answers(h, bus)?, "a released terminal answers")?;
        h.port().inhibit(true)?;
        require(!answers(h, bus)?, "an inhibited terminal is silent")?;
    }
    h.port().inhibit(false)?;
    h.port().reset()?;
    h.port().add_terminal(TerminalConfig::new(OWN))?;
    require(!answers(h, BusId::A)?, "a reset removes the terminals and inhibits the transmitters")
}

pub fn receive(h: &mut Harness<'_>) -> Checked {
    set_up(h, Buffering::Single)?;
    let cases = [
        (Command::receive(OWN, 1, 8), Verdict::Done),
        (Command::receive(BROADCAST, 1, 3), Verdict::Done),
        (Command::mode(OWN, ModeCode::SynchronizeWithData), Verdict::Done),
        (Command::receive(OWN, 1, 9), Verdict::Illegal),
        (Command::receive(OWN, 2, 1), Verdict::Illegal),
        (Command::receive(BROADCAST, 3, 1), Verdict::Illegal),
    ];
    for (seed, (command, verdict)) in (1..).zip(cases) {
        let sent = Message { bus: Some(BusId::B), ..message(command, seed) };
        let seen = h.command(sent)?;
        let is_done = verdict == Verdict::Done;
        let data = if is_done { sent.data } else { DataWords::new() };
        let wanted = Taken { address: OWN, command, bus: BusId::B, verdict, data };
        require(h.handled == [wanted], "a message is reported once, with data only if it was good")?;
        let status = Status::new(OWN, if is_done { 0 } else { Status::MESSAGE_ERROR });
        require(
            command.is_broadcast() || seen.words.last() == Some(&status.0),
            "the status fits the verdict",
        )?;
    }
    h.stimulate(spoiled(message(Command::receive(OWN, 1, 2), 1), 2))?;
    let is_refused =
        matches!(&*h.handled, [only] if only.verdict == Verdict::InvalidWord && only.data.is_empty());
    require(is_refused, "data with bad parity is not passed on")?;
    h.command(message(Command::receive(ABSENT, 1, 1), 1))?;
    require(h.handled.is_empty(), "another terminal's message is not reported as handled")
}

pub fn transmit(h: &mut Harness<'_>) -> Checked {
    set_up(h, Buffering::Single)?;
    require(*fetch(h, 32)? == [0; 32], "a buffer starts as zeros")?;
    for seed in 1..10 {
        h.port().write(OWN, 2, &pattern(seed, 32))?;
        require(fetch(h, 32)? == pattern(seed, 32), "the terminal sends what was last written")?;
        require(fetch(h, 3)? == pattern(seed, 3), "sending leaves a single buffer as it is")?;
    }
    require(matches!(&*h.handled, [only] if only.verdict == Verdict::Done), "a transmission is reported")?;
    h.port().write(OWN, 2, &[7])?;
    require(*fetch(h, 3)? == [7, 0, 0], "zeros follow the words written")
}

pub fn queue(h: &mut Harness<'_>) -> Checked {
    h.needs(h.limits.buffers >= 6)?;
    set_up(h, Buffering::Queued(5))?;
    (1..=5).try_for_each(|seed| h.port().write(OWN, 2, &pattern(seed, 32)))?;
    let full = PortError::QueueFull { subaddress: 2, depth: 5 };
    require(h.port().write(OWN, 2, &[0]) == Err(full), "a full queue refuses more")?;
    h.port().set_state(OWN, TerminalState { conditions: Status::BUSY, ..TerminalState::default() })?;
    h.command(Message::new(Command::transmit(OWN, 2, 1)))?;
    h.port().set_state(OWN, TerminalState::default())?;
    for seed in 1..=20 {
        let words = 1 + seed as u8 * 7 % 32;
        require(
            fetch(h, words)? == pattern(seed, words.into()),
            "a queue sends each message once, in order",
        )?;
        h.port().write(OWN, 2, &pattern(seed + 5, 32))?;
        if seed == 9 {
            h.command(Message::new(Command::mode(OWN, ModeCode::Reset)))?;
        }
    }
    require(h.port().counts().underruns == 0, "a queue with messages does not underrun")?;
    h.port().discard(OWN, 2)?;
    require(*fetch(h, 2)? == [0, 0], "an empty queue sends zeros")?;
    require(h.port().counts().underruns == 1, "an underrun is counted")?;
    h.port().write(OWN, 2, &[1, 2])?;
    require(*fetch(h, 2)? == [1, 2], "a queue goes on after an underrun")
}

pub fn state(h: &mut Harness<'_>) -> Checked {
    set_up(h, Buffering::Single)?;
    let conditions = Status::SERVICE_REQUEST | Status::SUBSYSTEM_FLAG;
    let illegal_mode_codes = 1 << ModeCode::SelfTest as u8;
    let state =
        TerminalState { conditions, vector_word: 0x1234, built_in_test_word: 0x5678, illegal_mode_codes };
    h.port().set_state(OWN, state)?;
    let (status, refusal) =
        (Status::new(OWN, conditions).0, Status::new(OWN, conditions | Status::MESSAGE_ERROR).0);
    let answers: [(_, &[u16]); 5] = [
        (ModeCode::TransmitVector, &[status, 0x1234]),
        (ModeCode::TransmitBuiltInTest, &[status, 0x5678]),
        (ModeCode::SelfTest, &[refusal]),
        (ModeCode::Reset, &[status]),
        (ModeCode::TransmitVector, &[status, 0x1234]),
    ];
    for (code, answer) in answers {
        let seen = h.command(Message::new(Command::mode(OWN, code)))?;
        require(seen.words[1..] == *answer, "mode commands are answered from the terminal's state")?;
    }
    h.port().set_state(OWN, TerminalState { conditions: Status::BUSY, ..state })?;
    h.command(message(Command::receive(OWN, 1, 1), 1))?;
    require(matches!(&*h.handled, [only] if only.verdict == Verdict::Busy), "a busy terminal takes no data")
}

pub fn limits(h: &mut Harness<'_>) -> Checked {
    set_up(h, Buffering::Single)?;
    let (terminals, buffers) = (h.limits.terminals, h.limits.buffers);
    let port = h.port();
    let mut declare = |subaddress, buffering| {
        port.declare(OWN, subaddress, Direction::Transmit, buffering, Legality::ANY).err()
    };
    let refusals = [
        (declare(31, Buffering::Single), PortError::BadSubaddress(31)),
        (declare(2, Buffering::Single), PortError::DeclaredTwice(2)),
        (declare(3, Buffering::Queued(0)), PortError::EmptyQueue(3)),
        (declare(3, Buffering::Queued(buffers - 1)), PortError::OutOfBuffers),
    ];
    require(refusals.iter().all(|&(got, wanted)| got == Some(wanted)), "a bad declaration is refused")?;
    require(
        declare(3, Buffering::Queued(buffers - 2)).is_none(),
        "a terminal has the buffers that it offers",
    )?;
    require(
        port.write(OWN, 1, &[0]) == Err(PortError::Undeclared(1)),
        "a receive subaddress is not written",
    )?;
    require(port.write(OWN, 2, &[0; 33]) == Err(PortError::TooLong), "33 words are refused")?;
    require(port.write(ABSENT, 2, &[0]) == Err(PortError::NoTerminal(ABSENT)), "only terminals are written")?;
    require(port.add_terminal(TerminalConfig::new(OWN)).is_err(), "an address is taken once")?;
    require(port.add_terminal(TerminalConfig::new(BROADCAST)).is_err(), "address 31 is refused")?;

    let mut others = (0..BROADCAST).filter(|&address| address != OWN);
    for address in others.by_ref().take(usize::from(terminals) - 1) {
        h.port().add_terminal(TerminalConfig::new(address))?;
        let seen = h.command(Message::new(Command::mode(address, ModeCode::TransmitStatus)))?;
        require(seen.words[1..] == [Status::new(address, 0).0], "each terminal answers to its address")?;
    }
    let one_more = others.next().map(|address| h.port().add_terminal(TerminalConfig::new(address)));
    let too_many = Err(PortError::TooManyTerminals { capacity: terminals });
    require(one_more.is_none_or(|result| result == too_many), "a terminal too many is refused")
}
