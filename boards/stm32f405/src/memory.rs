//! The RAM that `memory.x` keeps apart from the statics: the stack, and a word that outlives a reset.

#![allow(unsafe_code)]

use core::ptr::with_exposed_provenance_mut as at;

use cortex_m_rt::STACK_PAINT_VALUE;

unsafe extern "C" {
    static _stack_end: u32;
    static _stack_start: u32;
    static mut _boot_count: u32;
}

pub fn stack_size() -> usize {
    (&raw const _stack_start).addr() - (&raw const _stack_end).addr()
}

/// How deep the stack has ever been. The start-up code paints it, and use wears the paint off.
pub fn stack_used() -> usize {
    let bottom = (&raw const _stack_end).addr();
    // SAFETY: the words are within the stack, and the scan stops at the first that was ever used.
    let is_painted =
        |offset: &usize| unsafe { at::<u32>(bottom + offset).read_volatile() } == STACK_PAINT_VALUE;
    stack_size() - 4 * (0..stack_size()).step_by(4).take_while(is_painted).count()
}

/// The return addresses on the stack, innermost first, and then zeros.
pub fn callers<const N: usize>() -> [u32; N] {
    let frames = (&raw const _stack_end).addr()..=(&raw const _stack_start).addr() - 8;
    let mut frame: usize;
    // SAFETY: this only copies the frame pointer, which this target always keeps.
    unsafe { core::arch::asm!("mov {}, r7", out(reg) frame, options(nomem, nostack)) };
    core::array::from_fn(|_| {
        if !frames.contains(&frame) || !frame.is_multiple_of(4) {
            return 0;
        }
        // SAFETY: the two words are aligned, and within the stack.
        let [outer, caller] = unsafe { at::<[u32; 2]>(frame).read_volatile() };
        frame = outer as usize;
        caller
    })
}

/// One more than before the last reset, from whatever the RAM held at power-on.
pub fn count_boot() -> u32 {
    let place = &raw mut _boot_count;
    // SAFETY: nothing else uses the word, and any value will do.
    unsafe {
        place.write_volatile(place.read_volatile().wrapping_add(1));
        place.read_volatile()
    }
}
