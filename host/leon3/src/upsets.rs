//! Single-event upsets: the named states that invert one bit of memory or of a register.

use flatsat_kernel::{Context, Entry, Fault, Level, Publisher, Type};

use crate::model::Leon3;

/// `%g0` holds nothing.
const REGISTERS: i64 = 31;

pub(crate) struct Upsets {
    pub memory: Entry,
    pub register: Entry,
}

impl Upsets {
    /// Call this last: stored states know entry points by their numbers.
    pub fn publish(publisher: &mut Publisher) -> Self {
        let [memory, register] = ["state.bit_flip", "state.register_flip"]
            .map(|name| publisher.routine(name, Type::Int, Type::Nothing));
        Self { memory, register }
    }
}

impl Leon3 {
    pub(crate) fn flip_in_memory(&mut self, number: i64, cx: &mut Context) -> Result<(), Fault> {
        let (address, bit) = (self.program.nth_byte(number.div_euclid(8)), number.rem_euclid(8));
        let byte = self.cpu.memory.read(address, 1)?[0];
        self.cpu.memory.write(address, &[byte ^ 1 << bit])?;
        let place = self.program.describe(address);
        cx.log(Level::Warning, format_args!("bit {bit} of the byte at {place} has flipped"));
        Ok(())
    }

    pub(crate) fn flip_in_register(&mut self, number: i64, cx: &mut Context) {
        let (register, bit) =
            (1 + number.div_euclid(32).rem_euclid(REGISTERS) as usize, number.rem_euclid(32));
        let state = &mut self.cpu.state;
        state.set_register(register, state.register(register) ^ 1 << bit);
        let (group, place) = (["g", "o", "l", "i"][register / 8], self.program.describe(state.pc));
        cx.log(
            Level::Warning,
            format_args!("bit {bit} of %{group}{} has flipped at PC {place}", register % 8),
        );
    }
}
