//! The processor's registers.

use crate::word::Word;
use crate::{flags, fpu};

pub const WINDOWS: u32 = 8;

/// The bits of the PSR that [`Cell::Psr`] holds.
pub(crate) mod psr {
    pub const EF: u32 = 1 << 12;
    pub const PIL: u32 = 0xF << 8;
    pub const S: u32 = 1 << 7;
    pub const PS: u32 = 1 << 6;
    pub const ET: u32 = 1 << 5;
    pub const STORED: u32 = EF | PIL | S | PS | ET;
    /// Implementation and version.
    pub const LEON3: u32 = 0xF300_0000;
}

/// A word of the state that translated code can reach: an index into [`State::words`], which starts
/// with 16 words for each window.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Cell(pub u8);

impl Cell {
    pub const GLOBALS: Self = Self(128);
    const FLOATS: Self = Self(136);
    pub const Y: Self = Self(168);
    pub const PSR: Self = Self(169);
    pub const CWP: Self = Self(170);
    pub const WIM: Self = Self(171);
    pub const TBR: Self = Self(172);
    /// See [`flags`].
    pub const FLAGS: [Self; 3] = [Self(173), Self(174), Self(175)];
    /// Without the `cexc` and `ftt` of [`Self::LAST_FPOP`].
    pub const FSR: Self = Self(176);
    /// A [`fpu::Mode`].
    pub const FPU_MODE: Self = Self(177);
    /// The latest FPop, if the FSR does not show it yet, and its operands.
    pub const LAST_FPOP: Self = Self(178);
    pub const LAST_OPERANDS: [[Self; 2]; 2] = [[Self(179), Self(180)], [Self(181), Self(182)]];
    /// The level that the interrupt controller offers.
    pub const INTERRUPT: Self = Self(183);
    pub const COUNT: usize = 184;

    pub fn float(register: u8) -> Self {
        Self(Self::FLOATS.0 + register % 32)
    }
}

/// Where each window has each of its 32 registers.
pub(crate) static WINDOW_MAPS: [[u8; 32]; WINDOWS as usize] = {
    let (mut maps, mut index) = ([[0; 32]; WINDOWS as usize], 0);
    while index < 32 * WINDOWS as usize {
        let (window, register) = (index / 32, index % 32);
        maps[window][register] = if register < 8 {
            Cell::GLOBALS.0 + register as u8
        } else {
            ((16 * window + register - 8) % 128) as u8
        };
        index += 1;
    }
    maps
};

/// Everything but memory. Two states that a program cannot tell apart may differ inside, so compare
/// them through the methods.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct State {
    /// As many as a byte can index, which saves the interpreter its bounds checks.
    pub(crate) words: [u32; 256],
    pub pc: u32,
    pub npc: u32,
    /// Since the processor was made, time asleep included.
    pub cycles: u64,
    /// Where translated code leaves the cycles that it has not used.
    pub(crate) budget: i64,
    /// The address and the opcode of the FPop that raised an exception.
    pub(crate) fp_queue: [u32; 2],
    pub(crate) single_vector: bool,
    pub(crate) cache_control: u32,
    pub(crate) asleep: bool,
    /// The trap that put the processor in error mode.
    pub(crate) halted: Option<u8>,
    /// Only a debugger looks at this.
    pub(crate) last_trap: Option<u8>,
}

impl Default for State {
    /// As after reset: in supervisor mode at address 0, with traps off.
    fn default() -> Self {
        let mut state = Self {
            words: [0; 256],
            pc: 0,
            npc: 4,
            cycles: 0,
            budget: 0,
            fp_queue: [0; 2],
            single_vector: false,
            cache_control: 0,
            asleep: false,
            halted: None,
            last_trap: None,
        };
        state.set_psr(psr::S);
        state
    }
}

impl std::ops::Index<Cell> for State {
    type Output = u32;

    #[inline(always)]
    fn index(&self, cell: Cell) -> &u32 {
        &self.words[usize::from(cell.0)]
    }
}

impl std::ops::IndexMut<Cell> for State {
    #[inline(always)]
    fn index_mut(&mut self, cell: Cell) -> &mut u32 {
        &mut self.words[usize::from(cell.0)]
    }
}

impl State {
    /// Resets all but the count of cycles.
    pub fn reset(&mut self) {
        *self = Self { cycles: self.cycles, ..Self::default() };
    }

    pub fn jump(&mut self, address: u32) {
        (self.pc, self.npc) = (address, address.wrapping_add(4));
    }

    /// The trap that has put the processor in error mode.
    pub fn error_trap(&self) -> Option<u8> {
        self.halted
    }

    /// Ends sleep and error mode.
    pub fn rouse(&mut self) {
        (self.asleep, self.halted) = (false, None);
    }

    pub fn cwp(&self) -> u32 {
        self[Cell::CWP]
    }

    /// `%g0` to `%i7` of the current window, as 0 to 31.
    pub fn register(&self, number: usize) -> u32 {
        self.register_in(self.cwp(), number)
    }

    pub fn register_in(&self, window: u32, number: usize) -> u32 {
        self[Cell(WINDOW_MAPS[(window % WINDOWS) as usize][number])]
    }

    pub fn set_register(&mut self, number: usize, value: u32) {
        self.set_register_in(self.cwp(), number, value);
    }

    pub fn set_register_in(&mut self, window: u32, number: usize, value: u32) {
        let cell = Cell(WINDOW_MAPS[(window % WINDOWS) as usize][number]);
        self[cell] = if number == 0 { 0 } else { value };
    }

    pub fn float(&self, number: u8) -> u32 {
        self[Cell::float(number)]
    }

    pub fn set_float(&mut self, number: u8, bits: u32) {
        self[Cell::float(number)] = bits;
    }

    pub fn psr(&self) -> u32 {
        let flags = Cell::FLAGS.map(|cell| Word(self[cell]));
        flags::compose_psr(Word(self[Cell::PSR]), flags, Word(self.cwp())).0
    }

    pub fn set_psr(&mut self, value: u32) {
        for (cell, word) in flags::decompose_psr(Word(value)) {
            self[cell] = word.0;
        }
    }

    pub fn y(&self) -> u32 {
        self[Cell::Y]
    }

    pub fn set_y(&mut self, value: u32) {
        self[Cell::Y] = value;
    }

    pub fn wim(&self) -> u32 {
        self[Cell::WIM]
    }

    pub fn set_wim(&mut self, value: u32) {
        self[Cell::WIM] = value % (1 << WINDOWS);
    }

    pub fn tbr(&self) -> u32 {
        self[Cell::TBR]
    }

    pub fn set_tbr(&mut self, value: u32) {
        self[Cell::TBR] = value & !0xF;
    }

    pub fn fsr(&self) -> u32 {
        fpu::fsr(self)
    }

    /// As LDFSR does.
    pub fn set_fsr(&mut self, value: u32) {
        fpu::load_fsr(self, value);
    }

    /// The level, from 1 to 15, that the interrupt controller offers from now on; 0 for none.
    pub fn offer_interrupt(&mut self, level: u8) {
        self[Cell::INTERRUPT] = (level & 15).into();
    }
}
