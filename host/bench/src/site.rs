//! What this process, rather than the bench file, says about a run.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

#[derive(Clone, Debug, Default)]
pub struct Site {
    /// Whether the operator has allowed real outputs.
    pub armed: bool,
    /// The port of this node's board.
    pub serial_port: Option<PathBuf>,
    pub contact: Contact,
    /// Whether the server started this process, which then has no terminal and ends with it.
    pub is_spawned: bool,
    /// Whether the run ends in a stored state, from which another may go on.
    pub is_continued: bool,
}

/// When the server was last heard. The default is the server's own, which never ages. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Contact(Option<Arc<Mutex<Option<Instant>>>>);

impl Contact {
    /// A node's, before it has heard anything.
    pub fn remote() -> Self {
        Self(Some(Arc::default()))
    }

    pub fn renew(&self) {
        self.set(Some(Instant::now()));
    }

    pub fn lose(&self) {
        self.set(None);
    }

    /// Wall time since the server was heard: [`Duration::MAX`] if it has not been, or is gone.
    pub fn age(&self) -> Duration {
        let Some(heard) = &self.0 else { return Duration::ZERO };
        heard.lock().unwrap_or_else(PoisonError::into_inner).map_or(Duration::MAX, |heard| heard.elapsed())
    }

    fn set(&self, when: Option<Instant>) {
        if let Some(heard) = &self.0 {
            *heard.lock().unwrap_or_else(PoisonError::into_inner) = when;
        }
    }
}
