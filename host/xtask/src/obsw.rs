//! `cargo xtask obsw`: builds the demos' flight software, and keeps the copies that the binary carries up to date.

use anyhow::{Result, ensure};
use xshell::cmd;

use crate::carried::{hash_sources_without, holds, short};
use crate::setup::{self, Purpose};
use crate::workspace::Workspace;

const SOURCE: &str = "boards/leon3-obc";
const AGENT: &str = "boards/leon3-obc/wdb";

struct Program {
    demo: &'static str,
    file: &'static str,
    /// Where its Makefile is.
    folder: &'static str,
    /// What it does not use of the source. Its bytes, which stored states depend on, do not change with that.
    unused: &'static [&'static str],
}

const PROGRAMS: [Program; 2] = [
    Program { demo: "obsw", file: "obsw.elf", folder: SOURCE, unused: &[AGENT] },
    Program { demo: "wdb", file: "obsw-wdb.elf", folder: AGENT, unused: &[] },
];

impl Program {
    fn carried(&self) -> String {
        format!("host/cli/demos/{}/{}", self.demo, self.file)
    }

    /// The image, and the hash of its sources as the image holds it.
    fn build(&self, workspace: &Workspace) -> Result<(Vec<u8>, String)> {
        setup::system_packages(workspace, Purpose::FlightSoftware)?;
        let Workspace { shell, root, target } = workspace;
        let hash = hash_sources_without(root, &[SOURCE], self.unused)?;
        let (out, hash) = (shell.create_dir(target.join("obsw"))?, short(&hash));
        let (folder, flags) = (self.folder, format!("-Werror -DSOURCES={hash}"));
        cmd!(shell, "make --silent --always-make -C {folder} OUT={out} EXTRA_FLAGS={flags}").run()?;
        Ok((shell.read_binary_file(out.join(self.file))?, format!("sources {hash}\0")))
    }
}

pub fn refresh(workspace: &Workspace) -> Result<()> {
    for program in PROGRAMS {
        workspace.shell.write_file(program.carried(), program.build(workspace)?.0)?;
    }
    Ok(())
}

/// The same compiler must give the same bytes. Another gives others, and then the hash alone is compared.
pub fn check(workspace: &Workspace) -> Result<()> {
    let tools = |image: &[u8]| -> Vec<Vec<u8>> {
        let texts = image.split(|&byte| byte == 0);
        texts
            .filter(|text| text.starts_with(b"GCC: ") || text.starts_with(b"GNU AS "))
            .map(Vec::from)
            .collect()
    };
    for program in PROGRAMS {
        let ((built, identity), path) = (program.build(workspace)?, program.carried());
        let carried = workspace.shell.read_binary_file(&path)?;
        ensure!(
            holds(&carried, &identity) && (carried == built || tools(&carried) != tools(&built)),
            "{path} does not match {SOURCE}; run `cargo xtask obsw`, and commit it"
        );
    }
    Ok(())
}
