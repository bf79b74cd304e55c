//! Installs what a fresh machine lacks.

use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::cmd;

use crate::debian;
use crate::workspace::Workspace;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Python,
    FlightSoftware,
    Models,
    Browser,
    Measuring,
    Peers,
}

/// What each Debian package is for, and a shell command that succeeds where it is not needed.
const DEBIAN_PACKAGES: &[(Purpose, &str, &str)] = &[
    (Purpose::Python, "python3-venv", "python3 -c 'import ensurepip, venv'"),
    (Purpose::FlightSoftware, "gcc-sparc64-linux-gnu", "command -v sparc64-linux-gnu-gcc"),
    (Purpose::FlightSoftware, "lcov", "command -v genhtml"),
    (Purpose::FlightSoftware, "make", "command -v make"),
    (Purpose::Models, "g++", "command -v g++"),
    (Purpose::Models, "gfortran", "command -v gfortran"),
    (Purpose::Models, "make", "command -v make"),
    (Purpose::Browser, "chromium", r#"command -v "${FLATSAT_BROWSER:-chromium}""#),
    (Purpose::Measuring, "time", "test -x /usr/bin/time"),
    (Purpose::Measuring, "util-linux", "command -v taskset && command -v setpriv"),
    (Purpose::Peers, "g++", "command -v g++"),
    (Purpose::Peers, "gcc-sparc64-linux-gnu", "command -v sparc64-linux-gnu-gcc"),
    (Purpose::Peers, "libomniorb4-dev", "test -d /usr/include/omniORB4"),
    (Purpose::Peers, "libsystemc-dev", "test -e /usr/include/systemc"),
    (Purpose::Peers, "omniidl", "command -v omniidl"),
];

pub fn system_packages(Workspace { shell, .. }: &Workspace, purpose: Purpose) -> Result<()> {
    let missing: Vec<&str> = DEBIAN_PACKAGES
        .iter()
        .filter(|(needed_for, _, probe)| {
            *needed_for == purpose && cmd!(shell, "sh -c {probe}").output().is_err()
        })
        .map(|&(_, package, _)| package)
        .collect();
    if missing.is_empty() {
        return Ok(());
    }
    debian::update(shell).and_then(|()| debian::install(shell, &missing)).with_context(|| {
        format!("install these Debian packages, or their equivalents: {}", missing.join(" "))
    })
}

/// The interpreter of a virtual environment that holds the pinned Python packages.
pub fn python(workspace: &Workspace) -> Result<PathBuf> {
    let Workspace { shell, root, target } = workspace;
    let environment = target.join("venv");
    let python = environment.join("bin/python");
    let requirements = root.join("host/xtask/python/requirements.txt");
    let wanted = shell.read_file(&requirements)?;
    // Written last, so that an interrupted installation starts again.
    let installed = environment.join("installed.txt");
    if !python.exists() || !shell.read_file(&installed).is_ok_and(|text| text == wanted) {
        system_packages(workspace, Purpose::Python)?;
        cmd!(shell, "python3 -m venv --clear {environment}").run()?;
        cmd!(shell, "{python} -m pip install --quiet --disable-pip-version-check -r {requirements}").run()?;
        shell.write_file(installed, wanted)?;
    }
    Ok(python)
}
