//! Dates, the counter's wrap, long silences and the other formats of time stamp.

use flatsat_core::time::Time;
use flatsat_record::chapter10::{Cause, Writer};

use crate::support::*;

fn times(file: &[u8]) -> Vec<i64> {
    read(file).unwrap().messages.iter().map(|message| message.time).collect()
}

/// A time packet with these words, then a message half a second before it.
fn dated(time_words: &[u16]) -> Contents {
    let time = packet(0x11, 0, 9_000_000, &[], &bytes_of(time_words));
    read([time, packet(0x19, 0, 4_000_000, &[], &body(&[4_000_000]))].concat().as_slice()).unwrap()
}

#[test]
fn both_forms_of_date_are_read_with_signed_offsets() {
    assert_eq!(dated(&[0x001, 0, 0x1234, 0x1647, 0x0343]).dates, ["343:16:47:11.8400000"]);
    assert_eq!(dated(&[0x101, 0, 0x1234, 0x2359, 0x0366]).dates, ["366:23:59:11.8400000"]);
    assert_eq!(dated(&[0x301, 0, 0x0000, 0x0000, 0x0301, 0x2024]).dates, ["2024-02-29T23:59:59.5000000"]);
}

#[test]
fn a_time_packet_without_a_date_costs_no_message() {
    let no_leap_day = &[0x201, 0, 0, 0, 0x0229, 0x2023][..];
    for words in [no_leap_day, &[1, 0, 0x00AA, 0, 1], &[1, 0, 0, 0, 0], &[0xF1, 0, 0, 0, 1], &[1, 0, 0], &[]]
    {
        let Contents { messages, dates, damage } = dated(words);
        assert_eq!((messages.len(), dates.len(), damage.warnings[0].cause), (1, 0, Cause::Date));
    }
}

#[test]
fn the_leap_day_and_the_last_day_of_the_year_are_written() {
    for (day, words) in [("2024-02-29", [0x330, 0x0229, 0x2024]), ("2023-12-31", [0x230, 0x1231, 0x2023])] {
        let file = record(&format!("{day}T23:59:12.34Z"), &[Sent::at(Time::ZERO, &[1])]);
        let time_body = bytes_of(&[words[0], 0, 0x1234, 0x2359, words[1], words[2]]);
        assert!(file.windows(12).any(|window| window == time_body));
        assert_eq!(read(file.as_slice()).unwrap().dates, [format!("{day}T23:59:12.3400000")]);
    }
}

#[test]
fn time_runs_on_through_the_counters_wrap() {
    let ticks = [(1 << 48) - 300, (1 << 48) - 1, (1 << 48) + 300];
    let traffic = ticks.map(|time| Sent { time, ..Sent::at(Time::ZERO, &[1]) });
    assert_eq!(times(&record("2000-01-01T00:00:00Z", &traffic)), ticks);
}

#[test]
fn a_silent_year_takes_a_few_kilobytes() {
    assert!(writer(EPOCH).finish(Time::from_secs(365 * 86_400)).unwrap().len() < 20_000);
}

#[test]
fn a_year_that_does_not_fit_is_refused() {
    let error = Writer::new(Vec::new(), "4000-01-01T00:00:00Z".parse().unwrap(), ["main"]).err().unwrap();
    assert!(error.to_string().contains("not 4000"));
}

#[test]
fn stamps_follow_the_secondary_header_with_either_checksum() {
    let chapter_4 = |high: u64, low: u64, micros: u64| high << 16 | low << 32 | micros << 48;
    let formats = [
        (0x80, 0x8182_8384, 500 + 30),
        (0xC0, chapter_4(1, 0xFFFF, 9_999), chapter_4(2, 0, 2)),
        (0xC4, 77 << 32 | 999_999_000, 78 << 32 | 2_000),
        (0xC8, 5_000_000, 5_003_000),
    ];
    for (flags, time, stamp) in formats {
        let time = u64::to_le_bytes(time);
        for sum in [word_sum(&time), time.iter().map(|&byte| u16::from(byte)).sum()] {
            let secondary = [&time[..], &bytes_of(&[0, sum])].concat();
            let file = packet(0x19, flags, 500, &secondary, &body(&[stamp]));
            assert_eq!((times(&file), read(file.as_slice()).unwrap().damage), (vec![30], Default::default()));
        }
    }
    let doubtful = read(packet(0x19, 0xC8, 500, &[1; 12], &body(&[9_000])).as_slice()).unwrap();
    assert_eq!((doubtful.messages[0].time, doubtful.damage.warnings[0].cause), (0, Cause::SecondaryChecksum));
}

#[test]
fn joined_recordings_are_sorted_each_within_itself() {
    let counters = [100_000_000, 99_999_000, 100_002_000, 5_000, 4_000];
    let file = counters.map(|counter| packet(0x19, 0, counter, &[], &body(&[counter]))).concat();
    assert_eq!(times(&file), [-1_000, 0, 2_000, -99_996_000, -99_995_000]);
}
