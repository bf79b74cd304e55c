//! Every `--help` shows an example of its own command, and clap accepts each example.

use clap::{CommandFactory, Parser};

use crate::Command;

/// The words of each `flatsat` line among the examples, up to where the shell takes over.
fn examples(help: &str) -> Vec<Vec<String>> {
    let lines = help.lines().skip_while(|line| !["Example:", "Examples:"].contains(line)).skip(1);
    let words = |line| {
        let words = shlex::split(line).unwrap_or_else(|| panic!("a shell cannot read {line:?}"));
        words.into_iter().take_while(|word| ![">", ">>", "|", "&", "&&"].contains(&word.as_str())).collect()
    };
    lines
        .take_while(|line| !line.is_empty())
        .filter(|line| line.starts_with("  flatsat "))
        .map(words)
        .collect()
}

fn find_faults(command: &clap::Command, above: &[String], faults: &mut Vec<String>) {
    let path = [above, &[command.get_name().into()]].concat();
    let examples = examples(&command.clone().render_long_help().to_string());
    if !examples.iter().any(|words| words.starts_with(&path)) {
        faults.push(format!("`{} --help` has no example of it", path.join(" ")));
    }
    for words in examples {
        faults.extend(Command::try_parse_from(&words).err().map(|error| format!("{words:?}: {error}")));
    }
    for inner in command.get_subcommands().filter(|inner| !inner.is_hide_set()) {
        find_faults(inner, &path, faults);
    }
}

#[test]
fn every_help_has_an_example_that_parses() {
    let mut faults = Vec::new();
    find_faults(&Command::command(), &[], &mut faults);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
