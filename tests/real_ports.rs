//! The commands that meet hardware, against the node's loop on a PTY, with a port that claims to be real.

use flatsat_core::mil1553::{Burst, BusId, Command, ModeCode, TerminalConfig};

use crate::pty_board::PtyBoard;
use crate::support::*;

const BENCH: &str = r#"
bench = { duration = "300ms", speed = 1 }
models.io = { kind = "board", at = "IO1", mode = "real-time", latency = "400ms" }
models.wheel = { kind = "mil1553.terminal", address = 5, real = true }

[models.bc]
kind = "mil1553.controller"
minor_frame = "10ms"
messages = [{ terminal = 5, mode = "synchronize" }]
"#;

fn board() -> PtyBoard {
    PtyBoard::real(|wire| wire.add_stand_in(TerminalConfig::new(5)))
}

fn campaign(desk: &Desk, board: &PtyBoard, more: &str) -> Done {
    let (server, address) = desk.serve(&format!("run bench.toml {more}"));
    desk.run(&format!("join bench.toml --as IO1 --server {address} --serial {}", board.path().display()));
    server.finish()
}

#[test]
fn a_real_wire_needs_arming_and_the_summary_names_what_was_real() {
    let (desk, board) = (Desk::with_bench(BENCH), board());
    campaign(&desk, &board, "").fails(2, "--arm");
    campaign(&desk, &board, "--arm --speed 2").fails(2, "speed");
    assert!(!board.rig().is_armed());

    // A machine that stalls for longer than the keep-alive rightly fails the run.
    let out = (0..20)
        .map(|n| format!("out{n}"))
        .find(|out| campaign(&desk, &board, &format!("--arm --out {out}")).status == Some(0));
    let out = out.expect("no armed run succeeded");
    let summary: serde_json::Value =
        serde_json::from_str(&desk.text(&format!("{out}/summary.json"))).unwrap();
    assert_eq!(
        [&summary["real_units"], &summary["armed"]],
        [&serde_json::json!(["io", "wheel"]), &true.into()]
    );
    let stats = desk.run(&format!("bus stats {out}/bus.c10 --json")).json();
    assert_eq!([&stats["messages"], &stats["errors"]], [30, 0]);
    wait_until("the board is safe again", || !board.rig().is_armed());
}

#[test]
fn a_recording_keeps_what_it_heard_when_the_cable_is_cut() {
    let (desk, board) = (Desk::new(), board());
    let mut recorder = desk.start(&format!("bus record --serial {} --out out", board.path().display()));
    recorder.word_after("listening through");
    wait_until("messages are recorded", || {
        let mut rig = board.rig();
        let mut burst = Burst::new(BusId::B, rig.now());
        burst.push(Command::mode(5, ModeCode::TransmitStatus));
        rig.wire().inject(&burst);
        assert!(!rig.is_armed());
        desk.read("out/bus.c10").len() > 1500
    });
    board.rig().is_cut = true;
    let said = recorder.finish().fails(1, "the board has stopped answering").stdout;
    let stats = desk.run("bus stats out/bus.c10 --json").json();
    assert!(
        said.starts_with(&format!("Recorded {} messages", stats["bus_b"])) && stats["errors"] == 0,
        "{said}"
    );
}

#[test]
fn a_quiet_bus_is_recorded_for_the_time_asked_and_a_missing_port_is_named() {
    let (desk, board) = (Desk::new(), board());
    let said =
        desk.run(&format!("bus record --serial {} --for 100ms", board.path().display())).succeeds().stdout;
    assert_eq!(said, "Recorded 0 messages in runs/record-1/bus.c10\n");
    desk.run("bus record --serial ttyNONE").fails(2, "there is no serial port ttyNONE");
}
