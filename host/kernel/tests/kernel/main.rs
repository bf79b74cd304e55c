//! The kernel's guarantees, one file each.

mod faults;
mod order;
mod placement;
mod rig;
mod wiring;
