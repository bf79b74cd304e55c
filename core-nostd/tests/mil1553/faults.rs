//! Every fault is named in its record, and leaves the next message clean.

use flatsat_core::mil1553::*;

use crate::rig::{Rig, once, us, with_data};

fn write() -> Message {
    with_data(Command::receive(1, 1, 3), &[7, 8, 9])
}

fn read() -> Message {
    Message::new(Command::transmit(1, 2, 3))
}

fn transfer() -> Message {
    Message::rt_to_rt(Command::receive(1, 1, 3), Command::transmit(2, 2, 3))
}

#[test]
fn each_fault_is_named_and_the_next_message_is_clean() {
    let invalid = |word, flaw| Fault::Invalid { word, flaw };
    // The message, the fault, the flags, and whether terminal 1 still takes the data.
    let table = [
        (write(), invalid(0, Flaw::Parity), "timeout invalid_word", false),
        (write(), invalid(2, Flaw::Parity), "timeout invalid_word", false),
        (write(), invalid(4, Flaw::Parity), "invalid_word", true),
        (write(), invalid(3, Flaw::Manchester { bit: 4, high: true }), "timeout invalid_word", false),
        (write(), invalid(1, Flaw::BitCount(3)), "timeout invalid_word", false),
        (write(), invalid(1, Flaw::Sync(0b001_111)), "timeout sync", false),
        (write(), Fault::WrongSync { word: 0 }, "timeout sync", false),
        (write(), Fault::WrongSync { word: 2 }, "timeout sync", false),
        (write(), Fault::WrongSync { word: 4 }, "sync", true),
        (write(), Fault::WordCount(-1), "timeout word_count", false),
        (write(), Fault::WordCount(1), "timeout word_count", false),
        (write(), Fault::Gap { word: 2, gap: us(4) }, "format timeout", false),
        (write(), Fault::NoResponse, "timeout", true),
        (write(), Fault::LateResponse(us(15)), "timeout", true),
        (write(), Fault::WrongAddress(9), "format", true),
        (write(), Fault::WrongAddress(2), "format", true),
        (write(), Fault::DeadBus, "timeout", false),
        (write(), Fault::Babble, "word_count", true),
        (read(), invalid(3, Flaw::BitCount(-2)), "invalid_word", false),
        (read(), Fault::WordCount(-3), "word_count", false),
        (read(), Fault::WordCount(2), "word_count", false),
        (read(), Fault::Gap { word: 3, gap: us(8) }, "format", false),
        (read(), Fault::NoResponse, "timeout", false),
        (transfer(), invalid(1, Flaw::Parity), "timeout invalid_word", false),
        (transfer(), invalid(4, Flaw::Parity), "timeout invalid_word", false),
        (transfer(), invalid(6, Flaw::Parity), "invalid_word", true),
        (transfer(), Fault::WordCount(-1), "timeout word_count", false),
        (transfer(), Fault::NoResponse, "timeout", false),
        (transfer(), Fault::LateResponse(us(18)), "timeout", false),
        (transfer(), Fault::WrongAddress(3), "format timeout", false),
    ];
    for (message, fault, flags, taken) in table {
        let mut rig = Rig::aperiodic();
        rig.bus.add_fault(once(fault)).unwrap();
        let names: Vec<_> = rig.send(message)[0].errors.names().collect();
        assert_eq!(names.join(" "), format!("message {flags}"), "{fault:?}");
        assert_eq!(rig.memory(1).read(1) != Some(&[]), taken, "{fault:?}");
        assert_eq!(rig.send(message)[0].errors, Errors::NONE, "after {fault:?}");
        assert_eq!(rig.log.outcomes, [(0, false, 0), (0, true, 0)], "{fault:?}");
        assert_eq!(rig.bus.counts().faults, 1);
    }
}

#[test]
fn a_response_at_the_time_out_is_still_good() {
    let mut rig = Rig::aperiodic();
    rig.bus.add_fault(once(Fault::LateResponse(us(14)))).unwrap();
    let record = &rig.send(read())[0];
    assert_eq!((record.errors, record.gaps[0], record.end), (Errors::NONE, us(14), us(112)));
}

#[test]
fn corruption_with_good_parity_goes_unnoticed() {
    let mut rig = Rig::aperiodic();
    rig.bus.add_fault(once(Fault::Corrupt { word: 2, mask: 0x0100 })).unwrap();
    assert_eq!(rig.send(write())[0].errors, Errors::NONE);
    assert_eq!(rig.memory(1).read(1), Some(&[7, 0x108, 9][..]));
}

#[test]
fn bad_parity_good_and_short_messages_in_turn() {
    let mut rig = Rig::aperiodic();
    for (fault, from) in [(Fault::Invalid { word: 1, flaw: Flaw::Parity }, 0), (Fault::WordCount(-1), 150)] {
        let mut rule = FaultRule::new(fault);
        (rule.every, rule.from) = (3, us(from));
        rig.bus.add_fault(rule).unwrap();
    }
    (0..6).for_each(|_| rig.queue(write()).unwrap());
    rig.run_until(us(10_000));
    let silent = Errors::MESSAGE | Errors::TIMEOUT;
    let round = [silent | Errors::INVALID_WORD, Errors::NONE, silent | Errors::WORD_COUNT];
    assert_eq!(
        rig.log.records.iter().map(|record| record.errors).collect::<Vec<_>>(),
        [round, round].concat()
    );
    let verdicts: Vec<_> = rig.log.handled.iter().map(|handled| handled.2).collect();
    assert_eq!(verdicts, [Verdict::InvalidWord, Verdict::Done, Verdict::WordCount].repeat(2));
}

#[test]
fn a_rule_strikes_only_the_messages_that_it_selects() {
    let mut rig = Rig::aperiodic();
    let mut rule = FaultRule::new(Fault::NoResponse);
    rule.selector =
        Selector { address: Some(2), transmit: Some(true), bus: Some(BusId::A), subaddress: Some(2) };
    rule.until = us(1_000);
    rig.bus.add_fault(rule).unwrap();
    let on_b = Message { bus: Some(BusId::B), ..transfer() };
    let struck = [read(), transfer(), on_b].map(|message| rig.send(message)[0].errors.any());
    assert_eq!(struck, [false, true, false]);
    rig.run_until(us(1_000));
    assert!(!rig.send(transfer())[0].errors.any());
    assert_eq!(rig.bus.faults()[0].struck(), 1);
}

#[test]
fn traffic_from_outside_is_answered_and_recorded() {
    let mut rig = Rig::aperiodic();
    let mut burst = Burst::new(BusId::B, us(50));
    read().write_to(&mut burst);
    assert!(rig.bus.inject(&burst));
    assert!(!rig.bus.inject(&burst));
    rig.run_until(us(1_000));
    assert_eq!(rig.log.records[0].words, [0x0C43, 0x0800, 0x101, 0x102, 0x103]);
    assert!(rig.log.outcomes.is_empty());
}
