//! `cargo xtask obsw`: builds the demo's flight software, and keeps the copy that the binary carries up to date.

use anyhow::{Result, ensure};
use xshell::cmd;

use crate::carried::{hash_sources, holds, short};
use crate::setup::{self, Purpose};
use crate::workspace::Workspace;

const SOURCE: &str = "boards/leon3-obc";
const CARRIED: &str = "host/cli/demos/obsw/obsw.elf";

/// The image, and the hash of its sources as the image holds it.
fn build(workspace: &Workspace) -> Result<(Vec<u8>, String)> {
    setup::system_packages(workspace, Purpose::FlightSoftware)?;
    let Workspace { shell, root, target } = workspace;
    let hash = hash_sources(root, &[SOURCE])?;
    let (out, hash) = (shell.create_dir(target.join("obsw"))?, short(&hash));
    let flags = format!("-Werror -DSOURCES={hash}");
    cmd!(shell, "make --silent --always-make -C {SOURCE} OUT={out} EXTRA_FLAGS={flags}").run()?;
    Ok((shell.read_binary_file(out.join("obsw.elf"))?, format!("sources {hash}\0")))
}

pub fn refresh(workspace: &Workspace) -> Result<()> {
    Ok(workspace.shell.write_file(CARRIED, build(workspace)?.0)?)
}

/// The same compiler must give the same bytes. Another gives others, and then the hash alone is compared.
pub fn check(workspace: &Workspace) -> Result<()> {
    let (built, identity) = build(workspace)?;
    let carried = workspace.shell.read_binary_file(CARRIED)?;
    let tools = |image: &[u8]| -> Vec<Vec<u8>> {
        let texts = image.split(|&byte| byte == 0);
        texts
            .filter(|text| text.starts_with(b"GCC: ") || text.starts_with(b"GNU AS "))
            .map(Vec::from)
            .collect()
    };
    ensure!(
        holds(&carried, &identity) && (carried == built || tools(&carried) != tools(&built)),
        "{CARRIED} does not match {SOURCE}; run `cargo xtask obsw`, and commit it"
    );
    Ok(())
}
