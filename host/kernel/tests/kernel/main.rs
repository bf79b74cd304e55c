//! The kernel's guarantees, one file each.

mod commands;
mod faults;
mod order;
mod oversight;
mod placement;
mod rig;
mod wiring;
