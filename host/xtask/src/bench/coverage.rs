//! The LEON3 with `--coverage`, beside QEMU without any, whole process.

use anyhow::{Context, Result, ensure};

use super::lab::Lab;
use super::leon3::{programs, race};
use super::table::{Row, Target};

const REPORT: &str = "coverage.info";

pub fn measure(lab: &Lab) -> Result<Vec<Row>> {
    let (shell, mut rows) = (&lab.workspace.shell, Vec::new());
    for (work, elf) in programs(lab)? {
        if !shell.read_binary_file(&elf)?.windows(11).any(|name| name == b".debug_line") {
            eprintln!("{work} is skipped: it has no line information");
            continue;
        }
        let command = format!("exec --coverage {REPORT}");
        let [ours, theirs] = lab.medians(|| race(lab, &command, &elf)).with_context(|| work.clone())?;
        let is_hit = |line: &str| line.starts_with("DA:") && !line.ends_with(",0");
        ensure!(shell.read_file(REPORT)?.lines().any(is_hit), "{work}: no line is covered");
        let row = Row::new(format!("LEON3 with coverage, {work}"), ours, "ms", Target::Under(1.0));
        rows.push(row.beside("QEMU without", theirs));
    }
    Ok(rows)
}
