//! Traffic to record, hand-made packets, and a reader that keeps everything.

use flatsat_core::mil1553::Record;
use flatsat_core::time::Time;
use flatsat_record::chapter10::{Damage, InTimeOrder, ReadError, Reader, Writer};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub const EPOCH: &str = "2024-02-28T23:59:59.1234567Z";

pub fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1553),
        failure_persistence: None,
        ..Default::default()
    }
}

/// A message, as written or as read. `time` is in ticks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sent {
    pub time: i64,
    pub channel: u16,
    pub block_status: u16,
    pub gap_word: u16,
    pub words: Vec<u16>,
}

impl Sent {
    pub fn at(time: Time, words: &[u16]) -> Self {
        Self { time: (time.as_nanos() / 100) as i64, channel: 2, words: words.to_vec(), ..Self::default() }
    }

    pub fn record(&self) -> Record<'_> {
        let start = Time::from_nanos(self.time as u64 * 100);
        Record::from_block_status(start, self.block_status, self.gap_word, &self.words)
    }

    pub fn end(&self) -> Time {
        let Record { start, gaps, words, .. } = self.record();
        start + Time::from_micros(20) * words.len() as u64 + gaps[0] + gaps[1]
    }
}

/// Overlapping messages on three buses in the order of their ends, with silences up to `longest` ticks.
pub fn traffic(longest: i64) -> impl Strategy<Value = Vec<Sent>> {
    let pause = prop_oneof![20 => 1..9000i64, 8 => 1..1_500_000i64, 1 => 1..longest];
    let message = (pause, 2..5u16, any::<(u16, u16)>(), prop::collection::vec(any::<u16>(), 0..40));
    prop::collection::vec(message, 0..60).prop_map(|messages| {
        let (mut time, mut all) = (0, Vec::<Sent>::new());
        for (pause, channel, (flags, gap_word), words) in messages {
            let busy =
                all.iter().rfind(|sent| sent.channel == channel).map_or(0, |sent| sent.end().as_nanos());
            time = (time + pause).max(busy as i64 / 100);
            all.push(Sent { time, channel, block_status: flags & 0x3E38, gap_word, words });
        }
        all.sort_by_key(Sent::end);
        all
    })
}

pub fn writer(epoch: &str) -> Writer<Vec<u8>> {
    Writer::new(Vec::new(), epoch.parse().unwrap(), ["one", "two", "three"]).unwrap()
}

pub fn record(epoch: &str, traffic: &[Sent]) -> Vec<u8> {
    let mut writer = writer(epoch);
    for sent in traffic {
        writer.write(usize::from(sent.channel - 2), &sent.record()).unwrap();
    }
    writer.finish(traffic.last().map_or(Time::ZERO, Sent::end)).unwrap()
}

#[derive(Debug, Default, PartialEq)]
pub struct Contents {
    pub messages: Vec<Sent>,
    pub dates: Vec<String>,
    pub damage: Damage,
}

pub fn read(file: impl std::io::Read) -> Result<Contents, ReadError> {
    let (mut ordered, mut contents) = (InTimeOrder::new(Reader::new(file)), Contents::default());
    while let Some(message) = ordered.next_message()? {
        contents.dates.extend(message.clock.map(|clock| clock.date_at(message.time).to_string()));
        contents.messages.push(Sent {
            time: message.time,
            channel: message.channel,
            block_status: message.block_status,
            gap_word: message.gap_word,
            words: message.record(&mut Vec::new()).words.to_vec(),
        });
    }
    contents.damage = ordered.reader().damage().clone();
    Ok(contents)
}

pub fn bytes_of(words: &[u16]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub fn word_sum(bytes: &[u8]) -> u16 {
    bytes.chunks(2).fold(0, |sum, pair| sum.wrapping_add(u16::from_le_bytes([pair[0], pair[1]])))
}

pub fn header(data_type: u8, flags: u8, counter: u64, packet_length: u32, data_length: u32) -> Vec<u8> {
    let mut bytes = vec![0x25, 0xEB, 7, 0];
    bytes.extend(packet_length.to_le_bytes());
    bytes.extend(data_length.to_le_bytes());
    bytes.extend([3, 0, flags, data_type]);
    bytes.extend(&counter.to_le_bytes()[..6]);
    bytes.extend(word_sum(&bytes).to_le_bytes());
    bytes
}

/// A packet on channel 7 without a data checksum.
pub fn packet(data_type: u8, flags: u8, counter: u64, secondary: &[u8], body: &[u8]) -> Vec<u8> {
    let length = (24 + secondary.len() + body.len()).next_multiple_of(4);
    let header = header(data_type, flags, counter, length as u32, body.len() as u32);
    let mut bytes = [&header, secondary, body].concat();
    bytes.resize(length, 0);
    bytes
}

/// A 1553 body with a one-word message for each stamp.
pub fn body(stamps: &[u64]) -> Vec<u8> {
    let mut body = (1 << 30 | stamps.len() as u32).to_le_bytes().to_vec();
    for stamp in stamps {
        body.extend(stamp.to_le_bytes());
        body.extend(bytes_of(&[0, 0, 2, 0xFC01]));
    }
    body
}
