//! Wrong benches are refused before the run, by key and cause.

use std::path::Path;

use crate::run::{TWO_TERMINALS, build};

pub fn assert_bench_refused(bench: &str, key: &str, cause: &str) {
    let Err(error) = build(bench, Path::new(".")) else { panic!("accepted: {bench}") };
    assert!(error.place.ends_with(key) && error.cause.contains(cause), "{bench}\n{error}");
}

fn assert_refused(rest: &str, key: &str, cause: &str) {
    assert_bench_refused(&format!("{TWO_TERMINALS}{rest}"), &format!(": {key}"), cause);
}

#[test]
fn clashes_name_the_model_and_the_key() {
    let model = |kind, rest| format!("[models.x]\nkind = \"mil1553.{kind}\"\n{rest}");
    assert_refused(&model("terminal", "address = 2"), "models.x.address", "two already has address 2");
    assert_refused(&model("controller", ""), "models.x.bus", "bc is already the controller");
    assert_refused(&model("terminal", "address = 3\nbus = \"aft\""), "models.x.bus", "[buses.aft]");
}

#[test]
fn a_frame_that_does_not_fit_is_refused_with_the_figures() {
    let long = "{ to = { terminal = 1, subaddress = 1 }, words = 32";
    let table = format!("minor_frame = \"1ms\"\nminor_frames = 2\nmessages = [{long} }}, {long}");
    let cause = "minor frame 1: the frame needs 1.384ms, but its period is 1ms";
    assert_refused(&format!("{table}, frames = [1] }}]"), "models.bc.minor_frame", cause);
    let cause = "needs 692µs, but no frame has more than 308µs";
    assert_refused(&format!("{table}, name = \"x\", aperiodic = true }}]"), "models.bc.messages.1", cause);
}

#[test]
fn wrong_messages() {
    let to = "to = { terminal = 1, subaddress = 1 }";
    for (row, key, cause) in [
        (String::new(), "", "give `from`, `to` or both"),
        (to.into(), "", "give `words`"),
        (format!("{to}, words = 33"), ".words", "33 is not from 1 to 32"),
        (format!("{to}, words = 1, data = [1, 2]"), ".data", "2 are given, for 1 words"),
        (format!("{to}, data = [65536]"), ".data.0", "65536"),
        (format!("{to}, words = 1, frames = [1]"), ".frames", "1 is not from 0 to 0"),
        (format!("{to}, words = 1, aperiodic = true"), "", "needs a `name`"),
        (format!("{to}, words = 1, name = \"a b\""), ".name", "is not a name"),
        (format!("{to}, from = {{ terminal = 1, subaddress = 2 }}, words = 1"), ".to", "to itself"),
        ("from = { terminal = 31, subaddress = 2 }, words = 1".into(), ".from.terminal", "0 to 30"),
        ("from = { terminal = 1, subaddress = 2 }, data = [1]".into(), ".data", "sends no data"),
        ("terminal = 1, mode = \"rest\"".into(), ".mode", "reset"),
        ("terminal = 1, mode = 32".into(), ".mode", "0 to 31"),
        ("mode = 2".into(), "", "both `terminal` and `mode`"),
    ] {
        let table = format!("minor_frame = \"1ms\"\nmessages = [{{ {row} }}]");
        assert_refused(&table, &format!("models.bc.messages.0{key}"), cause);
    }
    assert_refused(
        "messages = [{ command = 1 }]",
        "models.bc.messages.0",
        "give the controller a `minor_frame`",
    );
    assert_refused("gap = \"3us\"", "models.bc.gap", "3µs is not from 4µs");
}

#[test]
fn wrong_terminals() {
    let one = |rest| format!("address = 3\nsubaddresses = [{{ direction = \"receive\", {rest} }}]");
    for (table, key, cause) in [
        ("address = 31".into(), "address", "31 is not from 0 to 30"),
        ("address = 3\nresponse_time = \"1us\"".into(), "response_time", "is not from 4µs"),
        (one("number = 0"), "subaddresses.0", "subaddress 0 is not from 1 to 30"),
        (one("number = 1, words = 0"), "subaddresses.0.words", "0 is not from 1 to 32"),
        (one("number = 1, queue = 4"), "subaddresses.0.queue", "only a transmit subaddress"),
        (one("number = 1 }, { direction = \"wrap_around\", number = 1"), "subaddresses.1", "twice"),
    ] {
        assert_refused(
            &format!("[models.x]\nkind = \"mil1553.terminal\"\n{table}"),
            &format!("models.x.{key}"),
            cause,
        );
    }
}

#[test]
fn wrong_faults() {
    for (fault, key, cause) in [
        (r#"kind = "parity""#, "", "needs the key \"word\""),
        (r#"kind = "party""#, ".kind", "parity"),
        (r#"kind = "no_response", word = 1"#, ".word", "does not take"),
        (r#"kind = "gap", word = 0, delay = "5us""#, ".word", "0 is not from 1"),
        (r#"kind = "word_count", by = 0"#, ".by", "no fault"),
        (r#"kind = "babble", from = "2s", until = "1s""#, ".until", "later than"),
        (r#"kind = "babble", every = 0"#, ".every", "at least 1"),
    ] {
        assert_refused(
            &format!("[buses.main]\nfaults = [{{ {fault} }}]"),
            &format!("buses.main.faults.0{key}"),
            cause,
        );
    }
    assert_refused("[buses.main]\ntimeout = \"13us\"", "buses.main.timeout", "is not from 14µs");
}

#[test]
fn names_that_clash() {
    let row = |rest| format!("{{ to = {{ terminal = 1, subaddress = 1 }}, words = 2, {rest} }}");
    for (second, key) in [
        (r#"name = "a""#, "name"),
        (r#"name = "b", word_names = ["status"]"#, "word_names"),
        (r#"name = "b", word_names = ["x", "x"]"#, "word_names"),
    ] {
        let table = format!("minor_frame = \"1ms\"\nmessages = [{}, {}]", row(r#"name = "a""#), row(second));
        assert_refused(&table, &format!("models.bc.messages.1.{key}"), "already in use");
    }
    for name in ["rx1", "busy"] {
        let table = format!(
            r#"[models.x]
            kind = "mil1553.terminal"
            address = 3
            subaddresses = [{{ number = 1, direction = "receive" }}, {{ number = 2, direction = "receive", name = "{name}" }}]"#
        );
        assert_refused(&table, "models.x.subaddresses.1.name", "already in use");
    }
}
