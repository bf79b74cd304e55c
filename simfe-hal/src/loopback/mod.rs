//! Back ends that need no hardware.

mod io;
mod mil1553;

pub use io::LoopbackIo;
pub use mil1553::Loopback;
