//! The operator's console: one page, and the calls that it makes. It holds no simulator logic.

pub mod campaign;
mod glance;
mod guard;
pub mod layout;
pub mod monitor;
mod page;
pub mod run;
mod server;

use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::de::DeserializeOwned;
use serde_json::Value;

pub use server::{Server, Serving};

/// What stands behind the page: a run, a recording or a campaign.
pub trait Backend: Send + Sync {
    /// Answers one of the page's calls, or says why not. May block.
    fn answer(&self, call: &str, body: Value) -> Result<Value, String>;
}

fn parse<T: DeserializeOwned>(call: &str, body: Value) -> Result<T, String> {
    serde_json::from_value(body).map_err(|error| format!("cannot read the {call}: {error}"))
}

/// A call that has panicked must not take the run, or later calls, with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
