//! GPTIMER: a prescaler and up to seven timers, of which the last can be the watchdog.

use flatsat_bench::{Period, SettingError};
use flatsat_kernel::{Fault, pack, unpack};
use flatsat_sparc::Memory;
use serde::{Deserialize, Serialize};

use crate::device::{Access, Board, BuiltDevice, Device, Glance, Socket};

const ENABLE: u32 = 1 << 0;
const RESTART: u32 = 1 << 1;
const LOAD: u32 = 1 << 2;
const INTERRUPT: u32 = 1 << 3;
const PENDING: u32 = 1 << 4;
const CHAIN: u32 = 1 << 5;
const SEPARATE_LINES: u32 = 1 << 8;
const NEVER_FREEZES: u32 = 1 << 9;
const SCALER_BITS: u32 = 0xFFFF;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TimerSettings {
    timers: Option<u8>,
    separate_interrupts: Option<bool>,
    watchdog: Option<Period>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Counter {
    value: u32,
    reload: u32,
    control: u32,
}

impl Counter {
    fn has(&self, bits: u32) -> bool {
        self.control & bits == bits
    }

    /// Counts down, and says how often it passed zero.
    fn count(&mut self, ticks: u64) -> u64 {
        if !self.has(ENABLE) {
            return 0;
        }
        let Some(beyond) = ticks.checked_sub(u64::from(self.value) + 1) else {
            self.value -= ticks as u32;
            return 0;
        };
        if !self.has(RESTART) {
            (self.value, self.control) = (u32::MAX, self.control & !ENABLE);
            return 1;
        }
        let period = u64::from(self.reload) + 1;
        self.value = self.reload - (beyond % period) as u32;
        1 + beyond / period
    }

    /// How many ticks it takes to pass zero so many times, if it ever does.
    fn ticks_for(&self, underflows: u64) -> Option<u64> {
        (self.has(ENABLE) && (underflows == 1 || self.has(RESTART))).then_some(())?;
        (underflows - 1).checked_mul(u64::from(self.reload) + 1)?.checked_add(u64::from(self.value) + 1)
    }
}

#[derive(Clone)]
struct GpTimer {
    scaler: Counter,
    timers: Vec<Counter>,
    /// The cycle that the counters show.
    cycle: u64,
    line: u8,
    has_separate_lines: bool,
    /// What the scaler divides by after a reset, for about 1 MHz.
    divisor: u32,
    /// The last timer's value after a reset, if it is the watchdog.
    watchdog: Option<u32>,
}

pub fn build(socket: &mut Socket) -> BuiltDevice {
    let TimerSettings { timers, separate_interrupts, watchdog } = socket.parse()?;
    let (count, has_separate_lines) = (timers.unwrap_or(2), separate_interrupts.unwrap_or(true));
    let (line, divisor) = (socket.interrupt.unwrap_or(0), (socket.clock.hertz() + 500_000) / 1_000_000);
    if !(1..=7).contains(&count) {
        return Err(SettingError::new("timers", "a unit has 1 to 7 timers"));
    } else if has_separate_lines && line + count > 16 {
        return Err(SettingError::new("interrupt", format!("{count} lines from here go past line 15")));
    }
    let ticks = |Period(time)| u32::try_from(socket.clock.cycle_at(time).div_ceil(divisor) - 1);
    let too_long = |_| SettingError::new("watchdog", "this is more than the timer's 32 bits can count");
    Ok(Box::new(GpTimer {
        scaler: Counter::default(),
        timers: vec![Counter::default(); count.into()],
        cycle: 0,
        line,
        has_separate_lines,
        divisor: divisor as u32,
        watchdog: watchdog.map(ticks).transpose().map_err(too_long)?,
    }))
}

impl GpTimer {
    fn is_watchdog(&self, index: usize) -> bool {
        self.watchdog.is_some() && index + 1 == self.timers.len()
    }

    fn nth_line(&self, index: usize) -> u8 {
        if self.has_separate_lines { index as u8 } else { 0 }
    }

    fn is_chained(&self, index: usize) -> bool {
        index > 0 && self.timers[index].has(CHAIN)
    }

    fn catch_up(&mut self, board: &mut Board) {
        self.count_to(board.cycle(), |unit, index| {
            board.pulse_nth(unit.nth_line(index));
            board.shared.watchdog_expired |= unit.is_watchdog(index);
        });
    }

    fn count_to(&mut self, cycle: u64, mut interrupt: impl FnMut(&Self, usize)) {
        let ticks = self.scaler.count(cycle - std::mem::replace(&mut self.cycle, cycle));
        let mut underflows = 0;
        for index in 0..self.timers.len() {
            let ticks = if self.is_chained(index) { underflows } else { ticks };
            underflows = self.timers[index].count(ticks);
            if underflows > 0 && self.timers[index].has(INTERRUPT) {
                self.timers[index].control |= PENDING;
                interrupt(self, index);
            }
        }
    }

    fn next_interrupt(&self, mut index: usize) -> Option<u64> {
        self.timers[index].has(INTERRUPT).then_some(())?;
        let mut ticks = self.timers[index].ticks_for(1)?;
        while self.is_chained(index) {
            index -= 1;
            ticks = self.timers[index].ticks_for(ticks)?;
        }
        self.scaler.ticks_for(ticks)?.checked_add(self.cycle)
    }

    fn show(&mut self, access: Access) -> u32 {
        let lines = u32::from(self.line) << 3 | if self.has_separate_lines { SEPARATE_LINES } else { 0 };
        let registers = match self.timer(access).copied() {
            Some(timer) => [timer.value, timer.reload, timer.control, 0],
            None if access.offset >= 0x10 => [0; 4],
            None => {
                [self.scaler.value, self.scaler.reload, NEVER_FREEZES | lines | self.timers.len() as u32, 0]
            }
        };
        access.part_of(registers[access.offset as usize / 4 % 4])
    }

    fn timer(&mut self, access: Access) -> Option<&mut Counter> {
        self.timers.get_mut((access.offset as usize / 0x10).checked_sub(1)?)
    }
}

impl Device for GpTimer {
    fn span(&self) -> u32 {
        0x100
    }

    fn identity(&self) -> Option<u32> {
        Some(0x0101_1000)
    }

    fn read(&mut self, access: Access, board: &mut Board) -> Result<u32, Fault> {
        self.catch_up(board);
        Ok(self.show(access))
    }

    fn peek(&self, access: Access, glance: &Glance) -> Option<u32> {
        let mut later = self.clone();
        later.count_to(glance.cycle, |_, _| {});
        Some(later.show(access))
    }

    fn write(&mut self, access: Access, value: u32, board: &mut Board, _: &mut Memory) -> Result<(), Fault> {
        self.catch_up(board);
        match (self.timer(access), access.register() % 0x10) {
            (Some(timer), 0) => timer.value = value,
            (Some(timer), 4) => timer.reload = value,
            (Some(timer), 8) => {
                timer.control =
                    value & (ENABLE | RESTART | INTERRUPT | CHAIN) | timer.control & PENDING & !value;
                if value & LOAD != 0 {
                    timer.value = timer.reload;
                }
            }
            _ if access.register() == 0 => self.scaler.value = value & SCALER_BITS,
            _ if access.register() == 4 => self.scaler.reload = value & SCALER_BITS,
            _ => {}
        }
        Ok(())
    }

    /// As a boot loader leaves it: the scaler gives 1 MHz, and the first timer runs.
    fn reset(&mut self, board: &mut Board) -> Result<(), Fault> {
        let running = |reload, control| Counter { value: reload, reload, control: ENABLE | control };
        (self.scaler, self.cycle) = (running(self.divisor - 1, RESTART), board.cycle());
        self.timers.fill(Counter::default());
        self.timers[0] = running(u32::MAX, RESTART);
        if let (Some(ticks), Some(last)) = (self.watchdog, self.timers.last_mut()) {
            *last = running(ticks, INTERRUPT);
        }
        Ok(())
    }

    fn alarm(&self) -> Option<u64> {
        (0..self.timers.len()).filter_map(|index| self.next_interrupt(index)).min()
    }

    fn ring(&mut self, board: &mut Board, _: &mut Memory) -> Result<(), Fault> {
        self.catch_up(board);
        Ok(())
    }

    fn may_wake(&self, unmasked: u16) -> bool {
        let is_heard = |&index: &usize| self.is_watchdog(index) || unmasked >> self.nth_line(index) & 1 != 0;
        (0..self.timers.len()).filter(is_heard).any(|index| self.next_interrupt(index).is_some())
    }

    fn store(&self) -> Result<Vec<u8>, Fault> {
        pack(&(self.scaler, &self.timers, self.cycle))
    }

    fn restore(&mut self, state: &[u8]) -> Result<(), Fault> {
        (self.scaler, self.timers, self.cycle) = unpack(state)?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn a_leap_equals_single_ticks(value in 0..20u32, reload in 0..20u32, control in 0..4u32, ticks in 0..100u64) {
            let start = Counter { value, reload, control };
            let (mut leaping, mut ticking, mut underflows) = (start, start, 0);
            for tick in 1..=ticks {
                if ticking.count(1) == 1 {
                    underflows += 1;
                    prop_assert_eq!(start.ticks_for(underflows), Some(tick));
                }
            }
            prop_assert_eq!(leaping.count(ticks), underflows);
            prop_assert_eq!((leaping.value, leaping.control), (ticking.value, ticking.control));
            prop_assert!(start.ticks_for(underflows + 1).is_none_or(|next| next > ticks));
        }
    }
}
