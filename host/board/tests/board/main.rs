mod in_process;
#[cfg(unix)]
mod on_a_port;
#[cfg(unix)]
#[allow(dead_code, reason = "the end-to-end tests use the rest")]
mod pty_board;
mod rig;
#[cfg(unix)]
mod serial_port;
