//! Buffers, and the terminal's behaviour that the validation plan leaves open.

use flatsat_core::mil1553::*;

use crate::rig::{self, Memory, Rig, us, with_data};

#[test]
fn a_transmit_queue_sends_each_message_once_and_counts_underruns() {
    let mut rig = Rig::aperiodic();
    rig.memory(1).declare(3, Direction::Transmit, Buffering::Queued(2), Legality::ANY).unwrap();
    for round in [10, 20] {
        rig.memory(1).write(3, &[round, 1]).unwrap();
        rig.memory(1).write(3, &[round + 1]).unwrap();
        assert_eq!(rig.memory(1).write(3, &[0]), Err(BufferError::QueueFull { subaddress: 3, depth: 2 }));
        let sent =
            [(); 3].map(|()| rig.send(Message::new(Command::transmit(1, 3, 2)))[0].words[2..].to_vec());
        assert_eq!(sent, [[round, 1], [round + 1, 0], [0, 0]]);
    }
    assert_eq!(rig.memory(1).underruns, 2);
}

#[test]
fn a_receive_queue_keeps_the_oldest_and_counts_overflows() {
    let mut rig = Rig::aperiodic();
    rig.memory(1).declare(3, Direction::Receive, Buffering::Queued(2), Legality::ANY).unwrap();
    for word in 1..=3 {
        rig.send(with_data(Command::receive(1, 3, 1), &[word]));
    }
    let read = [(); 3].map(|()| rig.memory(1).read(3).map(|data| data[0]));
    assert_eq!((read, rig.memory(1).overflows), ([Some(1), Some(2), None], 1));
}

#[test]
fn word_counts_broadcasts_and_mode_codes_can_be_made_illegal() {
    let mut rig = Rig::aperiodic();
    let legality = Legality { broadcast: false, ..Legality::up_to(4) };
    rig.memory(1).declare(3, Direction::Receive, Buffering::Single, legality).unwrap();
    rig.memory(1).illegal_mode_codes = 1 << ModeCode::Synchronize as u8;
    for (command, legal) in [
        (Command::receive(1, 3, 4), true),
        (Command::receive(1, 3, 5), false),
        (Command::receive(1, 3, 32), false),
        (Command::receive(31, 3, 4), false),
        (Command::transmit(1, 3, 4), false),
        (Command::mode(1, ModeCode::Synchronize), false),
    ] {
        rig.send(with_data(command, &[command.0]));
        let status = rig.bus.terminals.get(1).unwrap().status();
        assert_eq!(status.has(Status::MESSAGE_ERROR), !legal, "{command:04X?}");
    }
    assert_eq!(rig.memory(1).read(3).unwrap()[0], Command::receive(1, 3, 4).0);
}

#[test]
fn a_busy_terminal_moves_no_data() {
    let mut rig = Rig::aperiodic();
    rig.memory(1).conditions = Status::BUSY;
    let record = &rig.send(Message::new(Command::transmit(1, 2, 4)))[0];
    assert_eq!((&record.words[1..], record.errors, record.end), (&[0x0808][..], Errors::NONE, us(44)));
    rig.send(with_data(Command::receive(1, 1, 1), &[5]));
    assert_eq!(rig.memory(1).read(1), Some(&[][..]));
}

#[test]
fn a_command_on_the_other_bus_cuts_the_reply_in_mid_word() {
    let mut terminal = rig::terminal(TerminalConfig::new(1));
    let (mut first, mut second, mut verdicts) = (Burst::default(), Burst::default(), Vec::new());
    let mut hear = |bus, start, reply: &mut Burst| {
        let mut burst = Burst::new(bus, start);
        burst.push(Command::transmit(1, 2, 32));
        terminal.hear(&burst, reply, &mut |_, handled| verdicts.push(handled.verdict))
    };
    hear(BusId::A, us(0), &mut first);
    let response = hear(BusId::B, us(69), &mut second);
    assert_eq!(response, Response { cut: Some(Cut { bus: BusId::A, at: us(89) }), replies: true });
    first.cut(us(89));
    assert_eq!((first.end(), first.word(3).unwrap().flaw), (us(89), Some(Flaw::BitCount(-15))));
    assert_eq!((second.bus, second.start, verdicts), (BusId::B, us(93), vec![Verdict::Superseded]));
}

#[test]
fn wrong_declarations_are_refused_and_leave_the_buffers_usable() {
    let mut memory = Memory::default();
    let mut declare =
        |subaddress, direction, buffering| memory.declare(subaddress, direction, buffering, Legality::ANY);
    assert_eq!(declare(31, Direction::Receive, Buffering::Single), Err(BufferError::OutOfRange(31)));
    assert_eq!(declare(1, Direction::Receive, Buffering::Queued(0)), Err(BufferError::EmptyQueue(1)));
    assert!(matches!(declare(1, Direction::Receive, Buffering::Queued(13)), Err(BufferError::Storage(_))));
    assert_eq!(declare(1, Direction::Receive, Buffering::Queued(12)), Ok(()));
    assert_eq!(declare(1, Direction::WrapAround, Buffering::Single), Err(BufferError::DeclaredTwice(1)));
    assert_eq!(memory.write(1, &[0]), Err(BufferError::Undeclared(1)));
    assert_eq!(memory.write(1, &[0; 33]), Err(BufferError::TooLong(33)));
}

#[test]
fn a_bus_takes_31_terminals_with_different_addresses() {
    let mut rig = Rig::aperiodic();
    let mut attach = |address| rig.bus.terminals.attach(rig::terminal(TerminalConfig::new(address)));
    assert_eq!(attach(1), Err(AttachError::Taken(1)));
    assert_eq!(attach(31), Err(AttachError::OutOfRange(31)));
    [0].into_iter().chain(4..=30).for_each(|address| attach(address).unwrap());
    rig.send(with_data(Command::receive(31, 1, 1), &[9]));
    assert!((0..=30).all(|address| rig.memory(address).read(1) == Some(&[9])));
}

#[test]
fn eight_terminals_and_a_controller_fit_in_20_kib() {
    use flatsat_core::storage::Fixed;
    assert!(size_of::<Bus<Fixed<8>, Fixed<32>, Buffers<Fixed<8>>>>() < 20 * 1024);
}
