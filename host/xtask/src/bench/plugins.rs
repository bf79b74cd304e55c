//! The scheduler's benches, with the counter loaded from a library in C and in Fortran.

use anyhow::Result;
use xshell::cmd;

use super::lab::Lab;
use super::scheduler::{Counter, in_all_shapes};
use super::table::{Row, Target};
use crate::setup::{self, Purpose};

pub fn measure(lab: &Lab) -> Result<Vec<Row>> {
    setup::system_packages(lab.workspace, Purpose::Models)?;
    let (shell, root) = (&lab.workspace.shell, &lab.workspace.root);
    let (sdk, sources) = (root.join("host/plugin/sdk"), root.join("host/xtask/counters"));
    cmd!(shell, "cc -O2 -shared -fPIC -o c.so -I {sdk} {sources}/counter.c").run()?;
    cmd!(shell, "gfortran -O2 -shared -fPIC -o fortran.so {sdk}/flatsat.f90 {sources}/counter.f90").run()?;
    let mut rows = Vec::new();
    for (plural, keys) in [
        ("counters in C", "kind = 'plugin'\nlibrary = 'c.so'"),
        ("counters in Fortran", "kind = 'plugin'\nlibrary = 'fortran.so'"),
    ] {
        rows.extend(in_all_shapes(lab, &Counter { plural, keys, target: Target::AtLeast(2.0) })?);
    }
    Ok(rows)
}
