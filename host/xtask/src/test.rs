//! `cargo xtask test`: every check, stopping at the first that fails.

use anyhow::Result;
use xshell::cmd;

use crate::firmware::Firmware;
use crate::workspace::Workspace;
use crate::{obsw, setup, tools};

pub fn run(workspace: &Workspace, verify_packages: bool) -> Result<()> {
    let python = setup::python(workspace)?;
    tools::provide(workspace, &["qemu-system-arm", "qemu-system-sparc", "gdb-multiarch"])?;
    workspace.cargo("fmt --all --check").run()?;
    Firmware::prepare(workspace)?.check()?;
    obsw::check(workspace)?;
    workspace.cargo("clippy --workspace --all-targets --locked -- -D warnings").run()?;
    cmd!(workspace.shell, "{python} -m ruff check --no-cache").run()?;
    cmd!(workspace.shell, "{python} -m ruff format --check --no-cache").run()?;
    workspace.cargo("test --workspace --locked").env("FLATSAT_TEST_PYTHON", &python).run()?;
    workspace
        .cargo("package --workspace --exclude xtask --locked --allow-dirty")
        .args((!verify_packages).then_some("--no-verify"))
        .run()?;
    Ok(())
}
