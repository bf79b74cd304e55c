//! Comparing and cutting recordings.

use std::io::Cursor;

use flatsat_core::time::Time;
use flatsat_record::chapter10::{Cause, Reader, cut};
use flatsat_record::diff::{ChannelPair, Kind, Options, Report, diff};
use flatsat_record::filter::Filter;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::support::{EPOCH, Sent, body, config, packet, read, record, traffic};

fn compare(a: &[Sent], b: &[Sent], options: &Options<'_>) -> Report {
    let [a, b] = [a, b].map(|traffic| Cursor::new(record(EPOCH, traffic)));
    diff(a, b, &Options { show: 3, ..options.clone() }).unwrap()
}

fn counts(report: &Report) -> Vec<(Kind, u64)> {
    Kind::ALL.into_iter().map(|kind| (kind, report.counts.of(kind))).filter(|(_, count)| *count > 0).collect()
}

/// The same command each millisecond, with data that is constant or counts.
fn periodic(count: u64, step: u16) -> Vec<Sent> {
    let sent = |index| Sent::at(Time::from_millis(index), &[0x0821, step.wrapping_mul(index as u16), 0x0800]);
    (0..count).map(sent).collect()
}

fn delayed(traffic: &[Sent], ticks: i64) -> Vec<Sent> {
    traffic.iter().map(|sent| Sent { time: sent.time + ticks, ..sent.clone() }).collect()
}

fn cut_by(file: &[u8], filter: &Filter) -> Vec<u8> {
    let mut out = Vec::new();
    cut(&mut Reader::new(file), |message| filter.accepts(message), &mut out).unwrap();
    out
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_single_change_is_found_and_named(
        a in prop_oneof![traffic(100_000_000), (1..200u64, 0..2u16).prop_map(|(n, step)| periodic(n, step))],
        place: Index,
        kind in prop::sample::select(&Kind::ALL[..]),
        word: Index,
        bit in 0..16u16,
    ) {
        prop_assume!(!a.is_empty());
        prop_assert!(compare(&a, &a, &Options::default()).equal);
        let (mut b, place) = (a.clone(), place.index(a.len()));
        let sent = &mut b[place];
        match kind {
            Kind::Time => sent.time += 1,
            Kind::Words if sent.words.is_empty() => sent.words.push(0),
            Kind::Words => *word.get_mut(&mut sent.words) ^= 1 << bit,
            Kind::Bus => sent.block_status ^= 1 << 13,
            Kind::Errors => sent.block_status ^= 1 << [3, 4, 5, 9, 10, 12][usize::from(bit % 6)],
            Kind::ResponseTime => sent.gap_word ^= 1 << bit,
            Kind::Missing | Kind::Extra => drop(b.remove(place)),
        }
        let (first, second) = if kind == Kind::Extra { (&b, &a) } else { (&a, &b) };
        let report = compare(first, second, &Options::default());
        prop_assert_eq!(counts(&report), [(kind, 1)]);
        prop_assert_eq!((report.equal, report.equal_messages), (false, a.len() as u64 - 1));
        prop_assert_eq!(report.first[0].time_s, a[place].time as f64 / 1e7);
    }

    #[test]
    fn a_cut_holds_what_the_filter_accepts(
        traffic in traffic(100_000_000),
        channels in prop::collection::vec(2..5u16, 0..2),
        terminals in prop::collection::vec(0..32u8, 0..20),
        errors_only: bool,
        from in prop::option::of((0..2000u64).prop_map(Time::from_millis)),
    ) {
        let filter = Filter { channels, terminals, errors_only, from, ..Filter::default() };
        let file = record(EPOCH, &traffic);
        let (mut reader, mut accepted) = (Reader::new(file.as_slice()), Vec::new());
        while let Some(packet) = reader.next_packet().unwrap() {
            accepted.extend(packet.messages.filter(|it| filter.accepts(it)).map(|it| (it.time, it.channel)));
        }
        let whole = read(file.as_slice()).unwrap();
        let dated = whole.messages.into_iter().zip(whole.dates);
        let expected: (Vec<_>, Vec<_>) = dated.filter(|(it, _)| accepted.contains(&(it.time, it.channel))).unzip();
        let part = read(cut_by(&file, &filter).as_slice()).unwrap();
        prop_assert_eq!(part.damage, whole.damage);
        prop_assert_eq!((part.messages, part.dates), expected);
        prop_assert_eq!(cut_by(&file, &Filter::default()), file);
    }
}

#[test]
fn comparison_resumes_after_a_gap_of_any_length() {
    for (step, gap, delay) in [(0, 5, 0), (1, 5, 0), (0, 500, 0), (1, 500, 0), (1, 5, 7), (0, 500, 7)] {
        let a = periodic(1000, step);
        let b = delayed(&[&a[..100], &a[100 + gap..]].concat(), delay);
        let late = (delay > 0).then_some((Kind::Time, b.len() as u64));
        let expected: Vec<_> = late.into_iter().chain([(Kind::Missing, gap as u64)]).collect();
        assert_eq!(counts(&compare(&a, &b, &Options::default())), expected, "{step} {gap} {delay}");
    }
}

#[test]
fn more_is_counted_than_can_be_held() {
    let a = periodic(200_000, 1);
    let report = compare(&a, &[&a[..10], &a[199_990..]].concat(), &Options::default());
    assert_eq!((counts(&report), report.equal_messages), (vec![(Kind::Missing, 199_980)], 20));
    assert_eq!((report.first[0].time_s, report.first[0].before.len()), (0.01, 2));
}

#[test]
fn time_is_tolerated_aligned_or_ignored() {
    let a = periodic(300, 1);
    let within = |nanos| Options { time_tolerance: Time::from_nanos(nanos), ..Options::default() };
    assert!(compare(&a, &delayed(&a, 10), &within(1000)).equal);
    assert_eq!(counts(&compare(&a, &delayed(&a, 10), &within(999))), [(Kind::Time, 300)]);
    let mut later = delayed(&a, 50_000_000);
    assert!(!compare(&a, &later, &Options::default()).equal);
    assert!(compare(&a, &later, &Options { align: true, ..Options::default() }).equal);
    later.remove(7);
    let report = compare(&a, &later, &Options { ignore: vec![Kind::Time], ..Options::default() });
    assert_eq!(counts(&report), [(Kind::Missing, 1)]);
}

#[test]
fn channels_pair_in_order() {
    let a = periodic(3, 1);
    let b: Vec<_> = a.iter().map(|sent| Sent { channel: 4, ..sent.clone() }).collect();
    let report = compare(&a, &b, &Options::default());
    assert_eq!((report.equal, report.channels), (true, vec![ChannelPair { a: Some(2), b: Some(4) }]));
}

#[test]
fn a_cut_keeps_times_that_hang_on_the_first_stamp() {
    // Stamps in nanoseconds, no secondary header, and no time packet before them.
    let file = packet(0x19, 0x48, 1000, &[], &body(&[5_000_000, 6_000_000, 8_000_000]));
    let part = cut_by(&file, &Filter { from: Some(Time::from_millis(1)), ..Filter::default() });
    assert_eq!(read(part.as_slice()).unwrap().messages, read(file.as_slice()).unwrap().messages[1..]);
}

#[test]
fn a_wrong_checksum_survives_a_cut_and_is_never_equal() {
    let mut file = record(EPOCH, &periodic(3, 1));
    *file.last_mut().unwrap() ^= 1;
    let part = cut_by(&file, &Filter { from: Some(Time::from_millis(1)), ..Filter::default() });
    assert_eq!(read(part.as_slice()).unwrap().damage.warnings[0].cause, Cause::DataChecksum);
    let report = diff(Cursor::new(&file), Cursor::new(&file), &Options::default()).unwrap();
    assert_eq!((report.equal, report.differences), (false, 0));
}

#[test]
fn a_recording_is_aligned_with_its_cut_in_the_window() {
    let whole = periodic(300, 1);
    let filter = Filter { from: Some(Time::from_millis(100)), ..Filter::default() };
    let options = Options { align: true, filter, ..Options::default() };
    for other in [whole[100..].to_vec(), delayed(&whole[100..], 7), delayed(&whole, 160_000)] {
        let report = compare(&whole, &other, &options);
        assert_eq!((report.equal, report.equal_messages), (true, 200));
    }
    assert!(compare(&whole[100..], &whole, &options).equal);
}
