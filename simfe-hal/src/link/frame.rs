//! Frames: a body and its CRC-32, COBS-encoded between two zeros.

use crc::{CRC_32_ISCSI, Crc};
use serde::Serialize;

/// The longest body for which COBS adds only one byte.
pub(super) const MAX_BODY: usize = 249;
const CHECK_BYTES: usize = 4;
/// The longest frame on the line.
pub const MAX_FRAME: usize = 256;
pub type Frame = [u8; MAX_FRAME];

/// The first byte of a body that holds a [`Hello`](crate::messages::Hello).
pub const HELLO: u8 = 1;
/// The first byte of a body that holds a [`Greeting`](crate::messages::Greeting).
pub const GREETING: u8 = 2;
/// The key of those two kinds. No session has it.
pub(super) const NO_SESSION: u32 = 0;

static CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISCSI);

/// The key is mixed into the check, so a frame of one session never passes in another.
fn check(body: &[u8], key: u32) -> [u8; CHECK_BYTES] {
    (CRC.checksum(body) ^ key).to_le_bytes()
}

/// Writes a frame whose body is `head` and then `tail`, and returns its length.
pub(super) fn seal(head: &[u8], tail: &[u8], key: u32, frame: &mut Frame) -> usize {
    let mut raw = [0; MAX_BODY + CHECK_BYTES];
    let length = head.len() + tail.len();
    raw[..head.len()].copy_from_slice(head);
    raw[head.len()..length].copy_from_slice(tail);
    let check = check(&raw[..length], key);
    raw[length..length + CHECK_BYTES].copy_from_slice(&check);
    let end = 1 + cobs::try_encode(&raw[..length + CHECK_BYTES], &mut frame[1..]).unwrap_or(0);
    (frame[0], frame[end]) = (0, 0);
    end + 1
}

/// Writes a [`HELLO`] or [`GREETING`] frame, and returns its length.
pub fn seal_opening(kind: u8, content: &impl Serialize, frame: &mut Frame) -> usize {
    let mut body = [0; MAX_BODY - 1];
    postcard::to_slice(content, &mut body).map_or(0, |body| seal(&[kind], body, NO_SESSION, frame))
}

/// The body of a frame, and the key under which its check holds.
pub(super) struct Opened<'a> {
    pub body: &'a [u8],
    pub key: u32,
}

/// Cuts the bytes of a line into frames.
pub(super) struct Cutter {
    bytes: Frame,
    /// Counts on past the buffer's end.
    length: usize,
}

impl Cutter {
    pub const fn new() -> Self {
        Self { bytes: [0; MAX_FRAME], length: 0 }
    }

    /// Returns whether a frame has ended, which [`Self::open`] must then take.
    pub fn push(&mut self, byte: u8) -> bool {
        if byte == 0 {
            return self.length > 0;
        }
        if let Some(place) = self.bytes.get_mut(self.length) {
            *place = byte;
        }
        self.length = self.length.saturating_add(1);
        false
    }

    /// None if the frame is too long, too short, or not COBS.
    pub fn open(&mut self) -> Option<Opened<'_>> {
        let bytes = self.bytes.get_mut(..core::mem::take(&mut self.length))?;
        let length = cobs::decode_in_place(bytes).ok()?;
        let (body, &check) = bytes[..length].split_last_chunk()?;
        Some(Opened { body, key: CRC.checksum(body) ^ u32::from_le_bytes(check) })
    }
}
