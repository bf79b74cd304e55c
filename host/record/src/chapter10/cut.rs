//! Copies the chosen part of a recording.
//!
//! Packets keep their headers and messages their bytes, so times, dates and channels need no translation.

use std::io::{self, Read, Write};

use super::clock::StampFormat;
use super::damage::ReadError;
use super::message::Message;
use super::packet::{self, CSDW_BYTES, Header, TYPE_1553, TYPE_SETUP, TYPE_TIME, field};
use super::reader::{MESSAGE_COUNT_MASK, Packet, Reader};

#[derive(Debug, thiserror::Error)]
pub enum CutError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("the setup record at byte {0} is larger than 512 KiB, and cannot be copied")]
    HugeSetup(u64),
    #[error(transparent)]
    Write(#[from] io::Error),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Kept {
    pub messages: u64,
    pub of: u64,
}

/// Writes the setup and time packets, and the 1553 messages that `keep` accepts. `out` should buffer.
pub fn cut(
    reader: &mut Reader<impl Read>,
    mut keep: impl FnMut(&Message<'_>) -> bool,
    mut out: impl Write,
) -> Result<Kept, CutError> {
    let (mut total, mut started) = (Kept::default(), false);
    let mut sequences = vec![0u8; 1 << 16];
    let mut send = |channel: u16, bytes: &mut [u8]| {
        let sequence = &mut sequences[usize::from(channel)];
        packet::renumber(bytes, std::mem::replace(sequence, sequence.wrapping_add(1)));
        out.write_all(bytes)
    };
    let mut bytes = Vec::new();
    while let Some(packet) = reader.next_packet()? {
        let whole = Header::parse(packet.bytes).ok().filter(|it| it.packet_length == packet.bytes.len());
        let header = whole.ok_or(CutError::HugeSetup(packet.offset))?;
        // Times count from the first packet after the setup record, so that one stays.
        let is_origin = packet.data_type != TYPE_SETUP && !std::mem::replace(&mut started, true);
        if packet.data_type == TYPE_1553 {
            let (kept, first_time) = choose(&packet, &header, &mut keep, &mut bytes);
            total = Kept { messages: total.messages + kept.messages, of: total.of + kept.of };
            if kept.messages < kept.of {
                // Without a secondary header, the counter is the only thing that dates such stamps.
                let dated_by_first = header.stamp_format() != StampFormat::Counter
                    && !matches!(header.secondary_time(packet.bytes), Ok(Some(_)));
                let delay = first_time.filter(|_| dated_by_first).map_or(0, |time| time - packet.time);
                if is_origin && (kept.messages == 0 || delay != 0) {
                    let mut empty = bytes[..header.body_start() + CSDW_BYTES].to_vec();
                    reframe(&mut empty, &header, packet.bytes, 0, 0);
                    send(packet.channel, &mut empty)?;
                }
                if kept.messages > 0 {
                    reframe(&mut bytes, &header, packet.bytes, kept.messages as u32, delay);
                    send(packet.channel, &mut bytes)?;
                }
                continue;
            }
        }
        if is_origin
            || matches!(packet.data_type, TYPE_SETUP | TYPE_TIME)
            || !packet.messages.bytes.is_empty()
        {
            packet.bytes.clone_into(&mut bytes);
            send(packet.channel, &mut bytes)?;
        }
    }
    out.flush()?;
    Ok(total)
}

/// Puts the packet's opening and its chosen messages in `bytes`; gives their count and the first one's time.
fn choose(
    packet: &Packet<'_>,
    header: &Header,
    keep: &mut impl FnMut(&Message<'_>) -> bool,
    bytes: &mut Vec<u8>,
) -> (Kept, Option<i64>) {
    let (mut kept, mut first_time, mut messages) = (Kept::default(), None, packet.messages.clone());
    bytes.clear();
    bytes.extend(packet.bytes.iter().take(header.body_start() + CSDW_BYTES));
    let mut rest = messages.bytes;
    while let Some(message) = messages.next() {
        let (own, after) = rest.split_at(rest.len() - messages.bytes.len());
        rest = after;
        kept.of += 1;
        if keep(&message) {
            kept.messages += 1;
            first_time = first_time.or(Some(message.time));
            bytes.extend_from_slice(own);
        }
    }
    (kept, first_time)
}

/// Completes what is left of the `original` packet.
fn reframe(bytes: &mut Vec<u8>, header: &Header, original: &[u8], messages: u32, delay: i64) {
    let start = header.body_start();
    let csdw = (u32::from_le_bytes(field(bytes, start)) & !MESSAGE_COUNT_MASK) | messages;
    bytes[start..][..CSDW_BYTES].copy_from_slice(&csdw.to_le_bytes());
    packet::frame(bytes, start, header.counter.wrapping_add_signed(delay));
    // Words that were in doubt must not come out looking sound.
    if header.data_checksum_fits(original) == Some(false)
        && let Some(checksum) = bytes.last_mut()
    {
        *checksum ^= 0xFF;
    }
}
