//! Writes a recording as a stream of whole packets.

use std::io::{self, Write};

use flatsat_core::mil1553::Record;
use flatsat_core::time::Time;
use jiff::civil::DateTime;
use jiff::{SignedDuration, Timestamp};

use super::clock::{self, COUNTER_MASK, NANOS_PER_HUNDREDTH, NANOS_PER_TICK, TICKS_PER_SECOND};
use super::message::MESSAGE_HEADER_BYTES;
use super::packet::{Builder, MAX_PACKET_BYTES, TYPE_1553, TYPE_SETUP, TYPE_TIME};
use super::setup;

/// A packet holds the messages of one bus that end within one such window.
const WINDOW: Time = Time::from_millis(100);
/// How long after its end a message may still arrive: a monitor first has to hear the silence.
const GRACE: Time = Time::from_millis(10);
const WORD: Time = Time::from_micros(20);
/// Time packets in a silence, often enough that a reader can follow the counter as it wraps.
const IDLE_SECONDS: u64 = 24 * 60 * 60;
/// Keeps the setup record within the size of an ordinary packet.
const MAX_BUSES: usize = 1024;
const STAMP_AT_FIRST_BIT: u32 = 1 << 30;

fn invalid(problem: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, problem)
}

/// Refuses everything after a failed write, which may have left half a packet.
struct Sink<W> {
    out: W,
    failed: bool,
}

impl<W: Write> Sink<W> {
    fn send(&mut self, packet: &[u8]) -> io::Result<()> {
        if self.failed {
            return Err(io::Error::other("an earlier write to the recording failed"));
        }
        self.out.write_all(packet).inspect_err(|_| self.failed = true)
    }
}

struct Channel {
    packet: Builder,
    messages: u32,
    first_stamp: u64,
}

impl Channel {
    fn close(&mut self, sink: &mut Sink<impl Write>) -> io::Result<()> {
        match std::mem::take(&mut self.messages) {
            0 => Ok(()),
            count => self.packet.seal(self.first_stamp, STAMP_AT_FIRST_BIT | count, |bytes| sink.send(bytes)),
        }
    }
}

/// Records the traffic of a bench's buses.
///
/// The bytes depend only on the epoch, the names, the messages and the end time. Each packet is one
/// `write_all`, so a `BufWriter` around a file also passes on whole packets only.
pub struct Writer<W: Write> {
    sink: Sink<W>,
    channels: Vec<Channel>,
    time_packet: Builder,
    /// The date at counter zero: the epoch, rounded down to what a time packet can say.
    origin: DateTime,
    /// The counter at the epoch.
    start_ticks: u64,
    /// The second after `origin` that the last time packet gave.
    dated_second: u64,
    window_end: Time,
}

impl<W: Write> Writer<W> {
    /// Writes the setup record and the first time packet. `epoch` is the date of simulated time zero.
    pub fn new(
        out: W,
        epoch: Timestamp,
        bus_names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> io::Result<Self> {
        let names: Vec<String> = bus_names.into_iter().map(|name| name.as_ref().to_owned()).collect();
        if names.len() > MAX_BUSES {
            return Err(invalid(format!("a recording holds at most {MAX_BUSES} buses, not {}", names.len())));
        }
        let epoch = jiff::tz::Offset::UTC.to_datetime(epoch);
        let lead = epoch.subsec_nanosecond() % NANOS_PER_HUNDREDTH;
        let channel = |id| Channel { packet: Builder::new(id, TYPE_1553), messages: 0, first_stamp: 0 };
        let mut writer = Self {
            sink: Sink { out, failed: false },
            channels: (setup::FIRST_BUS_CHANNEL..).take(names.len()).map(channel).collect(),
            time_packet: Builder::new(setup::TIME_CHANNEL, TYPE_TIME),
            origin: epoch.saturating_sub(SignedDuration::from_nanos(lead.into())),
            start_ticks: lead as u64 / NANOS_PER_TICK,
            dated_second: 0,
            window_end: Time::ZERO,
        };
        let mut record = Builder::new(0, TYPE_SETUP);
        record.bytes.extend(setup::compose(&names).bytes());
        record.seal(writer.start_ticks, setup::EDITION, |bytes| writer.sink.send(bytes))?;
        writer.write_time(0)?;
        writer.flush()?;
        Ok(writer)
    }

    /// Adds a message of the bus at this index of the names. Messages come in the order of their ends.
    pub fn write(&mut self, bus_index: usize, record: &Record) -> io::Result<()> {
        let words = record.words;
        let Ok(length) = u16::try_from(2 * words.len()) else {
            return Err(invalid(format!("a message of {} words is too long to record", words.len())));
        };
        let end = record.start + WORD * words.len() as u64 + record.gaps[0] + record.gaps[1];
        if end >= self.window_end {
            self.open_window(end)?;
        }
        let Some(channel) = self.channels.get_mut(bus_index) else {
            return Err(invalid(format!("the recording has no bus {bus_index}")));
        };
        // Up to two bytes of filler and four of checksum follow the last message.
        if channel.packet.bytes.len() + MESSAGE_HEADER_BYTES + usize::from(length) + 6 > MAX_PACKET_BYTES {
            channel.close(&mut self.sink)?;
        }
        let stamp = (self.start_ticks + record.start.as_nanos() / NANOS_PER_TICK) & COUNTER_MASK;
        if channel.messages == 0 {
            channel.first_stamp = stamp;
        }
        channel.messages += 1;
        let mut header = [0; MESSAGE_HEADER_BYTES];
        header[..8].copy_from_slice(&stamp.to_le_bytes());
        header[8..10].copy_from_slice(&record.block_status().to_le_bytes());
        header[10..12].copy_from_slice(&record.gap_word().to_le_bytes());
        header[12..].copy_from_slice(&length.to_le_bytes());
        channel.packet.bytes.extend_from_slice(&header);
        channel.packet.bytes.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        Ok(())
    }

    /// Writes the packets that are due. Every message that ended 10 ms before `now` must have been added.
    pub fn advance(&mut self, now: Time) -> io::Result<()> {
        if now >= self.window_end + GRACE { self.close_packets() } else { Ok(()) }
    }

    /// Flushes the output. Open packets stay open.
    pub fn flush(&mut self) -> io::Result<()> {
        self.sink.out.flush()
    }

    /// Writes what is left, and a time packet for the run's last second; gives the output back, flushed.
    pub fn finish(mut self, end: Time) -> io::Result<W> {
        self.open_window(end)?;
        self.flush()?;
        Ok(self.sink.out)
    }

    fn close_packets(&mut self) -> io::Result<()> {
        self.channels.iter_mut().try_for_each(|channel| channel.close(&mut self.sink))
    }

    #[cold]
    fn open_window(&mut self, now: Time) -> io::Result<()> {
        self.close_packets()?;
        self.window_end = WINDOW * (now.as_nanos() / WINDOW.as_nanos() + 1);
        let second = now.as_nanos() / Time::from_secs(1).as_nanos();
        while self.dated_second < second {
            self.write_time(second.min(self.dated_second + IDLE_SECONDS))?;
        }
        Ok(())
    }

    fn write_time(&mut self, second: u64) -> io::Result<()> {
        let date = self.origin.saturating_add(SignedDuration::from_secs(second as i64));
        let (csdw, words) = clock::encode(date)
            .ok_or_else(|| invalid(format!("Chapter 10 holds the years 1 to 3999, not {}", date.year())))?;
        self.dated_second = second;
        self.time_packet.bytes.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        self.time_packet.seal(second * TICKS_PER_SECOND, csdw, |bytes| self.sink.send(bytes))
    }
}
