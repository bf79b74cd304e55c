//! What the payload says on the bus, as `docs/camera.md` describes it.
//!
//! Every request names its blocks and every block names itself, so a message that is lost or repeated
//! costs time but cannot misplace a pixel.

use flatsat_core::mil1553::MAX_DATA_WORDS;
use serde::{Deserialize, Serialize};

pub const VERSION: u16 = 1;
pub const USUAL_ADDRESS: u8 = 1;
/// Cameras are numbered from 1, in this order.
pub const CAMERAS: [&str; 3] = ["earth", "moon", "mars"];
/// Receives requests, and transmits the directory.
pub const CONTROL_SUBADDRESS: u8 = 1;
pub const MAX_SIDE: u32 = 4096;
/// Twenty RGB pixels.
pub const BLOCK_BYTES: usize = 60;
pub const MAX_BLOCKS_PER_REQUEST: u16 = 256;
pub const REQUEST_WORDS: usize = 3;
pub const DIRECTORY_WORDS: usize = 1 + 4 * CAMERAS.len();

/// The subaddress that transmits the blocks of `CAMERAS[camera]`.
pub fn subaddress(camera: usize) -> u8 {
    CONTROL_SUBADDRESS + 1 + camera as u8
}

/// One block of one picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BlockId {
    /// A place in [`CAMERAS`].
    pub camera: usize,
    pub number: usize,
}

impl BlockId {
    pub fn encode(self) -> [u16; 2] {
        [(self.camera as u16 + 1) << 8 | (self.number >> 16) as u16, self.number as u16]
    }

    /// None unless the words name a camera; the zeros from an empty queue do not.
    pub fn decode([high, low]: [u16; 2]) -> Option<Self> {
        let camera = usize::from(high >> 8).checked_sub(1).filter(|&camera| camera < CAMERAS.len())?;
        Some(Self { camera, number: usize::from(high & 0xFF) << 16 | usize::from(low) })
    }
}

/// A block's message: its name, then its bytes, high byte first and padded with zeros.
pub fn encode_block(id: BlockId, bytes: &[u8]) -> [u16; MAX_DATA_WORDS] {
    let mut words = [0; MAX_DATA_WORDS];
    words[..2].copy_from_slice(&id.encode());
    for (word, pair) in words[2..].iter_mut().zip(bytes.chunks(2)) {
        *word = u16::from_be_bytes([pair[0], pair.get(1).copied().unwrap_or(0)]);
    }
    words
}

/// A picture's entry in the directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    pub width: u16,
    pub height: u16,
    /// The CRC-32 of the pixels.
    pub checksum: u32,
}

impl Header {
    pub fn bytes(self) -> usize {
        3 * usize::from(self.width) * usize::from(self.height)
    }

    pub fn blocks(self) -> usize {
        self.bytes().div_ceil(BLOCK_BYTES)
    }
}

pub type Directory = [Header; CAMERAS.len()];

pub fn encode_directory(directory: Directory) -> Vec<u16> {
    let entry = |h: Header| [h.width, h.height, (h.checksum >> 16) as u16, h.checksum as u16];
    [VERSION].into_iter().chain(directory.into_iter().flat_map(entry)).collect()
}

/// None for another version, or a size that no picture has.
pub fn decode_directory(words: &[u16]) -> Option<Directory> {
    let entries: [[u16; 4]; CAMERAS.len()] = words.strip_prefix(&[VERSION])?.as_chunks().0.try_into().ok()?;
    let directory = entries.map(|[width, height, high, low]| Header {
        width,
        height,
        checksum: u32::from(high) << 16 | u32::from(low),
    });
    let fits = |side: u16| (1..=MAX_SIDE).contains(&side.into());
    directory.iter().all(|header| fits(header.width) && fits(header.height)).then_some(directory)
}
