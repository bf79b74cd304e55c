//! Back ends that need no hardware.

mod ethernet;
mod io;
mod mil1553;

pub use ethernet::LoopbackEthernet;
pub use io::LoopbackIo;
pub use mil1553::Loopback;
