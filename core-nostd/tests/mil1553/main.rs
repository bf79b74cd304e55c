//! The 1553 engines, through their public interface.

mod controller;
mod faults;
mod formats;
mod properties;
mod rig;
mod terminal;
mod validation;
