//! Where the checkout and its build folder are.

use std::env;
use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;
use xshell::{Cmd, Shell, cmd};

pub struct Workspace {
    /// Runs commands in `root`.
    pub shell: Shell,
    pub root: PathBuf,
    pub target: PathBuf,
}

#[derive(Deserialize)]
struct Metadata {
    workspace_root: PathBuf,
    target_directory: PathBuf,
}

impl Workspace {
    pub fn find() -> Result<Self> {
        let shell = Shell::new()?;
        let Metadata { workspace_root: root, target_directory: target } =
            serde_json::from_str(&cmd!(shell, "cargo metadata --no-deps --format-version 1").read()?)?;
        shell.change_dir(&root);
        // A relative value would mean another folder from here on.
        shell.set_var("CARGO_TARGET_DIR", &target);
        Ok(Self { shell, root, target })
    }

    /// Cargo with these space-separated arguments.
    pub fn cargo(&self, arguments: &str) -> Cmd<'_> {
        // Some build scripts watch the variables that `cargo run` set for xtask, and would rebuild.
        env::vars_os()
            .filter_map(|(name, _)| name.into_string().ok())
            .filter(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
            .fold(cmd!(self.shell, "cargo").args(arguments.split(' ')), Cmd::env_remove)
    }
}
