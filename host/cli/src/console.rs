//! `--console`, for the commands that have one.

use std::sync::Arc;

use anyhow::anyhow;
use flatsat_console::campaign::{Culprit, Repeated};
use flatsat_console::{Backend, Server};

use crate::{Failure, terminal};

pub const ANNOUNCEMENT: &str = "console on ";

#[derive(clap::Args, Clone, Default, PartialEq)]
#[group(skip)]
pub struct Console {
    /// Serve the operator's page on this loopback address or port [default: any free port]
    #[arg(long, value_name = "ADDR", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "127.0.0.1:0")]
    pub console: Option<String>,
    /// Why a campaign has opened this run, if one has.
    #[arg(skip)]
    pub culprit: Option<Culprit>,
}

impl Console {
    pub fn is_wanted(&self) -> bool {
        self.console.is_some()
    }

    pub fn backend_of(&self, run: Arc<dyn Backend>) -> Arc<dyn Backend> {
        match &self.culprit {
            Some(culprit) => Arc::new(Repeated(run, culprit.clone())),
            None => run,
        }
    }

    pub fn bind(&self) -> Result<Option<Server>, Failure> {
        self.console.as_deref().map(Server::bind).transpose().map_err(|cause| Failure::input(anyhow!(cause)))
    }
}

pub fn announce(url: &str) {
    terminal::say(format_args!("{ANNOUNCEMENT}{url}"));
}
