//! `flatsat opm`.

mod export;
mod run;

use crate::Failure;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a model as a BOM, an HLA FOM, OPL text and a report
    #[command(after_help = "Examples:\n  flatsat opm export mission.opz --out mission\n  \
        flatsat opm export mine.opl shuttle.opl --out federation")]
    Export(export::Options),
    /// Run a model, and say what happened, what never can, and what is still waiting
    #[command(after_help = "Examples:\n  flatsat opm run mission.opz\n  \
        flatsat opm run mission.opl --for 8h --seed 3 --json")]
    Run(Box<run::Options>),
}

pub fn run(command: Command) -> Result<(), Failure> {
    match command {
        Command::Export(options) => export::run(options),
        Command::Run(options) => run::run(*options),
    }
}
