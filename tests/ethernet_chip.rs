//! The LEON3's device `smc91c111`.

use serde_json::{Value, json};

use crate::leon3::guest::desk_with;
use crate::support::*;

fn board(name: &str, keys: &str) -> String {
    format!(
        "[models.{name}]\nkind = \"leon3\"\nprogram = \"guest.elf\"\nclock = \"50MHz\"\non_halt = \"wait\"\n\
         devices.eth = {{ kind = \"smc91c111\", address = 0x2000_0300, interrupt = 4, {keys} }}\n"
    )
}

fn assert_heard_one(desk: &Desk, bench: String, boards: &[&str]) {
    desk.write("bench.toml", bench);
    let result = desk.run("run bench.toml --for 1ms --json").json();
    for board in boards {
        let fields = ["halted", "exit_code", "eth.sent", "eth.received", "eth.dropped"];
        let values: Value =
            fields.iter().map(|field| result["values"][format!("{board}.{field}")].clone()).collect();
        assert_eq!(values, json!([true, 0, 1, 1, 0]), "{board}");
    }
}

#[test]
fn two_boards_hear_each_other_on_an_edge() {
    let Some(desk) = desk_with("ethernet.c", &["-DTRANSMIT=1", "-DCROSSINGS=2", "-DIS_LEVEL=0"]) else {
        return;
    };
    let keys = |last| format!("mac = \"02:00:00:00:AB:0{last}\", network = \"lan\"");
    let boards = board("a", &keys(1)) + &board("b", &keys(2));
    assert_heard_one(&desk, boards + "[networks.lan]\n", &["a", "b"]);
}

#[test]
fn a_board_without_a_network_loops_back_on_a_level() {
    let Some(desk) = desk_with("ethernet.c", &["-DTRANSMIT=3", "-DCROSSINGS=1", "-DIS_LEVEL=1"]) else {
        return;
    };
    assert_heard_one(&desk, board("a", "mac = \"02:00:00:00:AB:01\", trigger = \"level\""), &["a"]);
    for mac in ["02:00", "FF:FF:FF:FF:FF:FF"] {
        desk.write("bench.toml", board("a", &format!("mac = {mac:?}")));
        desk.run("run bench.toml --for 1ms").fails(2, "is not one station's address");
    }
}
