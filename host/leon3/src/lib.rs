//! The model `leon3`: a processor, its memory and its on-board devices.

mod ace;
mod amba;
mod apbuart;
pub mod clock;
mod config;
pub mod device;
mod gptimer;
mod halt;
mod irqmp;
mod model;
mod plug_and_play;
mod program;
mod stand_ins;
mod stepping;
mod stored;
mod upsets;
mod variables;

pub use model::Leon3;
