//! The model `leon3`: a processor, its memory and its on-board devices.

pub mod clock;
pub mod device;
mod irqmp;
mod ace;
mod amba;
mod apbuart;
mod config;
mod gptimer;
mod halt;
mod model;
mod plug_and_play;
mod program;
mod stand_ins;
mod stepping;
mod variables;

pub use model::Leon3;
