//! The model `leon3`: a processor, its memory and its on-board devices.

mod ace;
mod amba;
mod apbuart;
pub mod clock;
mod config;
mod coverage;
mod debug;
pub mod device;
mod gptimer;
mod halt;
mod irqmp;
mod model;
mod plug_and_play;
mod program;
mod rtos;
mod shape;
mod smc91c111;
mod stand_ins;
mod stepping;
mod stored;
mod upsets;
mod variables;

pub use debug::{DebugWrite, REGISTERS, StopReason};
pub use flatsat_sparc::{DebugError, WatchKind, Watchpoint};
pub use model::Leon3;
pub use rtos::{SavedRegisters, Switch, Task};
pub use shape::shape;
