//! Checks with the port as the controller.

use flatsat_core::mil1553::{
    BROADCAST, Buffering, Burst, BusId, Command, ControllerConfig, Errors, Message, ModeCode, Retry, Status,
    Verdict,
};
use flatsat_core::time::Time;

use super::harness::{ABSENT, Harness, OTHER_UNIT, OWN, SETTLE, UNIT, message, pattern};
use super::{Checked, require, terminal};
use crate::port::PortError;

fn set_up(h: &mut Harness<'_>) -> Checked {
    h.needs(h.limits.queue > 0)?;
    h.add_unit(UNIT)?;
    h.add_unit(OTHER_UNIT)?;
    Ok(h.port().inhibit(false)?)
}

/// Sends `count` messages, keeping the queue topped up. Each comes with the time from it to the next.
/// Returns when the last was to start.
fn stream(
    h: &mut Harness<'_>,
    count: u16,
    timed: bool,
    plan: impl Fn(u16) -> (Message, Time),
) -> Checked<Time> {
    h.forget();
    let first = h.rig.now() + h.limits.lead;
    let start_of = |index| (0..index).fold(first, |start, earlier| start + plan(earlier).1);
    let give_up = start_of(count) + SETTLE * u64::from(count);
    let mut sent = 0;
    while h.finished.len() < count.into() {
        while sent < count && usize::from(sent) - h.finished.len().min(sent.into()) < h.limits.queue.into() {
            h.port().send(start_of(sent), &Message { tag: sent.into(), ..plan(sent).0 })?;
            sent += 1;
        }
        h.run_for(Time::from_micros(200))?;
        require(h.rig.now() < give_up, "every message has an outcome")?;
    }
    h.run_for(SETTLE)?;
    require(h.finished.iter().map(|done| done.tag).eq(0..count.into()), "outcomes come once each, in order")?;
    let on_time = (0..).zip(&h.records).all(|(index, seen)| h.is_near(seen.start, start_of(index)));
    require(!timed || h.records.len() == count.into() && on_time, "each message starts at its time")?;
    Ok(start_of(count - 1))
}

pub fn inhibit(h: &mut Harness<'_>) -> Checked {
    let ask = Message::new(Command::transmit(UNIT, 1, 1));
    h.needs(h.limits.queue > 0)?;
    require(
        h.port().send(Time::ZERO, &ask) == Err(PortError::Inhibited),
        "an inhibited port refuses to send",
    )?;
    set_up(h)?;
    let (start, capacity) = (h.rig.now() + h.limits.lead + SETTLE, h.limits.queue);
    (0..capacity).try_for_each(|_| h.port().send(start, &ask))?;
    require(
        h.port().send(start, &ask) == Err(PortError::ControllerFull { capacity }),
        "a full queue refuses",
    )?;
    h.run_for(h.limits.lead + SETTLE - Time::from_micros(200))?;
    h.port().inhibit(true)?;
    h.port().inhibit(false)?;
    h.run_for(SETTLE)?;
    require(h.records.is_empty() && h.finished.is_empty(), "inhibiting drops the queue for good")?;
    require(h.port().counts().cancelled == capacity.into(), "dropped messages are counted")?;
    h.send(ask)?;
    require(h.finished[0].succeeded, "a released controller sends again")
}

pub fn formats(h: &mut Harness<'_>) -> Checked {
    set_up(h)?;
    let between = |to| Message::rt_to_rt(Command::receive(to, 1, 32), Command::transmit(UNIT, 1, 32));
    let all = [
        (message(Command::receive(UNIT, 1, 32), 1), 34),
        (Message::new(Command::transmit(UNIT, 1, 32)), 34),
        (between(OTHER_UNIT), 36),
        (between(BROADCAST), 35),
        (Message::new(Command::mode(UNIT, ModeCode::Synchronize)), 2),
        (Message::new(Command::mode(UNIT, ModeCode::TransmitVector)), 3),
        (message(Command::mode(UNIT, ModeCode::SynchronizeWithData), 2), 3),
        (message(Command::receive(BROADCAST, 1, 4), 3), 5),
        (Message::new(Command::mode(BROADCAST, ModeCode::Synchronize)), 1),
        (message(Command::mode(BROADCAST, ModeCode::SynchronizeWithData), 4), 2),
    ];
    for bus in [BusId::A, BusId::B] {
        for (index, (sent, words)) in all.into_iter().enumerate() {
            h.send(Message { bus: Some(bus), ..sent })?;
            let (done, own) = (&h.finished[0], h.finished[0].record);
            require(
                done.succeeded && done.retries == 0 && own.words.len() == words,
                "every format succeeds",
            )?;
            require(own.bus == bus && own.rt_to_rt == sent.transmit_command.is_some(), "it goes as asked")?;
            let agrees =
                matches!(*h.records, [seen] if seen.words == own.words && h.is_near(own.start, seen.start));
            require(agrees, "the controller and the monitor tell of the same message")?;
            require(index != 1 || own.words[2..] == *pattern(1, 32), "the data sent comes back")?;
        }
    }
    Ok(())
}

pub fn start_times(h: &mut Harness<'_>) -> Checked {
    set_up(h)?;
    stream(h, 40, true, |index| {
        // A message that nobody answers ends early, which must not bring the next one forward.
        let sent = Message::new(Command::transmit(if index % 3 == 0 { ABSENT } else { UNIT }, 1, 8));
        let pause = [0, 37, 260, 490, 530, 3001, 80_000][usize::from(index % 7)];
        (sent, ControllerConfig::default().allowance(&sent) + Time::from_micros(pause))
    })
    .map(drop)
}

pub fn full_bus(h: &mut Harness<'_>) -> Checked {
    set_up(h)?;
    h.needs(h.limits.queue >= 16)?;
    stream(h, 150, true, |index| {
        let sent = message(Command::new(UNIT, index % 2 == 1, 1, 1 + (index * 11 % 32) as u8), index);
        (sent, ControllerConfig::default().allowance(&sent))
    })?;
    require(h.finished.iter().all(|done| done.succeeded), "every message on a full bus succeeds")
}

pub fn retries(h: &mut Harness<'_>) -> Checked {
    use BusId::{A, B};
    h.needs(h.limits.retries >= 2)?;
    set_up(h)?;
    let (unanswered, refused) = (Command::transmit(ABSENT, 1, 1), Command::transmit(UNIT, 2, 1));
    let cases: [(_, _, _, _, _, &[BusId]); 6] = [
        (unanswered, 0, 0, 0, false, &[A]),
        (unanswered, 1, 0b01, 0, false, &[A, B]),
        (unanswered, 2, 0b10, 0, false, &[A, A, B]),
        (refused, 2, 0, 0, true, &[A]),
        (refused, 1, 0, Status::MESSAGE_ERROR, false, &[A, A]),
        (refused, 0, 0, Status::MESSAGE_ERROR, false, &[A]),
    ];
    let case = |index: u16| {
        let (command, count, on_other_bus, on_status, ..) = cases[usize::from(index)];
        (Message { retry: Retry { count, on_other_bus, on_status }, ..Message::new(command) }, Time::ZERO)
    };
    stream(h, cases.len() as u16, false, case)?;
    let wanted = cases.iter().flat_map(|case| case.5).copied();
    require(h.records.iter().map(|seen| seen.bus).eq(wanted), "each message is retried as it asks")?;
    for (done, (command, .., succeeds, tries)) in h.finished.iter().zip(cases) {
        let is_right = done.succeeded == succeeds
            && usize::from(done.retries) + 1 == tries.len()
            && Some(&done.record.bus) == tries.last()
            && done.record.errors.contains(Errors::TIMEOUT) == (command == unanswered);
        require(is_right, "an outcome tells of the retries and the last try")?;
    }

    let last_start = stream(h, 40, false, |index| match index {
        3 => (case(2).0, Time::from_micros(80)),
        _ => (Message::new(Command::transmit(UNIT, 1, 4)), Time::from_micros(150)),
    })?;
    require(
        h.records.last().is_some_and(|seen| h.is_near(seen.start, last_start)),
        "a retry's delay is made up",
    )
}

/// Far traffic goes on while the port is not polled.
pub fn overrun(h: &mut Harness<'_>) -> Checked {
    let mut counted = 0;
    for total in [40, 100, 150] {
        h.forget();
        for seed in 0..total {
            let mut burst = Burst::new(BusId::A, h.rig.now() + Time::from_micros(10));
            message(Command::receive(BROADCAST, 1, 32), seed).write_to(&mut burst);
            h.rig.transmit(&burst);
            h.rig.wait_until(burst.end() + Time::from_micros(10));
            // A simulated wire moves only when its port is polled.
            if !h.limits.real {
                h.poll()?;
            }
        }
        h.run_for(SETTLE)?;
        let lost = h.port().counts().lost_records - counted;
        counted += lost;
        let missing = total - h.records.len() as u16;
        require(lost == missing.into() || lost > 0 && total > 100, "records that are lost are counted")?;
        let newest = (missing..total).map(|seed| pattern(seed, 32));
        require(
            h.records.iter().zip(newest).all(|(seen, data)| seen.words[1..] == *data),
            "the newest are kept",
        )?;
    }
    Ok(())
}

pub fn all_roles(h: &mut Harness<'_>) -> Checked {
    h.needs(h.limits.controller_with_terminals && h.limits.buffers > 12)?;
    set_up(h)?;
    terminal::set_up(h, Buffering::Queued(12))?;
    (0..12).try_for_each(|seed| h.port().write(OWN, 2, &pattern(seed, 32)))?;
    stream(h, 12, false, |_| (Message::new(Command::transmit(OWN, 2, 16)), Time::ZERO))?;
    let in_order =
        (0..).zip(&h.finished).all(|(seed, done)| done.record.words.get(2..) == Some(&pattern(seed, 16)));
    require(in_order, "a queue keeps up with commands that follow each other at once")?;

    h.port().write(OWN, 2, &pattern(1, 8))?;
    h.send(Message::rt_to_rt(Command::receive(UNIT, 1, 8), Command::transmit(OWN, 2, 8)))?;
    require(
        h.handled.iter().any(|taken| taken.address == OWN && taken.verdict == Verdict::Done),
        "it transmits",
    )?;
    for (from, verdict, words) in [(UNIT, Verdict::Done, 8), (ABSENT, Verdict::RtToRt, 0)] {
        h.send(Message::rt_to_rt(Command::receive(OWN, 1, 8), Command::transmit(from, 1, 8)))?;
        let own = h.handled.iter().find(|taken| taken.address == OWN);
        let is_right = own.is_some_and(|taken| taken.verdict == verdict && taken.data == pattern(1, words));
        require(is_right, "a terminal receives from another, or reports that it was not answered")?;
    }
    Ok(())
}
