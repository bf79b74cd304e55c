//! `flatsat completions`: a script that makes a shell complete flatsat's arguments.

use clap::{ArgGroup, CommandFactory, Id};
use clap_complete::Shell;
use flatsat_plugin::TEMPLATES;

use crate::{Command, Failure, demo, terminal};

/// `command` without its hidden commands and options, which clap_complete would offer.
fn visible(command: &'static clap::Command) -> clap::Command {
    let arguments = || command.get_arguments().filter(|argument| !argument.is_hide_set());
    let is_visible = |id: &&Id| arguments().any(|argument| argument.get_id() == *id);
    let group = |group: &ArgGroup| {
        ArgGroup::new(group.get_id()).multiple(true).args(group.get_args().filter(is_visible))
    };
    clap::Command::new(command.get_name())
        .about(command.get_about().cloned().unwrap_or_default())
        .args(arguments())
        .groups(command.get_groups().map(group))
        .subcommands(command.get_subcommands().filter(|inner| !inner.is_hide_set()).map(visible))
}

pub fn run(shell: Shell) -> Result<(), Failure> {
    let demos: Vec<_> = demo::names().collect();
    let sources = [&demos[..], &TEMPLATES.map(|template| template.name)].concat();
    let mut command = visible(Box::leak(Command::command().into()))
        .version(env!("CARGO_PKG_VERSION"))
        .mut_subcommand("demo", |demo| demo.mut_arg("name", |name| name.value_parser(demos.clone())))
        .mut_subcommand("new", |new| new.mut_arg("from", |from| from.value_parser(sources)));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "flatsat", &mut script);
    terminal::print(String::from_utf8_lossy(&script).trim())?;
    match shell {
        // Its script for fish leaves out the values of positional arguments.
        Shell::Fish => terminal::print(format_args!(
            "complete -c flatsat -n '__fish_flatsat_using_subcommand demo' -f -a '{}'",
            demos.join(" ")
        )),
        _ => Ok(()),
    }
}
