//! The SMC91C111 Ethernet controller at register level, and a driver that makes it an [`Ethernet`] port.
//!
//! The model has two sides. Software uses its [`Registers`], and [`Smc91c111::poll`] moves frames between its
//! memory and a cable, which is any [`Ethernet`] port.
//!
//! [`Ethernet`]: crate::port::Ethernet

mod driver;
mod mac;
pub mod map;
mod mmu;
mod phy;
mod registers;

use flatsat_core::time::Time;
use serde::{Deserialize, Serialize};

pub use self::driver::Driver;
pub use self::mac::{SHORTEST_FRAME, wire_time};
use self::mmu::Mmu;
use self::phy::Phy;
use self::registers::Settings;

/// The chip's window of 16 bytes. One call is one access, with its bytes in the order of their addresses.
pub trait Registers {
    fn read(&mut self, offset: u8, bytes: &mut [u8]);

    fn write(&mut self, offset: u8, bytes: &[u8]);
}

/// Frames since the chip was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub sent: u64,
    pub received: u64,
    /// In either direction. A frame that the address filter turns away is not among them.
    pub dropped: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Smc91c111 {
    eeprom_address: [u8; 6],
    settings: Settings,
    mmu: Mmu,
    phy: Phy,
    /// When the packet at the head of the transmit queue will have left.
    sending_until: Option<Time>,
    counts: Counts,
}

impl Smc91c111 {
    /// A chip that has just loaded `address` from its EEPROM.
    pub fn new(address: [u8; 6]) -> Self {
        Self {
            eeprom_address: address,
            settings: Settings::new(address),
            mmu: Mmu::default(),
            phy: Phy::default(),
            sending_until: None,
            counts: Counts::default(),
        }
    }

    /// The reset pin.
    pub fn reset(&mut self) {
        *self = Self { counts: self.counts, ..Self::new(self.eeprom_address) };
    }

    /// The level of the interrupt pin.
    pub fn is_interrupting(&self) -> bool {
        self.interrupts() & self.settings.mask != 0
    }

    /// Whether any interrupt is unmasked.
    pub fn may_interrupt(&self) -> bool {
        self.settings.mask != 0
    }

    pub fn counts(&self) -> Counts {
        self.counts
    }

    fn interrupts(&self) -> u8 {
        self.settings.latched | self.mmu.interrupts()
    }
}
