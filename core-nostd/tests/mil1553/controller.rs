//! Frames, aperiodic messages, retries and switch-over.

use flatsat_core::mil1553::*;

use crate::rig::{Rig, once, us};

/// Takes 64 µs on the rig; 72 µs are set aside for it.
fn poll(address: u8) -> Message {
    Message { tag: address.into(), ..Message::new(Command::transmit(address, 2, 1)) }
}

fn framed(period: u64, frames: &[&[Message]]) -> Rig {
    let mut rig = Rig::new(ControllerConfig { minor_frame: us(period), ..ControllerConfig::default() });
    for frame in frames {
        let places: Vec<_> =
            frame.iter().map(|&message| rig.bus.controller.add_message(message).unwrap()).collect();
        rig.bus.controller.add_frame(&places).unwrap();
    }
    rig
}

/// The start in µs and the address of every record.
fn traffic(rig: &Rig) -> Vec<(u64, u8)> {
    rig.log
        .records
        .iter()
        .map(|record| (record.start.as_nanos() / 1_000, Command(record.words[0]).address()))
        .collect()
}

#[test]
fn minor_frames_repeat_as_a_major_frame() {
    let late = Message { offset: us(500), ..poll(3) };
    let mut rig = framed(1_000, &[&[poll(1), poll(2)], &[], &[poll(1), late]]);
    rig.run_until(us(4_000));
    assert_eq!(traffic(&rig), [(0, 1), (66, 2), (2_000, 1), (2_500, 3), (3_000, 1), (3_066, 2)]);
    assert_eq!(*rig.bus.controller.counts(), ControllerCounts::default());
}

#[test]
fn frames_pass_over_suspended_messages() {
    let mut rig = framed(1_000, &[&[Message { suspended: true, ..poll(1) }, poll(2)]]);
    rig.run_until(us(1_000));
    rig.bus.controller.message_mut(0).unwrap().suspended = false;
    rig.run_until(us(2_000));
    assert_eq!(traffic(&rig), [(0, 2), (1_000, 1), (1_066, 2)]);
}

#[test]
fn aperiodic_messages_use_only_spare_time() {
    let mut rig = framed(250, &[&[poll(1)]]);
    (0..3).for_each(|_| rig.queue(poll(2)).unwrap());
    rig.run_until(us(400));
    rig.queue(poll(3)).unwrap();
    rig.run_until(us(700));
    rig.queue(poll(3)).unwrap();
    rig.run_until(us(900));
    assert_eq!(
        traffic(&rig),
        [(0, 1), (66, 2), (132, 2), (250, 1), (316, 2), (400, 3), (500, 1), (750, 1), (816, 3)]
    );
    assert_eq!(rig.bus.controller.counts().overruns, 0);
}

#[test]
fn what_cannot_fit_is_refused_with_the_figures() {
    let mut rig = framed(100, &[&[poll(1)]]);
    let too_long = ScheduleError::DoesNotFit { needed: us(144), period: us(100) };
    assert_eq!(rig.bus.controller.add_frame(&[0, 0]), Err(too_long));
    assert_eq!(rig.bus.controller.add_frame(&[1]), Err(ScheduleError::UnknownMessage(1)));
    assert_eq!(rig.queue(poll(2)), Err(ScheduleError::NoSpareTime { needed: us(72), spare: us(28) }));
    assert_eq!(Rig::aperiodic().bus.controller.add_frame(&[]), Err(ScheduleError::NoPeriod));
}

#[test]
fn a_full_queue_refuses_and_then_recovers_in_order() {
    let mut rig = Rig::aperiodic();
    let mut queued = 0;
    for round in 1..=20 {
        while rig.queue(Message { tag: queued, ..poll(1) }).is_ok() {
            queued += 1;
        }
        rig.run_until(us(round * 700));
    }
    rig.run_until(us(1_000_000));
    assert!(queued > 200);
    assert!(rig.log.outcomes.iter().map(|outcome| outcome.0).eq(0..queued));
}

#[test]
fn retries_follow_their_buses_and_then_give_up() {
    let mut rig = Rig::aperiodic();
    let records =
        rig.send(Message { retry: Retry { count: 3, on_other_bus: 0b010, on_status: 0 }, ..poll(9) });
    let tries: Vec<_> = records.iter().map(|record| (record.start, record.bus)).collect();
    assert_eq!(tries, [(us(0), BusId::A), (us(34), BusId::A), (us(68), BusId::B), (us(102), BusId::A)]);
    assert_eq!(rig.log.outcomes, [(9, false, 3)]);
    assert_eq!(
        *rig.bus.controller.counts(),
        ControllerCounts { retries: 3, failures: 1, ..Default::default() }
    );
}

#[test]
fn a_terminal_found_on_the_other_bus_stays_there() {
    for switch_over in [true, false] {
        let mut rig = Rig::new(ControllerConfig { switch_over, ..ControllerConfig::default() });
        rig.bus.cut[BusId::A as usize] = true;
        let message = Message { retry: Retry { count: 1, on_other_bus: 1, on_status: 0 }, ..poll(1) };
        assert_eq!(rig.send(message).len(), 2);
        assert_eq!(rig.send(message).len(), if switch_over { 1 } else { 2 });
        assert_eq!(rig.bus.controller.bus_for(2), BusId::A);
        assert_eq!(rig.bus.controller.bus_for(BROADCAST) == BusId::B, switch_over);
        assert!(rig.log.outcomes.iter().all(|outcome| outcome.1));
    }
}

#[test]
fn chosen_status_bits_cause_a_retry() {
    let mut rig = Rig::aperiodic();
    rig.memory(1).conditions = Status::BUSY;
    rig.send(poll(1));
    rig.send(Message { retry: Retry { count: 1, on_other_bus: 0, on_status: Status::BUSY }, ..poll(1) });
    assert_eq!(rig.log.outcomes, [(1, true, 0), (1, false, 1)]);
}

#[test]
fn an_overrun_is_counted_and_frames_return_to_their_grid() {
    let mut rig = framed(80, &[&[Message { retry: Retry { count: 1, ..Retry::default() }, ..poll(1) }]]);
    rig.bus.add_fault(once(Fault::NoResponse)).unwrap();
    rig.run_until(us(400));
    assert_eq!(traffic(&rig), [(0, 1), (34, 1), (100, 1), (166, 1), (240, 1), (320, 1)]);
    assert_eq!(rig.bus.controller.counts().overruns, 2);
}

#[test]
fn frames_whose_period_has_passed_are_skipped() {
    let mut rig = framed(100, &[&[poll(1)], &[poll(2)]]);
    rig.bus.add_fault(once(Fault::Babble)).unwrap();
    rig.run_until(us(900));
    assert_eq!(traffic(&rig), [(0, 1), (746, 2), (812, 1)]);
    assert_eq!(rig.bus.controller.counts().overruns, 8);
}
