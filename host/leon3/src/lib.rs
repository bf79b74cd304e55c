//! The model `leon3`: a processor, its memory and its on-board devices.

pub mod clock;
pub mod device;
mod irqmp;
