//! Tests through the `flatsat` binary, one file for each capability or way of failing.

mod bench_files;
mod camera;
mod exec;
mod firmware;
mod flashing;
mod foreign_nodes;
mod interrupted;
mod leon3;
mod links;
mod lost_nodes;
mod mixed;
mod nodes;
mod real_ports;
mod obsw;
mod recordings;
mod runs;
mod support;
