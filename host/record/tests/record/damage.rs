//! A damaged recording gives what is readable, and says what was skipped.

use std::io::{self, Read};

use flatsat_record::chapter10::{Cause, InTimeOrder, ReadError, Reader, Warning};
use flatsat_record::dump::{Layout, dump};
use flatsat_record::stats::Stats;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::support::*;

fn good() -> Vec<u8> {
    packet(0x19, 0, 0, &[], &body(&[1, 2]))
}

/// What is said about `bad` between two good packets, and how many messages it gave.
fn between_good_packets(bad: &[u8]) -> (Vec<Warning>, usize) {
    let contents = read([&good(), bad, &good()].concat().as_slice()).unwrap();
    (contents.damage.warnings, contents.messages.len() - 4)
}

fn skipped(offset: usize, bytes: usize, cause: Cause) -> Vec<Warning> {
    vec![Warning { offset: (good().len() + offset) as u64, skipped_bytes: bytes as u64, cause }]
}

#[test]
fn impossible_lengths_under_a_right_checksum_are_named() {
    for (packet, data) in [(64, u32::MAX), (0, 0), (u32::MAX, 4), (524_292, 4), (24, 4)] {
        let (bad, cause) = (header(0x19, 0, 0, packet, data), Cause::Lengths { packet, data });
        assert_eq!(between_good_packets(&bad), (skipped(0, 24, cause), 0));
        assert!(read(bad.as_slice()).unwrap_err().to_string().contains(&cause.to_string()));
    }
}

#[test]
fn junk_of_any_size_is_stepped_over() {
    for size in [1, 23, 25, 131_000, 131_072 - 70, 3_000_000] {
        assert_eq!(between_good_packets(&vec![0x25; size]), (skipped(0, size, Cause::NoHeader), 0));
    }
}

#[test]
fn a_packet_that_lost_its_tail_does_not_swallow_the_next() {
    let whole = good();
    for kept in 24..whole.len() {
        let cause = Cause::CutShort { length: whole.len() };
        assert_eq!(between_good_packets(&whole[..kept]), (skipped(0, kept, cause), 0));
    }
}

#[test]
fn a_message_that_overruns_its_packet_is_dropped_alone() {
    let mut body = body(&[1, 2]);
    body[4 + 16 + 12] = 200;
    let cause = Cause::Messages { announced: 2, found: 1 };
    assert_eq!(between_good_packets(&packet(0x19, 0, 0, &[], &body)), (skipped(44, 16, cause), 1));
}

#[test]
fn each_width_of_data_checksum_is_checked() {
    for (flags, sum) in [(1, &[0, 0, 0, 36][..]), (2, &[0, 0, 16, 20]), (3, &[6, 8, 10, 12])] {
        let mut packet = [&header(0x09, flags, 0, 36, 8)[..], &[1, 2, 3, 4, 5, 6, 7, 8], sum].concat();
        assert_eq!(between_good_packets(&packet), (vec![], 0));
        packet[25] ^= 1;
        assert_eq!(between_good_packets(&packet), (skipped(0, 0, Cause::DataChecksum), 0));
    }
}

#[test]
fn a_setup_record_may_be_huge_but_may_not_pretend_to_be() {
    let mut text = b"\0\0\0\0R-1\\TK1-1:7;R-1\\DSI-1:left wing;".to_vec();
    text.resize(3_000_000, b' ');
    let huge = packet(0x01, 0, 0, &[], &text);
    let stats = Stats::gather(&mut Reader::new([&huge[..], &good()].concat().as_slice())).unwrap();
    assert_eq!((stats.packets, stats.channels[0].name.as_deref()), (2, Some("left wing")));
    assert_eq!(
        between_good_packets(&huge[..99]),
        (skipped(0, 99, Cause::CutShort { length: huge.len() }), 0)
    );
}

#[test]
fn warnings_are_bounded() {
    let damage = read([good(), vec![0]].concat().repeat(1000).as_slice()).unwrap().damage;
    assert_eq!((damage.warnings.len(), damage.further_warnings, damage.skipped_bytes), (20, 980, 1000));
}

#[test]
fn what_is_no_recording_is_an_error() {
    assert!(matches!(read(io::empty()), Err(ReadError::Empty)));
    assert!(matches!(read(&b"time_s,a\n0,1\n"[..]), Err(ReadError::NoPacket { searched: 13, .. })));
    assert!(matches!(read(io::repeat(0)), Err(ReadError::NoPacket { .. })));
}

/// Gives a few bytes at a time, as a pipe may.
struct Trickle<'a>(&'a [u8], usize);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Read::take(&mut self.0, self.1 as u64).read(buffer)
    }
}

/// Each packet's place in the file and number of messages.
fn layout(file: &[u8]) -> Vec<(std::ops::Range<usize>, usize)> {
    let mut reader = Reader::new(file);
    let next = || {
        let packet = reader.next_packet().unwrap()?;
        Some((packet.offset as usize..packet.offset as usize + packet.bytes.len(), packet.messages.count()))
    };
    std::iter::from_fn(next).collect()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_cut_file_opens_up_to_its_last_whole_packet(traffic in traffic(50_000_000), cut in any::<Index>()) {
        let file = record(EPOCH, &traffic);
        let mut whole = layout(&file);
        let cut = whole[0].0.end + cut.index(file.len() - whole[0].0.end);
        whole.retain(|(place, _)| place.end <= cut);
        prop_assert_eq!(&layout(&file[..cut]), &whole);
        let tail = cut - whole[whole.len() - 1].0.end;
        prop_assert_eq!(read(&file[..cut]).unwrap().damage.skipped_bytes, tail as u64);
    }

    #[test]
    fn damage_is_noticed_and_spares_the_other_packets(
        traffic in traffic(50_000_000),
        (place, removed) in (any::<Index>(), 0..200usize),
        inserted in prop::collection::vec(any::<u8>(), 1..200),
        step in 1..100usize,
    ) {
        let original = record(EPOCH, &traffic);
        let start = place.index(original.len());
        let hit = start..original.len().min(start + removed);
        let mut file = original.clone();
        file.splice(hit.clone(), inserted);
        let mut spared = layout(&original);
        spared.retain(|(place, _)| place.end <= hit.start || place.start >= hit.end);
        prop_assume!(!spared.is_empty() && file != original);
        let found: Vec<_> = layout(&file).into_iter().map(|(place, _)| &file[place]).collect();
        prop_assert!(spared.into_iter().all(|(place, _)| found.contains(&&original[place])));
        let contents = read(file.as_slice()).unwrap();
        prop_assert!(!contents.damage.warnings.is_empty());
        prop_assert_eq!(read(Trickle(&file, step)).unwrap(), contents);
    }

    #[test]
    fn any_contents_under_right_headers_can_be_listed(packets in prop::collection::vec((
        prop::sample::select(&[0x01u8, 0x11, 0x19, 0x19]),
        any::<(u8, u64, [u8; 12], Index, u8)>(),
        prop::collection::vec(any::<u64>(), 0..4),
    ), 1..20)) {
        let mut file = good();
        for (data_type, (flags, counter, secondary, place, byte), stamps) in packets {
            let mut body = body(&stamps);
            *place.get_mut(&mut body) = byte;
            file.extend(packet(0x11, 0, counter.swap_bytes(), &[], &bytes_of(&[0x201, 0, 0, 0, 0x101, 0x3999])));
            file.extend(packet(data_type, flags, counter, &secondary[..usize::from(flags >> 7) * 12], &body));
        }
        let count = Stats::gather(&mut Reader::new(file.as_slice())).unwrap().total.messages;
        for (layout, heading) in [(Layout::Text, 1), (Layout::Csv, 1), (Layout::JsonLines, 0)] {
            let (mut messages, mut out) = (InTimeOrder::new(Reader::new(file.as_slice())), Vec::new());
            dump(&mut messages, &Default::default(), layout, &mut out).unwrap();
            prop_assert_eq!(String::from_utf8(out).unwrap().lines().count() as u64, count + heading);
        }
    }
}
