//! Debian's packages: installed where that removes nothing, and otherwise unpacked in the build folder.

use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};

const INSTALL: [&str; 3] = ["install", "--yes", "--no-install-recommends"];

fn apt_get_as_root(shell: &Shell, arguments: &[&str]) -> Result<()> {
    let sudo = (cmd!(shell, "id -u").read()? != "0").then_some("sudo");
    cmd!(shell, "env {sudo...} env DEBIAN_FRONTEND=noninteractive")
        .args(["apt-get", "-qq", "-o", "DPkg::Lock::Timeout=300"])
        .args(arguments)
        .ignore_stdout()
        .run()?;
    Ok(())
}

pub fn update(shell: &Shell) -> Result<()> {
    apt_get_as_root(shell, &["update"])
}

/// Fails rather than remove a package.
pub fn install(shell: &Shell, packages: &[&str]) -> Result<()> {
    apt_get_as_root(shell, &[&INSTALL[..], &["--no-remove"], packages].concat())
}

/// What installing a package would do.
pub struct Plan {
    /// As `name=version`.
    additions: Vec<String>,
    pub removals: Vec<String>,
}

impl Plan {
    pub fn to_install(shell: &Shell, package: &str) -> Result<Self> {
        Ok(Self::parse(&cmd!(shell, "apt-get --simulate {INSTALL...} {package}").read()?))
    }

    fn parse(simulation: &str) -> Self {
        let steps =
            |verb| simulation.lines().filter_map(move |line| line.strip_prefix(verb)?.split_once(' '));
        let pinned = |(name, rest): (&str, &str)| {
            let (version, _) = rest.split_once('(')?.1.split_once(' ')?;
            Some(format!("{name}={version}"))
        };
        Self {
            additions: steps("Inst ").filter_map(pinned).collect(),
            removals: steps("Remv ").map(|(name, _)| name.into()).collect(),
        }
    }

    /// Puts the files of the package, and of those that it needs and the system lacks, beneath `root`.
    pub fn unpack(&self, shell: &Shell, root: &Path) -> Result<()> {
        let downloads = tempfile::tempdir()?;
        let _inside = shell.push_dir(downloads.path());
        cmd!(shell, "apt-get -qq download").args(&self.additions).quiet().ignore_stderr().run()?;
        shell.create_dir(root)?;
        for archive in shell.read_dir(".")? {
            cmd!(shell, "dpkg --extract {archive} {root}").quiet().run()?;
        }
        Ok(())
    }
}

#[test]
fn a_simulation_gives_versions_and_removals() {
    let plan = Plan::parse(
        "The following packages will be REMOVED:\n  qemu-utils\n\
         Remv qemu-utils [1:10.0.2+ds-2]\n\
         Inst libfdt1 (1.6.1-4+b1 Debian:12.12/oldstable [amd64])\n\
         Inst libc6 [2.36-9] (2.36-9+deb12u13 Debian:12.12/oldstable [amd64])\n\
         Conf libfdt1 (1.6.1-4+b1 Debian:12.12/oldstable [amd64])",
    );
    assert_eq!(plan.additions, ["libfdt1=1.6.1-4+b1", "libc6=2.36-9+deb12u13"]);
    assert_eq!(plan.removals, ["qemu-utils"]);
}
