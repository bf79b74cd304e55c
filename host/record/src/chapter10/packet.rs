//! The frame around every packet: header, filler and checksums.

use super::clock::{COUNTER_MASK, StampFormat};
use super::damage::Cause;

pub(super) const SYNC: [u8; 2] = [0x25, 0xEB];
pub(super) const HEADER_BYTES: usize = 24;
/// The channel-specific data word that opens every body.
pub(super) const CSDW_BYTES: usize = 4;
pub(super) const MAX_PACKET_BYTES: usize = 512 * 1024;
const MAX_SETUP_BYTES: usize = 128 * 1024 * 1024;
const SECONDARY_HEADER_BYTES: usize = 12;

pub(super) const TYPE_SETUP: u8 = 0x01;
pub(super) const TYPE_TIME: u8 = 0x11;
pub(super) const TYPE_1553: u8 = 0x19;

const VERSION_106_07: u8 = 3;
const FLAGS_CHECKSUM_32: u8 = 0b11;
const FLAG_SECONDARY_STAMPS: u8 = 1 << 6;
const FLAG_SECONDARY_HEADER: u8 = 1 << 7;

/// The `N` bytes at `offset`, which the caller has checked to exist.
#[inline]
pub(super) fn field<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
    let mut field = [0; N];
    field.copy_from_slice(&bytes[offset..offset + N]);
    field
}

fn sum16(bytes: &[u8]) -> u16 {
    bytes.as_chunks().0.iter().fold(0, |sum, &unit| sum.wrapping_add(u16::from_le_bytes(unit)))
}

fn sum32(bytes: &[u8]) -> u32 {
    bytes.as_chunks().0.iter().fold(0, |sum, &unit| sum.wrapping_add(u32::from_le_bytes(unit)))
}

/// A header whose sync, checksum and lengths fit.
#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    pub channel: u16,
    pub data_type: u8,
    pub packet_length: usize,
    /// The relative time counter.
    pub counter: u64,
    data_length: usize,
    flags: u8,
}

impl Header {
    pub fn parse(bytes: &[u8]) -> Result<Self, Cause> {
        let bytes = bytes.first_chunk::<HEADER_BYTES>().filter(|bytes| bytes.starts_with(&SYNC));
        let bytes = bytes.ok_or(Cause::NoHeader)?;
        if sum16(&bytes[..22]) != u16::from_le_bytes(field(bytes, 22)) {
            return Err(Cause::HeaderChecksum);
        }
        let (packet, data) = (u32::from_le_bytes(field(bytes, 4)), u32::from_le_bytes(field(bytes, 8)));
        let header = Self {
            channel: u16::from_le_bytes(field(bytes, 2)),
            data_type: bytes[15],
            packet_length: packet as usize,
            counter: u64::from_le_bytes(field(bytes, 16)) & COUNTER_MASK,
            data_length: data as usize,
            flags: bytes[14],
        };
        let limit = if header.data_type == TYPE_SETUP { MAX_SETUP_BYTES } else { MAX_PACKET_BYTES };
        let needed = header.data_length.saturating_add(header.body_start() + header.checksum_bytes());
        if !(needed..=limit).contains(&header.packet_length) {
            return Err(Cause::Lengths { packet, data });
        }
        Ok(header)
    }

    pub fn body_start(&self) -> usize {
        HEADER_BYTES + if self.flags & FLAG_SECONDARY_HEADER != 0 { SECONDARY_HEADER_BYTES } else { 0 }
    }

    fn checksum_bytes(&self) -> usize {
        [0, 1, 2, 4][usize::from(self.flags & 0b11)]
    }

    /// The channel-specific word and the data, or as much of them as `packet` holds.
    pub fn body<'a>(&self, packet: &'a [u8]) -> &'a [u8] {
        &packet[self.body_start()..packet.len().min(self.body_start() + self.data_length)]
    }

    /// Whether the whole packet's data checksum is right, if it has one.
    pub fn data_checksum_fits(&self, packet: &[u8]) -> Option<bool> {
        let (summed, stored) = packet.split_at(packet.len() - self.checksum_bytes());
        let summed = &summed[self.body_start()..];
        match stored.len() {
            0 => None,
            1 => Some(stored[0] == summed.iter().fold(0, |sum: u8, &byte| sum.wrapping_add(byte))),
            2 => Some(stored == sum16(summed).to_le_bytes()),
            _ => Some(stored == sum32(summed).to_le_bytes()),
        }
    }

    /// The time in the secondary header, if the packet has one.
    pub fn secondary_time(&self, packet: &[u8]) -> Result<Option<u64>, Cause> {
        let secondary = &packet[HEADER_BYTES..self.body_start()];
        let Some((summed, &stored)) = secondary.split_last_chunk() else { return Ok(None) };
        // Other tools disagree on whether this sum is of words or of bytes.
        let sums = [sum16(summed), summed.iter().map(|&byte| u16::from(byte)).sum()];
        if !sums.contains(&u16::from_le_bytes(stored)) {
            return Err(Cause::SecondaryChecksum);
        }
        Ok(Some(u64::from_le_bytes(field(summed, 0))))
    }

    pub fn stamp_format(&self) -> StampFormat {
        match (self.flags & FLAG_SECONDARY_STAMPS != 0, (self.flags >> 2) & 0b11) {
            (false, _) => StampFormat::Counter,
            (true, 0) => StampFormat::Chapter4,
            (true, 1) => StampFormat::Ieee1588,
            (true, 2) => StampFormat::ExtendedCounter,
            (true, _) => StampFormat::Reserved,
        }
    }
}

/// Adds filler and a 32-bit checksum to a packet's body, and puts lengths and counter in its header.
pub(super) fn frame(bytes: &mut Vec<u8>, body_start: usize, counter: u64) {
    let data_length = (bytes.len() - body_start) as u32;
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes.extend(sum32(&bytes[body_start..]).to_le_bytes());
    let packet_length = bytes.len() as u32;
    bytes[4..8].copy_from_slice(&packet_length.to_le_bytes());
    bytes[8..12].copy_from_slice(&data_length.to_le_bytes());
    bytes[14] |= FLAGS_CHECKSUM_32;
    bytes[16..22].copy_from_slice(&counter.to_le_bytes()[..6]);
    sum_header(bytes);
}

pub(super) fn renumber(packet: &mut [u8], sequence: u8) {
    packet[13] = sequence;
    sum_header(packet);
}

fn sum_header(packet: &mut [u8]) {
    let checksum = sum16(&packet[..22]);
    packet[22..24].copy_from_slice(&checksum.to_le_bytes());
}

/// Builds one channel's packets, one after another, in the same buffer.
pub(super) struct Builder {
    channel: u16,
    data_type: u8,
    sequence: u8,
    /// Room for the header and the channel-specific word, then the data so far.
    pub bytes: Vec<u8>,
}

impl Builder {
    pub fn new(channel: u16, data_type: u8) -> Self {
        Self { channel, data_type, sequence: 0, bytes: vec![0; HEADER_BYTES + CSDW_BYTES] }
    }

    /// Completes the packet, hands it to `send` and starts the next.
    pub fn seal<T>(&mut self, counter: u64, csdw: u32, send: impl FnOnce(&[u8]) -> T) -> T {
        let bytes = &mut self.bytes;
        bytes[..2].copy_from_slice(&SYNC);
        bytes[2..4].copy_from_slice(&self.channel.to_le_bytes());
        bytes[12..16].copy_from_slice(&[VERSION_106_07, self.sequence, 0, self.data_type]);
        bytes[HEADER_BYTES..][..CSDW_BYTES].copy_from_slice(&csdw.to_le_bytes());
        frame(bytes, HEADER_BYTES, counter);
        let sent = send(bytes);
        bytes.truncate(HEADER_BYTES + CSDW_BYTES);
        self.sequence = self.sequence.wrapping_add(1);
        sent
    }
}
