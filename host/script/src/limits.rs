//! What a script may use up.

use rhai::Engine;

/// Operations between two advances of the clock.
pub const MAX_OPERATIONS: u64 = 10_000_000;
/// What a command, which may go to a node and to the log, counts as.
pub const COMMAND_OPERATIONS: u64 = 50;
/// What a store, a restore or an injection counts as.
pub const STATE_OPERATIONS: u64 = 10_000;
pub const MAX_WAITS: u64 = 50_000_000;
pub const MAX_STATES: usize = 256;
pub const MAX_PRINTED_LINES: u64 = 100_000;
pub const MAX_VARIABLES: usize = 10_000;
pub const ON_VALUES: &str =
    "one value holds at most 1 MiB of text, 65536 array elements and 65536 map entries";
/// Of a printed line, or of a value in a failure.
const MAX_SHOWN_CHARACTERS: usize = 1000;

pub fn apply(engine: &mut Engine) {
    engine.set_max_call_levels(64).set_max_expr_depths(128, 128).set_max_variables(MAX_VARIABLES);
    engine.set_max_string_size(1 << 20).set_max_array_size(1 << 16).set_max_map_size(1 << 16);
}

pub fn shortened(text: &str) -> String {
    match text.char_indices().nth(MAX_SHOWN_CHARACTERS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.into(),
    }
}
