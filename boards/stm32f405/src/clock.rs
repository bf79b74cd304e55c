//! The board's clock: SysTick's count of milliseconds, and its cycles within one.

use core::sync::atomic::{AtomicU32, Ordering};

use cortex_m::peripheral::syst::SystClkSource;
use cortex_m::peripheral::{SCB, SYST};
use cortex_m_rt::exception;
use flatsat_core::time::Time;

pub const CORE_HZ: u32 = 168_000_000;
const TICK: Time = Time::from_micros(1000);
const CYCLES_PER_TICK: u32 = CORE_HZ / 1000;

/// The count of ticks in two halves, since the processor has no wider atomics.
static TICKS_LOW: AtomicU32 = AtomicU32::new(0);
static TICKS_HIGH: AtomicU32 = AtomicU32::new(0);

pub fn start(mut systick: SYST) {
    systick.set_clock_source(SystClkSource::Core);
    systick.set_reload(CYCLES_PER_TICK - 1);
    systick.clear_current();
    systick.enable_interrupt();
    systick.enable_counter();
}

#[exception]
fn SysTick() {
    if TICKS_LOW.fetch_add(1, Ordering::SeqCst) == u32::MAX {
        TICKS_HIGH.fetch_add(1, Ordering::SeqCst);
    }
}

/// The time since the start.
pub fn now() -> Time {
    loop {
        let low = TICKS_LOW.load(Ordering::SeqCst);
        let (high, left) = (TICKS_HIGH.load(Ordering::SeqCst), SYST::get_current());
        let is_tick_uncounted = SCB::is_pendst_pending() && left > CYCLES_PER_TICK / 2;
        if low == TICKS_LOW.load(Ordering::SeqCst) {
            let ticks = (u64::from(high) << 32 | u64::from(low)) + u64::from(is_tick_uncounted);
            let nanos = (CYCLES_PER_TICK - left) * 1000 / (CORE_HZ / 1_000_000);
            return Time::from_nanos(ticks * TICK.as_nanos() + u64::from(nanos));
        }
    }
}

#[derive(Clone, Copy)]
pub struct Delay;

impl embedded_hal::delay::DelayNs for Delay {
    fn delay_ns(&mut self, nanos: u32) {
        let end = now() + Time::from_nanos(nanos.into());
        while now() <= end {}
    }
}
