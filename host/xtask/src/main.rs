//! `cargo xtask`: the one door to setting up, testing and measuring flatsat.

mod bench;
mod carried;
mod debian;
mod firmware;
mod fuzz;
mod obsw;
mod python;
mod setup;
mod stress;
mod test;
mod tools;
mod workspace;

use clap::Parser;

use crate::firmware::Firmware;
use crate::workspace::Workspace;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about)]
enum Task {
    /// Install what the tests need, then run every check and test
    Test {
        /// Also build each crate from its package, which is slow
        #[arg(long)]
        verify_packages: bool,
    },
    /// Build both firmware images, print their sizes, and put them where the binary takes them from
    Firmware {
        /// Only lint and build, and require that the images there are up to date
        #[arg(long)]
        check: bool,
    },
    /// Build the demo's flight software, and put it where the binary takes it from
    Obsw {
        /// Only require that the program there matches its sources
        #[arg(long)]
        check: bool,
    },
    /// Build the Python package's wheel in target/wheel
    Wheel,
    /// Install programs that the tests run, or else unpack them for target/tools/bin
    Tools {
        #[arg(value_name = "PROGRAM", required = true, value_parser = tools::TOOLS.map(|(name, _)| name))]
        programs: Vec<String>,
    },
    /// Fuzz the parsers, under a cap on memory and time
    Fuzz {
        /// The targets to run; all, if none is named
        #[arg(value_name = "TARGET")]
        targets: Vec<String>,
        /// How long to run each
        #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
        seconds: u32,
    },
    /// Measure the release binary beside its peers, and print a Markdown table
    Bench {
        /// The groups to run; all, if none is named
        #[arg(value_name = "NAME", value_parser = bench::GROUPS.map(|(name, _)| name))]
        groups: Vec<String>,
        /// How many runs each figure is the median of
        #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
        runs: u8,
    },
    /// Try to break distributed runs: bad networks, many nodes, kills, full disks and a simulated week
    Stress(stress::Options),
}

fn main() -> anyhow::Result<()> {
    let task = Task::parse();
    let workspace = Workspace::find()?;
    match task {
        Task::Test { verify_packages } => test::run(&workspace, verify_packages),
        Task::Firmware { check: true } => Firmware::prepare(&workspace)?.check(),
        Task::Firmware { check: false } => Firmware::prepare(&workspace)?.refresh(),
        Task::Obsw { check: true } => obsw::check(&workspace),
        Task::Obsw { check: false } => obsw::refresh(&workspace),
        Task::Wheel => {
            println!("{}", python::wheel(&workspace, &setup::python(&workspace)?)?.display());
            Ok(())
        }
        Task::Tools { programs } => {
            tools::provide(&workspace, &programs.iter().map(String::as_str).collect::<Vec<_>>())
        }
        Task::Stress(options) => stress::run(&workspace, options),
        Task::Fuzz { targets, seconds } => fuzz::run(&workspace, &targets, seconds),
        Task::Bench { groups, runs } => bench::run(&workspace, &groups, runs),
    }
}
