//! A loopback port that asks for no credential is not for other users of the machine.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use crate::support::*;

const REFUSAL: &str = "it belongs to user 65534";

fn nobody() -> Option<Command> {
    if std::fs::metadata("/proc/self").unwrap().uid() != 0 {
        eprintln!("skipped: only root can run a client as another user");
        return None;
    }
    let mut command = Command::new("setpriv");
    command.args(["--reuid=65534", "--regid=65534", "--clear-groups"]);
    Some(command)
}

/// Starts a run, and requires it to hang up on another user at the address that it prints after `prefix`.
fn hangs_up(desk: &Desk, options: &str, prefix: &str) {
    let Some(mut client) = nobody() else { return };
    let mut run = desk.start(&format!("run bench.toml --no-record --local --speed 1 {options}"));
    let address = run.word_after(prefix);
    let call = format!("exec 3<>/dev/tcp/{} && cat <&3", address.replace(':', "/"));
    assert_eq!(desk.spawn(client.args(["bash", "-c", &call])).finish().succeeds().stdout, "");
    run.word_after(REFUSAL);
}

#[test]
fn control_hangs_up() {
    hangs_up(&Desk::with_bench(TWO_COUNTERS), "--control 127.0.0.1:0", "control on ");
}

#[test]
fn gdb_a_uart_and_a_forwarded_port_hang_up() {
    let desk = Desk::new();
    desk.run("new . --from obsw").succeeds();
    hangs_up(&desk, "--gdb 0", "gdb on ");
    hangs_up(
        &desk,
        "--for 1h --set models.obc.devices.uart.to=tcp --set models.obc.devices.uart.port=0",
        "listens on ",
    );
    desk.write("bench.toml", format!("{TWO_COUNTERS}{FORWARD}"));
    hangs_up(&desk, "", "lan forwards tcp ");
}

const FORWARD: &str = r#"
[networks.lan]
gateway = "10.0.2.2/24"
forward = [{ protocol = "tcp", host = "127.0.0.1:0", guest = "10.0.2.15:80" }]
"#;

/// A desk with a copy of `flatsat`, since the checkout may be closed to another user.
fn open_desk() -> Desk {
    let desk = Desk::with_bench(TWO_COUNTERS);
    std::fs::copy(env!("CARGO_BIN_EXE_flatsat"), desk.path("flatsat")).unwrap();
    desk.spawn(Command::new("chmod").args(["-R", "a+rX", "."])).finish().succeeds();
    desk
}

#[test]
fn a_node_of_another_user_needs_keys() {
    let Some(mut client) = nobody() else { return };
    let desk = open_desk();
    let (server, address) = desk.serve("run bench.toml --for 1s --no-record");
    let join = format!("join bench.toml --as IO1 --server {address}");
    desk.spawn(client.arg("./flatsat").args(join.split(' ')))
        .finish()
        .fails(2, "the server refuses")
        .fails(2, REFUSAL);
    desk.run(&join).succeeds();
    assert!(server.finish().succeeds().stderr.contains(REFUSAL));
}

#[test]
fn a_node_refuses_another_users_server_unless_that_user_ran_it_with_sudo() {
    let Some(mut stranger) = nobody() else { return };
    let desk = open_desk();
    let run = "./flatsat run bench.toml --for 1s --no-record --listen 127.0.0.1:0";
    let mut server = desk.spawn(stranger.args(run.split(' ')));
    let join = format!("join bench.toml --as IO1 --server {}", server.word_after("listening on "));
    let join_for = |sudoer| {
        desk.spawn(Command::new(desk.path("flatsat")).args(join.split(' ')).env("SUDO_UID", sudoer)).finish()
    };
    for sudoer in ["", "65533"] {
        join_for(sudoer).fails(2, "refused the server at").fails(2, REFUSAL);
    }
    join_for("65534").succeeds();
    server.finish().succeeds();
}
