extern crate std;

use std::collections::VecDeque;
use std::vec::Vec;

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, RngSeed, TestRng};

use super::*;

type End = Link<1024, 512>;

fn opened(key: u32) -> End {
    let mut end = End::default();
    end.open(key);
    end
}

fn put(end: &mut End, bytes: &[u8]) -> bool {
    end.write(&mut |room| {
        room.get_mut(..bytes.len()).map(|room| room.copy_from_slice(bytes)).map(|()| bytes.len())
    })
}

fn frame_of(end: &mut End, now: Time) -> Vec<u8> {
    let mut frame = [0; MAX_FRAME];
    let length = end.next_frame(now, &mut frame);
    frame[..length].to_vec()
}

/// Returns how many keep-alives were among the bytes.
fn hear(end: &mut End, now: Time, bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| end.hear(now, byte) == Some(Arrival::Data { keep_alive: true })).count()
}

/// Sends `total` numbered messages each way, over a line with a delay on which one frame in `odds` is dropped,
/// one damaged and one repeated. A reader takes at most `appetite` messages in a turn.
fn converse(total: u32, odds: u32, appetite: usize) -> [LinkCounts; 2] {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    let (mut ends, mut sent, mut got) = ([opened(9), opened(9)], [0u32; 2], [0u32; 2]);
    let mut lines = [(); 2].map(|()| VecDeque::from([const { Vec::new() }; 4]));
    for turn in 0.. {
        if got == [total; 2] {
            break;
        }
        assert!(turn < 2_000_000, "stuck at {got:?}");
        let now = Time::from_micros(500 * turn);
        for side in 0..2 {
            let end = &mut ends[side];
            hear(end, now, &lines[1 - side].pop_front().unwrap());
            for _ in 0..appetite {
                let Some(&message) = end.received().first_chunk() else { break };
                assert_eq!(u32::from_le_bytes(message), got[side]);
                got[side] += 1;
                end.consume(now, 4);
            }
            for _ in 0..random.next_u32() % 4 {
                sent[side] += u32::from(sent[side] < total && put(end, &sent[side].to_le_bytes()));
            }
            let (mut frame, place) = (frame_of(end, now), random.next_u32() as usize);
            match random.next_u32() % odds {
                _ if frame.is_empty() => {}
                0 => frame.clear(),
                1 => *frame.iter_mut().rev().nth(place % 12).unwrap() ^= 1 << (place % 7),
                2 => frame = frame.repeat(2),
                _ => {}
            }
            lines[side].push_back(frame);
        }
    }
    assert!(ends.iter().all(|end| end.received().is_empty()));
    ends.map(|end| end.counts())
}

#[test]
fn a_hundred_thousand_messages_each_arrive_once_over_a_bad_line() {
    for counts in converse(100_000, 100, usize::MAX) {
        assert!(
            counts.bad_frames > 100 && counts.repeats > 100 && counts.retransmissions > 100,
            "{counts:?}"
        );
    }
}

#[test]
fn a_slow_reader_holds_the_sender_back_even_when_most_frames_suffer() {
    converse(5_000, 5, 1);
    for counts in converse(5_000, u32::MAX, 1) {
        assert_eq!((counts.bad_frames, counts.repeats), (0, 0));
    }
}

#[test]
fn each_loss_is_counted_and_the_next_good_frame_is_accepted() {
    let mut sender = opened(9);
    put(&mut sender, b"good");
    let frame = frame_of(&mut sender, Time::ZERO);
    let short = (1..frame.len() - 1).map(|lacking| [&frame[..lacking], &frame[lacking + 1..]].concat());
    for bad in short.chain([[0x55; 65_536].to_vec()]) {
        let mut receiver = opened(9);
        hear(&mut receiver, Time::ZERO, &bad);
        assert_eq!(receiver.received(), b"");
        hear(&mut receiver, Time::ZERO, &frame);
        assert_eq!((receiver.received(), receiver.counts().bad_frames), (&b"good"[..], 1));
    }
}

#[test]
fn a_frame_of_another_session_is_not_heard() {
    let (mut old, mut receiver) = (opened(8), opened(9));
    put(&mut old, b"arm");
    old.keep_alive(Time::ZERO);
    assert_eq!(hear(&mut receiver, Time::ZERO, &frame_of(&mut old, Time::ZERO)), 0);
    assert_eq!((receiver.received(), receiver.counts().bad_frames), (&[][..], 1));
}

#[test]
fn a_repeated_frame_is_no_keep_alive() {
    let (mut sender, mut receiver) = (opened(9), opened(9));
    sender.keep_alive(Time::ZERO);
    assert_eq!(hear(&mut receiver, Time::ZERO, &frame_of(&mut sender, ANSWER_DELAY).repeat(3)), 1);
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// Each body comes both raw and under a right check.
    #[test]
    fn arbitrary_bytes_never_panic(bodies in prop::collection::vec(prop::collection::vec(prop_oneof![0u8..3, any::<u8>()], 0..250), 1..12)) {
        let (mut end, mut frame) = (opened(9), [0; MAX_FRAME]);
        for (turn, body) in (0..).zip(bodies) {
            let now = Time::from_millis(10 * turn);
            put(&mut end, &body);
            hear(&mut end, now, &body);
            let (length, before) = (frame::seal(&body, &[], 9, &mut frame), end.counts().frames);
            hear(&mut end, now, &frame[..length]);
            prop_assert_eq!(end.counts().frames - before, u32::from(body.len() >= HEADER));
            frame_of(&mut end, now);
        }
    }
}
