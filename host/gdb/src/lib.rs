//! Lets gdb debug the software of a simulated LEON3, with the whole bench in step.
//!
//! A [`Server`] drives a session on the run's own thread. While gdb has the processor stopped, the
//! bench is held between two instants. So a stop is only another way to slice the run, and changes no result.

mod breaks;
mod client;
mod debuggee;
mod link;
mod loading;
mod monitor;
mod points;
mod server;
mod sparc;
mod target;
mod threads;
mod traffic;

pub use debuggee::exit_status;
pub use server::{Options, Server};
