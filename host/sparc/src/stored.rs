//! The registers as a program sees them, which is the same under every engine and in every version.

use serde::{Deserialize, Serialize};

use crate::fpu;
use crate::state::{Cell, State, WINDOWS};

/// The windows, the globals and the FPU's registers, which are the first cells.
const REGISTERS: usize = Cell::Y.0 as usize;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredState {
    registers: Vec<u32>,
    pc: u32,
    npc: u32,
    psr: u32,
    y: u32,
    wim: u32,
    tbr: u32,
    fsr: u32,
    fpu_mode: u32,
    fp_queue: [u32; 2],
    cycles: u64,
    single_vector: bool,
    cache_control: u32,
    asleep: bool,
    halted: Option<u8>,
}

impl State {
    /// Leaves out the interrupt that is offered, which is the board's to say.
    pub fn to_stored(&self) -> StoredState {
        let Self { pc, npc, cycles, fp_queue, single_vector, cache_control, asleep, halted, .. } = *self;
        let mut registers = self.words[..REGISTERS].to_vec();
        registers[usize::from(Cell::GLOBALS.0)] = 0;
        let (psr, y, wim, tbr, fsr) = (self.psr(), self.y(), self.wim(), self.tbr(), self.fsr());
        let fpu_mode = self[Cell::FPU_MODE];
        StoredState {
            registers,
            pc,
            npc,
            psr,
            y,
            wim,
            tbr,
            fsr,
            fpu_mode,
            fp_queue,
            cycles,
            single_vector,
            cache_control,
            asleep,
            halted,
        }
    }

    /// Says what is wrong with one that no processor can be in. Translated code indexes by the CWP and
    /// the PC unchecked, so nothing of a stored state is trusted.
    pub fn from_stored(stored: &StoredState) -> Result<Self, &'static str> {
        let StoredState { pc, npc, cycles, fp_queue, single_vector, cache_control, asleep, halted, .. } =
            *stored;
        if stored.registers.len() != REGISTERS {
            return Err("it has another number of registers");
        } else if !(pc | npc).is_multiple_of(4) {
            return Err("its PC or nPC is unaligned");
        } else if stored.psr & 0x1F >= WINDOWS {
            return Err("its CWP names no window");
        } else if stored.fpu_mode > fpu::Mode::Excepted as u32 {
            return Err("its FPU is in no known mode");
        }
        let mut state = Self {
            pc,
            npc,
            cycles,
            fp_queue,
            single_vector,
            cache_control,
            asleep,
            halted,
            ..Self::default()
        };
        state.words[..REGISTERS].copy_from_slice(&stored.registers);
        state[Cell::GLOBALS] = 0;
        state.set_psr(stored.psr);
        state.set_y(stored.y);
        state.set_wim(stored.wim);
        state.set_tbr(stored.tbr);
        (state[Cell::FSR], state[Cell::FPU_MODE]) = (stored.fsr, stored.fpu_mode);
        Ok(state)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_that_no_processor_can_be_in_is_refused() {
        let good = State::default().to_stored();
        assert_eq!(State::from_stored(&good).unwrap().to_stored(), good);
        for bad in [
            StoredState { pc: 2, ..good.clone() },
            StoredState { npc: 5, ..good.clone() },
            StoredState { psr: 8, ..good.clone() },
            StoredState { fpu_mode: 3, ..good.clone() },
            StoredState { registers: vec![0; 256], ..good.clone() },
        ] {
            assert!(State::from_stored(&bad).is_err(), "{bad:?}");
        }
    }

    #[test]
    fn a_trap_cannot_be_led_to_an_unaligned_pc() {
        let stored = StoredState { tbr: 0x4000_0003, ..State::default().to_stored() };
        assert_eq!(State::from_stored(&stored).unwrap().tbr(), 0x4000_0000);
    }
}
