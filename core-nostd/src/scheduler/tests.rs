extern crate std;

use std::vec::Vec;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::storage::Fixed;

const CAPACITY: usize = 13;

#[derive(Clone, Debug)]
enum Step {
    Post { delay: u64, period: u64, copies: usize },
    Cancel(usize),
    Pop { within: u64 },
    Advance(u64),
    UseUpRanks,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        3 => (0..4u64, 0..4u64, 1..4usize).prop_map(|(delay, period, copies)| Step::Post { delay, period, copies }),
        5 => (0..16usize).prop_map(Step::Cancel),
        9 => (0..5u64).prop_map(|within| Step::Pop { within }),
        1 => (0..5u64).prop_map(Step::Advance),
        1 => Just(Step::UseUpRanks),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1553),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn behaves_like_a_sorted_list(steps in prop::collection::vec(step(), 1..200)) {
        let mut queue = Scheduler::<usize, Fixed<CAPACITY>>::new();
        // Due time, posting number and period.
        let mut list: Vec<(u64, usize, u64)> = Vec::new();
        let (mut ids, mut now) = (Vec::new(), 0);
        for step in steps {
            match step {
                Step::Post { delay, period, copies } => for _ in 0..copies {
                    let due = Time::from_nanos(now + delay);
                    let posted = match period {
                        0 => queue.post(due, ids.len()),
                        _ => queue.post_cyclic(due, Time::from_nanos(period), ids.len()),
                    };
                    if list.len() == CAPACITY {
                        prop_assert_eq!(posted, Err(Refused::Full(Full { capacity: CAPACITY })));
                    } else {
                        list.push((now + delay, ids.len(), period));
                        ids.push(posted.unwrap());
                    }
                },
                Step::Cancel(age) => if let Some(number) = ids.len().checked_sub(age + 1) {
                    let pending = list.iter().any(|event| event.1 == number);
                    list.retain(|event| event.1 != number);
                    prop_assert_eq!(queue.cancel(ids[number]), pending);
                },
                Step::Pop { within } => {
                    let end = now + within;
                    let expected = list.first().copied().filter(|event| event.0 < end);
                    if let Some((due, number, period)) = expected {
                        list.remove(0);
                        list.extend((period > 0).then_some((due + period, number, period)));
                        now = due;
                    }
                    prop_assert_eq!(queue.pop_before(Time::from_nanos(end)), expected.map(|event| event.1));
                }
                Step::Advance(by) => {
                    queue.advance_to(Time::from_nanos(now + by));
                    now = list.first().map_or(now + by, |event| event.0.min(now + by));
                }
                Step::UseUpRanks => queue.next_rank = RANKS,
            }
            list.sort_unstable();
            prop_assert_eq!(queue.now().as_nanos(), now);
            prop_assert_eq!(queue.next_due().as_nanos(), list.first().map_or(u64::MAX, |event| event.0));
            let mut left = Vec::new();
            queue.for_each_left(|order, event| left.push((order, event)));
            left.sort_by_key(|&(order, _)| order);
            let due = list.iter().filter(|event| event.0 == now).map(|event| event.1);
            prop_assert!(left.iter().map(|&(_, event)| event).eq(due));
        }
    }
}

#[test]
fn refuses_the_past_and_a_zero_period() {
    let mut queue = Scheduler::<(), Fixed<2>>::new();
    let (due, now) = (Time::from_secs(1), Time::from_secs(2));
    queue.advance_to(now);
    assert_eq!(queue.post(due, ()), Err(Refused::Past { due, now }));
    assert_eq!(queue.post_cyclic(now, Time::ZERO, ()), Err(Refused::ZeroPeriod));
}

#[test]
fn a_cycle_past_the_end_of_time_never_comes() {
    let mut queue = Scheduler::<(), Fixed<2>>::new();
    queue.post_cyclic(Time::from_secs(1), Time::MAX, ()).unwrap();
    assert_eq!([(); 2].map(|()| queue.pop_before(Time::MAX)), [Some(()), None]);
}
