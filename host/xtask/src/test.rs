//! `cargo xtask test`: every check, stopping at the first that fails.

use anyhow::Result;

use crate::firmware::Firmware;
use crate::workspace::Workspace;
use crate::{obsw, python, setup, tools};

pub fn run(workspace: &Workspace, verify_packages: bool) -> Result<()> {
    let python = setup::python(workspace)?;
    tools::provide(workspace, &["qemu-system-arm", "qemu-system-sparc", "gdb-multiarch"])?;
    setup::system_packages(workspace, setup::Purpose::Models)?;
    workspace.cargo("fmt --all --check").run()?;
    Firmware::prepare(workspace)?.check()?;
    obsw::check(workspace)?;
    workspace.cargo("clippy --workspace --all-targets --locked -- -D warnings").run()?;
    python::check(workspace, &python)?;
    workspace.cargo("test --workspace --locked").env("FLATSAT_TEST_PYTHON", &python).run()?;
    python::test(workspace, &python)?;
    workspace
        .cargo("package --workspace --exclude xtask --locked --allow-dirty")
        .args((!verify_packages).then_some("--no-verify"))
        .run()?;
    Ok(())
}
