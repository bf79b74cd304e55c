//! `[[buses.NAME.faults]]`.

use crate::run::{Run, run_for};

fn run_with(fault: &str) -> Run {
    let schedule = r#"minor_frame = "2ms"
        messages = [
            { name = "first", from = { terminal = 1, subaddress = 2 }, words = 2 },
            { name = "second", from = { terminal = 2, subaddress = 2 }, words = 2 },
        ]"#;
    run_for("20ms", &format!("{schedule}\n[buses.main]\nfaults = [{{ {fault} }}]"))
}

#[test]
fn every_kind_strikes_once_and_is_named() {
    for (fault, flags) in [
        (r#"kind = "parity", word = 2"#, "message invalid_word"),
        (r#"kind = "sync", word = 3"#, "message sync"),
        (r#"kind = "manchester", word = 0"#, "message timeout invalid_word"),
        (r#"kind = "bit_count", word = 1, by = -2"#, "message invalid_word"),
        (r#"kind = "corrupt", word = 2, mask = 0xFF00"#, ""),
        (r#"kind = "gap", word = 3, delay = "4us""#, "message format"),
        (r#"kind = "word_count", by = 1"#, "message word_count"),
        (r#"kind = "late_response", delay = "20us""#, "message timeout"),
        (r#"kind = "no_response""#, "message timeout"),
        (r#"kind = "wrong_address", address = 7"#, "message format"),
        (r#"kind = "babble""#, "message word_count"),
        (r#"kind = "dead_bus""#, "message timeout"),
    ] {
        let run = run_with(&format!("{fault}, times = 1"));
        assert_eq!(run.outputs.traffic[0].errors.names().collect::<Vec<_>>().join(" "), flags, "{fault}");
        let counts = ["main.faults", "bc.first.failures", "bc.second.failures"].map(|path| run.int(path));
        assert_eq!(counts, [1, i64::from(!flags.is_empty()), 0], "{fault}");
    }
}

#[test]
fn a_fault_chooses_its_messages_by_address_time_and_turn() {
    let run = run_with(
        r#"kind = "no_response", terminal = 2, direction = "transmit", from = "4ms", until = "16ms", every = 2"#,
    );
    let struck = run.outputs.traffic.iter().filter(|message| message.errors.any());
    assert_eq!(struck.map(|message| message.start_us).collect::<Vec<_>>(), [4_086, 8_086, 12_086]);
}

#[test]
fn a_fault_that_never_strikes_is_reported() {
    assert_eq!(run_with(r#"kind = "parity", word = 30"#).logged("faults.0 struck no message"), 1);
    assert_eq!(run_with(r#"kind = "no_response", channel = "B""#).logged("faults.0 struck no message"), 1);
}
