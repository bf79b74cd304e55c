//! Fuzz targets for flatsat's parsers, in one program so that it links once. `cargo xtask fuzz` runs them.
//!
//! `FLATSAT_FUZZ_TARGET` picks the target; without it, the program lists them. If `FLATSAT_FUZZ_SEEDS`
//! names a folder, the target's first inputs are written there. Built without the `engine` feature,
//! it runs the target on the files given as arguments.

#![cfg_attr(feature = "engine", no_main)]

mod benches;
mod chapter10;
mod ethernet_chip;
mod gateway;
mod instructions;
mod opm;
mod serial;
mod states;
mod steps;
mod typed;

// The processor's tests lend their rig.
#[allow(dead_code)]
#[path = "../../host/sparc/tests/cpu/assemble.rs"]
mod assemble;
#[allow(dead_code, unused_imports)]
#[path = "../../host/sparc/tests/cpu/engines.rs"]
mod engines;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs, process};

type Seeds = Vec<Vec<u8>>;
/// Its name, what it does with an input, and its first inputs. A refusal is fine, and a panic is a finding.
type Target = (&'static str, fn(&[u8]), fn() -> Seeds);

const TARGETS: &[Target] = &[
    ("chapter10", chapter10::run, chapter10::seeds),
    ("node", serial::node, serial::node_seeds),
    ("reports", serial::reports, serial::report_seeds),
    ("opl", opm::run, opm::opl_seeds),
    ("opcat", opm::run, opm::opcat_seeds),
    ("states", states::run, states::seeds),
    ("instructions", instructions::run, instructions::seeds),
    ("smc91c111", ethernet_chip::run, ethernet_chip::seeds),
    ("gateway", gateway::run, gateway::seeds),
    ("conditions", typed::condition, typed::condition_seeds),
    ("tables", typed::table, typed::table_seeds),
    ("elf", benches::elf, benches::elf_seeds),
];

static RUN: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    let Ok(chosen) = env::var("FLATSAT_FUZZ_TARGET") else {
        TARGETS.iter().for_each(|(name, ..)| println!("{name}"));
        process::exit(0)
    };
    let (_, run, seeds) = TARGETS.iter().find(|(name, ..)| *name == chosen).expect("there is no such target");
    if let Some(folder) = env::var_os("FLATSAT_FUZZ_SEEDS") {
        for (number, seed) in seeds().iter().enumerate() {
            fs::write(Path::new(&folder).join(format!("seed-{number}")), seed).unwrap();
        }
    }
    *run
});

fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn fixture(path: &str) -> Vec<u8> {
    fs::read(in_checkout(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// What stands between double quotes in a file of tests.
fn quoted_in(path: &str) -> impl Iterator<Item = String> {
    let source = String::from_utf8(fixture(path)).unwrap().replace("\\\"", "'").replace("\\\n", "");
    source.split('"').skip(1).step_by(2).map(|text| text.replace("\\n", "\n")).collect::<Vec<_>>().into_iter()
}

#[cfg(feature = "engine")]
libfuzzer_sys::fuzz_target!(init: LazyLock::force(&RUN), |input: &[u8]| RUN(input));

#[cfg(not(feature = "engine"))]
fn main() {
    let run = *RUN;
    env::args_os().skip(1).for_each(|file| run(&fs::read(file).unwrap()));
}
