//! Counts what a recording holds.

mod timing;

use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;

use flatsat_core::mil1553::{BusId, Errors, Record};
use serde::Serialize;

pub use timing::{MessageStats, Range};

use crate::chapter10::{Damage, Message, ReadError, Reader, seconds};
use timing::Timing;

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
    #[inline]
    fn add(&mut self, message: &Message<'_>, record: &Record<'_>) {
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
    /// The share of the recording's time that messages took, on both sides together and on each.
    pub load: f64,
    pub load_a: f64,
    pub load_b: f64,
    pub errors_by_kind: ErrorKinds,
}

/// How many messages carry each of the recorder's flags.
pub type ErrorKinds = BTreeMap<&'static str, u64>;

#[derive(Default)]
struct Channel {
    counts: Counts,
    busy_ticks: [u64; 2],
    /// By the set of flags.
    errors: BTreeMap<u16, u64>,
}

fn error_kinds<'a>(channels: impl IntoIterator<Item = &'a Channel>) -> ErrorKinds {
    let mut kinds: ErrorKinds = Errors::from_block_status(u16::MAX).names().map(|name| (name, 0)).collect();
    for (&flags, count) in channels.into_iter().flat_map(|channel| &channel.errors) {
        Errors::from_block_status(flags).names().for_each(|name| *kinds.entry(name).or_default() += count);
    }
    kinds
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
    pub errors_by_kind: ErrorKinds,
    pub by_message: Vec<MessageStats>,
    /// Messages that are not in `by_message`: those without words, or past its limit.
    pub unlisted_messages: u64,
    #[serde(flatten)]
    pub damage: Damage,
}

impl Stats {
    /// Reads to the end.
    pub fn gather(reader: &mut Reader<impl Read>) -> Result<Self, ReadError> {
        let (mut channels, mut timing) = (BTreeMap::<u16, Channel>::new(), Timing::default());
        let (mut first, mut last, mut end) = (i64::MAX, i64::MIN, i64::MIN);
        while let Some(packet) = reader.next_packet()? {
            if packet.messages.clone().next().is_none() {
                continue;
            }
            let channel = channels.entry(packet.channel).or_default();
            for message in packet.messages {
                let record = message.record_without_words();
                let ticks = message.busy_ticks();
                channel.counts.add(&message, &record);
                channel.busy_ticks[usize::from(record.bus == BusId::B)] += ticks;
                if record.errors.any() {
                    *channel.errors.entry(record.errors.bits()).or_default() += 1;
                }
                timing.add(&message, &record);
                (first, last) = (first.min(message.time), last.max(message.time));
                end = end.max(message.time + ticks as i64);
            }
        }
        let mut total = Counts::default();
        channels.values().for_each(|channel| total.merge(channel.counts));
        let seconds = |time: i64| (total.messages > 0).then(|| seconds(time));
        let share = |ticks: u64| ticks as f64 / end.abs_diff(first).max(1) as f64;
        let summarise = |(&number, channel): (&u16, &Channel)| ChannelStats {
            channel: number,
            name: reader.channel_name(number).map(str::to_owned),
            counts: channel.counts,
            load: share(channel.busy_ticks.iter().sum()),
            load_a: share(channel.busy_ticks[0]),
            load_b: share(channel.busy_ticks[1]),
            errors_by_kind: error_kinds([channel]),
        };
        Ok(Self {
            packets: reader.packets(),
            total,
            start: reader.start_clock().map(|clock| clock.date_at(0).to_string()),
            first_s: seconds(first),
            last_s: seconds(last),
            channels: channels.iter().map(summarise).collect(),
            errors_by_kind: error_kinds(channels.values()),
            by_message: timing.list(),
            unlisted_messages: timing.unlisted,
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
        row(&"all", self.total, "")?;
        writeln!(f, "\nchannel     load    bus A    bus B  errors by kind")?;
        for ChannelStats { channel, load, load_a, load_b, errors_by_kind, .. } in &self.channels {
            let [both, a, b] = [load, load_a, load_b].map(|share| 100.0 * share);
            let seen = errors_by_kind.iter().filter(|(_, count)| **count > 0);
            let kinds: Vec<_> = seen.map(|(kind, count)| format!("{kind} {count}")).collect();
            let kinds = if kinds.is_empty() { "none".into() } else { kinds.join(", ") };
            writeln!(f, "{channel:>7} {both:>7.2}% {a:>7.2}% {b:>7.2}%  {kinds}")?;
        }
        writeln!(f, "\n{}", MessageStats::HEADING)?;
        self.by_message.iter().try_for_each(|message| writeln!(f, "{message}"))?;
        match self.unlisted_messages {
            0 => Ok(()),
            count => writeln!(f, "{count} more messages are not listed"),
        }
    }
}
