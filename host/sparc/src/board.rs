//! Accesses that are not plain: to devices, to code, to watched memory, and unaligned ones.

use crate::cpu::{Devices, Stop};
use crate::interpreter::{Detour, Reach};
use crate::machine::Size;
use crate::memory::Memory;
use crate::trap;

pub struct Board<'a> {
    pub memory: &'a mut Memory,
    pub devices: &'a mut dyn Devices,
    /// Whether the interpreter must return after this instruction.
    pub is_paused: bool,
    pub stop: Option<Stop>,
}

pub fn check_alignment(size: Size, address: u32) -> Result<(), Detour> {
    address.is_multiple_of(size as u32).then_some(()).ok_or(Detour::Trap(trap::UNALIGNED))
}

impl<'a> Board<'a> {
    pub fn new(memory: &'a mut Memory, devices: &'a mut dyn Devices) -> Self {
        Self { memory, devices, is_paused: false, stop: None }
    }

    pub fn report(&mut self, stop: Stop) {
        (self.stop, self.is_paused) = (Some(stop), true);
    }

    fn notice(&mut self, size: Size, address: u32, is_store: bool) {
        if self.memory.probes.notice(size, address, is_store) {
            self.report(self.stop.unwrap_or(Stop::Debugger));
        }
    }

    /// Devices see a double as two words.
    fn access_device(
        &mut self,
        size: Size,
        address: u32,
        stored: Option<[u32; 2]>,
        cycle: u64,
    ) -> Result<[u32; 2], Detour> {
        let (bytes, mut loaded) = ((size as u32).min(4), [0; 2]);
        let mask = u32::MAX >> (32 - 8 * bytes);
        self.report(Stop::Device);
        for half in 0..if size == Size::Double { 2 } else { 1 } {
            let address = address + 4 * half as u32;
            let done = match stored {
                Some(value) => self.devices.write(cycle, address, bytes, value[half] & mask),
                None => self.devices.read(cycle, address, bytes).map(|value| loaded[half] = value & mask),
            };
            done.ok_or(Detour::Trap(trap::DATA_ACCESS))?;
        }
        Ok(loaded)
    }
}

impl Reach for Board<'_> {
    fn load(&mut self, size: Size, address: u32, cycle: u64) -> Result<[u32; 2], Detour> {
        check_alignment(size, address)?;
        let plain = self.memory.parts().0.load_plain(size, address);
        let loaded = plain.map_or_else(|| self.access_device(size, address, None, cycle), Ok)?;
        self.notice(size, address, false);
        Ok(loaded)
    }

    fn store(&mut self, size: Size, address: u32, value: [u32; 2], cycle: u64) -> Result<(), Detour> {
        check_alignment(size, address)?;
        match self.memory.store_checked(size, address, value) {
            None => _ = self.access_device(size, address, Some(value), cycle)?,
            Some(true) => self.report(Stop::Watched { cycle }),
            Some(false) => self.is_paused |= !self.memory.rewritten.is_empty(),
        }
        self.notice(size, address, true);
        Ok(())
    }

    fn recheck_interrupt(&mut self) -> Result<(), Detour> {
        self.is_paused = true;
        Ok(())
    }
}
