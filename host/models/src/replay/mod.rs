//! `mil1553.replay`: one channel of a Chapter 10 recording, played onto a bus.

mod cue;

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use flatsat_bench::{Built, SettingError, Settings};
use flatsat_bus::RawPort;
use flatsat_core::mil1553::Record;
use flatsat_kernel::{Context, Entry, Event, Fault, Field, Level, Model, Publisher, Stopper, Time, ValueRef};
use flatsat_record::chapter10::{NANOS_PER_TICK, Reader, TICKS_PER_SECOND};
use serde::Deserialize;

pub const KIND: &str = "mil1553.replay";
/// How far into a recording to look for messages that its recorder had buffered before the start.
const BUFFERED_FOR: i64 = 2 * TICKS_PER_SECOND as i64;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReplaySettings {
    file: PathBuf,
    channel: u16,
    bus: Option<String>,
    stop: Option<bool>,
}

pub struct Replay {
    port: RawPort,
    path: PathBuf,
    reader: Reader<File>,
    channel: u16,
    /// The time in the recording, in ticks, that is the run's zero.
    origin: i64,
    approximated: Field<i64>,
    ended: Event,
    /// The replays, this among them, that have yet to end.
    playing: usize,
    stopper: Option<Stopper>,
}

fn unreadable(path: &Path, error: impl std::fmt::Display) -> SettingError {
    SettingError::new("file", format!("cannot read {}: {error}", path.display()))
}

/// The recording's start, or its earliest message on any channel if that is before. Refuses an empty channel.
fn find_origin(file: File, path: &Path, channel: u16) -> Result<i64, SettingError> {
    let (mut reader, mut origin, mut channels, mut is_early) =
        (Reader::giving_starts(file), 0, BTreeSet::new(), true);
    while let Some(mut packet) = reader.next_packet().map_err(|error| unreadable(path, error))? {
        is_early &= packet.time <= BUFFERED_FOR;
        if let Some(message) = packet.messages.next() {
            channels.insert(message.channel);
            if is_early && message.time >= -BUFFERED_FOR {
                origin = origin.min(message.time);
            }
        }
        if !is_early && channels.contains(&channel) {
            break;
        }
    }
    if channels.contains(&channel) {
        return Ok(origin);
    }
    let cause =
        format!("{} has 1553 messages on the channels {channels:?}, not on {channel}", path.display());
    Err(SettingError::new("channel", cause))
}

impl Replay {
    pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
        let ReplaySettings { file, channel, bus, stop } = settings.parse()?;
        settings.forbid_to_server("file", "choose a recording on a node")?;
        let path = settings.locate(&file);
        let ended = |model: &str| format!("{model}.ended");
        let replays = settings.models_of_kind(KIND);
        for model in &replays {
            publisher.subscribes(&ended(model));
        }
        Ok(Box::new(Self {
            origin: find_origin(settings.open_file("file", &file)?, &path, channel)?,
            reader: Reader::giving_starts(settings.open_file("file", &file)?),
            port: RawPort::publish(publisher, bus),
            path,
            channel,
            approximated: publisher.field("approximated", "", 0),
            ended: publisher.emits(&ended(publisher.name())),
            playing: replays.len(),
            stopper: stop.unwrap_or(true).then(|| publisher.stops()),
        }))
    }

    /// Gives the bus the channel's next packet, so that no more than one is ever held.
    fn play_packet(&mut self, cx: &mut Context) -> Result<(), Fault> {
        let (mut cues, mut words, mut approximated) = (Vec::new(), Vec::new(), cx.get(self.approximated));
        while cues.is_empty() {
            let packet = self.reader.next_packet();
            let packet =
                packet.map_err(|error| Fault::new(format_args!("{}: {error}", self.path.display())))?;
            let Some(packet) = packet else { break };
            if packet.channel != self.channel {
                continue;
            }
            for message in packet.messages {
                let start = Time::from_nanos(NANOS_PER_TICK) * (message.time - self.origin).max(0) as u64;
                let record = Record { start, ..message.record(&mut words) };
                let cue = (!record.words.is_empty()).then(|| cue::cue_for(&record));
                approximated += i64::from(!matches!(cue, Some((_, true))));
                cues.extend(cue.map(|(cue, _)| cue));
            }
        }
        cx.set(self.approximated, approximated);
        if cues.is_empty() {
            self.end(cx, approximated);
            return Ok(());
        }
        self.port.play(cx, &cues)
    }

    fn end(&self, cx: &mut Context, approximated: i64) {
        if let Some(first) = self.reader.damage().warnings.first() {
            cx.log(
                Level::Warning,
                format_args!("the recording is damaged {first}; `bus stats` lists all damage"),
            );
        }
        if approximated > 0 {
            let warning =
                format_args!("{approximated} messages could not be played exactly as they were recorded");
            cx.log(Level::Warning, warning);
        }
        cx.emit_unlogged(self.ended);
    }
}

impl Model for Replay {
    fn start(&mut self, cx: &mut Context) -> Result<(), Fault> {
        self.play_packet(cx)
    }

    fn handle(&mut self, entry: Entry, _: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        if self.port.has_played(entry) {
            return self.play_packet(cx);
        }
        self.playing = self.playing.saturating_sub(1);
        if let Some(stopper) = self.stopper.filter(|_| self.playing == 0) {
            cx.stop(stopper, "the recording has ended");
        }
        Ok(())
    }
}
