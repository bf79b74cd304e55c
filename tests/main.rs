//! Tests through the `flatsat` binary, one file for each capability or way of failing.

mod aocs;
mod bench_files;
mod camera;
mod campaigns;
mod completions;
mod console;
mod control;
mod coverage;
mod debugged_leon3;
mod ethernet_chip;
mod exec;
mod fdir;
mod firmware;
mod flashing;
mod foreign_nodes;
mod gdb;
mod icd;
mod interrupted;
mod leon3;
mod links;
mod lost_nodes;
mod lunar;
mod mixed;
mod models;
mod networks;
mod nodes;
mod obsw;
mod opm;
mod plugins;
mod properties;
#[path = "../host/board/tests/board/pty_board.rs"]
#[allow(dead_code, reason = "the board's own tests use the rest")]
mod pty_board;
mod real_ports;
mod recordings;
mod replay;
mod runs;
mod schema;
mod scripts;
mod stimuli;
mod stored_states;
mod support;
mod tasks;
mod validation;
mod wdb;
mod workers;
