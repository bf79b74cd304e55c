//! `cargo xtask`: the one door to setting up, testing and measuring flatsat.

mod bench;
mod setup;
mod test;
mod workspace;

use clap::Parser;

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
    /// Measure the release binary beside its peers, and print a Markdown table
    Bench {
        /// The groups to run; all, if none is named
        #[arg(value_name = "NAME", value_parser = bench::GROUPS.map(|(name, _)| name))]
        groups: Vec<String>,
        /// How many runs each figure is the median of
        #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
        runs: u8,
    },
}

fn main() -> anyhow::Result<()> {
    let task = Task::parse();
    let workspace = Workspace::find()?;
    match task {
        Task::Test { verify_packages } => test::run(&workspace, verify_packages),
        Task::Bench { groups, runs } => bench::run(&workspace, &groups, runs),
    }
}
