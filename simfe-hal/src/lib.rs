//! The simulation front end's hardware layer: what an I/O board can do, and the back ends that do it.
//!
//! - The caller supplies time and storage. Nothing here reads a clock or allocates.
//! - Outputs start safe, and whatever is lost is counted.

#![no_std]

pub mod chip_model;
pub mod conformance;
pub mod hi6138;
pub mod link;
pub mod loopback;
pub mod messages;
pub mod node;
pub mod port;
pub mod smc91c111;
