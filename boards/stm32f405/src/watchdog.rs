//! The independent watchdog, which resets a board whose main loop has stopped.

use stm32f4xx_hal::pac::IWDG;

/// Counts of a quarter of the watchdog's own clock: 40 ms at 32 kHz, and 27 to 75 ms over that clock's range.
const PERIOD: u16 = 320;

pub struct Watchdog(IWDG);

impl Watchdog {
    pub fn start(registers: IWDG) -> Self {
        registers.kr().write(|w| w.key().start());
        registers.kr().write(|w| w.key().unlock());
        registers.pr().write(|w| w.pr().divide_by4());
        registers.rlr().write(|w| w.rl().set(PERIOD));
        while registers.sr().read().bits() != 0 {}
        let watchdog = Self(registers);
        watchdog.feed();
        watchdog
    }

    pub fn feed(&self) {
        self.0.kr().write(|w| w.key().feed());
    }
}
