//! What can be wrong with a recording.

use std::{fmt, io};

use serde::Serialize;

/// Later warnings are only counted.
const MAX_WARNINGS: usize = 20;

/// Why reading cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("cannot read at byte {offset}: {error}")]
    Io { offset: u64, error: io::Error },
    #[error("not a Chapter 10 recording: the file is empty")]
    Empty,
    #[error("not a Chapter 10 recording: no whole packet in the first {searched} bytes (at byte 0: {cause})")]
    NoPacket { searched: u64, cause: Cause },
}

/// What is wrong with one stretch of a recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("no packet header")]
    NoHeader,
    #[error("wrong header checksum")]
    HeaderChecksum,
    #[error("impossible packet length {packet} with data length {data}")]
    Lengths { packet: u32, data: u32 },
    #[error("a packet of {length} bytes is cut short")]
    CutShort { length: usize },
    #[error("wrong data checksum")]
    DataChecksum,
    #[error("wrong secondary header checksum")]
    SecondaryChecksum,
    #[error("the time packet holds no valid date")]
    Date,
    #[error("time stamps in a reserved format; messages take their packet's time")]
    StampFormat,
    #[error("a 1553 packet announces {announced} messages and holds {found} whole ones")]
    Messages { announced: u32, found: u32 },
}

/// A stretch of a recording that was skipped, or read in spite of a doubt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Warning {
    pub offset: u64,
    pub skipped_bytes: u64,
    #[serde(serialize_with = "in_words")]
    pub cause: Cause,
}

fn in_words<S: serde::Serializer>(cause: &Cause, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(cause)
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at byte {}: {}; ", self.offset, self.cause)?;
        match self.skipped_bytes {
            0 => f.write_str("nothing skipped"),
            bytes => write!(f, "skipped {bytes} bytes"),
        }
    }
}

/// Everything found wrong so far.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Damage {
    /// The first twenty.
    pub warnings: Vec<Warning>,
    pub further_warnings: u64,
    pub skipped_bytes: u64,
    /// 1553 packets with a wrong data checksum, whose messages are given as faulty.
    #[serde(skip)]
    pub doubted_packets: u64,
}

impl Damage {
    pub(super) fn note(&mut self, offset: u64, skipped_bytes: u64, cause: Cause) {
        self.skipped_bytes += skipped_bytes;
        if self.warnings.len() < MAX_WARNINGS {
            self.warnings.push(Warning { offset, skipped_bytes, cause });
        } else {
            self.further_warnings += 1;
        }
    }
}
