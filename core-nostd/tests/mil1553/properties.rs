//! What must hold for any traffic.

use flatsat_core::mil1553::*;
use flatsat_core::storage::Fixed;
use flatsat_core::time::Time;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::rig::{self, Memory, Rig, once, us, with_data};

fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 1_000,
        rng_seed: RngSeed::Fixed(1553),
        failure_persistence: None,
        ..Default::default()
    }
}

/// Mostly commands that mean something to the rig's terminals.
fn command() -> impl Strategy<Value = Command> {
    let count = prop_oneof![3 => 1..4u8, 1 => 0..32u8];
    (select(&[1, 2, 3, 4, 31][..]), any::<bool>(), select(&[0, 1, 2, 30, 31][..]), count)
        .prop_map(|(address, transmit, subaddress, count)| Command::new(address, transmit, subaddress, count))
}

fn flaw() -> impl Strategy<Value = Flaw> {
    prop_oneof![Just(Flaw::Parity), Just(Flaw::Sync(0)), any::<i8>().prop_map(Flaw::BitCount)]
}

fn word() -> impl Strategy<Value = Word> {
    prop_oneof![
        4 => command().prop_map(Word::from),
        6 => any::<u16>().prop_map(Word::data),
        1 => (command(), flaw()).prop_map(|(command, flaw)| Word::from(command).with_flaw(flaw)),
    ]
}

fn message() -> impl Strategy<Value = Message> {
    prop_oneof![
        (command(), vec(any::<u16>(), 0..=32)).prop_map(|(command, data)| with_data(command, &data)),
        (command(), command()).prop_map(|(receive, transmit)| Message::rt_to_rt(receive, transmit)),
    ]
}

fn fault() -> impl Strategy<Value = Fault> {
    let word = || 0..8u8;
    prop_oneof![
        (word(), flaw()).prop_map(|(word, flaw)| Fault::Invalid { word, flaw }),
        word().prop_map(|word| Fault::WrongSync { word }),
        (word(), any::<u16>()).prop_map(|(word, mask)| Fault::Corrupt { word, mask }),
        (word(), 0..80u64).prop_map(|(word, gap)| Fault::Gap { word, gap: us(gap) }),
        any::<i8>().prop_map(Fault::WordCount),
        (0..80u64).prop_map(|late| Fault::LateResponse(us(late))),
        select(&[1, 2, 3, 31][..]).prop_map(Fault::WrongAddress),
        select(&[Fault::NoResponse, Fault::Babble, Fault::DeadBus][..]),
    ]
}

/// Raw words or a whole message, its bus, and the idle time before it.
fn transmission() -> impl Strategy<Value = (Burst, u64)> {
    let raw = vec(word(), 1..5).prop_map(|words| {
        let mut burst = Burst::default();
        words.into_iter().for_each(|word| burst.push(word));
        burst
    });
    let formed = message().prop_map(|message| {
        let mut burst = Burst::default();
        message.write_to(&mut burst);
        burst
    });
    let bus = prop_oneof![3 => Just(BusId::A), 1 => Just(BusId::B)];
    (prop_oneof![raw, formed], bus, select(&[0, 0, 2, 4, 12, 30, 800][..])).prop_map(
        |(mut burst, bus, idle)| {
            burst.bus = bus;
            (burst, idle)
        },
    )
}

type Heard = Vec<(usize, u8, String)>;

/// Everything that three terminals do, given each burst if `reaches` says so.
fn listen(traffic: &[(Burst, u64)], reaches: impl Fn(u32, u8) -> bool, split_words: bool) -> Heard {
    let mut terminals = Terminals::<Fixed<3>, Memory>::default();
    (1..=3).for_each(|address| terminals.attach(rig::terminal(TerminalConfig::new(address))).unwrap());
    let (mut heard, mut now) = (Heard::new(), Time::ZERO);
    for (turn, (burst, idle)) in traffic.iter().enumerate() {
        let mut burst = burst.clone();
        burst.start = now + us(*idle);
        if split_words {
            (0..burst.bits().len()).for_each(|index| _ = burst.delay(index, Time::ZERO));
        }
        now = burst.end();
        let audience = terminals.audience(&burst);
        for address in (1..=3).filter(|&address| reaches(audience, address)) {
            let mut reply = Burst::default();
            let response = terminals.hear(address, &burst, &mut reply, &mut |_, _, handled| {
                heard.push((turn, address, format!("{handled:?}")));
            });
            if response != Response::default() {
                heard.push((turn, address, format!("{response:?} {reply:?}")));
            }
        }
        for address in 1..=3 {
            let terminal = terminals.get(address).unwrap();
            heard.push((turn, address, format!("{:?} {:?}", terminal.status(), terminal.last_command())));
        }
    }
    heard
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn reaching_only_the_audience_equals_reaching_all(traffic in vec(transmission(), 1..25)) {
        let routed = listen(&traffic, |audience, address| audience & 1 << address != 0, false);
        prop_assert_eq!(routed, listen(&traffic, |_, _| true, false));
    }

    #[test]
    fn hearing_runs_of_data_equals_hearing_word_by_word(traffic in vec(transmission(), 1..25)) {
        prop_assert_eq!(listen(&traffic, |_, _| true, true), listen(&traffic, |_, _| true, false));
    }

    #[test]
    fn the_monitor_keeps_every_word_in_order(traffic in vec(transmission(), 1..25)) {
        let (mut monitor, mut now, mut sent, mut kept) = (Monitor::default(), Time::ZERO, Vec::new(), Vec::new());
        let mut keep = |record: &Record<'_>| kept.extend_from_slice(record.words);
        for (mut burst, idle) in traffic {
            burst.start = now + us(idle.max(2));
            now = burst.end();
            sent.extend_from_slice(burst.bits());
            monitor.hear(&burst, &mut keep);
        }
        monitor.advance(Time::MAX, &mut keep);
        prop_assert_eq!(kept, sent);
    }

    #[test]
    fn the_bus_recovers_from_any_faults(messages in vec(message(), 1..8), faults in vec(fault(), 0..6)) {
        let mut rig = Rig::aperiodic();
        for fault in faults {
            let mut rule = once(fault);
            rule.until = us(100_000);
            rig.bus.add_fault(rule).unwrap();
        }
        for &message in &messages {
            rig.queue(Message { retry: Retry { count: 1, on_other_bus: 1, on_status: 0 }, ..message }).unwrap();
        }
        rig.run_until(us(100_000));
        prop_assert_eq!(rig.log.outcomes.len(), messages.len());
        prop_assert!(rig.log.records.is_sorted_by(|earlier, later| earlier.start < later.start));
        prop_assert!(rig.log.records.iter().all(|record| record.start < record.end));
        for address in 1..=3 {
            // A reset undoes any shutdown that the traffic asked for, whether or not it is answered.
            rig.send(Message::new(Command::mode(address, ModeCode::Reset)));
            let records = rig.send(Message::new(Command::transmit(address, 2, 1)));
            prop_assert_eq!(&records[0].words[1..], [u16::from(address) << 11, u16::from(address) << 8 | 1]);
        }
    }

    #[test]
    fn parity_stays_odd_unless_it_is_spoilt(bits: u16, change: u16) {
        let ones = |word: Word| word.bits.count_ones() + u32::from(word.parity_bit());
        let word = Word { bits: bits ^ change, ..Word::data(bits) };
        prop_assert_eq!((ones(word) % 2, ones(word.with_flaw(Flaw::Parity)) % 2), (1, 0));
    }

    #[test]
    fn splitting_puts_each_word_in_one_place(words in vec(any::<u16>(), 1..40), rt_to_rt: bool, timed_out: bool) {
        let parts = split(&words, rt_to_rt, timed_out).unwrap();
        let others = [parts.transmit_command.is_some(), parts.status.is_some(), parts.receiver_status.is_some()];
        prop_assert_eq!(1 + others.into_iter().filter(|&is| is).count() + parts.data.len(), words.len());
    }

    #[test]
    fn a_cut_burst_ends_within_a_bit_of_the_cut((mut burst, _) in transmission(), nanos in 0..700_000u64) {
        let (at, end) = (Time::from_nanos(nanos), burst.end());
        burst.cut(at);
        prop_assert!(burst.end() <= at);
        prop_assert!(burst.end() + timing::BIT > at.min(end));
    }
}
