//! The operator's console: one page, and the calls that it makes. It holds no simulator logic.

pub mod campaign;
mod glance;
mod guard;
pub mod layout;
pub mod monitor;
mod page;
pub mod run;
mod server;

pub use server::{Server, Serving};

/// What stands behind the page: a run, a recording or a campaign.
pub trait Backend: Send + Sync {
    /// Answers one of the page's calls, or says why not. May block.
    fn answer(&self, call: &str, body: serde_json::Value) -> Result<serde_json::Value, String>;
}
