use std::io::Write;
use std::path::Path;
use std::time::Duration;

use flatsat_bench::{Contact, Site};
use flatsat_board::Listener;
use flatsat_bus::board_interface::pack;
use flatsat_core::mil1553::{Burst, BusId, Command, ModeCode, TerminalConfig};
use flatsat_kernel::{FieldType, Kernel, Time, ValueRef};
use flatsat_simfe_hal::link::{self, MAX_FRAME};
use flatsat_simfe_hal::messages::{CHUNK, Greeting, Request, VERSION};
use serialport::{SerialPort, TTYPort};

use crate::pty_board::PtyBoard;
use crate::rig::*;

/// A run that has opened its valve. The machine may stall for longer than the keep-alive allows, which is
/// not what these tests are about, so this tries again.
fn with_open_valve(board: &PtyBoard, contact: &Contact, more: &str) -> Kernel {
    let mut opened = None;
    eventually(|| {
        let site = Site { contact: contact.clone(), ..site(board.path(), true) };
        let mut kernel = build(&format!("{BOARD}{}{more}", write("0s", "io.valve", "true")), site).unwrap();
        if kernel.initialise().and_then(|()| kernel.run_until(Time::from_millis(1))).is_ok() {
            eventually(|| {
                let rig = board.rig();
                rig.io.lines[0] || !rig.is_armed()
            });
            opened = board.rig().io.lines[0].then_some(kernel);
        }
        opened.is_some()
    });
    opened.unwrap()
}

#[test]
fn a_port_can_be_opened_again_but_not_twice_and_arms_only_when_asked() {
    let board = PtyBoard::real(|_| Ok(()));
    let checked = build(BOARD, site(board.path(), true)).unwrap();
    assert!(!board.rig().is_armed());
    assert!(refusal(BOARD, site(board.path(), true)).contains("is busy; close the other program"));
    drop(checked);

    let mut unarmed =
        start(&format!("{BOARD}{}", write("0s", "io.valve", "true")), site(board.path(), false));
    run_until(&mut unarmed, |kernel| i64::of(kernel.read("io.link.frames").unwrap()) > 5);
    assert_eq!(unarmed.read("io.real"), Some(ValueRef::Bool(true)));
    assert_eq!(unarmed.read("io.armed"), Some(ValueRef::Bool(false)));
    assert!(!board.rig().io.lines[0]);
    drop(unarmed);

    drop(with_open_valve(&board, &Contact::default(), ""));
    eventually(|| !board.rig().io.lines[0]);
}

#[test]
fn losing_the_server_sends_the_board_safe_though_its_bridge_lives() {
    let (board, contact) = (PtyBoard::loopback(), Contact::remote());
    let (stop, stopped) = std::sync::mpsc::channel::<()>();
    let server = contact.clone();
    std::thread::spawn(move || {
        while stopped.recv_timeout(Duration::from_millis(5)).is_err() {
            server.renew();
        }
    });
    let mut kernel = with_open_valve(&board, &contact, "");
    stop.send(()).unwrap();
    eventually(|| !board.rig().io.lines[0]);
    assert!(run_to_failure(&mut kernel).contains("no keep-alive"));
}

#[test]
fn a_cut_cable_sends_the_board_safe() {
    let board = PtyBoard::loopback();
    let _kernel = with_open_valve(&board, &Contact::default(), "");
    board.rig().is_cut = true;
    eventually(|| !board.rig().io.lines[0]);
}

#[test]
fn a_board_that_is_stuck_on_a_request_is_safe_once_its_model_has_gone() {
    let board = PtyBoard::loopback();
    // Nothing reads the channel, so it fills and the request to disarm never gets its turn.
    let stuck = pack(&vec![Request::Transmit { channel: 0, bytes: [0; CHUNK].into() }; 8]);
    let call = format!("[[timeline]]\nat = \"0s\"\ncall = \"io.deliver\"\nargument = {stuck:?}");
    drop(with_open_valve(&board, &Contact::default(), &call));
    assert!(!board.rig().io.lines[0]);
}

#[test]
fn each_loss_of_the_board_fails_the_run_with_advice() {
    let cut = |board: &mut Option<PtyBoard>| board.as_ref().unwrap().rig().is_cut = true;
    let reset = |board: &mut Option<PtyBoard>| board.as_ref().unwrap().rig().reset();
    let drown = |board: &mut Option<PtyBoard>| board.as_ref().unwrap().rig().noise = 1;
    let unplug = |board: &mut Option<PtyBoard>| *board = None;
    let mishaps: [(fn(&mut _), _); 4] = [
        (cut, "stopped answering; check its cable"),
        (reset, "has been reset"),
        (drown, "noise has drowned"),
        (unplug, "plug its cable back in"),
    ];
    std::thread::scope(|scope| {
        for (mishap, advice) in mishaps {
            scope.spawn(move || {
                let board = PtyBoard::loopback();
                let mut kernel = start(BOARD, site(board.path(), false));
                let mut board = Some(board);
                mishap(&mut board);
                let cause = run_to_failure(&mut kernel);
                assert!(cause.contains("io") && cause.contains(advice), "{cause}");
            });
        }
    });
}

#[test]
fn noise_is_counted_and_the_run_goes_on() {
    let board = PtyBoard::loopback();
    board.rig().noise = 5;
    let mut kernel = start(BOARD, site(board.path(), false));
    run_until(&mut kernel, |kernel| i64::of(kernel.read("io.link.bad_frames").unwrap()) > 3);
    board.rig().io.lines[0] = true;
    run_until(&mut kernel, |kernel| kernel.read("io.open") == Some(ValueRef::Bool(true)));
}

#[test]
fn a_port_without_a_usable_board_is_refused_with_advice() {
    let folder = tempfile::tempdir().unwrap();
    let (missing, file) = (folder.path().join("ttyUSB9"), folder.path().join("file"));
    std::fs::write(&file, "").unwrap();
    assert!(refusal(BOARD, site(&missing, false)).contains("there is no serial port"));
    assert!(refusal(BOARD, site(&file, false)).contains("as a serial port"));

    let mut frame = [0; MAX_FRAME];
    let later =
        (Greeting { version: VERSION + 1, boot: 1, nonce: 0, session: 0 }, "an offer of another shape");
    let length = link::seal_opening(link::GREETING, &later, &mut frame);
    let answers =
        [(&frame[..length], "update it with"), (b"login: ", "only noise"), (b"", "no board answers")];
    std::thread::scope(|scope| {
        for (answer, advice) in answers {
            scope.spawn(move || {
                let (mut master, slave) = TTYPort::pair().unwrap();
                master.write_all(answer).unwrap();
                let refusal = refusal(BOARD, site(Path::new(&slave.name().unwrap()), false));
                assert!(refusal.contains(advice), "{refusal}");
            });
        }
    });
}

#[test]
fn a_listener_hears_the_wire_in_order() {
    let board = PtyBoard::real(|wire| wire.add_stand_in(TerminalConfig::new(5)));
    let mut listener = Listener::open(board.path()).unwrap();
    let (command, mut heard) = (Command::mode(5, ModeCode::TransmitStatus), Vec::new());
    eventually(|| {
        let mut rig = board.rig();
        let mut burst = Burst::new(BusId::B, rig.now());
        burst.push(command);
        rig.wire().inject(&burst);
        assert!(!rig.is_armed());
        drop(rig);
        listener
            .poll(Duration::ZERO, |record| heard.push((record.start, record.bus, record.words.to_vec())))
            .unwrap();
        heard.len() >= 20
    });
    assert!(heard.is_sorted_by_key(|record| record.0) && heard[0].0 < heard[19].0);
    assert!(heard.iter().all(|(_, bus, words)| *bus == BusId::B && *words == [command.0, 5 << 11]));
    assert!(listener.is_real() && listener.lost() == 0);
}
