//! What happens when the firmware itself fails: outputs safe first, then a line in the log, then a reset.

#![allow(unsafe_code)]

use core::panic::PanicInfo;

use cortex_m::peripheral::SCB;
use cortex_m_rt::exception;
use stm32f4xx_hal::pac;

/// Goes to the registers, since the pins' owners can no longer be trusted.
fn make_safe() {
    cortex_m::interrupt::disable();
    // SAFETY: nothing else will run again, and zero is the mode register's reset value.
    unsafe {
        // PB12 inhibits the 1553 transmitters.
        pac::GPIOB::steal().bsrr().write(|w| w.bs12().set_bit());
        // As after a reset: the discrete outputs go to their resistors' levels, and the chips are held in reset.
        pac::GPIOC::steal().moder().write(|w| w.bits(0));
    }
    crate::log::restart();
}

fn reset() -> ! {
    defmt::flush();
    SCB::sys_reset()
}

/// Using the message or its place would cost 10 KiB of flash, so this logs the callers' addresses instead.
#[panic_handler]
fn panic(_: &PanicInfo) -> ! {
    make_safe();
    defmt::error!("outputs safe: panic, by way of {=[?; 5]:#010x}", crate::memory::callers());
    reset()
}

/// Takes a fresh stack first, because the fault may be an overflow of the old one.
#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn HardFault() -> ! {
    core::arch::naked_asm!("ldr r0, =_stack_start", "mov sp, r0", "b {}", sym hard_fault)
}

extern "C" fn hard_fault() -> ! {
    make_safe();
    // SAFETY: reading the fault status changes nothing.
    defmt::error!("outputs safe: hard fault, CFSR {=u32:#010x}", unsafe { (*SCB::PTR).cfsr.read() });
    reset()
}

/// Also takes the NMI, which says that the crystal has stopped.
#[exception]
unsafe fn DefaultHandler(interrupt: i16) -> ! {
    make_safe();
    defmt::error!("outputs safe: unexpected interrupt {=i16}", interrupt);
    reset()
}
