//! simNetwork: flatsat's models on other machines, over gRPC.
//!
//! A [`Server`] gathers the nodes that its bench names and gives the kernel links to them; [`join`]
//! is a node's whole life. `simnetwork.proto` in `flatsat-proto` has the conversation.
//!
//! Waking a thread costs more than a loopback round trip, so the thread that waits for an answer
//! also drives the network, and polls for a moment before it sleeps.

mod agreement;
mod dial;
mod error;
mod keys;
mod listener;
mod network;
mod node;
mod peer;
pub mod probe;
mod reactor;
mod server;
mod wire;

pub use error::Error;
pub use keys::Keys;
pub use network::Network;
pub use node::{Node, join};
pub use server::{Member, Server};

use std::sync::Arc;

/// The address of a server that is given none.
pub const DEFAULT_ADDRESS: &str = "127.0.0.1:15530";

/// The kind of model that a serial port is for.
const BOARD: &str = "board";

/// The states of a node's connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Interrogation,
    Exchange,
    Consolidation,
    UpAndDown,
}

impl std::fmt::Display for Step {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Interrogation => "Interrogation",
            Self::Exchange => "Exchange",
            Self::Consolidation => "Consolidation",
            Self::UpAndDown => "Up&Down",
        })
    }
}

/// What the operator should see of the network.
pub enum Notice {
    Step {
        node: String,
        step: Step,
        detail: String,
    },
    /// Someone was turned away. The run is not affected.
    Refused(String),
}

pub type Notify = Arc<dyn Fn(Notice) + Send + Sync>;
