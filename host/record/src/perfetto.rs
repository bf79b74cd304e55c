//! Task switches and bus messages as one Perfetto trace: a stream of `TracePacket`s with track events.

use std::collections::HashMap;
use std::io::{self, Write};

use flatsat_core::mil1553::{Record, timing};
use flatsat_core::time::Time;
use prost::Message;

use crate::dump::describe;

/// Further tasks appear only on their processor's track.
const MAX_TASK_TRACKS: usize = 4096;
/// Of a gap as recorded, this much lies within the words on its two sides.
const GAP_OVERLAP: Time = Time::from_micros(2);

// The parts of Perfetto's messages that are used, with its field numbers.

#[derive(Message)]
struct Trace {
    #[prost(message, optional, tag = "1")]
    packet: Option<Packet>,
}

#[derive(Message)]
struct Packet {
    #[prost(uint64, optional, tag = "8")]
    timestamp: Option<u64>,
    #[prost(uint32, tag = "10")]
    trusted_packet_sequence_id: u32,
    #[prost(message, optional, tag = "11")]
    track_event: Option<TrackEvent>,
    #[prost(message, optional, tag = "60")]
    track_descriptor: Option<TrackDescriptor>,
}

#[derive(Message)]
struct TrackDescriptor {
    #[prost(uint64, tag = "1")]
    uuid: u64,
    #[prost(string, tag = "2")]
    name: String,
}

#[derive(Message)]
struct TrackEvent {
    #[prost(message, repeated, tag = "4")]
    debug_annotations: Vec<Annotation>,
    #[prost(int32, tag = "9")]
    kind: i32,
    #[prost(uint64, tag = "11")]
    track_uuid: u64,
    #[prost(string, tag = "23")]
    name: String,
}

#[derive(Message)]
struct Annotation {
    #[prost(string, tag = "6")]
    string_value: String,
    #[prost(string, tag = "10")]
    name: String,
}

#[derive(Clone, Copy)]
enum Kind {
    Begin = 1,
    End = 2,
    Instant = 3,
}

pub struct Writer<W: Write> {
    out: W,
    /// By name.
    tracks: HashMap<String, u64>,
    /// Each processor, and the tracks on which its running task has a slice open.
    running: Vec<(String, Vec<u64>)>,
    /// By track, in the trace's time.
    busy_until: HashMap<u64, Time>,
    /// How far restores have put the trace's time ahead of the bench's.
    shift: Time,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W) -> Self {
        Self {
            out,
            tracks: HashMap::new(),
            running: Vec::new(),
            busy_until: HashMap::new(),
            shift: Time::ZERO,
        }
    }

    fn write(&mut self, packet: Packet) -> io::Result<()> {
        let packet = Some(Packet { trusted_packet_sequence_id: 1, ..packet });
        self.out.write_all(&Trace { packet }.encode_to_vec())
    }

    fn track(&mut self, name: String) -> io::Result<u64> {
        if let Some(&uuid) = self.tracks.get(&name) {
            return Ok(uuid);
        }
        let uuid = self.tracks.len() as u64 + 1;
        self.tracks.insert(name.clone(), uuid);
        self.write(Packet { track_descriptor: Some(TrackDescriptor { uuid, name }), ..Default::default() })?;
        Ok(uuid)
    }

    fn event(
        &mut self,
        time: Time,
        track: u64,
        kind: Kind,
        name: &str,
        notes: &[(&str, String)],
    ) -> io::Result<()> {
        let note =
            |(name, text): &(&str, String)| Annotation { name: (*name).into(), string_value: text.clone() };
        let debug_annotations = notes.iter().filter(|(_, text)| !text.is_empty()).map(note).collect();
        let event = TrackEvent { debug_annotations, kind: kind as i32, track_uuid: track, name: name.into() };
        let timestamp = Some((time + self.shift).as_nanos());
        self.write(Packet { timestamp, track_event: Some(event), ..Default::default() })
    }

    /// From `time` on the processor runs the task with this ID and name, or none.
    pub fn switch(&mut self, time: Time, processor: &str, task: Option<(u32, &str)>) -> io::Result<()> {
        if let Some(place) = self.running.iter().position(|(name, _)| name == processor) {
            for track in self.running.remove(place).1 {
                self.event(time, track, Kind::End, "", &[])?;
            }
        }
        let Some((id, name)) = task else { return Ok(()) };
        let id = format!("{id:#010x}");
        let name = if name.is_empty() { &id } else { name };
        let (mut tracks, own) = (vec![self.track(processor.into())?], format!("{processor} {id} {name}"));
        if self.tracks.len() < MAX_TASK_TRACKS || self.tracks.contains_key(&own) {
            tracks.push(self.track(own)?);
        }
        for &track in &tracks {
            self.event(time, track, Kind::Begin, name, &[("id", id.clone())])?;
        }
        self.running.push((processor.into(), tracks));
        Ok(())
    }

    /// A message lasts from its first word to its last. One that starts within another is only a mark.
    pub fn message(&mut self, bus: &str, record: &Record) -> io::Result<()> {
        let track = self.track(format!("{bus} {:?}", record.bus))?;
        let silence = record.gaps.iter().map(|gap| gap.as_nanos().saturating_sub(GAP_OVERLAP.as_nanos()));
        let length = silence.sum::<u64>() + record.words.len() as u64 * timing::WORD.as_nanos();
        let (end, (name, notes)) = (record.start + Time::from_nanos(length), describe(record));
        let busy_until = self.busy_until.entry(track).or_insert(Time::ZERO);
        if record.start + self.shift < *busy_until {
            return self.event(record.start, track, Kind::Instant, &name, &notes);
        }
        *busy_until = end + self.shift;
        self.event(record.start, track, Kind::Begin, &name, &notes)?;
        self.event(end, track, Kind::End, "", &[])
    }

    pub fn mark(&mut self, time: Time, source: &str, text: &str) -> io::Result<()> {
        let track = self.track(format!("{source} log"))?;
        self.event(time, track, Kind::Instant, text, &[])
    }

    /// No task runs after `end`.
    pub fn end_tasks(&mut self, end: Time) -> io::Result<()> {
        let mut open = std::mem::take(&mut self.running).into_iter().flat_map(|(_, tracks)| tracks);
        open.try_for_each(|track| self.event(end, track, Kind::End, "", &[]))
    }

    /// The bench's clock has jumped. The trace's never goes back.
    pub fn restart(&mut self, ended: Time, now: Time) -> io::Result<()> {
        self.end_tasks(ended)?;
        self.shift += ended.max(now) - now;
        self.mark(now, "simulator", &format!("restored from {ended} to {now}"))
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
