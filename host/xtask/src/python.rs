//! The Python package's wheel, and the checks and tests of all Python code.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::cmd;

use crate::workspace::Workspace;

const PACKAGE: &str = "./host/python";
const BROWSER_TESTS: &str = "./host/console/tests";
const MANUAL_TESTS: &str = "./tests/manual";
/// The virtual environment already holds all that building and running the package needs.
const PIP_OPTIONS: [&str; 3] = ["--quiet", "--disable-pip-version-check", "--no-index"];

pub fn wheel(Workspace { shell, root, target }: &Workspace, python: &Path) -> Result<PathBuf> {
    let (package, folder) = (root.join(PACKAGE), target.join("wheel"));
    shell.remove_path(&folder)?;
    cmd!(shell, "{python} -m pip wheel {PIP_OPTIONS...} --no-deps --no-build-isolation")
        .args(["--check-build-dependencies", "--wheel-dir"])
        .args([&folder, &package])
        .run()?;
    shell.read_dir(&folder)?.pop().context("pip built no wheel")
}

pub fn install(workspace: &Workspace, python: &Path) -> Result<()> {
    let wheel = wheel(workspace, python)?;
    cmd!(workspace.shell, "{python} -m pip install {PIP_OPTIONS...} --no-deps --force-reinstall {wheel}")
        .run()?;
    Ok(cmd!(workspace.shell, "{python} -m pip check --quiet").run()?)
}

/// Lints all Python code, installs the package, and checks its types.
pub fn check(workspace: &Workspace, python: &Path) -> Result<()> {
    let Workspace { shell, target, .. } = workspace;
    cmd!(shell, "{python} -m ruff check --no-cache").run()?;
    cmd!(shell, "{python} -m ruff format --check --no-cache").run()?;
    // This also generates the module that mypy needs.
    install(workspace, python)?;
    cmd!(shell, "{python} -m mypy --strict --config-file {PACKAGE}/pyproject.toml {PACKAGE}/src")
        .env("MYPY_CACHE_DIR", target.join("mypy"))
        .run()?;
    Ok(())
}

/// Tests the installed package, the console's page in Chromium and the manual's commands against the debug
/// binary, which `cargo test` has built.
pub fn test(Workspace { shell, target, .. }: &Workspace, python: &Path) -> Result<()> {
    let binary = target.join("debug/flatsat");
    for tests in [PACKAGE, BROWSER_TESTS, MANUAL_TESTS] {
        cmd!(shell, "{python} -m pytest --quiet -p no:cacheprovider {tests}")
            .env("FLATSAT_BINARY", &binary)
            .run()?;
    }
    Ok(())
}
