//! Paragraphs in which timing is the point.

use super::Replies;
use super::tester::{CS, Failure, ME, NR, Outcome, Tester, Want, to_address};
use crate::mil1553::timing::{self, MAX_RESPONSE, MIN_GAP, MIN_RESPONSE, WORD};
use crate::mil1553::{BROADCAST, Burst, Command, Flaw, Message, ModeCode};
use crate::time::Time;

const SWEEP_STEP: Time = Time::from_nanos(250);

/// Sends each format, with the terminal in each of its roles, and calls `then` after every one.
fn twelve_formats(tester: &mut Tester<'_>, then: impl Fn(&mut Tester<'_>) -> Outcome) -> Outcome {
    let modes = [ModeCode::Synchronize, ModeCode::TransmitVector, ModeCode::SynchronizeWithData];
    let [no_data, transmit_data, receive_data] = modes.map(|code| tester.mode(code));
    let (receive, transmit) = (tester.receive, tester.transmit);
    let broadcast = |command| to_address(command, BROADCAST);
    let wanted = |command: Command| -> &[Want] { if command.is_broadcast() { &[NR] } else { &[CS] } };
    let plain = [receive, transmit, no_data, transmit_data, receive_data];
    for command in plain.into_iter().chain([receive, no_data, receive_data].map(broadcast)) {
        if tester.is_legal(command) {
            tester.step(command, wanted(command))?;
            then(tester)?;
        }
    }
    for command in [receive, broadcast(receive)] {
        tester.send(&tester.transfer_to(command, MIN_RESPONSE), command, wanted(command))?;
        then(tester)?;
    }
    for receiver in [tester.partner(), BROADCAST] {
        let message = Message::rt_to_rt(Command::receive(receiver, 1, transmit.count_or_code()), transmit);
        tester.send(&[tester.burst_of(message)], transmit, &[CS])?;
        then(tester)?;
    }
    Ok(())
}

pub fn minimum_gap(tester: &mut Tester<'_>) -> Outcome {
    tester.gap = MIN_GAP;
    (0..1_000).try_for_each(|_| twelve_formats(tester, |tester| tester.clear()))
}

pub fn transmission_rate(tester: &mut Tester<'_>) -> Outcome {
    let end = *tester.clock + Time::from_secs(30);
    let commands = [tester.transmit, tester.transmit, tester.receive, tester.receive, tester.transmit];
    for (command, gap) in commands.into_iter().cycle().zip((4..=10).cycle()) {
        if *tester.clock >= end {
            break;
        }
        tester.gap = Time::from_micros(gap);
        tester.step(command, &[CS])?;
    }
    Ok(())
}

pub fn fail_safe(tester: &mut Tester<'_>) -> Outcome {
    if !tester.terminal.stick_transmitter() {
        return Err(Failure::NotRun("the transmitter cannot be made to run away"));
    }
    let replies = tester.exchange(&[tester.message(tester.transmit)]);
    let allowed = Time::from_micros(660)..=Time::from_micros(800);
    let stopped = matches!(&*replies, [reply] if allowed.contains(&(reply.end() - reply.start)));
    tester.require(stopped, "the transmitter stops after 660 to 800 µs")?;
    tester.step(tester.transmit, &[CS]).map(drop)
}

/// A receive message that stops after `words` data words, and `command` after it.
fn interrupted(tester: &Tester<'_>, words: usize, idle: Time, command: Command) -> [Burst; 2] {
    let (mut first, mut second) = (tester.message(tester.receive), tester.message(command));
    first.truncate(1 + words);
    second.start = first.end() + idle;
    [first, second]
}

pub fn superseding(tester: &mut Tester<'_>) -> Outcome {
    let (transmit, status) = (tester.transmit, tester.mode(ModeCode::TransmitStatus));
    let (all, pause) = (tester.receive.data_words(), timing::idle(MIN_GAP));
    for words in 0..all {
        tester.send(&interrupted(tester, words, pause, transmit), transmit, &[CS])?;
        tester.status_is(&[CS])?;
        tester.send(&interrupted(tester, words, pause, status), status, &[ME])?;
        tester.status_is(&[ME])?;
    }
    for words in 1..=all {
        let seen = tester.send(&interrupted(tester, words, Time::ZERO, transmit), transmit, &[CS, NR])?;
        tester.status_is(if seen.is(CS) { &[CS] } else { &[ME] })?;
    }
    Ok(())
}

pub fn superseding_rt_to_rt(tester: &mut Tester<'_>) -> Outcome {
    let [commands, answer] = tester.transfer_to(tester.receive, MIN_RESPONSE);
    let mut replacement = tester.message(tester.transmit);
    replacement.start = answer.start;
    tester.send(&[commands, replacement], tester.transmit, &[CS])?;
    tester.status_is(&[CS])
}

pub fn rt_to_rt_timeout(tester: &mut Tester<'_>) -> Outcome {
    for step in 0..=100 {
        let response = MIN_RESPONSE + SWEEP_STEP * step;
        let until_data = WORD * 2 + response;
        let wanted: &[Want] = match until_data.as_nanos() {
            ..54_000 => &[CS],
            54_000..=60_000 => &[CS, NR],
            _ => &[NR],
        };
        let seen = tester.send(&tester.transfer_to(tester.receive, response), tester.receive, wanted)?;
        tester.status_is(if seen.is(CS) { &[CS] } else { &[ME] })?;
    }
    Ok(())
}

pub fn bus_switching(tester: &mut Tester<'_>) -> Outcome {
    for first in [tester.transmit, tester.receive] {
        let mut delay = MIN_GAP;
        while delay < Message::new(first).duration(MAX_RESPONSE) {
            switch_after(tester, first, delay)?;
            delay += SWEEP_STEP;
        }
    }
    Ok(())
}

fn switch_after(tester: &mut Tester<'_>, first: Command, delay: Time) -> Outcome {
    let second = tester.transmit;
    let stranger = to_address(second, tester.partner());
    for (command, flaw) in [(second, None), (second, Some(Flaw::Parity)), (stranger, None)] {
        let mut bursts = [tester.message(first), tester.message(command)];
        (bursts[1].bus, bursts[1].start) = (tester.bus.other(), bursts[0].start + delay);
        if let Some(flaw) = flaw {
            bursts[1].edit(0, |word| word.with_flaw(flaw));
        }
        let replies = tester.exchange(&bursts);
        let [on_first, on_second]: [Replies; 2] = bursts
            .each_ref()
            .map(|burst| replies.iter().filter(|reply| reply.bus == burst.bus).cloned().collect());
        if command == second && flaw.is_none() {
            tester.judge(&bursts[1], &on_second, second, &[CS])?;
            let one_at_a_time = on_first.iter().all(|reply| reply.end() <= on_second[0].start);
            tester.require(one_at_a_time, "the first reply stops before the second starts")?;
        } else {
            tester.judge(&bursts[1], &on_second, command, &[NR])?;
            tester.judge(&bursts[0], &on_first, first, &[CS])?;
        }
    }
    Ok(())
}
