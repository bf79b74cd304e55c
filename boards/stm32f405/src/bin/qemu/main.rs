//! The image for `qemu-system-arm -M netduinoplus2`, which has no clock controller, pins or 1553 chip.

#![no_std]
#![no_main]

mod aside;
mod logged;

use flatsat_core::storage::Fixed;
use flatsat_simfe_hal::hi6138;
use flatsat_simfe_hal::loopback::Loopback;
use flatsat_simfe_hal::node::Hardware;
use flatsat_simfe_hal::port::Capabilities;
use flatsat_stm32f405::{Board, CHIPS, Watchdog, log, uart};
use stm32f4xx_hal::pac;

use crate::aside::Aside;
use crate::logged::LoggedIo;

// SAFETY: nothing else has this name, by which the host finds it.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
static FLATSAT_IDENTITY: log::Identity = log::identity("qemu");

/// A real board has its buffers in the chips; here they must fit in RAM.
const BUFFERS: usize = 8;
const STAND_INS: usize = 2;
const LIMITS: Capabilities = Capabilities { buffers: BUFFERS as u16, ..hi6138::capabilities(CHIPS as u8) };

/// Not inlined, so that its temporaries leave the stack.
#[inline(never)]
fn new_port() -> Loopback<Aside<{ CHIPS + STAND_INS }>, Fixed<BUFFERS>, Fixed<{ LIMITS.queue as usize }>> {
    Loopback::new(LIMITS)
}

struct Emulated;

impl Board for Emulated {
    fn set_armed(&mut self, _: bool) {}

    /// A simulated wire keeps its timing when it is polled late, so the host's processor may rest.
    fn idle(&mut self) {
        cortex_m::interrupt::free(|_| {
            if !uart::HOST.has_input() {
                cortex_m::asm::wfi();
            }
        });
    }
}

#[cortex_m_rt::entry]
fn main() -> ! {
    let (core, chip) = (cortex_m::Peripherals::take().unwrap(), pac::Peripherals::take().unwrap());
    let watchdog = Watchdog::start(chip.IWDG);
    flatsat_stm32f405::start(core.SYST, &chip.RCC, &FLATSAT_IDENTITY);
    let hardware = Hardware { port: &mut new_port(), io: &mut LoggedIo::default() };
    flatsat_stm32f405::run(hardware, Emulated, watchdog)
}
