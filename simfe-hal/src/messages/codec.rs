//! Messages as bytes of the link's stream.
//!
//! A message is postcard, whose first byte is below 0x80 here. Those that fill a busy line have a compact
//! form, whose first byte is not: it leaves out what the command word implies, and gives times in tenths of
//! a microsecond from the end of the message before.

use flatsat_core::mil1553::timing::{MIN_RESPONSE, WORD};
use flatsat_core::mil1553::{BusId, Command, MAX_DATA_WORDS, Message, Record, Retry, Words};
use flatsat_core::time::Time;
use postcard::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Report, Request, Traffic};

/// The most bytes that any one message takes.
pub const LONGEST: usize = 640;

const TICK_NANOS: u64 = 100;
const COMPACT: u8 = 0x80;
const BUS_B: u8 = 0x40;
/// Of a `Send`: a second command follows. Of a `Recorded`: flags, gaps and length are all spelt out.
const LONG: u8 = 0x20;
const NEW_RETRY: u8 = 0x10;
/// A whole first byte.
const CLOCK: u8 = COMPACT | 1;

/// What one direction of a session remembers. A call that fails leaves it as it was.
#[derive(Clone, Copy, Debug, Default)]
pub struct Codec {
    end_ticks: u64,
    retry: Retry,
}

/// The bytes are no message, however many more come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed;

/// A message and its length; none if it has not all come yet.
pub type Decoded<T> = core::result::Result<Option<(T, usize)>, Malformed>;

struct Writer<'a> {
    out: &'a mut [u8],
    length: usize,
}

impl Writer<'_> {
    fn put(&mut self, value: &impl Serialize) -> Option<()> {
        self.length += postcard::to_slice(value, &mut self.out[self.length..]).ok()?.len();
        Some(())
    }

    fn words(&mut self, words: &[u16]) -> Option<()> {
        words.iter().try_for_each(|word| self.put(&word.to_le_bytes()))
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn take<T: DeserializeOwned>(&mut self) -> Result<T> {
        postcard::take_from_bytes(self.0).map(|(value, rest)| {
            self.0 = rest;
            value
        })
    }

    fn word(&mut self) -> Result<u16> {
        self.take().map(u16::from_le_bytes)
    }

    fn words<const N: usize>(&mut self, count: usize, words: &mut Words<N>) -> Result<()> {
        (0..count).try_for_each(|_| match words.extend(&[self.word()?]) {
            0 => Err(Error::DeserializeBadEncoding),
            _ => Ok(()),
        })
    }

    /// The first byte, if it is that of a compact form.
    fn compact(&mut self) -> Option<u8> {
        self.0.first().filter(|&&head| head & COMPACT != 0)?;
        self.0.split_off_first().copied()
    }
}

fn ticks(time: Time) -> u64 {
    time.as_nanos().saturating_add(TICK_NANOS / 2) / TICK_NANOS
}

fn time(ticks: u64) -> Time {
    Time::from_nanos(TICK_NANOS) * ticks
}

fn flag(set: bool, flag: u8) -> u8 {
    if set { flag } else { 0 }
}

fn bus(head: u8) -> BusId {
    if head & BUS_B != 0 { BusId::B } else { BusId::A }
}

/// The words of a whole, answered message.
fn usual_length(command: Command) -> usize {
    1 + command.data_words() + usize::from(!command.is_broadcast())
}

fn words_sent(message: &Message) -> usize {
    let sends = message.transmit_command.is_none() && !message.command.is_transmit();
    if sends { message.command.data_words() } else { 0 }
}

impl Codec {
    /// Returns the length; none if `out` is too short. A `Send` loses its tag.
    pub fn encode_request(&mut self, request: &Request, out: &mut [u8]) -> Option<usize> {
        let mut writer = Writer { out, length: 0 };
        let Request::Send { start, message } = request else {
            return writer.put(request).map(|()| writer.length);
        };
        let new_retry = message.retry != self.retry;
        let head =
            flag(message.bus == Some(BusId::B), BUS_B) | flag(message.transmit_command.is_some(), LONG);
        writer.put(&(COMPACT | head | flag(new_retry, NEW_RETRY), self.offset(*start)))?;
        writer.words(&[message.command.0])?;
        writer.words(message.transmit_command.map(|second| second.0).as_slice())?;
        let data = &mut [0; MAX_DATA_WORDS][..words_sent(message)];
        message.data.copy_padded(data);
        writer.words(data)?;
        if new_retry {
            writer.put(&message.retry)?;
        }
        self.after_send(*start, message);
        Some(writer.length)
    }

    pub fn decode_request(&mut self, bytes: &[u8]) -> Decoded<Request> {
        let mut reader = Reader(bytes);
        let request = match reader.compact() {
            Some(head) => self.read_send(head, &mut reader),
            None => reader.take(),
        };
        match request {
            Ok(Request::Hear { ref burst, .. }) if !burst.is_sound() => Err(Malformed),
            _ => conclude(request, bytes, reader),
        }
    }

    /// Returns the length; none if `out` is too short.
    pub fn encode_report(&mut self, report: &Report, out: &mut [u8]) -> Option<usize> {
        let mut writer = Writer { out, length: 0 };
        match report {
            Report::Recorded(traffic) => self.write_record(&traffic.record(), &mut writer),
            Report::Clock(now) => writer.put(&(CLOCK, self.offset(*now))),
            _ => writer.put(report),
        }
        .map(|()| writer.length)
    }

    pub fn decode_report(&mut self, bytes: &[u8]) -> Decoded<Report> {
        let mut reader = Reader(bytes);
        let report = match reader.compact() {
            Some(CLOCK) => self.read_time(&mut reader).map(Report::Clock),
            Some(head) => self.read_record(head, &mut reader).map(Report::Recorded),
            None => reader.take(),
        };
        match report {
            Ok(Report::Heard { reply: Some(ref burst), .. }) if !burst.is_sound() => Err(Malformed),
            _ => conclude(report, bytes, reader),
        }
    }

    fn offset(&self, at: Time) -> i64 {
        ticks(at).wrapping_sub(self.end_ticks) as i64
    }

    fn read_time(&self, reader: &mut Reader) -> Result<Time> {
        Ok(time(self.end_ticks.wrapping_add_signed(reader.take()?)))
    }

    fn after_send(&mut self, start: Time, message: &Message) {
        (self.end_ticks, self.retry) = (ticks(start + message.duration(MIN_RESPONSE)), message.retry);
    }

    fn after_record(&mut self, start: Time, words: usize) {
        self.end_ticks = ticks(start + WORD * words as u64);
    }

    fn read_send(&mut self, head: u8, reader: &mut Reader) -> Result<Request> {
        let start = self.read_time(reader)?;
        let mut message = Message { bus: Some(bus(head)), ..Message::new(Command(reader.word()?)) };
        if head & LONG != 0 {
            message.transmit_command = Some(Command(reader.word()?));
        }
        reader.words(words_sent(&message), &mut message.data)?;
        message.retry = if head & NEW_RETRY != 0 { reader.take()? } else { self.retry };
        self.after_send(start, &message);
        Ok(Request::Send { start, message })
    }

    fn write_record(&mut self, record: &Record, writer: &mut Writer) -> Option<()> {
        let [first_gap, second_gap] = record.gaps.map(ticks);
        let usual = record.words.first().map(|&word| Command(word)).filter(|&command| {
            let plain = !record.errors.any() && !record.rt_to_rt && second_gap == 0;
            plain
                && record.words.len() == usual_length(command)
                && (first_gap == 0 || !command.is_broadcast())
        });
        let head = COMPACT | flag(record.bus == BusId::B, BUS_B) | flag(usual.is_none(), LONG);
        writer.put(&(head, self.offset(record.start)))?;
        if usual.is_none() {
            writer.put(&(record.block_status(), first_gap, second_gap, record.words.len() as u8))?;
        }
        writer.words(record.words)?;
        if usual.is_some_and(|command| !command.is_broadcast()) {
            writer.put(&first_gap)?;
        }
        self.after_record(record.start, record.words.len());
        Some(())
    }

    fn read_record(&mut self, head: u8, reader: &mut Reader) -> Result<Traffic> {
        let mut traffic =
            Traffic::new(&Record { start: self.read_time(reader)?, bus: bus(head), ..Record::default() });
        if head & LONG != 0 {
            let (block_status, first_gap, second_gap, length): (u16, u64, u64, u8) = reader.take()?;
            (traffic.block_status, traffic.gaps) = (block_status, [first_gap, second_gap].map(time));
            reader.words(length.into(), &mut traffic.words.0)?;
        } else {
            let command = Command(reader.word()?);
            traffic.words.0.extend(&[command.0]);
            reader.words(usual_length(command) - 1, &mut traffic.words.0)?;
            if !command.is_broadcast() {
                traffic.gaps[0] = time(reader.take()?);
            }
        }
        self.after_record(traffic.start, traffic.words.len());
        Ok(traffic)
    }
}

fn conclude<T>(read: Result<T>, bytes: &[u8], rest: Reader) -> Decoded<T> {
    match read {
        Ok(message) => Ok(Some((message, bytes.len() - rest.0.len()))),
        Err(Error::DeserializeUnexpectedEnd) if bytes.len() < LONGEST => Ok(None),
        Err(_) => Err(Malformed),
    }
}
