//! Tests through the `flatsat` binary, one file for each capability or way of failing.

mod bench_files;
mod camera;
mod control;
mod exec;
mod firmware;
mod flashing;
mod foreign_nodes;
mod interrupted;
mod leon3;
mod links;
mod lost_nodes;
mod mixed;
mod models;
mod nodes;
mod obsw;
mod plugins;
mod real_ports;
mod recordings;
mod runs;
mod scripts;
mod stored_states;
mod support;
