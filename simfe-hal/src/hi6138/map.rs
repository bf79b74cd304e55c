//! The chip's registers, and how the driver lays out its RAM. Addresses count 16-bit words.

pub const MASTER: u16 = 0x00;
pub const INHIBIT_BOTH: u16 = 0b11 << 14;
pub const CONTROLLER_START: u16 = 1 << 13;
pub const CONTROLLER_ENABLE: u16 = 1 << 12;
pub const MONITOR_ENABLE: u16 = 1 << 8;
pub const TERMINAL_ENABLE: u16 = 1 << 6;
pub const TERMINAL_RUN: u16 = 1 << 4;

pub const STATUS: u16 = 0x01;
pub const READY: u16 = 1 << 15;
pub const CONTROLLER_ACTIVE: u16 = 1 << 8;
pub const TERMINAL_IN_MESSAGE: u16 = 1 << 4;

pub const CURRENT_DESCRIPTOR: u16 = 0x03;
pub const INTERRUPT_COUNT: u16 = 0x0A;
pub const POINTER: u16 = 0x0B;
pub const HARDWARE_INTERRUPTS: u16 = 0x0F;
pub const MONITOR_INTERRUPTS: u16 = 0x11;
pub const TERMINAL_CONFIG: u16 = 0x17;
pub const TERMINAL_ADDRESS: u16 = 0x18;
pub const STATUS_BITS: u16 = 0x1A;
pub const BUS_SELECT: u16 = 0x1C;
pub const TEST_WORD: u16 = 0x1F;
pub const MONITOR_CONFIG: u16 = 0x29;
pub const CONTROLLER_CONFIG: u16 = 0x32;
pub const PROGRAM_START: u16 = 0x33;
pub const TIME_TAGS: u16 = 0x39;
pub const CAPTURED_TIME: u16 = 0x3D;
pub const CONTROLLER_TIME: u16 = 0x43;
pub const EXTENDED_CONFIG: u16 = 0x4D;
pub const IDENTITY: u16 = 0x4E;

pub const MONITOR_RINGS: u16 = 0x00B0;
pub const MONITOR_FILTER: u16 = 0x0100;
pub const ILLEGAL_COMMANDS: u16 = 0x0200;
pub const DESCRIPTORS: u16 = 0x0400;

/// The messages that the controller holds, and one more slot for the chip to wait in.
pub const SLOTS: u16 = 17;
pub const PROGRAM: u16 = 0x0600;
pub const BLOCKS: u16 = 0x0680;
pub const BLOCK_DATA: u16 = BLOCKS + 16 * SLOTS;

/// A terminal's buffer: an information word, a time tag and the data.
pub const BUFFER_WORDS: u16 = 34;
pub const BUFFERS_PER_TERMINAL: u16 = 16;
/// A single buffer takes turns among these, so that a write leaves alone the words being sent.
pub const COPIES: u16 = 4;
/// Takes whatever is received.
pub const SINK: u16 = BLOCK_DATA + 32 * SLOTS;
/// Sent when there is nothing to send.
pub const ZEROS: u16 = SINK + BUFFER_WORDS;
pub const BUFFERS: u16 = ZEROS + BUFFER_WORDS;

pub const ENTRIES: u16 = 64;
pub const ENTRY_RING: u16 = WORD_RING - 8 * ENTRIES;
/// It has room for the longest message in every entry, so it never overruns first.
pub const WORD_RING: u16 = RAM_END - 36 * ENTRIES;
pub const RAM_END: u16 = 0x2000;

const _: () = assert!(PROGRAM + 6 * SLOTS <= BLOCKS);
const _: () = assert!(BUFFERS + BUFFERS_PER_TERMINAL * COPIES * BUFFER_WORDS <= ENTRY_RING);

pub const fn flag(set: bool, bits: u16) -> u16 {
    if set { bits } else { 0 }
}
