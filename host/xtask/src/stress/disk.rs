//! Commands that write to a disk with too little room: a tmpfs in a mount namespace of their own.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Trials;
use super::judge::{Reference, bench};
use super::process::Process;
use super::team::{Harm, Team};
use crate::bench::lab::{Lab, OUT, output};

const FULL: &str = "No space left on device";
const ROOM_KIB: [u32; 16] = [0, 4, 8, 12, 16, 20, 24, 32, 48, 64, 96, 128, 192, 256, 512, 4096];
/// Each with whether the same command, given room, goes on from what is there.
const COMMANDS: [(&str, &str, bool); 4] = [
    ("verify", "verify walk/campaign.toml --jobs 2 --out out", true),
    ("store", "run obsw/bench.toml --local --no-record --for 1s --store out/state", false),
    ("bus cut", "bus cut reference/bus.c10 --terminal 1 --out out/cut.c10", false),
    ("opm export", "opm export lunar/lunar.opl --out out", false),
];

/// Runs a command with so much room in [`OUT`], and then copies what it wrote to the real folder of that name.
fn cramped(kib: u32) -> String {
    // A size of 0 would mean no limit, so one page is taken.
    format!(
        "mkdir -p disk {OUT} && mount -t tmpfs -o size={}k tmpfs disk && echo > disk/taken && mkdir disk/free \
         && mount --bind disk/free {OUT} || exit 99; \"$@\"; status=$?; umount {OUT}; cp -r disk/free/. {OUT}; exit $status",
        kib + 4
    )
}

/// Each file's content, as far as that is the same every time.
fn results(folder: &Path) -> Result<BTreeMap<String, Vec<u8>>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name().display().to_string();
        let mut content = fs::read(folder.join(&name))?;
        match &*name {
            // Resuming shows whether it is readable.
            "journal.jsonl" => continue,
            // A campaign's reports tell how long it took, so only their ends are compared.
            "report.json" | "report.html" if folder.join("journal.jsonl").exists() => {
                content.drain(..content.len().saturating_sub(3));
            }
            _ => {}
        }
        files.insert(name, content);
    }
    Ok(files)
}

pub fn stress(lab: &Lab, trials: &mut Trials) -> Result<()> {
    let (shell, out) = (&lab.workspace.shell, lab.path(OUT));
    let reference = Reference::of(lab, &bench(2, 10, 2000)?)?;
    for script in ROOM_KIB.map(cramped) {
        let launcher = ["unshare", "--mount", "sh", "-c", &script, "sh"];
        let harm = Harm { causes: &[FULL], ..Harm::default() };
        for placement in ["--local", "--spawn"] {
            trials.make(lab, "run", || Team::serve(lab, &launcher, placement)?.judge(&reference, &harm))?;
        }
    }
    ["walk", "obsw", "lunar"].into_iter().try_for_each(|name| lab.demo(name).map(drop))?;
    for (kind, arguments, resumes) in COMMANDS {
        shell.remove_path(OUT)?;
        shell.create_dir(OUT)?;
        output(lab.flatsat(arguments))?;
        let whole = results(&out)?;
        for kib in ROOM_KIB {
            let trial = || {
                let command = lab.launch(&["unshare", "--mount", "sh", "-c", &cramped(kib), "sh"], arguments);
                let mut process = Process::start(lab, "command", command)?;
                if process.finish()?.success() {
                    ensure!(results(&out)? == whole, "it reports success, but its files differ");
                    return Ok("the reference result".into());
                }
                process.require_failure(&[FULL])?;
                for (name, content) in results(&out)? {
                    ensure!(whole.get(&name) == Some(&content), "it leaves a part of {name}");
                }
                if resumes {
                    output(lab.flatsat(arguments))?;
                    ensure!(results(&out)? == whole, "resumed, it gives other files");
                }
                Ok("a named failure".into())
            };
            trials.make(lab, kind, || trial().with_context(|| format!("with {kib} KiB")))?;
        }
    }
    Ok(())
}
