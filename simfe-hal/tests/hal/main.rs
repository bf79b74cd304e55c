//! The ports, their back ends and the chip model.

mod chip_model;
mod conformance;
mod hi6138;
mod loopback;
mod peripherals;
mod smc91c111;
