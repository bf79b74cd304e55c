//! Gets Rust's core library for the Cortex-M4F.

use std::path::Path;

use anyhow::{Context, Result};
use xshell::cmd;

use crate::workspace::Workspace;

pub const TARGET: &str = "thumbv7em-none-eabihf";

/// The compiler flags, if any, with which cargo finds that library.
pub fn provide(workspace: &Workspace) -> Result<Vec<String>> {
    let shell = &workspace.shell;
    if Path::new(&cmd!(shell, "rustc --print target-libdir --target {TARGET}").read()?).is_dir() {
        return Ok(Vec::new());
    }
    let version = cmd!(shell, "rustc --version").read()?;
    let version = version.split(' ').nth(1).context("rustc gave no version")?;
    let sysroot = workspace.target.join(format!("sysroot-{version}"));
    // Written last, so that an interrupted build starts again.
    let complete = sysroot.join("complete");
    if !complete.exists() {
        if cmd!(shell, "rustup target add {TARGET}").run().is_ok() {
            return Ok(Vec::new());
        }
        build_sysroot(workspace, version, &sysroot)
            .with_context(|| format!("install Rust's {TARGET} target, or else micromamba"))?;
        shell.write_file(complete, "")?;
    }
    Ok(vec![format!("--sysroot={}", sysroot.display())])
}

/// Compiles `core` and `compiler_builtins` from conda-forge's copy of this compiler's library sources.
fn build_sysroot(Workspace { shell, .. }: &Workspace, version: &str, sysroot: &Path) -> Result<()> {
    shell.remove_path(sysroot)?;
    let package = sysroot.join("rust-src");
    cmd!(shell, "micromamba create --yes --quiet --no-deps --prefix {package} --channel conda-forge")
        .arg(format!("rust-src={version}"))
        .run()?;
    let library = package.join("lib/rustlib/src/rust/library");
    let output = shell.create_dir(sysroot.join("lib/rustlib").join(TARGET).join("lib"))?;
    let rustc = |name: &str, source: &str| {
        cmd!(shell, "rustc --target {TARGET} --sysroot {sysroot} --out-dir {output} --crate-name {name}")
            .args(
                "--edition 2024 --crate-type rlib -O --cap-lints allow -Zforce-unstable-if-unmarked"
                    .split(' '),
            )
            .arg(format!("--remap-path-prefix={}=library", library.display()))
            .arg(library.join(source))
            .env("RUSTC_BOOTSTRAP", "1")
    };
    rustc("core", "core/src/lib.rs").run()?;
    let features = ["compiler-builtins", "mem", "unstable-intrinsics"];
    rustc("compiler_builtins", "compiler-builtins/compiler-builtins/src/lib.rs")
        .args(["-Ccodegen-units=10000", "--cfg=intrinsics_enabled", "--cfg=thumb"])
        .args(features.map(|feature| format!("--cfg=feature=\"{feature}\"")))
        .run()?;
    Ok(())
}
