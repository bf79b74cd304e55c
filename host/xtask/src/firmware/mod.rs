//! `cargo xtask firmware`: builds the node firmware, and keeps the copies that the binary carries up to date.

mod size;
mod toolchain;

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use xshell::Cmd;

use self::size::Size;
use self::toolchain::TARGET;
use crate::carried::{hash_sources, holds, short};
use crate::workspace::Workspace;

const BOARD: &str = "boards/stm32f405";
const IMAGES: [&str; 2] = ["stm32f405", "qemu"];
const CARRIED: &str = "host/cli/firmware";
const SOURCES: [&str; 10] = [
    "core-nostd/Cargo.toml",
    "core-nostd/src",
    "simfe-hal/Cargo.toml",
    "simfe-hal/src",
    "boards/stm32f405/.cargo",
    "boards/stm32f405/Cargo.lock",
    "boards/stm32f405/Cargo.toml",
    "boards/stm32f405/build.rs",
    "boards/stm32f405/memory.x",
    "boards/stm32f405/src",
];

pub struct Firmware<'a> {
    workspace: &'a Workspace,
    compiler_flags: Vec<String>,
}

impl<'a> Firmware<'a> {
    pub fn prepare(workspace: &'a Workspace) -> Result<Self> {
        let mut compiler_flags = toolchain::provide(workspace)?;
        // Panic locations would otherwise hold this machine's paths. The last match counts.
        let cargo_home = workspace.shell.var_os("CARGO_HOME").map(PathBuf::from);
        let cargo_home =
            cargo_home.or_else(|| Some(env::home_dir()?.join(".cargo"))).context("set CARGO_HOME")?;
        let registries = workspace.shell.read_dir(cargo_home.join("registry/src")).unwrap_or_default();
        for folder in [cargo_home, workspace.root.clone()].into_iter().chain(registries) {
            compiler_flags.push(format!("--remap-path-prefix={}=", folder.display()));
        }
        Ok(Self { workspace, compiler_flags })
    }

    /// Builds both images, and replaces those that the binary carries.
    pub fn refresh(&self) -> Result<()> {
        // The lock file is among the sources, so it must settle before they are hashed.
        self.run(self.cargo("fetch"))?;
        let hash = self.hash_sources()?;
        for (name, image) in IMAGES.iter().zip(self.build(&hash)?) {
            self.workspace.shell.write_file(format!("{CARRIED}/{name}.elf"), image)?;
        }
        Ok(self.workspace.shell.write_file(format!("{CARRIED}/sources.sha256"), hash + "\n")?)
    }

    /// Lints and builds the firmware, and requires that the carried images came from these sources.
    pub fn check(&self) -> Result<()> {
        let shell = &self.workspace.shell;
        let hash = self.hash_sources()?;
        let names_its_sources = |name| {
            let identity = format!("flatsat-node {name} {}\0", short(&hash));
            shell
                .read_binary_file(format!("{CARRIED}/{name}.elf"))
                .is_ok_and(|image| holds(&image, &identity))
        };
        ensure!(
            shell.read_file(format!("{CARRIED}/sources.sha256")).is_ok_and(|text| text.trim() == hash)
                && IMAGES.into_iter().all(names_its_sources),
            "the images in {CARRIED} were built from other sources; \
             run `cargo xtask firmware`, and commit that folder and {BOARD}/Cargo.lock"
        );
        self.run(self.cargo("fmt --check"))?;
        self.run(self.cargo("clippy --release --locked -- -D warnings"))?;
        self.build(&hash).map(drop)
    }

    fn build(&self, hash: &str) -> Result<Vec<Vec<u8>>> {
        self.run(self.cargo("build --release --locked").env("FLATSAT_SOURCES", short(hash)))?;
        let mut built = Vec::new();
        for name in IMAGES {
            let image = fs::read(self.build_folder().join(TARGET).join("release").join(name))?;
            let size = Size::of(&image)?;
            println!("{name:<10} {size}");
            built.push((name, size, image));
        }
        let checked = built.into_iter().map(|(name, size, image)| {
            size.check().context(name)?;
            Ok(image)
        });
        checked.collect()
    }

    fn build_folder(&self) -> PathBuf {
        self.workspace.target.join("firmware")
    }

    fn cargo(&self, arguments: &str) -> Cmd<'_> {
        self.workspace
            .cargo(arguments)
            .env("CARGO_TARGET_DIR", self.build_folder())
            .env("CARGO_ENCODED_RUSTFLAGS", self.compiler_flags.join("\x1f"))
    }

    fn run(&self, command: Cmd) -> Result<()> {
        let _inside = self.workspace.shell.push_dir(BOARD);
        Ok(command.run()?)
    }

    fn hash_sources(&self) -> Result<String> {
        hash_sources(&self.workspace.root, &SOURCES)
    }
}
