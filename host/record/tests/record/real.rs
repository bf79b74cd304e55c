//! Recordings of real buses, against what pychapter10 found in them.

use std::path::Path;

use flatsat_record::chapter10::{Cause, Reader};
use flatsat_record::stats::Stats;
use serde_json::{Value, json};

use crate::support::read;

fn hex(words: &[u16]) -> String {
    words.iter().map(|word| format!("{word:04X}")).collect::<Vec<_>>().join(" ")
}

fn assert_includes(expected: &Value, found: Value, name: &str) {
    for (key, value) in found.as_object().unwrap() {
        assert_eq!(value, &expected[key], "{key} of {name}");
    }
}

#[test]
fn every_count_sum_and_first_message_matches() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/chapter10");
    let Ok(expected) = std::fs::read(folder.join("expected.json")) else {
        return println!("skipped: {} is missing", folder.display());
    };
    let expected: Value = serde_json::from_slice(&expected).unwrap();
    let mut causes = Vec::new();
    for (name, expected) in expected["files"].as_object().unwrap() {
        let file = std::fs::read(folder.join(name)).unwrap();
        let stats = Stats::gather(&mut Reader::new(file.as_slice())).unwrap();
        let contents = read(file.as_slice()).unwrap();
        let words = contents.messages.iter().flat_map(|message| &message.words);
        let found = json!({
            "packets": stats.packets,
            "truncated_tail_bytes": stats.damage.skipped_bytes,
            "messages_1553": stats.total.messages,
            "rt_to_rt": stats.total.rt_to_rt,
            "error_flagged": stats.total.errors,
            "bus_b": stats.total.bus_b,
            "words": stats.total.words,
            "word_sum_mod_2_32": words.fold(0u32, |sum, &word| sum.wrapping_add(word.into())),
        });
        assert_includes(expected, found, name);
        assert!(contents.messages.is_sorted_by_key(|message| message.time), "{name}");
        assert_eq!(contents.dates.len(), contents.messages.len(), "{name}");
        causes.extend(stats.damage.warnings.iter().map(|warning| (warning.offset, warning.cause)));

        let mut first_messages = expected["first_messages"].as_array().unwrap().iter();
        let (mut reader, mut storage) = (Reader::new(file.as_slice()), Vec::new());
        while let Some(packet) = reader.next_packet().unwrap() {
            for (message, expected) in packet.messages.zip(&mut first_messages) {
                let record = message.record(&mut storage);
                let parts = record.parts().unwrap();
                let found = json!({
                    "channel_id": message.channel,
                    "rtc": message.stamp,
                    "block_status": hex(&[message.block_status]),
                    "bus": record.bus,
                    "gap1": record.gaps[0].as_nanos() / 100,
                    "gap2": record.gaps[1].as_nanos() / 100,
                    "command": {
                        "rt": parts.command.address(),
                        "transmit": parts.command.is_transmit(),
                        "subaddress": parts.command.subaddress(),
                        "word_count_field": parts.command.count_or_code(),
                    },
                    "status_words": hex(&[parts.status.unwrap().0]),
                    "data_words": hex(parts.data),
                    "words": hex(record.words),
                });
                assert_includes(expected, found, name);
            }
        }
        assert_eq!(first_messages.len(), 0);
    }
    assert_eq!(causes, [(0, Cause::DataChecksum), (1_042_864, Cause::CutShort { length: 15_636 })]);
}
