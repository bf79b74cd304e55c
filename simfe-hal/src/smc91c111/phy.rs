//! The internal PHY and its MDIO frames. Its link is always up, at 100 Mbit/s and full duplex.

use serde::{Deserialize, Serialize};

const PREAMBLE_BITS: u8 = 32;
/// Start, operation, PHY address and register.
const HEADER_BITS: u8 = 14;
const FRAME_BITS: u8 = 32;
/// Start and operation, followed by the PHY's address, which is 0.
const READ: u32 = 0b0110 << 5;
const WRITE: u32 = 0b0101 << 5;

const RESET: u16 = 0x8000;
const LOOPBACK: u16 = 0x4000;
const RESTART_NEGOTIATION: u16 = 0x0200;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Settings {
    control: u16,
    advertised: u16,
    configuration: [u16; 2],
    mask: u16,
}

impl Default for Settings {
    fn default() -> Self {
        Self { control: 0x3000, advertised: 0x01E1, configuration: [0x0022, 0xFF00], mask: 0xFFC0 }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Phy {
    settings: Settings,
    /// Of the preamble.
    ones: u8,
    /// How many bits of a frame have been clocked, and those bits.
    length: u8,
    bits: u32,
    /// What the present frame reads.
    answer: Option<u16>,
}

impl Phy {
    pub fn loops_back(&self) -> bool {
        self.settings.control & LOOPBACK != 0
    }

    /// The level that the PHY drives: a zero for the turnaround, then the data.
    pub fn output(&self) -> bool {
        let place = (FRAME_BITS - 1).saturating_sub(self.length);
        self.answer.is_some_and(|answer| u32::from(answer) >> place & 1 != 0)
    }

    /// A rising edge of the clock.
    pub fn clock(&mut self, level: bool) {
        if self.length == 0 && (level || self.ones < PREAMBLE_BITS) {
            self.ones = if level { self.ones.saturating_add(1) } else { 0 };
            return;
        }
        self.bits = self.bits << 1 | u32::from(level);
        self.length = self.length.saturating_add(1);
        if self.length == HEADER_BITS && self.bits >> 5 == READ {
            self.answer = Some(self.read(self.bits & 0x1F));
        } else if self.length >= FRAME_BITS {
            let header = self.bits >> (FRAME_BITS - HEADER_BITS);
            if header >> 5 == WRITE {
                self.write(header & 0x1F, self.bits as u16);
            }
            (self.ones, self.length, self.bits, self.answer) = (0, 0, 0, None);
        }
    }

    fn read(&self, register: u32) -> u16 {
        match register {
            0 => self.settings.control,
            // Status: every mode at 10 and 100 Mbit/s, negotiation complete, link up.
            1 => 0x782D,
            2 => 0x0016,
            3 => 0xF841,
            4 => self.settings.advertised,
            // The partner has acknowledged, and offers the same modes.
            5 => 0x41E1,
            16 | 17 => self.settings.configuration[register as usize - 16],
            // Detected: 100 Mbit/s, full duplex.
            18 => 0x00C0,
            19 => self.settings.mask,
            _ => 0,
        }
    }

    fn write(&mut self, register: u32, value: u16) {
        match register {
            0 if value & RESET != 0 => self.settings = Settings::default(),
            0 => self.settings.control = value & !RESTART_NEGOTIATION,
            4 => self.settings.advertised = value,
            16 | 17 => self.settings.configuration[register as usize - 16] = value,
            19 => self.settings.mask = value,
            _ => {}
        }
    }
}
