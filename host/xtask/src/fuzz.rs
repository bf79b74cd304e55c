//! `cargo xtask fuzz`: runs the targets of `fuzz/` under libFuzzer, one after another.

use std::fs::File;

use anyhow::{Result, bail, ensure};
use xshell::cmd;

use crate::workspace::Workspace;

/// An input that needs more memory or more seconds than this is a finding.
const LIMITS: [&str; 2] = ["-rss_limit_mb=1024", "-timeout=10"];

pub fn run(workspace: &Workspace, chosen: &[String], seconds: u32) -> Result<()> {
    let Workspace { shell, root, target } = workspace;
    // The dev profile checks overflow and debug assertions. Cargo keeps what a wrapper built apart.
    let build = workspace.cargo("build --package flatsat-fuzz --features engine");
    build.env("RUSTC_WORKSPACE_WRAPPER", root.join("fuzz/instrument")).run()?;
    let program = target.join("debug/flatsat-fuzz");
    let listed = cmd!(shell, "{program}").env_remove("FLATSAT_FUZZ_TARGET").read()?;
    let known: Vec<_> = listed.lines().collect();
    if let Some(name) = chosen.iter().find(|name| !known.contains(&name.as_str())) {
        bail!("there is no target {name}; choose from {}", known.join(", "));
    }
    let mut failed = Vec::new();
    println!("| Target | Executions | Edges covered |\n|---|---|---|");
    for name in known.into_iter().filter(|name| chosen.is_empty() || chosen.iter().any(|it| it == name)) {
        let folder = target.join("fuzz").join(name);
        let (corpus, log) = (shell.create_dir(folder.join("corpus"))?, folder.join("log"));
        let time = format!("-max_total_time={seconds}");
        let fuzz = cmd!(shell, "{program} {LIMITS...} {time} -artifact_prefix={folder}/ {corpus}");
        let fuzz = fuzz.env("FLATSAT_FUZZ_TARGET", name).env("FLATSAT_FUZZ_SEEDS", &corpus);
        if !std::process::Command::from(fuzz).stderr(File::create(&log)?).status()?.success() {
            failed.push(log.display().to_string());
        }
        let text = shell.read_binary_file(&log)?;
        let (executions, edges) = progress(&String::from_utf8_lossy(&text)).unwrap_or_default();
        println!("| {name} | {executions} | {edges} |");
    }
    ensure!(failed.is_empty(), "there are findings; see the end of {}", failed.join(", "));
    Ok(())
}

/// From the last line like `#4096 pulse cov: 812 ft: ...`.
fn progress(log: &str) -> Option<(u64, u64)> {
    log.lines().rev().find_map(|line| {
        match line.strip_prefix('#')?.split_whitespace().collect::<Vec<_>>()[..] {
            [executions, _, "cov:", edges, ..] => Some((executions.parse().ok()?, edges.parse().ok()?)),
            _ => None,
        }
    })
}
