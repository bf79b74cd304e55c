//! Paragraphs on mode codes and status bits.

use super::tester::{ACCEPTED, BCR, BCR_ME, CS, Failure, ME, NR, Outcome, TF, Tester, Want, to_address};
use crate::mil1553::{BROADCAST, BusId, Command, Flaw, Message, ModeCode, Status};
use crate::time::Time;

const LONGEST_RESET: Time = Time::from_millis(5);
const LONGEST_SELF_TEST: Time = Time::from_millis(100);

fn receive_bad_data(tester: &mut Tester<'_>) -> Outcome {
    let mut burst = tester.message(tester.receive);
    burst.edit(1, |word| word.with_flaw(Flaw::Parity));
    tester.send(&[burst], tester.receive, &[NR]).map(drop)
}

fn is_ready(tester: &mut Tester<'_>) -> Outcome {
    let seen = tester.step(tester.transmit, &[CS])?;
    tester.require(!seen.has(Status::BUSY), "the terminal is no longer busy")
}

fn set_conditions(tester: &mut Tester<'_>, flags: u16) -> Outcome {
    tester.terminal.set_conditions(flags).then_some(()).ok_or(Failure::NotRun("status bits cannot be raised"))
}

pub fn transmit_status(tester: &mut Tester<'_>) -> Outcome {
    receive_bad_data(tester)?;
    tester.status_is(&[ME])?;
    tester.status_is(&[ME])?;
    tester.on_other_bus(|tester| tester.status_is(&[ME]))?;
    tester.clear()?;
    tester.status_is(&[CS])?;
    tester.on_other_bus(|tester| tester.status_is(&[CS]))
}

/// Sends a mode command whose data word, if it has one, selects the transmitter of `bus`.
fn select(tester: &mut Tester<'_>, command: Command, bus: BusId, wanted: &'static [Want]) -> Outcome {
    let mut message = Message::new(command);
    message.data.extend(&[1 << bus as u16]);
    tester.send(&[tester.burst_of(message)], command, wanted).map(drop)
}

fn shut_down_and_restore(tester: &mut Tester<'_>, shut_down: Command, restore: Command) -> Outcome {
    let other = tester.bus.other();
    select(tester, shut_down, other, &[CS])?;
    tester.on_other_bus(|tester| tester.step(tester.receive, &[NR]))?;
    tester.clear()?;
    tester.on_other_bus(|tester| {
        select(tester, restore, other, &[NR])?;
        tester.step(tester.receive, &[NR])
    })?;
    select(tester, restore, other, &[CS])?;
    tester.on_other_bus(Tester::clear)
}

pub fn shutdown(tester: &mut Tester<'_>) -> Outcome {
    let (shut_down, restore) =
        (tester.mode(ModeCode::ShutdownTransmitter), tester.mode(ModeCode::OverrideShutdown));
    shut_down_and_restore(tester, shut_down, restore)
}

pub fn selected_shutdown(tester: &mut Tester<'_>) -> Outcome {
    let shut_down = tester.legal_mode(ModeCode::ShutdownSelected)?;
    shut_down_and_restore(tester, shut_down, tester.legal_mode(ModeCode::OverrideSelected)?)?;
    select(tester, shut_down, tester.bus, &[CS])?;
    tester.clear()
}

pub fn reset(tester: &mut Tester<'_>) -> Outcome {
    for micros in [10, 100, 1_000, 4_000] {
        tester.step(tester.mode(ModeCode::Reset), &[CS])?;
        tester.wait(Time::from_micros(micros));
        tester.step(tester.receive, &[CS, NR])?;
        tester.wait(LONGEST_RESET);
    }
    tester.step(tester.mode(ModeCode::ShutdownTransmitter), &[CS])?;
    tester.step(tester.mode(ModeCode::Reset), &[CS])?;
    tester.wait(LONGEST_RESET);
    is_ready(tester)?;
    tester.on_other_bus(is_ready)
}

pub fn optional(tester: &mut Tester<'_>) -> Outcome {
    use ModeCode::{
        DynamicBusControl, SelfTest, Synchronize, SynchronizeWithData, TransmitBuiltInTest, TransmitVector,
    };
    let mut outcome = Err(Failure::NotRun("the terminal has none of these mode codes"));
    for code in
        [DynamicBusControl, Synchronize, SynchronizeWithData, SelfTest, TransmitBuiltInTest, TransmitVector]
    {
        if let Ok(command) = tester.legal_mode(code) {
            tester.step(command, if code == DynamicBusControl { &[CS, ACCEPTED] } else { &[CS] })?;
            tester.wait(LONGEST_SELF_TEST);
            outcome = Ok(is_ready(tester)?);
        }
    }
    outcome
}

pub fn inhibit_flag(tester: &mut Tester<'_>) -> Outcome {
    let inhibit = tester.legal_mode(ModeCode::InhibitTerminalFlag)?;
    let restore = tester.legal_mode(ModeCode::OverrideInhibit)?;
    set_conditions(tester, Status::TERMINAL_FLAG)?;
    tester.step(tester.receive, &[TF])?;
    tester.step(inhibit, &[CS, TF])?;
    tester.clear()?;
    tester.step(restore, &[CS, TF])?;
    tester.step(tester.receive, &[TF])?;
    set_conditions(tester, 0)?;
    tester.step(tester.receive, &[CS, TF]).map(drop)
}

pub fn last_command(tester: &mut Tester<'_>) -> Outcome {
    tester.step(tester.transmit, &[CS])?;
    receive_bad_data(tester)?;
    tester.last_command_is(tester.receive, &[ME])?;
    tester.status_is(&[ME])?;
    tester.last_command_is(tester.mode(ModeCode::TransmitStatus), &[ME])?;
    tester.last_command_is(tester.mode(ModeCode::TransmitStatus), &[ME])
}

pub fn status_bits(tester: &mut Tester<'_>) -> Outcome {
    const ANY: &[Want] = &[CS, TF, Want::Status(Status::SUBSYSTEM_FLAG)];
    for flag in [Status::SERVICE_REQUEST, Status::BUSY, Status::SUBSYSTEM_FLAG, Status::TERMINAL_FLAG] {
        set_conditions(tester, flag)?;
        let raised = tester.step(tester.transmit, ANY)?;
        tester.require(raised.has(flag), "the status bit is set")?;
        set_conditions(tester, 0)?;
        if flag == Status::TERMINAL_FLAG {
            tester.step(tester.transmit, ANY)?;
        }
        let cleared = tester.step(tester.transmit, &[CS])?;
        tester.require(!cleared.has(flag), "the status bit is cleared")?;
    }
    let broadcast = to_address(tester.receive, BROADCAST);
    if tester.profile.accepts_broadcast && tester.is_legal(broadcast) {
        tester.step(broadcast, &[NR])?;
        tester.status_is(&[BCR])?;
        tester.clear()?;
    }
    Ok(())
}

pub fn broadcast(tester: &mut Tester<'_>) -> Outcome {
    if !tester.profile.accepts_broadcast {
        return Err(Failure::NotRun("the terminal takes no broadcasts"));
    }
    for code in (0..32).filter_map(ModeCode::from_code) {
        let command = to_address(tester.mode(code), BROADCAST);
        tester.clear()?;
        tester.step(command, &[NR])?;
        tester.wait(LONGEST_SELF_TEST);
        let refused = tester.profile.detects_illegal && !tester.is_legal(command);
        tester.last_command_is(command, if refused { &[BCR_ME] } else { &[BCR] })?;
    }
    Ok(())
}
