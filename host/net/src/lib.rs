//! Simulated Ethernet as part of a bench.
//!
//! A [`Network`] is a model on the server: a learning switch, and perhaps a gateway. A model that
//! plugs into it holds only a [`Jack`], and works the same on any node.
//!
//! Building a network opens no socket. Whoever conducts the run may [`open`](Network::open) its
//! forwarded ports. All that the gateway then tells the bench is logged, and
//! [`replay`](Network::replay) puts such a log in the gateway's place.

mod capture;
mod gateway;
mod jack;
mod model;
mod news;
mod settings;
mod switch;

pub use capture::Capture;
pub use jack::{Jack, MAX_FRAME_BYTES};
pub use model::Network;
pub use settings::Forward;

use flatsat_bench::Services;

/// The bench file's `[networks.NAME]` tables.
pub const NETWORKS: Services = Services { section: "networks", singular: "network", build: Network::build };
