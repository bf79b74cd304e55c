use flatsat_core::mil1553::{DataWords, Flaw, MAX_BURST_WORDS, Record, Retry, Word};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::link::{self, MAX_FRAME};

/// Boards of every version must be able to tell a host which they are.
#[test]
fn the_opening_exchange_keeps_its_layout() {
    let (mut bytes, mut frame) = ([0; 32], [0; MAX_FRAME]);
    let greeting = Greeting { version: 300, boot: 2, nonce: 3, session: 4 };
    assert_eq!(postcard::to_slice(&greeting, &mut bytes).unwrap(), [0xAC, 2, 2, 3, 4]);
    let length = link::seal_opening(link::HELLO, &Hello { version: 7, nonce: 9 }, &mut frame);
    assert_eq!(frame[..length], [0, 8, 1, 7, 9, 0x8D, 0x23, 0xFA, 0xC7, 0]);
}

#[test]
fn the_worst_burst_fits() {
    let mut burst = Burst::new(BusId::B, Time::MAX);
    for index in 0..MAX_BURST_WORDS {
        burst.push(Word::data(0xFFFF).with_flaw(Flaw::Manchester { bit: 16, high: true }));
        burst.delay(index, Burst::MAX_IDLE);
    }
    let (cut, deadline) = (Some((BusId::B, Time::MAX)), Some(Time::MAX));
    let report = Report::Heard { address: 30, reply: Some(burst), cut, deadline };
    assert!(Codec::default().encode_report(&report, &mut [0; LONGEST]).is_some());
}

#[test]
fn a_burst_with_a_mark_past_its_words_is_malformed() {
    let (mut burst, mut bytes) = (Burst::default(), [0; LONGEST]);
    burst.push(Command::transmit(5, 1, 2));
    // The mark's index, sync, flaw and idle time are the burst's last four bytes.
    let request = Request::Hear { address: 5, burst: burst.clone() };
    let length = Codec::default().encode_request(&request, &mut bytes).unwrap();
    assert_eq!(Codec::default().decode_request(&bytes), Ok(Some((request, length))));
    bytes[length - 4] = 1;
    assert_eq!(Codec::default().decode_request(&bytes), Err(Malformed));

    let report = Report::Heard { address: 5, reply: Some(burst), cut: None, deadline: None };
    let length = Codec::default().encode_report(&report, &mut bytes).unwrap();
    assert_eq!(Codec::default().decode_report(&bytes), Ok(Some((report, length))));
    bytes[length - 6] = 1;
    assert_eq!(Codec::default().decode_report(&bytes), Err(Malformed));
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn records_survive_and_a_part_of_one_waits(
        records in prop::collection::vec((0u64..1 << 50, any::<[u16; 2]>(), prop::collection::vec(any::<u16>(), 0..=100), any::<bool>()), 1..8),
    ) {
        let (mut writer, mut reader, mut bytes) = (Codec::default(), Codec::default(), [0; LONGEST]);
        for (ticks, [mut status, mut gaps], mut words, is_plain) in records {
            if is_plain && let Some(command) = words.first().map(|&word| Command(word)) {
                words.resize(2 + command.data_words(), 0xFFFF);
                (status, gaps) = (status & 1 << 13, gaps & 0xFF);
            }
            let record = Record::from_block_status(Time::from_nanos(ticks * 100), status, gaps, &words);
            let report = Report::Recorded(Traffic::new(&record));
            let length = writer.encode_report(&report, &mut bytes).unwrap();
            prop_assert_eq!(reader.decode_report(&bytes[..length - 1]), Ok(None));
            prop_assert_eq!(reader.decode_report(&bytes), Ok(Some((report, length))));
        }
    }

    #[test]
    fn messages_to_send_survive(sends in prop::collection::vec((0u64..1 << 50, any::<(u16, Option<u16>, [u16; 32])>(), 0u8..2), 1..8)) {
        let (mut writer, mut reader, mut bytes) = (Codec::default(), Codec::default(), [0; LONGEST]);
        for (ticks, (command, second, data), count) in sends {
            let (command, transmit_command) = (Command(command), second.map(Command));
            let length = if second.is_none() && !command.is_transmit() { command.data_words() } else { 0 };
            let (data, retry) = (DataWords::from_slice(&data[..length]).unwrap(), Retry { count, ..Retry::default() });
            let message = Message { transmit_command, data, retry, bus: Some(BusId::B), ..Message::new(command) };
            let request = Request::Send { start: Time::from_nanos(ticks * 100), message };
            let length = writer.encode_request(&request, &mut bytes).unwrap();
            prop_assert_eq!(reader.decode_request(&bytes), Ok(Some((request, length))));
        }
    }

    #[test]
    fn arbitrary_bytes_are_a_report_or_malformed(bytes in prop::collection::vec(prop_oneof![0u8..16, any::<u8>()], LONGEST)) {
        prop_assert_ne!(Codec::default().decode_report(&bytes), Ok(None));
    }
}
