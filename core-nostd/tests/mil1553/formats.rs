//! The ten formats on the wire, and splitting them again.

use flatsat_core::mil1553::*;

use crate::rig::{Rig, us, with_data};

#[test]
fn each_format_has_its_words_and_its_length() {
    let rt_to_rt = |receiver| Message::rt_to_rt(Command::receive(receiver, 1, 2), Command::transmit(2, 2, 2));
    let mode = |address, code| with_data(Command::mode(address, code), &[7]);
    let table: [(Format, Message, &[u16], u64); 10] = [
        (Format::BcToRt, with_data(Command::receive(1, 1, 2), &[7, 8]), &[0x0822, 7, 8, 0x0800], 84),
        (Format::RtToBc, Message::new(Command::transmit(1, 2, 2)), &[0x0C42, 0x0800, 0x101, 0x102], 84),
        (Format::RtToRt, rt_to_rt(1), &[0x0822, 0x1442, 0x1000, 0x201, 0x202, 0x0800], 128),
        (Format::Mode, mode(1, ModeCode::Synchronize), &[0x0C01, 0x0800], 44),
        (Format::ModeTransmit, mode(1, ModeCode::TransmitVector), &[0x0C10, 0x0800, 0x7EC7], 64),
        (Format::ModeReceive, mode(1, ModeCode::SynchronizeWithData), &[0x0811, 7, 0x0800], 64),
        (Format::BroadcastBcToRt, with_data(Command::receive(31, 1, 2), &[7]), &[0xF822, 7, 0], 60),
        (Format::BroadcastRtToRt, rt_to_rt(31), &[0xF822, 0x1442, 0x1000, 0x201, 0x202], 104),
        (Format::BroadcastMode, mode(31, ModeCode::Synchronize), &[0xFC01], 20),
        (Format::BroadcastModeReceive, mode(31, ModeCode::SynchronizeWithData), &[0xF811, 7], 40),
    ];
    for (format, message, words, micros) in table {
        let mut rig = Rig::aperiodic();
        let [record] = &rig.send(message)[..] else { panic!("{format:?} is one record") };
        assert_eq!(
            (&record.words[..], record.errors, record.end),
            (words, Errors::NONE, us(micros)),
            "{format:?}"
        );
        assert_eq!(message.duration(us(6)), us(micros));
        let parts = split(&record.words, record.rt_to_rt, false).unwrap();
        assert_eq!(parts.format(), Some(format));
        assert_eq!(parts.data.len(), message.command.data_words());
        let gaps =
            [parts.status, parts.receiver_status].map(|status| us(if status.is_some() { 6 } else { 0 }));
        assert_eq!(record.gaps, gaps);
        assert!(
            rig.log.handled.iter().all(|&(at, _, verdict, _)| at == record.end && verdict == Verdict::Done)
        );
    }
}

#[test]
fn data_is_latched_after_the_command_and_appears_after_the_message() {
    let mut rig = Rig::aperiodic();
    rig.queue(Message::rt_to_rt(Command::receive(1, 1, 1), Command::transmit(2, 2, 1))).unwrap();
    rig.run_until(us(40));
    rig.memory(2).write(2, &[11]).unwrap();
    rig.run_until(us(41));
    rig.memory(2).write(2, &[22]).unwrap();
    rig.run_until(us(108));
    assert_eq!(rig.memory(1).read(1), Some(&[][..]));
    rig.run_until(us(109));
    assert_eq!(rig.memory(1).read(1), Some(&[11][..]));
    assert_eq!(rig.log.prepared, [(us(40), 1), (us(40), 2)]);
}

#[test]
fn only_the_receivers_of_a_broadcast_transfer_set_the_broadcast_bit() {
    let mut rig = Rig::aperiodic();
    rig.send(Message::rt_to_rt(Command::receive(31, 1, 1), Command::transmit(2, 2, 1)));
    let flags = [1, 2, 3].map(|address| rig.bus.terminals.get(address).unwrap().status().flags());
    assert_eq!(flags, [Status::BROADCAST_RECEIVED, 0, Status::BROADCAST_RECEIVED]);
    assert_eq!(rig.memory(3).read(1), Some(&[0x201][..]));
}

#[test]
fn incomplete_recordings_are_split_without_inventing_a_status() {
    let timed_out = split(&[0x0822, 7, 8], false, true).unwrap();
    assert_eq!((timed_out.status, timed_out.data), (None, &[7, 8][..]));
    let commands_only = split(&[0x0822, 0x1442], true, true).unwrap();
    assert_eq!((commands_only.transmit_command, commands_only.status), (Some(Command(0x1442)), None));
    let no_receiver = split(&[0x0821, 0x1441, 0x1000, 9], true, true).unwrap();
    assert_eq!((no_receiver.status, no_receiver.receiver_status), (Some(Status(0x1000)), None));
    assert_eq!(split(&[], false, false), None);
}

#[test]
fn block_status_bits_sit_where_chapter_10_has_them() {
    let record = Record::from_block_status(us(1), 0b11_1110_0011_1000, 0x7D34, &[]);
    assert_eq!((record.bus, record.rt_to_rt), (BusId::B, true));
    assert_eq!(record.gaps.map(|gap| gap.as_nanos()), [5_200, 12_500]);
    assert_eq!(record.errors.names().count(), 6);
    assert_eq!((record.block_status(), record.gap_word()), (0b11_1110_0011_1000, 0x7D34));
}
