//! A debugger's writes. They are calls of routines, so that a session logs them and a replay repeats them.

use flatsat_kernel::{Context, Entry, Level, Publisher, Type, ValueRef};
use flatsat_sparc::WINDOWS;

use crate::model::{Activity, Leon3};

const WRITE_MEMORY: &str = "write_memory";
const WRITE_REGISTER: &str = "write_register";

/// A call of one of the board's routines, which takes bytes and replies whether it could write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DebugWrite {
    pub routine: &'static str,
    pub argument: Vec<u8>,
}

impl DebugWrite {
    /// To RAM or ROM, or to device registers as the processor's stores would.
    pub fn memory(address: u32, bytes: &[u8]) -> Self {
        Self { routine: WRITE_MEMORY, argument: [&address.to_be_bytes(), bytes].concat() }
    }

    /// `number` is a place in [`Leon3::registers`]. A new PC ends sleep and error mode.
    pub fn register(number: u32, value: u32) -> Self {
        Self { routine: WRITE_REGISTER, argument: [number, value].map(u32::to_be_bytes).concat() }
    }

    /// The PC and the nPC.
    pub fn jump(pc: u32) -> [Self; 2] {
        [Self::register(68, pc), Self::register(69, pc.wrapping_add(4))]
    }
}

pub(crate) struct Routines {
    memory: Entry,
    register: Entry,
}

impl Routines {
    pub fn publish(publisher: &mut Publisher) -> Self {
        let [memory, register] =
            [WRITE_MEMORY, WRITE_REGISTER].map(|name| publisher.routine(name, Type::Bytes, Type::Bool));
        Self { memory, register }
    }

    pub fn has(&self, entry: Entry) -> bool {
        entry == self.memory || entry == self.register
    }
}

impl Leon3 {
    pub(crate) fn write_for_debugger(&mut self, entry: Entry, argument: &[u8], cx: &mut Context) {
        let is_done = argument.split_first_chunk().is_some_and(|(&place, rest)| {
            let place = u32::from_be_bytes(place);
            match entry == self.debug_writes.memory {
                true => self.poke(place, rest, cx),
                false => {
                    rest.try_into().is_ok_and(|value| self.set_register(place, u32::from_be_bytes(value), cx))
                }
            }
        });
        cx.reply(ValueRef::Bool(is_done));
    }

    fn poke(&mut self, address: u32, bytes: &[u8], cx: &mut Context) -> bool {
        if self.cpu.memory.write(address, bytes).is_err() {
            let moment = self.present(cx);
            let stored = self.amba.poke(address, bytes, moment, &mut self.cpu.memory, cx);
            return stored.unwrap_or_else(|fault| {
                cx.log(Level::Warning, format_args!("the write to {address:#010x} is refused: {fault}"));
                false
            });
        }
        // The next spill would overwrite the stack's copy of a window that is still in the processor.
        for slot in self.stack_slots() {
            let mut held = self.cpu.state.register_in(slot.window, slot.register).to_be_bytes();
            slot.overlap(address, bytes.len()).for_each(|(byte, place)| held[byte] = bytes[place]);
            self.cpu.state.set_register_in(slot.window, slot.register, u32::from_be_bytes(held));
        }
        true
    }

    fn set_register(&mut self, number: u32, value: u32, cx: &mut Context) -> bool {
        if self.registers().get(number as usize) == Some(&value) {
            return true;
        }
        let state = &mut self.cpu.state;
        match number {
            ..32 => state.set_register(number as usize, value),
            32..64 => state.set_float(number as u8 - 32, value),
            64 => state.set_y(value),
            65 if value & 0x1F < WINDOWS => state.set_psr(value),
            66 => self.move_invalid_window(value),
            67 => state.set_tbr(value),
            68 if value.is_multiple_of(4) => self.move_pc(value, cx),
            69 if value.is_multiple_of(4) => state.npc = value,
            70 => state.set_fsr(value),
            // There is no coprocessor.
            71 => {}
            _ => return false,
        }
        true
    }

    /// Keeps the callers' frames as the debugger sees them. After a call, gdb puts back the WIM from before
    /// it, which revives windows that the call has spilled and then used for itself.
    fn move_invalid_window(&mut self, wim: u32) {
        let (before, current) = (self.stack_slots(), 1 << self.cpu.state.cwp());
        let masks = [self.cpu.state.wim(), wim];
        self.cpu.state.set_wim(wim);
        // Start-up code and trap handlers manage the windows themselves.
        if !masks.iter().all(|&mask| mask.is_power_of_two() && mask != current) {
            return;
        }
        // One register at a time, since each window holds the address of the next.
        let mut live = before.len();
        while let Some(slot) = self.stack_slots().get(live) {
            let Ok(&[a, b, c, d]) = self.cpu.memory.read(slot.address, 4) else { break };
            self.cpu.state.set_register_in(slot.window, slot.register, u32::from_be_bytes([a, b, c, d]));
            live += 1;
        }
        for slot in before.iter().skip(self.stack_slots().len()) {
            let held = self.cpu.state.register_in(slot.window, slot.register);
            self.cpu.memory.write(slot.address, &held.to_be_bytes()).expect("a stack slot is in RAM");
        }
    }

    fn move_pc(&mut self, pc: u32, cx: &mut Context) {
        self.cpu.state.pc = pc;
        self.cpu.state.rouse();
        self.forget_crash();
        if self.activity != Activity::Off {
            self.activity = Activity::Running;
            self.clear_halt(cx);
        }
    }
}
