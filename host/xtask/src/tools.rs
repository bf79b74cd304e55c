//! Programs that the tests run, such as QEMU. Each is found on PATH or provided in `target/tools/bin`.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::cmd;

use crate::debian::{self, Plan};
use crate::workspace::Workspace;

/// Each program, and the Debian package that holds it.
pub const TOOLS: [(&str, &str); 6] = [
    ("qemu-system-arm", "qemu-system-arm"),
    ("qemu-system-sparc", "qemu-system-sparc"),
    ("gdb-multiarch", "gdb-multiarch"),
    ("xmllint", "libxml2-utils"),
    ("nmap", "nmap"),
    ("tshark", "tshark"),
];

/// Makes these programs available to every command that the workspace runs from now on.
pub fn provide(workspace: &Workspace, programs: &[&str]) -> Result<()> {
    let shell = &workspace.shell;
    let mut path: Vec<PathBuf> = env::split_paths(&shell.var("PATH")?).collect();
    if !path.contains(&launchers(workspace)) {
        path.push(launchers(workspace));
        shell.set_var("PATH", env::join_paths(path)?);
    }
    let mut is_updated = false;
    for (program, package) in TOOLS.into_iter().filter(|(program, _)| programs.contains(program)) {
        let try_it = || cmd!(shell, "env {program} --version").output().map(drop);
        if try_it().is_err() {
            let mut obtain = || -> Result<()> {
                if !std::mem::replace(&mut is_updated, true) {
                    debian::update(shell)?;
                }
                install_or_unpack(workspace, program, package)?;
                Ok(try_it()?)
            };
            obtain().with_context(|| format!("put {program} on PATH; Debian's package is {package}"))?;
        }
    }
    Ok(())
}

fn launchers(workspace: &Workspace) -> PathBuf {
    workspace.target.join("tools/bin")
}

fn install_or_unpack(workspace: &Workspace, program: &str, package: &str) -> Result<()> {
    let shell = &workspace.shell;
    let plan = Plan::to_install(shell, package)?;
    if plan.removals.is_empty() {
        return debian::install(shell, &[package]);
    }
    let root = workspace.target.join("tools/root");
    eprintln!(
        "Installing {package} would remove {}, so it is unpacked in {}",
        plan.removals.join(", "),
        root.display()
    );
    plan.unpack(shell, &root)?;
    // QEMU finds its data and modules relative to its own file, and so needs only the libraries.
    let libraries = format!("lib/{}-linux-gnu", env::consts::ARCH);
    let launcher = launchers(workspace).join(program);
    shell.write_file(
        &launcher,
        format!(
            "#!/bin/sh\n\
             root=\"$(dirname \"$0\")/../root\"\n\
             LD_LIBRARY_PATH=\"$root/usr/{libraries}:$root/{libraries}\" exec \"$root/usr/bin/{program}\" \"$@\"\n"
        ),
    )?;
    Ok(cmd!(shell, "chmod +x {launcher}").quiet().run()?)
}
