//! `[[buses.NAME.faults]]`.

use crate::run::{Run, run_for};

pub const SCHEDULE: &str = r#"minor_frame = "2ms"
        messages = [
            { name = "first", from = { terminal = 1, subaddress = 2 }, words = 2 },
            { name = "second", from = { terminal = 2, subaddress = 2 }, words = 2 },
        ]"#;

/// With the flags that each is recorded with.
pub const EVERY_KIND: [(&str, &str); 12] = [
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
];

pub fn run_with(fault: &str) -> Run {
    run_for("20ms", &format!("{SCHEDULE}\n[buses.main]\nfaults = [{{ {fault} }}]"))
}

#[test]
fn every_kind_strikes_once_and_is_named() {
    for (fault, flags) in EVERY_KIND {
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

#[test]
fn in_a_transfer_between_terminals_a_fault_strikes_the_reply_of_the_one_that_it_names() {
    let strike = |fault: &str, terminal: u8| {
        let bench = format!(
            r#"minor_frame = "2ms"
            messages = [{{ from = {{ terminal = 1, subaddress = 2 }}, to = {{ terminal = 2, subaddress = 1 }}, words = 2 }}]
            [buses.main]
            faults = [{{ terminal = {terminal}, {fault} }}]"#
        );
        let run = run_for("2ms", &bench);
        assert!(run.outputs.traffic[0].errors.any() && run.int("main.faults") == 1, "{fault}");
        run.outputs.traffic[0].words[2..].to_vec()
    };
    assert_eq!(strike(r#"kind = "no_response""#, 1), [0; 0]);
    assert_eq!(strike(r#"kind = "no_response""#, 2), [0x0800, 11, 12]);
    assert_eq!(strike(r#"kind = "late_response", delay = "20us""#, 2), [0x0800, 11, 12]);
    assert_eq!(strike(r#"kind = "wrong_address", address = 7"#, 2), [0x0800, 11, 12, 0x3800]);
    let babble = strike(r#"kind = "babble""#, 2);
    assert_eq!((&babble[..4], babble.len()), (&[0x0800, 11, 12, 0x1000][..], 3 + 36));
}
