//! `flatsat completions`, in a real bash.

use std::process::Command;

use crate::support::Desk;

/// What bash offers for the last of these words.
fn offers(desk: &Desk, words: &str) -> Vec<String> {
    let script = r#"source flatsat.bash; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _flatsat flatsat "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}""#;
    let mut bash = Command::new("bash");
    bash.args(["-c", script, "bash", "flatsat"]).args(words.split(' '));
    desk.spawn(&mut bash).finish().succeeds().stdout.split_whitespace().map(String::from).collect()
}

#[test]
fn bash_completes_commands_options_and_bundled_names() {
    let desk = Desk::new();
    desk.write("flatsat.bash", desk.run("completions bash").succeeds().stdout);
    assert_eq!(offers(&desk, "bus va"), ["validate"]);
    assert_eq!(offers(&desk, "run bench.toml --spa"), ["--spawn"]);
    assert_eq!(offers(&desk, "new mine --from model-c"), ["model-c", "model-cpp"]);
    let (demos, sources) = (offers(&desk, "demo "), offers(&desk, "new mine --from "));
    for line in desk.run("demo --list").succeeds().stdout.lines() {
        let name = line.split(' ').next().unwrap().into();
        assert!(demos.contains(&name) && sources.contains(&name), "{name}");
    }
    assert!(!offers(&desk, "run --").contains(&"--end-with-stdin".into()));
    let help = desk.run("--help").succeeds().stdout;
    let commands = offers(&desk, "");
    assert!(commands.contains(&"verify".into()));
    for word in commands.iter().filter(|word| !word.starts_with('-')) {
        assert!(help.contains(&format!("\n  {word} ")), "{word} is hidden");
    }
}
