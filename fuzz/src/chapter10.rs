//! Chapter 10 recordings, through all that the `bus` commands do. The first byte picks the command.

use std::collections::HashSet;
use std::io::{self, Cursor};
use std::sync::LazyLock;

use flatsat_core::mil1553::Record;
use flatsat_core::time::Time;
use flatsat_icd::Icd;
use flatsat_record::chapter10::{InTimeOrder, Reader, Writer, cut};
use flatsat_record::diff::{Options, diff};
use flatsat_record::dump::{Layout, dump};
use flatsat_record::filter::Filter;
use flatsat_record::infer::{Driver, Survey};
use flatsat_record::stats::Stats;

use crate::{Seeds, fixture, in_checkout, typed};

const COMMANDS: u8 = 8;
/// In the first byte: leaves the checksums as they are.
const UNMENDED: u8 = 0x80;
const SYNC: [u8; 2] = [0x25, 0xEB];
const LONGEST_SEED_PACKET: usize = 4000;

static TABLE: LazyLock<Icd> = LazyLock::new(|| Icd::parse("table.csv", &fixture(typed::TABLE)).unwrap());

pub fn run(input: &[u8]) {
    let Some((&first, file)) = input.split_first() else { return };
    let file = &if first & UNMENDED == 0 { mended(file) } else { file.to_vec() }[..];
    let (mut reader, all) = (Reader::new(file), Filter::default());
    let list = |layout| {
        let mut text = Vec::new();
        _ = dump(&mut InTimeOrder::new(Reader::new(file)), &all, layout, &mut text);
        String::from_utf8(text).unwrap()
    };
    match first % COMMANDS {
        0 => {
            _ = Stats::gather(&mut reader)
                .map(|stats| (stats.to_string(), serde_json::to_string(&stats).unwrap()))
        }
        1 => _ = list(Layout::Text),
        2 => _ = list(Layout::Csv),
        3 => list(Layout::JsonLines).lines().for_each(|line| _ = line.parse::<serde_json::Value>().unwrap()),
        4 => _ = flatsat_icd::dump::dump(&TABLE, Cursor::new(file), &all, io::sink()),
        5 => _ = Survey::gather(&mut reader).map(|survey| survey.bench(Driver::Schedule)),
        6 => {
            let mut part = Vec::new();
            if let Ok(kept) = cut(&mut reader, |message| all.chooses(message, true), &mut part)
                && kept.messages > 0
            {
                assert_eq!(Stats::gather(&mut Reader::new(&part[..])).unwrap().total.messages, kept.messages);
            }
        }
        _ => {
            let (a, b) = file.split_at(file.len() / 2);
            let options = Options { align: first & 0x40 != 0, show: 5, ..Options::default() };
            _ = diff(Cursor::new(a), Cursor::new(b), &options).map(|report| report.to_string());
        }
    }
}

/// Gives each header its right checksum and drops that of the data, so that mutations get past them.
fn mended(file: &[u8]) -> Vec<u8> {
    let mut file = file.to_vec();
    for start in 0..file.len() {
        if let Some(header) = file[start..].first_chunk_mut::<24>().filter(|it| it.starts_with(&SYNC)) {
            header[14] &= !0b11;
            let words = header[..22].as_chunks().0.iter().map(|&word| u16::from_le_bytes(word));
            let sum = words.fold(0, u16::wrapping_add);
            header[22..].copy_from_slice(&sum.to_le_bytes());
        }
    }
    file
}

pub fn seeds() -> Seeds {
    let real = std::fs::read_dir(in_checkout("../shared/data/chapter10")).into_iter().flatten();
    let real = real.map(|entry| one_packet_of_each_type(&std::fs::read(entry.unwrap().path()).unwrap()));
    let files = real.filter(|file| !file.is_empty()).chain([written(), written().repeat(2)]);
    files.flat_map(|file| (0..COMMANDS).map(move |command| [&[command], &file[..]].concat())).collect()
}

fn written() -> Vec<u8> {
    let mut writer =
        Writer::new(Vec::new(), "2024-02-28T23:59:59Z".parse().unwrap(), ["main", "spare"]).unwrap();
    for (index, message) in (0..).zip(TABLE.messages().iter().cycle().take(12)) {
        let (command, status) = (message.command().0, u16::from(message.terminal) << 11);
        let mut words = [vec![command], message.initial_words()].concat();
        words.insert(if message.transmit { 1 } else { words.len() }, status);
        let record = Record::from_block_status(Time::from_millis(20 * index), 0, 60, &words);
        writer.write(index as usize % 2, &record).unwrap();
    }
    writer.finish(Time::from_secs(1)).unwrap()
}

fn one_packet_of_each_type(mut file: &[u8]) -> Vec<u8> {
    let (mut types, mut kept) = (HashSet::new(), Vec::new());
    while let Some(&[0x25, 0xEB, _, _, a, b, c, d, .., data_type]) = file.first_chunk::<16>()
        && let Some(packet) = file.split_off(..(u32::from_le_bytes([a, b, c, d]) as usize).max(1))
    {
        if packet.len() <= LONGEST_SEED_PACKET && types.insert(data_type) {
            kept.extend(packet);
        }
    }
    kept
}
