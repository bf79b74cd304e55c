//! A chip's 8K words, as the host sees them, and the chip's own interrupts.

use flatsat_core::time::Time;

const WORDS: usize = 0x2000;
const AFTER_RESET: [(u16, u16); 8] = [
    (0x0A, 0x0180),
    (0x0F, 0x6018),
    (0x13, 0x6018),
    (0x19, 0x0400),
    (0x29, 0x0801),
    (0x2F, 0x00B0),
    (0x38, 0x00C0),
    (0x4E, 0x3100),
];

pub struct Memory {
    words: [u16; WORDS],
    /// The first thing that would have gone wrong silently, or that the model does not cover.
    pub misuse: Option<&'static str>,
    /// When the time tag clocks were set going.
    pub counting_since: Time,
}

impl core::ops::Index<u16> for Memory {
    type Output = u16;

    fn index(&self, address: u16) -> &u16 {
        &self.words[usize::from(address) % WORDS]
    }
}

impl core::ops::IndexMut<u16> for Memory {
    fn index_mut(&mut self, address: u16) -> &mut u16 {
        &mut self.words[usize::from(address) % WORDS]
    }
}

impl Memory {
    /// RAM starts as rubbish, since the data sheet does not promise that a reset clears it.
    pub fn new(address_pins: u16) -> Self {
        let mut memory = Self { words: [0xA5A5; WORDS], misuse: None, counting_since: Time::ZERO };
        memory.words[..0x50].fill(0);
        memory[0x18] = address_pins;
        AFTER_RESET.into_iter().for_each(|(address, word)| memory[address] = word);
        memory
    }

    pub fn bit(&self, address: u16, bit: u8) -> bool {
        self[address] >> bit & 1 != 0
    }

    pub fn require(&mut self, holds: bool, otherwise: &'static str) {
        self.misuse = self.misuse.or((!holds).then_some(otherwise));
    }

    /// A write by the chip itself, through a pointer that the host gave it.
    pub fn store(&mut self, address: u16, word: u16) {
        self.require((0x50..WORDS as u16).contains(&address), "a pointer leads outside the RAM");
        self[address] = word;
    }

    pub fn is_control_word(&self, address: u16) -> bool {
        let offset = address.wrapping_sub(self[0x19]);
        offset < 0x200 && offset.is_multiple_of(4)
    }

    /// The counter whose clock has this code.
    pub fn count(&self, code: u16, at: Time) -> u64 {
        let nanos = match code {
            2..=7 => 500 << code,
            8 => 100,
            _ => return 0,
        };
        (at - self.counting_since).as_nanos() / nanos
    }

    pub fn monitor_time(&self, at: Time) -> [u16; 3] {
        let count = self.count(self[0x39] >> 4 & 15, at);
        [0, 16, 32].map(|shift| (count >> shift) as u16)
    }

    /// The controller and the terminal share a clock.
    pub fn time_tag(&self, at: Time) -> u16 {
        self.count(self[0x39] & 7, at) as u16
    }

    /// Raises the enabled ones among the monitor's interrupts.
    pub fn monitor_interrupt(&mut self, causes: u16, address: u16) {
        let causes = causes & self[0x11];
        if causes != 0 {
            self[0x08] |= causes;
            self[0x06] |= 2;
            let (count, place) = (self[0x0A] >> 9, self[0x0A] & 0x1FF);
            (self[place], self[place + 1]) = (causes | 2, address);
            self[0x0A] = (count + 1).min(127) << 9 | 0x180 | (place + 2) & 0x3F;
        }
    }
}
