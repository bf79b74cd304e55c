//! Benches for the targets that need a kernel, and programs for a LEON3.

use flatsat_bench::{BenchError, Plan, Registry, Source};
use flatsat_kernel::{Kernel, Time};

use crate::{Seeds, fixture};

const INSTANTS: usize = 12;

pub fn build(source: Source, registry: &Registry) -> Result<Kernel, BenchError> {
    Ok(Plan::parse(source, Vec::new(), registry)?.build_local()?.kernel)
}

/// Runs the next few instants, and says whether the bench can go on.
pub fn run_briefly(kernel: &mut Kernel) -> bool {
    (0..INSTANTS).all(|_| {
        let next = kernel.next_due();
        next == Time::MAX || kernel.run_until(next + Time::from_nanos(1)).is_ok()
    })
}

/// Builds and starts a bench that reads the file `input`.
pub fn try_with_file(text: &str, input: &[u8]) {
    let files = [("input".into(), input.to_vec())].into();
    let source = Source { text: text.into(), files, ..Source::default() };
    if let Ok(mut kernel) = build(source, &flatsat_models::registry())
        && kernel.initialise().is_ok()
        && run_briefly(&mut kernel)
    {
        _ = kernel.exit();
    }
}

/// The slow clock keeps the run short: it is the loader and the reader of DWARF that are on trial.
pub fn elf(input: &[u8]) {
    let bench = "[models.obc]\nkind = 'leon3'\nprogram = 'input'\nengine = 'interpreter'\nclock = '1MHz'\n\
        memory.ram.size = '64MiB'\nvariables = ['selector', 'delivered', 'picture_width']";
    try_with_file(bench, input);
}

pub fn elf_seeds() -> Seeds {
    vec![fixture("host/cli/demos/obsw/obsw.elf")]
}
