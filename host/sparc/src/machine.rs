//! The abstract machine on which instructions are defined.

use crate::flags::Known;
use crate::state::Cell;
use crate::word::{Bits, Pair, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Byte = 1,
    Half = 2,
    Word = 4,
    Double = 8,
}

/// A check that holds until the PSR or the FSR is written.
#[derive(Clone, Copy)]
pub enum Fact {
    FpuIsReady,
    FpuIsPlain,
}

/// An instruction must change nothing before its last step that can fail, because translated code
/// answers every failure by leaving the whole instruction to the interpreter.
pub trait Machine {
    type Bits: Bits;
    type Stop;

    fn register(&mut self, number: u8) -> Word<Self::Bits>;
    fn set_register(&mut self, number: u8, value: Word<Self::Bits>);
    fn get(&mut self, cell: Cell) -> Word<Self::Bits>;
    fn set(&mut self, cell: Cell, value: Word<Self::Bits>);

    /// Less than a double comes in the first word, extended with zeros.
    fn load(&mut self, size: Size, address: Word<Self::Bits>) -> Result<Pair<Self::Bits>, Self::Stop>;
    fn store(
        &mut self,
        size: Size,
        address: Word<Self::Bits>,
        value: Pair<Self::Bits>,
    ) -> Result<(), Self::Stop>;

    /// Traps if `condition` is zero.
    fn require(&mut self, condition: Word<Self::Bits>, trap: Word<Self::Bits>) -> Result<(), Self::Stop>;

    /// Hands the instruction to [`system`](crate::system) if `condition` is zero.
    fn assume(&mut self, condition: Word<Self::Bits>) -> Result<(), Self::Stop>;

    /// The instruction may let a waiting interrupt in.
    fn may_unmask(&mut self) -> Result<(), Self::Stop>;

    // What follows only saves translated code some work.

    /// Makes `window` current, which is the one that a save, or else a restore, leads to.
    #[inline(always)]
    fn turn_to(&mut self, window: Word<Self::Bits>, _is_save: bool) {
        self.set(Cell::CWP, window);
    }

    /// Gives back `condition`, which is so seldom other than zero that translated code leaves that case
    /// to the interpreter.
    #[inline(always)]
    fn seldom(&mut self, condition: Word<Self::Bits>) -> Result<Word<Self::Bits>, Self::Stop> {
        Ok(condition)
    }

    fn known_flags(&self) -> Known {
        Known::Nothing
    }

    fn know_flags(&mut self, _known: Known) {}

    /// Whether the fact still has to be checked, which the caller then does.
    fn must_check(&mut self, _fact: Fact) -> bool {
        true
    }
}

/// Where execution goes after an instruction.
pub enum Flow<T> {
    Next,
    /// After the delay slot.
    Jump(Word<T>),
    /// At once: the delay slot is annulled.
    Skip(u32),
    /// After the delay slot, which `annul` leaves out unless the branch is taken.
    Branch {
        taken: Word<T>,
        target: u32,
        annul: bool,
    },
}

impl<T: Bits> Flow<T> {
    /// The next PC and nPC, and the cycles of an annulled instruction. `taken` decides a branch.
    #[inline(always)]
    pub fn follow(&self, npc: Word<T>, taken: bool) -> (Word<T>, Word<T>, u32) {
        match *self {
            Self::Jump(target) => (npc, target, 0),
            Self::Skip(target) => (target.into(), Word::from(target) + 4, 1),
            Self::Branch { target, .. } if taken => (npc, target.into(), 0),
            Self::Branch { annul: true, .. } => (npc + 4, npc + 8, 1),
            Self::Next | Self::Branch { .. } => (npc, npc + 4, 0),
        }
    }
}
