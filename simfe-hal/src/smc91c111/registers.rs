//! What software sees: four banks of little-endian registers.

use serde::{Deserialize, Serialize};

use super::map::*;
use super::mmu::{Mmu, PAGES};
use super::{Registers, Smc91c111};

/// The high byte of the bank select register, by which drivers know the family.
const SIGNATURE: u8 = 0x33;
/// The 91C111, revision B.
const CHIP_AND_REVISION: u16 = 0x3391;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Settings {
    bank: u8,
    pub transmit: u16,
    pub last_sent: u16,
    pub receive: u16,
    phy_control: u16,
    configuration: u16,
    base: u16,
    pub address: [u8; 6],
    general: u16,
    pub control: u16,
    /// The interrupts that stay until they are acknowledged.
    pub latched: u8,
    pub mask: u8,
    pub multicast: [u8; 8],
    management: u16,
    early_receive: u8,
}

impl Settings {
    pub fn new(address: [u8; 6]) -> Self {
        Self {
            configuration: 0xA0B1,
            base: 0x1801,
            address,
            control: 0x1210,
            latched: interrupt::QUEUE_EMPTY,
            early_receive: 0x1F,
            ..Self::default()
        }
    }
}

impl Smc91c111 {
    /// Reads without moving the pointer, which is all that a read changes.
    pub fn peek(&self, offset: u8, bytes: &mut [u8]) {
        for (index, byte) in bytes.iter_mut().enumerate() {
            *byte = match self.decode(offset, index) {
                at @ DATA..DATA_END => {
                    let (packet, place) = self.mmu.locate(at - DATA, index);
                    self.mmu.page(packet)[place]
                }
                at @ ADDRESS..ADDRESS_END => self.settings.address[usize::from(at - ADDRESS)],
                at @ MULTICAST..MULTICAST_END => self.settings.multicast[usize::from(at - MULTICAST)],
                at => self.word(at & !1).to_le_bytes()[usize::from(at & 1)],
            };
        }
    }

    /// The place in the map of one byte of an access.
    fn decode(&self, offset: u8, index: usize) -> u8 {
        let offset = offset.wrapping_add(index as u8) & 0xF;
        if offset >= BANK_SELECT { offset } else { self.settings.bank << 4 | offset }
    }

    fn word(&self, register: u8) -> u16 {
        let Self { settings, mmu, .. } = self;
        match register {
            BANK_SELECT => u16::from_le_bytes([settings.bank, SIGNATURE]),
            TRANSMIT_CONTROL => settings.transmit,
            TRANSMIT_STATUS => settings.last_sent | sent::LINK,
            RECEIVE_CONTROL => settings.receive,
            MEMORY_INFORMATION => u16::from_le_bytes([PAGES as u8, mmu.free_pages()]),
            PHY_CONTROL => settings.phy_control,
            CONFIGURATION => settings.configuration,
            BASE => settings.base,
            GENERAL => settings.general,
            CONTROL => settings.control,
            PACKET_NUMBER => u16::from_le_bytes([mmu.packet_number, mmu.allocation_result()]),
            FIFOS => u16::from_le_bytes(mmu.fifo_heads()),
            POINTER => mmu.pointer,
            INTERRUPT => u16::from_le_bytes([self.interrupts(), settings.mask]),
            MANAGEMENT => 0x3330 | settings.management | (u16::from(self.phy.output()) * management::IN),
            REVISION => CHIP_AND_REVISION,
            EARLY_RECEIVE => settings.early_receive.into(),
            _ => 0,
        }
    }

    fn write_byte(&mut self, at: u8, byte: u8) {
        const INTERRUPT_MASK: u8 = INTERRUPT + 1;
        let Self { settings, mmu, .. } = self;
        match at {
            BANK_SELECT => settings.bank = byte & 7,
            ADDRESS..ADDRESS_END => settings.address[usize::from(at - ADDRESS)] = byte,
            MMU_COMMAND => {
                mmu.execute(byte);
                self.sending_until = self.sending_until.filter(|_| !self.mmu.to_send.is_empty());
            }
            PACKET_NUMBER => mmu.packet_number = byte & 0x3F,
            DATA..DATA_END => {
                let (packet, place) = mmu.locate(at - DATA, 0);
                mmu.page_mut(packet)[place] = byte;
                mmu.step_pointer();
            }
            INTERRUPT => {
                settings.latched &= !byte;
                if byte & interrupt::SENT != 0 {
                    mmu.sent.pop_front();
                }
            }
            INTERRUPT_MASK => settings.mask = byte,
            MULTICAST..MULTICAST_END => settings.multicast[usize::from(at - MULTICAST)] = byte,
            MANAGEMENT => self.drive_mdio(byte.into()),
            EARLY_RECEIVE => settings.early_receive = byte & 0x1F,
            _ => {
                let mut word = self.word(at & !1).to_le_bytes();
                word[usize::from(at & 1)] = byte;
                self.write_word(at & !1, u16::from_le_bytes(word));
            }
        }
    }

    fn write_word(&mut self, register: u8, value: u16) {
        let settings = &mut self.settings;
        match register {
            TRANSMIT_CONTROL => settings.transmit = value,
            RECEIVE_CONTROL if value & receive::SOFT_RESET != 0 => {
                let Settings { configuration, base, address, .. } = *settings;
                *settings =
                    Settings { configuration, base, receive: receive::SOFT_RESET, ..Settings::new(address) };
                self.mmu = Mmu::default();
                self.sending_until = None;
            }
            RECEIVE_CONTROL => settings.receive = value,
            PHY_CONTROL => settings.phy_control = value,
            CONFIGURATION => settings.configuration = value,
            BASE => settings.base = value,
            GENERAL => settings.general = value,
            CONTROL => {
                settings.control = value & !(control::STORE | control::RELOAD);
                if value & control::RELOAD != 0 {
                    settings.address = self.eeprom_address;
                }
            }
            POINTER => self.mmu.pointer = value,
            _ => {}
        }
    }

    fn drive_mdio(&mut self, pins: u16) {
        use management::{CLOCK, DRIVE, OUT};
        if pins & !self.settings.management & CLOCK != 0 {
            self.phy.clock(pins & (DRIVE | OUT) == DRIVE | OUT);
        }
        self.settings.management = pins & (CLOCK | DRIVE | OUT);
    }
}

impl Registers for Smc91c111 {
    fn read(&mut self, offset: u8, bytes: &mut [u8]) {
        self.peek(offset, bytes);
        for index in 0..bytes.len() {
            if (DATA..DATA_END).contains(&self.decode(offset, index)) {
                self.mmu.step_pointer();
            }
        }
    }

    /// Call [`Smc91c111::poll`] afterwards, to start what was queued.
    fn write(&mut self, offset: u8, bytes: &[u8]) {
        // So that a host with only 32-bit stores can select a bank without harming the register below.
        let skipped = if offset == BANK_SELECT - 2 && bytes.len() == 4 { 2 } else { 0 };
        for (index, &byte) in bytes.iter().enumerate().skip(skipped) {
            self.write_byte(self.decode(offset, index), byte);
        }
    }
}
