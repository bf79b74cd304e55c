//! Paragraphs that go through every command word, address or pattern.

use super::tester::{ACCEPTED, BCR, BCR_ME, CS, Failure, ME, NR, Outcome, Tester, Want, to_address};
use crate::mil1553::timing::MIN_RESPONSE;
use crate::mil1553::{BROADCAST, Burst, Command, Message, ModeCode};
use crate::time::Time;

/// The answer to step 2, the answer to step 3, and whether step 3 reports step 2's command.
type Ending = (Want, Want, bool);

fn allowed_endings(tester: &Tester<'_>, command: Command) -> &'static [Ending] {
    let profile = tester.profile;
    let undefined_mode = command.is_mode() && command.mode_code().is_none();
    let refused = profile.detects_illegal && !tester.is_legal(command);
    if command.is_broadcast() && profile.accepts_broadcast {
        match (undefined_mode, refused) {
            (true, _) => &[(NR, BCR, true), (NR, BCR_ME, true), (NR, CS, false)],
            (false, true) => &[(NR, BCR_ME, true)],
            (false, false) => &[(NR, BCR, true)],
        }
    } else if command.address() != profile.address {
        &[(NR, CS, false)]
    } else if undefined_mode {
        &[(CS, CS, true), (ME, ME, true), (NR, CS, false), (NR, ME, true)]
    } else if refused {
        &[(ME, ME, true)]
    } else {
        match command.mode_code() {
            Some(ModeCode::TransmitLastCommand) => &[(CS, CS, false)],
            Some(ModeCode::DynamicBusControl) => &[(CS, CS, true), (ACCEPTED, ACCEPTED, true)],
            _ => &[(CS, CS, true)],
        }
    }
}

/// A legal message, then the command under test, then mode code 18.
fn try_command(
    tester: &mut Tester<'_>,
    command: Command,
    bursts: impl FnOnce(&Tester<'_>) -> [Burst; 2],
) -> Outcome {
    const ANY: &[Want] = &[NR, CS, ME, BCR, BCR_ME, ACCEPTED];
    tester.clear()?;
    let bursts = bursts(tester);
    let second = tester.send(&bursts[..1 + usize::from(!bursts[1].bits().is_empty())], command, ANY)?;
    if matches!(command.mode_code(), Some(ModeCode::Reset | ModeCode::SelfTest)) {
        tester.wait(Time::from_millis(100));
    }
    let third = tester.step(tester.legal_mode(ModeCode::TransmitLastCommand)?, ANY)?;
    let allowed = allowed_endings(tester, command).iter().any(|&(answer, status, stored)| {
        let last = if stored { command } else { tester.receive };
        second.is(answer) && third.is(status) && *third.data == [last.0]
    });
    let requirement = "the answer, the status and the last command suit the kind of command";
    allowed.then_some(()).ok_or(Failure::Unmet { command, bus: tester.bus, requirement })
}

/// Half of all command words: the two passes on each bus make up the whole.
fn commands(tester: &Tester<'_>) -> impl Iterator<Item = Command> + use<> {
    let second_pass = tester.mode_subaddress != 0;
    (0..=u16::MAX).map(Command).filter(move |command| (command.subaddress() >= 16) == second_pass)
}

pub fn command_words(tester: &mut Tester<'_>) -> Outcome {
    for command in commands(tester) {
        try_command(tester, command, |tester| [tester.message(command), Burst::default()])?;
    }
    // The sweep has shut transmitters down and inhibited the flag.
    tester.step(tester.mode(ModeCode::Reset), &[CS])?;
    tester.wait(Time::from_millis(5));
    Ok(())
}

pub fn rt_to_rt_command_words(tester: &mut Tester<'_>) -> Outcome {
    let partner = tester.partner();
    for command in commands(tester).filter(|command| !command.is_mode() && command.address() != partner) {
        try_command(tester, command, |tester| {
            if command.is_transmit() {
                [tester.transfer_from(command), Burst::default()]
            } else {
                tester.transfer_to(command, MIN_RESPONSE)
            }
        })?;
    }
    Ok(())
}

pub fn wrap_around(tester: &mut Tester<'_>) -> Outcome {
    let (address, words) = (tester.profile.address, tester.receive.count_or_code());
    let (write, read) = (Command::receive(address, 30, words), Command::transmit(address, 30, words));
    if !tester.is_legal(write) || !tester.is_legal(read) {
        return Err(Failure::NotRun("the terminal lacks subaddress 30"));
    }
    let mut pattern = 1u32;
    for _ in 0..10_000 {
        let mut message = Message::new(write);
        for _ in 0..write.data_words() {
            pattern = pattern.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            message.data.extend(&[(pattern >> 16) as u16]);
        }
        tester.send(&[tester.burst_of(message)], write, &[CS])?;
        let seen = tester.step(read, &[CS])?;
        tester.require(seen.data == message.data, "the data written comes back")?;
    }
    Ok(())
}

pub fn unique_address(tester: &mut Tester<'_>) -> Outcome {
    let original = tester.profile.address;
    let outcome = (0..BROADCAST).map(Some).chain([None]).try_for_each(|wired| {
        if !tester.terminal.set_address(wired) {
            return Err(Failure::NotRun("the address cannot be changed"));
        }
        tester.profile.address = wired.unwrap_or(original);
        (0..BROADCAST).try_for_each(|address| {
            let wanted: &[Want] = if wired == Some(address) { &[CS] } else { &[NR] };
            tester.step(to_address(tester.receive, address), wanted).map(drop)
        })
    });
    tester.terminal.set_address(Some(original));
    outcome
}
