//! `cargo xtask test`: every check, stopping at the first that fails.

use anyhow::Result;
use xshell::cmd;

use crate::setup;
use crate::workspace::Workspace;

pub fn run(workspace: &Workspace, verify_packages: bool) -> Result<()> {
    let python = setup::python(workspace)?;
    workspace.cargo("fmt --all --check").run()?;
    workspace.cargo("clippy --workspace --all-targets --locked -- -D warnings").run()?;
    // Alone, because the host crates turn on the core's `alloc` feature.
    workspace.cargo("check --package flatsat-core --locked").run()?;
    cmd!(workspace.shell, "{python} -m ruff check --no-cache").run()?;
    cmd!(workspace.shell, "{python} -m ruff format --check --no-cache").run()?;
    workspace.cargo("test --workspace --locked").env("FLATSAT_TEST_PYTHON", &python).run()?;
    workspace
        .cargo("package --workspace --exclude xtask --locked --allow-dirty")
        .args((!verify_packages).then_some("--no-verify"))
        .run()?;
    Ok(())
}
