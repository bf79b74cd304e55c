//! Acting on a running bench.
//!
//! A [`Session`] is the one way to do it, for scripts and clients alike. It logs every command that
//! can change a result, so that a [`Replay`] can repeat the run. A [`Reception`] lets clients drive
//! a session: over gRPC through a [`Service`], or in this process as a [`Client`]. A [`Debugger`] can share it with them.

mod log;
mod replay;
mod seat;
mod service;
mod session;

pub use log::{COMMANDS, RESTORED};
pub use replay::Replay;
pub use seat::{Debugger, Seat};
pub use service::{Client, Closing, Holding, Reception, Service, encode};
pub use session::{Callable, Session};
