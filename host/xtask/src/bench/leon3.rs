//! The LEON3 beside QEMU's, whole process, and the flight software demo.
//!
//! `FLATSAT_BENCH_GUESTS` may name a folder of further ELF files, such as RTEMS's benchmarks.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, cmd};

use super::lab::{Lab, OUT, Summary, json, output, timed};
use super::table::{Row, Target};
use crate::setup::{self, Purpose};
use crate::tools;

const FURTHER_GUESTS: &str = "FLATSAT_BENCH_GUESTS";
const HELLO: &str = "hello";
/// The programs in `guests/`.
const GUESTS: [(&str, &str); 5] = [
    (HELLO, "a hello world"),
    ("dispatch", "indirect jumps"),
    ("bytes", "byte handling"),
    ("divide", "division"),
    ("large", "500 KiB of code"),
];
const COMPILER_FLAGS: &str = "-m32 -mcpu=leon3 -O2 -g -Wall -ffreestanding -fno-strict-aliasing -fno-pie \
    -fno-stack-protector -nostdlib -static -no-pie -Wl,--build-id=none -Wl,--no-warn-rwx-segments";

pub fn measure(lab: &Lab) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (work, elf) in programs(lab)? {
        let [ours, theirs] = lab.medians(|| race(lab, "exec", &elf)).with_context(|| work.clone())?;
        let target = if elf == lab.path(HELLO) { Target::Under(1.0) } else { Target::AtMost(0.5) };
        rows.push(Row::new(format!("LEON3, {work}"), ours, "ms", target).beside("QEMU", theirs));
    }
    let [speed] = lab.medians(|| demo_speed(lab))?;
    rows.push(Row::new("`obsw`, local, whole process", speed, "x real time", Target::AtLeast(200.0)));
    Ok(rows)
}

/// Compiles one of the programs in `guests/`, and gives its ELF file.
pub fn build_guest(lab: &Lab, name: &str) -> Result<PathBuf> {
    let (shell, elf, flags) = (&lab.workspace.shell, lab.path(name), COMPILER_FLAGS.split(' '));
    let _inside = shell.push_dir(lab.workspace.root.join("host/xtask/guests"));
    cmd!(shell, "sparc64-linux-gnu-gcc {flags...} -T link.ld start.S {name}.c -o {elf}").quiet().run()?;
    Ok(elf)
}

/// What each program does, and its ELF file.
pub fn programs(lab: &Lab) -> Result<Vec<(String, PathBuf)>> {
    setup::system_packages(lab.workspace, Purpose::Peers)?;
    tools::provide(lab.workspace, &["qemu-system-sparc"])?;
    let (shell, root) = (&lab.workspace.shell, &lab.workspace.root);
    let mut programs = Vec::new();
    for (name, work) in GUESTS {
        programs.push((work.into(), build_guest(lab, name)?));
    }
    let (script, elf) = (root.join("../shared/peers/leon3/build.sh"), lab.path("kernels"));
    if script.exists() {
        output(cmd!(shell, "sh {script} {elf}"))?;
        programs.push(("CRC, recursion, sorting and matrices".into(), elf));
    } else {
        eprintln!("The four kernels are skipped: {} is missing", script.display());
    }
    if let Some(folder) = std::env::var_os(FURTHER_GUESTS) {
        for elf in shell.read_dir(std::path::absolute(folder)?).context(FURTHER_GUESTS)? {
            programs.push((format!("`{}`", elf.file_stem().unwrap_or_default().display()), elf));
        }
    }
    Ok(programs)
}

/// Our milliseconds and QEMU's.
pub fn race(lab: &Lab, command: &str, elf: &Path) -> Result<[f64; 2]> {
    let run = |command: Cmd| timed(|| Ok(String::from_utf8_lossy(&output(command)?).into_owned()));
    let (ours, our_time) = run(lab.flatsat(command).arg(elf))?;
    let (theirs, their_time) =
        run(cmd!(lab.workspace.shell, "env qemu-system-sparc -M leon3_generic -nographic -kernel {elf}"))?;
    ensure!(!results(&theirs).is_empty(), "the program printed no result under QEMU");
    ensure!(results(&ours) == results(&theirs), "flatsat printed\n{ours}\nbut QEMU printed\n{theirs}");
    Ok([our_time, their_time].map(|seconds| 1e3 * seconds))
}

/// Leaves out the lines in which a program reports its own speed, since QEMU gives it the host's clock.
fn results(printed: &str) -> Vec<&str> {
    let is_speed = |line: &str| ["seconds", "Second", " sec", "MIPS"].iter().any(|unit| line.contains(unit));
    printed.lines().filter(|line| !is_speed(line)).collect()
}

fn demo_speed(lab: &Lab) -> Result<[f64; 1]> {
    lab.workspace.shell.remove_path(OUT)?;
    let command = lab.flatsat(&format!("demo obsw --local --speed max --out {OUT} --json"));
    let (run, seconds) = timed(|| json::<Summary>(command))?;
    lab.require_pictures()?;
    Ok([run.sim_s / seconds])
}
