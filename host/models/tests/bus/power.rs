//! The `power` field and the `reset` routine of terminals.

use crate::run::{Run, run, run_for};

/// Each millisecond: a wrap-around is read, terminal 1's data, its last command, and terminal 2's data.
const POLLS: &str = r#"minor_frame = "1ms"
messages = [
    { terminal = 1, mode = 18 },
    { from = { terminal = 1, subaddress = 30 }, words = 1 },
    { from = { terminal = 1, subaddress = 2 }, words = 1 },
    { from = { terminal = 2, subaddress = 2 }, words = 1 },
]
[[timeline]]
at = "0s"
write = "one.tx2.first"
value = 99
[[timeline]]
at = "0s"
write = "one.wrap30"
value = [7]
[[timeline]]
at = "0s"
write = "one.service_request"
value = true
"#;

fn power(model: &str, at: &str, is_on: bool) -> String {
    format!("[[timeline]]\nat = '{at}'\nwrite = '{model}.power'\nvalue = {is_on}\n")
}

/// What came back for each message of a frame.
fn replies(run: &Run, frame: usize) -> Vec<&[u16]> {
    run.outputs.traffic[4 * frame..][..4].iter().map(|message| &message.words[1..]).collect()
}

const AFRESH: [[u16; 2]; 4] = [[0x0800, 0], [0x0800, 0], [0x0800, 11], [0x1000, 21]];

#[test]
fn an_unpowered_terminal_is_silent_and_comes_back_afresh() {
    let switching = power("one", "1.9ms", false) + &power("one", "2.9ms", true);
    let run = run_for("4ms", &format!("{POLLS}{switching}"));
    assert_eq!(replies(&run, 1), [[0x0900, 0x0C41], [0x0900, 7], [0x0900, 99], [0x1000, 21]]);
    assert_eq!(replies(&run, 2), [&[][..], &[], &[], &[0x1000, 21]]);
    assert_eq!(replies(&run, 3), AFRESH);
    assert_eq!((run.int("one.tx2.first"), run.logged("power o")), (11, 2));
}

#[test]
fn a_reset_starts_it_afresh_but_power_that_was_on_does_not() {
    let reset = "[[timeline]]\nat = '1.9ms'\ncall = 'one.reset'\n";
    let run = run_for("3ms", &format!("{POLLS}{}{reset}", power("one", "0.9ms", true)));
    assert_eq!(replies(&run, 1)[2], [0x0900, 99]);
    assert_eq!(replies(&run, 2), AFRESH);
}

#[test]
fn the_fetcher_outlasts_a_payload_that_starts_unpowered_and_is_reset() {
    let models = "[models.fetcher]\nkind = 'camera.fetcher'\n[models.payload]\nkind = 'camera.payload'\n";
    let reset = "[[timeline]]\nat = '503ms'\ncall = 'payload.reset'\n";
    let troubled = run(&format!("{models}power = false\n{}{reset}", power("payload", "100ms", true)));
    let mut early = troubled.outputs.traffic.iter().filter(|message| message.start_us < 100_000).peekable();
    assert!(early.peek().is_some() && early.all(|message| message.words.len() == 1));
    assert!(troubled.outputs.files.len() == 3 && troubled.outputs.files == run(models).outputs.files);
}

#[test]
fn a_terminal_on_a_board_is_refused_by_name() {
    let board = "[models.io]\nkind = 'board'\nat = 'IO1'\n";
    let far = "[models.far]\nkind = 'mil1553.terminal'\naddress = 9\nat = 'IO1'\n";
    let run = run_for("2ms", &format!("{POLLS}{}{board}{far}", power("far", "1ms", false)));
    assert!(run.failure().contains("far: a terminal on a board cannot be powered off"), "{}", run.failure());
}
