//! Whether the running task has gone past the end of its stack.
//!
//! A low stack pointer proves nothing, since handlers and the task before have stacks of their own. What
//! does is a frame that begins inside the task's stack and ends below it.

use std::ops::Range;

use flatsat_sparc::{State, WINDOWS};

use super::guest::Guest;

/// Stores this far below the limit are watched. The processor itself compares a larger frame with the limit.
const GUARD_BYTES: u32 = flatsat_sparc::SMALL_FRAME_BYTES;
/// A longer step is a change of stacks.
const MAX_FRAME_BYTES: u32 = 1 << 20;
const MAX_FRAMES: usize = 256;
/// No less than an interrupt puts on the stack that it finds.
const INTERRUPT_FRAME_BYTES: u32 = 256;
const TRAPS_ENABLED: u32 = 1 << 5;
const WINDOW_OVERFLOW: u8 = 5;
const SP: usize = 14;
const FP: usize = 30;
/// `%l1`.
const TRAPPED_PC: usize = 17;

/// Why the processor has paused.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    Store,
    DeviceOrInterrupt,
}

pub struct Bounds {
    /// What the task may use.
    pub usable: Range<u32>,
    pub interrupt_stack: Range<u32>,
    /// The stack pointer of the task before, which outlasts its frame pointer by an instruction.
    pub inherited: u32,
}

pub struct Overflow {
    pub pc: u32,
    pub excess: u32,
}

impl Bounds {
    pub fn guard(&self) -> Range<u32> {
        self.usable.start.saturating_sub(GUARD_BYTES)..self.usable.start
    }

    /// By how much this frame crosses the limit, if it does.
    fn excess(&self, sp: u32, fp: u32) -> Option<u32> {
        let Range { start, end } = self.usable;
        let is_elsewhere =
            self.interrupt_stack.contains(&sp) || self.inherited.wrapping_sub(sp) <= INTERRUPT_FRAME_BYTES;
        (sp < start && (start..=end).contains(&fp) && fp - sp <= MAX_FRAME_BYTES && !is_elsewhere)
            .then(|| start - sp)
    }

    /// Follows the frames from this window up, first in registers and then in memory.
    fn search(&self, mut window: u32, state: &State, guest: Guest) -> Option<u32> {
        let (mut sp, mut is_spilled) = (state.register_in(window, SP), false);
        for _ in 0..MAX_FRAMES {
            if self.usable.contains(&sp) || sp == 0 {
                break;
            }
            let fp = if is_spilled { guest.word(sp, 4 * 14).ok()? } else { state.register_in(window, FP) };
            if let Some(excess) = self.excess(sp, fp) {
                return Some(excess);
            }
            (sp, window) = (fp, (window + 1) % WINDOWS);
            is_spilled |= state.wim() >> window & 1 != 0 || window == state.cwp();
        }
        None
    }

    pub fn check(&self, occasion: Occasion, state: &State, guest: Guest) -> Option<Overflow> {
        let (window, above) = (state.cwp(), (state.cwp() + 1) % WINDOWS);
        let (excess, pc) = if state.psr() & TRAPS_ENABLED != 0 {
            (self.search(window, state, guest)?, state.pc)
        } else if occasion == Occasion::DeviceOrInterrupt {
            // A trap's own window has no stack pointer yet.
            (self.search(above, state, guest)?, state.register(TRAPPED_PC))
        } else {
            // The windows are being moved, so only the one that is being stored can be trusted.
            let excess = self.excess(state.register(SP), state.register(FP));
            let is_spill = (state.tbr() >> 4) as u8 == WINDOW_OVERFLOW;
            let pc = if is_spill { state.register_in(above, TRAPPED_PC) } else { state.pc };
            (excess.filter(|&excess| excess < GUARD_BYTES + 64)?, pc)
        };
        Some(Overflow { pc, excess })
    }
}
