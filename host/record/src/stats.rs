//! Counts what a recording holds.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;

use flatsat_core::mil1553::BusId;
use serde::Serialize;

use crate::chapter10::{Damage, Message, ReadError, Reader, TICKS_PER_SECOND};

/// Counts of 1553 messages, by the recorder's flags alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub messages: u64,
    pub rt_to_rt: u64,
    pub errors: u64,
    pub bus_b: u64,
    /// Command, status and data words.
    pub words: u64,
}

impl Counts {
    fn add(&mut self, message: &Message<'_>) {
        let record = message.record_without_words();
        self.messages += 1;
        self.rt_to_rt += u64::from(record.rt_to_rt);
        self.errors += u64::from(record.errors.any());
        self.bus_b += u64::from(record.bus == BusId::B);
        self.words += message.words.len() as u64;
    }

    fn merge(&mut self, other: Self) {
        self.messages += other.messages;
        self.rt_to_rt += other.rt_to_rt;
        self.errors += other.errors;
        self.bus_b += other.bus_b;
        self.words += other.words;
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ChannelStats {
    pub channel: u16,
    pub name: Option<String>,
    #[serde(flatten)]
    pub counts: Counts,
}

/// Serialises to the JSON of `flatsat bus stats`, and displays as its text.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Stats {
    /// Whole packets of every type.
    pub packets: u64,
    #[serde(flatten)]
    pub total: Counts,
    /// The date of the recording's start.
    pub start: Option<String>,
    /// When the earliest and the latest message began, in seconds since the start.
    pub first_s: Option<f64>,
    pub last_s: Option<f64>,
    pub channels: Vec<ChannelStats>,
    #[serde(flatten)]
    pub damage: Damage,
}

impl Stats {
    /// Reads to the end.
    pub fn gather(reader: &mut Reader<impl Read>) -> Result<Self, ReadError> {
        let mut total = Counts::default();
        let mut channels = BTreeMap::<u16, Counts>::new();
        let (mut first, mut last) = (i64::MAX, i64::MIN);
        while let Some(packet) = reader.next_packet()? {
            let mut counts = Counts::default();
            for message in packet.messages {
                counts.add(&message);
                (first, last) = (first.min(message.time), last.max(message.time));
            }
            if counts.messages > 0 {
                total.merge(counts);
                channels.entry(packet.channel).or_default().merge(counts);
            }
        }
        let seconds = |time: i64| (total.messages > 0).then(|| time as f64 / TICKS_PER_SECOND as f64);
        let name = |channel| reader.channel_name(channel).map(str::to_owned);
        Ok(Self {
            packets: reader.packets(),
            total,
            start: reader.start_clock().map(|clock| clock.date_at(0).to_string()),
            first_s: seconds(first),
            last_s: seconds(last),
            channels: channels
                .into_iter()
                .map(|(channel, counts)| ChannelStats { channel, name: name(channel), counts })
                .collect(),
            damage: reader.damage().clone(),
        })
    }
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "start     {}", self.start.as_deref().unwrap_or("unknown"))?;
        writeln!(f, "packets   {}", self.packets)?;
        if self.damage.skipped_bytes > 0 {
            writeln!(f, "skipped   {} bytes", self.damage.skipped_bytes)?;
        }
        let Some((first, last)) = self.first_s.zip(self.last_s) else { return writeln!(f, "messages  0") };
        writeln!(f, "messages  {}, from {first} s to {last} s\n", self.total.messages)?;
        writeln!(f, "channel    messages    RT-to-RT      errors       bus B         words  name")?;
        let mut row = |channel: &dyn fmt::Display, counts: Counts, name: &str| {
            let Counts { messages, rt_to_rt, errors, bus_b, words } = counts;
            let row = format!(
                "{channel:>7} {messages:>11} {rt_to_rt:>11} {errors:>11} {bus_b:>11} {words:>13}  {name}"
            );
            writeln!(f, "{}", row.trim_end())
        };
        for channel in &self.channels {
            row(&channel.channel, channel.counts, channel.name.as_deref().unwrap_or_default())?;
        }
        row(&"all", self.total, "")
    }
}
