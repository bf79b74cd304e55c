//! Reads a recording packet by packet, in flat memory.

use std::io::Read;

use flatsat_core::mil1553::Errors;

use super::clock::{Clock, StampFormat, counter_difference};
use super::damage::{Cause, Damage, ReadError};
use super::message::{Context, Messages, Stamped};
use super::packet::{CSDW_BYTES, Header, TYPE_1553, TYPE_SETUP, TYPE_TIME, field};
use super::scanner::{Place, Scanner};
use super::setup::Setup;

/// Thousands of years, yet far enough from overflow that stamps and horizons can be added freely.
const TIME_LIMIT: i64 = 1 << 61;
pub(super) const MESSAGE_COUNT_MASK: u32 = 0x00FF_FFFF;

/// A whole packet of any type.
pub struct Packet<'a> {
    /// Where it starts in the file.
    pub offset: u64,
    pub channel: u16,
    pub data_type: u8,
    /// Ticks since the recording's start.
    pub time: i64,
    /// The packet as stored; of a setup record over 512 KiB, the first 512 KiB.
    pub bytes: &'a [u8],
    /// Its whole 1553 messages. Other types of packet have none.
    pub messages: Messages<'a>,
}

/// Gives what is readable, and lists the rest as [`Damage`]. It buffers, so the input can be a bare file.
///
/// The recording's start is simulated time zero in our own files, and in others the first packet after
/// the setup record, whose own counter is often stale.
pub struct Reader<R> {
    scanner: Scanner<R>,
    setup: Setup,
    clock: Option<Clock>,
    start_clock: Option<Clock>,
    /// The counter of the last packet, and the time that it stood for.
    last: Option<(u64, i64)>,
    gives_starts: bool,
}

/// All that decides what a reader gives next.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub place: Place,
    clock: Option<Clock>,
    start_clock: Option<Clock>,
    last: Option<(u64, i64)>,
}

impl<R: Read> Reader<R> {
    pub fn new(input: R) -> Self {
        Self {
            scanner: Scanner::new(input),
            setup: Setup::default(),
            clock: None,
            start_clock: None,
            last: None,
            gives_starts: false,
        }
    }

    /// Times each message by its first bit, whichever bit the recorder has stamped.
    pub fn giving_starts(input: R) -> Self {
        Self { gives_starts: true, ..Self::new(input) }
    }

    pub(super) fn mark(&self) -> Mark {
        Mark {
            place: self.scanner.place(),
            clock: self.clock,
            start_clock: self.start_clock,
            last: self.last,
        }
    }

    /// Goes on from a mark, at whose offset `input` stands.
    pub(super) fn resume(input: R, Mark { place, clock, start_clock, last }: Mark) -> Self {
        Self {
            scanner: Scanner::resume(input, place),
            setup: Setup::default(),
            clock,
            start_clock,
            last,
            gives_starts: false,
        }
    }

    /// How many bytes of the input lie behind it.
    pub fn offset(&self) -> u64 {
        self.scanner.place().offset
    }

    /// The next packet in the file. Input that holds no packet at all is an error.
    pub fn next_packet(&mut self) -> Result<Option<Packet<'_>>, ReadError> {
        let Some((offset, header)) = self.scanner.next()? else { return Ok(None) };
        let is_doubted = self.scanner.is_doubted && header.data_type == TYPE_1553;
        let (bytes, damage) = self.scanner.current();
        damage.doubted_packets += u64::from(is_doubted);
        let body = header.body(bytes);
        let time = self.last.map_or(0, |(counter, time)| {
            (time + counter_difference(header.counter, counter)).clamp(-TIME_LIMIT, TIME_LIMIT)
        });
        if header.data_type == TYPE_SETUP {
            self.setup = Setup::parse(body.get(CSDW_BYTES..).unwrap_or_default());
        }
        if header.data_type != TYPE_SETUP || self.setup.ours {
            self.last = Some((header.counter, time));
        }
        if header.data_type == TYPE_TIME {
            match Clock::decode(body, time) {
                Some(clock) => self.clock = Some(clock),
                None => damage.note(offset, 0, Cause::Date),
            }
            self.start_clock = self.start_clock.or(self.clock);
        }
        let context = Context {
            channel: header.channel,
            clock: self.clock,
            time,
            stamp: header.counter,
            format: header.stamp_format(),
            stamped: match body.first_chunk() {
                Some(&csdw) if self.gives_starts => Stamped::of(u32::from_le_bytes(csdw)),
                _ => Stamped::First,
            },
            added_flags: if is_doubted { Errors::MESSAGE.bits() | Errors::INVALID_WORD.bits() } else { 0 },
        };
        let messages = match header.data_type {
            TYPE_1553 => check_messages(offset, &header, bytes, context, damage),
            _ => Messages { context, bytes: &[] },
        };
        Ok(Some(Packet {
            offset,
            channel: header.channel,
            data_type: header.data_type,
            time,
            bytes,
            messages,
        }))
    }

    /// How many whole packets have been read.
    pub fn packets(&self) -> u64 {
        self.scanner.packets
    }

    pub fn damage(&self) -> &Damage {
        &self.scanner.damage
    }

    /// What the first valid time packet said, once it has been read.
    pub fn start_clock(&self) -> Option<Clock> {
        self.start_clock
    }

    /// The channel's name in the latest setup record.
    pub fn channel_name(&self, channel: u16) -> Option<&str> {
        self.setup.channel_names.get(&channel).map(String::as_str)
    }
}

/// Finds the whole messages of a 1553 packet, and the stamp that stands for the packet's own time.
fn check_messages<'a>(
    offset: u64,
    header: &Header,
    packet: &'a [u8],
    mut context: Context,
    damage: &mut Damage,
) -> Messages<'a> {
    let body = header.body(packet);
    let (csdw, bytes) = body.split_first_chunk().unwrap_or((&[0; CSDW_BYTES], body));
    let announced = u32::from_le_bytes(*csdw) & MESSAGE_COUNT_MASK;
    let mut walk = Messages { context, bytes };
    let found = std::iter::from_fn(|| walk.split_off_first()).take(announced as usize).count() as u32;
    let (whole, rest) = bytes.split_at(bytes.len() - walk.bytes.len());
    if !rest.is_empty() {
        let rest_offset = offset + (header.body_start() + body.len() - rest.len()) as u64;
        damage.note(rest_offset, rest.len() as u64, Cause::Messages { announced, found });
    } else if found != announced {
        damage.note(offset, 0, Cause::Messages { announced, found });
    }
    let secondary_time = header.secondary_time(packet).unwrap_or_else(|cause| {
        damage.note(offset, 0, cause);
        None
    });
    if context.format == StampFormat::Reserved {
        damage.note(offset, 0, Cause::StampFormat);
    } else if context.format != StampFormat::Counter && found > 0 {
        context.stamp = secondary_time.unwrap_or(u64::from_le_bytes(field(whole, 0)));
    }
    Messages { context, bytes: whole }
}
