//! `cargo xtask test`: every check, stopping at the first that fails.

use anyhow::Result;
use xshell::cmd;

use crate::firmware::Firmware;
use crate::workspace::Workspace;
use crate::{obsw, python, setup, tools};

pub fn run(workspace: &Workspace, verify_packages: bool) -> Result<()> {
    let python = setup::python(workspace)?;
    tools::provide(
        workspace,
        &["qemu-system-arm", "qemu-system-sparc", "gdb-multiarch", "xmllint", "nmap", "tshark"],
    )?;
    setup::system_packages(workspace, setup::Purpose::Models)?;
    setup::system_packages(workspace, setup::Purpose::Browser)?;
    workspace.cargo("fmt --all --check").run()?;
    Firmware::prepare(workspace)?.check()?;
    obsw::check(workspace)?;
    workspace.cargo("clippy --workspace --all-targets --locked -- -D warnings").run()?;
    python::check(workspace, &python)?;
    workspace.cargo("test --workspace --locked").env("FLATSAT_TEST_PYTHON", &python).run()?;
    python::test(workspace, &python)?;
    check_rust_sdk(workspace)?;
    workspace
        .cargo("package --workspace --exclude xtask --exclude flatsat-fuzz --locked --allow-dirty")
        .args((!verify_packages).then_some("--no-verify"))
        .run()?;
    Ok(())
}

/// The SDK is no member of the workspace, so it is checked as users get it, with its template.
fn check_rust_sdk(workspace: &Workspace) -> Result<()> {
    let Workspace { shell, root, target } = workspace;
    let folder = tempfile::tempdir()?;
    let _inside = shell.push_dir(folder.path());
    cmd!(shell, "{target}/debug/flatsat new . --from model-rust").run()?;
    shell.copy_file(root.join("rustfmt.toml"), "rustfmt.toml")?;
    workspace.cargo("fmt --all --check").run()?;
    let clippy = workspace.cargo("clippy --workspace --all-targets -- -D warnings");
    Ok(clippy.env("CARGO_TARGET_DIR", "target").run()?)
}
