//! The `flatsat` command.

mod bus;
mod check;
mod child;
mod completions;
mod console;
mod coverage;
mod demo;
mod exec;
mod failure;
mod folder;
#[cfg(test)]
mod help_examples;
mod join;
mod link;
mod models;
mod node;
mod opm;
mod perfetto;
mod process;
mod run;
mod schema;
mod terminal;
mod test;
mod verdicts;
mod verify;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use flatsat_bench::Source;

pub(crate) use failure::Failure;

/// A spacecraft test bench in software
#[derive(Parser)]
#[command(
    version,
    after_help = "Example:\n  flatsat demo\n\n\
    Exit status: 0 success, 1 the run failed, 2 bad input or usage, 3 undecided."
)]
enum Command {
    /// Run a bundled bench, nodes included, and show its result
    #[command(after_help = "Examples:\n  flatsat demo\n  \
        flatsat demo camera --set models.payload.images.earth=my.png")]
    Demo {
        #[arg(default_value = demo::DEFAULT)]
        name: String,
        /// Name the bundled benches
        #[arg(long)]
        list: bool,
        /// For a demo that is a campaign: how many runs go on at once [default: all cores]
        #[arg(long, value_name = "N", value_parser = verify::jobs())]
        jobs: Option<u16>,
        #[command(flatten)]
        options: run::Options,
    },
    /// Copy a bundled bench out, to edit it
    #[command(after_help = "Example:\n  flatsat new mybench --from camera")]
    New {
        dir: PathBuf,
        /// The bundled bench, as `flatsat demo --list` names it, or a model to build on: model-c, model-cpp,
        /// model-fortran or model-rust
        #[arg(long, value_name = "NAME", default_value = demo::DEFAULT)]
        from: String,
    },
    /// Run a bench, as its server
    #[command(after_help = "Examples:\n  flatsat run bench.toml --for 10s --spawn\n  \
        flatsat run bench.toml --listen 0.0.0.0:15530 --keys keys/server.keys")]
    Run {
        #[arg(value_name = "BENCH.toml")]
        bench: PathBuf,
        /// For a program that starts a bench, and holds a pipe to it
        #[arg(long, hide = true)]
        end_with_stdin: bool,
        #[command(flatten)]
        options: run::Options,
    },
    /// Run test scripts, each on a fresh bench
    #[command(
        after_help = "Examples:\n  flatsat test\n  flatsat test tests --bench bench.toml --junit report.xml"
    )]
    Test(test::Options),
    /// Run a bench many times, and say how likely it is to have its properties
    #[command(after_help = "Without real hardware, models placed on nodes run in this process.\n\n\
        Examples:\n  flatsat verify campaign.toml\n  \
        flatsat verify campaign.toml --set campaign.delta=0.02 --out results")]
    Verify {
        #[arg(value_name = "CAMPAIGN.toml")]
        campaign: PathBuf,
        #[command(flatten)]
        options: verify::Options,
    },
    /// Judge a recorded trace by timed properties
    #[command(after_help = "Example:\n  flatsat check runs/walk-1/values.csv --properties campaign.toml")]
    Check(check::Options),
    /// Turn OPM system models into BOMs and HLA FOMs, and run them
    #[command(subcommand, after_help = "Example:\n  flatsat opm export mission.opz --out mission")]
    Opm(opm::Command),
    /// List the built-in kinds of model, or a bench's fields and routines
    #[command(after_help = "Examples:\n  flatsat models\n  flatsat models bench.toml --json")]
    Models(models::Options),
    /// Run the models that a bench places on one node, for its server
    #[command(
        after_help = "Example:\n  flatsat join bench.toml --as IO1 --server desk:15530 --keys node.keys"
    )]
    Join(join::Options),
    /// Run a LEON3 program, with its UART on the terminal and its exit code as the status
    #[command(after_help = "Example:\n  flatsat exec hello.elf --set clock=50MHz")]
    Exec(exec::Options),
    /// Make keys for links between machines, and measure such links
    #[command(subcommand, after_help = "Example:\n  flatsat link test")]
    Link(link::Command),
    /// Make and read 1553 recordings
    #[command(subcommand, after_help = "Example:\n  flatsat bus dump runs/camera-1/bus.c10")]
    Bus(bus::Command),
    /// Flash an I/O board, and read its log
    #[command(subcommand, after_help = "Example:\n  flatsat node flash")]
    Node(node::Command),
    /// Print a JSON Schema of bench and campaign files, for editors
    #[command(after_help = "Example:\n  flatsat schema > flatsat.schema.json")]
    Schema,
    /// Print a script that makes a shell complete flatsat's arguments
    #[command(after_help = "Examples:\n  \
        flatsat completions bash > ~/.local/share/bash-completion/completions/flatsat\n  \
        flatsat completions fish > ~/.config/fish/completions/flatsat.fish")]
    Completions { shell: clap_complete::Shell },
    #[command(name = child::COMMAND, hide = true)]
    Child,
    #[command(name = flatsat_campaign::workers::COMMAND, hide = true)]
    Worker,
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Demo { list: true, .. } => demo::list(),
        Command::Demo { name, jobs, options, .. } => demo::run(&name, jobs, options),
        Command::New { dir, from } => demo::copy(&from, &dir).and_then(|()| schema::write_for_editors(&dir)),
        Command::Run { bench, end_with_stdin, options } => {
            (if end_with_stdin { process::end_with_stdin() } else { Ok(()) })
                .and_then(|()| Ok(Source::read(&bench)?))
                .and_then(|source| run::run(source, &run::name_of(&bench), options))
        }
        Command::Test(options) => test::run(options),
        Command::Verify { campaign, options } => verify::run(&campaign, options),
        Command::Check(options) => check::run(options),
        Command::Opm(command) => opm::run(command),
        Command::Models(options) => models::run(options),
        Command::Join(options) => join::run(options),
        Command::Exec(options) => return exec::run(options).map_or_else(Failure::report, ExitCode::from),
        Command::Link(command) => link::run(command),
        Command::Bus(command) => bus::run(command),
        Command::Node(command) => node::run(command),
        Command::Schema => terminal::print(schema::text()),
        Command::Completions { shell } => completions::run(shell),
        Command::Child => child::work(),
        Command::Worker => child::work_for_campaign(),
    };
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
