mod in_process;
#[cfg(unix)]
mod on_a_port;
mod rig;
#[cfg(unix)]
mod serial_port;
