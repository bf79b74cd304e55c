//! Breakpoints and watchpoints as the engines see them. Neither changes the guest's memory.
//!
//! An instruction with a breakpoint is never kept decoded, so the interpreter's inner loop and every
//! translation end before it without looking for it. Translated code compares its addresses with the
//! watchpoints, so that their neighbours stay fast, and leaves a match to the interpreter.

use rustc_hash::FxHashMap;

use crate::machine::Size;
use crate::word::{Bits, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WatchKind {
    Write,
    Read,
    Access,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Watchpoint {
    pub address: u32,
    pub bytes: u32,
    pub kind: WatchKind,
}

impl Watchpoint {
    pub(crate) fn sees(&self, is_store: bool) -> bool {
        self.kind != if is_store { WatchKind::Read } else { WatchKind::Write }
    }

    /// Not zero if an aligned access lies wholly outside it.
    pub(crate) fn is_missed_by<T: Bits>(&self, size: Size, address: Word<T>) -> Word<T> {
        let (first, last) = (self.address & !(size as u32 - 1), self.address + (self.bytes - 1));
        Word::from(last - first).below(address - first)
    }
}

#[derive(Default)]
pub(crate) struct Probes {
    /// With whether the instruction has ever run.
    pub breakpoints: FxHashMap<u32, bool>,
    /// The next instruction runs even if it has a breakpoint.
    pub passes: bool,
    pub watchpoints: Vec<Watchpoint>,
    /// The watchpoint that the last instruction touched, and where.
    pub touched: Option<(Watchpoint, u32)>,
}

impl Probes {
    #[inline]
    pub fn stops_at(&self, pc: u32) -> bool {
        self.breakpoints.contains_key(&pc) && !self.passes
    }

    /// Notes an access that has been made, and says whether a watchpoint saw it.
    #[inline]
    pub fn notice(&mut self, size: Size, address: u32, is_store: bool) -> bool {
        let is_touched =
            |watch: &&Watchpoint| watch.sees(is_store) && watch.is_missed_by(size, Word(address)).0 == 0;
        let Some(&watchpoint) = self.watchpoints.iter().find(is_touched) else { return false };
        self.touched = Some((watchpoint, address.max(watchpoint.address)));
        true
    }
}
