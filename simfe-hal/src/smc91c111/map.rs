//! The registers, each as its bank times 16 plus its offset, and their bits.

pub const TRANSMIT_CONTROL: u8 = 0x00;
pub const TRANSMIT_STATUS: u8 = 0x02;
pub const RECEIVE_CONTROL: u8 = 0x04;
pub const MEMORY_INFORMATION: u8 = 0x08;
pub const PHY_CONTROL: u8 = 0x0A;
pub const CONFIGURATION: u8 = 0x10;
pub const BASE: u8 = 0x12;
pub const ADDRESS: u8 = 0x14;
pub const ADDRESS_END: u8 = 0x1A;
pub const GENERAL: u8 = 0x1A;
pub const CONTROL: u8 = 0x1C;
pub const MMU_COMMAND: u8 = 0x20;
/// The allocation result is its high byte.
pub const PACKET_NUMBER: u8 = 0x22;
pub const FIFOS: u8 = 0x24;
pub const POINTER: u8 = 0x26;
pub const DATA: u8 = 0x28;
pub const DATA_END: u8 = 0x2C;
/// The mask is its high byte.
pub const INTERRUPT: u8 = 0x2C;
pub const MULTICAST: u8 = 0x30;
pub const MULTICAST_END: u8 = 0x38;
pub const MANAGEMENT: u8 = 0x38;
pub const REVISION: u8 = 0x3A;
pub const EARLY_RECEIVE: u8 = 0x3C;
/// An offset in every bank.
pub const BANK_SELECT: u8 = 0x0E;

/// In place of a packet's number: the FIFO is empty, or the allocation failed.
pub const NO_PACKET: u8 = 0x80;

pub mod transmit {
    pub const ENABLE: u16 = 0x0001;
    pub const LOOP: u16 = 0x0002;
    pub const PAD: u16 = 0x0080;
    pub const NO_CRC: u16 = 0x0100;
    pub const INTERNAL_LOOP: u16 = 0x2000;
}

pub mod sent {
    pub const SUCCESS: u16 = 0x0001;
    pub const MULTICAST: u16 = 0x0008;
    pub const BROADCAST: u16 = 0x0040;
    pub const LINK: u16 = 0x4000;
}

pub mod receive {
    pub const PROMISCUOUS: u16 = 0x0002;
    pub const ALL_MULTICAST: u16 = 0x0004;
    pub const ENABLE: u16 = 0x0100;
    pub const STRIP_CRC: u16 = 0x0200;
    pub const SOFT_RESET: u16 = 0x8000;
}

pub mod received {
    pub const MULTICAST: u16 = 0x0001;
    pub const SHORT: u16 = 0x0400;
    pub const LONG: u16 = 0x0800;
    pub const ODD: u16 = 0x1000;
    pub const BAD_CRC: u16 = 0x2000;
    pub const BROADCAST: u16 = 0x4000;
}

pub mod control {
    pub const STORE: u16 = 0x0001;
    pub const RELOAD: u16 = 0x0002;
    pub const AUTO_RELEASE: u16 = 0x0800;
    pub const KEEP_BAD: u16 = 0x4000;
}

pub mod command {
    pub const MASK: u8 = 0xE0;
    pub const ALLOCATE: u8 = 0x20;
    pub const RESET: u8 = 0x40;
    pub const REMOVE: u8 = 0x60;
    pub const REMOVE_AND_RELEASE: u8 = 0x80;
    pub const RELEASE: u8 = 0xA0;
    pub const ENQUEUE: u8 = 0xC0;
    pub const RESET_TRANSMIT: u8 = 0xE0;
}

pub mod pointer {
    pub const OFFSET: u16 = 0x07FF;
    pub const READ: u16 = 0x2000;
    pub const INCREMENT: u16 = 0x4000;
    pub const RECEIVED: u16 = 0x8000;
}

pub mod interrupt {
    pub const RECEIVED: u8 = 0x01;
    pub const SENT: u8 = 0x02;
    pub const QUEUE_EMPTY: u8 = 0x04;
    pub const ALLOCATED: u8 = 0x08;
    pub const OVERRUN: u8 = 0x10;
}

pub mod management {
    pub const OUT: u16 = 0x0001;
    pub const IN: u16 = 0x0002;
    pub const CLOCK: u16 = 0x0004;
    pub const DRIVE: u16 = 0x0008;
}

/// A packet is a status word, a byte count, the frame, and a word that ends in a control byte.
pub mod packet {
    pub const HEADER: usize = 4;
    pub const OVERHEAD: usize = 6;
    pub const CRC: u8 = 0x10;
    pub const ODD: u8 = 0x20;
    pub const RECEIVED: u8 = 0x40;
}
