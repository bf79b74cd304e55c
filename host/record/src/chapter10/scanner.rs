//! Finds whole packets in a stream of bytes, stepping over whatever lies between them.

use std::io::{self, Read};

use super::damage::{Cause, Damage, ReadError};
use super::packet::{HEADER_BYTES, Header, MAX_PACKET_BYTES, SYNC};

/// Small enough that what was read is still in the processor's cache when it is summed.
const READ_BYTES: usize = 128 * 1024;
const BUFFER_BYTES: usize = 2 * MAX_PACKET_BYTES;
/// A stream with no packet this far in is no recording.
const SEARCH_BYTES: u64 = 64 * 1024 * 1024;

/// The first place, at or after `from`, where a valid header starts.
fn find_header(bytes: &[u8], from: usize) -> Option<usize> {
    let candidates = memchr::memmem::find_iter(bytes.get(from..)?, &SYNC);
    candidates.map(|index| from + index).find(|&index| Header::parse(&bytes[index..]).is_ok())
}

/// Where a scanner stands between two packets.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub offset: u64,
    searched_until: u64,
    packets: u64,
}

pub(super) struct Scanner<R> {
    input: R,
    buffer: Vec<u8>,
    /// `buffer[start..end]` is read and not yet used. It starts at `offset` in the stream.
    start: usize,
    end: usize,
    offset: u64,
    /// Where the packet last returned lies in the buffer.
    packet: std::ops::Range<usize>,
    /// Packets that start before this offset are not searched again, which keeps the work linear.
    searched_until: u64,
    /// Whether that packet's data checksum is wrong.
    pub is_doubted: bool,
    pub packets: u64,
    pub damage: Damage,
}

impl<R: Read> Scanner<R> {
    pub fn new(input: R) -> Self {
        Self {
            input,
            buffer: vec![0; BUFFER_BYTES],
            start: 0,
            end: 0,
            offset: 0,
            packet: 0..0,
            searched_until: 0,
            is_doubted: false,
            packets: 0,
            damage: Damage::default(),
        }
    }

    pub fn place(&self) -> Place {
        Place { offset: self.offset, searched_until: self.searched_until, packets: self.packets }
    }

    /// Goes on from a place, at whose offset `input` stands.
    pub fn resume(input: R, Place { offset, searched_until, packets }: Place) -> Self {
        Self { offset, searched_until, packets, ..Self::new(input) }
    }

    /// The bytes of the packet last found, with the damage list to add to. A huge setup record is cut.
    pub fn current(&mut self) -> (&[u8], &mut Damage) {
        (&self.buffer[self.packet.clone()], &mut self.damage)
    }

    /// Finds the next whole packet, and gives its offset and header.
    pub fn next(&mut self) -> Result<Option<(u64, Header)>, ReadError> {
        while !self.fill(HEADER_BYTES)?.is_empty() {
            let offset = self.offset;
            match Header::parse(&self.buffer[self.start..self.end]) {
                Ok(header) if self.take_packet(&header)? => {
                    self.packets += 1;
                    return Ok(Some((offset, header)));
                }
                Ok(Header { packet_length: length, .. }) => {
                    self.damage.note(offset, self.offset - offset, Cause::CutShort { length });
                }
                Err(cause) => {
                    self.skip_to_header()?;
                    self.damage.note(offset, self.offset - offset, cause);
                }
            }
            if self.searched_in_vain() {
                break;
            }
        }
        match (self.packets, self.damage.warnings.first()) {
            (0, None) => Err(ReadError::Empty),
            (0, Some(first)) => Err(ReadError::NoPacket { searched: self.offset, cause: first.cause }),
            _ => Ok(None),
        }
    }

    fn searched_in_vain(&self) -> bool {
        self.packets == 0 && self.offset >= SEARCH_BYTES
    }

    /// Moves past the packet that `header` opens, and says whether it was whole.
    fn take_packet(&mut self, header: &Header) -> Result<bool, ReadError> {
        let length = header.packet_length;
        self.is_doubted = false;
        if length > MAX_PACKET_BYTES {
            return self.take_huge_packet(length);
        }
        let available = self.fill(length)?.len();
        if available < length {
            self.skip_to_header()?;
            return Ok(false);
        }
        let checksum_fits = header.data_checksum_fits(&self.buffer[self.start..][..length]);
        if checksum_fits != Some(true) && self.offset >= self.searched_until {
            // A packet that lost its tail swallows the start of the next, and ends where no header is.
            let bytes = self.fill(length + HEADER_BYTES)?;
            let ends_well = bytes.len() == length || Header::parse(&bytes[length..]).is_ok();
            let own = &bytes[..bytes.len().min(length + HEADER_BYTES - 1)];
            if (!ends_well || checksum_fits.is_some())
                && let Some(next) = find_header(own, HEADER_BYTES)
            {
                self.searched_until = self.offset + length as u64;
                self.consume(next);
                return Ok(false);
            }
        }
        if checksum_fits == Some(false) {
            self.damage.note(self.offset, 0, Cause::DataChecksum);
            self.is_doubted = true;
        }
        self.packet = self.start..self.start + length;
        self.consume(length);
        Ok(true)
    }

    /// Keeps the opening of a setup record that is larger than the buffer, and drops the rest unchecked.
    fn take_huge_packet(&mut self, length: usize) -> Result<bool, ReadError> {
        let kept = self.fill(MAX_PACKET_BYTES)?.len().min(MAX_PACKET_BYTES);
        let opening = self.buffer[self.start..][..kept].to_vec();
        let mut left = length;
        while left > 0 {
            let wanted = left.min(READ_BYTES);
            let bytes = self.fill(wanted + HEADER_BYTES)?;
            let step = bytes.len().min(wanted);
            // A setup record is text, so a header within it means that its length is wrong.
            let next = find_header(bytes, usize::from(left == length)).filter(|&next| next < step);
            self.consume(next.unwrap_or(step));
            if next.is_some() || step == 0 {
                return Ok(false);
            }
            left -= step;
        }
        // The opening goes past the buffer's working part, so that what is read ahead stays in place.
        self.buffer.truncate(BUFFER_BYTES);
        self.buffer.extend(opening);
        self.packet = BUFFER_BYTES..self.buffer.len();
        Ok(true)
    }

    /// Moves on by at least a byte, to the next valid header or the end.
    fn skip_to_header(&mut self) -> Result<(), ReadError> {
        self.consume(1);
        while !self.searched_in_vain() {
            let bytes = self.fill(HEADER_BYTES)?;
            let available = bytes.len();
            if let Some(next) = find_header(bytes, 0).or((available < HEADER_BYTES).then_some(available)) {
                self.consume(next);
                break;
            }
            self.consume(available - (HEADER_BYTES - 1));
        }
        Ok(())
    }

    fn consume(&mut self, count: usize) {
        self.start += count;
        self.offset += count as u64;
    }

    /// The unused bytes: at least `wanted`, unless the stream ends first.
    fn fill(&mut self, wanted: usize) -> Result<&[u8], ReadError> {
        // Moving only when more is dropped than kept bounds the copying by the stream's length.
        if self.end - self.start < wanted && self.start >= self.end - self.start
            || self.start + wanted > BUFFER_BYTES
        {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        while self.end - self.start < wanted {
            let limit = (self.start + wanted).max(self.end + READ_BYTES).min(BUFFER_BYTES);
            match self.input.read(&mut self.buffer[self.end..limit]) {
                Ok(0) => break,
                Ok(count) => self.end += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => {
                    return Err(ReadError::Io {
                        offset: self.offset + (self.end - self.start) as u64,
                        error,
                    });
                }
            }
        }
        Ok(&self.buffer[self.start..self.end])
    }
}
